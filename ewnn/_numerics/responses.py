"""Compiled loops for one hidden unit of the unified theory, given the coupling c and B.

A unit solves γ q̂ = v² (c q + B g′(q)), where q is the overlap at q̂. So v² is the reciprocal of a *gain*,
(c q + B g′)/(γ q̂), which is tabulated against t = ln q̂. The stable roots lie on the *descents*, where the
gain falls, and there is at most one on each.
"""

import math
from typing import NamedTuple

import numpy as np

from ewnn._numerics.compiling import kernel, subroutine

T = np.concatenate([np.arange(-18, -6, 0.1), np.arange(-6, 9.99, 0.02), 10 * 1.03 ** np.arange(145)])
_NODES = T.size
_UNALIGNED = -1  # in place of a descent's number: the root q = 0

# Without reference counts, passing the table's arrays along costs nothing.
_kernel = kernel(_nrt=False)
_subroutine = subroutine(_nrt=False)


class Table(NamedTuple):
    """Functions of t at the nodes T.

    The gain is c × gain_per_c + B × gain_per_B, and likewise the loss, which is what remains to be learnt.
    A unit's share of the information, times γ, is cost + v² × loss.
    """

    gain_per_c: np.ndarray
    gain_per_B: np.ndarray
    loss_per_c: np.ndarray
    loss_per_B: np.ndarray
    cost: np.ndarray


class Choice(NamedTuple):
    """Which stable root a unit takes: that of least information, or else the one nearest to a given t."""

    least_information: bool
    near: float


@_subroutine
def _gain(table: Table, c: float, B: float, node: int) -> float:
    return c * table.gain_per_c[node] + B * table.gain_per_B[node]


@_subroutine
def _loss(table: Table, c: float, B: float, node: int) -> float:
    return c * table.loss_per_c[node] + B * table.loss_per_B[node]


@_subroutine
def _find_descents(table: Table, c: float, B: float, descents: np.ndarray) -> int:
    """Write the first and the last node of each descent into the rows of `descents`, and count them."""
    count = first = 0
    previous = _gain(table, c, B, 0)
    for node in range(1, _NODES + 1):
        gain = _gain(table, c, B, node) if node < _NODES else math.inf
        if not gain < previous:
            if node - 1 > first:
                descents[count, 0] = first
                descents[count, 1] = node - 1
                count += 1
            first = node
        previous = gain
    return count


@_subroutine
def _root_past(table: Table, c: float, B: float, v2: float, node: int) -> float:
    """The t just past `node` at which ln(v² gain) = 0, by Newton's method on a cubic through four nodes."""
    j = max(min(node - 1, _NODES - 4), 0)
    t0, t1, t2, t3 = T[j], T[j + 1], T[j + 2], T[j + 3]
    y0 = math.log(v2 * _gain(table, c, B, j))
    y1 = math.log(v2 * _gain(table, c, B, j + 1))
    y2 = math.log(v2 * _gain(table, c, B, j + 2))
    y3 = math.log(v2 * _gain(table, c, B, j + 3))
    # Newton's divided differences.
    d01, d12, d23 = (y1 - y0) / (t1 - t0), (y2 - y1) / (t2 - t1), (y3 - y2) / (t3 - t2)
    second = (d12 - d01) / (t2 - t0)
    third = ((d23 - d12) / (t3 - t1) - second) / (t3 - t0)
    t = (T[node] + T[node + 1]) / 2
    for _ in range(4):
        inner = second + third * (t - t2)
        outer = d01 + inner * (t - t1)
        value = y0 + outer * (t - t0)
        slope = min(outer + (t - t0) * (inner + third * (t - t1)), -1e-300)
        t = min(max(t - value / slope, T[node]), T[node + 1])
    return t


@_subroutine
def _information(table: Table, c: float, B: float, v2: float, node: int, t: float) -> float:
    """At a root t just past `node`: the value at the node, plus a trapezoid of the derivative up to t."""
    loss = _loss(table, c, B, node)
    loss_step = (_loss(table, c, B, node + 1) - loss) * (t - T[node]) / (T[node + 1] - T[node])
    # Along the table, d(cost) = -d(loss)/gain. So the derivative in the loss is v² - 1/gain, which is 0 at t.
    return table.cost[node] + v2 * loss + (v2 - 1 / _gain(table, c, B, node)) * loss_step / 2


