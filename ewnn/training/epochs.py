"""What the two trainers share: minibatches, generators, the progress bar, and a look at the teacher."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import numpy as np

from ewnn import _checks
from ewnn._notices import in_terminal
from ewnn.model import Network
from ewnn.model.outputs import cosines, mse_of_mean

if TYPE_CHECKING:
    from tqdm import tqdm

MOST_EPOCHS = 10**7
FOUND = 0.75  # a student's unit that has this cosine with one of the teacher's has found it
_STREAM = 0x7EA1  # keeps the generator apart from the one that drew the data, should the seeds be equal


def generator(seed: int | None) -> np.random.Generator:
    """A trainer's source of randomness."""
    seed = None if seed is None else _checks.integer("seed", seed)
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=[_STREAM]))


def minibatches(rows: np.ndarray, count: int, rng: np.random.Generator) -> list[np.ndarray]:
    """One epoch: the rows, shuffled and dealt into `count` batches."""
    return np.array_split(rng.permutation(rows), min(count, rows.size))


def shows_progress(progress: bool | None) -> bool:
    """Whether to show a bar."""
    return in_terminal() if progress is None else _checks.flag("progress", progress)


@contextmanager
def running(epochs: int, progress: bool) -> Iterator["tqdm"]:
    """A bar of epochs, and one BLAS thread: more gain little on a minibatch, and would round differently."""
    from threadpoolctl import threadpool_limits
    from tqdm import tqdm

    with threadpool_limits(1), tqdm(total=epochs, unit="epoch", disable=not progress) as bar:
        yield bar


def share_found(teacher: Network, student: Network) -> float:
    """The share of the teacher's units that some unit of the student's lies close to, up to its sign."""
    return float(np.mean(np.abs(cosines(teacher, student)).max(axis=1) > FOUND))


def against_teacher(teacher: Network | None, student: Network) -> dict[str, float]:
    """For the history alone: the student's error, and the share of the teacher's units that it has found."""
    if teacher is None:
        return {}
    return {"mmse": mse_of_mean(teacher, [student]), "found": share_found(teacher, student)}
