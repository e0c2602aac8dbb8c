"""The choice among the solutions at a given α: Results 3.1 and 3.2."""

import warnings
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ewnn import _checks
from ewnn._numerics.limits import product
from ewnn.model import Model
from ewnn.theory.branch import free_entropy, information, pieces
from ewnn.theory.curves import PAPER_CURVES, AlignedCurve, Curve, Points, UnalignedCurve, UniversalCurve
from ewnn.theory.equations import Array
from ewnn.theory.solution import Found, Solution, describe, describe_piece
from ewnn.theory.unified import InformedUnifiedCurve, UnifiedCurve

ALPHA_MAX = 1e4


class Contest(NamedTuple):
    """The curves whose solutions compete. The one of least information wins, and on a tie the earlier one."""

    curves: tuple[type[Curve], ...]
    informed: bool = False  # if so, the largest overlap wins, as for a chain that starts at the teacher


THEORIES = {
    "paper": {
        # The solution q_W = 0 of (102) never beats the universal one, so it is left out.
        "equilibrium": Contest((UniversalCurve, AlignedCurve)),
        "universal": Contest((UniversalCurve,)),
        "specialisation": Contest((AlignedCurve, UnalignedCurve)),
        "specialization": Contest((AlignedCurve, UnalignedCurve)),
        "informed": Contest((UniversalCurve, AlignedCurve), informed=True),
    },
    "unified": {
        "equilibrium": Contest((UnifiedCurve,)),
        "universal": Contest((UniversalCurve,)),
        "informed": Contest((InformedUnifiedCurve,), informed=True),
    },
}


def solve(
    model: Model, alpha: ArrayLike, *, phase: str = "equilibrium", d: int | None = None, theory: str = "paper"
) -> Solution:
    """The Bayes-optimal student at n = α d² samples: Results 3.1 and 3.2.

    Parameters
    ----------
    model
        With γ from 0.01 to 100, and Δ from 0 to 1e4.
    alpha
        A number or an array, from 0 to 1e4.
    phase
        "equilibrium": the solution of least information, (5), universal on a tie.
        "universal": the solution of (89).
        "specialisation": the solution of (102) of least information, which may have q_W = 0.
        "informed": the stable solution of largest q_W, or the universal one if none has q_W > 0. A chain
        started at the teacher follows it wherever its error is below the universal one.
    d
        Add the error that is left on the linear term at this input dimension (after Remark G.1). A warning
        says so if that correction breaks down.
    theory
        "paper", or "unified" for the authors' follow-up (arXiv:2505.24849): one system in place of the two,
        in which each size of read-out has its own overlap `Q`. It has no phase "specialisation".
    """
    alpha = _checks.array("alpha", alpha, low=0, high=ALPHA_MAX)
    theory = _checks.choice("theory", theory, THEORIES)
    what = "phase" if theory == "paper" else "phase of the unified theory"
    phase = _checks.choice(what, phase, THEORIES[theory])
    d = None if d is None else _checks.integer("d", d, low=1)

    contest = THEORIES[theory][phase]
    found = choose(model, alpha.ravel(), contest, d)
    if d is not None and phase != "universal" and model.activation.mu1 != 0:
        found = found._replace(points=_within_entropy(model, found.points, alpha.ravel()))
        if phase == "equilibrium":
            _warn_if_data_do_harm(model, contest, d, found.points, alpha.ravel())
    return describe(model, found, alpha)


