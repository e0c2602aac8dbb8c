"""A curve under a channel: α along it, its monotone pieces, and the solutions at a given α."""

from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

import numpy as np

from ewnn._numerics.limits import LOG_MAX, product, safe_log
from ewnn._numerics.roots import find_root
from ewnn._numerics.sampled_curves import extremum, turning_points, with_nodes_at_stalls
from ewnn.model import Model
from ewnn.theory.curves import Curve, Points, curve
from ewnn.theory.equations import Array


def alpha_of(model: Model, points: Points) -> Array:
    """α = B/A(V), the inverse of `equations.label_precision`. Infinite B stands for every α beyond reach."""
    with np.errstate(invalid="ignore", over="ignore"):
        return np.where(np.isinf(points.B), np.inf, points.B / model.channel.precision(points.V, model.r_K))


def information(model: Model, points: Points, alpha: Array) -> Array:
    """The mutual information per weight, (86) and (100)."""
    J = model.channel.information(points.V, model.r_K)
    return points.cost + product(alpha / model.gamma, J)


def free_entropy(model: Model, points: Points, alpha: Array) -> Array:
    """The free entropy per sample, (85) and (98)."""
    psi_out = model.channel.psi(points.V, model.r_K)
    has_cost = (alpha > 0) & np.isfinite(psi_out)  # cost/α is 0 without data, and lost beside an infinity
    return psi_out - model.gamma * np.divide(points.cost, alpha, out=np.zeros(alpha.shape), where=has_cost)


def at_qw_hat(model: Model, path: Curve, qw_hat: Array, alpha: Array) -> Points:
    """Hold q̂_W fixed, and solve B = α A(V) for B."""

    def excess(log_B: Array) -> Array:
        return safe_log(alpha_of(model, path.given(qw_hat, np.exp(log_B)))) - safe_log(alpha)

    limit = np.full(alpha.shape, LOG_MAX)
    B = np.where(excess(limit) < 0, np.inf, np.exp(find_root(excess, -limit, limit)))
    return path.given(qw_hat, np.where(alpha > 0, B, 0))


@dataclass(frozen=True, eq=False)
class Piece:
    """A stretch of a curve on which α is monotone, with its nodes sorted by α."""

    model: Model
    curve: Curve
    t: Array
    alpha: Array

    @property
    def rising(self) -> bool:
        """Whether α grows along the curve. Only there can a solution be stable."""
        return bool(self.t[-1] > self.t[0])  # the nodes are sorted by α

    def covers(self, alpha: Array) -> Array:
        """Whether it holds a solution at each α."""
        within = (self.alpha[0] <= alpha) & (alpha <= self.alpha[-1])
        starts_the_curve = self.t[0] == -np.inf  # with no data, that is the only solution
        return within & ((alpha > 0) | starts_the_curve)

    def at(self, alpha: Array) -> Points:
        """The solutions at values of α that it covers: a root between the two nodes around each."""
        log_alpha = safe_log(alpha)
        upper = np.clip(np.searchsorted(self.alpha, alpha), 1, self.t.size - 1)
        bracket = np.array([self.t[upper - 1], self.t[upper]])
        # If a node is t = ±∞, that end of the curve is as near as a float can get, and there is no search.
        end = np.where(np.isinf(bracket[0]), bracket[0], bracket[1])
        bracket[:, np.isinf(end)] = 0
        t = find_root(lambda t: safe_log(alpha_of(self.model, self.curve.at(t))) - log_alpha, *bracket)
        points = self.curve.at(np.where(np.isinf(end), end, t))

        # Where α diverges at a finite q̂_W, or the error has reached 0, the parameter no longer fixes B.
        off = np.abs(safe_log(alpha_of(self.model, points)) - log_alpha) > 1e-12
        if not off.any():
            return points
        fields = np.array(points)
        fields[:, off] = at_qw_hat(self.model, self.curve, points.qw_hat[off], alpha[off])
        return Points(*fields)


def pieces(kind: type[Curve], model: Model, d: int | None = None) -> list[Piece]:
    """The model's curve of this kind, cut at its turning points, which are the spinodals."""
    return _cut(curve(kind, model, d), model)


@lru_cache(maxsize=256)
def _cut(path: Curve, model: Model) -> list[Piece]:
    def alpha_at(t: Array) -> Array:
        return alpha_of(model, path.at(t))

    # Add nodes where α stalls, since two spinodals may hide there.
    nodes, points = path.table
    alpha = alpha_of(model, points)
    t = with_nodes_at_stalls(nodes, safe_log(alpha))
    if t.size > nodes.size:
        alpha = alpha_at(t)

    # Locate each spinodal exactly.
    turns = turning_points(safe_log(alpha))
    for i in turns:
        if np.isfinite(t[[i - 1, i + 1]]).all() and 0 < alpha[i] < np.inf:
            t[i], alpha[i] = extremum(alpha_at, t[i - 1], t[i + 1], maximum=alpha[i] > alpha[i - 1])

    # Cut there, sort each piece by α, and drop those that lie wholly at α = ∞.
    found = []
    for first, last in pairwise([0, *turns, t.size - 1]):
        by_alpha = np.arange(first, last + 1)[:: 1 if alpha[last] > alpha[first] else -1]
        if np.isfinite(alpha[by_alpha[0]]):
            monotone = np.maximum.accumulate(alpha[by_alpha])  # irons out rounding
            found.append(Piece(model, path, t[by_alpha], monotone))
    return found
