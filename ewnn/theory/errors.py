"""From the error on λ to errors on the label (Result 3.2), and the linear data regime (Remark G.1)."""

import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ewnn import _checks
from ewnn._quadrature import Function, find_cuts, normal_density, normal_panels
from ewnn.model import Model, check_model
from ewnn.theory.curves import LOG_MAX, product
from ewnn.theory.roots import find_root, safe_log

Loss = Callable[[np.ndarray, float], np.ndarray]


def _errors_on_lambda(model: Model, mmse: ArrayLike) -> np.ndarray:
    return np.minimum(_checks.array("mmse", mmse, low=0, high=model.r_K * (1 + 1e-12)), model.r_K)


def _finite(name: str, function: Callable[..., Any]) -> Callable[..., np.ndarray]:
    if not callable(function):
        raise ValueError(f"{name} must be a function, not {function!r}")

    def checked(x: np.ndarray, *others: float) -> np.ndarray:
        values = np.broadcast_to(np.asarray(function(x, *others), dtype=float), x.shape)
        if not np.isfinite(values).all():
            raise ValueError(f"{name} returns NaN or infinity at {x[~np.isfinite(values)][0]:.4g}")
        return values

    return checked


def _estimator(model: Model, prediction: Function | None) -> Callable[[float, float], float]:
    """(ω, V) -> E_u τ(ω + √V u), the posterior mean of the prediction function."""
    if prediction is None:
        return lambda omega, V: float(model.channel.moments(omega, V)[0])
    tau, grid = _finite("prediction", prediction), np.sqrt(model.r_K) * np.linspace(-12, 12, 97)
    size = np.abs(tau(grid[36:61])).max()
    cuts = find_cuts(tau, grid, lambda lam: np.full_like(lam, 1e-12 * size), "prediction")

    def estimate(omega: float, V: float) -> float:
        u, weights = normal_panels((cuts - omega) / np.sqrt(max(V, 1e-300)))
        return float(tau(omega + np.sqrt(V) * u) @ weights)

    return estimate


def _over_inputs(model: Model, mmse: ArrayLike, risk: Callable[[float, float], float]) -> np.ndarray:
    """The mean of risk(ω, V) over the student's estimate ω = √q_K ξ on a fresh input."""
    from scipy.integrate import quad

    def mean(V: float) -> float:
        def integrand(xi: float) -> float:
            return risk(np.sqrt(model.r_K - V) * xi, V) * float(normal_density(np.array(xi)))

        near_zero = np.sqrt(V / model.r_K) * np.array([-6, 0, 6])  # where a classifier errs when V is small
        total, error = quad(
            integrand, -9, 9, points=near_zero, epsabs=0, epsrel=1e-9, limit=200, full_output=1
        )[:2]
        if error > 1e-6 * abs(total):
            warnings.warn(f"the error (8) is only accurate to {error:.0e}", _checks.ConvergenceWarning, 2)
        return total

    return np.vectorize(mean, otypes=[float])(_errors_on_lambda(model, mmse))[()]


def generalisation_error(
    model: Model, mmse: ArrayLike, *, loss: Loss | None = None, prediction: Function | None = None
) -> np.ndarray:
    """The Bayes error (8): the mean of loss(y, ŷ) on a fresh sample, where ŷ is the posterior mean of τ(λ).

    For a non-centred activation, y and λ are measured from their common mean (App. F).

    Parameters
    ----------
    mmse
        The error on λ, as in `Solution.mmse`; a number or an array.
    loss
        ``loss(y, y_hat)`` for an array y and a number ŷ. The default is the square loss.
    prediction
        τ, a function of an array. The default is E[y | λ], which with the square loss gives (9).
    """
    check_model(model)
    if loss is None and prediction is None:
        return model.channel.error(_errors_on_lambda(model, mmse), model.r_K)[()]
    cost = _finite("loss", (lambda y, y_hat: (y - y_hat) ** 2) if loss is None else loss)
    estimate = _estimator(model, prediction)

    def risk(omega: float, V: float) -> float:
        y_hat = estimate(omega, V)
        return model.channel.average(lambda y: cost(y, y_hat), omega, V, kink=y_hat)

    return _over_inputs(model, mmse, risk)


def classification_error(model: Model, mmse: ArrayLike) -> np.ndarray:
    """How often the most probable label is wrong: (8) with the 0-1 loss, for a channel with finite labels.

    For the sign channel it equals arccos(√(q_K/(r_K + Δ)))/π.
    """
    check_model(model)
    if model.channel.labels is None:
        raise ValueError(
            f"the {model.channel.name} channel has continuous labels, so no classification error"
        )
    return model.channel.misclassification(_errors_on_lambda(model, mmse), model.r_K)[()]


class LinearSolution(NamedTuple):
    """The overlap on the linear term, its conjugate, and the error on λ, each in the shape of `alpha1`."""

    alpha1: Any
    q1: Any
    q1_hat: Any
    mmse: Any


def linear_regime(model: Model, alpha1: ArrayLike) -> LinearSolution:
    """The student at n = α1 d samples, which learns the linear term alone: (116) and (117)."""
    check_model(model)
    alpha1, sigma = _checks.array("alpha1", alpha1, low=0), model.activation

    def error(q1_hat: np.ndarray) -> np.ndarray:
        return sigma.mu1**2 / (1 + q1_hat) + sigma.mu2**2 / 2 + sigma.g1

    def update(q1_hat: np.ndarray) -> np.ndarray:
        return product(alpha1 * sigma.mu1**2, model.channel.precision(error(q1_hat), model.r_K))

    limit = np.full(alpha1.shape, LOG_MAX)
    q1_hat = update(np.exp(find_root(lambda t: t - safe_log(update(np.exp(t))), -limit, limit)))
    q1_hat = np.where(update(np.exp(limit)) > np.exp(limit), np.inf, q1_hat)
    return LinearSolution(alpha1[()], -np.expm1(-np.log1p(q1_hat)), q1_hat[()], error(q1_hat))
