"""Float32 forms of the built-in activations and channels, for the compiled Metropolis kernel.

numba vectorises a loop only if it calls nothing, so exp, log and the normal tail are written out here as
polynomials, fitted at import to float32 accuracy. An ingredient that has no form here is sampled through
NumPy instead, more slowly.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba.extending import register_jitable
from numpy import float32 as f32

from ewnn.model.activation import Activation
from ewnn.model.builtin_channels import GaussianChannel, SignChannel
from ewnn.model.channel import Channel

# Reassociation is left out: it would undo the rounding trick in _exp.
_inline = register_jitable(
    fastmath={"contract", "nsz", "nnan", "ninf", "arcp"}, forceinline=True, error_model="numpy"
)


def _fit(function: Callable[[float], float], low: float, high: float, degree: int) -> tuple[f32, ...]:
    """A nearly minimax polynomial on an interval, highest power first."""
    fit = np.polynomial.Chebyshev.interpolate(np.vectorize(function), degree, domain=[low, high])
    return tuple(fit.convert(kind=np.polynomial.Polynomial).coef[::-1].astype(f32))


def _scaled_tail(t: float) -> float:
    a = 4 / t - 4
    return math.erfc(a / math.sqrt(2)) / 2 * math.exp(a * a / 2) / t


_EXP2 = _fit(lambda x: 2**x, -0.5, 0.5, 5)
_LOG = _fit(lambda x: 2 * math.atanh(math.sqrt(x)) / math.sqrt(x), 0, 1 / 9, 4)
_TAIL = _fit(_scaled_tail, 0.1, 1, 9)
_ROUNDER = f32(1.5 * 2**23)  # adding it leaves the nearest integer in the last bits


@_inline
def _horner(coefficients: tuple[f32, ...], x: f32) -> f32:
    total = f32(0)
    for coefficient in coefficients:
        total = total * x + coefficient
    return total


@_inline
def _exp(x: f32) -> f32:
    """exp(x) for x <= 0. It stops at 2^-50, so that no square of it is a (slow) subnormal number."""
    power = max(x * f32(1 / math.log(2)), f32(-50))
    rounded = f32(power + _ROUNDER)
    fraction = f32(_horner(_EXP2, power - (rounded - _ROUNDER)))
    return np.int32(fraction.view(np.int32) + (rounded.view(np.int32) << 23)).view(f32)


@_inline
def _log(x: f32) -> f32:
    bits = f32(x).view(np.int32)
    mantissa = np.int32(bits & 0x7FFFFF | 0x3F800000).view(f32)
    ratio = (mantissa - f32(1)) / (mantissa + f32(1))
    return f32(np.int32((bits >> 23) - 127)) * f32(math.log(2)) + ratio * _horner(_LOG, ratio * ratio)


@_inline
def _tail(z: f32) -> f32:
    """Phi(-|z|) exp(z^2 / 2), for the normal distribution function Phi."""
    t = f32(4) / (f32(4) + abs(z))
    return t * _horner(_TAIL, t)


@_inline
def _normal(z: f32) -> f32:
    beyond = _tail(z) * _exp(f32(-0.5) * z * z)
    return beyond if z < 0 else f32(1) - beyond


@_inline
def _logistic(z: f32) -> f32:
    small = _exp(-abs(z))
    return (small if z < 0 else f32(1)) / (f32(1) + small)


@_inline
def _positive(z: f32) -> f32:
    """max(z, 0) on the bits: the integer instruction does not compete with the multiply-adds."""
    return np.int32(max(f32(z).view(np.int32), np.int32(0))).view(f32)


# Each activation's form gives sigma(h + e) - sigma(h); the compiler shares the work on h among proposals.


@_inline
def _polynomial(coefficients: tuple[f32, ...], h: f32, e: f32) -> f32:
    """A monic polynomial, by Horner's rule for its divided difference, which does not cancel."""
    value = slope = f32(1)
    for i in range(len(coefficients) - 1):
        value = value * h + coefficients[i]
        slope = slope * (h + e) + value
    return slope * e


@_inline
def _relu(_: Any, h: f32, e: f32) -> f32:
    return _positive(h + e) - _positive(h)


@_inline
def _two_slopes(slope: tuple[f32], h: f32, e: f32) -> f32:
    return max(h + e, slope[0] * (h + e)) - max(h, slope[0] * h)


def _difference(function: Callable[[f32], f32], name: str) -> Callable[[Any, f32, f32], f32]:
    sigma = _inline(function)

    def change(_: Any, h: f32, e: f32) -> f32:
        return sigma(h + e) - sigma(h)

    change.__name__ = change.__qualname__ = name
    return _inline(change)


_CHANGES = {"relu": _relu, "leaky_relu": _two_slopes, "abs": _two_slopes} | {
    name: _difference(function, name)
    for name, function in {
        "elu": lambda z: _positive(z) + _exp(min(z, f32(0))),
        "tanh": lambda z: f32(2) * _logistic(z + z),
        "erf": lambda z: f32(2) * _normal(f32(math.sqrt(2)) * z),
        "sigmoid": lambda z: _logistic(z),
        "softplus": lambda z: _positive(z) + _log(f32(1) + _exp(-abs(z))),
        "gelu": lambda z: z * _normal(z),
        "silu": lambda z: z * _logistic(z),
    }.items()
}


# Each channel's form gives 2 / c^2 times the change in -ln P(y | lambda) when the field moves by c * step.


@_inline
def _gaussian(y: f32, field: f32, c: f32, step: f32) -> f32:
    return step * (step + field * (f32(2) / c))


@_inline
def _minus_log_normal(z: f32) -> f32:
    exponent, tail = f32(0.5) * z * z, _tail(z)
    return (exponent if z < 0 else f32(0)) - _log(tail if z < 0 else f32(1) - tail * _exp(-exponent))


@_inline
def _sign(y: f32, field: f32, c: f32, step: f32) -> f32:
    return (_minus_log_normal(y * (field + c * step)) - _minus_log_normal(y * field)) * (f32(2) / (c * c))


class Forms(NamedTuple):
    """A model as the kernel sees it.

    sigma(h + e) - sigma(h) is ``gain * change(parameters, h, e)``. The kernel keeps each sample's *field*,
    ``(lambda - origin) / noise``, and ``loss`` prices a change of it.
    """

    change: Callable[..., Any]
    parameters: tuple[f32, ...]
    gain: float
    loss: Callable[..., Any]
    origin: np.ndarray | float
    noise: float


def compiled_forms(activation: Activation, channel: Channel, y: np.ndarray) -> Forms | None:
    """The forms of this activation and channel for the responses y, or None if either has none."""
    output: tuple[Callable[..., Any], np.ndarray | float, float]
    if type(channel) is GaussianChannel:
        output = _gaussian, y, math.sqrt(channel.delta)
    elif type(channel) is SignChannel:
        output = _sign, 0.0, math.sqrt(channel.delta)
    else:
        return None
    if activation.coefficients is not None:
        leading, *rest = np.trim_zeros(np.asarray(activation.coefficients, float)[::-1], "f")
        if np.abs(rest).max() > 1e12 * abs(leading):  # made monic, it would overflow float32
            return None
        return Forms(_polynomial, tuple(f32(c / leading) for c in rest), leading, *output)
    if activation.family in _CHANGES:
        slope_below_zero = activation(np.zeros(1))[0] - activation(-np.ones(1))[0]
        return Forms(_CHANGES[activation.family], (f32(slope_below_zero),), 1.0, *output)
    return None
