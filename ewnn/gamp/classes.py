"""A user's own words for the labels of a channel, such as "no" and "yes" for -1 and 1."""

import numpy as np
from numpy.typing import ArrayLike

from ewnn import _checks
from ewnn.model import Model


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
