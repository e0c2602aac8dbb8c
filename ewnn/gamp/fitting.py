"""Run GAMP-RIE's loop to its end, in the joint version or as the paper's Algorithm 1."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from ewnn.gamp.data_checks import second_moments, warn_of_unlikely_labels
from ewnn.gamp.iteration import Iterate, iterates, log_loss
from ewnn.gamp.quadratic import Quadratic, error_against, weighted_sums
from ewnn.gamp.safeguards import added_noise
from ewnn.model import Data, Model
from ewnn.model.data import Seed, generator

_DRAWS = 1000  # of the linear term's posterior; their noise adds 0.1% to its error


class Ending(NamedTuple):
    """The iterate that was kept, a row for each one that was made, and what went wrong, if anything."""

    kept: Iterate
    history: list[dict[str, float]]
    failure: str | None


def fit(
    model: Model, data: Data, *, linear: str, tol: float, max_iter: int, damping: float, seed: Seed
) -> Ending:
    """Iterate until the step is below `tol`. Failing that, keep the iterate of least test loss."""
    gram = second_moments(data.X)
    warn_of_unlikely_labels(model, data)
    baseline = _mean_alone(model, data)
    if linear == "joint":
        sequence = iterates(model, data.X, data.y, damping=damping)
    else:
        sequence = _algorithm_1(model, data, gram, baseline.predictor.b, damping, seed)
    true_error = None if data.teacher is None else error_against(data.teacher)

    history = []
    best = baseline
    for iterate in islice(sequence, max_iter + 1):
        history.append(
            {name: getattr(iterate, name) for name in Iterate._fields if name not in ("predictor", "scatter")}
        )
        if true_error is not None:
            history[-1]["mmse"] = true_error(iterate.predictor)
        if iterate.residual <= tol:
            # A fixed point is kept unless the mean beats it by more than the noise of the losses.
            if iterate.loss <= baseline.loss + 2 / np.sqrt(data.n):
                return Ending(iterate, history, None)
            break
        if iterate.loss <= best.loss:
            best = iterate
    kept = "the mean, which no iterate beat" if best is baseline else "its best iterate"
    iterations = max(len(history) - 1, 0)
    return Ending(
        best, history, f"did not converge in {iterations} iterations to a good fit, and keeps {kept}"
    )


def excess_noise(model: Model, kept: Iterate, n: int) -> float:
    """How much noisier the labels are than the model says, if clearly so. The iteration puts up with that."""
    expected = added_noise(model.channel)[1] + kept.variance
    return kept.scatter - expected if kept.scatter > expected * (1 + 6 * np.sqrt(2 / n)) else 0.0


def _mean_alone(model: Model, data: Data) -> Iterate:
    """The predictor that ignores X."""
    noise_mean, noise_variance = added_noise(model.channel)
    b = b_variance = 0.0
    if model.channel.additive:
        b = float(data.y.mean() - noise_mean)
        b_variance = float(data.y.var() / data.n)
    variance = max(model.r_K, data.y.var() - noise_variance)
    predictor = Quadratic(model.activation, b, np.zeros(data.d), np.zeros((data.d, data.d)))
    return Iterate(
        predictor, variance + b_variance, log_loss(model.channel, data.y, np.full(data.n, b), variance)
    )


def _algorithm_1(
    model: Model, data: Data, gram: np.ndarray, b: float, damping: float, seed: Seed
) -> Iterator[Iterate]:
    """Subtract the mean b and a sampled linear term, and learn S from what is left."""
    sigma = model.activation
    S1, m1 = _sample_linear_term(model, data, gram, seed)
    rest = data.y - Quadratic(sigma, b, S1, np.zeros_like(gram))(data.X)
    error_so_far = data.y.var() / data.n + sigma.mu1**2 * m1
    for iterate in iterates(model, data.X, rest, damping=damping, quadratic_only=True):
        predictor = iterate.predictor._replace(b=b, S1=S1)
        yield iterate._replace(predictor=predictor, variance=iterate.variance + error_so_far)


def _sample_linear_term(model: Model, data: Data, gram: np.ndarray, seed: Seed) -> tuple[np.ndarray, float]:
    """The mean of draws of S_1 from the posterior of the linear model (116), and their variance."""
    sigma, d = model.activation, data.d
    nonlinear_variance = sigma.nu - sigma.mu0**2 - sigma.mu1**2
    noise = float(model.channel.moments(0.0, nonlinear_variance)[1])
    noise = max(noise, 1e-5 * model.r_K)  # float32 sums resolve no less
    # The posterior is Gaussian, and independent along the eigenvectors of Xᵀ X.
    eigenvalues, axes = np.linalg.eigh(gram)
    precision = 1 + sigma.mu1**2 * np.maximum(eigenvalues, 0) / (d * noise)
    sum_yx, _ = weighted_sums(data.X, data.y - data.y.mean(), second=False)
    mean = sigma.mu1 * sum_yx / (np.sqrt(d) * noise) @ axes / precision
    draws = mean + generator(seed).standard_normal((_DRAWS, d)) / np.sqrt(precision)
    return axes @ draws.mean(axis=0), float(draws.var(axis=0).mean())
