"""Hidden units by the size of their read-out: what overlap Q(v) each takes in the unified theory.

Given B and the coupling c through the matrix S, a unit solves γ Q̂ = v² (c Q + B g′(Q)) by itself. So v² is
the reciprocal of a *gain* (c Q + B g′)/(γ Q̂), which is tabulated against t = ln Q̂. The stable roots lie on
the stretches where the gain falls, one on each at most.
"""

import numpy as np
from numba import njit

from ewnn._quadrature import gauss_panels
from ewnn.model import Activation, Prior, Readout
from ewnn.theory.curves import product

_T = np.concatenate([np.arange(-18, -6, 0.1), np.arange(-6, 9.99, 0.02), 10 * 1.03 ** np.arange(145)])
_NODES = _T.size
_MAX_CUTS = 3  # jumps and kinks of Q(v) that a continuous law's quadrature follows
_REACH = 9.0  # of that quadrature, if the law has no bound


_kernel = njit(cache=True, error_model="numpy")
_inline = njit(forceinline=True, error_model="numpy")


@_inline
def _gain(table: np.ndarray, c: float, B: float, node: int) -> float:
    return c * table[0, node] + B * table[1, node]


@_kernel
def _stretches(table: np.ndarray, c: float, B: float, ends: np.ndarray) -> int:
    """Write the first and the last node of each stretch into the rows of `ends`, and count them."""
    count, first, previous = 0, 0, _gain(table, c, B, 0)
    for node in range(1, _NODES + 1):
        gain = _gain(table, c, B, node) if node < _NODES else np.inf
        if not gain < previous:
            if node - 1 > first:
                ends[count, 0], ends[count, 1], count = first, node - 1, count + 1
            first = node
        previous = gain
    return count


@_inline
def _crossing(table: np.ndarray, c: float, B: float, square: float, node: int) -> float:
    """The t just past `node` at which v² gain = 1, by Newton's method on a cubic through four nodes."""
    j = max(min(node - 1, _NODES - 4), 0)
    t0, t1, t2, t3 = _T[j], _T[j + 1], _T[j + 2], _T[j + 3]
    y0, y1 = np.log(square * _gain(table, c, B, j)), np.log(square * _gain(table, c, B, j + 1))
    y2, y3 = np.log(square * _gain(table, c, B, j + 2)), np.log(square * _gain(table, c, B, j + 3))
    d01, d12, d23 = (y1 - y0) / (t1 - t0), (y2 - y1) / (t2 - t1), (y3 - y2) / (t3 - t2)
    second = (d12 - d01) / (t2 - t0)
    third = ((d23 - d12) / (t3 - t1) - second) / (t3 - t0)
    t = (_T[node] + _T[node + 1]) / 2
    for _ in range(4):
        inner = second + third * (t - t2)
        outer = d01 + inner * (t - t1)
        slope = min(outer + (t - t0) * (inner + third * (t - t1)), -1e-300)
        t = min(max(t - (y0 + outer * (t - t0)) / slope, _T[node]), _T[node + 1])
    return t


@_inline
def _settle(
    table: np.ndarray, c: float, B: float, ends: np.ndarray, count: int, square: float, near: float
) -> tuple[float, int]:
    """The root that `Units.respond` describes, and which stretch it lies on."""
    best, least, label = -np.inf, np.inf, -1
    if not square * _gain(table, c, B, 0) > 1:  # Q = 0 is stable
        least = square * (c * table[2, 0] + B * table[3, 0]) if np.isnan(near) else abs(near - _T[0])
    for stretch in range(count):
        low, high = ends[stretch, 0], ends[stretch, 1]
        if square * _gain(table, c, B, low) > 1 >= square * _gain(table, c, B, high):
            while high - low > 1:
                middle = (low + high) // 2
                low, high = (middle, high) if square * _gain(table, c, B, middle) > 1 else (low, middle)
            t = _crossing(table, c, B, square, low)
            errors = c * table[2, low] + B * table[3, low], c * table[2, high] + B * table[3, high]
            step = (errors[1] - errors[0]) * (t - _T[low]) / (_T[high] - _T[low])
            cost = table[4, low] + square * errors[0] + (square - 1 / _gain(table, c, B, low)) * step / 2
            cost = cost if np.isnan(near) else abs(near - t)
            if cost < least:
                best, least, label = t, cost, stretch
    if square * _gain(table, c, B, -1) > 1 and (table[4, -1] if np.isnan(near) else _T[-1] - near) < least:
        best, label = np.inf, count  # a jump in σ holds Q = 1 in place
    return best, label


