"""The thresholds in α: the specialisation transition (6), the spinodals, and perfect recovery."""

from itertools import pairwise

import numpy as np

from ewnn.model import Model
from ewnn.theory.branch import alpha_of, pieces, turning_points
from ewnn.theory.curves import Curve, SpecialisedCurve, State, UniversalCurve, curve
from ewnn.theory.roots import find_root, safe_log


def _exact_labels(model: Model) -> bool:
    """Whether each label reveals λ exactly, and so carries infinite information."""
    return model.channel.additive and model.channel.noiseless


def _graph(model: Model, state: State) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """ln α, I and dI/d(ln α) = α J/γ along a curve. An infinite constant in J is left out."""
    alpha, channel = alpha_of(model, state), model.channel
    J = -channel.psi(state.V, model.r_K) if _exact_labels(model) else channel.information(state.V, model.r_K)
    with np.errstate(invalid="ignore", over="ignore"):  # at infinite α; such nodes are left out later
        slope = alpha * J / model.gamma
        return safe_log(alpha), state.prior_part + state.rest + slope, slope


class _UniversalInformation:
    """I of the universal phase against ln α, by cubics through the traced nodes with their known slopes."""

    def __init__(self, model: Model) -> None:
        graph = np.array(_graph(model, curve(UniversalCurve, model).table[1]))
        graph = graph[:, np.isfinite(graph[1]) & (np.abs(graph[0]) < 1000)]
        self._graph = graph
        ends = [0, *turning_points(graph[0]), graph.shape[1] - 1]
        self._stable = [graph[:, first : last + 1] for first, last in pairwise(ends)][::2]

    def __call__(self, log_alpha: np.ndarray) -> np.ndarray:
        least = np.full(log_alpha.shape, np.nan)
        for nodes in self._stable:
            upper = np.clip(np.searchsorted(nodes[0], log_alpha), 1, nodes.shape[1] - 1)
            (x0, y0, slope0), (x1, y1, slope1) = nodes[:, upper - 1], nodes[:, upper]
            with np.errstate(all="ignore"):  # beyond the nodes, which is masked below
                step, rise = x1 - x0, y1 - y0
                s = (log_alpha - x0) / step
                cubic = y0 + s * (
                    rise + (1 - s) * ((1 - s) * (slope0 * step - rise) + s * (rise - slope1 * step))
                )
            least = np.fmin(least, np.where((s >= 0) & (s <= 1), cubic, np.nan))
        return least

    def reaches(self, level: float) -> float:
        """The ln α at which I equals `level`."""
        log_alpha, I, _ = self._graph
        bracket = log_alpha[I < level].max(keepdims=True), log_alpha[I >= level].min(keepdims=True)
        return find_root(lambda x: self(x) - level, *bracket)[0]


def _first_crossing(model: Model, path: Curve, universal: _UniversalInformation) -> float:
    """The least ln α at which the curve's information falls below the universal one; inf if it never does."""
    t, state = path.table
    while True:
        log_alpha, I, _ = _graph(model, state)
        excess = np.where(np.isfinite(I), I, np.nan) - universal(log_alpha)
        cells = np.flatnonzero((excess[:-1] >= 0) & (excess[1:] < 0))
        if not cells.size:
            return np.inf
        i = cells[np.argmin(log_alpha[cells])]
        if t[i + 1] - t[i] < 2e-3:
            first = min(i, t.size - 3)
            (x0, x1, x2), (y0, y1, y2) = log_alpha[first : first + 3], excess[first : first + 3]
            left, right = (x1 - x0) / (y1 - y0), (x2 - x1) / (y2 - y1)
            return x0 - y0 * left + y0 * y1 * (right - left) / (y2 - y0)  # a parabola x(y), at y = 0
        t = np.linspace(t[i], t[i + 1], 33)
        state = path(t)


def transition(model: Model) -> float:
    """α_sp of (6): the least α at which specialisation has less information than the universal phase.

    It is accurate to about seven digits, may lie far beyond the range of `solve`, and is infinite only
    where there is no transition.
    """
    path, sigma = curve(SpecialisedCurve, model), model.activation
    if sigma.mu2 == 0 and sigma.g1 == 0:
        return np.inf  # a linear network reveals vᵀW and nothing else
    if _exact_labels(model) and model.prior.discrete:
        return 0.0  # q_W = 1 alone has finite information
    if _exact_labels(model) and sigma.g1 == 0:
        return np.inf  # the universal phase is the first to reach zero error
    universal = _UniversalInformation(model)
    log_alpha = _first_crossing(model, path, universal)
    end = alpha_of(model, path.table[1])[-2]
    if _exact_labels(model):  # from the curve's end on, specialisation has zero error, and wins
        return float(min(np.exp(log_alpha), end))
    if model.prior.discrete and end == 0:
        # q_W = 1 is then a solution at every α, off the curve, and its information is the entropy.
        log_alpha = min(log_alpha, universal.reaches(model.prior.entropy))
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
