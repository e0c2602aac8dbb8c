"""The channels with closed forms: additive Gaussian noise, and the sign of a noisy λ."""

import math
from functools import cache

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import entr, erfcx, log_ndtr, ndtr

from ewnn import _checks
from ewnn._numerics.chebyshev import Interpolant, integrate
from ewnn._numerics.quadrature import Function, gauss_panels, normal_density, normal_panels
from ewnn.model.channel import Channel, Pair


class NoisyChannel(Channel):
    """A function of λ + √Δ z. A variance of λ simply adds to Δ."""

    delta: float

    def __init__(self, delta: float) -> None:
        self.delta = self._key = _checks.number("delta", delta, low=0)
        self.noiseless = self.delta == 0

    def __repr__(self) -> str:
        return f"<Channel {self.name}, delta={self.delta:g}>"

    def check_unchanged(self) -> None:
        """It has no function of the user's."""

    def with_noise(self, delta: float) -> Channel:
        return self if _checks.number("delta", delta) == self.delta else type(self)(delta)

    def _total(self, variance: ArrayLike) -> np.ndarray:
        """Δ plus a variance of λ, kept off zero so that it can divide."""
        return np.maximum(self.delta + np.asarray(variance, dtype=float), 1e-300)

    def _add_noise(self, rng: np.random.Generator, lam: np.ndarray) -> np.ndarray:
        return lam + math.sqrt(self.delta) * rng.standard_normal(np.shape(lam))

    def likelihood(self, y: ArrayLike, lam: ArrayLike) -> np.ndarray:
        return self.evidence(y, lam, 0.0)


class GaussianChannel(NoisyChannel):
    """y = λ + √Δ z."""

    name = "gaussian"
    additive = True

    def sample(self, rng: np.random.Generator, lam: np.ndarray) -> np.ndarray:
        return self._add_noise(rng, lam)

    def log_likelihood(self, y: ArrayLike, lam: ArrayLike) -> np.ndarray:
        return -(self.energies(np.asarray(y), np.asarray(lam)) + np.log(2 * np.pi * self._total(0))) / 2

    def energies(self, y: np.ndarray, lam: np.ndarray) -> np.ndarray:
        return (y - lam) ** 2 / self._total(0)

    def evidence(self, y: ArrayLike, omega: ArrayLike, variance: ArrayLike) -> np.ndarray:
        std = np.sqrt(self._total(variance))
        return normal_density(np.subtract(y, omega) / std) / std

    def denoise(self, y: ArrayLike, omega: ArrayLike, variance: ArrayLike) -> Pair:
        kappa = np.subtract(y, omega) / self._total(variance)
        return kappa, np.broadcast_to(1 / self._total(variance), kappa.shape)

    def moments(self, omega: ArrayLike, variance: ArrayLike) -> Pair:
        mean, spread = np.broadcast_arrays(np.asarray(omega, dtype=float), np.add(self.delta, variance))
        return mean.copy(), spread.copy()

    def average(self, function: Function, omega: float, variance: float, *, kink: float = 0.0) -> float:
        std = np.sqrt(self._total(variance))
        edges = np.append(np.linspace(-9, 9, 10), np.clip((kink - omega) / std, -9, 9))
        return integrate(lambda z: function(omega + std * z) * normal_density(z), edges, "the loss")

    def precision(self, V: ArrayLike, r_K: float) -> np.ndarray:
        with np.errstate(divide="ignore", over="ignore"):
            return 1 / np.add(self.delta, V)

    def information(self, V: ArrayLike, r_K: float) -> np.ndarray:
        V = np.asarray(V, dtype=float)
        return np.where(V > 0, np.inf, 0.0) if self.noiseless else np.log1p(V / self.delta) / 2

    def psi(self, V: ArrayLike, r_K: float) -> np.ndarray:
        """ψ_out of (74): minus the entropy of a Gaussian of variance Δ + V."""
        with np.errstate(divide="ignore"):
            return -(np.log(2 * np.pi * np.add(self.delta, V)) + 1) / 2

    def error(self, V: ArrayLike, r_K: float) -> np.ndarray:
        """The error on y, (104): the noise Δ adds to the error V on λ."""
        return np.add(self.delta, V)


def _hazard(a: np.ndarray) -> np.ndarray:
    """φ(a)/Φ(a), which neither overflows nor cancels."""
    return np.sqrt(2 / np.pi) / erfcx(-np.minimum(a, 35) / np.sqrt(2))


