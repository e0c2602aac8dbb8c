"""Compare a formula with something independent, where the reader can see it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ewnn._checks import choice

_STANDARD_ERRORS = 4
_SIGNS = {"=": "", "!=": "≠", "<": "<", "<=": "≤"}  # as they are shown


class Estimate(NamedTuple):
    """A measured value, or an array of them, with its standard error."""

    value: ArrayLike
    error: ArrayLike


def mean(samples: ArrayLike) -> Estimate:
    """Return the mean of independent samples, along their first axis, with its standard error."""
    samples = np.atleast_1d(np.asarray(samples, dtype=float))
    if len(samples) < 2:
        raise ValueError(f"a standard error needs at least 2 samples, not {len(samples)}")
    return Estimate(samples.mean(axis=0), samples.std(axis=0, ddof=1) / np.sqrt(len(samples)))


def check(
    what: str,
    relation: str = "=",
    /,
    *,
    rtol: float = 1e-6,
    atol: float = 1e-12,
    **sides: ArrayLike | Estimate,
) -> None:
    """Print two values and a verdict, and raise an `AssertionError` if the verdict is bad.

    For example, ``check("variance", formula=1, simulation=mean(z**2))``. Of arrays it shows the worst entry.

    Parameters
    ----------
    what
        The quantity's name.
    relation
        What must hold of the first side and the second: "=", "!=", "<" or "<=". Values that lie within the
        tolerance of each other count as equal, so "!=" and "<" need a clear difference.
    rtol, atol
        The tolerance is four standard errors, plus `atol`, plus `rtol` times the first side.
    sides
        Two values, each named for where it comes from: a number, an array or an `Estimate`.
    """
    relation = choice("relation", relation, list(_SIGNS))
    if len(sides) != 2:
        raise ValueError(f"check compares two named values, not {len(sides)}")
    pairs = [side if isinstance(side, Estimate) else (side, 0) for side in sides.values()]
    columns = np.broadcast_arrays(*(np.asarray(part, dtype=float) for pair in pairs for part in pair))
    a, a_error, b, b_error = (column.ravel() for column in columns)
    if not a.size:
        raise ValueError(f"there is nothing to compare in the check of {what!r}")

    allowance = atol + rtol * np.where(np.isfinite(a), abs(a), 0)
    tolerance = allowance + _STANDARD_ERRORS * np.hypot(a_error, b_error)
    with np.errstate(invalid="ignore", divide="ignore"):
        excess = np.where(a == b, 0, (a - b) / tolerance)  # in tolerances; NaN fails every relation
    room = {"=": 1 - abs(excess), "!=": abs(excess) - 1, "<": -excess - 1, "<=": 1 - excess}[relation]
    i = np.argmin(room)

    between = f"  {_SIGNS[relation]}  "
    verdict = {"=": "agree", "!=": "differ"}.get(relation, "holds")
    shown = [_digits(a[i], a_error[i]), _digits(b[i], b_error[i])]
    values = between.join(f"{name.replace('_', ' ')} {text}" for name, text in zip(sides, shown, strict=True))
    line = f"{what}{f' (worst of {a.size})' if a.size > 1 else ''}:  {values}"
    if not room[i] >= 0:
        raise AssertionError(f"{line}    should be {relation}, with a tolerance of {tolerance[i]:.2g}")
    loose = relation in ("=", "<=") and allowance[i] > max(2e-4 * abs(a[i]), 1e-6)
    print(f"{line}    {verdict}{f' (allowing {allowance[i]:.2g})' if loose else ''}")


def _digits(value: float, error: float) -> str:
    """A value to two digits of its standard error, or else to six of its own."""
    if not 1e-9 * max(abs(value), 1e-3) < error < np.inf:
        return f"{value:.6g}"
    decimals = max(1 - int(np.floor(np.log10(error))), 0)
    return f"{value:.{decimals}f} ± {error:.{decimals}f}"
