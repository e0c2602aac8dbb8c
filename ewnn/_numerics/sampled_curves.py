"""Curves y(t) that are known at nodes: where they turn, and their lower envelope."""

from collections.abc import Callable

import numpy as np

from ewnn._numerics.compiling import kernel

_FLAT = 1e-9  # a change below this may be rounding, and does not make a turning point


def turning_points(y: np.ndarray) -> list[int]:
    """The nodes at which y changes direction."""
    if (np.diff(y) > -_FLAT / y.size).all():
        return []
    values = y.tolist()
    turns = []
    direction = 0  # +1 while y rises, -1 while it falls, and 0 before it has moved
    extreme = 0  # the node that went furthest in that direction
    for node, value in enumerate(values):
        change = value - values[extreme]
        if change * direction > 0:
            extreme = node
        elif abs(change) > _FLAT:
            if direction:
                turns.append(extreme)
            direction = 1 if change > 0 else -1
            extreme = node
    return turns


def with_nodes_at_stalls(t: np.ndarray, y: np.ndarray) -> np.ndarray:
    """More nodes where y nearly stalls, since two turning points may hide between the old ones."""
    slope = np.abs(np.diff(y[1:-1]) / np.diff(t[1:-1]))  # the two ends may be infinite
    before, here, after = slope[:-2], slope[1:-1], slope[2:]
    stalls = np.flatnonzero((here <= np.minimum(before, after)) & (before + after > 3 * here + 1e-7))
    return np.unique(np.concatenate([t, *(np.linspace(t[i + 1], t[i + 4], 97)[1:-1] for i in stalls)]))


def extremum(
    function: Callable[[np.ndarray], np.ndarray], low: float, high: float, *, maximum: bool
) -> tuple[float, float]:
    """The place and the value of a function's one extremum in a window, by closing in on it four times."""
    for _ in range(4):
        t = np.linspace(low, high, 33)
        y = function(t)
        best = int(np.clip(np.argmax(y if maximum else -y), 1, 31))
        low, high = t[best - 1], t[best + 1]
    return t[best], y[best]


def lower_envelope(x: np.ndarray, y: np.ndarray, slope: np.ndarray, at: np.ndarray) -> np.ndarray:
    """The least y at each point `at`, on a curve that may fold back in x; NaN beyond the nodes.

    Between two nodes it is the cubic with these slopes. Stretches where x falls are left out.
    """
    order = np.argsort(at, kind="stable")
    least = np.full(at.size, np.nan)
    _lower_cubics(x, y, slope, at[order], least)
    least[order] = least.copy()
    return least


@kernel()
def _lower_cubics(x: np.ndarray, y: np.ndarray, slope: np.ndarray, at: np.ndarray, least: np.ndarray) -> None:
    """Walk along the curve and the ascending points together, and lower `least` wherever the curve can."""
    point = 0
    for i in range(len(x) - 1):
        step = x[i + 1] - x[i]
        rise = y[i + 1] - y[i]
        if not (step > 0 and abs(rise) < np.inf):
            point = 0  # the curve folds back, and may pass the same points again
            continue
        while point < len(at) and at[point] <= x[i + 1]:
            s = (at[point] - x[i]) / step
            bend = (1 - s) * (slope[i] * step - rise) + s * (rise - slope[i + 1] * step)
            value = y[i] + s * (rise + (1 - s) * bend)
            if s >= 0 and not least[point] <= value:
                least[point] = value
            point += 1
