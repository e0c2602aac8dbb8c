"""numba's set-up. A *kernel* is compiled on first use, and cached on disk if there is somewhere to write."""

import functools
import pickle
from collections.abc import Callable
from typing import ParamSpec, TypeVar

import numba
from numba.core import event
from numba.extending import register_jitable

from ewnn import _notices

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
Decorator = Callable[[Callable[Arguments, Result]], Callable[Arguments, Result]]


@functools.cache
def _announce() -> None:
    if _notices.in_terminal() or _notices.in_notebook():
        _notices.say("compiling its inner loops. That takes a few seconds, once; the result is cached")


class _Announcer(event.Listener):
    """Hears numba start to compile, which it does only if the cache has nothing."""

    def on_start(self, _event: event.Event) -> None:
        _announce()

    def on_end(self, _event: event.Event) -> None:
        pass


def kernel(**options: object) -> Decorator:
    """Compile a function that Python calls. `options` go to numba.njit."""

    def decorate(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
        njit: Callable = functools.partial(numba.njit, error_model="numpy", no_cfunc_wrapper=True, **options)
        try:
            compiled = njit(function, cache=True)
        except RuntimeError:  # a read-only install, with no home folder to cache in
            compiled = njit(function)

        @functools.wraps(function)
        def call(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
            nonlocal compiled
            if compiled.overloads:
                return compiled(*arguments, **keywords)
            with event.install_listener("numba:compile", _Announcer()):
                try:
                    return compiled(*arguments, **keywords)
                except (EOFError, pickle.UnpicklingError):
                    _notices.say("numba's cache was damaged, and is being rebuilt")
                    compiled.recompile()  # which first empties the cache
                except OSError:  # the cache cannot be read or written after all, as on a full disk
                    compiled = njit(function)
                return compiled(*arguments, **keywords)

        return call

    return decorate


def subroutine(**options: object) -> Decorator:
    """Let kernels call a function. Called from Python, it stays plain Python."""
    return register_jitable(error_model="numpy", **options)
