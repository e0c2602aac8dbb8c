"""Ridge regression with the best quadratic kernel: the baseline of the book's first chapter."""

import warnings

import numpy as np

from ewnn._checks import ConvergenceWarning
from ewnn.gamp.quadratic import Quadratic, weighted_sums
from ewnn.model import Data, Model
from ewnn.model.student import admit

Array = np.ndarray

_TOLERANCE = 1e-4  # on the gradient, against its first size; float32 allows little better
_FREE = 1e-4  # the penalty on the constant and on the trace of S, as a share of the usual one


def ridge(model: Model, data: Data, noise: float) -> tuple[Quadratic, bool]:
    """The most probable b, S_1 and S if their entries were Gaussian, and whether the solver converged.

    The features are never formed. Conjugate gradients need only predictions, and sums of residuals.
    """
    from scipy.sparse.linalg import LinearOperator, cg

    data = admit(model, data)
    sigma, d, X = model.activation, data.d, data.X
    # The orders 3 and up act as more noise. Some is needed for the problem to have one solution.
    T = max(noise + sigma.g1, 1e-4 * model.r_K)
    # Each coefficient is written as a standard normal θ, times the prior's standard deviation.
    b_scale, S_scale, trace_scale = np.sqrt([model.r_K / _FREE, 2 / d, 1 / (_FREE * d)])

    def predictor(theta: Array) -> Quadratic:
        S = S_scale * theta[2 + d :].reshape(d, d) + trace_scale * theta[1] * np.eye(d)
        return Quadratic(sigma, b_scale * theta[0], theta[2 : 2 + d], S)

    def pooled(residuals: Array) -> Array:
        """Σ residual × ∂λ/∂θ."""
        sum_x, sum_M = weighted_sums(X, residuals)
        on_S = sigma.mu2 / 2 * sum_M
        pair = [b_scale * residuals.sum(), trace_scale * on_S.trace()]
        return np.concatenate([pair, sigma.mu1 / np.sqrt(d) * sum_x, S_scale * on_S.ravel()])

    # The variance of each feature ∂λ/∂θ. With it, the equations become nearly the identity.
    of_pair = [b_scale**2, (sigma.mu2 * trace_scale) ** 2 / 2]
    variances = np.concatenate([of_pair, np.full(d, sigma.mu1**2 / d), np.full(d * d, (sigma.mu2 / d) ** 2)])
    scale = 1 / np.sqrt(T + data.n * variances)

    def normal_equations(scaled: Array) -> Array:
        theta = scale * scaled
        return scale * (T * theta + pooled(predictor(theta)(X)))

    mean = data.y.mean()
    matrix = LinearOperator((scale.size, scale.size), normal_equations, dtype=float)
    solution, unfinished = cg(matrix, scale * pooled(data.y - mean), rtol=_TOLERANCE, maxiter=2000)
    if unfinished:
        warnings.warn("the kernel's linear equations did not converge", ConvergenceWarning, stacklevel=2)
    best = predictor(scale * solution)
    return best._replace(b=best.b + mean), not unfinished