def choose(model: Model, alpha: Array, contest: Contest, d: int | None = None) -> Found:
    """The winner of a contest at each α. Falling pieces are left out; an unstable q_W = 0 just loses."""
    entrants = [piece for kind in contest.curves for piece in pieces(kind, model, d) if piece.rising]
    winner = np.zeros(alpha.shape, int)
    fields = np.full((len(Points._fields), alpha.size), np.nan)
    best_ranks: list[tuple[float, ...]] = [(np.inf,)] * alpha.size
    for i, piece in enumerate(entrants):
        covered = np.flatnonzero(piece.covers(alpha))
        if not covered.size:
            continue
        points = piece.at(alpha[covered])
        ranks = _ranks(model, points, alpha[covered], contest.informed)
        wins = np.array([rank < best_ranks[j] for j, rank in zip(covered, ranks, strict=True)])
        for j, rank in zip(covered, ranks, strict=True):
            best_ranks[j] = min(best_ranks[j], rank)
        winner[covered[wins]] = i
        fields[:, covered[wins]] = points.take(wins)
    return Found(Points(*fields), entrants, winner)


def _ranks(model: Model, points: Points, alpha: Array, informed: bool) -> list[tuple[float, ...]]:
    """For each solution (-q̂_W if informed, I, -f), compared in that order. The least wins."""
    alignment = points.qw_hat if informed else np.zeros(alpha.shape)
    I = information(model, points, alpha)
    # Where noise-free labels make every I infinite, the free entropy still tells the solutions apart.
    f = np.where(np.isinf(I), free_entropy(model, points, alpha), 0)
    return list(zip(np.negative(alignment).tolist(), I.tolist(), (-f).tolist(), strict=True))


def _within_entropy(model: Model, points: Points, alpha: Array) -> Points:
    """Hold the information to the prior's entropy, which bounds it at any d (Remark D.1).

    The correction for finite d leaves the equation for q̂_W as it is. So its solutions are not quite the
    minima of the information, and near q_W = 1 they overshoot by a term of order 1/k.
    """
    of_labels = product(alpha / model.gamma, model.channel.information(points.V, model.r_K))
    room = model.prior.entropy - np.where(np.isfinite(of_labels), of_labels, 0)
    return points._replace(cost=np.minimum(points.cost, room))


@lru_cache(maxsize=64)
def _whole_curve(model: Model, contest: Contest, d: int) -> tuple[Array, Points]:
    alpha = np.geomspace(1e-4, ALPHA_MAX, 129)
    return alpha, _within_entropy(model, choose(model, alpha, contest, d).points, alpha)


def _warn_if_data_do_harm(model: Model, contest: Contest, d: int, points: Points, alpha: Array) -> None:
    """More data never raise the optimal error, nor lower the information. Only a failed correction can."""
    other_alpha, others = _whole_curve(model, contest, d)
    order = np.argsort(np.append(alpha, other_alpha), kind="stable")
    V = np.append(points.V, others.V)[order]
    I = np.append(information(model, points, alpha), information(model, others, other_alpha))[order]
    harmed = (np.minimum.accumulate(V) * (1 + 1e-6) < V) | (np.maximum.accumulate(I) * (1 - 1e-6) > I)
    harmed |= model.prior.entropy * (1 + 1e-6) < I  # noise-free labels can make it infinite
    if (asked := order[harmed & (order < alpha.size)]).size:
        warnings.warn(
            f"the correction for d = {d} is out of its range near alpha = {alpha[asked[0]]:.4g}: it lets "
            "more data raise the error, or gives an impossible information. It is a first term in 1/k, "
            f"and k is {model.gamma * d:g}",
            stacklevel=3,
        )


def fixed_points(model: Model, alpha: float) -> list[Solution]:
    """Every solution of (89) and (102) at one α: the universal one, then the others by increasing q_W."""
    at = np.array(_checks.number("alpha", alpha, low=0, high=ALPHA_MAX))
    every_piece = (piece for kind in PAPER_CURVES for piece in pieces(kind, model))
    return [describe_piece(piece, at) for piece in every_piece if piece.covers(at)]


def caveat(model: Model, theory: str) -> str | None:
    """What a reader of this theory's results should know, if it does not suit the model."""
    if theory == "paper" and not model.readout.has_one_size:
        return (
            "The paper's theory gives all units one overlap, which is only an approximation for read-outs of "
            "unequal size. The unified theory gives each size its own."
        )
    return None
