"""Step 4 of the search for the teacher: the mistakes that no small step can mend.

A unit may lock onto the negative of one of the teacher's, or onto one that another unit already has, or
onto none. A linear regression of the labels on the units' outputs shows which.
"""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from ewnn.model import Activation, Network
from ewnn.model.data import hidden_layer
from ewnn.training.box import nonlinear_part

Array = np.ndarray

_SAME = 0.6  # two rows with this cosine are on the same unit of the teacher's
_SURE = 3.0  # standard errors by which a coefficient must differ from 0 for a sign to be changed
_ROWS = 2048  # at a time


def blocks(X: Array, y: Array, rows: Array) -> Iterator[tuple[Array, Array]]:
    """These rows of the data, a few at a time."""
    for start in range(0, rows.size, _ROWS):
        part = rows[start : start + _ROWS]
        yield X.take(part, axis=0).astype(np.float32, copy=False), y[part]


def normal_equations(
    features: Callable[[Array], Array], X: Array, y: Array, rows: Array
) -> tuple[Array, Array]:
    """Fᵀ F, with a trace of ridge to keep it invertible, and Fᵀ y. F holds features(x) for these rows."""
    gram, moment = np.zeros(()), np.zeros(())
    for x, labels in blocks(X, y, rows):
        F = features(x)
        gram = gram + (F.T @ F).astype(float)
        moment = moment + (labels.astype(np.float32) @ F).astype(float)
    return gram + 1e-6 * gram.diagonal().max() * np.eye(len(gram)), moment


def regress(features: Callable[[Array], Array], X: Array, y: Array, rows: Array) -> tuple[Array, Array]:
    """Least-squares coefficients and their standard errors. A useless feature gets 0, with a huge error."""
    gram, moment = normal_equations(features, X, y, rows)
    inverse = np.linalg.inv(gram)
    coefficients = inverse @ moment
    total = float(np.sum(y[rows].astype(float) ** 2))
    noise = max(total - coefficients @ moment, 1e-6 * total) / max(rows.size - len(gram), 1)
    return coefficients, np.sqrt(noise * inverse.diagonal())


def _outputs(sigma: Activation, W: Array, x: Array) -> Array:
    """Each unit's share of the output for v = 1, without the orders 0 and 1."""
    binary_length = W / np.sqrt(np.mean(W**2, axis=1, keepdims=True))
    return hidden_layer(partial(nonlinear_part, sigma), binary_length, x) / len(W) ** 0.5


def unit_votes(sigma: Activation, W: Array, X: Array, y: Array, rows: Array) -> tuple[Array, Array]:
    """The signs of the coefficients of each unit's even part and of its odd part, or 0 if they are unsure.

    The orders 0 and 1 are left out. A unit that is s times the teacher's, with read-out v, gets v and v s.
    """
    k = len(W)

    def parts(x: Array) -> Array:
        plus, minus = _outputs(sigma, W, x), _outputs(sigma, -W, x)
        return np.hstack([plus + minus, plus - minus]) / 2

    coefficients, errors = regress(parts, X, y, rows)
    votes = np.where(np.abs(coefficients) > _SURE * errors, np.sign(coefficients), 0)
    return votes[:k], votes[k:]


def strays(network: Network, X: Array, y: Array, rows: Array) -> Array:
    """Whether each unit is a *stray*: one that the regression gives clearly less weight than the others."""
    v = network.v.astype(np.float32)
    earned, errors = regress(lambda x: v * _outputs(network.activation, network.W, x), X, y, rows)
    return earned < np.median(earned) - np.maximum(4 * errors, 0.15)


def best_few(network: Network, count: int, X: Array, y: Array, rows: Array) -> list[int]:
    """The units that explain most of y, chosen one at a time, each for what the earlier ones leave."""
    v = network.v.astype(np.float32)
    gram, moment = normal_equations(lambda x: v * _outputs(network.activation, network.W, x), X, y, rows)
    chosen: list[int] = []
    for _ in range(count):
        # Half the fall of the squared error.
        gain = moment - gram[:, chosen].sum(axis=1) - gram.diagonal() / 2
        gain[chosen] = -np.inf
        chosen.append(int(np.argmax(gain)))
    return chosen


def duplicates(W: Array) -> Array:
    """Whether each row is nearly parallel, or opposite, to an earlier one."""
    directions = W / np.linalg.norm(W, axis=1, keepdims=True)
    by_chance = 4.5 / np.sqrt(W.shape[1])  # as the teacher's own rows may be, if d is small
    return (np.abs(np.tril(directions @ directions.T, -1)) > max(_SAME, min(by_chance, 0.9))).any(axis=1)
