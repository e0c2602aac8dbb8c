"""The two halves of unified_equations.py, in forms that keep their digits: the matrix, and the units."""

from functools import cached_property

import numpy as np

from ewnn._numerics import responses
from ewnn._numerics.chebyshev import Interpolant
from ewnn._numerics.quadrature import gauss_panels
from ewnn._numerics.roots import find_root
from ewnn.model import Activation, Prior, Readout
from ewnn.theory import equations
from ewnn.theory.denoising import MatrixDenoising
from ewnn.theory.equations import Array

_SMALL = 1e-5  # below this q̂_2/(1 + q̂_⋆), differences in the snr cancel, and the midpoint rule takes over
_REACH = 9.0  # of the quadrature over read-outs whose law has no bound


class Matrix:
    """The matrix S, seen twice: through overlaps that leave β of it unexplained, and through the labels."""

    def __init__(self, S: MatrixDenoising) -> None:
        self._S = S

    @cached_property
    def _inverse(self) -> Interpolant:
        """ln(1 + snr)/y against y = -ln mmse_S(snr). The ratio lies between 0 and 1."""

        def ratio(y: Array) -> Array:
            def excess(trial: Array) -> Array:
                return np.log(self._S.mmse(np.expm1(trial * y))) / y + 1

            return find_root(excess, np.zeros(y.shape), np.ones(y.shape))

        return Interpolant(ratio, [0, 0.1, 0.3, 1, 2, 4, 8, 16, 40, 120, 700], 1e-10, "the inverse of mmse_S")

    def q_star(self, beta: Array) -> Array:
        """q̂_⋆, at which mmse_S is β."""
        y = -np.log(np.clip(beta, 1e-300, 1))
        return np.expm1(y * self._inverse(y))

    def coupling(self, beta: Array, q2_hat: Array) -> Array:
        """c = (m - β)/mmse_S′(q̂_⋆). Both parts are multiplied by (1 + q̂_⋆)², or they would underflow."""
        q_star = self.q_star(beta)
        halfway = q_star + q2_hat / 2
        before, after = self._S.mmse(np.array([q_star, q_star + q2_hat]))
        capped = np.minimum([q_star, halfway], 1e100)  # the scaled slope is constant by then
        slope_before, slope_halfway = -self._S.mmse_slope(capped) * (1 + capped) ** 2
        by_difference = (before - after) * (1 + q_star) * (1 + q_star)
        by_midpoint = q2_hat * slope_halfway * ((1 + q_star) / (1 + halfway)) ** 2
        return np.where(q2_hat < _SMALL * (1 + q_star), by_midpoint, by_difference) / slope_before

    def error_and_cost(self, beta: Array, q2_hat: Array) -> tuple[Array, Array]:
        """m = mmse_S(q̂_⋆ + q̂_2), and ι(q̂_⋆ + q̂_2) - ι(q̂_⋆) - q̂_2 m/4."""
        q_star = self.q_star(beta)
        snr = np.array([q_star, q_star + q2_hat])
        before, after = self._S.mmse(snr)
        iota_before, iota_after = self._S.information(snr)
        m = beta * (after / before)  # `before` is β, but for the inverse's own error
        by_difference = iota_after - iota_before - q2_hat * m / 4
        by_midpoint = q2_hat * (beta - m) / 8
        return m, np.where(q2_hat < _SMALL * (1 + q_star), by_midpoint, by_difference)


class Units:
    """The hidden units, in *classes* of equal |v|. `class_of` has the class of each value of the read-out."""

    def __init__(self, activation: Activation, prior: Prior, readout: Readout, gamma: float) -> None:
        self._readout = readout
        sizes = np.round(readout.values**2, 12)
        _, first, self.class_of = np.unique(sizes, return_index=True, return_inverse=True)
        self._v2 = readout.values[first] ** 2
        self._shares = np.bincount(self.class_of, readout.probabilities)

        qw_hat = np.exp(np.minimum(responses.T, 700))
        qw, miss = prior.scalar_channel.overlap_and_mmse(qw_hat)
        self._table = responses.Table(
            gain_per_c=qw / qw_hat / gamma,
            gain_per_B=np.minimum(activation.remainder.slope(qw, miss) / qw_hat / gamma, 1e300),
            loss_per_c=equations.unexplained(qw, miss) / 4,
            loss_per_B=activation.remainder.gap(miss) / 2,
            cost=gamma * equations.weight_cost(prior, miss, qw_hat),
        )

    def classes(self, c: Array, B: Array, near: Array | None) -> tuple[Array, Array]:
        """v² and the probability of each class, in a row for each (c, B).

        A continuous law's own values get no weight. They are followed by a quadrature that is cut where
        q_W(v) jumps, since fixed nodes would each make a small transition of their own.
        """
        v2, shares = np.tile(self._v2, (c.size, 1)), np.tile(self._shares, (c.size, 1))
        if self._readout.discrete:
            return v2, shares
        top = min(self._readout.bound, _REACH)
        jumps = responses.jumps(self._table, c, B, near, top)
        # q_W(v) rises steeply after its first jump, so the panels there start narrow.
        graded = jumps[:, :1] * (top / jumps[:, :1]) ** np.array([0.03, 0.15, 0.4, 0.7])
        fixed = np.tile(top * np.array([0, 0.2, 0.45, 1]), (c.size, 1))
        v, weights = gauss_panels(np.sort(np.hstack([fixed, jumps, graded])), 8)
        weights *= self._readout.density(v)
        weights /= weights.sum(axis=1, keepdims=True)
        second_moment = np.sum(weights * v * v, axis=1, keepdims=True)  # 1, but for the quadrature's error
        return np.hstack([v2, v * v / second_moment]), np.hstack([np.zeros_like(shares), weights])

    def respond(self, c: Array, B: Array, v2: Array, near: Array | None) -> Array:
        """Each class's ln q̂_W: its stable root nearest to `near`, or without that, of least information."""
        return responses.roots(self._table, c, B, v2, near)
