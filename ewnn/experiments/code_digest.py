"""Tell whether a user's method has been edited. Running it would be too slow a way to find out."""

import dataclasses
import dis
import hashlib
import re
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from types import CodeType, FunctionType, MethodType, ModuleType, SimpleNamespace

import numpy as np

from ewnn.model.ingredient import Ingredient


def home_of(function: object) -> str:
    """The name of the module that a function was written in."""
    return str(getattr(getattr(function, "func", function), "__module__", ""))


def digest(function: Callable) -> str:
    """A hash of a function's code, and of the values and the helpers from its own module that it uses."""
    words = _describe(function, home_of(function), seen={})
    return hashlib.sha256("\n".join(words).encode()).hexdigest()[:16]


def _describe(value: object, home: str, seen: dict[int, object]) -> Iterator[str]:
    parts = _parts(value, home)
    if parts is None:
        text = value.__name__ if isinstance(value, ModuleType) else repr(value)
        yield re.sub(" at 0x[0-9a-fA-F]+", "", text)
    elif isinstance(value, tuple) or id(value) not in seen:
        seen[id(value)] = value  # a function may call itself, and a list may hold itself
        for part in parts:
            yield from _describe(part, home, seen)


def _parts(value: object, home: str) -> list | None:
    """What a value is made of, or None if its repr says enough."""
    match value:
        case CodeType():
            return [value.co_code, value.co_names, value.co_consts]
        case partial():
            return [value.func, value.args, value.keywords]
        case MethodType():
            return [value.__func__, value.__self__]
        case FunctionType() if value.__module__ == home:
            closure = [cell.cell_contents for cell in value.__closure__ or ()]
            used = {name: value.__globals__.get(name) for name in _global_names(value.__code__)}
            return [value.__code__, value.__defaults__, value.__kwdefaults__, closure, used]
        case property():
            return [value.fget]
        case type() if value.__module__ == home:
            members = [
                item for item in vars(value).items() if callable(item[1]) or not item[0].startswith("__")
            ]
            return [value.__bases__, members]
        case Ingredient():
            return [
                value.name,
                [f"{x:.7g}" for part in value.fingerprint() for x in np.ravel(part).round(10) + 0.0],
            ]
        case np.ndarray():
            return (
                value.tolist()
                if value.dtype == object
                else [value.shape, hashlib.sha256(value.tobytes()).digest()]
            )
        case Mapping():
            return list(value.items())
        case set() | frozenset():
            return sorted(value, key=repr)
        case list() | tuple():
            return list(value)
    if callable(value) and hasattr(value, "__wrapped__"):  # under a decorator, such as numba's
        return [value.__wrapped__]
    if isinstance(value, classmethod):
        return [value.__func__]
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return [type(value), [getattr(value, field.name) for field in dataclasses.fields(value)]]
    if hasattr(type(value), "to_numpy"):  # pandas' repr leaves out the middle
        return [np.asarray(value)]
    if type(value).__module__ == home or isinstance(value, SimpleNamespace):
        return [type(value), getattr(value, "__dict__", None)]
    return None


def _global_names(code: CodeType) -> Iterator[str]:
    yield from (step.argval for step in dis.get_instructions(code) if step.opname == "LOAD_GLOBAL")
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _global_names(constant)
