"""The activation function and its Hermite expansion (App. A)."""

from functools import cache, cached_property, partial
from typing import Any

import numpy as np
from numpy.polynomial import hermite_e
from numpy.typing import ArrayLike
from scipy.special import factorial

from ewnn import _checks
from ewnn._quadrature import Function, find_cuts, gauss_panels, normal_density
from ewnn.model.functions import FUNCTIONS, POLYNOMIALS
from ewnn.model.ingredient import Ingredient
from ewnn.model.remainder import ORDER, Remainder, RoughRemainder


def _floats(z: ArrayLike) -> np.ndarray:
    z = np.asarray(z)
    return z if z.dtype.kind == "f" else z.astype(float)


def _horner(coefficients: np.ndarray, z: np.ndarray) -> np.ndarray:
    total = np.full_like(z, coefficients[-1])
    for coefficient in coefficients[-2::-1].tolist():
        total *= z
        total += coefficient
    return total


class Activation(Ingredient):
    """An activation function σ, with everything that the theory needs to know of it.

    Parameters
    ----------
    function
        Maps an array to an array of the same shape. Kinks and jumps are found automatically.
    name
        What to call it in tables and legends.
    kinks
        Points to look at closely. Needed only for features narrower than about 0.02.
    derivative
        σ′, if you know it. The default is a central difference.

    Attributes
    ----------
    mu0 : float
        E σ(z), the first of the Hermite coefficients (30).
    mu1 : float
        E z σ(z).
    mu2 : float
        E (z² - 1) σ(z).
    nu : float
        E σ(z)², (31).
    g1 : float
        g(1): the variance of the Hermite orders 3 and up.
    parity : int
        +1 if σ is even, -1 if σ - mu0 is odd, and 0 otherwise.
    """

    family: str | None = None  # the built-in function that this one is, less `offset`
    coefficients: np.ndarray | None = None  # of 1, z, z², ..., if built as a polynomial
    offset = 0.0

    def __init__(
        self,
        function: Function,
        *,
        name: str | None = None,
        kinks: ArrayLike | None = None,
        derivative: Function | None = None,
    ) -> None:
        if not callable(function):
            raise ValueError(f"an activation must be a function of an array, not {function!r}")
        self.name = name or str(getattr(function, "__name__", "custom")).replace("<lambda>", "custom")
        self._function, self._derivative, self._key = function, derivative, object()
        self._survey(_checks.array("kinks", [] if kinks is None else kinks).ravel())
        edges = np.union1d(self._cuts, np.arange(-self._reach, self._reach + 0.1, 0.5))
        z, weights = gauss_panels(edges, 20)
        values, weights = self._checked(z), weights * normal_density(z)
        # Projections on He_l/√l!, by their three-term recurrence.
        amplitudes, current, previous = np.empty(ORDER), weights * values, np.zeros_like(z)
        for order in range(ORDER):
            amplitudes[order] = current.sum()
            current, previous = (z * current - order**0.5 * previous) / (order + 1) ** 0.5, current
        nu = float(values**2 @ weights)
        # Symmetries must give exact zeros: the theory differs in kind when mu2 or g vanishes.
        self._expand(np.where(np.abs(amplitudes) < 1e-13 * nu**0.5, 0, amplitudes), nu)

    def _checked(self, z: np.ndarray) -> np.ndarray:
        try:
            with np.errstate(all="ignore"):
                values = np.asarray(self._function(z.flatten()))
        except (TypeError, ValueError) as error:
            raise ValueError(f"activation {self.name} must accept a NumPy array: {error}") from error
        if values.shape != (z.size,) or values.dtype.kind not in "biuf":
            raise ValueError(f"activation {self.name} must return one real number for each input")
        if not (finite := np.isfinite(values)).all():
            at = np.argmin(np.where(finite, np.inf, np.abs(z.ravel())))
            cause = "NaN" if np.isnan(values[at]) else "an infinite value"
            raise ValueError(f"activation {self.name} returns {cause} at z = {z.flat[at]:.4g}")
        return values.astype(float).reshape(z.shape) - self.offset

    def _survey(self, kinks: np.ndarray) -> None:
        """Find how far out σ matters, and where it is not smooth."""
        for self._reach in (12.0, 18.0, 24.0):
            z = np.linspace(-self._reach, self._reach, 400)
            amplitude = np.abs(self._checked(z)) * np.exp(-z * z / 4)
            if max(amplitude[:3].max(), amplitude[-3:].max()) <= 1e-7 * amplitude.max():
                break
        else:
            raise ValueError(f"activation {self.name} grows too fast: it has infinite variance, or nearly")
        size = amplitude.max()
        edges = np.append(np.arange(-self._reach, self._reach + 0.1, 0.25), kinks[np.abs(kinks) < z[-1]])
        cuts = find_cuts(
            self._checked, edges, lambda z: 2e-13 * size * np.exp(z * z / 4), f"activation {self.name}"
        )
        near, far = (np.abs(self._checked(cuts + np.array([[-w], [w]]))).max(axis=0) for w in (1e-11, 1e-4))
        if (poles := near > 2 * far + size).any():
            raise ValueError(
                f"activation {self.name} is unbounded near z = {cuts[poles][0]:.4f}: "
                "it has infinite variance, or cannot be integrated accurately"
            )
        self._cuts = cuts[1:-1]

    def _expand(self, amplitudes: np.ndarray, nu: float) -> None:
        """Take up the expansion, given as mu_l/√l!."""
        if not amplitudes[1:].any():
            raise ValueError(f"activation {self.name} is constant, so the labels say nothing of the weights")
        self._amplitudes, self.nu = amplitudes, nu
        self.mu0, self.mu1, self.mu2 = self.hermite(2).tolist()
        self.parity = 1 if not amplitudes[1::2].any() else -1 if not amplitudes[2::2].any() else 0

    @classmethod
    def from_hermite(cls, mu: ArrayLike, *, name: str | None = None) -> "Activation":
        """The polynomial Σ mu[l] He_l / l! of (27)."""
        mu = _checks.array("the Hermite coefficients", mu)
        if mu.ndim != 1 or not 2 <= mu.size <= 31:
            raise ValueError(f"give from 2 to 31 Hermite coefficients mu_0, mu_1, ..., not {mu.tolist()}")
        self = cls.__new__(cls)
        self.name, self._key = name or f"hermite{mu.tolist()}", tuple(mu.tolist())
        factorials = factorial(np.arange(mu.size))
        self._expand(np.pad(mu / np.sqrt(factorials), (0, ORDER - mu.size)), float(mu @ (mu / factorials)))
        self.coefficients = powers = hermite_e.herme2poly(mu / factorials)
        self._function = partial(_horner, powers)
        self._derivative = partial(_horner, powers[1:] * np.arange(1, powers.size))
        return self

    @staticmethod
    def named(value: Any) -> "Activation":
        """The activation that a name, a function or a list of Hermite coefficients stands for."""
        if isinstance(value, Activation):
            return value
        if callable(value):
            return Activation(value)
        if isinstance(value, list | tuple | np.ndarray):
            return Activation.from_hermite(value)
        return _built_in(_checks.choice("activation", value, [*POLYNOMIALS, *FUNCTIONS]))

    def centred(self) -> "Activation":
        """σ - mu0, which has mean zero (App. F)."""
        if self.mu0 == 0:
            return self
        name = f"centred {self.name}"
        if self.coefficients is not None:
            return Activation.from_hermite([0, *self.hermite(self.coefficients.size - 1)[1:]], name=name)
        centred = Activation.__new__(Activation)  # copy.copy would hand back the shared built-in
        vars(centred).update(vars(self))
        centred.name, centred.offset, centred._key = name, self.mu0, ("centred", self._key)
        centred._expand(np.append(0, self._amplitudes[1:]), self.nu - self.mu0**2)
        return centred

    def __reduce_ex__(self, protocol: Any) -> Any:
        if self.family is None:
            return super().__reduce_ex__(protocol)
        return _built_in, (self.family, self.offset != 0)

    def __call__(self, z: ArrayLike) -> np.ndarray:
        z = _floats(z)
        values = np.asarray(self._function(z), dtype=z.dtype)
        return values - self.offset if self.offset else values

    def derivative(self, z: ArrayLike) -> np.ndarray:
        """σ′(z)."""
        z = _floats(z)
        if self._derivative is not None:
            return np.asarray(self._derivative(z), dtype=z.dtype)
        wide, step = z.astype(float), 1e-6
        return ((self(wide + step) - self(wide - step)) / (2 * step)).astype(z.dtype)

    def hermite(self, order: int) -> np.ndarray:
        """The Hermite coefficients mu_0, ..., mu_order of (30)."""
        _checks.number("order", order := _checks.integer("order", order), low=0, high=170)
        return self._amplitudes[: order + 1] * np.sqrt(factorial(np.arange(order + 1)))

    @cached_property
    def _remainder(self) -> Remainder:
        powers = np.append(np.zeros(3), self._amplitudes[3:] ** 2)
        if powers[-50:].sum() <= 1e-20 * self.nu:
            return Remainder(powers)

        def rest(z: np.ndarray) -> np.ndarray:
            return self(z) - self.mu0 - z * self.mu1 - self.mu2 / 2 * (z * z - 1)

        return RoughRemainder(powers, rest, self._cuts, self._reach)

    @property
    def g1(self) -> float:
        return self._remainder.total

    def g(self, x: ArrayLike) -> np.ndarray:
        """g(x) = Σ_{l≥3} mu_l² x^l / l! of (57), for x in [-1, 1]. The series is never cut short."""
        x = _checks.array("x", x, low=-1 - 1e-6, high=1 + 1e-6)  # an overlap may round past 1
        return self._remainder.value(np.asarray(np.clip(x, -1, 1)))[()]

    def g_prime(self, x: ArrayLike) -> np.ndarray:
        """g′(x) for x in [0, 1]; infinite at 1 if σ jumps."""
        x = _checks.array("x", x, low=0, high=1)
        return self._remainder.slope(x, 1 - x)[()]

    def g_gap(self, distance: ArrayLike) -> np.ndarray:
        """g(1) - g(1 - distance), accurate however small the distance is."""
        return self._remainder.gap(_checks.array("distance", distance, low=0, high=1))[()]

    def kernel(self, x: ArrayLike) -> np.ndarray:
        """The covariance of σ(u) and σ(u′) for standard normals of correlation x: (35), less mu0²."""
        x = np.asarray(x, dtype=float)
        return self.g(x) + x * (self.mu1**2 + self.mu2**2 / 2 * x)


@cache
def _built_in(name: str, centred: bool = False) -> Activation:
    if name in POLYNOMIALS:
        return Activation.from_hermite(POLYNOMIALS[name], name=name)
    function, derivative = FUNCTIONS[name]
    activation = Activation(function, name=name, derivative=derivative)
    activation.family = activation._key = name
    return activation.centred() if centred else activation