@_kernel
def _respond(
    table: np.ndarray, c: np.ndarray, B: np.ndarray, squares: np.ndarray, near: np.ndarray
) -> np.ndarray:
    t, ends = np.empty(squares.shape), np.empty((_NODES, 2), np.int64)
    for row in range(c.size):
        count = _stretches(table, c[row], B[row], ends)
        for unit in range(squares.shape[1]):
            t[row, unit] = _settle(table, c[row], B[row], ends, count, squares[row, unit], near[row, unit])[0]
    return t


@_kernel
def _thresholds(table: np.ndarray, c: np.ndarray, B: np.ndarray, near: float, top: float) -> np.ndarray:
    """The |v| below `top` at which units move on to another stretch, ascending, by bisection."""
    cuts, ends = np.full((c.size, _MAX_CUTS), top), np.empty((_NODES, 2), np.int64)
    for row in range(c.size):
        count, low = _stretches(table, c[row], B[row], ends), 1e-6
        last = _settle(table, c[row], B[row], ends, count, top**2, near)[1]
        for cut in range(_MAX_CUTS):
            high, label = top, _settle(table, c[row], B[row], ends, count, low**2, near)[1]
            if label == last:
                break
            while high > low * (1 + 1e-14):
                middle = np.sqrt(low * high)
                same = _settle(table, c[row], B[row], ends, count, middle**2, near)[1] == label
                low, high = (middle, high) if same else (low, middle)
            low = cuts[row, cut] = high
    return cuts


class Units:
    """The classes of hidden units of equal |v|. `index` gives the class of each of the read-out's values."""

    def __init__(self, activation: Activation, prior: Prior, readout: Readout, gamma: float) -> None:
        self.readout = readout
        _, first, self.index = np.unique(
            np.round(readout.values**2, 12), return_index=True, return_inverse=True
        )
        self._squares, self._shares = (
            readout.values[first] ** 2,
            np.bincount(self.index, readout.probabilities),
        )
        snr = np.exp(np.minimum(_T, 700))
        Q, distance = prior._split(snr)
        slope, gap = activation._remainder.slope(Q, distance), activation._remainder.gap(distance)
        gains = np.minimum([Q / snr / gamma, slope / snr / gamma], 1e300)
        # γ times a unit's share of the information is the last row, plus v² (c, B) times the two before it.
        entropic = gamma * (prior._information(snr) - product(snr, distance) / 2)
        self._table = np.array([*gains, distance * (1 + Q) / 4, gap / 2, entropic])

    def classes(self, c: np.ndarray, B: np.ndarray, near: float) -> tuple[np.ndarray, np.ndarray]:
        """v² and the probability of each class, in a row for each (c, B).

        A continuous law's own values get no weight. They are followed by a quadrature that is cut where Q(v)
        jumps, since fixed nodes would each make a small transition of their own.
        """
        squares, shares = np.tile(self._squares, (c.size, 1)), np.tile(self._shares, (c.size, 1))
        if self.readout.discrete:
            return squares, shares
        top = min(self.readout.bound, _REACH)
        cuts = _thresholds(self._table, c, B, near, top)
        graded = cuts[:, :1] * (top / cuts[:, :1]) ** np.array([0.03, 0.15, 0.4, 0.7])
        fixed = np.tile(top * np.array([0, 0.2, 0.45, 1]), (c.size, 1))
        v, weights = gauss_panels(np.sort(np.hstack([fixed, cuts, graded])), 8)
        weights *= self.readout.density(v)
        weights /= weights.sum(axis=1, keepdims=True)
        second = np.sum(weights * v * v, axis=1, keepdims=True)  # 1, but for the quadrature's error
        return np.hstack([squares, v * v / second]), np.hstack([0 * shares, weights])

    def respond(
        self, c: np.ndarray, B: np.ndarray, squares: np.ndarray, near: np.ndarray | float
    ) -> np.ndarray:
        """Each ln Q̂: the stable root nearest to `near`, or of least information where that is NaN."""
        return _respond(self._table, c, B, squares, np.full(squares.shape, np.clip(near, _T[0], _T[-1])))
