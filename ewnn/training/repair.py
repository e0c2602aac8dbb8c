"""The mistakes of the search that no small step can mend.

A unit may lock onto one of the teacher's that another unit already has, or onto none. A linear regression of
the labels on the units' outputs shows the latter.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from ewnn.gamp.quadratic import blocks
from ewnn.model import Activation, Network
from ewnn.model.data import forward, hidden_layer

Array = np.ndarray

SAME = 0.6  # two rows with this cosine are on the same unit of the teacher's


def nonlinear_part(sigma: Activation, z: Array) -> Array:
    """σ less its Hermite orders 0 and 1, which a free constant and linear term stand in for."""
    return sigma(z) - sigma.mu0 - sigma.mu1 * z


def nonlinear_output(network: Network, X: Array) -> Array:
    """λ, without those orders."""
    return forward(partial(nonlinear_part, network.activation), network.W, network.v, X, np.float32)


def normal_equations(
    network: Network, unit: Callable[[Array], Array], X: Array, y: Array
) -> tuple[Array, Array]:
    """Fᵀ F, with a trace of ridge to keep it invertible, and Fᵀ y. F holds each unit's v unit(W x/√d)/√k."""
    k = network.v.size
    gram, moment = np.zeros((k, k)), np.zeros(k)
    for rows, x in blocks(X, np.float32):
        F = hidden_layer(unit, network.W, x)
        gram += F.T @ F
        moment += y[rows].astype(np.float32) @ F
    v = network.v / np.sqrt(k)
    gram *= np.outer(v, v)
    return gram + 1e-6 * gram.diagonal().max() * np.eye(k), v * moment


def earnings(network: Network, X: Array, y: Array) -> tuple[Array, Array]:
    """Each unit's coefficient in the regression, which is 1 for a true unit, and its standard error."""
    gram, moment = normal_equations(network, partial(nonlinear_part, network.activation), X, y)
    inverse = np.linalg.inv(gram)
    coefficients = inverse @ moment
    noise = max(y @ y - coefficients @ moment, 0) / y.size
    return coefficients, np.sqrt(noise * inverse.diagonal())


def best_few(network: Network, count: int, X: Array, y: Array) -> list[int]:
    """The units that explain most of y, chosen one at a time, each for what the earlier ones leave."""
    gram, moment = normal_equations(network, partial(nonlinear_part, network.activation), X, y)
    chosen: list[int] = []
    for _ in range(count):
        # Half the fall of the squared error.
        gain = moment - gram[:, chosen].sum(axis=1) - gram.diagonal() / 2
        gain[chosen] = -np.inf
        chosen.append(int(np.argmax(gain)))
    return chosen


def duplicates(directions: Array, q: Array) -> Array:
    """Whether each unit is nearly parallel, or opposite, to one that has a larger q."""
    by_chance = 4.5 / np.sqrt(directions.shape[1])  # as the teacher's own rows may be, if d is small
    alike = np.abs(directions @ directions.T) > max(SAME, min(by_chance, 0.9))
    rank = np.argsort(np.argsort(q))
    return (alike & (rank > rank[:, None])).any(axis=1)
