"""Evaluate g(x) = E s(u) s(u′), for standard normals of correlation x, to rounding for every x.

Here s is a function less its Hermite orders 0, 1 and 2, and g(x) = Σ powers[l] x^l. Near x = 1 the
functions take the *distance* 1 - x, which x itself would lose to rounding.
"""

import math
from contextlib import AbstractContextManager
from functools import cached_property

import numpy as np

from ewnn._notices import if_slow
from ewnn._numerics.chebyshev import ADEQUATE, Interpolant
from ewnn._numerics.compiling import kernel
from ewnn._numerics.hermite import NEGLIGIBLE, Survey
from ewnn._numerics.quadrature import Function, correlated_mean, normal_panels

_NEAR = 0.45  # for arccos|x| beyond this angle, x^400 is below rounding, and so the series is complete
_SERIES_END = math.cos(_NEAR)
_MAX_CUTS = 400  # the quadrature near ±1 then takes minutes


def _powers(x: np.ndarray, count: int) -> np.ndarray:
    """1, x, x², ..., in rows."""
    rows = np.ones((count, x.size))
    for l in range(1, count):
        np.multiply(rows[l - 1], x, out=rows[l])
    return rows


def _sum_in_groups(coefficients: np.ndarray, x: np.ndarray) -> np.ndarray:
    """As a series in x^m whose coefficients are sums of m terms, so that NumPy takes m steps, not m²."""
    m = math.isqrt(coefficients.size) + 1
    groups = np.append(coefficients, np.zeros(m * m - coefficients.size)).reshape(m, m)
    powers = _powers(x, m + 1)
    return (groups @ powers[:m] * _powers(powers[m], m)).sum(axis=0)


@kernel(otherwise=_sum_in_groups, fastmath={"contract"})
def _sum_powers(coefficients: np.ndarray, x: np.ndarray) -> np.ndarray:
    """Σ coefficients[l] x^l, by Horner's rule. The inner loop is over x, so that it vectorises."""
    total = np.zeros(len(x))
    for l in range(len(coefficients) - 1, -1, -1):
        coefficient = coefficients[l]
        for i in range(len(x)):
            total[i] = total[i] * x[i] + coefficient
    return total


def _series(coefficients: np.ndarray, x: np.ndarray) -> np.ndarray:
    x = np.array(x, dtype=float, order="C")
    return _sum_powers(coefficients, x.reshape(-1)).reshape(x.shape)


class SeriesRemainder:
    """g as its series, which must have converged to rounding even at x = 1."""

    def __init__(self, powers: np.ndarray) -> None:
        self.total = float(powers.sum())  # g(1)
        self._powers = np.append(np.trim_zeros(powers, "b"), [0.0, 0.0])
        self._slopes = (self._powers * np.arange(self._powers.size))[1:]
        # (1 - x^l)/(1 - x) is a sum of positive terms, so g(1) - g(x) does not cancel.
        self._tails = np.cumsum(self._powers[::-1])[::-1][1:].copy()

    def value(self, x: np.ndarray) -> np.ndarray:
        """g(x)."""
        return _series(self._powers, x)

    def gap(self, distance: np.ndarray) -> np.ndarray:
        """g(1) - g(1 - distance), to full relative accuracy."""
        return distance * _series(self._tails, 1 - distance)

    def slope(self, x: np.ndarray, distance: np.ndarray) -> np.ndarray:
        """g′(x), given also distance = 1 - x."""
        return _series(self._slopes, x)


def _angle(distance: np.ndarray) -> np.ndarray:
    """arccos(1 - distance)."""
    return 2 * np.arcsin(np.sqrt(distance / 2))


