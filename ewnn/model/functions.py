"""The built-in activation functions. Each keeps its argument's precision."""

import math

import numpy as np
from scipy import special

from ewnn._numerics.quadrature import Function

LEAK = 0.01  # the slope of leaky_relu on the left

# Hermite coefficients mu_0, mu_1, ...
POLYNOMIALS = {
    "he2": (0, 0, math.sqrt(2)),
    "he3": (0, 0, 0, math.sqrt(6)),
    "he23": (0, 0, math.sqrt(2), 1),
    "linear": (0, 1),
}

# The function and its derivative.
FUNCTIONS: dict[str, tuple[Function, Function]] = {
    "relu": (lambda z: np.maximum(z, 0), lambda z: (z > 0).astype(z.dtype)),
    "elu": (lambda z: np.maximum(z, np.expm1(np.minimum(z, 0))), lambda z: np.exp(np.minimum(z, 0))),
    "leaky_relu": (lambda z: np.maximum(z, LEAK * z), lambda z: np.maximum(np.sign(z), LEAK)),
    "tanh": (np.tanh, lambda z: 1 - np.tanh(z) ** 2),
    "erf": (special.erf, lambda z: 2 / math.sqrt(math.pi) * np.exp(-z * z)),
    "sigmoid": (special.expit, lambda z: special.expit(z) * special.expit(-z)),
    "softplus": (lambda z: np.logaddexp(z, 0), special.expit),
    "gelu": (
        lambda z: z * special.ndtr(z),
        lambda z: special.ndtr(z) + z * np.exp(-z * z / 2) / math.sqrt(2 * math.pi),
    ),
    "silu": (lambda z: z * special.expit(z), lambda z: special.expit(z) * (1 + z * special.expit(-z))),
    "abs": (np.abs, np.sign),
}
