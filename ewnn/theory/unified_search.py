"""The unified theory's stationary points at a given B.

The units feel each other through the coupling alone. So the search is in one variable, x: suppose a value,
let the units respond to the coupling that it implies, and see whether that coupling comes back.

    `suppose_beta`      x is -ln β. Every unit takes its best overlap.
    `suppose_overlap`   x is ln q̂_W of one class, whose own equation then gives the coupling.

With read-outs of one size only the second runs, so read it first: it needs no `Branches`, and finds every
stationary point, among which unified.py takes the least. With several sizes it finds what the first misses.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ewnn._numerics.quadrature import gauss_panels
from ewnn._numerics.roots import rising_roots
from ewnn.model import Readout
from ewnn.theory.curves import Curve, nodes
from ewnn.theory.equations import Array, matrix_snr
from ewnn.theory.unified_equations import LEAST_BETA, Units, coupling, pull
from ewnn.theory.unified_unit import FULL_OVERLAP, NO_OVERLAP, Branches, Unit, qw_hat_at

# Where to look for changes of sign. Two solutions at one B must have a node between them.
_MINUS_LOG_BETAS = nodes([0], np.geomspace(1e-3, 30, 48), [60, 150, 350, 700])
_FOR_CLASSES = np.arange(0.15, 10, 0.03)  # more of them, since a small class that jumps moves β only a little
_LOG_QW_HATS = nodes(
    np.arange(NO_OVERLAP - 1, -5),
    np.arange(-5, 5, 0.1),
    np.arange(5, 20, 0.5),
    np.linspace(20, FULL_OVERLAP, 34),
)
_ON_THE_WAY = np.array([-1.2, 0.2, 1.3, 2.6, 4.1])  # values of ln q̂_W between which q_W rises
_REACH = 9.0  # of the quadrature over read-outs whose law has no bound


class Trials(NamedTuple):
    """Some states of the units, in a row for each. The last three fields make their `Units`."""

    problem: Array  # which of the values of B it is for
    x: Array  # the search's variable: ln q̂_W if there is one class, and otherwise -ln β
    mismatch: Array  # by what share the supposed value exceeds the one that comes back
    v2: Array
    shares: Array
    qw_hat: Array

    def take(self, index: Array) -> "Trials":
        """Some of the trials."""
        return Trials(*(field[index] for field in self))


class Search:
    """The search for one curve. If it is `informed`, each unit takes its largest stable overlap."""

    def __init__(self, path: Curve, informed: bool) -> None:
        self.path, self.informed = path, informed
        self.unit = Unit(path.activation, path.prior, path.gamma)
        law = path.readout
        _, first, class_of = np.unique(np.round(law.values**2, 12), return_index=True, return_inverse=True)
        self.v2, self.shares = law.values[first] ** 2, np.bincount(class_of, law.probabilities)
        self.class_of = class_of  # for each of the law's values
        self.has_one_class = np.count_nonzero(self.v2) == 1  # units with v = 0 take no part

    def candidates(self, B: Array, low: Array, high: Array) -> Trials:
        """For each B, the states that may be the best, with x between `low` and `high`.

        At each the mismatch rises through 0. Most are roots. At the others it steps across 0, because one
        class changes its branch there, and `_within_steps` adds the roots that such a step hides.
        """
        if self.has_one_class:
            lead = np.full(B.size, np.argmax(self.v2))
            return _roots(lambda x, i: self.suppose_overlap(x, i, B[i], lead[i]), _LOG_QW_HATS, low, high)
        grid = nodes(_MINUS_LOG_BETAS, _FOR_CLASSES if self.path.readout.discrete else [])
        found = _roots(lambda x, i: self.suppose_beta(x, i, B[i]), grid, low, high)
        is_step = np.abs(found.mismatch) > self.path.accuracy
        if not is_step.any() or not self.path.readout.discrete:
            return found
        hidden = self._within_steps(B, found.take(is_step))
        return Trials(*map(np.concatenate, zip(found, hidden, strict=True)))

    def coupling(self, beta: Array, B: Array) -> Array:
        """c."""
        return coupling(self.path.denoising, beta, matrix_snr(self.path.activation, B))

    def beta(self, v2: Array, shares: Array, qw_hat: Array) -> Array:
        """β, kept off 0."""
        return np.maximum(Units(self.path.prior, v2, shares, qw_hat).beta(), LEAST_BETA)

    def suppose_beta(self, x: Array, problem: Array, B: Array) -> Trials:
        """Suppose that β = exp(-x), and let each unit respond to the coupling that this makes."""
        branches = Branches(self.unit, self.coupling(np.exp(-x), B), B)
        if self.path.readout.discrete:
            v2, shares = self._classes(x.size)
            log_qw_hat = branches.best(v2 * B[:, None], self.informed)
        else:
            entries = branches.entries(self.informed) / B[:, None]
            on_the_way = branches.drive_for(_ON_THE_WAY) / B[:, None]
            v2, shares = _quadrature(self.path.readout, np.sqrt(entries), np.sqrt(on_the_way))
            branch = np.sum(v2[:, :, None] > entries[:, None, 1:], axis=2)
            log_qw_hat = branches.root(v2 * B[:, None], branch)
        qw_hat = qw_hat_at(log_qw_hat)
        x_back = -np.log(self.beta(v2, shares, qw_hat))
        return Trials(problem, x, (x - x_back) / (1 + x), v2, shares, qw_hat)

    def suppose_overlap(
        self, x: Array, problem: Array, B: Array, lead: Array, others_near: Array | None = None
    ) -> Trials:
        """Suppose that the class `lead` has q̂_W = exp(x). Any others keep to the branches `others_near`."""
        path, rows = self.path, np.arange(x.size)
        lead_qw_hat = np.exp(np.maximum(x, NO_OVERLAP))
        qw, miss = path.prior.scalar_channel.overlap_and_mmse(lead_qw_hat)
        needed = path.gamma * lead_qw_hat / self.v2[lead]  # the pull that holds it there
        c = (needed - np.minimum(pull(path.activation, qw, miss, 0, B), 1e299)) / qw
        # q_W = 0 is stable at any c below its threshold. As x falls below NO_OVERLAP we let c run from there
        # down to 0, so that this solution is a root like any other.
        c *= np.minimum(1 + x - NO_OVERLAP, 1)

        v2, shares = self._classes(x.size)
        log_qw_hat = np.full(v2.shape, NO_OVERLAP)
        if others_near is not None:
            branches = Branches(self.unit, np.maximum(c, 0), B)
            log_qw_hat = branches.root(v2 * B[:, None], branches.nearest(others_near))
        log_qw_hat[rows, lead] = x
        qw_hat = qw_hat_at(log_qw_hat)

        c_back = self.coupling(self.beta(v2, shares, qw_hat), B)
        mismatch = (c - c_back) / (needed / qw + np.abs(c - c_back))
        mismatch[x >= FULL_OVERLAP] = 0  # q_W = 1 is a solution if nothing short of it has been
        return Trials(problem, x, mismatch, v2, shares, qw_hat)

    def _within_steps(self, all_B: Array, steps: Trials) -> Trials:
        """The solutions where the mismatch steps across 0, because one class changes its branch.

        That class's own overlap weakens the coupling, so it may rest between the branches, or on the worse.
        """
        B = all_B[steps.problem]
        sides = [self.suppose_beta(steps.x + step, steps.problem, B).qw_hat for step in (1e-9, -1e-9)]
        before, after = np.sort(sides, axis=0)
        change = self.path.prior.overlap(after) - self.path.prior.overlap(before)
        lead = np.argmax(np.where(self.v2 > 0, change, -np.inf), axis=1)  # units with v = 0 cannot lead
        near = np.log(np.clip(before, np.exp(NO_OVERLAP), np.exp(FULL_OVERLAP)))

        def trial(x: Array, i: Array) -> Trials:
            return self.suppose_overlap(x, i, B[i], lead[i], near[i])

        highest = np.log(np.clip(after[np.arange(B.size), lead], 1, 1e200)) + 1
        found = _roots(trial, _LOG_QW_HATS, np.full(B.size, -np.inf), highest)
        # Each keeps its step's place in the first search, which is where to look for it again.
        return found._replace(problem=steps.problem[found.problem], x=steps.x[found.problem])

    def _classes(self, rows: int) -> tuple[Array, Array]:
        return np.tile(self.v2, (rows, 1)), np.tile(self.shares, (rows, 1))

    def qw_hat_by_readout(self, best: Trials, B: Array) -> Array:
        """q̂_W for each of the law's own values, which for a continuous law are not among the classes."""
        if self.path.readout.discrete:
            return best.qw_hat[:, self.class_of]
        branches = Branches(self.unit, self.coupling(np.exp(-best.x), B), B)
        return qw_hat_at(branches.best(self.v2 * B[:, None], self.informed))[:, self.class_of]