@cache
def _sign_fisher() -> Interpolant:
    """c such that A = c(ρ)/√((r_K + Δ)(V + Δ)), with ρ = q_K/(r_K + Δ)."""
    z, weights = normal_panels([0.0], order=24)

    def c(rho: np.ndarray) -> np.ndarray:
        a = np.sqrt(rho)[:, None] * z
        return (_hazard(a) + _hazard(-a)) @ weights / np.sqrt(2 * np.pi)

    return Interpolant(c, [0, 0.25, 1], 1e-14, "the sign channel")


class SignChannel(NoisyChannel):
    """y = sign(λ + √Δ z)."""

    name = "sign"
    labels = np.array([-1.0, 1.0])

    def _margin(self, omega: ArrayLike, variance: ArrayLike) -> np.ndarray:
        """How many standard deviations ω lies above the threshold."""
        return np.clip(np.asarray(omega) / np.sqrt(self._total(variance)), -1e100, 1e100)

    def sample(self, rng: np.random.Generator, lam: np.ndarray) -> np.ndarray:
        return np.where(self._add_noise(rng, lam) >= 0, 1.0, -1.0)

    def log_likelihood(self, y: ArrayLike, lam: ArrayLike) -> np.ndarray:
        return log_ndtr(y * self._margin(lam, 0))

    def energies(self, y: np.ndarray, lam: np.ndarray) -> np.ndarray:
        flipped = ndtr(-np.abs(self._margin(lam, 0)))  # the chance that the noise changes the sign
        return 1 - 2 * (self.log_likelihood(y, lam) + entr(flipped) + entr(1 - flipped))

    def evidence(self, y: ArrayLike, omega: ArrayLike, variance: ArrayLike) -> np.ndarray:
        return ndtr(y * self._margin(omega, variance))

    def denoise(self, y: ArrayLike, omega: ArrayLike, variance: ArrayLike) -> Pair:
        a = np.asarray(y) * self._margin(omega, variance)  # Z = Φ(a)
        total = self._total(variance)
        hazard = _hazard(a)
        return y * hazard / np.sqrt(total), np.clip(hazard * (a + hazard), 0, 1) / total

    def moments(self, omega: ArrayLike, variance: ArrayLike) -> Pair:
        margin = self._margin(omega, variance)
        return 2 * ndtr(margin) - 1, 4 * ndtr(margin) * ndtr(-margin)

    def precision(self, V: ArrayLike, r_K: float) -> np.ndarray:
        share = np.add(self.delta, V) / (r_K + self.delta)
        with np.errstate(divide="ignore"):
            return _sign_fisher()(1 - share) / (np.sqrt(share) * (r_K + self.delta))

    def _entropy_gain(self, start: float, V: np.ndarray, r_K: float) -> np.ndarray:
        """By how much the entropy of y grows as the noise variance goes from `start` to `start` + V.

        That is the integral of A/2. In the variable x = √(noise variance/(r_K + Δ)) it is ∫c(1 - x²) dx.
        """
        scale = np.sqrt(r_K + self.delta)
        length = (
            V / (np.sqrt(start + V) + np.sqrt(start) + 1e-300) / scale
        )  # of x's range, without cancelling
        nodes, weights = gauss_panels([0, 0.7, 1], 14)
        x = np.sqrt(start) / scale + length[..., None] * nodes
        return length * (_sign_fisher()(1 - x**2) @ weights)

    def information(self, V: ArrayLike, r_K: float) -> np.ndarray:
        return self._entropy_gain(self.delta, np.asarray(V, dtype=float), r_K)

    def psi(self, V: ArrayLike, r_K: float) -> np.ndarray:
        return -self._entropy_gain(0.0, np.asarray(np.add(self.delta, V)), r_K)

    def error(self, V: ArrayLike, r_K: float) -> np.ndarray:
        """1 - (2/π) arcsin(q_K/(r_K + Δ)), in a form that does not cancel."""
        return 4 / np.pi * np.arcsin(np.sqrt(np.add(self.delta, V) / (2 * (r_K + self.delta))))

    def misclassification(self, V: ArrayLike, r_K: float) -> np.ndarray:
        """arccos(√(q_K/(r_K + Δ)))/π."""
        return np.arcsin(np.sqrt(np.add(self.delta, V) / (r_K + self.delta))) / np.pi


CHANNELS: dict[str, type[NoisyChannel]] = {"gaussian": GaussianChannel, "sign": SignChannel}
