"""Run a sampler's chains on threads, with a progress bar, Ctrl-C and checkpoints."""

import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ewnn import _checks
from ewnn._notices import progress_bar
from ewnn._system import one_blas_thread, run_tasks
from ewnn.model import Data, Model, check_model
from ewnn.model.data import check_data
from ewnn.sampling import checkpoint
from ewnn.sampling.chain import Chain, Record, Sampler, State
from ewnn.sampling.checkpoint import Problem
from ewnn.sampling.posterior import Posterior
from ewnn.sampling.schedule import Schedule
from ewnn.sampling.start import Start

SAVE_EVERY = 30.0  # seconds between checkpoints


def check_posterior(model: Model, data: Data) -> None:
    """Refuse a posterior that no chain can sample."""
    check_model(model)
    if model.channel.noiseless:
        raise ValueError(
            "a sampler needs a noisy channel: with delta = 0 no move keeps the labels exact. "
            "Choose a small delta > 0, or use GampRie"
        )
    check_data(model, data)


@dataclass(frozen=True)
class Job:
    """A call of a sampler whose arguments have all been checked, and which has yet to do any work."""

    model: Model
    data: Data
    schedule: Schedule
    start: Start
    settings: Problem  # the sampler's name and options, which a checkpoint must match
    sampler_for: Callable[[np.ndarray], Sampler]  # given the read-outs, which a checkpoint may decide

    def run(self) -> Posterior:
        """Run the chains, on from the checkpoint if there is one, and warn if they fail a diagnostic."""
        records = self._first_records()
        sampler = self.sampler_for(records[0].state.network.v)
        chains = [Chain(sampler, self.data.teacher, record) for record in records]
        self._save(chains)  # a path that cannot be written fails now, not after the work
        try:
            records = self._watch(chains)
        finally:
            self._save(chains)
        posterior = Posterior(self.model, self.data, records, informed=self.start.given is self.data.teacher)
        if problems := posterior.diagnostics.problems:
            message = f"the chains have not equilibrated, or are too short to tell: {'; '.join(problems)}"
            warnings.warn(message, _checks.ConvergenceWarning, stacklevel=3)
        return posterior

    @cached_property
    def _problem(self) -> Problem:
        counts = {"chains": self.schedule.chains, "seed": self.schedule.seed}
        return self.settings | checkpoint.fingerprint(self.model, self.data, self.start) | counts

    def _first_records(self) -> list[Record]:
        path = self.schedule.checkpoint
        if path is None or not path.exists():
            starts = zip(self.start.networks, self.start.generators, strict=True)
            return [Record(State(network, 0, {}), dict(rng.bit_generator.state)) for network, rng in starts]
        records = checkpoint.load(path, self._problem, self.model.activation, self.schedule.sweeps)
        law = self.model.readout
        if law.could_give(self.start.networks[0].v) and not law.could_give(records[0].state.network.v):
            message = (
                f"the chains in {path} have read-outs that are not from the law {law.name}, and keep them"
            )
            warnings.warn(message, stacklevel=4)
        return records

    def _save(self, chains: list[Chain]) -> None:
        if self.schedule.checkpoint is not None:
            checkpoint.save(self.schedule.checkpoint, self._problem, [chain.saved for chain in chains])

    def _watch(self, chains: list[Chain]) -> list[Record]:
        schedule, saved_at = self.schedule, time.monotonic()

        def done() -> int:
            return sum(chain.sweep for chain in chains)

        def watch() -> None:
            nonlocal saved_at
            bar.update(done() - bar.n)
            if time.monotonic() - saved_at > SAVE_EVERY:
                self._save(chains)
                saved_at = time.monotonic()

        bar = progress_bar(
            schedule.progress, total=schedule.sweeps * len(chains), unit="sweep", initial=done()
        )
        # One BLAS thread a chain: more would compete for the cores, and could change the rounding.
        with one_blas_thread(), bar:
            run_tasks([chain.run(schedule.sweeps) for chain in chains], schedule.threads, watch)
        return [chain.record for chain in chains]
