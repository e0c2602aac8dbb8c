"""Theory and algorithms for extensive-width shallow neural networks near interpolation.

The public names are listed in __init__.pyi. Each is imported on first use, so that the package starts fast.
"""

import lazy_loader

_attribute, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> object:
    if name == "__version__":
        from importlib.metadata import version

        return version("ewnn")
    return _attribute(name)
