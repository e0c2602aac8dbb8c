"""The Metropolis rule of Sec. 4, and its two moves: flips and swaps. kernel.py computes what they cost.

Proposals come in *visits*: four weights of one hidden unit (flips), or of two units (swaps). One pass over
the samples finds the cost of all four, sharing the loads and σ(h). After an acceptance the rest of the visit
is costed again, so the chain is exactly the one that takes its proposals one by one.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy import float32 as f32

from ewnn._numerics.compiling import subroutine
from ewnn.sampling.forms import Parameters

LANES = 4  # proposals in a visit; more would spill the 16 vector registers of AVX2

# Without reference counts, passing these records of arrays along costs nothing.
_subroutine = subroutine(_nrt=False)


@subroutine()
def accepts(cost: float, allowance: float) -> bool:
    """Whether to accept a proposal that raises -ln(prior × likelihood) by `cost`.

    The allowance is a standard exponential draw, so this happens with probability min(1, exp(-cost)).
    """
    return cost < allowance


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
    allowances: np.ndarray  # (visits, LANES): see `accepts`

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
def make_visits(price: Price, move: Move, cache: Cache, plan: Plan, lanes: Lanes) -> int:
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
                    move(cache, other, j, f32(-relative_sign(cache, i, other) * step))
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
def relative_sign(cache: Cache, i: int, other: int) -> int:
    """Of two read-outs of equal size."""
    return 1 if cache.coupling[i] == cache.coupling[other] else -1


@_subroutine
def _swapped_level(cache: Cache, i: int, other: int, j: int) -> int:
    """The level that unit i gets in column j by a swap with `other`: negated, if their read-outs differ."""
    level = cache.levels[other, j]
    return level if relative_sign(cache, i, other) == 1 else len(cache.values) - 1 - level
