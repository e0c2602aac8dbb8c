"""The function g of (57): the covariance that an activation's Hermite orders 3 and up carry."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from numba import njit

from ewnn._quadrature import Function, Interpolant, normal_panels

ORDER = 400  # Hermite terms kept
_NEAR = 0.45  # for arccos|x| beyond this angle, the terms left out are below rounding


@njit(cache=True)
def _sum_powers(coefficients: np.ndarray, x: np.ndarray) -> np.ndarray:
    totals = np.zeros(x.size)
    largest = coefficients.max()
    for i in range(x.size):
        power = 1.0
        for coefficient in coefficients:
            totals[i] += coefficient * power
            power *= x[i]
            if abs(power) * largest <= 1e-18 * abs(totals[i]) or abs(power) < 1e-290:
                break
    return totals


def _series(coefficients: np.ndarray, x: np.ndarray) -> np.ndarray:
    return _sum_powers(coefficients, np.array(x, dtype=float).ravel()).reshape(np.shape(x))


class Remainder:
    """g(x) = sum of powers[l] x^l, for a series that has converged to rounding even at x = 1."""

    def __init__(self, powers: np.ndarray) -> None:
        self._powers = np.append(np.trim_zeros(powers, "b"), [0.0, 0.0])
        self._slopes = (self._powers * np.arange(self._powers.size))[1:]
        # (1 - x^l)/(1 - x) is a sum of positive terms, so g(1) - g(x) does not cancel.
        self._tails = np.cumsum(self._powers[::-1])[::-1][1:].copy()
        self.total = float(powers.sum())

    def value(self, x: np.ndarray) -> np.ndarray:
        """g(x)."""
        return _series(self._powers, x)

    def gap(self, distance: np.ndarray) -> np.ndarray:
        """g(1) - g(1 - distance), to full relative accuracy."""
        return distance * _series(self._tails, 1 - distance)

    def slope(self, x: np.ndarray, distance: np.ndarray) -> np.ndarray:
        """g'(x), given also distance = 1 - x, which x alone loses near 1."""
        return _series(self._slopes, x)


def _angle(distance: np.ndarray) -> np.ndarray:
    return 2 * np.arcsin(np.sqrt(distance / 2))


class RoughRemainder(Remainder):
    """g for an activation with kinks or jumps: the series at moderate x, and quadrature near ±1.

    With x = cos(angle), g(1) - g(x) = E[(s(u) - s(u'))²]/2, where s is the activation less its first
    three Hermite terms. That is angle² (angle, if s jumps) times a smooth function, which is tabulated.
    """

    def __init__(self, powers: np.ndarray, rest: Function, cuts: np.ndarray, reach: float) -> None:
        super().__init__(powers)
        self._rest, self._cuts, self._reach = rest, cuts, reach
        z, weights = normal_panels(cuts, reach)
        self.total = float(rest(z) ** 2 @ weights)
        steps = [np.abs(rest(cuts + width) - rest(cuts - width)) for width in (1e-11, 1e-9)]
        jumps = (steps[0] > 1e-7 * np.sqrt(self.total)) & (steps[0] > steps[1] / 2) & (np.abs(cuts) < 8)
        self._exponent = 1 if jumps.any() else 2

    def _average(self, pair: Callable[..., np.ndarray], cuts: np.ndarray, angle: float) -> float:
        """E pair(u, u') for a symmetric function, as u, u' = a cos(angle/2) ± b sin(angle/2)."""
        cos, sin = np.cos(angle / 2), np.sin(angle / 2)
        crossings = np.unique(np.round(np.abs(cuts[:, None] - cuts), 12)) / (2 * sin)
        crossings = crossings[crossings < self._reach]
        b, b_weights = normal_panels(np.append(crossings[:: 1 + crossings.size // 48], 0), self._reach)
        shift, b_weights = sin * b[b > 0, None], 2 * b_weights[b > 0]
        a, a_weights = normal_panels(np.hstack([cuts - shift, cuts + shift]) / cos, self._reach)
        return b_weights @ (pair(cos * a + shift, cos * a - shift) * a_weights).sum(axis=1)

    @cached_property
    def _near_one(self) -> Interpolant:
        def reduced_gap(angle: float) -> float:
            square = self._average(lambda u, w: (self._rest(u) - self._rest(w)) ** 2, self._cuts, angle)
            return np.log(square / 2 / angle**self._exponent)

        return Interpolant(np.vectorize(reduced_gap), [0, _NEAR], 1e-10, "the activation's g near 1")

    @cached_property
    def _near_minus_one(self) -> Interpolant:
        def mirrored(u: np.ndarray, w: np.ndarray) -> np.ndarray:
            return (self._rest(u) * self._rest(-w) + self._rest(-u) * self._rest(w)) / 2

        cuts = np.union1d(self._cuts, -self._cuts)
        g = np.vectorize(lambda angle: self._average(mirrored, cuts, angle))
        return Interpolant(g, [0, _NEAR], 1e-11 * self.total, "the activation's g near -1")

    def value(self, x: np.ndarray) -> np.ndarray:
        values = super().value(x)
        if (high := x > np.cos(_NEAR)).any():
            values[high] = self.total - self.gap(1 - x[high])
        if (low := x < -np.cos(_NEAR)).any():
            values[low] = self._near_minus_one(_angle(1 + x[low]))
        return values

    def gap(self, distance: np.ndarray) -> np.ndarray:
        angle = _angle(distance)
        near = angle < _NEAR
        far = self.total - super().value(np.where(near, 0, 1 - distance))
        return np.where(near, angle**self._exponent * np.exp(self._near_one(angle)), far)

    def slope(self, x: np.ndarray, distance: np.ndarray) -> np.ndarray:
        angle = _angle(distance)
        near = angle < _NEAR
        with np.errstate(divide="ignore"):  # a jump makes g'(1) infinite
            factor = angle ** (self._exponent - 2.0) / np.sinc(angle / np.pi)
        close = np.exp(self._near_one(angle)) * (self._exponent + angle * self._near_one.slope(angle))
        return np.where(near, factor * close, super().slope(np.where(near, 0, x), distance))
