"""The options that every sampler has."""

import os
from pathlib import Path

import numpy as np

from ewnn import _checks
from ewnn._system import cores
from ewnn.model.data import Seed, generator
from ewnn.sampling.chain import COLUMNS

_STREAM = 0x5A3B  # keeps the chains apart from what drew the data, should the seeds be equal


def _written(seed: int | np.random.SeedSequence | None) -> int | str | None:
    if isinstance(seed, np.random.SeedSequence):
        return f"{seed.entropy} {seed.spawn_key}"
    return None if seed is None else int(seed)


class Schedule:
    """How many chains run, for how long and on how many threads, and how they are watched and saved."""

    def __init__(
        self,
        sweeps: int,
        chains: int,
        seed: Seed,
        workers: int | None,
        progress: bool | None,
        checkpoint: str | os.PathLike | None,
    ) -> None:
        if not isinstance(checkpoint, str | os.PathLike | None):
            raise ValueError(f"checkpoint must be a path, not {_checks.shown(checkpoint)}")
        self.sweeps = _checks.integer("sweeps", sweeps, low=1)
        self.chains = _checks.integer("chains", chains, low=1)
        if isinstance(seed, np.random.Generator):  # a checkpoint needs a seed that it can write down
            seed = int(seed.integers(2**63))
        self.rng = generator(seed, _STREAM)
        workers = cores() if workers is None else _checks.integer("workers", workers, low=1)
        self.threads = min(self.chains, workers)
        self.progress = None if progress is None else _checks.flag("progress", progress)
        self.checkpoint = None if checkpoint is None else Path(checkpoint)
        # Of all these, only two decide what the chains do.
        self.options: dict[str, object] = {"chains": self.chains, "seed": _written(seed)}

    def require_memory(self, k: int, d: int) -> None:
        """Refuse chains whose record cannot fit: three copies of the trace, and some 40 networks."""
        trace = 8.0 * (len(COLUMNS) + 2) * self.sweeps
        network = 8.0 * k * d
        _checks.require_memory(
            self.chains * (3 * trace + 40 * network),
            f"the record of {self.chains:g} chains of {self.sweeps:g} sweeps",
            remedy="choose fewer sweeps or chains, or a smaller network",
        )
