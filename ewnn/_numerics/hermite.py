"""A function of a standard normal, expanded in Hermite polynomials. Its *amplitudes* are mu_l/√l!."""

from typing import NamedTuple

import numpy as np

from ewnn._numerics.chebyshev import find_cuts
from ewnn._numerics.quadrature import Function, Rule, gauss_panels, normal_density

ORDER = 400  # terms kept
NEGLIGIBLE = 1e-13  # this share of a function's size is rounding


def project(weighted_values: np.ndarray, z: np.ndarray, order: int) -> np.ndarray:
    """The amplitudes from 0 to `order`, given a function times the weights of the nodes z (last axis)."""
    amplitudes = []
    current, previous = weighted_values, np.zeros_like(z)
    for l in range(order + 1):
        amplitudes.append(current.sum(axis=-1))
        # The three-term recurrence of He_l/√l!.
        current, previous = (z * current - l**0.5 * previous) / (l + 1) ** 0.5, current
    return np.array(amplitudes)


class Survey(NamedTuple):
    """Where a function is not smooth, and how far out it matters under the normal density."""

    cuts: np.ndarray
    reach: float

    def rule(self) -> Rule:
        """A quadrature that resolves the function times any Hermite polynomial that we keep."""
        grid = np.arange(-self.reach, self.reach + 0.1, 0.5)
        z, weights = gauss_panels(np.union1d(self.cuts, grid), 20)
        return z, weights * normal_density(z)


def survey(function: Function, hints: np.ndarray, what: str) -> Survey:
    """Find a function's reach and cuts, looking closely at `hints`. Refuse one of infinite variance."""
    for reach in (12.0, 18.0, 24.0):
        z = np.linspace(-reach, reach, 400)
        weighted = np.abs(function(z)) * np.exp(-z * z / 4)  # its square is the integrand of the variance
        size = weighted.max()
        if max(weighted[:3].max(), weighted[-3:].max()) <= 1e-7 * size:
            break
    else:
        raise ValueError(f"{what} grows too fast: it has infinite variance, or nearly")

    edges = np.append(np.arange(-reach, reach + 0.1, 0.25), hints[np.abs(hints) < reach])
    cuts = find_cuts(function, edges, lambda z: 2e-13 * size * np.exp(z * z / 4), what)

    def height(distance: float) -> np.ndarray:
        return np.maximum(np.abs(function(cuts - distance)), np.abs(function(cuts + distance)))

    if (poles := height(1e-11) > 2 * height(1e-4) + size).any():
        raise ValueError(
            f"{what} is unbounded near z = {cuts[poles][0]:.4f}: "
            "it has infinite variance, or cannot be integrated accurately"
        )
    return Survey(cuts[1:-1], reach)


def expand(function: Function, where: Survey) -> tuple[np.ndarray, float]:
    """The amplitudes, and the mean square. Symmetries give exact zeros, not rounding."""
    z, weights = where.rule()
    values = function(z)
    mean_square = float(values**2 @ weights)
    amplitudes = project(weights * values, z, ORDER - 1)
    return np.where(np.abs(amplitudes) < NEGLIGIBLE * mean_square**0.5, 0, amplitudes), mean_square


def vanishes(difference: Function, where: Survey, mean_square: float) -> bool:
    """Whether `difference` is mere rounding beside a function of this mean square."""
    z, weights = where.rule()
    return bool(difference(z) ** 2 @ weights <= (10 * NEGLIGIBLE) ** 2 * mean_square)
