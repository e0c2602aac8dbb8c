"""Checks of users' arguments. Each failure names the argument, the value and what is allowed."""

import difflib
import math
from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any

import numpy as np


class ConvergenceWarning(UserWarning):
    """A solver, a quadrature or a Markov chain did not reach the accuracy asked of it."""


def _span(low: float, high: float) -> str:
    if math.isinf(high):
        return "" if math.isinf(low) else f" of at least {low:g}"
    return f" from {low:g} to {high:g}"


def number(name: str, value: Any, *, low: float = -math.inf, high: float = math.inf) -> float:
    """Return `value` as a finite float in [low, high]."""
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value.item()
    is_real = isinstance(value, Real) and not isinstance(value, bool)
    if not (is_real and math.isfinite(value) and low <= value <= high):
        raise ValueError(f"{name} must be a finite number{_span(low, high)}, not {value!r}")
    return float(value)


def integer(name: str, value: Any, *, low: int = 0) -> int:
    """Return `value` as an int of at least `low`; 3.0 counts as 3."""
    is_real = isinstance(value, Real) and not isinstance(value, bool)
    if not (is_real and low <= value < math.inf and value == int(value)):
        raise ValueError(f"{name} must be a whole number of at least {low}, not {value!r}")
    return int(value)


def flag(name: str, value: Any) -> bool:
    """Return `value`, which must be true or false."""
    if not isinstance(value, bool | np.bool_):
        hint = ", without quotes" if isinstance(value, str) else ""
        raise ValueError(f"{name} must be true or false{hint}, not {value!r}")
    return bool(value)


def array(name: str, value: Any, *, low: float = -math.inf, high: float = math.inf) -> np.ndarray:
    """Return a float64 copy of `value`, whose entries are finite and lie in [low, high]."""
    try:
        values = np.asarray(value)
        if values.dtype.kind not in "iufO":
            raise TypeError
        values = values.astype(float)
    except (TypeError, ValueError):
        raise ValueError(f"{name} must be a number or an array of numbers, not {value!r}") from None
    wrong = ~(np.isfinite(values) & (values >= low) & (values <= high))
    if wrong.any():
        number(name, float(values[wrong][0]), low=low, high=high)
    return values


def choice(
    name: str, value: Any, options: Iterable[str], *, synonyms: Mapping[str, str] | None = None
) -> str:
    """Return the option that `value` names, whatever its letter case. `synonyms` only improve the error."""
    options = list(options)
    key = value.strip().lower() if isinstance(value, str) else ""
    if key in options:
        return key
    nearest = difflib.get_close_matches(key, options, n=1)
    hint = f" (did you mean {nearest[0]!r}?)" if nearest else ""
    if synonyms and key in synonyms:
        hint = f" (it is called {synonyms[key]!r} here)"
    raise ValueError(f"unknown {name} {value!r}{hint}; choose from {', '.join(options)}")


def require_memory(n_bytes: float, what: str) -> None:
    """Refuse at once a job that cannot fit in this machine's memory."""
    import psutil

    available = psutil.virtual_memory().available
    if n_bytes > available:
        raise ValueError(
            f"{what} needs about {n_bytes / 1e9:,.1f} GB of memory, and {available / 1e9:,.1f} GB "
            "are available; choose a smaller d or alpha"
        )
