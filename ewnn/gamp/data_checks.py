"""Warnings for data that GAMP-RIE's model does not describe. It would fit them badly, and not know."""

import warnings

import numpy as np

from ewnn.gamp.quadratic import weighted_sums
from ewnn.gamp.safeguards import added_noise
from ewnn.model import Data, Model

_CALLER = 4  # the stack level of the user's call of `fit`


def second_moments(X: np.ndarray) -> np.ndarray:
    """Xᵀ X, with a warning if it is far from n times the identity or the columns are not centred."""
    n, d = X.shape
    sum_x, sum_M = weighted_sums(X, np.ones(n))
    offset = np.mean((sum_x / n) ** 2)  # sampling alone makes it 1/n, on average
    distortion = np.sum((sum_M / n) ** 2)  # and this (d + 1)/n
    slack = 1 + 30 / d  # those averages are over few terms if d is small
    if not (offset < 0.02 + 2 * slack / n and distortion < 0.05 + 3 * slack * (d + 1) / n):
        warnings.warn(
            "X is not standardised: GAMP-RIE assumes uncorrelated columns of mean 0 and variance 1, but "
            f"their means have size {np.sqrt(offset):.2g}, and a row of X^T X/n is off the identity's by "
            f"{np.sqrt(distortion):.2g}. Centre and whiten X first",
            stacklevel=_CALLER,
        )
    return np.sqrt(d) * sum_M + n * np.eye(d)


def warn_of_unlikely_labels(model: Model, data: Data) -> None:
    """Hold continuous labels against the model: their variance, and their extremes."""
    if model.channel.labels is not None or data.n < 2:
        return
    if complaint := _wrong_scale(model, data) or _outlier(model, data):
        warnings.warn(complaint, stacklevel=_CALLER)


def _wrong_scale(model: Model, data: Data) -> str | None:
    expected = float(model.channel.moments(0.0, model.r_K)[1])
    # ln of the ratio scatters with the samples, and with the teacher that few units and read-outs make.
    k = model.gamma * data.d
    variance_of_v2 = model.readout.values**4 @ model.readout.probabilities - 1
    scatter = np.sqrt(2 / (data.n - 1) + variance_of_v2 / k + 1 / min(k, data.d) ** 2)
    if np.isinf(expected) or abs(np.log(data.y.var(ddof=1) / expected)) <= max(np.log(3), 5 * scatter):
        return None
    return (
        f"y is not on the model's scale: its variance is {data.y.var(ddof=1):.3g}, and the model expects "
        f"{expected:.3g}. Look for outliers, and rescale y or change delta"
    )


def _outlier(model: Model, data: Data) -> str | None:
    """A label that neither the noise nor one hidden unit at its most extreme can explain."""
    if not model.channel.additive:
        return None
    sigma = model.activation
    deviations = data.y - np.median(data.y)
    worst = int(np.argmax(np.abs(deviations)))
    largest_v = min(model.readout.bound, 3)
    one_unit = (
        largest_v * np.abs(sigma(np.linspace(-6, 6, 25)) - sigma.mu0).max() / np.sqrt(model.gamma * data.d)
    )
    unexplained = np.sign(deviations[worst]) * max(abs(deviations[worst]) - one_unit, 0)
    noise_mean = np.nan_to_num(added_noise(model.channel)[0])
    there, at_centre = model.channel.evidence(noise_mean + np.array([unexplained, 0]), 0.0, model.r_K)
    if there >= 1e-14 * at_centre:  # eight standard deviations of a normal
        return None
    return (
        f"y holds an outlier: {data.y[worst]:.4g} in row {worst} is far beyond what the model can give. "
        "Remove it, or use a channel with heavier tails"
    )
