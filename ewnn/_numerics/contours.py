"""Quadratures of continuous read-out laws along paths below the real axis.

They give E f(v) for any f that is analytic there, such as 1/(w - v) with w above the axis, however close to
it. Real nodes would each add a pole, and so a spurious bulk to the spectrum. Both are trapezoid rules,
which converge geometrically. Their steps and depths give matrix denoising about eight digits.
"""

import numpy as np

from ewnn._numerics.quadrature import Rule, normal_density


def normal_contour() -> Rule:
    """For a standard normal: a straight line."""
    step, depth = 0.5, 2.5
    v = step * np.arange(-17.5, 18) - 1j * depth
    return v, step * normal_density(v)


def uniform_contour(bound: float) -> Rule:
    """For the uniform law on [-bound, bound]: the arc v = bound tanh(x), which joins the two ends."""
    step, depth = 0.16, 0.7
    stretch = 7.5e-4  # lets few nodes get close to the ends
    t = step * np.arange(-31.5, 32)
    x = t + stretch * np.sinh(2 * t) - 1j * depth
    dx = step * (1 + 2 * stretch * np.cosh(2 * t))
    return bound * np.tanh(x), dx / (2 * np.cosh(x) ** 2)
