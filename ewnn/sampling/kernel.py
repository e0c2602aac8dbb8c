"""The Metropolis loop over the inner weights: rule.py, made fast.

Proposals come in *visits*: four weights of one hidden unit (flips), or of two units (swaps). One pass over
the samples finds the cost of all four, sharing the loads and σ(h). After an acceptance the rest of the visit
is costed again, so the chain is exactly the one that takes its proposals one by one.
"""

import functools
import hashlib
import inspect
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy import float32 as f32

from ewnn._numerics import float32
from ewnn._numerics.compiling import kernel, subroutine
from ewnn._numerics.quadrature import Function
from ewnn.sampling import forms, rule
from ewnn.sampling.forms import Change, Loss, Parameters
from ewnn.sampling.rule import accepts

LANES = 4  # proposals in a visit; more would spill the 16 vector registers of AVX2

# Without reference counts, passing these records of arrays along costs nothing.
_subroutine = subroutine(_nrt=False)
_vectorised = subroutine(_nrt=False, fastmath={"reassoc", "contract", "nsz", "nnan", "ninf"})


class Cache(NamedTuple):
    """A chain's working state. Rows of `inputs` and `pre` may run past the n samples."""

    inputs: np.ndarray  # (d, n): X transposed
    y: np.ndarray
    parameters: Parameters  # of the activation's form
    values: np.ndarray  # the prior's values over √d, ascending
    surprise: np.ndarray  # -ln of their probabilities
    levels: np.ndarray  # (k, d): each weight's index into the values
    pre: np.ndarray  # (k, n): the pre-activations h
    field: np.ndarray  # (n,): λ, shifted and scaled to suit the channel's form
    coupling: np.ndarray  # (k,): the change of the field per change of a unit's activation


class Plan(NamedTuple):
    """The random numbers of some visits."""

    columns: np.ndarray  # a permutation of the d columns
    offsets: np.ndarray  # (visits,): where in that permutation each visit begins
    units: np.ndarray  # (visits,)
    partners: np.ndarray  # (visits,): the unit to swap with, or the unit itself for flips
    shifts: np.ndarray  # (visits, LANES): how many levels a flip moves on, cyclically
    allowances: np.ndarray  # (visits, LANES): see `rule.accepts`

    def part(self, visits: slice) -> "Plan":
        """Some of the visits."""
        return Plan(self.columns, *(field[visits] for field in self[1:]))


class Lanes(NamedTuple):
    """The proposals of the current visit, and the costs in log-likelihood that are known."""

    columns: np.ndarray  # (LANES,)
    targets: np.ndarray  # (LANES,): the level that the unit's weight would take
    steps: np.ndarray  # (LANES,): by how much that weight would change
    # A binary flip keeps its cost until something is accepted, so each unit has a row, and one that is drawn
    # again needs no new pass. The last row is for all other moves.
    costs: np.ndarray  # (k + 1, LANES)
    epochs: np.ndarray  # (k + 1,): when each row was computed

    @staticmethod
    def empty(k: int) -> "Lanes":
        """With no cost known."""
        columns, targets = np.zeros((2, LANES), np.int64)
        return Lanes(columns, targets, np.zeros(LANES, f32), np.zeros((k + 1, LANES)), np.full(k + 1, -1))


# price(cache, i, other, lanes, out) writes each lane's cost. move(cache, i, j, step) changes one weight.
Price = Callable[[Cache, int, int, Lanes, np.ndarray], None]
Move = Callable[[Cache, int, int, f32], None]
Loop = Callable[[Cache, Plan, Lanes], int]


@_subroutine
def _make_visits(price: Price, move: Move, cache: Cache, plan: Plan, lanes: Lanes) -> int:
    """Follow the plan, and count the accepted proposals."""
    k = len(cache.levels)
    accepted = 0
    for visit in range(len(plan.units)):
        i, other = plan.units[visit], plan.partners[visit]
        is_flip = other == i
        count = _choose_columns(cache, plan, visit, lanes)
        row = i if is_flip and len(cache.values) == 2 else k
        lanes.epochs[k] = -1

        for lane in range(count):
            # Both terms only grow, so the epoch changes with the columns and with each acceptance.
            epoch = plan.offsets[visit] + accepted
            stale = lanes.epochs[row] != epoch
            if stale or lane == 0:
                _propose(cache, plan, visit, lanes, count)
            if stale:
                price(cache, i, other, lanes, lanes.costs[row])
                lanes.epochs[row] = epoch

            j, target, step = lanes.columns[lane], lanes.targets[lane], lanes.steps[lane]
            cost = lanes.costs[row, lane] if cache.coupling[i] != 0 else 0.0  # a unit with v = 0 has no say
            if is_flip:  # a swap leaves the prior as it is
                cost += cache.surprise[target] - cache.surprise[cache.levels[i, j]]
            if accepts(cost, plan.allowances[visit, lane]):
                if not is_flip:
                    move(cache, other, j, f32(-_relative_sign(cache, i, other) * step))
                    cache.levels[other, j] = _swapped_level(cache, other, i, j)
                move(cache, i, j, step)
                cache.levels[i, j] = target
                accepted += 1
    return accepted


@_subroutine
def _choose_columns(cache: Cache, plan: Plan, visit: int, lanes: Lanes) -> int:
    """Give each lane the next column of the plan, and count the lanes that got one.

    A swap skips the columns where it would change nothing. Swaps keep that set, so the proposal is symmetric.
    """
    i, other, offset = plan.units[visit], plan.partners[visit], plan.offsets[visit]
    d = len(plan.columns)
    count = 0
    for ahead in range(d):
        if count == min(LANES, d - offset):
            break
        j = plan.columns[(offset + ahead) % d]
        if other == i or cache.levels[i, j] != _swapped_level(cache, i, other, j):
            lanes.columns[count] = j
            count += 1
    return count


