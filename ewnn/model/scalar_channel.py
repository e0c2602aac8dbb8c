"""One weight w⁰, seen through the scalar channel y = √snr w⁰ + ξ. In the theory, snr is q̂_W.

The four functions state the book's formulas, for reading and for tests. They lose 1 - q_W once it nears
1e-16. So the solver uses the classes below them, which keep it accurate down to 1e-300.
"""

from typing import Protocol

import numpy as np

from ewnn._numerics.limits import saturation
from ewnn._numerics.quadrature import Function, normal_panels
from ewnn._numerics.scalar_tables import ScalarTables
from ewnn.model.laws import Law


def likelihood_ratio(prior: Law, snr: float, y: np.ndarray) -> np.ndarray:
    """L_W(y) of (95): how much likelier y is with a weight in it than as pure noise."""
    return _tilt(prior.values, snr, y) @ prior.probabilities


def posterior_mean(prior: Law, snr: float, y: np.ndarray) -> np.ndarray:
    """⟨w⟩ of (101)."""
    w = prior.values
    return (w * _tilt(w, snr, y)) @ prior.probabilities / likelihood_ratio(prior, snr, y)


def psi(prior: Law, snr: float) -> float:
    """ψ_W = E ln L_W(y), (99)."""
    given_teacher = _mean_over_noise(prior, snr, lambda y: np.log(likelihood_ratio(prior, snr, y)))
    return float(given_teacher @ prior.probabilities)


def overlap(prior: Law, snr: float) -> float:
    """q_W = E w⁰⟨w⟩ = 2 ψ_W′, (101)."""
    given_teacher = _mean_over_noise(prior, snr, lambda y: posterior_mean(prior, snr, y))
    return float((prior.values * given_teacher) @ prior.probabilities)


def _tilt(w: np.ndarray, snr: float, y: np.ndarray) -> np.ndarray:
    return np.exp(np.sqrt(snr) * w * y[..., None] - snr * w**2 / 2)


def _mean_over_noise(prior: Law, snr: float, function: Function) -> np.ndarray:
    """E_ξ function(y), for each value of the teacher's weight w⁰."""
    xi, weights = normal_panels(np.arange(-8, 8, 0.5))
    return function(np.sqrt(snr) * prior.values[:, None] + xi) @ weights


class ScalarChannel(Protocol):
    """What the theory needs of a prior, for any snr from 0 to infinity."""

    def overlap_and_mmse(self, snr: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """q_W and 1 - q_W, each to full relative accuracy."""

    def information(self, snr: np.ndarray) -> np.ndarray:
        """i_W = snr/2 - ψ_W."""


class FiniteScalarChannel:
    """For a prior with finitely many values."""

    def __init__(self, prior: Law, entropy: float) -> None:
        what = f"the scalar channel of the prior {prior.name}"
        self._tables = ScalarTables(prior.values, prior.probabilities, what)
        self._entropy = entropy

    def overlap_and_mmse(self, snr: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self._tables.overlap_and_mmse(snr)

    def information(self, snr: np.ndarray) -> np.ndarray:
        return self._entropy * self._tables.share_of_entropy(snr)


class GaussianScalarChannel:
    """For a standard normal prior, in closed form."""

    def overlap_and_mmse(self, snr: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return saturation(snr), 1 / (1 + snr)

    def information(self, snr: np.ndarray) -> np.ndarray:
        return np.log1p(snr) / 2
