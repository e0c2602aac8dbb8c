"""What the trainers share: minibatches, the progress bar, and a look at the teacher."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import numpy as np

from ewnn import _checks
from ewnn._notices import progress_bar
from ewnn._system import one_blas_thread
from ewnn.model import Data, Model, Network
from ewnn.model.inputs import Covariance
from ewnn.model.labels import label_shift
from ewnn.model.outputs import cosines
from ewnn.model.student import Predictor, input_law

if TYPE_CHECKING:
    from tqdm import tqdm

MOST_EPOCHS = 10**7
FOUND = 0.75  # a student's unit that has this cosine with one of the teacher's has found it
STREAM = 0x7EA1  # of the trainers' random numbers


def minibatches(rows: np.ndarray, count: int, rng: np.random.Generator) -> list[np.ndarray]:
    """One epoch: the rows, shuffled and dealt into `count` batches."""
    return np.array_split(rng.permutation(rows), min(count, rows.size))


@contextmanager
def running(epochs: int, progress: bool | None, unit: str = "epoch") -> Iterator["tqdm"]:
    """A bar of epochs, and one BLAS thread: more gain little on a minibatch, and would round differently."""
    shown = None if progress is None else _checks.flag("progress", progress)
    with one_blas_thread(), progress_bar(shown, total=epochs, unit=unit) as bar, np.errstate(all="ignore"):
        yield bar


def share_found(teacher: Network, student: Network, law: Covariance) -> float:
    """The share of the teacher's units that some unit of the student's lies close to, up to its sign."""
    return float(np.mean(np.abs(cosines(teacher, student, law)).max(axis=1) > FOUND))


def against_teacher(model: Model, data: Data) -> Callable[[Network, Predictor], dict[str, float]]:
    """For the history alone: the share of the teacher's units found, and the error if it is known."""
    teacher = data.teacher
    if teacher is None:
        return lambda _network, _predictor: {}
    law = input_law(model, data)
    if law is None:
        return lambda network, _predictor: {"found": share_found(teacher, network, model.covariance)}
    shift = label_shift(model, data)
    return lambda network, predictor: {
        "mmse": predictor.error(teacher, shift, law),
        "found": share_found(teacher, network, law),
    }
