"""Compiled loops. A *kernel* is compiled by numba on first use, and cached on disk."""

import functools
import pickle
from collections.abc import Callable
from typing import ParamSpec, TypeVar

import numpy as np

from ewnn._notices import if_slow, say
from ewnn._system import optional

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
Decorator = Callable[[Callable[Arguments, Result]], Callable[Arguments, Result]]

numba = optional("numba")
COMPILED: bool = numba is not None and not numba.config.DISABLE_JIT


def kernel(*, otherwise: Callable | None = None, **options: object) -> Decorator:
    """Compile a function that Python calls. `options` go to numba.njit.

    Without numba, `otherwise` takes its place: the same function in NumPy. If there is none, it runs as it is
    written, which is quick if it is written with `entrywise`.
    """
    if COMPILED:
        return lambda function: _compile(function, options)
    return lambda function: otherwise or np.errstate(all="ignore")(function)  # as quiet as compiled code


def subroutine(*, otherwise: Callable | None = None, **options: object) -> Decorator:
    """Let kernels call a function. Called from Python, it stays plain Python."""
    if COMPILED:
        return optional("numba.extending").register_jitable(error_model="numpy", **options)
    return lambda function: otherwise or function


def _compile(function: Callable[Arguments, Result], options: dict) -> Callable[Arguments, Result]:
    njit = functools.partial(numba.njit, function, error_model="numpy", no_cfunc_wrapper=True, **options)
    try:
        compiled = njit(cache=True)
    except RuntimeError:  # a read-only install, with no home folder to cache in
        compiled = njit()

    @functools.wraps(function)
    def call(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        nonlocal compiled
        if compiled.overloads:
            return compiled(*arguments, **keywords)
        with if_slow("compiling its inner loops. That happens once; the result is cached"):
            try:
                return compiled(*arguments, **keywords)
            except (EOFError, pickle.UnpicklingError):
                say("numba's cache was damaged, and is being rebuilt")
                compiled.recompile()  # which first empties the cache
            except OSError:  # the cache cannot be read or written after all, as on a full disk
                compiled = njit()
            return compiled(*arguments, **keywords)

    return call
