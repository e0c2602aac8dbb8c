"""Solve (89) and (102) by tracing: choose the solution, and ask afterwards which α it belongs to.

With B = α A(V), neither α nor the channel is left in the equations. So the solutions form curves, each along
a parameter t, which are traced once and serve every noise level. branch.py then puts α = B/A(V) on them.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import ClassVar, NamedTuple

import numpy as np

from ewnn import _checks
from ewnn._numerics.limits import LOG_MAX, relative_change
from ewnn._numerics.roots import ROUNDING, difference, positive_root
from ewnn.model import Activation, Model, Prior, Readout, check_model
from ewnn.model.inputs import WHITE, Covariance
from ewnn.theory import equations
from ewnn.theory.correlated import require_spread, whitened_prior
from ewnn.theory.denoising import MatrixDenoising
from ewnn.theory.equations import Array
from ewnn.theory.linear import linear_term


class Points(NamedTuple):
    """Points of a curve, in the symbols of equations.py. Each field is an array with an entry for each."""

    B: Array
    qw_hat: Array
    qw: Array
    miss: Array  # if the units differ, each counts by v² here, as it does in λ
    m1: Array
    m: Array
    gap: Array
    V: Array
    cost: Array  # Γ/γ if universal, and otherwise Γ_W + Γ_β/γ. The information is I = cost + α J(V)/γ

    def take(self, index: Array) -> "Points":
        """Some of the points."""
        return Points(*(field[index] for field in self))


class Checked(NamedTuple):
    """Points that have been put back into their equations."""

    Q: Array  # the overlap of the units with each read-out, as columns
    misfit: Array  # the largest relative change that a round of the equations makes


def nodes(*stretches: Array | list[float]) -> Array:
    """Values of a curve's parameter. They must be dense wherever the curve can bend."""
    return np.sort(np.concatenate(stretches))


@dataclass(frozen=True)
class Curve(ABC):
    """A family of solutions. `d` adds the error on the linear term, which extends Remark G.1."""

    activation: Activation
    prior: Prior
    readout: Readout
    gamma: float
    d: int | None
    covariance: Covariance = WHITE

    tolerance: ClassVar[float] = ROUNDING  # to which it pays to match α

    @property
    def accuracy(self) -> float:
        """A point that its equations change by a larger share is no solution."""
        return 1e-6

    @abstractmethod
    def at(self, t: Array) -> Points:
        """The solutions at these values of the parameter."""

    @abstractmethod
    def given(self, qw_hat: Array, B: Array) -> Points:
        """The q_W, m, V and cost that follow from this q̂_W and B. The equation for q̂_W is not imposed."""

    @property
    @abstractmethod
    def table(self) -> tuple[Array, Points]:
        """The whole curve: its nodes t, and the solutions there."""

    @abstractmethod
    def put_back(self, model: Model, alpha: Array, points: Points) -> Checked:
        """Try the points in the system that they should solve."""

    @abstractmethod
    def is_universal(self, model: Model, points: Points) -> Array:
        """Whether each point counts as the universal phase, or as specialisation."""

    def is_stable(self, points: Points) -> Array:
        """Whether each point is a minimum of the information, given that α rises along the curve there."""
        return np.full(points.B.shape, True)

    @cached_property
    def denoising(self) -> MatrixDenoising:
        """mmse_S and ι."""
        return equations.denoising_of(self.activation, self.gamma, self.readout, self.covariance)

    def B_at(self, t: Array) -> Array:
        """For a curve that is traced in B, with t = ln(B V_0)."""
        sigma = self.activation
        V_0 = float(equations.error(sigma, 1.0, sigma.g1))  # the error at α = 0
        return np.exp(t) / (V_0 if V_0 > 0 else sigma.mu1**2)  # a linear activation has only the linear term

    def points(
        self, B: Array, qw_hat: Array, qw: Array, miss: Array, m: Array, gap: Array, cost: Array
    ) -> Points:
        """Complete these with the linear term, if there is a `d`, and with V."""
        m1 = np.zeros(B.shape)
        if self.d is not None:
            m1, linear_cost = linear_term(self.activation, self.covariance, self.d, B, miss)
            cost = cost + linear_cost / self.gamma
        V = equations.error(self.activation, m, gap, m1)
        return Points(B, qw_hat, qw, miss, m1, m, gap, V, cost)

    def same_for_all_units(self, qw: Array) -> Array:
        """The paper's one overlap, in a column for each read-out."""
        return np.tile(qw[:, None], self.readout.values.size)


_LOG_B_NODES = nodes(
    [-np.inf, np.inf],
    np.arange(-700, -10, 10),
    np.arange(-10, 15.99, 0.04),
    np.arange(16, 40, 0.1),
    np.arange(40, LOG_MAX + 1, 5),
)
_LOG_QW_HAT_NODES = nodes(
    np.arange(-23, -7, 0.25),
    np.arange(-7, 11.99, 0.05),
    np.arange(12, 40, 0.25),
    np.arange(40, LOG_MAX + 1, 10),
    [np.inf],  # the end point q_W = 1, which can be a minimum without being stationary
)


