"""Run a sampler's chains side by side, with a progress bar, Ctrl-C and checkpoints."""

import time
import warnings

from ewnn import _checks
from ewnn._notices import progress_bar
from ewnn._system import one_blas_thread, run_tasks
from ewnn.model import Data, Model
from ewnn.sampling import checkpoint
from ewnn.sampling.chain import Chain, Record, Sampler, State
from ewnn.sampling.posterior import Posterior
from ewnn.sampling.problem import Problem
from ewnn.sampling.schedule import Schedule
from ewnn.sampling.start import Start

SAVE_EVERY = 30.0  # seconds between checkpoints


def require_noise(model: Model) -> None:
    """Refuse a posterior that no chain can sample."""
    if model.channel.noiseless:
        raise ValueError(
            "a sampler needs a noisy channel: with delta = 0 no move keeps the labels exact. "
            "Choose a small delta > 0, or use GampRie"
        )


def sample(sampler: Sampler, options: dict, raw: Data, start: Start, schedule: Schedule) -> Posterior:
    """Run the chains, and warn if they fail their diagnostics.

    A checkpoint must match the sampler's `options`, and the `raw` data: those from before `admit`.
    """
    outer, k = start.outer, start.networks[0].v.size
    problem = Problem(outer.model, raw, start.given, options | {"k": k} | schedule.options)
    records = _run_chains(sampler, problem, start, schedule)
    posterior = Posterior(outer.model, outer.data, records, init=start.given, samples_v=outer.samples_v)
    checks = posterior.diagnostics
    if not checks.passed:
        message = f"the chains have not equilibrated ({checks.verdict}): {'; '.join(checks.problems)}"
        warnings.warn(message, _checks.ConvergenceWarning, stacklevel=3)
    return posterior


def _run_chains(sampler: Sampler, problem: Problem, start: Start, schedule: Schedule) -> list[Record]:
    """Run the chains to their full length, on from the checkpoint if there is one."""
    path = schedule.checkpoint
    if path is not None and path.exists():
        records = checkpoint.load(path, problem, schedule.sweeps)
    else:
        starts = zip(start.networks, start.generators, strict=True)
        records = [Record(State(network, 0, {}), dict(rng.bit_generator.state)) for network, rng in starts]
    chains = [Chain(sampler, problem.data.teacher, problem.model.covariance, record) for record in records]
    saved_at = time.monotonic()

    def done() -> int:
        return sum(chain.sweep for chain in chains)

    def save() -> None:
        nonlocal saved_at
        if path is not None:
            checkpoint.save(path, problem, [chain.saved for chain in chains])
        saved_at = time.monotonic()

    def watch() -> None:
        bar.update(done() - bar.n)
        if time.monotonic() - saved_at > SAVE_EVERY:
            save()

    save()  # a path that cannot be written fails now, not after the work
    bar = progress_bar(schedule.progress, total=schedule.sweeps * len(chains), unit="sweep", initial=done())
    try:
        # One BLAS thread a chain: more would compete for the cores, and could change the rounding.
        with one_blas_thread(), bar:
            run_tasks([chain.run(schedule.sweeps) for chain in chains], schedule.threads, watch)
    finally:
        save()
    return [chain.record for chain in chains]
