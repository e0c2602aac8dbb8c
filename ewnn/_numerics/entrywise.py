"""Three words in which a loop over an array is written once, for numba and for NumPy.

    for i in entries(len(x)):
        y[i] = where(x[i] > 0, x[i], 0.0)

Compiled, i is an index and x[i] is a number. Without numba, i is a slice and x[i] is an array.
"""

from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np

from ewnn._numerics.compiling import subroutine

Entry: TypeAlias = Any  # a number if compiled, and otherwise an array of them
_BLOCK = 2048  # entries whose temporary arrays still fit in the processor's cache


def _blocks(count: int) -> Iterable[slice]:
    return (slice(start, start + _BLOCK) for start in range(0, count, _BLOCK))


@subroutine(otherwise=_blocks, forceinline=True)
def entries(count: int) -> Iterable[Entry]:
    """The places of an array of this length."""
    return range(count)


@subroutine(otherwise=np.where, forceinline=True)
def where(condition: Entry, a: Entry, b: Entry) -> Entry:
    """a where the condition holds, and b elsewhere."""
    return a if condition else b


@subroutine(otherwise=np.all, forceinline=True)
def everywhere(condition: Entry) -> bool:
    """Whether the condition holds for all the entries at hand."""
    return condition
