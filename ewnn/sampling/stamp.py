"""The name under which numba caches a compiled Metropolis loop."""

import hashlib
import inspect
from collections.abc import Callable

from ewnn._numerics import float32
from ewnn.sampling import forms, rule


def stamp(loop: Callable, variant: str) -> None:
    """Name the loop after its variant, and after the edition of the other files that are compiled into it.

    numba names its cache files after the function, and watches only that function's own file for edits.
    """
    sources = "".join(inspect.getsource(module) for module in (float32, forms, rule))
    edition = hashlib.sha256(sources.encode()).hexdigest()[:8]
    loop.__qualname__ = f"{variant}_{edition}"