@_subroutine
def _choose_root(
    table: Table, c: float, B: float, descents: np.ndarray, count: int, v2: float, choice: Choice
) -> tuple[float, int]:
    """The chosen root t, and the number of its descent. The root of least `score` is chosen."""
    best_t, best_score, best_descent = -math.inf, math.inf, _UNALIGNED
    if not v2 * _gain(table, c, B, 0) > 1:  # q = 0 is stable
        best_score = v2 * _loss(table, c, B, 0) if choice.least_information else abs(choice.near - T[0])

    for descent in range(count):
        low, high = descents[descent, 0], descents[descent, 1]
        if not v2 * _gain(table, c, B, low) > 1 >= v2 * _gain(table, c, B, high):
            continue
        while high - low > 1:
            middle = (low + high) // 2
            low, high = (middle, high) if v2 * _gain(table, c, B, middle) > 1 else (low, middle)
        t = _root_past(table, c, B, v2, low)
        score = _information(table, c, B, v2, low, t) if choice.least_information else abs(choice.near - t)
        if score < best_score:
            best_t, best_score, best_descent = t, score, descent

    if v2 * _gain(table, c, B, -1) > 1:  # an activation with a jump holds q = 1 in place
        score = table.cost[-1] if choice.least_information else T[-1] - choice.near
        if score < best_score:
            best_t, best_descent = math.inf, count
    return best_t, best_descent


@_kernel
def _fill_roots(
    table: Table,
    c: np.ndarray,
    B: np.ndarray,
    v2: np.ndarray,
    least: bool,
    descents: np.ndarray,
    t: np.ndarray,
) -> None:
    for row in range(len(c)):
        count = _find_descents(table, c[row], B[row], descents)
        for unit in range(v2.shape[1]):
            choice = Choice(least, t[row, unit])
            t[row, unit] = _choose_root(table, c[row], B[row], descents, count, v2[row, unit], choice)[0]


def roots(table: Table, c: np.ndarray, B: np.ndarray, v2: np.ndarray, near: np.ndarray | None) -> np.ndarray:
    """ln q̂ for each v² (columns) at each (c, B): the stable root nearest `near`, or of least information."""
    t = np.full(v2.shape, 0.0 if near is None else np.clip(near, T[0], T[-1]))
    _fill_roots(table, c, B, v2, near is None, np.empty((_NODES, 2), np.int64), t)
    return t


@_kernel
def _fill_jumps(
    table: Table,
    c: np.ndarray,
    B: np.ndarray,
    choice: Choice,
    top: float,
    descents: np.ndarray,
    v: np.ndarray,
) -> None:
    for row in range(len(c)):
        count = _find_descents(table, c[row], B[row], descents)
        last_descent = _choose_root(table, c[row], B[row], descents, count, top * top, choice)[1]
        low = 1e-6
        for jump in range(v.shape[1]):
            descent = _choose_root(table, c[row], B[row], descents, count, low * low, choice)[1]
            if descent == last_descent:
                break
            high = top
            while high > low * (1 + 1e-14):
                middle = math.sqrt(low * high)
                there = _choose_root(table, c[row], B[row], descents, count, middle * middle, choice)[1]
                low, high = (middle, high) if there == descent else (low, middle)
            low = v[row, jump] = high


def jumps(table: Table, c: np.ndarray, B: np.ndarray, near: np.ndarray | None, top: float) -> np.ndarray:
    """The first three |v| at which the chosen root moves to another descent; `top` where there are fewer."""
    v = np.full((c.size, 3), top)
    choice = Choice(near is None, 0.0 if near is None else float(np.clip(near, T[0], T[-1])))
    _fill_jumps(table, c, B, choice, top, np.empty((_NODES, 2), np.int64), v)
    return v
