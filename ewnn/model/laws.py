"""Laws of the weights: what priors and read-outs share, and the read-outs themselves."""

from collections.abc import Mapping, Sequence
from functools import cache, cached_property
from typing import Self, TypeAlias

import numpy as np
from numpy.polynomial import hermite_e, legendre
from numpy.typing import ArrayLike
from scipy.special import rel_entr

from ewnn import _checks
from ewnn._numerics.contours import normal_contour, uniform_contour
from ewnn._numerics.quadrature import Rule, normal_density
from ewnn.model.ingredient import Ingredient

Shape = int | tuple[int, ...]
LawLike: TypeAlias = "Law | str | Sequence[float] | np.ndarray | Mapping[float, float]"
MOMENT_TOLERANCE = 1e-6  # lets 1.41421356 stand for √2
_FREAK = 1e-9  # draws that are less likely than this are taken to come from another law


class Law(Ingredient):
    """A law of second moment 1, held as ascending `values` and their `probabilities`."""

    discrete = True  # if not, the values are the nodes of a quadrature

    def __init__(
        self, values: ArrayLike, probabilities: ArrayLike | None = None, *, name: str | None = None
    ) -> None:
        kind = type(self).__name__.lower()
        values = np.atleast_1d(_checks.array(f"the {kind}'s values", values))
        if probabilities is None:
            probabilities = np.ones(values.shape) / max(values.size, 1)
        weights = np.atleast_1d(_checks.array(f"the {kind}'s probabilities", probabilities, low=0, high=1))
        if values.ndim != 1 or values.shape != weights.shape or not values.size:
            raise ValueError(
                f"a {kind} needs a list of values and a probability for each, "
                f"not shapes {values.shape} and {weights.shape}"
            )
        if abs(weights.sum() - 1) > MOMENT_TOLERANCE:
            raise ValueError(f"the {kind}'s probabilities must sum to 1, not {weights.sum():.8g}")

        values, index = np.unique(values[weights > 0], return_inverse=True)
        self.probabilities = np.bincount(index, weights[weights > 0]) / weights.sum()
        self.values = self._standardise(values, kind)
        self.values.flags.writeable = self.probabilities.flags.writeable = False
        self.mean = float(np.round(self.values @ self.probabilities, 15)) + 0.0  # the sum turns -0.0 into 0.0
        self._key = (self.discrete, self.values.tobytes(), self.probabilities.tobytes())
        atoms = (f"{v:.6g}: {p:.6g}" for v, p in zip(self.values, self.probabilities, strict=True))
        self.name = name or "{" + ", ".join(atoms) + "}"

    def _standardise(self, values: np.ndarray, kind: str) -> np.ndarray:
        second = values**2 @ self.probabilities
        if abs(second - 1) > MOMENT_TOLERANCE:
            raise ValueError(
                f"the {kind}'s second moment must be 1, not {second:.8g}; divide the values by its root"
            )
        return values / np.sqrt(second)

    @classmethod
    def _given(cls, value: LawLike) -> Self | None:
        """The law that an object, a list of equally likely values or {value: probability} stands for."""
        if isinstance(value, Mapping):
            return cls(list(value), list(value.values()))
        if isinstance(value, list | tuple | np.ndarray):
            return cls(value)
        return value if isinstance(value, cls) else None

    def fingerprint(self) -> list[ArrayLike]:
        return [self.values, self.probabilities, float(self.discrete)]

    @property
    def bound(self) -> float:
        """The largest size of a draw; infinite if there is none."""
        return float(np.abs(self.values).max())

    @property
    def is_symmetric(self) -> bool:
        """Whether a value and its negative are equally likely."""
        mirrored = np.array_equal(self.values, -self.values[::-1])
        return mirrored and np.array_equal(self.probabilities, self.probabilities[::-1])

    @cached_property
    def has_one_size(self) -> bool:
        """Whether every draw is +1 or -1."""
        return bool(np.allclose(np.abs(self.values), 1))

    def sample(self, rng: np.random.Generator, shape: Shape) -> np.ndarray:
        """Independent draws."""
        return rng.choice(self.values, size=shape, p=self.probabilities)

    def levels(self, draws: np.ndarray) -> np.ndarray:
        """For each number, the index of the nearest of `values`."""
        return np.searchsorted((self.values[1:] + self.values[:-1]) / 2, draws)

    def strays(self, draws: np.ndarray) -> np.ndarray:
        """Those of these numbers that the law never gives."""
        if not self.discrete:
            return draws[np.abs(draws) > self.bound]
        return draws[np.abs(self.values[self.levels(draws)] - draws) > MOMENT_TOLERANCE]

    def could_give(self, draws: np.ndarray) -> bool:
        """Whether these numbers are credible as independent draws."""
        if self.strays(draws).size:
            return False
        if not self.discrete:
            return np.unique(draws).size == draws.size  # a continuous law never repeats itself
        # Sanov's bound on the chance of frequencies that are this far from the probabilities.
        frequencies = np.bincount(self.levels(draws).ravel(), minlength=self.values.size) / draws.size
        divergence = rel_entr(frequencies, self.probabilities).sum()
        return bool(self.values.size * np.log1p(draws.size) - draws.size * divergence > np.log(_FREAK))


class Readout(Law):
    """A finite law of the read-out weights v, with E v² = 1.

    Parameters
    ----------
    values
        The values that v takes.
    probabilities
        One for each value; equal by default.
    name
        What to call it in tables and legends.
    """

    contour: Rule | None = None  # a continuous, symmetric law's quadrature for matrix denoising

    @classmethod
    def named(cls, value: LawLike) -> "Readout":
        """The read-out law that a name, a list of values or {value: probability} stands for."""
        return cls._given(value) or _built_in(_checks.choice("readout", value, READOUTS))

    def density(self, v: np.ndarray) -> np.ndarray:
        """The density of a continuous law."""
        raise ValueError(f"the read-out law {self.name} is finite, and has no density")


class UniformReadout(Readout):
    """v uniform on [-√3, √3]."""

    discrete = False
    bound = np.sqrt(3)
    contour = uniform_contour(bound)

    def __init__(self) -> None:
        nodes, weights = legendre.leggauss(32)
        super().__init__(self.bound * nodes, weights / 2, name="uniform")

    def sample(self, rng: np.random.Generator, shape: Shape) -> np.ndarray:
        return rng.uniform(-self.bound, self.bound, shape)

    def density(self, v: np.ndarray) -> np.ndarray:
        return np.where(np.abs(v) <= self.bound, 0.5 / self.bound, 0.0)


class GaussianReadout(Readout):
    """v standard normal."""

    discrete = False
    bound = np.inf
    contour = normal_contour()

    def __init__(self) -> None:
        nodes, weights = hermite_e.hermegauss(32)
        super().__init__(nodes, weights / weights.sum(), name="gaussian")

    def sample(self, rng: np.random.Generator, shape: Shape) -> np.ndarray:
        return rng.standard_normal(shape)

    def density(self, v: np.ndarray) -> np.ndarray:
        return normal_density(v)


READOUTS = {
    "ones": lambda: Readout([1], name="ones"),
    "rademacher": lambda: Readout([-1, 1], name="rademacher"),
    "uniform": UniformReadout,
    "gaussian": GaussianReadout,
}


@cache
def _built_in(name: str) -> Readout:
    return READOUTS[name]()
