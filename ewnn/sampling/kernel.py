"""The Metropolis loop over the inner weights, compiled for each activation and channel on first use.

Proposals come in *visits*: four weights of one hidden unit (flips), or of two units (swaps). One pass over
the samples prices all four, sharing the loads and sigma(h). After an acceptance the rest of the visit is
priced again, so the chain is exactly the one that takes its proposals one by one.
"""

import functools
import hashlib
import inspect
from collections.abc import Callable
from typing import Any, NamedTuple

import numba
import numpy as np
from numba.extending import register_jitable
from numpy import float32 as f32

from ewnn.model import compiled

LANES = 4  # proposals in a visit; more would spill the 16 vector registers of AVX2

Function = Callable[..., Any]
_vectorised = register_jitable(fastmath={"reassoc", "contract", "nsz", "nnan", "ninf"}, error_model="numpy")


class Cache(NamedTuple):
    """A chain's working state. Rows of ``inputs`` and ``pre`` may run past the n samples."""

    inputs: np.ndarray  # (d, n): X transposed
    y: np.ndarray
    values: np.ndarray  # the prior's values over sqrt(d), ascending
    surprise: np.ndarray  # -ln of their probabilities
    levels: np.ndarray  # (k, d): each weight's index into the values
    pre: np.ndarray  # (k, n): pre-activations
    field: np.ndarray  # (n,): see compiled.Forms
    coupling: np.ndarray  # (k,): the change of the field per change of a unit's activation


class Plan(NamedTuple):
    """The random numbers of one sweep. Each run of k visits works on the next four of ``columns``."""

    columns: np.ndarray  # a permutation of the d columns
    units: np.ndarray  # (visits,)
    partners: np.ndarray  # (visits,): the unit to swap with, or the unit itself for flips
    shifts: np.ndarray  # (visits, LANES): how far a flip turns the level
    allowances: np.ndarray  # (visits, LANES): a move is accepted if it costs less than this


@_vectorised
def _price(
    change: Function, loss: Function, p: Any, cache: Cache, i: int, other: int, j: Any, e: Any, out: Any
) -> None:
    """The cost in log-likelihood of each lane's move: weight (i, j[lane]) moves by e[lane].

    If ``other`` is not i, its weight in that column makes the move that keeps v.W as it is.
    """
    x, c, mirror = cache.inputs, cache.coupling[i], f32(_mirror(cache, i, other))
    j0, j1, j2, j3, e0, e1, e2, e3 = j[0], j[1], j[2], j[3], e[0], e[1], e[2], e[3]
    s0 = s1 = s2 = s3 = f32(0)
    if other == i:
        for m in range(cache.field.size):
            h, y, field = cache.pre[i, m], cache.y[m], cache.field[m]
            s0 += loss(y, field, c, change(p, h, e0 * x[j0, m]))
            s1 += loss(y, field, c, change(p, h, e1 * x[j1, m]))
            s2 += loss(y, field, c, change(p, h, e2 * x[j2, m]))
            s3 += loss(y, field, c, change(p, h, e3 * x[j3, m]))
    else:
        for m in range(cache.field.size):
            h, g, y, field = cache.pre[i, m], cache.pre[other, m], cache.y[m], cache.field[m]
            a0, a1, a2, a3 = e0 * x[j0, m], e1 * x[j1, m], e2 * x[j2, m], e3 * x[j3, m]
            s0 += loss(y, field, c, change(p, h, a0) + mirror * change(p, g, -mirror * a0))
            s1 += loss(y, field, c, change(p, h, a1) + mirror * change(p, g, -mirror * a1))
            s2 += loss(y, field, c, change(p, h, a2) + mirror * change(p, g, -mirror * a2))
            s3 += loss(y, field, c, change(p, h, a3) + mirror * change(p, g, -mirror * a3))
    half = 0.5 * c * c
    out[0], out[1], out[2], out[3] = half * s0, half * s1, half * s2, half * s3


@_vectorised
def _move(change: Function, p: Any, cache: Cache, i: int, j: int, e: f32) -> None:
    h, x, field, c = cache.pre[i], cache.inputs[j], cache.field, cache.coupling[i]
    for m in range(field.size):
        field[m] += c * change(p, h[m], e * x[m])
        h[m] += e * x[m]


def _price_arrays(
    change: Function, loss: Function, p: Any, cache: Cache, i: int, other: int, j: Any, e: Any, out: Any
) -> None:
    """``_price`` for ingredients that work on whole arrays; ``loss(field)`` is -ln of the likelihood."""
    n, mirror = cache.field.size, _mirror(cache, i, other)
    shift = e[:, None] * cache.inputs[j, :n]
    step = change(cache.pre[i, :n], shift)
    if other != i:
        step += mirror * change(cache.pre[other, :n], -mirror * shift)
    before = loss(cache.field)
    out[:] = [loss(cache.field + cache.coupling[i] * lane) - before for lane in step]


