"""Theory and algorithms for extensive-width shallow neural networks near interpolation."""

from importlib.metadata import version

from ewnn._checks import ConvergenceWarning
from ewnn.model import Activation, Channel, Data, Model, Network, Prior, Readout, generate
from ewnn.theory.denoising import MatrixDenoising

__version__ = version("ewnn")
__all__ = [
    "Activation",
    "Channel",
    "ConvergenceWarning",
    "Data",
    "MatrixDenoising",
    "Model",
    "Network",
    "Prior",
    "Readout",
    "generate",
]
