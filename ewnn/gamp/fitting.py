"""Run GAMP-RIE's loop to its end, in the joint version or as the paper's Algorithm 1."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from ewnn import _checks
from ewnn.gamp.iteration import RECOVERED, Iterate, iterates
from ewnn.gamp.quadratic import Quadratic, error_against, weighted_sums
from ewnn.model import Data, Model
from ewnn.model.calibration import best_variance, cross_predictions, log_loss, surprise
from ewnn.model.data import Seed, generator
from ewnn.model.labels import added_noise, label_shift
from ewnn.model.student import has_models_inputs

_DRAWS = 1000  # of the linear term's posterior; their noise adds 0.1% to its error


class Ending(NamedTuple):
    """The iterate that was kept, a row for each one that was made, and what went wrong, if anything."""

    kept: Iterate
    history: list[dict[str, float]]
    failure: str | None


class Options(NamedTuple):
    """Those of `GampRie`, which describes them."""

    linear: str = "joint"
    tol: float = 1e-3
    max_iter: int = 500
    damping: float = 0.3
    seed: Seed = None


@np.errstate(all="ignore")  # wild data may overflow; the loss then rejects the iterate
def fit(model: Model, data: Data, options: Options) -> Ending:
    """Iterate until the step is below `tol`. Failing that, keep the iterate of least test loss."""
    _checks.number("gamma", model.gamma, low=0.01, high=100)
    _checks.require_memory(12 * 8 * data.d**2, f"GAMP-RIE with d = {data.d:,}", remedy="use fewer columns")
    baseline = _mean_alone(model, data)
    if options.linear == "joint":
        sequence = iterates(model, data.X, data.y, damping=options.damping)
    else:
        sequence = _algorithm_1(model, data, baseline.predictor.b, options)
    true_error = None
    if data.teacher is not None and has_models_inputs(model, data):
        true_error = error_against(data.teacher, label_shift(model, data), model.inputs)

    history = []
    best = baseline
    for iterate in islice(sequence, options.max_iter + 1):
        history.append(
            {name: getattr(iterate, name) for name in Iterate._fields if name not in ("predictor", "omega")}
        )
        if true_error is not None:
            history[-1]["mmse"] = true_error(iterate.predictor)
        if iterate.residual <= options.tol:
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


@np.errstate(all="ignore")
def checked_variance(model: Model, data: Data, kept: Iterate, options: Options, *, as_assumed: bool) -> float:
    """The variance of λ about the fit: the theory's if the labels bear it out, and otherwise a measured one.

    ω leaves its own sample out only if the inputs are `as_assumed`: independent draws from the model's law.
    So a doubt is settled by cross-validation, which assumes nothing.
    """
    channel = model.channel
    is_recovered = kept.variance < RECOVERED * model.r_K  # what is left of y - ω is rounding
    if as_assumed and (is_recovered or surprise(channel, data.y, kept.omega, kept.variance) < 5):
        return kept.variance
    if data.distinct.size < 2:  # nothing can be held out
        return max(kept.variance, model.r_K)
    omega = cross_predictions(Data(data.X, data.y), lambda rest: fit(model, rest, options).kept.predictor)
    if surprise(channel, data.y, omega, kept.variance) < 2:
        return kept.variance
    return best_variance(model, data.y, omega)


def _mean_alone(model: Model, data: Data) -> Iterate:
    """The predictor that ignores X."""
    noise_mean, noise_variance = added_noise(model.channel)
    b = b_variance = 0.0
    if model.channel.additive:
        b = float(data.y.mean() - noise_mean)
        b_variance = float(data.y.var() / data.n)
    variance = max(model.r_K, data.y.var() - noise_variance)
    predictor = Quadratic(model.activation, b, np.zeros(data.d), np.zeros((data.d, data.d)))
    omega = np.full(data.n, b)
    return Iterate(predictor, omega, variance + b_variance, log_loss(model.channel, data.y, omega, variance))


def _algorithm_1(model: Model, data: Data, b: float, options: Options) -> Iterator[Iterate]:
    """Subtract the mean b and a sampled linear term, and learn S from what is left."""
    sigma = model.activation
    S1, m1 = _sample_linear_term(model, data, options.seed)
    known = Quadratic(sigma, b, S1, np.zeros((data.d, data.d)))(data.X)
    error_so_far = data.y.var() / data.n + sigma.mu1**2 * m1
    for iterate in iterates(model, data.X, data.y - known, damping=options.damping, quadratic_only=True):
        yield iterate._replace(
            predictor=iterate.predictor._replace(b=b, S1=S1),
            omega=iterate.omega + known,
            variance=iterate.variance + error_so_far,
        )


def _sample_linear_term(model: Model, data: Data, seed: Seed) -> tuple[np.ndarray, float]:
    """The mean of draws of S_1 from the posterior of the linear model (116), and their variance."""
    sigma, d = model.activation, data.d
    nonlinear_variance = sigma.nu - sigma.mu0**2 - sigma.mu1**2
    noise = float(model.channel.moments(0.0, nonlinear_variance)[1])
    noise = max(noise, 1e-5 * model.r_K)  # float32 sums resolve no less
    # The posterior is Gaussian, and independent along the eigenvectors of Xᵀ X.
    _, sum_M = weighted_sums(data.X, np.ones(data.n))
    gram = np.sqrt(d) * sum_M + data.n * np.eye(d)
    eigenvalues, axes = np.linalg.eigh(gram)
    precision = 1 + sigma.mu1**2 * np.maximum(eigenvalues, 0) / (d * noise)
    sum_yx, _ = weighted_sums(data.X, data.y - data.y.mean(), second=False)
    mean = sigma.mu1 * sum_yx / (np.sqrt(d) * noise) @ axes / precision
    draws = mean + generator(seed).standard_normal((_DRAWS, d)) / np.sqrt(precision)
    return axes @ draws.mean(axis=0), float(draws.var(axis=0).mean())
