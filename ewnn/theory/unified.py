"""The solutions of unified_equations.py as a curve, on which branch.py works as on the paper's.

J is concave, so the solution of least information at any α also has the least at its own B = α A(V). These
form one curve against ln B.
"""

from functools import cached_property

import numpy as np

from ewnn._notices import if_slow
from ewnn._numerics.limits import LOG_MAX, product
from ewnn.theory import equations
from ewnn.theory.curves import AlignedCurve, Curve, Points, nodes
from ewnn.theory.equations import Array
from ewnn.theory.unified_search import Search, Trials

_B_LOW, _B_HIGH = 1e-200, 1e295  # between them nothing overflows
_RESOLUTION = 0.004  # the least jump, in q_W - V/V(0), that the curve is sure to be cut at
_FIRST_NODES = nodes(
    [-np.inf, np.inf],
    np.arange(-700, -10, 30),
    np.arange(-10, 15.9, 0.2),
    np.arange(16, 40),
    np.linspace(40, LOG_MAX, 21),
)


class UnifiedCurve(Curve):
    """The solution of least information at each B. Where q_W = 0 it is the universal curve."""

    @cached_property
    def _search(self) -> Search:
        return Search(self, near=None)

    def _rank(self, points: Points, trials: Trials) -> Array:
        """The information at a given B. A stationary point wins over a jump that rounding alone favours."""
        information = points.cost + points.B * points.V / (2 * self.gamma)
        return np.where(trials.is_root, information, information * (1 + 1e-9))

    def _best(self, B: Array) -> Trials:
        """For each B, the candidate of least rank."""
        found = self._search.candidates(B)
        rank = self._rank(self._averages(B[found.problem], found)[0], found)
        by_problem_then_rank = np.lexsort([rank, found.problem])
        firsts = np.searchsorted(found.problem[by_problem_then_rank], np.arange(B.size))
        return found.take(by_problem_then_rank[firsts])

    def _averages(self, B: Array, trials: Trials) -> tuple[Points, Array]:
        """The trials as points of the curve, averaged over v, and E v² (1 - q_W(v))."""
        sigma, v2 = self.activation, trials.v2
        qw_hat = np.exp(trials.log_qw_hat)
        qw, miss = self.prior.scalar_channel.overlap_and_mmse(qw_hat)

        def mean(values: Array) -> Array:
            return product(trials.shares, values).sum(axis=1)

        beta = mean(v2 * equations.unexplained(qw, miss))
        m, matrix_cost = self._search.matrix.error_and_cost(beta, sigma.mu2**2 * B)
        V = sigma.mu2**2 * m / 2 + mean(v2 * sigma.remainder.gap(miss))
        cost = mean(equations.weight_cost(self.prior, miss, qw_hat)) + matrix_cost / self.gamma
        return Points(B, mean(qw_hat), mean(qw), mean(miss), m, V, cost), mean(v2 * miss)

    def _limits(self, B: Array) -> Points:
        """With no data nothing is known, and with infinitely many all is. There the theories agree."""
        learns = self.activation.mu2 != 0 or self.activation.g1 > 0
        paper = AlignedCurve(self.activation, self.prior, self.readout, self.gamma, self.d)
        return paper.given(np.where((B > 1) & learns, np.inf, 0), B)

    def with_precision(self, B: Array) -> Points:
        """The solutions at these B."""
        inner = np.clip(B, _B_LOW, _B_HIGH)
        points = self.at_finite_d(*self._averages(inner, self._best(inner)))
        return Points(*np.where(inner == B, points, self._limits(B)))

    def at(self, t: Array) -> Points:
        return self.with_precision(self.B_at(t))

    def given(self, qw_hat: Array, B: Array) -> Points:
        return self.with_precision(B)  # here B decides the overlaps too

    @cached_property
    def table(self) -> tuple[Array, Points]:
        """The curve on nodes that close in on each of its jumps."""
        with if_slow("tracing the unified theory's curve, which then serves every alpha and every noise"):
            t, points = _FIRST_NODES, self.at(_FIRST_NODES)
            while (new := _nodes_within_steps(t, points)).size:
                order = np.argsort(np.append(t, new))
                t = np.append(t, new)[order]
                points = Points(*np.hstack([points, self.at(new)])).take(order)
        return t, points

    def is_universal(self, points: Points) -> Array:
        return points.qw == 0

    def overlap_by_readout(self, points: Points) -> tuple[Array, Array]:
        inner = np.clip(points.B, _B_LOW, _B_HIGH)
        best = self._best(inner)
        qw = self.prior.overlap(np.exp(best.log_qw_hat[:, self._search.units.class_of]))
        return np.where((inner == points.B)[:, None], qw, points.qw[:, None]), np.abs(best.mismatch)


class InformedUnifiedCurve(UnifiedCurve):
    """The stable solution of largest overlap at each B."""

    @cached_property
    def _search(self) -> Search:
        return Search(self, near=np.array(np.inf))

    def _rank(self, points: Points, trials: Trials) -> Array:
        return np.where(trials.is_root, 0, 2) - points.qw  # any root comes before any jump


def _nodes_within_steps(t: Array, points: Points) -> Array:
    """New nodes wherever the curve changes much between two old ones that can still be told apart."""
    progress = points.qw - points.V / (points.V[0] or 1)
    steep = np.abs(np.diff(progress))[1:-1] > _RESOLUTION  # the two ends are at t = ±∞
    cells = 1 + np.flatnonzero(steep & (np.diff(t[1:-1]) > 1e-7))
    parts = 4 if cells.size > 16 else 32
    return np.linspace(t[cells], t[cells + 1], parts + 1)[1:-1].ravel()
