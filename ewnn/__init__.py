"""Theory and algorithms for extensive-width shallow neural networks near interpolation."""

from importlib.metadata import version

__version__ = version("ewnn")
