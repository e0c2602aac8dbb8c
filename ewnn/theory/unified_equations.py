"""The unified theory of Barbier et al. (arXiv:2505.24849), in the symbols of the chapter on Gaussian weights.

The units with read-out v have an overlap q_W(v) of their own. They feel each other through one number,

    c = (m - β)/mmse_S′(q̂_⋆),

the *coupling*, which is the factor of q_W(v) in the chapter's equation for q̂_W(v). The other symbols are
those of equations.py. Three files solve what this one states, from the inside out:

    unified_unit.py     given B and c, each unit minimises a function of its own overlap
    unified_search.py   given B, one equation then fixes c
    unified.py          the best solution at each B makes a curve, and α = B/A(V)
"""

import numpy as np

from ewnn._numerics.limits import product
from ewnn.model import Activation, Model, Prior
from ewnn.theory.denoising import MatrixDenoising
from ewnn.theory.equations import Array, denoising, error, label_precision, matrix_snr, unexplained

LEAST_BETA = 1e-300
_SMALL = 1e-5  # below this q̂_2/(1 + q̂_⋆) a difference in the snr cancels, and the midpoint rule takes over


class Units:
    """The hidden units, in *classes* of equal v². Each array has a column for each class.

    A row is one state of them all, so that many states can be tried at once.
    """

    def __init__(self, prior: Prior, v2: Array, shares: Array, qw_hat: Array) -> None:
        self.v2, self.shares, self.qw_hat = v2, shares, qw_hat
        self.qw, self.miss = prior.scalar_channel.overlap_and_mmse(qw_hat)  # q_W(v) = 2 ψ_W′(q̂_W(v))

    def mean(self, values: Array) -> Array:
        """E over v."""
        return product(self.shares, values).sum(axis=1)

    def beta(self) -> Array:
        """β = 1 - E v² q_W(v)²: what the overlaps leave unexplained of the matrix S."""
        return np.minimum(self.mean(self.v2 * unexplained(self.qw, self.miss)), 1)

    def gap(self, sigma: Activation) -> Array:
        """E v² [g(1) - g(q_W(v))]: what they leave unexplained of the higher orders."""
        return self.mean(self.v2 * sigma.remainder.gap(self.miss))


# The matrix S is seen twice: through the overlaps, at the snr q̂_⋆, and through the labels, at q̂_2.


def q_star(S: MatrixDenoising, beta: Array) -> Array:
    """q̂_⋆: the look at S that leaves the same error as the overlaps do, mmse_S(q̂_⋆) = β."""
    return S.equivalent_snr(np.maximum(beta, LEAST_BETA))


def matrix_error(S: MatrixDenoising, beta: Array, q2_hat: Array) -> Array:
    """m = mmse_S(q̂_⋆ + q̂_2), since the ratios of independent looks add."""
    star = q_star(S, beta)
    return beta * (S.mmse(star + q2_hat) / S.mmse(star))  # so written that m = β exactly at q̂_2 = 0


def matrix_cost(S: MatrixDenoising, beta: Array, m: Array, q2_hat: Array) -> Array:
    """ι(q̂_⋆ + q̂_2) - ι(q̂_⋆) - q̂_2 m/4: the cost of bringing the error on S from β down to m."""
    star = q_star(S, beta)
    by_difference = S.information(star + q2_hat) - S.information(star) - q2_hat * m / 4
    by_midpoint = q2_hat * (beta - m) / 8
    return np.where(q2_hat < _SMALL * (1 + star), by_midpoint, by_difference)


def coupling(S: MatrixDenoising, beta: Array, q2_hat: Array) -> Array:
    """c = (m - β)/mmse_S′(q̂_⋆). Here m - β is q̂_2 times the mean slope of mmse_S from q̂_⋆ to q̂_⋆ + q̂_2."""
    star = q_star(S, beta)
    # Far out mmse_S falls as 1/snr, so a ratio of its slopes is the same nearer by, where none underflows.
    nearer = np.minimum(1e100 / (1 + star), 1)
    start, step = nearer * star, nearer * q2_hat
    least_step = _SMALL * (1 + start)
    by_difference = (S.mmse(start + step) - S.mmse(start)) / np.maximum(step, least_step)
    by_midpoint = S.mmse_slope(start + step / 2)
    mean_slope = np.where(step < least_step, by_midpoint, by_difference)
    return q2_hat * (mean_slope / S.mmse_slope(start))


# One unit


def pull(sigma: Activation, qw: Array, miss: Array, c: Array | float, B: Array | float) -> Array:
    """c q_W + B g′(q_W), which is γ q̂_W(v)/v². The data show a unit through S and the higher orders."""
    return c * qw + product(B, sigma.remainder.slope(qw, miss))


def loss(sigma: Activation, qw: Array, miss: Array, c: Array | float, B: Array | float) -> Array:
    """What a unit has yet to learn. Its share of γ I is γ Γ_W + v² × this, whose slope in q_W is -pull/2."""
    return c * unexplained(qw, miss) / 4 + B * sigma.remainder.gap(miss) / 2


# All together


def system(
    model: Model, alpha: Array, m: Array, units: Units, m1: Array | float = 0.0
) -> tuple[Array, Array, Array]:
    """One round of the saddle-point equations. From m and the units it gives B, and the new m and q̂_W(v)."""
    sigma, S = model.activation, denoising(model)
    V = error(sigma, m, units.gap(sigma), m1)
    B = label_precision(model, alpha, V)
    q2_hat = matrix_snr(sigma, B)
    beta = units.beta()
    c = coupling(S, beta, q2_hat)
    new_m = matrix_error(S, beta, q2_hat)
    new_qw_hat = product(units.v2, pull(sigma, units.qw, units.miss, c[:, None], B[:, None])) / model.gamma
    return B, new_m, new_qw_hat