@_subroutine
def _propose(cache: Cache, plan: Plan, visit: int, lanes: Lanes, count: int) -> None:
    """Fill in each lane's target and step."""
    i, other = plan.units[visit], plan.partners[visit]
    for lane in range(count):
        j = lanes.columns[lane]
        level = cache.levels[i, j]
        if other == i:
            lanes.targets[lane] = (level + plan.shifts[visit, lane]) % len(cache.values)
        else:
            lanes.targets[lane] = _swapped_level(cache, i, other, j)
        lanes.steps[lane] = cache.values[lanes.targets[lane]] - cache.values[level]


@_subroutine
def _relative_sign(cache: Cache, i: int, other: int) -> int:
    """Of two read-outs of equal size."""
    return 1 if cache.coupling[i] == cache.coupling[other] else -1


@_subroutine
def _swapped_level(cache: Cache, i: int, other: int, j: int) -> int:
    """The level that unit i gets in column j by a swap with `other`: negated, if their read-outs differ."""
    level = cache.levels[other, j]
    return level if _relative_sign(cache, i, other) == 1 else len(cache.values) - 1 - level


@functools.cache
def compiled_loop(change: Change, loss: Loss, parameter_count: int) -> Loop:
    """The loop, compiled for these forms of the activation and the channel."""

    @_vectorised
    def price(cache: Cache, i: int, other: int, lanes: Lanes, out: np.ndarray) -> None:
        # The four lanes are written out, so that each sum stays in a register.
        x, p, c = cache.inputs, cache.parameters, cache.coupling[i]
        j0, j1, j2, j3 = lanes.columns[0], lanes.columns[1], lanes.columns[2], lanes.columns[3]
        e0, e1, e2, e3 = lanes.steps[0], lanes.steps[1], lanes.steps[2], lanes.steps[3]
        s0 = s1 = s2 = s3 = f32(0)
        if other == i:
            for n in range(len(cache.field)):
                h, y, field = cache.pre[i, n], cache.y[n], cache.field[n]
                s0 += loss(y, field, c, change(p, h, e0 * x[j0, n]))
                s1 += loss(y, field, c, change(p, h, e1 * x[j1, n]))
                s2 += loss(y, field, c, change(p, h, e2 * x[j2, n]))
                s3 += loss(y, field, c, change(p, h, e3 * x[j3, n]))
        else:  # the partner's weight makes the move that keeps vᵀW as it is
            sign = f32(_relative_sign(cache, i, other))
            for n in range(len(cache.field)):
                h, g, y, field = cache.pre[i, n], cache.pre[other, n], cache.y[n], cache.field[n]
                a0, a1, a2, a3 = e0 * x[j0, n], e1 * x[j1, n], e2 * x[j2, n], e3 * x[j3, n]
                s0 += loss(y, field, c, change(p, h, a0) + sign * change(p, g, -sign * a0))
                s1 += loss(y, field, c, change(p, h, a1) + sign * change(p, g, -sign * a1))
                s2 += loss(y, field, c, change(p, h, a2) + sign * change(p, g, -sign * a2))
                s3 += loss(y, field, c, change(p, h, a3) + sign * change(p, g, -sign * a3))
        scale = 0.5 * c * c
        out[0], out[1], out[2], out[3] = scale * s0, scale * s1, scale * s2, scale * s3

    @_vectorised
    def move(cache: Cache, i: int, j: int, step: f32) -> None:
        h, x, field, c = cache.pre[i], cache.inputs[j], cache.field, cache.coupling[i]
        for n in range(len(field)):
            field[n] += c * change(cache.parameters, h[n], step * x[n])
            h[n] += step * x[n]

    def loop(cache: Cache, plan: Plan, lanes: Lanes) -> int:
        return _make_visits(price, move, cache, plan, lanes)

    # numba names its cache files after the function, and watches only this file for edits. A name for each
    # variant and each edition of the other files keeps stale code out, and lets processes compile side by
    # side.
    sources = "".join(inspect.getsource(module) for module in (float32, forms, rule))
    edition = hashlib.sha256(sources.encode()).hexdigest()[:8]
    loop.__qualname__ = f"{change.__name__}{parameter_count}{loss.__name__}_{edition}"
    return kernel(nogil=True)(loop)


def array_loop(sigma: Function, misfit: Callable[[np.ndarray], float]) -> Loop:
    """The loop in NumPy, for any activation and channel. The field is λ, and `misfit` is -ln P(y | λ)."""

    def change(cache: Cache, i: int, shift: np.ndarray) -> np.ndarray:
        h = cache.pre[i, : cache.field.size]
        return cache.coupling[i] * (sigma(h + shift) - sigma(h))

    def price(cache: Cache, i: int, other: int, lanes: Lanes, out: np.ndarray) -> None:
        shifts = lanes.steps[:, None] * cache.inputs[lanes.columns, : cache.field.size]
        changes = change(cache, i, shifts)
        if other != i:
            changes += change(cache, other, -_relative_sign(cache, i, other) * shifts)
        before = misfit(cache.field)
        out[:] = [misfit(cache.field + lane) - before for lane in changes]

    def move(cache: Cache, i: int, j: int, step: f32) -> None:
        cache.field[:] += change(cache, i, step * cache.inputs[j, : cache.field.size])
        cache.pre[i] += step * cache.inputs[j]

    return functools.partial(_make_visits, price, move)
