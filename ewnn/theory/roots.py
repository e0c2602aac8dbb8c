"""Bracketed roots, many at once."""

import warnings
from collections.abc import Callable

import numpy as np

from ewnn._checks import ConvergenceWarning


def safe_log(x: np.ndarray) -> np.ndarray:
    """ln x, with 0 and infinity sent to finite values beyond those of any other float."""
    with np.errstate(divide="ignore"):
        return np.clip(np.log(x), -1000, 1000)


def find_root(function: Callable[[np.ndarray], np.ndarray], a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Where each entry of `function` changes sign between a and b, to rounding (Chandrupatla's method).

    Without a change of sign, the end that is closer to zero is returned. SciPy's version of this method
    takes longer to import than a whole learning curve takes to solve.
    """
    fa, fb = function(a), function(b)
    done, share = np.sign(fa) == np.sign(fb), np.full(np.shape(a), 0.5)
    for _ in range(200):
        tolerance = 2e-16 * (1 + np.abs(a))
        done = done | (np.minimum(np.abs(fa), np.abs(fb)) < 4e-16) | (np.abs(b - a) <= 2 * tolerance)
        if done.all():
            break
        least = tolerance / np.where(done, 1, np.abs(b - a))
        x = np.where(done, a, a + np.clip(share, least, 1 - least) * (b - a))
        fx = function(x)
        same = done | (np.sign(fx) == np.sign(fa))
        c, fc = np.where(same, a, b), np.where(same, fa, fb)
        b, fb, a, fa = np.where(same, b, a), np.where(same, fb, fa), x, fx
        with np.errstate(all="ignore"):  # an undefined parabola fails the test below, and we bisect
            xi, phi = (a - b) / (c - b), (fa - fb) / (fc - fb)
            parabola = fa / (fb - fa) * fc / (fb - fc) + (c - a) / (b - a) * fa / (fc - fa) * fb / (fc - fb)
            share = np.where((phi**2 < xi) & ((1 - phi) ** 2 < 1 - xi), parabola, 0.5)
    else:
        warnings.warn("a root of the saddle-point equations did not converge", ConvergenceWarning, 2)
    return np.where(np.abs(fa) <= np.abs(fb), a, b)