class UniversalCurve(Curve):
    """The solutions of (89). Each B gives q̂_2, then m, then V."""

    def at(self, t: Array) -> Points:
        return self.given(np.zeros(t.shape), self.B_at(t))

    def given(self, qw_hat: Array, B: Array) -> Points:
        qw, miss = np.zeros(B.shape), np.ones(B.shape)
        q2_hat = equations.matrix_snr(self.activation, B)
        m = self.denoising.mmse(q2_hat)
        gap = np.full(B.shape, self.activation.g1)
        cost = equations.universal_cost(self.denoising, m, q2_hat) / self.gamma
        return self.points(B, qw_hat, qw, miss, m, gap, cost)

    @cached_property
    def table(self) -> tuple[Array, Points]:
        return _LOG_B_NODES, self.at(_LOG_B_NODES)

    def put_back(self, model: Model, alpha: Array, points: Points) -> Checked:
        returned = equations.universal_system(model, alpha, points.m, points.m1)
        misfit = relative_change([points.B, points.m], returned).max(axis=0)
        return Checked(self.same_for_all_units(points.qw), misfit)

    def is_universal(self, model: Model, points: Points) -> Array:
        return np.full(points.B.shape, True)


class SpecialisationCurve(Curve):
    """What the two families of solutions of (102) share."""

    def given(self, qw_hat: Array, B: Array) -> Points:
        return self._complete(B, qw_hat, *self.prior.scalar_channel.overlap_and_mmse(qw_hat))

    def _complete(self, B: Array, qw_hat: Array, qw: Array, miss: Array) -> Points:
        beta = equations.unexplained(qw, miss)
        q2_hat = equations.matrix_snr(self.activation, B)
        m = equations.gaussian_mmse(beta, q2_hat)
        gap = self.activation.remainder.gap(miss)
        cost = equations.weight_cost(self.prior, miss, qw_hat)
        cost += equations.gaussian_cost(beta, m, q2_hat) / self.gamma
        return self.points(B, qw_hat, qw, miss, m, gap, cost)

    def put_back(self, model: Model, alpha: Array, points: Points) -> Checked:
        returned = equations.specialisation_system(model, alpha, points.m, points.qw_hat, points.m1)
        misfit = relative_change([points.B, points.m, points.qw_hat], returned).max(axis=0)
        return Checked(self.same_for_all_units(points.qw), misfit)

    def is_universal(self, model: Model, points: Points) -> Array:
        return np.full(points.B.shape, False)


class UnalignedCurve(SpecialisationCurve):
    """The solution q_W = 0 of (102), at every B. Unlike the universal one, it treats S as Gaussian."""

    def at(self, t: Array) -> Points:
        return self._complete(self.B_at(t), np.zeros(t.shape), np.zeros(t.shape), np.ones(t.shape))

    @cached_property
    def table(self) -> tuple[Array, Points]:
        return _LOG_B_NODES, self.at(_LOG_B_NODES)

    def is_stable(self, points: Points) -> Array:
        # One round of (102) multiplies a small q_W by q̂_2/(γ (1 + q̂_2)), which is (1 - m)/γ.
        return 1 - points.m <= self.gamma


class AlignedCurve(SpecialisationCurve):
    """The solutions of (102) with q_W > 0, against t = ln q̂_W. Each q̂_W gives q_W, then B, then the rest."""

    def at(self, t: Array) -> Points:
        qw_hat = np.exp(t)
        qw, miss = self.prior.scalar_channel.overlap_and_mmse(qw_hat)
        return self._complete(self._B_that_gives(qw_hat, qw, miss), qw_hat, qw, miss)

    def _B_that_gives(self, qw_hat: Array, qw: Array, miss: Array) -> Array:
        """Invert `equations.weight_snr`. Multiplied by 1 + q̂_2 β, that equation is a quadratic in B:

        μ2² β g′ B² + (μ2² (q_W - γ q̂_W β) + g′) B = γ q̂_W.
        """
        mu2_squared = self.activation.mu2**2
        beta = equations.unexplained(qw, miss)
        g_prime = self.activation.remainder.slope(qw, miss)
        with np.errstate(invalid="ignore"):  # at the end of the curve, q̂_W is infinite and β is 0
            B = positive_root(
                a=mu2_squared * beta * g_prime,
                b=mu2_squared * difference(qw, self.gamma * qw_hat * beta) + g_prime,
                c=self.gamma * qw_hat,
            )
        return np.where(np.isinf(qw_hat), np.inf, B)

    @cached_property
    def table(self) -> tuple[Array, Points]:
        return _LOG_QW_HAT_NODES, self.at(_LOG_QW_HAT_NODES)


@lru_cache(maxsize=512)
def _shared(kind: type[Curve], *ingredients: object) -> Curve:
    return kind(*ingredients)  # type: ignore[arg-type]


def curve(kind: type[Curve], model: Model, d: int | None = None) -> Curve:
    """The model's curve of this kind. Models that differ in the channel alone share it."""
    check_model(model)
    _checks.number("for the theory, gamma", model.gamma, low=0.01, high=100)
    if model.delta is not None:
        _checks.number("for the theory, delta", model.delta, low=0, high=1e4)
    prior, covariance = model.prior, model.covariance
    if not covariance.is_white:
        require_spread(covariance, d)
        if kind is not UniversalCurve:
            prior = whitened_prior(model, is_papers=issubclass(kind, SpecialisationCurve))
    return _shared(kind, model.activation, prior, model.readout, model.gamma, d, covariance)
