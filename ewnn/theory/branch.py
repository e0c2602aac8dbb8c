"""A curve of states under a channel: α along it, its monotone pieces, and the states at a given α."""

from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

import numpy as np

from ewnn.model import Model
from ewnn.theory.curves import LOG_MAX, Curve, State, curve, product
from ewnn.theory.roots import find_root, safe_log

_FLAT = 1e-9  # a relative change in α below this may be rounding, and does not make a turning point


def alpha_of(model: Model, state: State) -> np.ndarray:
    """α = B/A(V). Infinite B stands for every α beyond the curve's reach."""
    with np.errstate(invalid="ignore", over="ignore"):
        return np.where(np.isinf(state.B), np.inf, state.B / model.channel.precision(state.V, model.r_K))


def information(model: Model, state: State, alpha: np.ndarray) -> np.ndarray:
    """The mutual information per weight, (86) and (100)."""
    gained = product(alpha / model.gamma, model.channel.information(state.V, model.r_K))
    return state.prior_part + (state.rest + gained)  # small terms first: I must not round past the entropy


def at_overlap(model: Model, curve: Curve, qw_hat: np.ndarray, alpha: np.ndarray) -> State:
    """The state with this q̂_W in which B = α A(V)."""

    def excess(log_B: np.ndarray) -> np.ndarray:
        return safe_log(alpha_of(model, curve.state(np.exp(log_B), qw_hat))) - safe_log(alpha)

    limit = np.full(alpha.shape, LOG_MAX)
    B = np.where(excess(limit) < 0, np.inf, np.exp(find_root(excess, -limit, limit)))
    return curve.state(np.where(alpha > 0, B, 0), qw_hat)


@dataclass(frozen=True, eq=False)
class Piece:
    """A stretch of a curve on which α is monotone, with its nodes sorted by α."""

    model: Model
    curve: Curve
    t: np.ndarray
    alpha: np.ndarray

    @property
    def rising(self) -> bool:
        """Whether α grows along the curve, which is what makes a solution stable."""
        return bool(self.t[-1] > self.t[0])

    def covers(self, alpha: np.ndarray) -> np.ndarray:
        """Whether it holds a solution at each α. With no data, only the start of a curve is one."""
        return (alpha >= self.alpha[0]) & (alpha <= self.alpha[-1]) & ((alpha > 0) | (self.t[0] == -np.inf))

    def at(self, alpha: np.ndarray) -> State:
        """The solutions at values of α that it covers."""
        upper = np.clip(np.searchsorted(self.alpha, alpha), 1, self.t.size - 1)
        ends, target = self.t[upper - 1] + self.t[upper], safe_log(alpha)
        t = find_root(
            lambda t: safe_log(alpha_of(self.model, self.curve(t))) - target,
            *(np.where(np.isinf(ends), 0, self.t[node]) for node in (upper - 1, upper)),
        )
        state = self.curve(np.where(np.isinf(ends), ends, t))
        # Where α diverges at a finite q̂_W, or the error has reached 0, the parameter no longer fixes B.
        loose = np.abs(safe_log(alpha_of(self.model, state)) - target) > 1e-12
        if not loose.any():
            return state
        fields = np.array(state)
        fields[:, loose] = at_overlap(self.model, self.curve, state.qw_hat[loose], alpha[loose])
        return State(*fields)


def turning_points(log_alpha: np.ndarray) -> list[int]:
    """The nodes at which α changes direction."""
    if (np.diff(log_alpha) > -_FLAT / log_alpha.size).all():
        return []
    turns, direction, extreme, values = [], 0, 0, log_alpha.tolist()
    for node, value in enumerate(values):
        change = value - values[extreme]
        if change * direction > 0:
            extreme = node
        elif abs(change) > _FLAT:
            turns += [extreme] if direction else []
            direction, extreme = (1 if change > 0 else -1), node
    return turns


def _with_narrow_loops(t: np.ndarray, log_alpha: np.ndarray) -> np.ndarray:
    """More nodes where α nearly stalls, since two turning points may hide between the old ones."""
    slope = np.abs(np.diff(log_alpha[1:-1]) / np.diff(t[1:-1]))
    before, here, after = slope[:-2], slope[1:-1], slope[2:]
    stalls = np.flatnonzero((here <= np.minimum(before, after)) & (before + after > 3 * here + 1e-7))
    return np.unique(np.concatenate([t, *(np.linspace(t[i + 1], t[i + 4], 97)[1:-1] for i in stalls)]))


def pieces(kind: type, model: Model, d: int | None = None) -> list[Piece]:
    """The model's curve of this kind, cut at its turning points."""
    return _cut(curve(kind, model, d), model)


@lru_cache(maxsize=256)
def _cut(path: Curve, model: Model) -> list[Piece]:
    t = _with_narrow_loops(path.table[0], safe_log(alpha_of(model, path.table[1])))
    alpha = alpha_of(model, path(t) if t.size > path.table[0].size else path.table[1])
    turns = turning_points(safe_log(alpha))
    for node in turns:
        window, sign = t[[node - 1, node + 1]], (1 if alpha[node] > alpha[node - 1] else -1)
        for _ in range(4 if np.isfinite(window).all() and 0 < alpha[node] < np.inf else 0):
            fine = np.linspace(window[0], window[1], 33)
            values = alpha_of(model, path(fine))
            best = int(np.clip(np.argmax(sign * values), 1, 31))
            t[node], alpha[node], window = fine[best], values[best], fine[[best - 1, best + 1]]
    found = []
    for first, last in pairwise([0, *turns, t.size - 1]):
        nodes = np.arange(first, last + 1)[:: 1 if alpha[last] > alpha[first] else -1]
        if np.isfinite(alpha[nodes[0]]):
            found.append(Piece(model, path, t[nodes], np.maximum.accumulate(alpha[nodes])))
    return found
