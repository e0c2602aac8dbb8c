"""Checks of users' arguments. Each failure names the argument, the value and what is allowed."""

import difflib
import math
import reprlib
import sys
from collections.abc import Iterable, Mapping
from numbers import Real

import numpy as np

from ewnn._system import free_memory

_LONGEST_RANGE = 10**7  # a longer one takes seconds merely to list
_BRIEF = reprlib.Repr()
_BRIEF.maxstring = _BRIEF.maxother = 120


class ConvergenceWarning(UserWarning):
    """A learner or a Markov chain stopped before it had converged."""


def shown(value: object) -> str:
    """A value as a message shows it: on one line, and cut short if it is long."""
    return " ".join(_BRIEF.repr(value).split())


def _span(low: float, high: float) -> str:
    if math.isinf(high):
        return "" if math.isinf(low) else f" of at least {low:g}"
    return f" from {low:g} to {high:g}"


def _as_float(value: object) -> float:
    """A finite real number as a float. Anything else is NaN, which fails every comparison."""
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value.item()
    if isinstance(value, bool) or not isinstance(value, Real):
        return math.nan
    too_large = isinstance(value, int) and abs(value) > sys.float_info.max
    return math.nan if too_large or math.isinf(value) else float(value)


def number(name: str, value: object, *, low: float = -math.inf, high: float = math.inf) -> float:
    """Return `value` as a finite float in [low, high]."""
    if not low <= _as_float(value) <= high:
        raise ValueError(f"{name} must be a finite number{_span(low, high)}, not {shown(value)}")
    return _as_float(value)


def integer(name: str, value: object, *, low: int = 0, high: float = math.inf) -> int:
    """Return `value` as an int in [low, high]; 3.0 counts as 3."""
    if not (low <= _as_float(value) <= high and _as_float(value).is_integer()):
        raise ValueError(f"{name} must be a whole number{_span(low, high)}, not {shown(value)}")
    return int(np.asarray(value).item())


def flag(name: str, value: object) -> bool:
    """Return `value`, which must be true or false."""
    if not isinstance(value, bool | np.bool_):
        hint = ", without quotes" if isinstance(value, str) else ""
        raise ValueError(f"{name} must be true or false{hint}, not {shown(value)}")
    return bool(value)


def array(name: str, value: object, *, low: float = -math.inf, high: float = math.inf) -> np.ndarray:
    """Return a float64 copy of `value`, whose entries are finite and lie in [low, high]."""
    if isinstance(value, range) and value[_LONGEST_RANGE:]:
        raise ValueError(f"{name} may hold at most {_LONGEST_RANGE:,} numbers, not {shown(value)}")
    try:
        values = np.asarray(value)
        if values.dtype.kind not in "iufO":
            raise TypeError
        values = values.astype(float)
    except (TypeError, ValueError, OverflowError):
        raise ValueError(f"{name} must be a number or an array of numbers, not {shown(value)}") from None
    wrong = ~(np.isfinite(values) & (values >= low) & (values <= high))
    if wrong.any():
        number(name, float(values[wrong][0]), low=low, high=high)
    return values


def signal_to_noise(snr: object) -> np.ndarray:
    """Return signal-to-noise ratios as floats. Unlike other numbers, they may be infinite."""
    values = np.asarray(snr)
    if values.dtype.kind not in "iufO" or not (values >= 0).all():
        raise ValueError(f"snr must be a number from 0 to inf, or an array of them, not {shown(snr)}")
    return values.astype(float, copy=False)


def choice(
    name: str, value: object, options: Iterable[str], *, synonyms: Mapping[str, str] | None = None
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
    raise ValueError(f"unknown {name} {shown(value)}{hint}; choose from {', '.join(options)}")


def require_memory(n_bytes: float, what: str, *, remedy: str = "choose a smaller d or alpha") -> None:
    """Refuse at once a job that cannot fit in the memory that this process may use."""
    if n_bytes < 1e7:  # asking the system takes longer than so small a job
        return
    available = free_memory()
    if n_bytes > available:
        raise ValueError(
            f"{what} needs about {n_bytes / 1e9:,.1f} GB of memory, and {available / 1e9:,.1f} GB "
            f"are available; {remedy}"
        )