class RoughRemainder:
    """g for a function whose series converges slowly: the series at moderate x, and quadrature near ±1.

    With x = cos(angle), g(1) - g(x) = E[(s(u) - s(u′))²]/2. That is angle² (angle, if s jumps) times a
    smooth function, whose logarithm is tabulated.
    """

    def __init__(
        self, series: SeriesRemainder, s: Function, where: Survey, mean_square: float, what: str
    ) -> None:
        self._series, self._s, self._where, self._what = series, s, where, what
        z, weights = normal_panels(where.cuts, where.reach)
        self.total = float(s(z) ** 2 @ weights)
        # s is what is left of a function of this mean square, and has that function's rounding.
        self._tolerance = max(1e-10, 1e-13 * math.sqrt(mean_square / self.total))
        narrow, wide = (np.abs(s(where.cuts + step) - s(where.cuts - step)) for step in (1e-11, 1e-9))
        # A jump is a change that does not shrink with the step. Those beyond 8 carry no weight.
        jumps = (narrow > 1e-7 * np.sqrt(self.total)) & (narrow > wide / 2) & (np.abs(where.cuts) < 8)
        self._exponent = 1 if jumps.any() else 2

    def _tabulating(self, end: str) -> AbstractContextManager:
        if (count := self._where.cuts.size) > _MAX_CUTS:
            raise ValueError(
                f"the {self._what} bends or jumps too often to compute g near {end}: it has {count:,} smooth "
                f"pieces, and at most {_MAX_CUTS} are allowed"
            )
        return if_slow(f"tabulating g near {end} for the {self._what}, which bends sharply or often")

    @cached_property
    def _near_one(self) -> Interpolant:
        def half_square(u: np.ndarray, u_prime: np.ndarray) -> np.ndarray:
            return (self._s(u) - self._s(u_prime)) ** 2 / 2

        def smooth_part(angle: float) -> float:
            gap = correlated_mean(half_square, angle, self._where.cuts, reach=self._where.reach)
            return np.log(gap / angle**self._exponent)

        smooth_parts = np.vectorize(smooth_part)
        with self._tabulating("1"):
            table = Interpolant(smooth_parts, [0, _NEAR], self._tolerance, f"g of the {self._what}")
        # Quadrature and series are independent, and must agree where they meet.
        by_quadrature = _NEAR**self._exponent * np.exp(table(np.array(_NEAR)))
        by_series = self.total - self._series.value(np.array(_SERIES_END))
        if (error := abs(by_quadrature / by_series - 1)) > ADEQUATE * self._tolerance:
            raise ValueError(
                f"the {self._what} is too rough to compute g: series and quadrature differ by {error:.0e}"
            )
        return table

    @cached_property
    def _near_minus_one(self) -> Interpolant:
        def mirrored(u: np.ndarray, u_prime: np.ndarray) -> np.ndarray:
            return (self._s(u) * self._s(-u_prime) + self._s(-u) * self._s(u_prime)) / 2

        cuts = np.union1d(self._where.cuts, -self._where.cuts)
        g = np.vectorize(lambda angle: correlated_mean(mirrored, angle, cuts, reach=self._where.reach))
        with self._tabulating("-1"):
            return Interpolant(g, [0, _NEAR], self._tolerance / 10 * self.total, f"g of the {self._what}")

    def value(self, x: np.ndarray) -> np.ndarray:
        values = self._series.value(x)
        if (high := x > _SERIES_END).any():
            values[high] = self.total - self.gap(1 - x[high])
        if (low := x < -_SERIES_END).any():
            values[low] = self._near_minus_one(_angle(1 + x[low]))
        return values

    def gap(self, distance: np.ndarray) -> np.ndarray:
        distance = np.asarray(distance)
        near = distance < 1 - _SERIES_END
        gap = np.empty(distance.shape)
        gap[~near] = self.total - self._series.value(1 - distance[~near])
        if near.any():
            angle = _angle(distance[near])
            gap[near] = angle**self._exponent * np.exp(self._near_one(angle))
        return gap

    def slope(self, x: np.ndarray, distance: np.ndarray) -> np.ndarray:
        x, distance = np.asarray(x), np.asarray(distance)
        near = distance < 1 - _SERIES_END
        slope = np.empty(distance.shape)
        slope[~near] = self._series.slope(x[~near], distance[~near])
        if near.any():
            slope[near] = self._slope_near_one(_angle(distance[near]))
        return slope

    def _slope_near_one(self, angle: np.ndarray) -> np.ndarray:
        """g′ is the derivative of the gap in the angle, over sin(angle)."""
        growth = self._exponent + angle * self._near_one.slope(angle)  # d ln gap / d ln angle
        growth[growth < 1e-7] = 0  # within the table's error: the gap has reached g(1), and g′ is all but 0
        with np.errstate(divide="ignore"):  # a jump makes g′(1) infinite
            factor = angle ** (self._exponent - 2.0) / np.sinc(angle / np.pi)
        return factor * np.exp(self._near_one(angle)) * growth


Remainder = SeriesRemainder | RoughRemainder  # the function g


def remainder(powers: np.ndarray, s: Function, where: Survey, mean_square: float, what: str) -> Remainder:
    """g as its series if that is complete, and otherwise with quadrature near ±1.

    Small last terms prove nothing: a fast ripple hides beyond any order. Parseval's identity does,
    since the powers must add up to E s².
    """
    series = SeriesRemainder(powers)
    z, weights = where.rule()
    missing = s(z) ** 2 @ weights - series.total
    rounding = 1e-12 * series.total + powers.size * NEGLIGIBLE**2 * mean_square
    if powers[-50:].sum() <= 1e-20 * mean_square and missing <= rounding:
        return series
    return RoughRemainder(series, s, where, mean_square, what)
