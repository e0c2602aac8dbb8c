"""The one door through which a function of the user's is called."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from ewnn._checks import shown


class UserFunction:
    """A function of one or more arrays, held to what the theory assumes of it.

    It gets copies in float64, so it cannot change our arrays. It must return a finite real number for each
    entry. Once it is watched, each call also asks it for some values that we already know, which shows
    whether it is still the same function.
    """

    def __init__(self, function: Callable[..., ArrayLike], what: str, arguments: tuple[str, ...]) -> None:
        if not callable(function):
            raise ValueError(f"{what} must be a function of {', '.join(arguments)}, not {shown(function)}")
        self.function, self.what, self._arguments = function, what, arguments
        self._probes = [np.empty(0)] * len(arguments)
        self._known = np.empty(0)

    def __call__(self, *arrays: ArrayLike) -> np.ndarray:
        values = self.may_overflow(*arrays)
        self._require_finite(np.broadcast_arrays(*arrays), values)
        return values

    def may_overflow(self, *arrays: ArrayLike) -> np.ndarray:
        """The same call for wild inputs, such as those of a diverged trajectory."""
        points = np.broadcast_arrays(*(np.asarray(each, dtype=float) for each in arrays))
        with_probes = [np.append(probes, each) for probes, each in zip(self._probes, points, strict=True)]
        at_probes, values = np.split(self._evaluate(with_probes).astype(float), [self._known.size])
        if (i := _worst_difference(at_probes, self._known)) is not None:
            raise ValueError(
                f"{self.what} has changed since it was given to ewnn: at {self._place(self._probes, i)} it "
                f"was {self._known[i]:.6g}, and is now {at_probes[i]:.6g}. Does it read a variable that has "
                "changed? In a loop, bind the value, as in `lambda z, s=s: ...`; or build the model anew"
            )
        return values.reshape(points[0].shape)

    def watch(self, *probes: np.ndarray) -> None:
        """Check at these points that it acts on each entry alone, and from now on that it stays the same."""
        points = [each.ravel() for each in np.broadcast_arrays(*probes)]
        together = self._evaluate([each.copy() for each in points])
        self._require_finite(points, together)
        # Each point is given twice, since some functions turn an array of one entry into a scalar.
        alone = np.array([self._evaluate([each[[i, i]] for each in points])[0] for i in range(together.size)])
        if (i := _worst_difference(together.astype(float), alone.astype(float))) is not None:
            cause = "It must act on each entry by itself, and must not be random"
            if together.dtype.kind != "f":
                cause = "It returns integers, which cuts its values short; give np.vectorize otypes=[float]"
            raise ValueError(
                f"{self.what} gives {alone[i]:.6g} at {self._place(points, i)} alone, but {together[i]:.6g} "
                f"within an array. {cause}"
            )
        self._probes, self._known = points, together.astype(float)

    def check_unchanged(self) -> None:
        """Refuse a function that is no longer the one that was watched."""
        self(*(np.empty(0) for _ in self._arguments))

    def _evaluate(self, copies: list[np.ndarray]) -> np.ndarray:
        size = copies[0].size
        try:
            with np.errstate(all="ignore"):
                values = np.asarray(self.function(*copies))
        except (TypeError, ValueError) as error:
            wanted = "a NumPy array" if len(copies) == 1 else f"two arrays ({', '.join(self._arguments)})"
            raise ValueError(f"{self.what} must accept {wanted}: {error}") from error
        if values.shape != (size,) or values.dtype.kind not in "biuf":
            raise ValueError(f"{self.what} must return one real number for each input")
        return values

    def _require_finite(self, points: Sequence[np.ndarray], values: np.ndarray) -> None:
        if (wrong := np.flatnonzero(~np.isfinite(values))).size:
            i = wrong[np.argmin(np.abs(points[0].flat[wrong]))]  # the one nearest to 0 is the most telling
            cause = "NaN" if np.isnan(values.flat[i]) else "an infinite value"
            raise ValueError(f"{self.what} returns {cause} at {self._place(points, i)}")

    def _place(self, points: Sequence[np.ndarray], i: int) -> str:
        return ", ".join(f"{name} = {x.flat[i]:.4g}" for name, x in zip(self._arguments, points, strict=True))


def _worst_difference(a: np.ndarray, b: np.ndarray) -> int | None:
    """Where two lists of values differ most, if they differ by more than rounding."""
    if np.array_equal(a, b):
        return None
    differs = ~np.isclose(a, b, rtol=1e-9, atol=1e-13 * np.median(np.abs(b)))
    return int(np.argmax(np.where(differs, np.abs(a - b), -1))) if differs.any() else None


def name_of(function: object) -> str:
    """What to call a function that was given no name."""
    return str(getattr(function, "__name__", "custom")).replace("<lambda>", "custom")
