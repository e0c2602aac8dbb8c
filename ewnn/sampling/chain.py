"""One Markov chain: what a sampler must provide, and the record that is kept of its sweeps."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import numpy as np

from ewnn.model import Network
from ewnn.model.inputs import Covariance
from ewnn.model.overlaps import Overlaps, overlaps

# A sampler starts afresh from the weights every BLOCK sweeps. That clears its rounding errors, and makes the
# weights and the generator a complete state, from which a resumed chain goes on bit for bit.
BLOCK = 20
COLUMNS = ("energy", "acceptance", *Overlaps._fields)


class State(NamedTuple):
    """A chain after `sweep` sweeps. `tuning` holds the sampler's other numbers, and is empty at the start.

    Among them may be "b", the labels' constant, and "warmup", the last sweep at which the sampler adapted.
    """

    network: Network
    sweep: int
    tuning: dict[str, float]
    energy: float = np.nan  # these two are for the trace, and no later sweep depends on them
    acceptance: float = np.nan

    @property
    def b(self) -> float:
        """The constant that is added to the network's λ."""
        return self.tuning.get("b", 0.0)


class Sampler(Protocol):
    """A Markov kernel on one data set. Its chains run on threads, so they must not write to it."""

    def sweeps(self, state: State, rng: np.random.Generator) -> Iterator[State | None]:
        """Sweep on from `state` without end. Yield None within a long sweep, to let Ctrl-C through."""


def is_kept(sweep: int, total: int) -> bool:
    """Whether a chain of `total` sweeps keeps this one's network: up to 16, spread over its later half.

    A sweep that one total drops, every larger total drops too, so a chain can prune as it goes.
    """
    stride = 1 << max((total // 16).bit_length() - 1, 0)  # the largest power of 2 up to total/16
    return 2 * sweep > total and sweep % stride == 0


@dataclass(frozen=True)
class Record:
    """A chain's state and generator, a row of COLUMNS for each sweep, and the states that it keeps."""

    state: State
    generator: dict
    rows: np.ndarray = field(default_factory=lambda: np.empty((0, len(COLUMNS))))
    kept: list[State] = field(default_factory=list)


class Chain:
    """Runs a sampler on from a record. `saved` is the record at the last whole block."""

    def __init__(self, sampler: Sampler, teacher: Network | None, law: Covariance, record: Record) -> None:
        self.sampler, self.teacher, self.law = sampler, teacher, law
        self.record = self.saved = record
        self.sweep = record.state.sweep

    def run(self, total: int) -> Iterator[None]:
        """Bring `record` to `total` sweeps in all, with frequent pauses at which it can be stopped."""
        rng = np.random.default_rng()
        rng.bit_generator.state = self.record.generator
        rows = np.concatenate([self.record.rows, np.full((total - self.sweep, len(COLUMNS)), np.nan)])
        while self.sweep < total:
            yield from self._run_block(rng, rows)
            if self.sweep % BLOCK == 0:
                self.saved = self.record

    def _run_block(self, rng: np.random.Generator, rows: np.ndarray) -> Iterator[None]:
        """Sweep on to the end of a block or of `rows`, and fill those in."""
        kept = self.record.kept
        for state in self.sampler.sweeps(self.record.state, rng):
            yield
            if state is None:
                continue
            rows[self.sweep, :2] = state.energy, state.acceptance
            if self.teacher is not None:
                rows[self.sweep, 2:] = overlaps(self.teacher, state.network, covariance=self.law)
            self.sweep = state.sweep
            kept = [each for each in [*kept, state] if is_kept(each.sweep, self.sweep)]
            if self.sweep == len(rows) or self.sweep % BLOCK == 0:
                self.record = Record(state, dict(rng.bit_generator.state), rows[: self.sweep], kept)
                return