def _quadrature(law: Readout, jumps: Array, on_the_way: Array) -> tuple[Array, Array]:
    """The classes of a continuous law, as v² and shares: the nodes and the weights of a quadrature in |v|.

    Its panels end where q_W(v) leaves 0 or `jumps`, since fixed nodes would each make a small jump of their
    own. They also end where q_W(v) passes certain values `on_the_way`, and so are narrow where it is steep.
    """
    top = min(law.bound, _REACH)
    jumps = np.clip(jumps, 1e-12, top)[:, np.minimum([0, 1, 2], jumps.shape[1] - 1)]
    on_the_way = np.clip(on_the_way, jumps[:, :1], top)
    last = on_the_way[:, -1:]
    beyond = last * (top / last) ** 0.4  # there may be decades between the two
    fixed = np.tile(top * np.array([0, 0.2, 0.45, 1]), (len(jumps), 1))
    v, weights = gauss_panels(np.sort(np.hstack([fixed, jumps, on_the_way, beyond])), 8)
    shares = weights * law.density(v)
    shares /= shares.sum(axis=1, keepdims=True)
    second_moment = np.sum(shares * v * v, axis=1, keepdims=True)  # 1, but for the quadrature's error
    return v * v / second_moment, shares


def _roots(trial: Callable[[Array, Array], Trials], grid: Array, low: Array, high: Array) -> Trials:
    """The trials(x, problem) at which the mismatch rises through 0. There the information has a minimum."""
    x, problem = rising_roots(lambda x, problem: trial(x, problem).mismatch, grid, low, high, tolerance=1e-13)
    return trial(x, problem)
