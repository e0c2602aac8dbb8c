"""The mean and the covariance of networks' outputs over the law of the inputs, with no test set."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ewnn import _checks
from ewnn._numerics.hermite import ORDER, survey
from ewnn._numerics.quadrature import Function
from ewnn._numerics.unit_pairs import Layer, covariances
from ewnn.model.data import Network
from ewnn.model.inputs import WHITE, Covariance, CovarianceLike

_TEST_SETS = (2000, 100_000)  # the larger is drawn only if the smaller leaves a doubt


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


def norms(network: Network, law: Covariance = WHITE) -> np.ndarray:
    """Each unit's standard deviation of the pre-activation. It is 1 for binary weights."""
    return np.sqrt(np.maximum(law.square(network.W) / network.W.shape[1], 1e-200))


def cosines(a: Network, b: Network, law: Covariance = WHITE) -> np.ndarray:
    """The correlation of each pre-activation of `a` with each of `b`. For binary weights it is Ω of (13)."""
    omega = law.inner(a.W, b.W) / a.W.shape[1]
    return np.clip(omega / np.outer(norms(a, law), norms(b, law)), -1, 1)


def has_unit_norms(network: Network, law: Covariance) -> bool:
    return bool(np.abs(norms(network, law) - 1).max() < 1e-12)


def layer(network: Network, law: Covariance) -> Layer:
    """The network's units, as functions of standard normals."""
    sigma = network.activation
    cuts, largest = sigma.survey.cuts, norms(network, law).max()
    if sigma.coefficients is not None:
        return Layer(sigma, cuts, sigma.coefficients.size - 1, norms(network, law))
    if largest > 2 and not sigma.is_homogeneous:  # this row sees σ beyond where it has been surveyed
        what = f"activation {sigma.name}, at {largest:.3g} times the usual scale,"
        cuts = np.union1d(cuts, largest * survey(lambda z: sigma(largest * z), np.empty(0), what).cuts)
    return Layer(sigma, cuts, ORDER, norms(network, law))


def amplitudes(network: Network, order: int, law: Covariance = WHITE) -> np.ndarray:
    """Each unit's own mu_l/√l!, which depends on the norm of its row, as (l, unit)."""
    return layer(network, law).expand(order)[0]


def mean_output(network: Network, law: Covariance = WHITE) -> float:
    """E λ, (105)."""
    means = network.activation.mu0 if has_unit_norms(network, law) else amplitudes(network, 0, law)[0]
    return float(np.sum(network.v * means) / np.sqrt(network.v.size))


def covariance(a: Network, b: Network, law: Covariance = WHITE) -> float:
    """K^{ab} of (45): the covariance of two networks' outputs. The series is never cut short."""
    check_pair(a, b)
    sigma = a.activation
    if sigma == b.activation and (
        (has_unit_norms(a, law) and has_unit_norms(b, law)) or sigma.is_homogeneous
    ):
        units = np.outer(norms(a, law), norms(b, law)) * sigma.kernel(cosines(a, b, law))  # (35)
    else:
        units = covariances(layer(a, law), layer(b, law), cosines(a, b, law))
    return float(a.v @ units @ b.v / np.sqrt(units.size))


def mse(a: Network, b: Network, *, X: ArrayLike | None = None, covariance: CovarianceLike = "white") -> float:
    """E (λ_a - λ_b)² over normal inputs with this `covariance`, exactly, by (45); or over the rows of `X`.

    The two networks may differ in their widths and activations. An exact result is refused if it is decided
    by inputs too rare for any test set.
    """
    check_pair(a, b)
    if X is not None:
        return float(np.mean((a(X) - b(X)) ** 2))
    law = Covariance.named(covariance)
    error = Committee([b]).error(a, 0.0, law)
    refuse_if_tails_decide(error, lambda X: a(X) - b(X), a, law)
    return error


class Committee(NamedTuple):
    """A predictor that is made of networks. The `constant` is added to all, or there is one for each."""

    networks: Sequence[Network]
    constant: float | np.ndarray = 0.0

    def guesses(self, X: np.ndarray) -> np.ndarray:
        return np.array([network(X) for network in self.networks]) + np.reshape(self.constant, (-1, 1))

    def error(self, teacher: Network, shift: float, law: Covariance) -> float:
        """E (λ⁰ + shift - the mean of the guesses)²."""
        students, constant = self.networks, np.mean(self.constant) - shift
        K_00 = covariance(teacher, teacher, law)
        K_01 = np.mean([covariance(teacher, a, law) for a in students])
        K_11 = np.mean([covariance(a, b, law) for a in students for b in students])
        bias = mean_output(teacher, law) - np.mean([mean_output(a, law) for a in students]) - constant
        return max(float(K_00 - 2 * K_01 + K_11 + bias**2), 0.0)


def refuse_if_tails_decide(error: float, miss: Function, teacher: Network, law: Covariance) -> None:
    """Hold an exact mean square of `miss` against test sets, which cannot see a polynomial's far tail."""
    rounding = 1e-7 * (covariance(teacher, teacher, law) + error)
    for size in _TEST_SETS:
        squares = miss(law.test_set(size, teacher.W.shape[1])) ** 2
        typical = squares.mean() + 4 * squares.std() / np.sqrt(size)
        if error <= 2 * typical + rounding:
            return
    raise ValueError(
        f"very rare inputs decide this error: it is exactly {error:.3g}, but {squares.mean():.3g} on "
        f"{size:,} test inputs. The usual cause is the far tail of a polynomial of high degree. Pass X= "
        "for the error on inputs of your own"
    )
