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
_MAX_CUTS = 3  # jumps and kinks of Q(v) that a continuous law's quadrature follows
_REACH = 9.0  # of that quadrature, if the law has no bound


@njit(cache=True)
def _stretches(table: np.ndarray, c: float, B: float) -> tuple[np.ndarray, list[tuple[int, int]]]:
    """The gain, and the first and last node of each stretch on which it falls."""
    gain, found, first = c * table[0] + B * table[1], [], 0
    for node in range(1, gain.size + 1):
        if node == gain.size or not gain[node] < gain[node - 1]:
            if node - 1 > first:
                found.append((first, node - 1))
            first = node
    return gain, found


@njit(cache=True, error_model="numpy")
def _crossing(gain: np.ndarray, node: int, square: float) -> float:
    """The t just past `node` at which v² gain = 1, by Newton's method on a cubic through four nodes."""
    t0, t1, t2, t3 = _T[max(min(node - 1, _T.size - 4), 0) :][:4]
    g0, g1, g2, g3 = gain[max(min(node - 1, _T.size - 4), 0) :][:4]
    d01, d12, d23 = np.log(g1 / g0) / (t1 - t0), np.log(g2 / g1) / (t2 - t1), np.log(g3 / g2) / (t3 - t2)
    second = (d12 - d01) / (t2 - t0)
    third = ((d23 - d12) / (t3 - t1) - second) / (t3 - t0)
    t, start = (_T[node] + _T[node + 1]) / 2, np.log(square * g0)
    for _ in range(4):
        inner = second + third * (t - t2)
        outer = d01 + inner * (t - t1)
        slope = min(outer + (t - t0) * (inner + third * (t - t1)), -1e-300)
        t = min(max(t - (start + outer * (t - t0)) / slope, _T[node]), _T[node + 1])
    return t


@njit(cache=True, error_model="numpy")
def _settle(
    table: np.ndarray, gain: np.ndarray, stretches: list, c: float, B: float, square: float, near: float
) -> tuple[float, int]:
    """A unit's stable root t of least information, or the nearest to `near` unless that is NaN; and its stretch."""
    best, least, label = -np.inf, np.inf, -1
    if not square * gain[0] > 1:  # Q = 0 is stable
        least = square * (c * table[2, 0] + B * table[3, 0]) if np.isnan(near) else abs(near - _T[0])
    for index, (low, high) in enumerate(stretches):
        if square * gain[low] > 1 >= square * gain[high]:
            while high - low > 1:
                middle = (low + high) // 2
                low, high = (middle, high) if square * gain[middle] > 1 else (low, middle)
            t = _crossing(gain, low, square)
            errors = c * table[2, low] + B * table[3, low], c * table[2, high] + B * table[3, high]
            step = (errors[1] - errors[0]) * (t - _T[low]) / (_T[high] - _T[low])
            cost = table[4, low] + square * errors[0] + (square - 1 / gain[low]) * step / 2
            cost = cost if np.isnan(near) else abs(near - t)
            if cost < least:
                best, least, label = t, cost, index
    if square * gain[-1] > 1 and (table[4, -1] if np.isnan(near) else abs(near - _T[-1])) < least:
        return np.inf, len(stretches)  # a jump in σ holds Q = 1 in place
    return best, label


@njit(cache=True)
def _respond(
    table: np.ndarray, c: np.ndarray, B: np.ndarray, squares: np.ndarray, near: np.ndarray
) -> np.ndarray:
    t = np.empty(squares.shape)
    for row in range(c.size):
        gain, stretches = _stretches(table, c[row], B[row])
        for unit, square in enumerate(squares[row]):
            t[row, unit] = _settle(table, gain, stretches, c[row], B[row], square, near[row, unit])[0]
    return t


@njit(cache=True)
def _thresholds(table: np.ndarray, c: np.ndarray, B: np.ndarray, near: float, top: float) -> np.ndarray:
    """The |v| below `top` at which units move on to another stretch, ascending, by bisection."""
    cuts = np.full((c.size, _MAX_CUTS), top)
    for row in range(c.size):
        unit = (table, *_stretches(table, c[row], B[row]), c[row], B[row])
        low, last = 1e-6, _settle(*unit, top**2, near)[1]
        for cut in range(_MAX_CUTS):
            high, label = top, _settle(*unit, low**2, near)[1]
            if label == last:
                break
            while high > low * (1 + 1e-14):
                middle = np.sqrt(low * high)
                low, high = (middle, high) if _settle(*unit, middle**2, near)[1] == label else (low, middle)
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
        """ln Q̂ of each class: its stable root of least information, or the nearest to `near` if that is a number."""
        return _respond(self._table, c, B, squares, np.full(squares.shape, np.clip(near, _T[0], _T[-1])))
