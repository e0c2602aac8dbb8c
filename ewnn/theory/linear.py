"""The Hermite order 1, which is learnt from n ∝ d samples: Remark G.1."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ewnn import _checks
from ewnn._numerics.limits import LOG_MAX, product, safe_log, saturation
from ewnn._numerics.roots import find_root, require_room
from ewnn.model import Activation, Model, check_model
from ewnn.model.inputs import Covariance
from ewnn.theory.correlated import require_spread
from ewnn.theory.equations import Array, error, gaussian_mmse, label_precision


def linear_term(
    sigma: Activation, covariance: Covariance, d: int, B: Array, miss: Array
) -> tuple[Array, Array]:
    """What the order 1 adds at finite d: its error m1, and its cost in units of d²."""
    q1_hat = product(d * sigma.mu1**2, B)
    # What is known of W is known of S_1 = Wᵀv/√k too: a look at it, of snr q_W/(1 - q_W). That leaves each
    # direction this variance, which is 1 - q_W for white inputs.
    c, p = covariance.atoms
    miss, q1_hat = miss[..., None], q1_hat[..., None]
    variance = c * miss / (c + (1 - c) * miss)
    m1 = gaussian_mmse(variance, q1_hat)
    cost_of_an_entry = (np.log1p(product(q1_hat, variance)) - product(q1_hat, m1)) / 2
    return m1 @ p, cost_of_an_entry @ p / d


def linear_error(covariance: Covariance, q1_hat: Array) -> Array:
    """m1 = E c/(1 + q̂_1 c), when nothing else is known of S_1."""
    c, p = covariance.atoms
    return gaussian_mmse(c, np.asarray(q1_hat)[..., None]) @ p


class LinearSolution(NamedTuple):
    """The overlap on the linear term, its conjugate, and the error on λ, each in the shape of `alpha1`."""

    alpha1: float | Array
    q1: float | Array
    q1_hat: float | Array
    mmse: float | Array


def linear_regime(model: Model, alpha1: ArrayLike) -> LinearSolution:
    """The student at n = `alpha1` × d samples, which learns the linear term alone: (116) and (117)."""
    check_model(model)
    rate = _checks.array("alpha1", alpha1, low=0)
    require_room(rate.size, "alpha1")
    require_spread(model.covariance, None)
    sigma = model.activation

    def error_at(q1_hat: Array) -> Array:
        return error(sigma, m=1.0, gap=sigma.g1, m1=linear_error(model.covariance, q1_hat))

    def update(q1_hat: Array, rate: Array) -> Array:
        return label_precision(model, rate * sigma.mu1**2, error_at(q1_hat))

    def excess(log_q1_hat: Array, rate: Array) -> Array:
        return log_q1_hat - safe_log(update(np.exp(log_q1_hat), rate))

    limit = np.full(rate.shape, LOG_MAX)
    q1_hat = update(np.exp(find_root(excess, -limit, limit, rate)), rate)
    runs_away = excess(limit, rate) < 0  # a noise-free linear teacher is learnt exactly
    q1_hat = np.where(runs_away, np.inf, q1_hat)
    c, p = model.covariance.atoms
    q1 = saturation(q1_hat[..., None] * c) @ (p * c)
    return LinearSolution(rate[()], q1[()], q1_hat[()], error_at(q1_hat)[()])
