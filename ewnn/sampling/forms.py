"""The built-in activations and channels in the float32 forms that the compiled Metropolis loop takes.

An ingredient that has no form here is sampled through NumPy instead, more slowly.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy import float32 as f32

from ewnn._numerics.float32 import exp, inline, log, logistic, normal, positive, tail
from ewnn.model import Activation, Channel, GaussianChannel, SignChannel

Parameters = tuple[f32, ...]
Change = Callable[[Parameters, f32, f32], f32]
Loss = Callable[[f32, f32, f32, f32], f32]

# An activation's form is the change σ(h + e) - σ(h). The compiler shares the work on h among proposals.


@inline
def _polynomial(coefficients: Parameters, h: f32, e: f32) -> f32:
    """A monic polynomial, by Horner's rule for its divided difference, which does not cancel."""
    value = slope = f32(1)
    for i in range(len(coefficients) - 1):
        value = value * h + coefficients[i]
        slope = slope * (h + e) + value
    return slope * e


@inline
def _relu(_: Parameters, h: f32, e: f32) -> f32:
    return positive(h + e) - positive(h)


@inline
def _two_slopes(left_slope: Parameters, h: f32, e: f32) -> f32:
    return max(h + e, left_slope[0] * (h + e)) - max(h, left_slope[0] * h)


def _difference(function: Callable[[f32], f32], name: str) -> Change:
    sigma = inline(function)

    def change(_: Parameters, h: f32, e: f32) -> f32:
        return sigma(h + e) - sigma(h)

    change.__name__ = change.__qualname__ = name
    return inline(change)


_UP_TO_A_CONSTANT = {
    "elu": lambda z: positive(z) + exp(min(z, f32(0))),
    "tanh": lambda z: f32(2) * logistic(z + z),
    "erf": lambda z: f32(2) * normal(f32(math.sqrt(2)) * z),
    "sigmoid": lambda z: logistic(z),
    "softplus": lambda z: positive(z) + log(f32(1) + exp(-abs(z))),
    "gelu": lambda z: z * normal(z),
    "silu": lambda z: z * logistic(z),
}
_CHANGES = {"relu": _relu, "leaky_relu": _two_slopes, "abs": _two_slopes}
_CHANGES |= {name: _difference(function, name) for name, function in _UP_TO_A_CONSTANT.items()}

# A channel's form is 2/c² times the change in -ln P_out(y | λ), when the sample's field moves by c × step.


@inline
def _gaussian(y: f32, field: f32, c: f32, step: f32) -> f32:
    return step * (step + field * (f32(2) / c))


@inline
def _minus_log_normal(z: f32) -> f32:
    """-ln Φ(z)."""
    exponent, scaled = f32(0.5) * z * z, tail(z)
    return (exponent if z < 0 else f32(0)) - log(scaled if z < 0 else f32(1) - scaled * exp(-exponent))


@inline
def _sign(y: f32, field: f32, c: f32, step: f32) -> f32:
    return (_minus_log_normal(y * (field + c * step)) - _minus_log_normal(y * field)) * (f32(2) / (c * c))


# By the exact class, since a subclass may have another likelihood.
_LOSSES: dict[type[Channel], Loss] = {GaussianChannel: _gaussian, SignChannel: _sign}


class Forms(NamedTuple):
    """An activation and a channel, where σ(h + e) - σ(h) is ``gain * change(parameters, h, e)``."""

    change: Change
    parameters: Parameters
    gain: float
    loss: Loss


def compiled_forms(activation: Activation, channel: Channel) -> Forms | None:
    """The forms of this activation and channel, or None if either has none."""
    if (loss := _LOSSES.get(type(channel))) is None:
        return None
    if activation.coefficients is not None:
        leading, *rest = np.trim_zeros(activation.coefficients[::-1], "f")
        if np.abs(rest).max() > 1e12 * abs(leading):  # made monic, it would overflow float32
            return None
        return Forms(_polynomial, tuple(f32(c / leading) for c in rest), leading, loss)
    if activation.family in _CHANGES:
        left_slope = activation(np.zeros(1))[0] - activation(-np.ones(1))[0]
        return Forms(_CHANGES[activation.family], (f32(left_slope),), 1.0, loss)
    return None
