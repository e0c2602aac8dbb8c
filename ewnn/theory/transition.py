"""The thresholds in α: the specialisation transition (6), the spinodals, and perfect recovery."""

from functools import lru_cache

import numpy as np
from numba import njit

from ewnn import _checks
from ewnn.model import Model
from ewnn.theory.branch import alpha_of, pieces
from ewnn.theory.curves import Curve, SpecialisedCurve, State, UniversalCurve, curve
from ewnn.theory.roots import find_root, safe_log
from ewnn.theory.solution import THEORIES, choose
from ewnn.theory.unified import UnifiedCurve

Graph = tuple[np.ndarray, np.ndarray, np.ndarray]


def _exact_labels(model: Model) -> bool:
    """Whether each label reveals λ exactly, and so carries infinite information."""
    return model.channel.additive and model.channel.noiseless


def _graph(model: Model, state: State) -> Graph:
    """ln α, I and dI/d(ln α) = α J/γ along a curve. An infinite constant in J is left out."""
    alpha, channel = alpha_of(model, state), model.channel
    J = -channel.psi(state.V, model.r_K) if _exact_labels(model) else channel.information(state.V, model.r_K)
    with np.errstate(invalid="ignore", over="ignore"):  # at infinite α; such nodes are left out later
        slope = alpha * J / model.gamma
        return safe_log(alpha), state.prior_part + state.rest + slope, slope


@njit(cache=True)
def _lowest_sheet(x: np.ndarray, y: np.ndarray, slope: np.ndarray, at: np.ndarray) -> np.ndarray:
    """The least y at each point, by cubics with these slopes where x rises; NaN beyond the nodes."""
    least, order = np.full(at.size, np.nan), np.argsort(at, kind="mergesort")
    ascending, j = at[order], 0
    for i in range(x.size - 1):
        step, rise = x[i + 1] - x[i], y[i + 1] - y[i]
        if not (step > 0 and np.isfinite(rise)):
            j = 0
            continue
        while j < at.size and ascending[j] <= x[i + 1]:
            s = (ascending[j] - x[i]) / step
            bend = (1 - s) * (slope[i] * step - rise) + s * (rise - slope[i + 1] * step)
            if s >= 0:
                least[order[j]] = np.fmin(least[order[j]], y[i] + s * (rise + (1 - s) * bend))
            j += 1
    return least


def _reaches(universal: Graph, level: float) -> float:
    """The ln α at which the universal information equals `level`."""
    log_alpha, I, _ = universal
    bracket = log_alpha[level > I].max(keepdims=True), log_alpha[level <= I].min(keepdims=True)
    return find_root(lambda x: _lowest_sheet(*universal, x) - level, *bracket)[0]


@lru_cache(maxsize=256)
def _close_up(path: Curve, start: float, stop: float) -> tuple[np.ndarray, State]:
    t = np.linspace(start, stop, 33)
    return t, path(t)


def _first_crossing(model: Model, path: Curve, universal: Graph) -> float:
    """The least ln α at which the curve's information falls below the universal one; inf if it never does."""
    t, state = path.table
    while True:
        log_alpha, I, _ = _graph(model, state)
        excess = np.where(np.isfinite(I), I, np.nan) - _lowest_sheet(*universal, log_alpha)
        cells = np.flatnonzero((excess[:-1] >= 0) & (excess[1:] < 0))
        if not cells.size:
            return np.inf
        i = cells[np.argmin(log_alpha[cells])]
        if t[i + 1] - t[i] < 2e-3:
            first = min(i, t.size - 3)
            (x0, x1, x2), (y0, y1, y2) = log_alpha[first : first + 3], excess[first : first + 3]
            left, right = (x1 - x0) / (y1 - y0), (x2 - x1) / (y2 - y1)
            return x0 - y0 * left + y0 * y1 * (right - left) / (y2 - y0)  # a parabola x(y), at y = 0
        t, state = _close_up(path, t[i], t[i + 1])


def _onset(model: Model) -> float:
    """The least α at which the unified theory's equilibrium has q_W > 0."""
    path, sigma = curve(UnifiedCurve, model), model.activation
    if sigma.mu2 == 0 and sigma.g1 == 0:
        return np.inf
    if np.isinf(model.readout.bound):
        return 0.0
    state = path.table[1]
    alpha, first = alpha_of(model, state), int(np.argmax(state.qw > 0))
    # The curve folds back where it jumps. Its fold brackets the change of the equilibrium.
    low, high = alpha[first - 1 :].min(), alpha[: first + 1].max()
    while high - low > 1e-8 * high and low > 0:
        grid = np.geomspace(low, high, 33)
        below = np.sum(choose(model, grid[1:-1], (UnifiedCurve,), None, informed=False).qw == 0)
        low, high = grid[below : below + 2]
    return float(low)


def transition(model: Model, *, theory: str = "paper") -> float:
    """α_sp of (6): the least α at which specialisation has less information than the universal phase.

    It is accurate to about seven digits, may lie far beyond the range of `solve`, and is infinite only
    where there is no transition.

    With ``theory="unified"`` it is the least α at which *any* class of units has Q(v) > 0 in equilibrium.
    That is the class of largest v², so it is 0 for Gaussian read-outs, which have no largest. Q may leave 0
    continuously there, and jump only later; each further class has its own threshold. `solve` shows these.
    """
    if _checks.choice("theory", theory, THEORIES) == "unified":
        return _onset(model)
    path, sigma = curve(SpecialisedCurve, model), model.activation
    if sigma.mu2 == 0 and sigma.g1 == 0:
        return np.inf  # a linear network reveals vᵀW and nothing else
    if _exact_labels(model) and model.prior.discrete:
        return 0.0  # q_W = 1 alone has finite information
    if _exact_labels(model) and sigma.g1 == 0:
        return np.inf  # the universal phase is the first to reach zero error
    universal = _graph(model, curve(UniversalCurve, model).table[1])
    log_alpha = _first_crossing(model, path, universal)
    end = alpha_of(model, path.table[1])[-2]
    if _exact_labels(model):  # from the curve's end on, specialisation has zero error, and wins
        return float(min(np.exp(log_alpha), end))
    if model.prior.discrete and end == 0:
        # q_W = 1 is then a solution at every α, off the curve, and its information is the entropy.
        log_alpha = min(log_alpha, _reaches(universal, model.prior.entropy))
    return float(np.exp(log_alpha))


def spinodals(model: Model) -> np.ndarray:
    """The α at which the specialisation branch turns back, ascending. Two solutions meet at each."""
    turns = [piece.alpha[0 if piece.rising else -1] for piece in pieces(SpecialisedCurve, model)[1:]]
    return np.sort([alpha for alpha in turns if 0 < alpha < np.inf])


def perfect_recovery(model: Model) -> float:
    """The α from which the universal phase has zero error; infinite if it never has.

    It takes noise-free labels y = λ and an activation of degree two at most. For he2 with v = 1 it is
    γ - γ²/2 up to γ = 1, and 1/2 beyond (Maillard et al., 2024).
    """
    universal = curve(UniversalCurve, model)
    if not _exact_labels(model) or model.activation.g1 > 0:
        return np.inf
    return float(alpha_of(model, universal.table[1])[-2])
