"""Covariances of hidden units whose rows have unequal norms, so that each has a Hermite series of its own."""

from typing import NamedTuple

import numpy as np

from ewnn._notices import if_slow
from ewnn._numerics.hermite import ORDER, project
from ewnn._numerics.quadrature import Function, correlated_mean, normal_panels

_TOLERANCE = 1e-9  # on a covariance, over the two standard deviations
_MEAN_TOLERANCE = 1e-7  # on its mean over all pairs, where there are too many to integrate each
_USUAL_ORDER = 64  # enough for any correlation up to 0.72


class Layer(NamedTuple):
    """The functions z -> sigma(norm × z) of a standard normal, one for each norm."""

    sigma: Function
    cuts: np.ndarray
    degree: int  # of sigma if it is a polynomial, and otherwise ORDER
    norms: np.ndarray

    def expand(self, order: int) -> tuple[np.ndarray, np.ndarray]:
        """The amplitudes up to `order`, as (l, unit), and the variance that each unit has beyond them."""
        norms = self.norms[:, None]
        z, weights = normal_panels(self.cuts / norms, 12, 32)
        values = self.sigma(norms * z)
        amplitudes = project(weights * values, z, order)
        beyond = (values**2 * weights).sum(axis=1) - (amplitudes**2).sum(axis=0)  # Parseval's identity
        return amplitudes, np.maximum(beyond, 0)


def covariances(a: Layer, b: Layer, correlation: np.ndarray) -> np.ndarray:
    """The covariance of each unit of `a` with each of `b`: by the series, or else by quadrature."""
    degree = min(a.degree, b.degree)
    for order in (min(_USUAL_ORDER, degree), degree):
        left, left_beyond = a.expand(order)
        right, right_beyond = b.expand(order)
        # By Cauchy and Schwarz, the terms left out add up to no more than this.
        left_out = np.sqrt(np.outer(left_beyond, right_beyond)) * np.abs(correlation) ** (order + 1)
        scale = np.outer(_deviations(left, left_beyond), _deviations(right, right_beyond))
        unsure = np.argwhere((left_out > _TOLERANCE * scale) & (order < degree or degree == ORDER))
        if len(unsure) <= 100 + sum(correlation.shape):  # else a longer series is cheaper than quadratures
            break
    else:  # at very small d, a large share of the pairs are nearly parallel
        unsure = unsure[np.argsort(left_out[*unsure.T])]
        unsure = unsure[np.cumsum(left_out[*unsure.T]) > _MEAN_TOLERANCE * scale.sum()]

    total = np.zeros(correlation.shape)
    for l in range(order, 0, -1):
        total += np.outer(left[l], right[l])
        total *= correlation
    with if_slow("integrating over many pairs of nearly parallel hidden units"):
        for i, j in unsure:
            total[i, j] = _mean_product(a, i, b, j, correlation[i, j]) - left[0, i] * right[0, j]
    return total


def _deviations(amplitudes: np.ndarray, beyond: np.ndarray) -> np.ndarray:
    return np.sqrt((amplitudes[1:] ** 2).sum(axis=0) + beyond)


def _mean_product(a: Layer, i: int, b: Layer, j: int, correlation: float) -> float:
    norm_a = a.norms[i]
    norm_b = b.norms[j] if correlation > 0 else -b.norms[j]  # which makes the correlation positive
    angle = max(np.arccos(abs(correlation)), 1e-15)

    def product(u: np.ndarray, u_prime: np.ndarray) -> np.ndarray:
        return a.sigma(norm_a * u) * b.sigma(norm_b * u_prime)

    return correlated_mean(product, angle, a.cuts / norm_a, b.cuts / norm_b)
