"""Ridge regression on the same features: where GAMP with Wiener's filter ends, found without its assumptions.

The rows of a real table differ too much in leverage for one Onsager term. Conjugate gradients do not mind.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ewnn.gamp.quadratic import UNIT, Quadratic
from ewnn.gamp.whitened import Whitened

Array = np.ndarray

_STEPS = 12  # of conjugate gradients for each prior, from the solution for the last


class Ratios(NamedTuple):
    """The prior variances of the linear and the quadratic term, over the variance of the noise."""

    linear: float
    quadratic: float


def ridge_path(Z: Whitened, y: Array, path: list[Ratios]) -> Iterator[Quadratic]:
    """The most probable predictor under each prior in turn. Along the axes its variances go as `Z.c`."""
    fit = Quadratic(UNIT, float(y.mean()), np.zeros(Z.d), np.zeros((Z.d, Z.d)))
    for ratios in path:
        fit = _improved(fit, Z, y, ratios)
        yield fit


def _improved(fit: Quadratic, Z: Whitened, y: Array, ratios: Ratios) -> Quadratic:
    from scipy.sparse.linalg import LinearOperator, cg

    n, d, c, has_S = Z.n, Z.d, Z.c, ratios.quadratic > 0
    of_S = np.outer(c, c).ravel() if has_S else np.empty(0)
    # The unknowns are b, S_1 and S in a row. Each has a precision from its prior, and about this one from Z.
    from_prior = np.concatenate([[0], 1 / (ratios.linear * c), d / (2 * ratios.quadratic * of_S)])
    from_data = n * np.concatenate([[1], np.full(d, 1 / d), np.full(of_S.size, 1 / (2 * d))])

    def unpacked(theta: Array) -> Quadratic:
        return Quadratic(UNIT, theta[0], theta[1 : 1 + d], theta[1 + d :].reshape(d, d) if has_S else fit.S)

    def pooled(residuals: Array) -> Array:
        """Σ residual × ∂λ/∂θ."""
        sum_z, sum_M = Z.sums(residuals, second=has_S)
        return np.concatenate([[residuals.sum()], sum_z / np.sqrt(d), sum_M.ravel()[: of_S.size] / 2])

    # n samples can pin down only n unknowns. The others stay with their prior, and so must not be rescaled.
    pinned = from_data[1:] / from_prior[1:]
    least = np.sort(pinned)[-n] if pinned.size > n else 0.0
    scaling = 1 / (max(least, 1) * from_prior + from_data)

    shape = (scaling.size, scaling.size)
    normal = LinearOperator(
        shape, lambda theta: from_prior * theta + pooled(Z.outputs(unpacked(theta))), dtype=float
    )
    scale = LinearOperator(shape, lambda theta: scaling * theta, dtype=float)
    theta = np.concatenate([[fit.b], fit.S1, fit.S.ravel()[: of_S.size]])
    # Solving for the change alone lets float32's rounding shrink with it.
    pull = pooled(y - Z.outputs(fit)) - from_prior * theta
    return unpacked(theta + cg(normal, pull, M=scale, rtol=1e-2, maxiter=_STEPS)[0])
