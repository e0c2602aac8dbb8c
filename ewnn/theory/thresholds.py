"""The thresholds in α: the specialisation transition (6), the spinodals, and perfect recovery."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ewnn import _checks
from ewnn._numerics.limits import safe_log
from ewnn._numerics.roots import find_root, last_true
from ewnn._numerics.sampled_curves import lower_envelope
from ewnn.model import Model
from ewnn.theory.branch import alpha_of, pieces
from ewnn.theory.curves import AlignedCurve, Curve, Points, UniversalCurve, curve
from ewnn.theory.equations import Array
from ewnn.theory.equilibrium import ALPHA_MAX, THEORIES, choose
from ewnn.theory.unified import UnifiedCurve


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
    aligned = curve(AlignedCurve, model)
    if _is_linear(model):
        return np.inf
    if _has_exact_labels(model) and model.prior.discrete:
        return 0.0  # q_W = 1 alone has finite information
    if _has_exact_labels(model) and model.activation.g1 == 0:
        return np.inf  # the universal phase is the first to reach zero error

    universal = _graph(model, curve(UniversalCurve, model).table[1])
    alpha_sp = float(np.exp(_first_crossing(model, aligned, *aligned.table, universal)))
    if _has_exact_labels(model):  # from the curve's end on, specialisation has zero error, and wins
        return min(alpha_sp, _last_alpha(model, aligned))
    if model.prior.discrete and _last_alpha(model, aligned) == 0:
        # q_W = 1 is then a solution at every α, off the curve, and its information is the entropy.
        return min(alpha_sp, float(np.exp(universal.log_alpha_at(model.prior.entropy))))
    return alpha_sp


def equilibrium_changes_phase(model: Model, theory: str, d: int | None) -> float:
    """`transition`, moved by the correction for this d."""
    alpha_sp = transition(model, theory=theory)
    if d is None or not 0 < alpha_sp < ALPHA_MAX:
        return alpha_sp
    d = _checks.integer("d", d, low=1)

    def is_universal(alpha: Array) -> Array:
        return choose(model, alpha, THEORIES[theory]["equilibrium"], d).points.qw == 0

    return last_true(is_universal, 1e-6 * alpha_sp, ALPHA_MAX)


def spinodals(model: Model) -> Array:
    """The α at which the specialisation branch turns back, ascending. Two solutions meet at each."""
    turns = [piece.alpha[0 if piece.rising else -1] for piece in pieces(AlignedCurve, model)[1:]]
    return np.sort([alpha for alpha in turns if 0 < alpha < np.inf])


def perfect_recovery(model: Model) -> float:
    """The α from which the universal phase has zero error; infinite if it never has.

    It takes noise-free labels y = λ and an activation of degree two at most. For he2 with v = 1 it is
    γ - γ²/2 up to γ = 1, and 1/2 beyond (Maillard et al., 2024).
    """
    universal = curve(UniversalCurve, model)
    if not _has_exact_labels(model) or model.activation.g1 > 0:
        return np.inf
    return _last_alpha(model, universal)


def _is_linear(model: Model) -> bool:
    """A linear network reveals vᵀW and nothing else, so it never specialises."""
    return model.activation.mu2 == 0 and model.activation.g1 == 0


def _has_exact_labels(model: Model) -> bool:
    """Whether each label reveals λ exactly, and so carries infinite information."""
    return model.channel.additive and model.channel.noiseless


def _last_alpha(model: Model, path: Curve) -> float:
    """Where a curve ends: α at its last finite node."""
    return float(alpha_of(model, path.table[1].take(np.array([-2])))[0])


# The paper's transition is where two graphs of I against α cross.


class Graph(NamedTuple):
    """The information along a curve."""

    log_alpha: Array
    I: Array
    slope: Array  # dI/d(ln α) = α J/γ

    def at(self, log_alpha: Array) -> Array:
        """The least information that the curve has at each α."""
        return lower_envelope(*self, log_alpha)

    def log_alpha_at(self, level: float) -> float:
        """Where the information rises through `level`."""
        below = self.log_alpha[level > self.I].max(keepdims=True)
        above = self.log_alpha[level <= self.I].min(keepdims=True)
        return find_root(lambda x: self.at(x) - level, below, above)[0]


def _graph(model: Model, points: Points) -> Graph:
    alpha = alpha_of(model, points)
    if _has_exact_labels(model):  # J is -ψ_out plus a constant that is infinite, but the same in both phases
        J = -model.channel.psi(points.V, model.r_K)
    else:
        J = model.channel.information(points.V, model.r_K)
    with np.errstate(invalid="ignore", over="ignore"):  # at infinite α; such nodes are left out later
        slope = alpha * J / model.gamma
        return Graph(safe_log(alpha), points.cost + slope, slope)


@lru_cache(maxsize=256)
def _close_up(path: Curve, start: float, stop: float) -> tuple[Array, Points]:
    t = np.linspace(start, stop, 33)
    return t, path.at(t)


def _first_crossing(model: Model, path: Curve, t: Array, points: Points, universal: Graph) -> float:
    """The least ln α at which the curve's information falls below the universal one; inf if it never does."""
    log_alpha, I, _ = _graph(model, points)
    excess = np.where(np.isfinite(I), I, np.nan) - universal.at(log_alpha)
    crossings = [np.inf]
    # A curve with several folds can cross more than once, and the nodes alone do not tell which comes first.
    for i in np.flatnonzero((excess[:-1] >= 0) & (excess[1:] < 0)):
        if log_alpha[i : i + 2].min() > min(crossings):
            continue
        if t[i + 1] - t[i] >= 2e-3:
            crossings.append(_first_crossing(model, path, *_close_up(path, t[i], t[i + 1]), universal))
        else:
            first = min(int(i), t.size - 3)
            crossings.append(_parabola_at_zero(excess[first : first + 3], log_alpha[first : first + 3]))
    return min(crossings)


