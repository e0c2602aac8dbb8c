"""Roots, many at once."""

import warnings
from collections.abc import Callable

import numpy as np

from ewnn._checks import ConvergenceWarning

_ROUNDING = 2e-16


def find_root(function: Callable[[np.ndarray], np.ndarray], a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Where each entry of `function` changes sign between a and b, to rounding (Chandrupatla's method).

    Without a change of sign, the end that is closer to zero is returned. SciPy's version of this method
    takes longer to import than a whole learning curve takes to solve.
    """
    # The bracket is [a, b], of which a is the newer end. c is the end that was dropped last.
    fa, fb = function(a), function(b)
    done = np.sign(fa) == np.sign(fb)
    share = np.full(np.shape(a), 0.5)  # how far from a toward b the next point lies
    for _ in range(200):
        tolerance = _ROUNDING * (1 + np.abs(a))
        width = np.abs(b - a)
        done = done | (np.minimum(np.abs(fa), np.abs(fb)) < 2 * _ROUNDING) | (width <= 2 * tolerance)
        if done.all():
            break
        least_share = tolerance / np.where(done, 1, width)
        x = np.where(done, a, a + np.clip(share, least_share, 1 - least_share) * (b - a))
        fx = function(x)
        drops_a = done | (np.sign(fx) == np.sign(fa))
        c, fc = np.where(drops_a, a, b), np.where(drops_a, fa, fb)
        b, fb = np.where(drops_a, b, a), np.where(drops_a, fb, fa)
        a, fa = x, fx
        with np.errstate(all="ignore"):  # an undefined parabola fails the test below, and we bisect
            xi = (a - b) / (c - b)
            phi = (fa - fb) / (fc - fb)
            parabola = fa / (fb - fa) * fc / (fb - fc) + (c - a) / (b - a) * fa / (fc - fa) * fb / (fc - fb)
            parabola_is_monotone = (phi**2 < xi) & ((1 - phi) ** 2 < 1 - xi)
            share = np.where(parabola_is_monotone, parabola, 0.5)
    else:
        warnings.warn("a root of the saddle-point equations did not converge", ConvergenceWarning, 2)
    return np.where(np.abs(fa) <= np.abs(fb), a, b)


def positive_root(a: np.ndarray, b: np.ndarray, c: np.ndarray) -> np.ndarray:
    """The x ≥ 0 that solves a x² + b x = c, for a, c ≥ 0. It is infinite if there is none."""
    with np.errstate(all="ignore"):
        root = np.hypot(b, 2 * np.sqrt(a * c))
        # The two forms are equal. Each is taken where it does not cancel.
        x = np.where(b > 0, 2 * c / (b + root), (root - b) / (2 * a))
    return np.where(np.isinf(b) & (b > 0), 0, np.where(np.isnan(x), np.inf, x))


def difference(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """a - b, or exactly 0 where the two agree to twelve digits, and the rest is rounding."""
    return np.where(np.abs(a - b) > 1e-12 * np.abs(a), a - b, 0)


def last_true(holds: Callable[[np.ndarray], np.ndarray], low: float, high: float) -> float:
    """Where a condition that holds at `low` > 0 stops holding, on the way to `high`, to eight digits."""
    while high - low > 1e-8 * high and low > 0:
        grid = np.geomspace(low, high, 33)
        count = np.sum(holds(grid[1:-1]))
        low, high = grid[count : count + 2]
    return float(low)
