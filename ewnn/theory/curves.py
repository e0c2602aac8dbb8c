"""The saddle-point equations (89) and (102), solved in closed form along a parameter.

With B = α A(V), neither α nor the channel is left in them. So each phase is a curve of states that is
traced once and serves every noise level; `branch` then puts α = B/A(V) on it.
"""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from ewnn import _checks
from ewnn.model import Activation, Model, Prior, Readout, check_model
from ewnn.theory.denoising import MatrixDenoising

LOG_MAX = 650.0  # the last finite node of a curve; only infinity lies beyond it


class State(NamedTuple):
    """Order parameters along a curve. The information is I = prior_part + rest + α J(V)/γ."""

    B: np.ndarray
    qw_hat: np.ndarray
    qw: np.ndarray
    distance: np.ndarray  # 1 - q_W, which q_W loses to rounding
    m: np.ndarray  # r2 - q2
    V: np.ndarray
    prior_part: np.ndarray  # i_W
    rest: np.ndarray


def product(a: np.ndarray | float, b: np.ndarray | float) -> np.ndarray:
    """a·b, where an exact zero wins over infinity: an error that has vanished costs nothing."""
    with np.errstate(invalid="ignore", over="ignore"):
        return np.where((a == 0) | (b == 0), 0.0, a * b)


def _gaussian_signal(variance: np.ndarray, snr: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The error of a Gaussian signal in noise, and ln(1 + snr·variance) - snr·error."""
    gain = product(snr, variance)
    return variance / (1 + gain), np.log1p(gain) + np.expm1(-np.log1p(gain))


def linear_term(
    sigma: Activation, B: np.ndarray, distance: np.ndarray, d: int | None
) -> tuple[np.ndarray | float, np.ndarray | float]:
    """What the linear term adds at finite d to V, and to the information in units of d²; Remark G.1."""
    if d is None:
        return 0.0, 0.0
    # What is known of W is known of vᵀW too, so its prior variance is 1 - q_W.
    m1, information = _gaussian_signal(distance, product(d * sigma.mu1**2, B))
    return sigma.mu1**2 * m1, information / (2 * d)


@dataclass(frozen=True)
class Curve:
    """A one-parameter family of states. `d` adds the error on the linear term, as in Remark G.1."""

    activation: Activation
    prior: Prior
    readout: Readout
    gamma: float
    d: int | None

    def __call__(self, t: np.ndarray) -> State:
        raise NotImplementedError

    def _nodes(self) -> np.ndarray:
        raise NotImplementedError

    @cached_property
    def table(self) -> tuple[np.ndarray, State]:
        """The curve on nodes that are dense wherever it can bend."""
        t = self._nodes()
        return t, self(t)

    @cached_property
    def _denoising(self) -> MatrixDenoising:
        return MatrixDenoising(self.gamma, readout=self.readout)

    def _matrix(self, qw: np.ndarray, distance: np.ndarray, q2_hat: np.ndarray) -> tuple[np.ndarray, ...]:
        """m and ι - q̂2 m/4 under the ansatz (26): independent Gaussian entries of variance 1 - q_W²."""
        m, information = _gaussian_signal(distance * (1 + qw), q2_hat)
        return m, information / 4

    def state(self, B: np.ndarray, qw_hat: np.ndarray) -> State:
        """Everything else that follows from B and q̂_W."""
        return self._assemble(B, qw_hat, *self.prior._split(qw_hat))

    def _assemble(self, B: np.ndarray, qw_hat: np.ndarray, qw: np.ndarray, distance: np.ndarray) -> State:
        sigma = self.activation
        m, information = self._matrix(qw, distance, product(sigma.mu2**2, B))
        error, linear = linear_term(sigma, B, distance, self.d)
        V = sigma.mu2**2 * m / 2 + sigma._remainder.gap(distance) + error
        rest = (information + linear) / self.gamma - product(qw_hat, distance) / 2
        return State(B, qw_hat, qw, distance, m, V, self.prior._information(qw_hat), rest)


class UnalignedCurve(Curve):
    """The solution q_W = 0 of the specialisation system, against ln B on the activation's own scale."""

    def _nodes(self) -> np.ndarray:
        sparse = [np.arange(-700, -10, 10), np.arange(16, 40, 0.1), np.arange(40, LOG_MAX + 1, 5)]
        return np.sort(np.concatenate([[-np.inf, np.inf], np.arange(-10, 15.99, 0.04), *sparse]))

    def _B(self, t: np.ndarray) -> np.ndarray:
        sigma = self.activation
        return np.exp(t) / (sigma.mu2**2 / 2 + sigma.g1 or sigma.mu1**2)

    def __call__(self, t: np.ndarray) -> State:
        return self._assemble(self._B(t), np.zeros(t.shape), np.zeros(t.shape), np.ones(t.shape))


class UniversalCurve(UnalignedCurve):
    """The universal system (89), in which the student denoises the matrix S."""

    def _matrix(self, qw: np.ndarray, distance: np.ndarray, q2_hat: np.ndarray) -> tuple[np.ndarray, ...]:
        if self.activation.mu2 == 0:
            return np.ones(q2_hat.shape), np.zeros(q2_hat.shape)
        m = self._denoising.mmse(q2_hat)
        return m, self._denoising.information(q2_hat) - product(q2_hat, m) / 4


class SpecialisedCurve(Curve):
    """The solutions of the specialisation system (102) with q_W > 0, against ln q̂_W."""

    def _nodes(self) -> np.ndarray:
        sparse = [np.arange(-23, -7, 0.25), np.arange(12, 40, 0.25), np.arange(40, LOG_MAX + 1, 10)]
        return np.sort(np.concatenate([[np.inf], np.arange(-7, 11.99, 0.05), *sparse]))

    def __call__(self, t: np.ndarray) -> State:
        qw_hat, quadratic = np.exp(t), self.activation.mu2**2
        qw, distance = self.prior._split(qw_hat)
        slope, b = self.activation._remainder.slope(qw, distance), distance * (1 + qw)
        with np.errstate(all="ignore"):  # the undefined cases are settled in the last two lines
            # γ q̂_W = B μ2² q_W/(1 + B μ2² b) + B g′ is a quadratic in B, with at most one positive root.
            drive = self.gamma * qw_hat
            margin = qw - drive * b
            lead = quadratic * b * slope
            middle = quadratic * np.where(np.abs(margin) > 1e-12 * qw, margin, 0) + slope
            root = np.hypot(middle, 2 * np.sqrt(lead * drive))
            B = np.where(middle > 0, 2 * drive / (middle + root), (root - middle) / (2 * lead))
        B = np.where(np.isinf(slope), 0, B)  # a jump in σ holds q_W = 1 in place with no data at all
        return self._assemble(np.where(np.isnan(B) | np.isinf(t), np.inf, B), qw_hat, qw, distance)


@lru_cache(maxsize=512)
def _shared(kind: type, *ingredients: object) -> Curve:
    return kind(*ingredients)


def curve(kind: type, model: Model, d: int | None = None) -> Curve:
    """The model's curve of this kind. Models that differ in the channel alone share it."""
    check_model(model)
    _checks.number("for the theory, gamma", model.gamma, low=0.01, high=100)
    if model.delta is not None:
        _checks.number("for the theory, delta", model.delta, low=0, high=1e4)
    return _shared(kind, model.activation, model.prior, model.readout, model.gamma, d)