def _move_arrays(change: Function, p: Any, cache: Cache, i: int, j: int, e: f32) -> None:
    n = cache.field.size
    cache.field[:] += cache.coupling[i] * change(cache.pre[i, :n], e * cache.inputs[j, :n])
    cache.pre[i] += e * cache.inputs[j]


@register_jitable
def _mirror(cache: Cache, i: int, other: int) -> int:
    return 1 if cache.coupling[i] == cache.coupling[other] else -1


@register_jitable
def _offer(cache: Cache, i: int, other: int, j: int) -> int:
    """The level that unit i gets in column j by a swap with ``other``: negated, if their read-outs are."""
    level = cache.levels[other, j]
    return level if _mirror(cache, i, other) == 1 else cache.values.size - 1 - level


@register_jitable
def _visit(
    price: Function,
    move: Function,
    change: Function,
    loss: Function,
    p: Any,
    cache: Cache,
    plan: Plan,
    start: int,
    stop: int,
) -> int:
    """Make the plan's visits from start to stop, and count the accepted proposals."""
    levels, values = cache.levels, cache.values
    k, d = levels.shape
    columns, targets, steps = np.zeros(LANES, np.int64), np.zeros(LANES, np.int64), np.zeros(LANES, f32)
    # Binary flips keep their price until something is accepted, so a unit drawn again needs no new pass.
    costs, priced_at = np.zeros((k + 1, LANES)), np.full(k + 1, -1)
    accepted = 0
    for visit in range(start, stop):
        i, other, first = plan.units[visit], plan.partners[visit], visit // k * LANES
        # A swap skips columns where it would change nothing. Swaps keep that set, so the choice is symmetric.
        lanes = 0
        for ahead in range(d):
            j = plan.columns[(first + ahead) % d]
            if lanes == min(LANES, d - first):
                break
            if other == i or levels[i, j] != _offer(cache, i, other, j):
                columns[lanes] = j
                lanes += 1
        slot = i if other == i and values.size == 2 else k
        priced_at[k] = -1
        for lane in range(lanes):
            if priced_at[slot] != first + accepted or lane == 0:
                for each in range(lanes):
                    level = levels[i, columns[each]]
                    flipped = (level + plan.shifts[visit, each]) % values.size
                    targets[each] = flipped if other == i else _offer(cache, i, other, columns[each])
                    steps[each] = values[targets[each]] - values[level]
            if priced_at[slot] != first + accepted:
                priced_at[slot] = first + accepted
                if cache.coupling[i] != 0:
                    price(change, loss, p, cache, i, other, columns, steps, costs[slot])
                else:
                    costs[slot] = 0
            j, cost = columns[lane], costs[slot, lane]
            if other == i:
                cost += cache.surprise[targets[lane]] - cache.surprise[levels[i, j]]
            if cost < plan.allowances[visit, lane]:
                if other != i:
                    move(change, p, cache, other, j, f32(-_mirror(cache, i, other) * steps[lane]))
                    levels[other, j] = _offer(cache, other, i, j)
                move(change, p, cache, i, j, steps[lane])
                levels[i, j] = targets[lane]
                accepted += 1
    return accepted


def array_kernel(change: Function, loss: Function) -> Function:
    """The loop in plain Python, as ``kernel(parameters, cache, plan, start, stop)``."""
    return functools.partial(_visit, _price_arrays, _move_arrays, change, loss)


@functools.cache
def compiled_kernel(change: Function, loss: Function, size: int) -> Function:
    """The loop compiled for two forms and ``size`` parameters, with the arguments of ``array_kernel``'s."""

    def kernel(p: Any, cache: Cache, plan: Plan, start: int, stop: int) -> int:
        return _visit(_price, _move, change, loss, p, cache, plan, start, stop)

    # numba names its cache files after the function, and watches only this file for edits. A name for each
    # variant and each edition of the forms keeps stale code out, and lets processes compile side by side.
    edition = hashlib.sha256(inspect.getsource(compiled).encode()).hexdigest()[:8]
    kernel.__qualname__ = f"{change.__name__}{size}{loss.__name__}_{edition}"
    try:
        return numba.njit(kernel, nogil=True, cache=True)
    except RuntimeError:  # nowhere to write a cache
        return numba.njit(kernel, nogil=True)
