"""How far off a student's predictions ω are, judged without the teacher, by labels that it has not seen."""

from collections.abc import Callable

import numpy as np

from ewnn.model.channel import Channel
from ewnn.model.data import Data
from ewnn.model.labels import added_noise
from ewnn.model.model import Model
from ewnn.model.student import Predictor

_FOLDS = 5


def log_loss(channel: Channel, y: np.ndarray, omega: np.ndarray, variance: float) -> float:
    """The mean of -ln Z_out(y), when λ is normal with mean ω and this variance."""
    return float(-np.log(np.maximum(channel.evidence(y, omega, variance), 1e-300)).mean())


def surprise(channel: Channel, y: np.ndarray, omega: np.ndarray, variance: float) -> float:
    """By how many standard errors the labels contradict this variance. For the right one, E κ² = -E ∂κ/∂ω."""
    kappa, stiffness = channel.denoise(y, omega, variance)
    excess = kappa**2 - stiffness
    return float(abs(excess.mean()) * np.sqrt(y.size) / (excess.std() + 1e-300))


def best_variance(model: Model, y: np.ndarray, omega: np.ndarray) -> float:
    """The variance of λ about ω that the labels show. It is negative if they lack even the model's noise."""
    noise_mean, noise_variance = added_noise(model.channel)
    if np.isfinite(noise_variance):
        return float(np.mean((y - omega - noise_mean) ** 2)) - noise_variance
    from scipy.optimize import minimize_scalar

    def loss(exponent: float) -> float:
        return log_loss(model.channel, y, omega, model.r_K * 10**exponent)

    return float(model.r_K * 10 ** minimize_scalar(loss, bounds=(-6, 4), method="bounded").x)


def folds(data: Data) -> list[np.ndarray]:
    """The rows of each fold for cross-validation. Equal inputs share a fold."""
    if data.distinct.size < 2:
        raise ValueError("a student's variance is measured on held-out inputs, so it needs at least two")
    _, inputs = np.unique(data.originals, return_inverse=True)
    fold_of = np.random.default_rng(0).permutation(data.distinct.size)[inputs] % _FOLDS
    return [np.flatnonzero(fold_of == fold) for fold in np.unique(fold_of)]


def cross_predictions(data: Data, learn: Callable[[Data], Predictor]) -> np.ndarray:
    """ω for each sample, from a student that has learnt from the other folds."""
    omega = np.empty(data.n)
    for held_out in folds(data):
        predictor = learn(data.take(np.setdiff1d(np.arange(data.n), held_out)))
        omega[held_out] = predictor.guesses(data.X[held_out]).mean(axis=0)
    return omega
