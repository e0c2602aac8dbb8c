"""What keeps GAMP stable at finite d. None of it changes the limit of large d."""

from typing import NamedTuple

import numpy as np

from ewnn.gamp import steps
from ewnn.model import Channel
from ewnn.model.labels import added_noise
from ewnn.theory.denoising import MatrixDenoising

Array = np.ndarray

RESOLUTION = 1e-12  # variances below this share of r_K are lost in float32 products
_PATIENCE = 4  # iterations without progress before the step is shortened


class Answers(NamedTuple):
    """The samples' scores κ, and the constant b, the predictions ω and the variance that they refer to."""

    b: float
    omega: Array
    variance: Array | float
    kappa: Array
    stiffness: Array  # -∂κ/∂ω
    A: float


def ask_samples(
    channel: Channel, y: Array, omega: Array, variance: Array | float, b: float, fits_b: bool
) -> Answers:
    """Step 1 of steps.py. If `fits_b`, b moves within ω so that the scores sum to 0."""
    # Never trust ω more than its actual errors allow. They show only if the noise is additive.
    noise_mean, noise_variance = added_noise(channel)
    scatter = np.var(y - omega) if fits_b else np.mean((y - omega - noise_mean) ** 2)
    variance = variance + max(0.0, float(scatter - np.mean(variance)) - noise_variance)

    kappa, stiffness = steps.scores(channel, y, omega, variance)
    A = float(stiffness.mean())
    if not A > 0:  # possible if the likelihood is not log-concave; E κ² is A too, and is never negative
        A = float(np.mean(kappa**2)) + 1e-100
    if fits_b:  # Newton's step, which is exact for Gaussian noise
        shift = float(kappa.mean()) / A
        b += shift
        omega = omega + shift
        kappa = kappa - shift * stiffness
    return Answers(b, omega, variance, kappa, stiffness, A)


def gentle_rie(denoising: MatrixDenoising, R: np.ndarray, snr: float) -> np.ndarray:
    """The RIE, made straight between the quantiles of the spectrum and beyond them.

    The exact one is infinitely steep just outside each bulk, where stray eigenvalues land at finite d.
    """
    eigenvalues, vectors = np.linalg.eigh(R)
    knots = _quantiles(denoising, snr, eigenvalues.size)
    shrunk = np.interp(eigenvalues, knots, denoising.shrink(knots, snr))
    overshoot = eigenvalues - np.clip(eigenvalues, knots[0], knots[-1])
    shrunk += overshoot * snr / (1 + snr)  # the slope of the best linear estimate
    return (vectors * shrunk) @ vectors.T


def _quantiles(denoising: MatrixDenoising, snr: float, d: int) -> np.ndarray:
    """Roughly where the d eigenvalues of R belong."""
    edges = denoising.edges(snr)
    in_bulks = edges[:, :1] + np.diff(edges) * np.sin(np.linspace(0, np.pi / 2, 48)) ** 2
    # The noise may make a narrow peak around 0, within a wide bulk.
    in_noise = np.clip(np.linspace(-2.5, 2.5, 64) / np.sqrt(snr), edges.min(), edges.max())
    x = np.sort(np.append(in_bulks, in_noise))
    density = denoising.density(x, snr)
    mass = np.append(0, np.cumsum(np.diff(x) * (density[1:] + density[:-1])))  # trapezoids
    return np.interp((np.arange(d) + 0.5) / d, mass / mass[-1], x)


class Damping:
    """The share `step` of the way to its new value that each estimate moves. It shrinks on a stall."""

    def __init__(self, damping: float) -> None:
        self.step = self._longest = 1 - damping
        self._least_change = np.inf
        self._stalled = 0

    def adapt(self, change: float) -> None:
        """Take note of how much an undamped step would now change the predictions."""
        if change < self._least_change:
            self.step = min(1.03 * self.step, self._longest)
        elif self._stalled + 1 == _PATIENCE:
            self.step = max(0.6 * self.step, 0.05)
        else:
            self._stalled += 1
            return
        self._least_change = change
        self._stalled = 0
