"""The teacher-student model (1)-(4)."""

import dataclasses
from collections.abc import Callable
from typing import Any

import numpy as np

from ewnn import _checks
from ewnn.model.activation import Activation, ActivationLike
from ewnn.model.builtin_channels import CHANNELS
from ewnn.model.channel import Channel
from ewnn.model.inputs import Covariance, CovarianceLike
from ewnn.model.laws import LawLike, Readout
from ewnn.model.prior import Prior

ChannelLike = Channel | str | Callable[..., np.ndarray]
_LARGEST = 1e15  # of d, α or k: far beyond any memory, and small enough for their products to be floats


def _channel(value: ChannelLike, delta: float | None) -> Channel:
    if callable(value):
        value = Channel(value)
    if isinstance(value, Channel):
        return value if delta is None else value.with_noise(delta)
    name = _checks.choice("channel", value, CHANNELS)
    if delta is None:
        raise ValueError(f"the {name} channel needs delta, the variance of its noise (0 for none)")
    return CHANNELS[name](delta)


@dataclasses.dataclass(frozen=True, init=False, repr=False)
class Model:
    """A two-layer network λ = v·σ(Wx/√d)/√k with labels y ~ P_out(· | λ), as in (1).

    Each ingredient is a name, in any letter case, or an object. The attributes hold the objects.

    Parameters
    ----------
    activation
        he2, he3, he23, relu, elu, leaky_relu, tanh, erf, sigmoid, softplus, gelu, silu, abs or linear;
        a function of an array; a list of Hermite coefficients; or an `Activation`.
    gamma
        The width over the input dimension, k/d.
    delta
        The variance of the label noise. Leave it out with a channel of your own.
    prior
        The law of W: rademacher, gaussian, ternary or a `Prior`.
    readout
        The law of v: ones, rademacher, uniform, gaussian or a `Readout`.
    channel
        gaussian, sign, a likelihood ``f(y, lam)`` or a `Channel`.
    covariance
        Of the normal inputs: white, a d × d matrix, or equally likely variances such as ``[0.2, 1.8]``, which
        suit any d. The variances must have mean 1.
    """

    activation: Activation
    gamma: float
    delta: float | None
    prior: Prior
    readout: Readout
    channel: Channel
    covariance: Covariance

    def __init__(
        self,
        activation: ActivationLike,
        gamma: float,
        *,
        delta: float | None = None,
        prior: LawLike = "rademacher",
        readout: LawLike = "ones",
        channel: ChannelLike = "gaussian",
        covariance: CovarianceLike = "white",
    ) -> None:
        if _checks.number("gamma", gamma) <= 0:
            raise ValueError(f"gamma must be positive, not {gamma!r}")
        activation = Activation.named(activation)
        channel = _channel(channel, delta)
        if activation.mu0 != 0 and not channel.additive:
            raise ValueError(
                f"the activation {activation.name} is not centred (mu0 = {activation.mu0:.4g}), which "
                f"shifts λ, and the {channel.name} channel is not additive, so it would see that. Centre it: "
                "activation=ewnn.Activation.named(name_or_function).centred(), or --centred for `ewnn solve`"
            )
        vars(self).update(  # the one way to fill a frozen dataclass
            activation=activation,
            gamma=float(gamma),
            delta=channel.delta,
            prior=Prior.named(prior),
            readout=Readout.named(readout),
            channel=channel,
            covariance=Covariance.named(covariance),
        )

    def __repr__(self) -> str:
        names = {key: getattr(value, "name", value) for key, value in vars(self).items()}
        if self.covariance.is_white:
            del names["covariance"]
        fields = (f"{key}={name!r}" for key, name in names.items())
        return f"Model({', '.join(fields)})"

    def replace(self, **changes: Any) -> "Model":
        """A copy with other values for some of the arguments."""
        if not isinstance(changes.get("channel", ""), str):
            changes.setdefault("delta", None)  # a channel object brings its own noise
        return dataclasses.replace(self, **changes)

    @property
    def r2(self) -> float:
        """The teacher's second-order self-overlap 1 + γ (E v)² of (7). A covariance adds a factor E c²."""
        return 1 + self.gamma * self.readout.mean**2 * self.covariance.mean_square

    @property
    def r_K(self) -> float:
        """The variance of λ, (7)."""
        sigma = self.activation
        return sigma.mu1**2 + sigma.mu2**2 * self.r2 / 2 + sigma.g1

    def sizes(self, d: int, alpha: float) -> tuple[int, int]:
        """The width k = round(γ d) and the number of samples n = round(α d²), (4)."""
        d = _checks.integer("d", d, low=1, high=_LARGEST)
        self.covariance.check_size(d)
        alpha = _checks.number("alpha", alpha, low=0, high=_LARGEST)
        k = round(_checks.number("the width gamma × d", self.gamma * d, low=0, high=_LARGEST))
        n = round(alpha * d * d)
        if k < 1:
            raise ValueError(f"gamma = {self.gamma:g} and d = {d} leave no hidden unit; choose a larger d")
        return k, n


def check_model(model: object) -> None:
    """Refuse anything but a Model, and a Model whose functions have changed since it was built."""
    if not isinstance(model, Model):
        raise ValueError(f"model must be an ewnn.Model, not {_checks.shown(model)}")
    model.activation.check_unchanged()
    model.channel.check_unchanged()
