"""The paper's theory: its two phases, and the transition (6) where their informations cross."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ewnn._numerics.limits import safe_log
from ewnn._numerics.roots import find_root
from ewnn._numerics.sampled_curves import lower_envelope, value_at_zero
from ewnn.model import Model
from ewnn.theory.branch import alpha_of
from ewnn.theory.contest import Contest, Theory
from ewnn.theory.curves import AlignedCurve, Curve, Points, UnalignedCurve, UniversalCurve, curve
from ewnn.theory.equations import Array


def transition(model: Model) -> float:
    """The least α at which specialisation has less information than the universal phase."""
    aligned = curve(AlignedCurve, model)
    if model.activation.mu2 == 0 and model.activation.g1 == 0:
        return np.inf  # a linear network reveals vᵀW and nothing else
    if _has_exact_labels(model) and model.prior.discrete:
        return 0.0  # q_W = 1 alone has finite information
    if _has_exact_labels(model) and model.activation.g1 == 0:
        return np.inf  # the universal phase is the first to reach zero error

    universal = _graph(model, curve(UniversalCurve, model).table[1])
    alpha_sp = _first_crossing(model, aligned, universal)
    if _has_exact_labels(model):  # from the curve's end on, specialisation has zero error, and wins
        return min(alpha_sp, _last_alpha(model, aligned))
    if model.prior.discrete and _last_alpha(model, aligned) == 0:
        # q_W = 1 is then a solution at every α, off the curve, and its information is the entropy.
        return min(alpha_sp, universal.alpha_at(model.prior.entropy))
    return alpha_sp


_UNIVERSAL_PHASE = Contest((UniversalCurve,))
PAPER = Theory(
    phases={
        # The solution q_W = 0 of (102) never beats the universal one, so it is left out.
        "equilibrium": Contest((UniversalCurve, AlignedCurve)),
        "universal": _UNIVERSAL_PHASE,
        "specialisation": Contest((AlignedCurve, UnalignedCurve)),
        "informed": Contest((UniversalCurve, AlignedCurve), informed=True),
    },
    transition=transition,
)
# (89) alone, for a student that cannot specialise.
UNIVERSAL = Theory(
    phases=dict.fromkeys(["equilibrium", "universal", "informed"], _UNIVERSAL_PHASE),
    transition=lambda model: np.inf,
)


def perfect_recovery(model: Model) -> float:
    """The α from which the universal phase has zero error; infinite if it never has.

    It takes noise-free labels y = λ and an activation of degree two at most. For he2 with v = 1 it is
    γ - γ²/2 up to γ = 1, and 1/2 beyond (Maillard et al., 2024).
    """
    universal = curve(UniversalCurve, model)
    if not _has_exact_labels(model) or model.activation.g1 > 0:
        return np.inf
    return _last_alpha(model, universal)


def _has_exact_labels(model: Model) -> bool:
    """Whether each label reveals λ exactly, and so carries infinite information."""
    return model.channel.additive and model.channel.noiseless


def _last_alpha(model: Model, path: Curve) -> float:
    """Where a curve ends: α at its last finite node."""
    return float(alpha_of(model, path.table[1].take(np.array([-2])))[0])


class Graph(NamedTuple):
    """The information along a curve."""

    log_alpha: Array
    I: Array
    slope: Array  # dI/d(ln α) = α J/γ

    def at(self, log_alpha: Array) -> Array:
        """The least information that the curve has at each α."""
        return lower_envelope(*self, log_alpha)

    def alpha_at(self, level: float) -> float:
        """Where the information rises through `level`."""
        below = self.log_alpha[level > self.I].max(keepdims=True)
        above = self.log_alpha[level <= self.I].min(keepdims=True)
        return float(np.exp(find_root(lambda x: self.at(x) - level, below, above)[0]))


def _graph(model: Model, points: Points) -> Graph:
    alpha = alpha_of(model, points)
    if _has_exact_labels(model):  # J is -ψ_out plus a constant that is infinite, but the same in both phases
        J = -model.channel.psi(points.V, model.r_K)
    else:
        J = model.channel.information(points.V, model.r_K)
    with np.errstate(invalid="ignore", over="ignore"):  # at infinite α; such nodes are left out later
        slope = alpha * J / model.gamma
        return Graph(safe_log(alpha), points.cost + slope, slope)


def _first_crossing(model: Model, aligned: Curve, universal: Graph) -> float:
    """The least α at which the aligned curve's information falls below the universal one, or infinity."""

    def compare(points: Points) -> tuple[Array, Array, Array]:
        """ln α, the excess of I over the universal one, and the nodes after which that turns negative."""
        log_alpha, I, _ = _graph(model, points)
        excess = np.where(np.isfinite(I), I, np.nan) - universal.at(log_alpha)
        return log_alpha, excess, np.flatnonzero((excess[:-1] >= 0) & (excess[1:] < 0))

    crossings = [np.inf]
    for node in compare(aligned.table[1])[2]:  # a curve with several folds can cross more than once
        log_alpha, excess, nodes = compare(_close_up(aligned, node))
        crossings += [value_at_zero(excess, log_alpha, near=i) for i in nodes]
    return float(np.exp(min(crossings)))


@lru_cache(maxsize=256)
def _close_up(path: Curve, node: int) -> Points:
    """The curve in fine steps, from this node to the next."""
    t, _ = path.table
    return path.at(np.linspace(t[node], t[node + 1], 129))
