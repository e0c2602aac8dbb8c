"""The mean and the covariance of networks' outputs over standard normal inputs, with no test set."""

import warnings
from collections.abc import Sequence

import numpy as np

from ewnn import _checks
from ewnn._numerics.hermite import ORDER, survey
from ewnn._numerics.quadrature import Function
from ewnn._numerics.unit_pairs import Layer, covariances
from ewnn.model.data import Network, fresh_inputs

_TRIAL_INPUTS = 2000


def check_pair(a: Network, b: Network) -> None:
    """Refuse two things that cannot be compared as networks."""
    if not (isinstance(a, Network) and isinstance(b, Network)):
        raise ValueError(f"both must be Networks, not {type(a).__name__} and {type(b).__name__}")
    if a.W.shape[1] != b.W.shape[1]:
        raise ValueError(
            f"the networks must have the same d, but their weights are {a.W.shape} and {b.W.shape}"
        )
    a.activation.check_unchanged()
    b.activation.check_unchanged()
    _checks.require_memory(
        40 * a.v.size * b.v.size, "comparing their units", remedy="choose narrower networks"
    )


def norms(network: Network) -> np.ndarray:
    """Each unit's standard deviation of the pre-activation. It is 1 for binary weights."""
    return np.sqrt(np.maximum(np.mean(network.W**2, axis=1), 1e-200))


def cosines(a: Network, b: Network) -> np.ndarray:
    """The correlation of each pre-activation of `a` with each of `b`. For binary weights it is Ω of (13)."""
    omega = a.W @ b.W.T / a.W.shape[1]
    return np.clip(omega / np.outer(norms(a), norms(b)), -1, 1)


def _has_unit_norms(network: Network) -> bool:
    return bool(np.abs(norms(network) - 1).max() < 1e-12)


def _layer(network: Network) -> Layer:
    sigma = network.activation
    cuts, largest = sigma.survey.cuts, norms(network).max()
    if sigma.coefficients is not None:
        return Layer(sigma, cuts, sigma.coefficients.size - 1, norms(network))
    if largest > 2 and not sigma.is_homogeneous:  # this row sees σ beyond where it has been surveyed
        what = f"activation {sigma.name}, at {largest:.3g} times the usual scale,"
        cuts = np.union1d(cuts, largest * survey(lambda z: sigma(largest * z), np.empty(0), what).cuts)
    return Layer(sigma, cuts, ORDER, norms(network))


def amplitudes(network: Network, order: int) -> np.ndarray:
    """Each unit's own mu_l/√l!, which depends on the norm of its row, as (l, unit)."""
    return _layer(network).expand(order)[0]


def mean_output(network: Network) -> float:
    """E λ, (105)."""
    means = network.activation.mu0 if _has_unit_norms(network) else amplitudes(network, 0)[0]
    return float(np.sum(network.v * means) / np.sqrt(network.v.size))


def covariance(a: Network, b: Network) -> float:
    """K^{ab} of (45): the covariance of two networks' outputs. The series is never cut short."""
    check_pair(a, b)
    sigma = a.activation
    if sigma == b.activation and ((_has_unit_norms(a) and _has_unit_norms(b)) or sigma.is_homogeneous):
        units = np.outer(norms(a), norms(b)) * sigma.kernel(cosines(a, b))  # (35)
    else:
        units = covariances(_layer(a), _layer(b), cosines(a, b))
    return float(a.v @ units @ b.v / np.sqrt(units.size))


def mse(a: Network, b: Network) -> float:
    """E (λ_a - λ_b)² over standard normal inputs, exactly, by (45).

    The two networks may differ in their widths and activations. If inputs too rare for a test set decide the
    result, a warning says so.
    """
    check_pair(a, b)
    error = mse_of_mean(a, [b])
    warn_if_tails_decide(error, lambda X: a(X) - b(X), a.W.shape[1], covariance(a, a) + error)
    return error


def mse_of_mean(teacher: Network, students: Sequence[Network]) -> float:
    """E (λ⁰ - the mean of the students' λ)²."""
    K_00 = covariance(teacher, teacher)
    K_01 = np.mean([covariance(teacher, a) for a in students])
    K_11 = np.mean([covariance(a, b) for a in students for b in students])
    bias = mean_output(teacher) - np.mean([mean_output(a) for a in students])
    return max(float(K_00 - 2 * K_01 + K_11 + bias**2), 0.0)


def warn_if_tails_decide(error: float, difference: Function, d: int, variance: float) -> None:
    """Hold an exact mean square against a test set, which cannot see a polynomial's far tail."""
    squares = difference(fresh_inputs(_TRIAL_INPUTS, d)) ** 2
    typical = squares.mean() + 4 * squares.std() / np.sqrt(squares.size)
    rounding = 1e-7 * variance
    if error > 2 * typical + rounding:
        warnings.warn(
            f"very rare inputs decide this error: a mean square of exactly {error:.3g} is "
            f"{squares.mean():.3g} on {squares.size:,} test inputs. The usual cause is the far tail of a "
            "polynomial of high degree",
            stacklevel=3,
        )
