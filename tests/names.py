"""The built-in ingredients, written out so that a lost name fails a test."""

ACTIVATIONS = [
    *("he2", "he3", "he23", "relu", "elu", "leaky_relu", "tanh"),
    *("erf", "sigmoid", "softplus", "gelu", "silu", "abs", "linear"),
]
READOUTS = ["ones", "rademacher", "uniform", "gaussian"]
