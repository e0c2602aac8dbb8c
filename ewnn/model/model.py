"""The teacher-student model (1)-(4)."""

import dataclasses
from typing import Any

from ewnn import _checks
from ewnn.model.activation import Activation
from ewnn.model.builtin_channels import CHANNELS
from ewnn.model.channel import Channel
from ewnn.model.laws import Readout
from ewnn.model.prior import Prior


def _channel(value: Any, delta: float | None) -> Channel:
    if callable(value):
        value = Channel(value)
    if isinstance(value, Channel):
        if value.delta is None and delta is not None:
            raise ValueError(f"the channel {value.name} carries its own noise: leave out delta={delta!r}")
        if delta is None:
            return value
        value = value.name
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
    """

    activation: Activation
    gamma: float
    delta: float | None
    prior: Prior
    readout: Readout
    channel: Channel

    def __init__(
        self,
        activation: Any,
        gamma: float,
        *,
        delta: float | None = None,
        prior: Any = "rademacher",
        readout: Any = "ones",
        channel: Any = "gaussian",
    ) -> None:
        if _checks.number("gamma", gamma) <= 0:
            raise ValueError(f"gamma must be positive, not {gamma!r}")
        activation, channel = Activation.named(activation), _channel(channel, delta)
        if activation.mu0 != 0 and not channel.additive:
            raise ValueError(
                f"the activation {activation.name} is not centred (mu0 = {activation.mu0:.4g}), which "
                f"shifts λ, and the {channel.name} channel is not additive, so it would see that. Centre it: "
                "activation=ewnn.Activation.named(name_or_function).centred(), or --centred for `ewnn solve`"
            )
        vars(self).update(
            activation=activation,
            gamma=float(gamma),
            delta=channel.delta,
            prior=Prior.named(prior),
            readout=Readout.named(readout),
            channel=channel,
        )

    def __repr__(self) -> str:
        fields = (f"{key}={getattr(value, 'name', value)!r}" for key, value in vars(self).items())
        return f"Model({', '.join(fields)})"

    def replace(self, **changes: Any) -> "Model":
        """A copy with other values for some of the arguments."""
        if not isinstance(changes.get("channel", ""), str):
            changes.setdefault("delta", None)  # a channel object brings its own noise
        return dataclasses.replace(self, **changes)

    @property
    def r2(self) -> float:
        """The teacher's second-order self-overlap 1 + γ (E v)², (7)."""
        return 1 + self.gamma * self.readout.mean**2

    @property
    def r_K(self) -> float:
        """The variance of λ, (7)."""
        sigma = self.activation
        return sigma.mu1**2 + sigma.mu2**2 * self.r2 / 2 + sigma.g1

    def sizes(self, d: int, alpha: float) -> tuple[int, int]:
        """The width k = round(γ d) and the number of samples n = round(α d²), (4)."""
        d, alpha = _checks.integer("d", d, low=1), _checks.number("alpha", alpha, low=0)
        k, n = round(self.gamma * d), round(alpha * d * d)
        if k < 1:
            raise ValueError(f"gamma = {self.gamma:g} and d = {d} leave no hidden unit; choose a larger d")
        return k, n


def check_model(model: object) -> None:
    """Refuse anything but a Model, such as an activation's name or arguments in the wrong order."""
    if not isinstance(model, Model):
        raise ValueError(f"model must be an ewnn.Model, not {model!r}")
