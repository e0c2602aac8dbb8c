"""Step 3's denoisers, when a model gives the prior of S_1 and of S. learnt.py has those that need none."""

from typing import Protocol

import numpy as np

from ewnn.gamp import steps
from ewnn.gamp.safeguards import gentle_rie
from ewnn.model import Activation, Model
from ewnn.theory.denoising import MatrixDenoising
from ewnn.theory.shifted import Estimator, is_wishart

Array = np.ndarray


class Denoiser(Protocol):
    """What the loop asks of a prior. Each estimate comes with the error m that its Onsager term needs.

    A look at snr q̂ has noise of variance `loudness`/q̂. That is E κ²/A, and 1 if the model is right.
    """

    name: str
    activation: Activation  # whose μ1 and μ2 multiply S_1 and S
    higher_orders: float  # the variance of the rest of λ, as far as it is known

    def start(self, d: int) -> Array:
        """The prior's mean of S."""

    def vector(self, S1: Array, q1_hat: float, sum_kappa_x: Array, loudness: float) -> tuple[Array, float]:
        """The new Ŝ_1, and m_1."""

    def matrix(self, R: Array, q2_hat: float, loudness: float) -> tuple[Array, float]:
        """The new Ŝ, and m."""


class Invariant:
    """The paper's, for white inputs."""

    name = "rie"

    def __init__(self, model: Model) -> None:
        self.activation, self.higher_orders = model.activation, model.activation.g1
        self.problem = MatrixDenoising(model.gamma, readout=model.readout)
        self.mean = np.sqrt(model.gamma) * model.readout.mean
        self.c: Array | float = 1.0

    def start(self, d: int) -> Array:
        return self.mean * self.c * np.eye(d)

    def vector(self, S1: Array, q1_hat: float, sum_kappa_x: Array, loudness: float) -> tuple[Array, float]:
        return steps.denoised_vector(S1, self.activation.mu1, q1_hat, sum_kappa_x, self.c)

    def matrix(self, R: Array, q2_hat: float, loudness: float) -> tuple[Array, float]:
        return gentle_rie(self.problem, R, q2_hat), float(self.problem.mmse(q2_hat))


class Correlated(Invariant):
    """For whitened inputs. If they were centred by the mean of `n` samples, that is allowed for."""

    def __init__(self, model: Model, c: Array, d: int, n: float = np.inf) -> None:
        super().__init__(model)
        sigma = model.activation
        self.c, self.higher_orders = c, higher_orders(model, c, d)
        self.mean *= np.sqrt(d / c.size)  # in fewer dimensions, the same units make a wider network
        if _needs_shift(sigma, c):
            self.name, self._shifted = "shifted", Estimator(self.mean, c, c.size)
        if np.isfinite(n):  # about a centre that is a little off, the quadratic term has a slope
            slope_variance = sigma.mu2**2 * (1 + self.mean**2 * np.mean(c * c)) / n
            self.activation = Activation.from_hermite([0, np.sqrt(sigma.mu1**2 + slope_variance), sigma.mu2])

    @staticmethod
    def is_known(model: Model, c: Array) -> bool:
        """Whether the best denoiser is known for this model and these variances."""
        return not _needs_shift(model.activation, c) or is_wishart(model.readout)

    def matrix(self, R: Array, q2_hat: float, loudness: float) -> tuple[Array, float]:
        if self.name != "shifted":
            return super().matrix(R, q2_hat, loudness)
        x, vectors, shrunk = self._shifted(R, 1 / q2_hat)
        # A posterior mean's slope is its variance over the noise's, so no table of mmse_S is needed.
        return (vectors * shrunk) @ vectors.T, float(mean_slope(x, shrunk)) / q2_hat


def _needs_shift(sigma: Activation, c: Array) -> bool:
    """Whether the labels show S, and the variances break its rotational symmetry."""
    return bool(sigma.mu2 != 0 and np.ptp(c) > 1e-6)


def higher_orders(model: Model, c: Array, d: int) -> float:
    """The variance of λ's orders 3 and up: g(1), and what the k² pairs of units add if E v ≠ 0.

    Two units' correlation is about normal, with variance Tr C²/d². For white inputs they add only 1/d.
    """
    z, weights = np.polynomial.hermite_e.hermegauss(12)
    correlation = np.clip(z * np.sqrt(np.mean(c * c) / c.size), -1, 1)
    of_a_pair = model.activation.g(correlation) @ weights / weights.sum()
    return float(model.activation.g1 + max(model.gamma * d - 1, 0) * model.readout.mean**2 * of_a_pair)


def mean_slope(x: Array, shrunk: Array) -> Array:
    """How much an entry of the estimate moves with the same entry of R, on average: its divergence over d²/2.

    The estimate has the eigenvalues `shrunk`, or each row of it, where R has the ascending eigenvalues x.
    """
    d = x.size
    gaps = x[:, None] - x
    hilbert = np.divide(1, gaps, out=np.zeros((d, d)), where=gaps != 0).sum(axis=1)
    turning = 2 * shrunk @ hilbert  # Σ (ξ_i - ξ_j)/(x_i - x_j) over i ≠ j: the eigenvectors turn
    if d == 1:
        return turning
    chords = np.diff(shrunk) / np.maximum(np.diff(x), 1e-300)
    stretching = 2 * d * chords.mean(axis=-1)  # 2 Σ dξ_i/dx_i: the eigenvalues move
    return (turning + stretching) / d**2
