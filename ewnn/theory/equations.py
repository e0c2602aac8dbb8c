"""The paper's equations, in the book's symbols. Numbers in parentheses are the paper's.

    qw      q_W, the overlap of a student's weights with the teacher's
    miss    1 - q_W. The solver carries it beside q_W, which soon rounds to 1
    m       r_2 - q_2, the error on the matrix S
    V       the error on the output λ
    qw_hat  q̂_W, the signal-to-noise ratio at which the data show one weight
    q2_hat  q̂_2, the same for S
    A, J    the precision of one label, and its information; both depend on V
    B       α A(V), the precision of all the labels together
    r_K     the variance of λ. A and J depend on it too, unless the noise is additive

`sigma.remainder` is the function g: `gap(miss)` is g(1) - g(q_W), and `slope` is g′. Each function here takes
numbers or arrays. `product(a, b)` is a·b, with 0·∞ = 0.

`solve` does not iterate the two systems below. curves.py traces them, inverting `weight_snr`, and branch.py
inverts `label_precision`. The tests put its solutions back into them.
"""

import numpy as np

from ewnn._numerics.limits import product
from ewnn.model import Activation, Model, Prior
from ewnn.theory.denoising import MatrixDenoising

Array = np.ndarray

# What the order parameters mean


def error(sigma: Activation, m: Array, miss: Array) -> Array:
    """V = μ2² m/2 + g(1) - g(q_W), from (7). At q_W = 0 it is (84)."""
    return sigma.mu2**2 * m / 2 + sigma.remainder.gap(miss)


def label_precision(model: Model, alpha: Array, V: Array) -> Array:
    """B = α A(V). For Gaussian noise it is α/(Δ + V), as in (90) and (103)."""
    return product(alpha, model.channel.precision(V, model.r_K))


def matrix_snr(sigma: Activation, B: Array) -> Array:
    """q̂_2 = μ2² B, in both phases: the labels show S through the Hermite order 2."""
    return product(sigma.mu2**2, B)


def unexplained(qw: Array, miss: Array) -> Array:
    """β = 1 - q_W²: the share of an entry of S that the overlap leaves unknown."""
    return miss * (1 + qw)


def gaussian_mmse(variance: Array, snr: Array) -> Array:
    """The error left on a Gaussian signal that is seen through noise."""
    return variance / (1 + product(snr, variance))


def weight_snr(sigma: Activation, gamma: float, qw: Array, miss: Array, B: Array) -> Array:
    """q̂_W of (102). The data show a weight by two routes, and both are closed at q_W = 0."""
    q2_hat = matrix_snr(sigma, B)  # by its own line of (102)
    beta = unexplained(qw, miss)
    through_order_2 = q2_hat * qw / (1 + q2_hat * beta)
    through_higher_orders = B * sigma.remainder.slope(qw, miss)  # B g′(q_W)
    return (through_order_2 + through_higher_orders) / gamma


# What they cost, in nats. The book's Γ is the maximum over the conjugate, which a solution's own attains.


def universal_cost(problem: MatrixDenoising, m: Array, q2_hat: Array) -> Array:
    """Γ = ι(q̂_2) - q̂_2 m/4: the cost of knowing S to within m, if only its spectrum is known beforehand."""
    return problem.information(q2_hat) - product(q2_hat, m) / 4


def gaussian_cost(beta: Array, m: Array, q2_hat: Array) -> Array:
    """Γ_β: the same cost, if what is unknown of S is independent Gaussians of variance β, as in (26)."""
    return (np.log1p(product(q2_hat, beta)) - product(q2_hat, m)) / 4


def weight_cost(prior: Prior, miss: Array, qw_hat: Array) -> Array:
    """Γ_W = i_W(q̂_W) - q̂_W (1 - q_W)/2: the cost of aligning one weight with the teacher's."""
    return prior.scalar_channel.information(qw_hat) - product(qw_hat, miss) / 2


# The two phases. A *system* returns the right-hand sides of its equations, so a solution comes back
# unchanged.


def universal_system(model: Model, alpha: Array, m: Array, q2_hat: Array) -> tuple[Array, Array]:
    """(89), for m and q̂_2."""
    V = error(model.activation, m, miss=np.ones_like(m))  # q_W = 0
    B = label_precision(model, alpha, V)
    new_m = denoising(model).mmse(q2_hat)
    new_q2_hat = matrix_snr(model.activation, B)
    return new_m, new_q2_hat


def universal_free_entropy(model: Model, alpha: Array, m: Array, q2_hat: Array) -> Array:
    """f_uni of (85), which is stationary at a solution of (89)."""
    V = error(model.activation, m, miss=np.ones_like(m))  # q_W = 0
    psi_out = model.channel.psi(V, model.r_K)
    return psi_out - universal_cost(denoising(model), m, q2_hat) / alpha


def universal_information(model: Model, alpha: Array, m: Array, q2_hat: Array) -> Array:
    """I_uni of (86), per weight."""
    V = error(model.activation, m, miss=np.ones_like(m))  # q_W = 0
    J = model.channel.information(V, model.r_K)
    return (alpha * J + universal_cost(denoising(model), m, q2_hat)) / model.gamma


def specialisation_system(
    model: Model, alpha: Array, qw: Array, qw_hat: Array, m: Array, q2_hat: Array
) -> tuple[Array, Array, Array, Array]:
    """(102), for q_W, q̂_W, m and q̂_2."""
    sigma, miss = model.activation, 1 - qw
    V = error(sigma, m, miss)
    B = label_precision(model, alpha, V)
    new_qw = model.prior.overlap(qw_hat)  # E w⁰⟨w⟩ of (101)
    new_qw_hat = weight_snr(sigma, model.gamma, qw, miss, B)
    new_m = gaussian_mmse(unexplained(qw, miss), q2_hat)  # β/(1 + q̂_2 β)
    new_q2_hat = matrix_snr(sigma, B)
    return new_qw, new_qw_hat, new_m, new_q2_hat


def specialisation_free_entropy(
    model: Model, alpha: Array, qw: Array, qw_hat: Array, m: Array, q2_hat: Array
) -> Array:
    """f_sp of (98), which is stationary at a solution of (102)."""
    V = error(model.activation, m, 1 - qw)
    psi_out = model.channel.psi(V, model.r_K)
    of_weights = model.prior.psi(qw_hat) - qw * qw_hat / 2  # which is -Γ_W
    of_matrix = -gaussian_cost(unexplained(qw, 1 - qw), m, q2_hat)
    return psi_out + (model.gamma * of_weights + of_matrix) / alpha


def specialisation_information(
    model: Model, alpha: Array, qw: Array, qw_hat: Array, m: Array, q2_hat: Array
) -> Array:
    """I_sp of (100), per weight."""
    V = error(model.activation, m, 1 - qw)
    J = model.channel.information(V, model.r_K)
    of_weights = weight_cost(model.prior, 1 - qw, qw_hat)
    of_matrix = gaussian_cost(unexplained(qw, 1 - qw), m, q2_hat)
    return of_weights + (alpha * J + of_matrix) / model.gamma


def denoising(model: Model) -> MatrixDenoising:
    """The model's denoising problem (81), which has mmse_S and ι."""
    return MatrixDenoising(model.gamma, readout=model.readout)
