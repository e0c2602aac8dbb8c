"""The unified theory as a curve, on which branch.py works as on the paper's; and its transition.

The equilibrium is picked in two rounds. The first is here, and keeps one solution at each B = α A(V): the
one of least information, once α J(V) is replaced by its tangent of slope B/2. J is concave and lies below its
tangents, so a solution that loses here loses at its own α too, and no equilibrium is missed.

The winners form one curve against t = ln(B V_0). It breaks where the overlaps jump, and α then folds back
along it. So several B can share one α, and the second round, `contest.choose`, decides between those.
"""

from functools import cached_property
from typing import ClassVar

import numpy as np

from ewnn._numerics.limits import LOG_MAX, relative_change
from ewnn._numerics.roots import last_true
from ewnn.model import Model
from ewnn.theory.branch import alpha_of, pieces
from ewnn.theory.contest import Contest, Theory, choose
from ewnn.theory.curves import AlignedCurve, Checked, Curve, Points, UniversalCurve, curve, nodes
from ewnn.theory.equations import Array, matrix_snr, weight_cost
from ewnn.theory.unified_equations import Units, matrix_cost, matrix_error, system
from ewnn.theory.unified_search import Search, Trials

_B_LOW, _B_HIGH = 1e-200, 1e292  # between them nothing overflows
_LEAST_ALPHA = 1e-12  # a transition below it is at 0
_BLOCK = 512  # values of B that are solved together
_RESOLUTION = 0.004  # the least jump, in q_W - V/V(0), that the curve is sure to be cut at
_FIRST_NODES = nodes(
    np.arange(-700, -10, 30), np.arange(-10, 15.9, 0.2), np.arange(16, 40), np.linspace(40, LOG_MAX, 21)
)


class UnifiedCurve(Curve):
    """The solution of least information at each B. Where every q_W(v) is 0, it is the universal curve."""

    informed: ClassVar[bool] = False
    tolerance = 1e-10

    @property
    def accuracy(self) -> float:
        """The quadrature over a continuous law is good to 1e-8 as a rule, and to 1e-5 at worst."""
        return super().accuracy if self.readout.discrete else 1e-4

    @cached_property
    def _search(self) -> Search:
        return Search(self, self.informed)

    # From the units to a point of the curve

    def _units(self, trials: Trials) -> Units:
        return Units(self.prior, trials.v2, trials.shares, trials.qw_hat)

    def _points(self, B: Array, units: Units) -> Points:
        """The m, V and cost that follow from these overlaps: the chapter's I, less its term in J."""
        sigma, S = self.activation, self.denoising
        beta, q2_hat = units.beta(), matrix_snr(sigma, B)
        m = matrix_error(S, beta, q2_hat)
        of_weights = units.mean(weight_cost(self.prior, units.miss, units.qw_hat))
        cost = of_weights + matrix_cost(S, beta, m, q2_hat) / self.gamma
        miss = units.mean(units.v2 * units.miss)
        return self.points(B, units.mean(units.qw_hat), units.mean(units.qw), miss, m, units.gap(sigma), cost)

    # The best solution at each B

    def _best(self, B: Array, low: Array, high: Array) -> tuple[Trials, Points]:
        """The winner among the candidates whose x, the search's variable, lies between `low` and `high`."""
        found = self._search.candidates(B, low, high)
        points = self._points(B[found.problem], self._units(found))
        is_root = np.abs(found.mismatch) <= self.accuracy
        if self.informed:  # the largest overlap wins, and any root comes before a step of the mismatch
            score = np.where(is_root, 0, 2) - points.qw
        else:
            information = self._at_fixed_B(points)
            score = np.where(is_root, 1, 1 + 1e-9) * information  # a step must not win by rounding
        by_problem_then_score = np.lexsort([score, found.problem])
        winners = by_problem_then_score[np.unique(found.problem[by_problem_then_score], return_index=True)[1]]
        return found.take(winners), points.take(winners)

    def _at_fixed_B(self, points: Points) -> Array:
        """The information with α J(V) replaced by its tangent B V/2, which is all that differs at one B."""
        return points.cost + points.B * points.V / (2 * self.gamma)

    def _solve(self, B: Array, known_B: Array, known_x: Array) -> tuple[Trials, Points]:
        """More data never undo an overlap, so each x lies between those of the nearest known solutions."""
        B = np.clip(B, _B_LOW, _B_HIGH)
        after = np.clip(np.searchsorted(known_B, B), 1, known_B.size - 1)
        low, high = np.sort([known_x[after - 1], known_x[after]], axis=0)
        low, high = low - 1e-7, high + 1e-7  # for rounding
        blocks = [slice(start, start + _BLOCK) for start in range(0, max(B.size, 1), _BLOCK)]
        trials, points = zip(*(self._best(B[rows], low[rows], high[rows]) for rows in blocks), strict=True)
        return Trials(*map(np.concatenate, zip(*trials, strict=True))), Points(*np.hstack(points))

    def _with_limits(self, B: Array, points: Points) -> Points:
        """With no data nothing is known, and with infinitely many all is. There the two theories agree."""
        if (ordinary := B == points.B).all():
            return points
        learns = self.activation.mu2 != 0 or self.activation.g1 > 0
        paper = AlignedCurve(self.activation, self.prior, self.readout, self.gamma, self.d, self.covariance)
        limits = paper.given(np.where((B > 1) & learns, np.inf, 0), B)
        # A unit with v = 0 is never learnt, and so never costs anything.
        share = np.where(limits.qw == 1, 1 - self._search.shares[self._search.v2 == 0].sum(), 1)
        limits = limits._replace(qw=share * limits.qw, cost=share * limits.cost)
        return Points(*np.where(ordinary, points, limits))

    # The curve

    @cached_property
    def _traced(self) -> tuple[Array, Points, Array]:
        """t, the solutions and their x, from coarse to fine, on nodes that close in on each jump."""
        t, x = np.array([-np.inf, np.inf]), np.array([-np.inf, np.inf])
        points = self._with_limits(self.B_at(t), Points(*np.ones((len(Points._fields), 2))))
        planned = [_FIRST_NODES[::36], _FIRST_NODES[::6], _FIRST_NODES]
        while (new := np.setdiff1d(planned.pop(0), t) if planned else _nodes_within_steps(t, points)).size:
            B = self.B_at(new)
            trials, new_points = self._solve(B, points.B, x)
            order = np.argsort(np.append(t, new))
            t, x = np.append(t, new)[order], np.append(x, trials.x)[order]
            points = Points(*np.hstack([points, self._with_limits(B, new_points)])).take(order)
        return t, points, x

    @property
    def table(self) -> tuple[Array, Points]:
        return self._traced[:2]

    def at(self, t: Array) -> Points:
        return self.given(np.zeros(t.shape), self.B_at(t))

    def given(self, qw_hat: Array, B: Array) -> Points:
        """Here B decides the overlaps too, so `qw_hat` is ignored."""
        _, known, x = self._traced
        return self._with_limits(B, self._solve(B, known.B, x)[1])

    def put_back(self, model: Model, alpha: Array, points: Points) -> Checked:
        _, known, x = self._traced
        best, solved = self._solve(points.B, known.B, x)
        units = self._units(best)
        B, m, qw_hat = system(model, alpha, points.m, units, points.m1)
        of_units = units.mean(relative_change(units.qw_hat, qw_hat))
        misfit = np.max([*relative_change([points.B, points.m], [B, m]), of_units], axis=0)
        Q = self.prior.overlap(self._search.qw_hat_by_readout(best, solved.B))
        in_limit = np.outer(points.qw > 0, self.readout.values != 0)
        return Checked(np.where((solved.B == points.B)[:, None], Q, in_limit), misfit)

    def is_universal(self, model: Model, points: Points) -> Array:
        return ~has_specialised(model, points)


