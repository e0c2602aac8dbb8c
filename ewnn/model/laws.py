"""Laws of the weights: what priors and read-outs share, and the read-outs themselves."""

from collections.abc import Mapping
from functools import cache
from typing import Any

import numpy as np
from numpy.polynomial import hermite_e, legendre
from numpy.typing import ArrayLike

from ewnn import _checks
from ewnn._quadrature import normal_density
from ewnn.model.ingredient import Ingredient

Shape = int | tuple[int, ...]
MOMENT_TOLERANCE = 1e-6  # lets 1.41421356 stand for √2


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
        self.mean = float(np.round(self.values @ self.probabilities, 15)) + 0.0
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
    def _given(cls, value: Any) -> Any:
        """The law that an object, a list of equally likely values or {value: probability} stands for."""
        if isinstance(value, Mapping):
            return cls(list(value), list(value.values()))
        if isinstance(value, list | tuple | np.ndarray):
            return cls(value)
        return value if isinstance(value, cls) else None

    def sample(self, rng: np.random.Generator, shape: Shape) -> np.ndarray:
        """Independent draws."""
        return rng.choice(self.values, size=shape, p=self.probabilities)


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

    # For a continuous, symmetric law: complex nodes and weights that give E f(v) for any f analytic below
    # the real axis. Matrix denoising needs them, as real atoms would each make a bulk of their own.
    contour: tuple[np.ndarray, np.ndarray] | None = None

    @staticmethod
    def named(value: Any) -> "Readout":
        """The read-out law that a name, a list of values or {value: probability} stands for."""
        return Readout._given(value) or _built_in(_checks.choice("readout", value, _READOUTS))

    @property
    def bound(self) -> float:
        """The largest size of v; infinite if there is none."""
        return float(np.abs(self.values).max())

    def density(self, v: np.ndarray) -> np.ndarray:
        """The density of a continuous law."""
        raise ValueError(f"the read-out law {self.name} is finite, and has no density")


class UniformReadout(Readout):
    """v uniform on [-√3, √3]."""

    discrete, bound = False, np.sqrt(3)

    def __init__(self) -> None:
        nodes, weights = legendre.leggauss(32)
        super().__init__(np.sqrt(3) * nodes, weights / 2, name="uniform")
        steps = 0.16 * np.arange(-31.5, 32)  # a trapezoid rule on an arc, crowded towards its ends
        x = steps + 7.5e-4 * np.sinh(2 * steps) - 0.7j
        self.contour = np.sqrt(3) * np.tanh(x), 0.08 * (1 + 1.5e-3 * np.cosh(2 * steps)) / np.cosh(x) ** 2

    def sample(self, rng: np.random.Generator, shape: Shape) -> np.ndarray:
        return rng.uniform(-np.sqrt(3), np.sqrt(3), shape)

    def density(self, v: np.ndarray) -> np.ndarray:
        return np.where(np.abs(v) <= self.bound, 0.5 / self.bound, 0.0)


class GaussianReadout(Readout):
    """v standard normal."""

    discrete, bound = False, np.inf

    def __init__(self) -> None:
        nodes, weights = hermite_e.hermegauss(32)
        super().__init__(nodes, weights / weights.sum(), name="gaussian")
        v = 0.5 * np.arange(-17.5, 18) - 2.5j
        self.contour = v, 0.5 * np.exp(-(v**2) / 2) / np.sqrt(2 * np.pi)

    def sample(self, rng: np.random.Generator, shape: Shape) -> np.ndarray:
        return rng.standard_normal(shape)

    def density(self, v: np.ndarray) -> np.ndarray:
        return normal_density(v)


_READOUTS = {
    "ones": lambda: Readout([1], name="ones"),
    "rademacher": lambda: Readout([-1, 1], name="rademacher"),
    "uniform": UniformReadout,
    "gaussian": GaussianReadout,
}


@cache
def _built_in(name: str) -> Readout:
    return _READOUTS[name]()
