"""What the labels say beside the model: an added constant, another scale, and a label that cannot be."""

from typing import NamedTuple

import numpy as np

from ewnn._numerics.quadrature import normal_panels
from ewnn.model.channel import Channel
from ewnn.model.data import Data
from ewnn.model.model import Model

_SURE = 4  # standard errors by which the labels must be shifted for that to count
_IMPOSSIBLE = 1e-14  # the relative density of a normal at eight standard deviations


def added_noise(channel: Channel) -> tuple[float, float]:
    """The mean and the variance of y - λ. If the channel is not additive they say nothing: 0 and inf."""
    mean, variance = channel.moments(0.0, 0.0) if channel.additive else (0.0, np.inf)
    return float(mean), float(variance)


def label_shift(model: Model, data: Data) -> float:
    """The constant that was added to the teacher's labels, as by centring them. It is 0 unless it shows."""
    if data.teacher is None or not model.channel.additive:
        return 0.0
    residuals = data.y - data.teacher(data.X)
    noise_mean, noise_variance = added_noise(model.channel)
    if np.isfinite(noise_variance):
        shift = residuals.mean() - noise_mean
        spread = np.sqrt(max(residuals.var(), noise_variance))
    else:  # such noise has no mean to speak of, but it has quartiles
        noise = model.channel.sample(np.random.default_rng(0), np.zeros(20 * data.n + 1000))
        low, middle, high = np.quantile(noise, [0.25, 0.5, 0.75])
        shift = np.median(residuals) - middle
        spread = high - low
    return float(shift) if abs(shift) > _SURE * spread / np.sqrt(data.n) else 0.0


def constant_is_free(model: Model, data: Data) -> bool:
    """Whether a learner must fit a constant: under additive noise, unless the teacher shows that it is 0."""
    return model.channel.additive and (data.teacher is None or label_shift(model, data) != 0)


class Spread(NamedTuple):
    """The labels' variance over the one that the model gives, and how far ln of that scatters by chance."""

    ratio: float
    scatter: float

    @property
    def is_plausible(self) -> bool:
        return bool(abs(np.log(self.ratio)) <= 4 * self.scatter)


def spread(model: Model, data: Data) -> Spread:
    """Only the labels of an additive channel can have units of their own, and only if they differ."""
    channel, d = model.channel, data.d
    if not channel.additive or np.ptp(data.y) == 0:
        return Spread(1.0, np.inf)
    expected = float(channel.moments(0.0, model.r_K)[1])
    if np.isfinite(expected):
        ratio = data.y.var(ddof=1) / expected
    else:  # such labels have no variance, but they have quartiles
        rng = np.random.default_rng(0)
        drawn = channel.sample(rng, np.sqrt(model.r_K) * rng.standard_normal(20_000))
        ours, usual = (np.ptp(np.quantile(y, [0.25, 0.75])) for y in (data.y, drawn))
        ratio, expected = (ours / usual) ** 2 or 1.0, model.r_K
    # It scatters with the samples, and with the teacher that few units, read-outs and directions make.
    k = model.gamma * d
    of_readouts = (model.readout.values**4 @ model.readout.probabilities - 1) / k
    of_linear_term = 2 * model.covariance.mean_square / d * min(model.activation.mu1**2 / expected, 1) ** 2
    return Spread(ratio, np.sqrt(4 / data.n + of_readouts + of_linear_term + 4 / min(k, d) ** 2))


def refuse_outlier(model: Model, data: Data) -> None:
    """Refuse a label that neither the noise, nor its input, nor a unit at its most extreme can explain."""
    if not model.channel.additive:
        return
    noise_mean, noise_variance = added_noise(model.channel)
    deviations = data.y - np.median(data.y)
    # Labels in other units are all large, and none of them is an outlier.
    units = max(np.quantile(np.abs(deviations), 0.75) / np.sqrt(model.r_K + noise_variance), 1)
    worst = int(np.argmax(np.abs(deviations)))
    x, deviation = data.X[worst].astype(float), deviations[worst]

    reach, variance = _reach(model, x)
    unexplained = np.sign(deviation) * max(abs(deviation) / units - reach, 0)
    there, at_centre = model.channel.evidence(
        np.nan_to_num(noise_mean) + np.array([unexplained, 0]), 0.0, variance
    )
    if there >= _IMPOSSIBLE * at_centre:
        return
    if data.teacher is not None and abs(data.y[worst] - data.teacher([x])[0]) < abs(deviation) / 2:
        return  # a teacher with heavier tails than the student's model did give it
    raise ValueError(
        f"y holds an outlier: {data.y[worst]:.4g} in row {worst} is far beyond what the model can give. "
        "Remove it, or use a channel with heavier tails"
    )


def _reach(model: Model, x: np.ndarray) -> tuple[float, float]:
    """How far the length of x and one extreme unit can move λ, and the variance that the other units add."""
    sigma, k = model.activation, max(model.gamma * x.size, 1)
    size = np.clip(np.linalg.norm(x) / np.sqrt(x.size), 1, 30)  # of the pre-activations on this input
    z, weights = normal_panels([0.0], order=24)
    outputs = sigma(size * z) - sigma.mu0
    all_units = np.sqrt(k) * abs(weights @ outputs)
    extremes = sigma(size * np.linspace(-7, 7, 29)) - sigma.mu0
    one_unit = min(model.readout.bound, 4) * np.abs(extremes).max() / np.sqrt(k)
    return float(all_units + one_unit), max(float(weights @ outputs**2), model.r_K)