class InformedUnifiedCurve(UnifiedCurve):
    """The stable solution of largest overlap at each B."""

    informed = True


def _nodes_within_steps(t: Array, points: Points) -> Array:
    """New nodes wherever the curve changes much between two old ones that can still be told apart."""
    progress = points.qw - points.V / (points.V[0] or 1)
    steps = np.abs(np.diff(progress)) / _RESOLUTION
    cells = 1 + np.flatnonzero((steps[1:-1] > 1) & (np.diff(t[1:-1]) > 1e-7))  # the two ends are at t = ±∞
    # A smooth stretch gets as many parts as it needs. When only a few cells are left, they hold jumps.
    parts = np.ceil(1.2 * steps[cells]).clip(max=6) if cells.size > 16 else np.full(cells.size, 32)
    inner = [np.linspace(t[i], t[i + 1], int(n) + 1)[1:-1] for i, n in zip(cells, parts, strict=True)]
    return np.concatenate([[], *inner])


# The transition


def has_specialised(model: Model, points: Points) -> Array:
    """Whether half of the higher orders is learnt. A quadratic σ has none, and specialises at its jump."""
    sigma = model.activation
    if sigma.g1 > 0:
        return points.gap <= sigma.g1 / 2
    return points.miss < _miss_within_jump(model)


def _miss_within_jump(model: Model) -> float:
    """A value of `miss` that the equilibrium jumps over: the middle of the first fold to end below 1/2.

    A spread of read-outs, or much noise, can smooth the jump out. Discrete weights are then still learnt,
    and we take the middle of that crossover.
    """
    for fold in pieces(UnifiedCurve, model):
        if not fold.rising:
            after, before = fold.curve.at(fold.t[[0, -1]]).miss
            if after < min(0.5, before - _RESOLUTION):
                return (before + after) / 2
    return 0.5 if model.prior.discrete else 0.0


def transition(model: Model) -> float:
    """The least α at which the equilibrium has specialised."""
    _, points = curve(UnifiedCurve, model).table
    specialised = has_specialised(model, points)
    if not specialised[:-1].any():
        return np.inf

    def is_universal(alpha: Array) -> Array:
        return ~has_specialised(model, choose(model, alpha, UNIFIED.phases["equilibrium"]).points)

    # It lies between the two nodes around the change, or within the fold that they belong to.
    alpha, first = alpha_of(model, points), int(np.argmax(specialised))
    low = max(alpha[first - 1 :].min(), _LEAST_ALPHA)  # without noise, a fold may go all the way back to 0
    if low == _LEAST_ALPHA and not is_universal(np.array([low])):
        return 0.0
    return last_true(is_universal, low, alpha[: first + 1].max())


UNIFIED = Theory(
    phases={
        "equilibrium": Contest((UnifiedCurve,)),
        "universal": Contest((UniversalCurve,)),
        "informed": Contest((InformedUnifiedCurve,), informed=True),
    },
    transition=transition,
)
