"""Curves y(t) that are known at nodes: where they turn, and their lower envelope."""

from collections.abc import Callable

import numpy as np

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


def nodes_at_stalls(t: np.ndarray, y: np.ndarray) -> np.ndarray:
    """More nodes where y nearly stalls, since two turning points may hide between the old ones."""
    slope = np.abs(np.diff(y[1:-1]) / np.diff(t[1:-1]))  # the two ends may be infinite
    before, here, after = slope[:-2], slope[1:-1], slope[2:]
    stalls = np.flatnonzero((here <= np.minimum(before, after)) & (before + after > 3 * here + 1e-7))
    return np.linspace(t[stalls + 1], t[stalls + 4], 97)[1:-1].ravel()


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
    least = np.full(at.shape, np.nan)
    with np.errstate(invalid="ignore"):  # y may be infinite
        steps, rises = x[1:] - x[:-1], y[1:] - y[:-1]
    goes_on = np.concatenate([[False], (steps > 0) & np.isfinite(rises), [False]])
    for first, last in np.flatnonzero(goes_on[1:] != goes_on[:-1]).reshape(-1, 2).tolist():
        within = (x[first] <= at) & (at <= x[last])
        inside = at[within]
        i = first + x[first + 1 : last].searchsorted(inside)
        step, rise = steps[i], rises[i]
        s = (inside - x[i]) / step
        bend = (1 - s) * (slope[i] * step - rise) + s * (rise - slope[i + 1] * step)
        least[within] = np.fmin(least[within], y[i] + s * (rise + (1 - s) * bend))
    return least


def value_at_zero(x: np.ndarray, y: np.ndarray, *, near: int) -> float:
    """y at x = 0, by Newton's parabola through three nodes from `near` on."""
    first = min(near, x.size - 3)
    x, y = x[first : first + 3], y[first : first + 3]
    slopes = (y[1:] - y[:-1]) / (x[1:] - x[:-1])
    return y[0] - x[0] * slopes[0] + x[0] * x[1] * (slopes[1] - slopes[0]) / (x[2] - x[0])


def falling_stretches(y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first and the last node of each stretch on which a row of y falls, as columns.

    An end of the row that is in no stretch counts as one by itself. A row with fewer repeats its last.
    """
    falls = np.ones((len(y), y.shape[1] + 1), bool)  # into each node, and out of the last
    np.less(y[:, 1:], y[:, :-1], out=falls[:, 1:-1])
    turns = np.flatnonzero(np.diff(falls, axis=1, prepend=False, append=False))
    rows, places = np.divmod(turns, y.shape[1] + 2)
    first, last = np.maximum(places[::2] - 1, 0), np.minimum(places[1::2] - 1, y.shape[1] - 1)

    counts = np.bincount(rows[::2], minlength=len(y))[:, None]
    earlier = np.cumsum(counts, axis=0) - counts
    index = earlier + np.minimum(np.arange(counts.max(initial=1)), counts - 1)
    return first[index], last[index]


def level_crossing(
    t: np.ndarray, y: np.ndarray, level: np.ndarray, first: np.ndarray, last: np.ndarray
) -> np.ndarray:
    """The t at which a row of y > 0 falls through each level in its row of `level`, between these nodes.

    A level that it does not cross there gets the nearer end. Between nodes, ln y is taken to be a cubic.
    """
    row_start = np.arange(len(y))[:, None] * t.size
    level, first, last, row_start = np.broadcast_arrays(level, first, last, row_start)
    crossing = np.where(level >= y.take(row_start + first), t[first], t[last])
    inside = (y.take(row_start + first) > level) & (level > y.take(row_start + last))
    level, first, last, row_start = level[inside], first[inside], last[inside], row_start[inside]

    node = first  # the last one above the level, by bisection
    for stride in 2 ** np.arange(t.size.bit_length())[::-1]:
        ahead = np.minimum(node + stride, last)
        node = np.where(y.take(row_start + ahead) > level, ahead, node)

    around = np.clip(node - 1, 0, t.size - 4) + np.arange(4)[:, None]
    height = np.log(np.maximum(y.take(row_start + around), 1e-320)) - np.log(level)
    crossing[inside] = _root_of_cubic(t[around], height, t[node], t[node + 1])
    return crossing


def _root_of_cubic(t: np.ndarray, y: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Where the falling cubic through four points is 0, between `low` and `high`, by Newton's method."""
    first = np.diff(y, axis=0) / np.diff(t, axis=0)  # Newton's divided differences
    second = np.diff(first, axis=0) / (t[2:] - t[:-2])
    third = (second[1] - second[0]) / (t[3] - t[0])
    root = (low + high) / 2
    for _ in range(4):
        inner = second[0] + third * (root - t[2])
        outer = first[0] + inner * (root - t[1])
        value = y[0] + outer * (root - t[0])
        slope = outer + (root - t[0]) * (inner + third * (root - t[1]))
        root = np.clip(root - value / np.minimum(slope, -1e-300), low, high)
    return root
