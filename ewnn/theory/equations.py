"""The paper's equations, in the book's symbols. Numbers in parentheses are the paper's.

    qw      q_W, the overlap of a student's weights with the teacher's
    miss    1 - q_W. The solver carries it beside q_W, which soon rounds to 1
    m       r_2 - q_2, the error on the matrix S
    m1      the error on the linear term, which is 0 for infinite d
    gap     g(1) - g(q_W), the error on the Hermite orders 3 and up
    V       the error on the output λ
    qw_hat  q̂_W, the signal-to-noise ratio at which the data show one weight
    q2_hat  q̂_2, the same for S
    A, J    the precision of one label, and its information; both depend on V
    B       α A(V), the precision of all the labels together
    r_K     the variance of λ. A and J depend on it too, unless the noise is additive

`sigma.remainder` is the function g: `gap(miss)` is g(1) - g(q_W), and `slope` is g′. Each function here takes
numbers or arrays. `product(a, b)` is a·b, with 0·∞ = 0.

`solve` does not iterate the two systems below. curves.py traces them, inverting `weight_snr`, and branch.py
inverts `label_precision`. Each solution is then put back into its system, and refused unless it returns.
"""

import numpy as np

from ewnn._numerics.limits import product
from ewnn.model import Activation, Model, Prior, Readout
from ewnn.model.inputs import Covariance
from ewnn.theory.denoising import MatrixDenoising

Array = np.ndarray

# What the order parameters mean


def error(sigma: Activation, m: Array | float, gap: Array | float, m1: Array | float = 0.0) -> Array:
    """V of (7), as the sum of the errors on the Hermite orders 1, 2, and 3 and up. At q_W = 0 it is (84)."""
    return np.asarray(sigma.mu1**2 * m1 + sigma.mu2**2 * m / 2 + gap)


def label_precision(model: Model, alpha: Array, V: Array) -> Array:
    """B = α A(V). For Gaussian noise it is α/(Δ + V), as in (90) and (103)."""
    return product(alpha, model.channel.precision(V, model.r_K))


def matrix_snr(sigma: Activation, B: Array) -> Array:
    """q̂_2 = μ2² B, in both phases: the labels show S through the Hermite order 2."""
    return product(sigma.mu2**2, B)


def unexplained(qw: Array, miss: Array) -> Array:
    """β = 1 - q_W²: the share of an entry of S that the overlap leaves unknown."""
    return miss * (1 + qw)


def gaussian_mmse(variance: Array | float, snr: Array | float) -> Array:
    """The error left on a Gaussian signal that is seen through noise."""
    return np.asarray(variance / (1 + product(snr, variance)))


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


# What they are worth. With the cost Γ/γ these are (85) and (86), and with Γ_W + Γ_β/γ, (98) and (100).


def information(model: Model, alpha: Array, V: Array, cost: Array) -> Array:
    """I = cost + α J(V)/γ, per weight."""
    J = model.channel.information(V, model.r_K)
    return cost + product(alpha / model.gamma, J)


def free_entropy(model: Model, alpha: Array, V: Array, cost: Array) -> Array:
    """f = ψ_out - γ cost/α, per sample."""
    psi_out = model.channel.psi(V, model.r_K)
    has_cost = (alpha > 0) & np.isfinite(psi_out)  # cost/α is 0 without data, and lost beside an infinity
    return psi_out - model.gamma * np.divide(cost, alpha, out=np.zeros(np.shape(has_cost)), where=has_cost)


# The two phases. A *system* makes one round of its equations, from which a solution comes back unchanged.


def universal_system(model: Model, alpha: Array, m: Array, m1: Array | float = 0.0) -> tuple[Array, Array]:
    """(89). From m it gives B, and the new m."""
    sigma = model.activation
    V = error(sigma, m, sigma.g1, m1)  # at q_W = 0, the gap is g(1)
    B = label_precision(model, alpha, V)
    q2_hat = matrix_snr(sigma, B)
    return B, denoising(model).mmse(q2_hat)


def specialisation_system(
    model: Model, alpha: Array, m: Array, qw_hat: Array, m1: Array | float = 0.0
) -> tuple[Array, Array, Array]:
    """(102). From m and q̂_W it gives B, and the new m and q̂_W."""
    sigma = model.activation
    qw, miss = model.prior.scalar_channel.overlap_and_mmse(qw_hat)  # E w⁰⟨w⟩ of (101)
    V = error(sigma, m, sigma.remainder.gap(miss), m1)
    B = label_precision(model, alpha, V)
    q2_hat = matrix_snr(sigma, B)
    new_m = gaussian_mmse(unexplained(qw, miss), q2_hat)
    new_qw_hat = weight_snr(sigma, model.gamma, qw, miss, B)
    return B, new_m, new_qw_hat


def denoising(model: Model) -> MatrixDenoising:
    """The model's denoising problem (81), which has mmse_S and ι."""
    return denoising_of(model.activation, model.gamma, model.readout, model.covariance)


def denoising_of(
    sigma: Activation, gamma: float, readout: Readout, covariance: Covariance
) -> MatrixDenoising:
    """If μ2 = 0 the labels never show S, so it does not matter what the covariance makes of it."""
    return MatrixDenoising(gamma, readout=readout, covariance=covariance if sigma.mu2 else "white")
