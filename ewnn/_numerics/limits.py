"""Arithmetic that stays meaningful where a quantity has reached 0 or infinity."""

import numpy as np
from numpy.typing import ArrayLike

LOG_MAX = 650.0  # exp of this, times a moderate factor, is still a float; only infinity lies beyond it


def product(a: np.ndarray | float, b: np.ndarray | float) -> np.ndarray:
    """a·b, where an exact zero wins over infinity: an error that has vanished costs nothing."""
    with np.errstate(invalid="ignore", over="ignore"):
        return np.where((a == 0) | (b == 0), 0.0, a * b)


def saturation(x: np.ndarray) -> np.ndarray:
    """x/(1 + x), which is 1 at x = infinity."""
    return -np.expm1(-np.log1p(x))


def safe_log(x: np.ndarray) -> np.ndarray:
    """ln x, with 0 and infinity sent to finite values beyond those of any other float."""
    with np.errstate(divide="ignore"):
        return np.clip(np.log(x), -1000, 1000)


def relative_change(old: ArrayLike, new: ArrayLike) -> np.ndarray:
    """|ln(new/old)|. Values that are about to underflow or overflow count as 0 and as infinite."""
    return np.abs(np.log(np.clip(new, 1e-280, 1e280)) - np.log(np.clip(old, 1e-280, 1e280)))
