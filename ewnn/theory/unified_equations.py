"""The unified theory of Barbier et al. (arXiv:2505.24849), in the symbols of the chapter on Gaussian weights.

Each read-out v has its own overlap. So `qw` and `qw_hat` are arrays here, with an entry for each of
``model.readout.values``. The solver in unified.py is tested against these functions.
"""

import numpy as np

from ewnn._numerics.roots import find_root
from ewnn.model import Model
from ewnn.theory.denoising import MatrixDenoising
from ewnn.theory.equations import Array, denoising, label_precision, matrix_snr, weight_cost


def unexplained(model: Model, qw: Array) -> Array:
    """β = 1 - E v² q_W(v)²."""
    v, probabilities = model.readout.values, model.readout.probabilities
    return (v**2 * (1 - qw**2)) @ probabilities


def equivalent_snr(S: MatrixDenoising, beta: Array) -> Array:
    """q̂_⋆: the look at S that leaves the same error as the overlaps do, mmse_S(q̂_⋆) = β."""
    # No signal is harder to denoise than a Gaussian one, so q̂_⋆ is below 1/β.
    return find_root(lambda snr: S.mmse(snr) / beta - 1, np.zeros_like(beta), 1 / beta)


def error(model: Model, m: Array, qw: Array) -> Array:
    """V = μ2² m/2 + E v² [g(1) - g(q_W(v))]."""
    sigma, v = model.activation, model.readout.values
    return sigma.mu2**2 * m / 2 + (v**2 * sigma.g_gap(1 - qw)) @ model.readout.probabilities


def system(
    model: Model, alpha: Array, qw: Array, qw_hat: Array, m: Array, q2_hat: Array
) -> tuple[Array, Array, Array, Array]:
    """The right-hand sides of the saddle-point equations for q_W(v), q̂_W(v), m and q̂_2."""
    sigma, v, S = model.activation, model.readout.values, denoising(model)
    beta = unexplained(model, qw)
    q_star = equivalent_snr(S, beta)
    B = label_precision(model, alpha, error(model, m, qw))
    coupling = (m - beta) / S.mmse_slope(q_star)  # all that one unit feels of the others
    new_qw = model.prior.overlap(qw_hat)
    new_qw_hat = v**2 * (coupling * qw + B * sigma.g_prime(qw)) / model.gamma
    new_m = S.mmse(q_star + q2_hat)  # the ratios of independent looks add
    new_q2_hat = matrix_snr(sigma, B)
    return new_qw, new_qw_hat, new_m, new_q2_hat


def information(model: Model, alpha: Array, qw: Array, qw_hat: Array, m: Array, q2_hat: Array) -> Array:
    """I per weight, which is stationary at a solution of the system."""
    S = denoising(model)
    q_star = equivalent_snr(S, unexplained(model, qw))
    J = model.channel.information(error(model, m, qw), model.r_K)
    of_weights = weight_cost(model.prior, 1 - qw, qw_hat) @ model.readout.probabilities
    of_matrix = S.information(q_star + q2_hat) - S.information(q_star) - q2_hat * m / 4
    return of_weights + (alpha * J + of_matrix) / model.gamma
