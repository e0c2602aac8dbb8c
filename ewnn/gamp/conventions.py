"""What scikit-learn expects of an estimator's columns, labels and methods."""

from collections.abc import Callable
from types import MethodType
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from ewnn import _checks
from ewnn.model import Model


class NoClasses(ValueError, AttributeError):
    """A question about classes, put to a regressor. As an AttributeError, it makes `hasattr` false."""


class Estimator(Protocol):
    """Anything with a model."""

    model: Model


class OnlyWithClasses:
    """A method that a regressor lacks: scikit-learn calls whichever methods it finds."""

    def __init__(self, method: Callable[..., np.ndarray]) -> None:
        self._method = method

    def __get__(self, estimator: Estimator | None, _owner: type | None = None) -> Callable[..., np.ndarray]:
        if estimator is None:
            return self._method
        try:
            estimator.model.channel.classes()
        except ValueError as error:
            raise NoClasses(str(error)) from None
        return MethodType(self._method, estimator)


def column_names(X: object) -> np.ndarray | None:
    """Those of a DataFrame, if they are text."""
    names = list(getattr(X, "columns", []))
    return np.array(names, dtype=object) if names and all(isinstance(name, str) for name in names) else None


def users_classes(model: Model, y: ArrayLike) -> np.ndarray | None:
    """The user's word for each of the channel's labels. A channel with two labels takes any two."""
    import pandas as pd

    labels = model.channel.labels
    if labels is None or labels.size != 2:
        return labels
    if (missing := np.flatnonzero(pd.isna(np.asarray(y).ravel()))).size:
        raise ValueError(f"y holds NaN or a missing label at index {missing[0]}")
    found = np.unique(np.asarray(y))
    if found.size == 2:
        return found
    if set(found.tolist()) <= set(labels.tolist()):
        return labels
    kind = "continuous values" if found.dtype.kind == "f" and (found != found.round()).any() else "class(es)"
    raise ValueError(
        f"Only binary classification is supported. The {model.channel.name} channel needs two labels, but y "
        f"holds {found.size} {kind}: {_checks.shown(found.tolist())}"
    )


def as_channels_labels(model: Model, classes: np.ndarray | None, y: ArrayLike) -> ArrayLike:
    """y in the channel's own labels, given the user's word for each."""
    if classes is None:
        return y
    matches = np.asarray(y)[..., None] == classes
    if (unknown := np.asarray(y)[~matches.any(axis=-1)]).size:
        raise ValueError(f"y holds {unknown[0]}, but the labels are {_checks.shown(classes.tolist())}")
    return model.channel.classes()[np.argmax(matches, axis=-1)]