def _parabola_at_zero(x: Array, y: Array) -> float:
    """y(0), by Newton's interpolation through three points."""
    slopes = np.diff(y) / np.diff(x)
    return y[0] - x[0] * slopes[0] + x[0] * x[1] * (slopes[1] - slopes[0]) / (x[2] - x[0])


# The unified theory has one curve, which folds back wherever the equilibrium jumps.


def _unified_equilibrium(model: Model, alpha: Array, d: int | None = None) -> Points:
    return choose(model, alpha, THEORIES["unified"]["equilibrium"], d).points


def _onset(model: Model) -> float:
    """The least α at which the unified theory's equilibrium has q_W > 0."""
    path = curve(UnifiedCurve, model)
    if _is_linear(model):
        return np.inf
    if np.isinf(model.readout.bound):
        return 0.0
    _, points = path.table
    alpha = alpha_of(model, points)
    first = int(np.argmax(points.qw > 0))
    low, high = alpha[first - 1 :].min(), alpha[: first + 1].max()  # the two sides of a fold, if there is one
    return last_true(lambda grid: _unified_equilibrium(model, grid).qw == 0, low, high)


def unified_jumps(model: Model, d: int | None = None) -> list[float]:
    """The α at which the error of the unified theory's equilibrium jumps, by more than one part in 1,000."""
    jumps: list[float] = []
    for fold in pieces(UnifiedCurve, model, d):
        if fold.rising or not 0 < fold.alpha[0] < fold.alpha[-1] < np.inf:
            continue
        B_inside = fold.curve.B_at(fold.t.mean())
        alpha = last_true(
            lambda grid, B=B_inside: B > _unified_equilibrium(model, grid, d).B,  # type: ignore[misc]
            fold.alpha[0],
            fold.alpha[-1],
        )
        before, after = _unified_equilibrium(model, alpha * np.array([1 - 1e-7, 1 + 1e-7]), d).V
        if after < 0.999 * before and not np.isclose(alpha, jumps, rtol=1e-6).any():
            jumps.append(alpha)
    return sorted(jumps)
