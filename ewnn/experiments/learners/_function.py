"""A user's function ``(model, data, *, seed, **options)`` as a learner."""

import copy
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from ewnn._checks import shown
from ewnn.experiments.learners._record import Learner, Measurement, Table, Work
from ewnn.model import Data, Model, Network
from ewnn.model.outputs import mse
from ewnn.sampling.estimators import by_test

if TYPE_CHECKING:
    import pandas as pd


def from_function(name: str, function: Callable[..., object] | None) -> Learner:
    """The learner. The function is None in an experiment that is only being read from its folder."""
    return Learner(
        label=name,
        prepare=partial(_prepare, function),  # type: ignore[arg-type]
        defaults={},  # its own are part of its fingerprint
        columns=("converged",),
        floats_per_sample=lambda k, d: d,
    )


def _prepare(function: Callable[..., object], model: Model, data: Data, seed: int, options: Table) -> Work:
    def work(teacher: Network) -> Measurement:
        untouched = copy.deepcopy(teacher)  # the function may write to the data's own
        result = function(model, data, seed=seed, **options)
        mmse, estimator = _error(result, untouched)
        converged = getattr(result, "converged", getattr(result, "converged_", None))
        columns = {} if converged is None else {"converged": bool(converged)}
        return Measurement(mmse, estimator, columns, _trace(result, mmse))

    return work


def _trace(result: object, mmse: float) -> "pd.DataFrame":
    import pandas as pd

    history = pd.DataFrame(getattr(result, "history", getattr(result, "history_", None)))
    if history.empty:
        return pd.DataFrame({"mmse": [mmse]})
    return history.reset_index(
        drop=history.index.equals(pd.RangeIndex(len(history))) and not history.index.name
    )


def _error(result: object, teacher: Network) -> tuple[float, str]:
    if isinstance(result, Network):
        return mse(teacher, result), "exact"
    if not hasattr(result, "predict_latent"):
        raise ValueError(
            f"the method must return a Network or something with predict_latent, not {shown(result)}"
        )

    def predict(X: np.ndarray) -> np.ndarray:
        lam = np.asarray(result.predict_latent(X.copy()))
        if lam.shape not in ((len(X),), (len(X), 1)):
            raise ValueError(
                f"predict_latent must give a number for each of {len(X)} rows, not shape {lam.shape}"
            )
        return lam.ravel()

    return by_test(teacher, predict), "test"
