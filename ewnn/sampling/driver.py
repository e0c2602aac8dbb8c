"""What every sampler shares: checks, starts, seeds, threads, progress and checkpoints."""

import os
import time
import warnings
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from pathlib import Path
from typing import Any

import numpy as np

from ewnn import _checks
from ewnn._system import cores, watched
from ewnn.model.data import Data, Network
from ewnn.model.model import Model, check_model
from ewnn.sampling import checkpoint as checkpoints
from ewnn.sampling.chain import COLUMNS, Chain, Record, Sampler, State
from ewnn.sampling.posterior import Posterior

SAVE_EVERY = 30.0  # seconds between checkpoints
_STREAM = 0x5A3B  # keeps these generators apart from those that drew the data, should the seeds be equal


class Run:
    """The checked arguments of a sampling run. Build one, then a sampler, and call `sample` with it.

    Attributes
    ----------
    k : int
        The number of hidden units.
    threads : int
        How many chains are in memory at once.
    starts : list of Network
        Where each chain starts.
    """

    def __init__(
        self,
        model: Model,
        data: Data,
        *,
        sweeps: int,
        chains: int,
        init: str | Network,
        sample_readout: bool,
        seed: int | None,
        workers: int | None,
        progress: bool | None,
        checkpoint: str | os.PathLike | None,
    ) -> None:
        check_model(model)
        if not isinstance(data, Data):
            raise ValueError(f"data must be an ewnn.Data(X, y), not {type(data).__name__}")
        if model.channel.noiseless:
            raise ValueError(
                "a sampler needs a noisy channel: with delta = 0 no move keeps the labels exact. "
                "Choose a small delta > 0, or use GampRie"
            )
        if data.n == 0:
            raise ValueError("data must hold at least one sample; choose a larger d or alpha")
        model.channel.check_labels(data.y)
        if not isinstance(checkpoint, str | os.PathLike | None):
            raise ValueError(f"checkpoint must be a path, not {checkpoint!r}")
        self.model, self.data, self.path = model, data, None if checkpoint is None else Path(checkpoint)
        self.sweeps = _checks.integer("sweeps", sweeps, low=1)
        self.chains = _checks.integer("chains", chains, low=1)
        self.seed = None if seed is None else _checks.integer("seed", seed)
        workers = cores() if workers is None else _checks.integer("workers", workers, low=1)
        self.threads = min(self.chains, workers)
        self.progress = watched() if progress is None else _checks.flag("progress", progress)
        self.sample_readout = _checks.flag("sample_readout", sample_readout)
        self.given = self._given(init)
        self.guide = self.given or data.teacher
        self.k = model.sizes(data.d, 0)[0] if self.guide is None else len(self.guide.v)
        per_chain = 3 * 8 * (len(COLUMNS) + 2) * self.sweeps + 8 * 40 * self.k * data.d
        _checks.require_memory(self.chains * per_chain, f"the record of {chains} chains of {sweeps} sweeps")
        shared, *self._generators = np.random.default_rng(
            np.random.SeedSequence(self.seed, spawn_key=[_STREAM])
        ).spawn(self.chains + 1)
        # Fixed read-outs are part of the posterior, so every chain must have the same.
        fixed = model.readout.sample(shared, self.k) if self.guide is None else self.guide.v
        self.starts = [self._start(rng, fixed) for rng in self._generators]

    def _given(self, init: str | Network) -> Network | None:
        teacher = self.data.teacher
        if isinstance(init, Network):
            shape = (len((teacher or init).v), self.data.d)
            if init.W.shape != shape:
                raise ValueError(
                    f"init must have weights of shape {shape} for these data, not {init.W.shape}"
                )
            return init
        if _checks.choice("init", init, ["random", "teacher"]) == "random":
            return None
        if teacher is None:
            raise ValueError("init='teacher' needs data with a teacher; use 'random' or a Network")
        return teacher

    def _start(self, rng: np.random.Generator, fixed: np.ndarray) -> Network:
        if self.given is not None:
            return Network(self.given.W, self.given.v, self.model.activation)
        W = self.model.prior.sample(rng, (self.k, self.data.d))
        return Network(
            W, self.model.readout.sample(rng, self.k) if self.sample_readout else fixed, self.model.activation
        )

    def _problem(self, sampler: Sampler) -> dict[str, Any]:
        """All that decides the chains. Functions are known by their values, since names can be reused."""
        model, data, probes = self.model, self.data, np.linspace(-4, 4, 33) + 0.01
        networks = {"init": self.given, "teacher": data.teacher}
        return {
            **sampler.settings,
            **{name: each and checkpoints.digest(each.W, each.v) for name, each in networks.items()},
            **{
                name: [*law.values, *law.probabilities]
                for name, law in [("prior", model.prior), ("readout", model.readout)]
            },
            "activation": model.activation(probes).tolist(),
            "channel": model.channel.log_likelihood(np.resize(data.y, probes.size), probes).tolist(),
            "data": checkpoints.digest(data.X, data.y),
            "k": self.k,
            "sample_readout": self.sample_readout,
            "chains": self.chains,
            "seed": self.seed,
        }

    def sample(self, sampler: Sampler) -> Posterior:
        """Run the chains, on from the checkpoint if there is one, and warn if they fail a diagnostic."""
        problem = {} if self.path is None else self._problem(sampler)
        if self.path is not None and self.path.exists():
            records = checkpoints.load(self.path, problem, self.model.activation, self.sweeps)
        else:
            pairs = zip(self.starts, self._generators, strict=True)
            records = [Record(State(start, 0, {}), dict(rng.bit_generator.state)) for start, rng in pairs]
        chains = [Chain(sampler, self.data.teacher, record) for record in records]
        self._save(problem, chains)  # a path that cannot be written fails now, not after the work
        try:
            records = self._watch(problem, chains)
        finally:
            self._save(problem, chains)
        posterior = Posterior(self.model, self.data, records, informed=self.given is self.data.teacher)
        if problems := posterior.diagnostics.problems:
            message = f"the chains have not equilibrated, or are too short to tell: {'; '.join(problems)}"
            warnings.warn(message, _checks.ConvergenceWarning, stacklevel=3)
        return posterior

    def _save(self, problem: dict[str, Any], chains: list[Chain]) -> None:
        if self.path is not None:
            try:
                checkpoints.save(self.path, problem, [chain.saved for chain in chains])
            except OSError as error:
                raise OSError(
                    error.errno, f"cannot write the checkpoint: {error.strerror}", str(self.path)
                ) from error

    def _watch(self, problem: dict[str, Any], chains: list[Chain]) -> list[Record]:
        """Chains run on threads, which share the data. This one minds Ctrl-C, the bar and the file."""
        from threadpoolctl import threadpool_limits
        from tqdm import tqdm

        def done() -> int:
            return sum(chain.sweep for chain in chains)

        bar = tqdm(total=self.sweeps * self.chains, initial=done(), unit="sweep", disable=not self.progress)
        # One BLAS thread a chain: more would compete for the cores, and could change the rounding.
        with threadpool_limits(1), bar, ThreadPoolExecutor(self.threads) as pool:
            try:
                futures = [pool.submit(chain.run, self.sweeps) for chain in chains]
                saved_at = time.monotonic()
                while True:
                    finished, running = wait(futures, timeout=0.2, return_when=FIRST_EXCEPTION)
                    for future in finished:
                        future.result()  # raises a chain's error without waiting for the others
                    bar.update(done() - bar.n)
                    if not running:
                        return [future.result() for future in futures]
                    if time.monotonic() - saved_at > SAVE_EVERY:
                        self._save(problem, chains)
                        saved_at = time.monotonic()
            finally:
                for chain in chains:
                    chain.cancelled = True
