"""From the error on λ to errors on the label (Result 3.2)."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from ewnn import _checks
from ewnn._numerics.chebyshev import find_cuts
from ewnn._numerics.quadrature import Function, normal_density, normal_panels
from ewnn._user_function import UserFunction
from ewnn.model import Model, check_model

Loss = Callable[[np.ndarray, float], np.ndarray]


def _square_loss(y: np.ndarray, y_hat: float) -> np.ndarray:
    return (y - y_hat) ** 2


def _errors_on_lambda(model: Model, mmse: ArrayLike) -> np.ndarray:
    return np.minimum(_checks.array("mmse", mmse, low=0, high=model.r_K * (1 + 1e-12)), model.r_K)


def _checked(
    what: str, function: Callable[..., ArrayLike], probes: np.ndarray, *fixed: float
) -> UserFunction:
    """A loss or a prediction function, of its first argument. It may return one number for all."""
    if not callable(function):
        raise ValueError(f"{what} must be a function, not {_checks.shown(function)}")
    argument = "y" if fixed else "lam"
    checked = UserFunction(lambda x: np.broadcast_to(function(x, *fixed), x.shape), what, (argument,))
    checked.watch(probes)
    return checked


def _estimator(model: Model, prediction: Function | None) -> Callable[[float, float], float]:
    """(ω, V) -> E_u τ(ω + √V u), the posterior mean of the prediction function."""
    if prediction is None:
        return lambda omega, V: float(model.channel.moments(omega, V)[0])
    grid = np.sqrt(model.r_K) * np.linspace(-12, 12, 97)
    usual = grid[np.abs(grid) <= 3 * np.sqrt(model.r_K)]
    tau = _checked("prediction", prediction, usual)
    size = np.abs(tau(usual)).max()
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
        if error > 1e-6 * abs(total) + 1e-12 * model.r_K:
            raise ValueError(
                f"the error (8) is {total:.3g} only to within {error:.0e}: the loss or the prediction is too "
                "rough to integrate, or its mean is infinite"
            )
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
    estimate = _estimator(model, prediction)
    cost = _square_loss if loss is None else loss
    some_labels = model.channel.sample(np.random.default_rng(0), np.sqrt(model.r_K) * np.linspace(-3, 3, 13))
    _checked("loss", cost, some_labels, estimate(0.1, model.r_K / 2))

    def risk(omega: float, V: float) -> float:
        y_hat = estimate(omega, V)
        of_label = _checked("loss", cost, some_labels[:1], y_hat)
        return model.channel.average(of_label, omega, V, kink=y_hat)

    return _over_inputs(model, mmse, risk)


def classification_error(model: Model, mmse: ArrayLike) -> np.ndarray:
    """How often the most probable label is wrong: (8) with the 0-1 loss, for a channel with finite labels.

    For the sign channel it equals arccos(√(q_K/(r_K + Δ)))/π.
    """
    check_model(model)
    return model.channel.misclassification(_errors_on_lambda(model, mmse), model.r_K)[()]
