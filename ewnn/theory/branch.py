"""A curve under a channel: α along it, its monotone pieces, and the solutions at a given α."""

from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

import numpy as np

from ewnn._numerics.limits import LOG_MAX, safe_log
from ewnn._numerics.roots import find_root
from ewnn._numerics.sampled_curves import extremum, nodes_at_stalls, turning_points
from ewnn.model import Model
from ewnn.theory.curves import Curve, Points, curve
from ewnn.theory.equations import Array


def alpha_of(model: Model, points: Points) -> Array:
    """α = B/A(V), the inverse of `equations.label_precision`. Infinite B stands for every α beyond reach."""
    with np.errstate(invalid="ignore", over="ignore"):
        return np.where(np.isinf(points.B), np.inf, points.B / model.channel.precision(points.V, model.r_K))


def at_qw_hat(model: Model, path: Curve, qw_hat: Array, alpha: Array) -> Points:
    """Hold q̂_W fixed, and solve B = α A(V) for B."""

    def excess(log_B: Array, qw_hat: Array, alpha: Array) -> Array:
        return safe_log(alpha_of(model, path.given(qw_hat, np.exp(log_B)))) - safe_log(alpha)

    limit = np.full(alpha.shape, LOG_MAX)
    B = np.exp(find_root(excess, -limit, limit, qw_hat, alpha, tolerance=path.tolerance))
    B = np.where(excess(limit, qw_hat, alpha) < 0, np.inf, B)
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
        model, path = self.model, self.curve

        def excess(t: Array, alpha: Array) -> Array:
            return safe_log(alpha_of(model, path.at(t))) - safe_log(alpha)

        upper = np.clip(np.searchsorted(self.alpha, alpha), 1, self.t.size - 1)
        around = np.array([upper - 1, upper])
        a, b = self.t[around]
        # If a node is t = ±∞, that end of the curve is as near as a float can get, and there is no search.
        t = np.where(np.isinf(a), a, b)
        inner = np.isfinite(t)
        at_nodes = safe_log(self.alpha[around[:, inner]]) - safe_log(alpha[inner])
        t[inner] = find_root(
            excess, a[inner], b[inner], alpha[inner], ends=at_nodes, tolerance=path.tolerance
        )
        points = path.at(t)

        # Where α diverges at a finite q̂_W, or the error has reached 0, the parameter no longer fixes B.
        off = np.abs(safe_log(alpha_of(model, points)) - safe_log(alpha)) > 3000 * path.tolerance
        if not off.any():
            return points
        fields = np.array(points)
        fields[:, off] = at_qw_hat(model, path, points.qw_hat[off], alpha[off])
        return Points(*fields)


def pieces(kind: type[Curve], model: Model, d: int | None = None) -> list[Piece]:
    """The model's curve of this kind, cut at its turning points, which are the spinodals."""
    return _cut(curve(kind, model, d), model)


@lru_cache(maxsize=256)
def _cut(path: Curve, model: Model) -> list[Piece]:
    def alpha_at(t: Array) -> Array:
        return alpha_of(model, path.at(t))

    # Add nodes where α stalls, since two spinodals may hide there.
    t, points = path.table
    alpha = alpha_of(model, points)
    if (new := nodes_at_stalls(t, safe_log(alpha))).size:
        t, order = np.unique(np.append(t, new), return_index=True)
        alpha = np.append(alpha, alpha_at(new))[order]

    # Locate each spinodal exactly, unless the nodes have closed in on it already.
    t = t.copy()
    turns = turning_points(safe_log(alpha))
    for i in turns:
        spacing = np.diff(t[i - 1 : i + 2])
        if spacing.min() > 1e-6 and np.isfinite(spacing).all() and 0 < alpha[i] < np.inf:
            t[i], alpha[i] = extremum(alpha_at, t[i - 1], t[i + 1], maximum=alpha[i] > alpha[i - 1])

    # Cut there, sort each piece by α, and drop those that lie wholly at α = ∞.
    found = []
    for first, last in pairwise([0, *turns, t.size - 1]):
        by_alpha = np.arange(first, last + 1)[:: 1 if alpha[last] > alpha[first] else -1]
        if np.isfinite(alpha[by_alpha[0]]):
            monotone = np.maximum.accumulate(alpha[by_alpha])  # irons out rounding
            found.append(Piece(model, path, t[by_alpha], monotone))
    return found
