"""Run GAMP-RIE's loop to its end, in the joint version or as the paper's Algorithm 1."""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from ewnn.gamp.denoisers import Denoiser, Invariant
from ewnn.gamp.iteration import Iterate, iterates
from ewnn.gamp.quadratic import Quadratic
from ewnn.gamp.whitened import Whitened
from ewnn.model import Activation, Model
from ewnn.model.calibration import log_loss
from ewnn.model.data import Seed, generator
from ewnn.model.labels import added_noise

Array = np.ndarray
Judge = Callable[[Quadratic], float]  # gives a predictor's true error, for the history alone

_HISTORY = ("variance", "loss", "residual", "step", "q1_hat", "q2_hat")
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

    @property
    def joint(self) -> "Options":
        """For a fit beyond the paper's setting, which Algorithm 1 does not cover."""
        return self._replace(linear="joint")


@np.errstate(all="ignore")  # wild data may overflow; the loss then rejects the iterate
def fit(
    model: Model, denoiser: Denoiser, Z: Whitened, y: Array, options: Options, judge: Judge | None = None
) -> Ending:
    """Iterate until the step is below `tol`. Failing that, keep the iterate of least test loss."""
    baseline = mean_alone(model, denoiser.activation, Z.d, y)
    if options.linear == "joint":
        sequence = iterates(model, denoiser, Z, y, damping=options.damping)
    else:
        sequence = _algorithm_1(model, Z, y, baseline.predictor.b, options)

    history = []
    best = baseline
    for iterate in islice(sequence, options.max_iter + 1):
        history.append({name: getattr(iterate, name) for name in _HISTORY})
        if judge is not None:
            history[-1]["mmse"] = judge(iterate.predictor)
        if iterate.residual <= options.tol:
            # A fixed point is kept unless the mean beats it by more than the noise of the losses.
            if iterate.loss <= baseline.loss + 2 / np.sqrt(Z.n):
                return Ending(iterate, history, None)
            break
        if iterate.loss <= best.loss:
            best = iterate
    kept = "the mean, which no iterate beat" if best is baseline else "its best iterate"
    iterations = max(len(history) - 1, 0)
    return Ending(
        best, history, f"did not converge in {iterations} iterations to a good fit, and keeps {kept}"
    )


def mean_alone(model: Model, sigma: Activation, d: int, y: Array) -> Iterate:
    """The predictor that ignores X."""
    noise_mean, noise_variance = added_noise(model.channel)
    b = b_variance = 0.0
    if model.channel.additive:
        b = float(y.mean() - noise_mean)
        b_variance = float(y.var() / y.size)
    variance = max(model.r_K, y.var() - noise_variance)
    predictor = Quadratic(sigma, b, np.zeros(d), np.zeros((d, d)))
    omega = np.full(y.size, b)
    return Iterate(predictor, omega, variance + b_variance, log_loss(model.channel, y, omega, variance))


def _algorithm_1(model: Model, Z: Whitened, y: Array, b: float, options: Options) -> Iterator[Iterate]:
    """Subtract the mean b and a sampled linear term, and learn S from what is left."""
    sigma = model.activation
    S1, m1 = _sample_linear_term(model, Z, y, options.seed)
    known = Z.outputs(Quadratic(sigma, b, S1, np.zeros((Z.d, Z.d))))
    error_so_far = y.var() / y.size + sigma.mu1**2 * m1
    for iterate in iterates(
        model, Invariant(model), Z, y - known, damping=options.damping, quadratic_only=True
    ):
        yield iterate._replace(
            predictor=iterate.predictor._replace(b=b, S1=S1),
            omega=iterate.omega + known,
            variance=iterate.variance + error_so_far,
        )


def _sample_linear_term(model: Model, Z: Whitened, y: Array, seed: Seed) -> tuple[np.ndarray, float]:
    """The mean of draws of S_1 from the posterior of the linear model (116), and their variance."""
    sigma, d = model.activation, Z.d
    nonlinear_variance = sigma.nu - sigma.mu0**2 - sigma.mu1**2
    noise = float(model.channel.moments(0.0, nonlinear_variance)[1])
    noise = max(noise, 1e-5 * model.r_K)  # float32 sums resolve no less
    # The posterior is Gaussian, and independent along the eigenvectors of Xᵀ X.
    _, sum_M = Z.sums(np.ones(y.size))
    gram = np.sqrt(d) * sum_M + y.size * np.eye(d)
    eigenvalues, axes = np.linalg.eigh(gram)
    precision = 1 + sigma.mu1**2 * np.maximum(eigenvalues, 0) / (d * noise)
    sum_yx, _ = Z.sums(y - y.mean(), second=False)
    mean = sigma.mu1 * sum_yx / (np.sqrt(d) * noise) @ axes / precision
    draws = mean + generator(seed).standard_normal((_DRAWS, d)) / np.sqrt(precision)
    return axes @ draws.mean(axis=0), float(draws.var(axis=0).mean())
