"""exp, log and the normal tail in float32, for compiled loops.

numba vectorises a loop only if it calls nothing. So these are written out as polynomials, fitted at import.
"""

import math
from collections.abc import Callable

import numpy as np
from numpy import float32 as f32

from ewnn._numerics.compiling import subroutine

# Reassociation is left out: it would undo the rounding trick in `exp`.
inline = subroutine(fastmath={"contract", "nsz", "nnan", "ninf", "arcp"}, forceinline=True)


def _fit(function: Callable[[float], float], low: float, high: float, degree: int) -> tuple[f32, ...]:
    """A nearly minimax polynomial on an interval, highest power first."""
    fit = np.polynomial.Chebyshev.interpolate(np.vectorize(function), degree, domain=[low, high])
    return tuple(fit.convert(kind=np.polynomial.Polynomial).coef[::-1].astype(f32))


def _scaled_tail(t: float) -> float:
    """`tail` over t, in the variable t = 4/(4 + |z|), in which it is smooth out to infinity."""
    a = 4 / t - 4
    return math.erfc(a / math.sqrt(2)) / 2 * math.exp(a * a / 2) / t


_EXP2 = _fit(lambda x: 2**x, -0.5, 0.5, 5)
_LOG = _fit(lambda x: 2 * math.atanh(math.sqrt(x)) / math.sqrt(x), 0, 1 / 9, 4)
_TAIL = _fit(_scaled_tail, 0.1, 1, 9)
_ROUNDER = f32(1.5 * 2**23)  # adding it leaves the nearest integer in the last bits


@inline
def _horner(coefficients: tuple[f32, ...], x: f32) -> f32:
    total = f32(0)
    for coefficient in coefficients:
        total = total * x + coefficient
    return total


@inline
def exp(x: f32) -> f32:
    """exp(x) for x <= 0. It stops at 2^-50, so that no square of it is a (slow) subnormal number."""
    power = max(x * f32(1 / math.log(2)), f32(-50))
    rounded = f32(power + _ROUNDER)
    fraction = f32(_horner(_EXP2, power - (rounded - _ROUNDER)))
    # Adding the whole part of the power to a float's exponent multiplies it by that power of 2.
    return np.int32(fraction.view(np.int32) + (rounded.view(np.int32) << 23)).view(f32)


@inline
def log(x: f32) -> f32:
    """ln x, as the exponent's share plus 2 artanh((m - 1)/(m + 1)) for the mantissa m."""
    bits = f32(x).view(np.int32)
    mantissa = np.int32(bits & 0x7FFFFF | 0x3F800000).view(f32)
    ratio = (mantissa - f32(1)) / (mantissa + f32(1))
    exponent = np.int32((bits >> 23) - 127)
    return f32(exponent) * f32(math.log(2)) + ratio * _horner(_LOG, ratio * ratio)


@inline
def tail(z: f32) -> f32:
    """Φ(-|z|) exp(z²/2), for the normal distribution function Φ."""
    t = f32(4) / (f32(4) + abs(z))
    return t * _horner(_TAIL, t)


@inline
def normal(z: f32) -> f32:
    """Φ(z)."""
    beyond = tail(z) * exp(f32(-0.5) * z * z)
    return beyond if z < 0 else f32(1) - beyond


@inline
def logistic(z: f32) -> f32:
    """1/(1 + exp(-z))."""
    small = exp(-abs(z))
    return (small if z < 0 else f32(1)) / (f32(1) + small)


@inline
def positive(z: f32) -> f32:
    """max(z, 0) on the bits: the integer instruction does not compete with the multiply-adds."""
    return np.int32(max(f32(z).view(np.int32), np.int32(0))).view(f32)
