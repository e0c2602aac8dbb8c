"""The limits of the correction for finite d, which linear.py derives. It is only a first term in 1/k."""

from functools import lru_cache

import numpy as np

from ewnn.model import Model
from ewnn.theory.contest import Contest, choose
from ewnn.theory.curves import Points
from ewnn.theory.equations import Array, information


def within_entropy(model: Model, points: Points, alpha: Array) -> Points:
    """Hold the information to the prior's entropy, which bounds it at any d (Remark D.1).

    The correction leaves the equation for q̂_W as it is. So its solutions are not quite the minima of the
    information, and near q_W = 1 they overshoot by a term of order 1/k.
    """
    of_labels = information(model, alpha, points.V, cost=np.zeros(alpha.shape))
    room = model.prior.entropy - np.where(np.isfinite(of_labels), of_labels, 0)
    return points._replace(cost=np.minimum(points.cost, room))


@lru_cache(maxsize=64)
def _whole_curve(model: Model, contest: Contest, d: int) -> tuple[Array, Points]:
    alpha = np.geomspace(1e-4, 1e4, 129)
    return alpha, within_entropy(model, choose(model, alpha, contest, d).points, alpha)


def require_sound(model: Model, contest: Contest, d: int, points: Points, alpha: Array) -> None:
    """More data never raise the optimal error, nor lower the information. Only a failed correction can."""
    other_alpha, others = _whole_curve(model, contest, d)
    every_alpha = np.append(alpha, other_alpha)
    order = np.argsort(every_alpha, kind="stable")
    both = Points(*np.hstack([points, others])).take(order)
    I = information(model, every_alpha[order], both.V, both.cost)

    error_rose = np.minimum.accumulate(both.V) * (1 + 1e-6) < both.V
    information_fell = np.maximum.accumulate(I) * (1 - 1e-6) > I
    impossible = model.prior.entropy * (1 + 1e-6) < I  # noise-free labels can make it infinite
    harmed = order[error_rose | information_fell | impossible]
    if (asked := harmed[harmed < alpha.size]).size:
        raise ValueError(
            f"the correction for d = {d} is out of its range near alpha = {alpha[asked[0]]:.4g}: it lets "
            "more data raise the error, or gives an impossible information. It is a first term in 1/k, "
            f"and k is {model.gamma * d:g}. Leave out d, or choose a larger one"
        )
