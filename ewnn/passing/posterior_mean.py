"""What message passing predicts: a quadratic, plus each unit's higher orders averaged over its doubt."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ewnn._numerics.hermite import ORDER
from ewnn._numerics.smoothing import REACH, Smoothing
from ewnn._numerics.unit_pairs import Layer, covariances
from ewnn.gamp.quadratic import Quadratic, blocks
from ewnn.model import Activation, Network
from ewnn.model.inputs import Covariance
from ewnn.model.outputs import has_unit_norms, layer, norms

Array = np.ndarray

_SURE = 1e-5  # a 1 - q that blurs less than the table's cells do


@lru_cache(maxsize=8)
def smoothing_of(sigma: Activation) -> Smoothing:
    """The tables of σ̂, and of the variance about it."""
    return Smoothing(sigma.higher_orders)


class PosteriorMean(NamedTuple):
    """λ̂ = the `low` orders + v·σ̂(Ŵ x/√d)/√k, where Ŵ and v are those of the network of `means`."""

    low: Quadratic
    means: Network

    def guesses(self, X: Array) -> Array:
        sigma, W_hat, v = self.means.activation, self.means.W, self.means.v
        k, d = W_hat.shape
        q = np.mean(W_hat**2, axis=1)
        lam = self.low(X, np.float64)
        for rows, x in blocks(X, float):
            h_hat = W_hat @ x.T / np.sqrt(d)
            sigma_hat = smoothing_of(sigma).means(q, h_hat)
            is_plain = (1 - q < _SURE)[:, None] | (np.abs(h_hat) > REACH)
            sigma_hat[is_plain] = sigma.higher_orders(h_hat[is_plain])
            lam[rows] += v @ sigma_hat / np.sqrt(k)
        return lam[None]

    def error(self, teacher: Network, shift: float, law: Covariance) -> float:
        """The Hermite orders are orthogonal, so σ̂ changes the quadratic's error only from order 3 on."""
        sigma, W_hat, v = self.means.activation, self.means.W, self.means.v / np.sqrt(self.means.v.size)
        d = W_hat.shape[1]
        if law.is_white and sigma == teacher.activation and has_unit_norms(teacher, law):
            low = self.low
            with_teacher = sigma.g(teacher.W @ W_hat.T / d)
            with_itself = sigma.g(W_hat @ W_hat.T / d)
        else:
            low, with_teacher, with_itself = self._in_general(teacher, law)
        change = v @ with_itself @ v - 2 * teacher.v @ with_teacher @ v / np.sqrt(teacher.v.size)
        return max(low.error(teacher, shift, law) + float(change), 0.0)

    def _in_general(self, teacher: Network, law: Covariance) -> tuple[Quadratic, Array, Array]:
        """The same three parts, where a pre-activation and its doubt need not add up to the variance 1."""
        sigma, W_hat, v = self.means.activation, self.means.W, self.means.v / np.sqrt(self.means.v.size)
        d = W_hat.shape[1]
        sizes = np.sqrt(law.square(W_hat) / d + 1 - np.mean(W_hat**2, axis=1))
        units = Layer(sigma.higher_orders, sigma.survey.cuts, ORDER, sizes)
        rows = W_hat / sizes[:, None] / np.sqrt(d)

        # σ̂ then has low orders too, which join the quadratic.
        a0, a1, a2 = units.expand(2)[0] * v
        Q = (rows.T * a2) @ rows / np.sqrt(2)
        own = Quadratic.of_coefficients(a0.sum() + np.trace(Q - law.times(Q)), a1 @ rows, Q)
        teachers_rows = teacher.W / norms(teacher, law)[:, None] / np.sqrt(d)
        with_teacher = _beyond_order_2(layer(teacher, law), units, law.inner(teachers_rows, rows))
        with_itself = _beyond_order_2(units, units, law.inner(rows, rows))
        return Quadratic.blend([self.low, own], np.ones(2)), with_teacher, with_itself


def _beyond_order_2(a: Layer, b: Layer, correlation: Array) -> Array:
    correlation = np.clip(correlation, -1, 1)
    left, right = a.expand(2)[0], b.expand(2)[0]
    low = sum(np.outer(left[l], right[l]) * correlation**l for l in (1, 2))
    return covariances(a, b, correlation) - low
