"""Roots, many at once."""

from collections.abc import Callable

import numpy as np

from ewnn._checks import require_memory

ROUNDING = 4e-16


def find_root(
    function: Callable[..., np.ndarray],
    a: np.ndarray,
    b: np.ndarray,
    *args: np.ndarray,
    ends: np.ndarray | None = None,
    tolerance: float = ROUNDING,
) -> np.ndarray:
    """Where each entry of ``function(x, *args)`` changes sign between a and b (Chandrupatla's method).

    An entry is done when its value is within `tolerance` of 0, or its bracket is down to rounding. The
    function then no longer gets it, nor its entry of each of `args`. `ends` are the values at a and at b, if
    they are known. Without a change of sign, the end that is closer to zero is returned. SciPy's version of
    this method takes longer to import than a whole learning curve takes to solve.
    """
    root = np.empty(np.size(a))
    shape, entries = np.shape(a), np.arange(root.size)
    a, b, *arguments = (np.ravel(each) for each in (a, b, *args))
    fa, fb = (function(a, *arguments), function(b, *arguments)) if ends is None else ends

    # The bracket is [a, b], of which a is the newer end. The next point lies a `share` of the way to b.
    with np.errstate(all="ignore"):
        share = np.clip(np.nan_to_num(fa / (fa - fb), nan=0.5), 0.001, 0.999)  # the secant's root
    while True:
        rounding, width = ROUNDING * (1 + np.abs(a)), np.abs(b - a)
        root[entries] = np.where(np.abs(fa) <= np.abs(fb), a, b)
        is_open = (np.sign(fa) != np.sign(fb)) & (width > rounding)
        left = is_open & (np.minimum(np.abs(fa), np.abs(fb)) > tolerance)
        if not left.any():
            return root.reshape(shape)
        least_share = rounding[left] / width[left] / 2
        entries, a, b, fa, fb, share = (each[left] for each in (entries, a, b, fa, fb, share))

        x = a + np.clip(share, least_share, 1 - least_share) * (b - a)
        fx = function(x, *(each[entries] for each in arguments))
        drops_a = np.sign(fx) == np.sign(fa)
        c, fc = np.where(drops_a, a, b), np.where(drops_a, fa, fb)  # the end that is dropped
        b, fb = np.where(drops_a, b, a), np.where(drops_a, fb, fa)
        a, fa = x, fx
        with np.errstate(all="ignore"):  # an undefined parabola fails the test below, and we bisect
            xi = (a - b) / (c - b)
            phi = (fa - fb) / (fc - fb)
            parabola = fa / (fb - fa) * fc / (fb - fc) + (c - a) / (b - a) * fa / (fc - fa) * fb / (fc - fb)
            parabola_is_monotone = (phi**2 < xi) & ((1 - phi) ** 2 < 1 - xi)
            share = np.where(parabola_is_monotone, parabola, 0.5)


def rising_roots(
    function: Callable[[np.ndarray, np.ndarray], np.ndarray],
    grid: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    *,
    tolerance: float,
) -> tuple[np.ndarray, np.ndarray]:
    """Each x at which ``function(x, problem)`` rises through 0 or jumps across it, and its problem.

    A problem is a window from `low` to `high`, searched at its ends and at the grid's nodes within it. The
    function is taken to be negative at the grid's start and positive at its end, so each problem has an x.
    """
    low, high = np.clip([low, high], grid[0], grid[-1])[:, :, None]
    start, end = np.broadcast_to(grid[[0, -1], None, None], (2, *low.shape))
    x = np.hstack([start, low, np.clip(grid, low, high), high, end])
    is_tried = np.diff(x, prepend=-np.inf) > 0
    is_tried[:, :2], is_tried[:, -1] = True, True
    problem, column = np.nonzero(is_tried)
    x = x[problem, column]

    # The grid's two ends are tried only if a root lies outside its window.
    values = np.where(column == 0, -np.inf, np.inf)
    within = (column > 0) & (column < is_tried.shape[1] - 1)
    values[within] = function(x[within], problem[within])
    left = np.flatnonzero((values[:-1] < 0) & (values[1:] >= 0))
    pairs = np.array([left, left + 1])
    if (untried := pairs[~within[pairs]]).size:
        values[untried] = function(x[untried], problem[untried])
    return find_root(function, *x[pairs], problem[left], ends=values[pairs], tolerance=tolerance), problem[
        left
    ]


def require_room(count: int, name: str) -> None:
    """Refuse more roots at once than the memory can hold. Each takes about a kilobyte, with its result."""
    require_memory(1000 * count, f"solving for {count:,} values of {name}", remedy="ask for fewer at a time")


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
    while high - low > 1e-8 * high:
        grid = np.geomspace(low, high, 33)
        count = np.sum(holds(grid[1:-1]))
        low, high = grid[count : count + 2]
    return float(low)
