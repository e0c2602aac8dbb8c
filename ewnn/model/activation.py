"""The activation function and its Hermite expansion (App. A)."""

from collections.abc import Sequence
from functools import cache, cached_property, partial
from typing import TypeAlias

import numpy as np
from numpy.polynomial import hermite_e
from numpy.typing import ArrayLike
from scipy.special import factorial

from ewnn import _checks
from ewnn._numerics import hermite
from ewnn._numerics.quadrature import Function, gauss_panels
from ewnn._numerics.remainder import Remainder, SeriesRemainder, remainder
from ewnn._user_function import UserFunction, name_of
from ewnn.model.functions import FUNCTIONS, POLYNOMIALS
from ewnn.model.ingredient import Ingredient

ActivationLike: TypeAlias = "Activation | str | Function | Sequence[float] | np.ndarray"

_PROBES = np.sinh(np.linspace(-3, 3, 48)) + 0.0137  # where a user's function is watched: out to ±10
_MAX_DEGREE = 30  # of a polynomial; beyond it, its powers of z cancel badly


class Activation(Ingredient):
    """An activation function σ, with everything that the theory needs to know of it.

    Parameters
    ----------
    function
        Acts on each entry of an array. Kinks and jumps are found automatically.
    name
        What to call it in tables and legends.
    kinks
        Points to look at closely. Needed only for features narrower than about 0.02.
    derivative
        σ′, if you know it; it is checked against the function. The default is a central difference.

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

    family: str | None = None  # the built-in function that this one is, up to a constant
    coefficients: np.ndarray | None = None  # of 1, z, z², ..., if built as a polynomial
    _function: Function
    _derivative: Function

    def __init__(
        self,
        function: Function,
        *,
        name: str | None = None,
        kinks: ArrayLike | None = None,
        derivative: Function | None = None,
    ) -> None:
        self.name = name or name_of(function)
        self._key = object()  # no other function can be known to equal this one
        hints = _checks.array("kinks", [] if kinks is None else kinks).ravel()
        self._watched = checked = UserFunction(function, f"activation {self.name}", ("z",))
        self._function, self._derivative = checked.may_overflow, self._central_difference
        checked.watch(_PROBES)
        self.survey = hermite.survey(checked, hints, checked.what)
        checked.watch(np.concatenate([_PROBES, self.survey.cuts - 1e-9, self.survey.cuts + 1e-9]))
        self._take_up(*hermite.expand(checked, self.survey))
        if derivative is not None:
            self._take_up_derivative(UserFunction(derivative, f"the derivative of {self.name}", ("z",)))

    def _take_up(self, amplitudes: np.ndarray, nu: float) -> None:
        """Take up the expansion, given as mu_l/√l!, and E σ²."""
        self._amplitudes, self.nu = amplitudes, nu
        self.mu0, self.mu1, self.mu2 = self.hermite(2).tolist()
        # Symmetries are read off the function itself, since no finite series shows all of it.
        if self._vanishes(lambda z: self(z) - self.mu0):
            raise ValueError(f"activation {self.name} is constant, so the labels say nothing of the weights")
        even = self._vanishes(lambda z: self(z) - self(-z))
        odd = self._vanishes(lambda z: self(z) + self(-z) - 2 * self.mu0)
        self.parity = 1 if even else -1 if odd else 0

    def _vanishes(self, difference: Function) -> bool:
        return hermite.vanishes(difference, self.survey, self.nu)

    def _central_difference(self, z: np.ndarray) -> np.ndarray:
        wide, step = z.astype(float), 1e-6
        return (self(wide + step) - self(wide - step)) / (2 * step)

    def _take_up_derivative(self, derivative: UserFunction) -> None:
        """Check it inside each smooth piece of σ, and so away from the kinks, where any value will do."""
        derivative.watch(_PROBES)
        edges = np.union1d(self.survey.cuts, np.arange(-10, 10.1, 0.25))
        z, widths = gauss_panels(edges, 3)
        z = z[widths > 1e-3]
        given, slope = derivative(z), self._central_difference(z)
        if (wrong := ~np.isclose(given, slope, rtol=1e-4, atol=1e-6 * self.nu**0.5)).any():
            i = np.argmin(np.where(wrong, np.abs(z), np.inf))
            raise ValueError(
                f"{derivative.what} is not its slope: at z = {z[i]:.4g} it gives {given[i]:.6g}, and the "
                f"slope is {slope[i]:.6g}. Correct it, or leave derivative= out"
            )
        self._derivative = derivative.may_overflow

    @staticmethod
    def from_hermite(mu: ArrayLike, *, name: str | None = None) -> "Activation":
        """The polynomial Σ mu[l] He_l / l! of (27)."""
        return Polynomial(mu, name)

    @staticmethod
    def named(value: ActivationLike) -> "Activation":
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
        return self if self.mu0 == 0 else Centred(self)

    def check_unchanged(self) -> None:
        self._watched.check_unchanged()

    def fingerprint(self) -> list[ArrayLike]:
        return [self(_PROBES), self.nu, self.mu0, self.mu1, self.mu2]  # the integrals see between the probes

    def __repr__(self) -> str:
        return f"<Activation {self.name}>"

    def __call__(self, z: ArrayLike) -> np.ndarray:
        z = _floats(z)
        return np.asarray(self._function(z), dtype=z.dtype)

    def derivative(self, z: ArrayLike) -> np.ndarray:
        """σ′(z)."""
        z = _floats(z)
        return np.asarray(self._derivative(z), dtype=z.dtype)

    def hermite(self, order: int) -> np.ndarray:
        """The Hermite coefficients mu_0, ..., mu_order of (30)."""
        order = _checks.integer("order", order, high=170)  # 171! is beyond any float
        return self._amplitudes[: order + 1] * np.sqrt(factorial(np.arange(order + 1)))

    @cached_property
    def is_homogeneous(self) -> bool:
        """Whether scaling z only scales σ(z) - σ(0), as for ReLU."""
        at_zero = self(np.zeros(1))

        def misfit(z: np.ndarray) -> np.ndarray:
            return self(0.6 * z) - at_zero - 0.6 * (self(z) - at_zero)

        # Rows of large norm see σ far out, where it may be clipped.
        return self._vanishes(misfit) and self._vanishes(lambda z: misfit(1e6 * z) / 1e6)

    @cached_property
    def remainder(self) -> Remainder:
        """The function g of (57), without the checks of its argument."""
        powers = np.append(np.zeros(3), self._amplitudes[3:] ** 2)
        if self.coefficients is not None:
            return SeriesRemainder(powers)
        return remainder(powers, self.higher_orders, self.survey, self.nu, f"activation {self.name}")

    def higher_orders(self, z: np.ndarray) -> np.ndarray:
        """σ less its Hermite orders 0, 1 and 2."""
        return self(z) - self.mu0 - z * self.mu1 - self.mu2 / 2 * (z * z - 1)

    @property
    def g1(self) -> float:
        return self.remainder.total

    def g(self, x: ArrayLike) -> np.ndarray:
        """g(x) = Σ_{l≥3} mu_l² x^l / l! of (57), for x in [-1, 1]. The series is never cut short."""
        x = _checks.array("x", x, low=-1 - 1e-6, high=1 + 1e-6)  # an overlap may round past 1
        return self.remainder.value(np.asarray(np.clip(x, -1, 1)))[()]

    def g_prime(self, x: ArrayLike) -> np.ndarray:
        """g′(x) for x in [0, 1]; infinite at 1 if σ jumps."""
        x = _checks.array("x", x, low=0, high=1)
        return self.remainder.slope(x, 1 - x)[()]

    def g_gap(self, distance: ArrayLike) -> np.ndarray:
        """g(1) - g(1 - distance), accurate however small the distance is."""
        return self.remainder.gap(_checks.array("distance", distance, low=0, high=1))[()]

    def kernel(self, x: ArrayLike) -> np.ndarray:
        """The covariance of σ(u) and σ(u′) for standard normals of correlation x: (35), less mu0²."""
        x = np.asarray(x, dtype=float)
        return self.g(x) + x * (self.mu1**2 + self.mu2**2 / 2 * x)


class Polynomial(Activation):
    """An activation that is given by its Hermite coefficients."""

    coefficients: np.ndarray

    def __init__(self, mu: ArrayLike, name: str | None) -> None:
        mu = _checks.array("the Hermite coefficients", mu)
        if mu.ndim != 1 or not 2 <= mu.size <= _MAX_DEGREE + 1:
            raise ValueError(
                f"give from 2 to {_MAX_DEGREE + 1} Hermite coefficients mu_0, mu_1, ..., "
                f"not the {mu.size:,} of {_checks.shown(mu.tolist())}"
            )
        self.name = name or f"hermite{mu.tolist()}"
        self._key = tuple(mu.tolist())
        factorials = factorial(np.arange(mu.size))
        self.coefficients = powers = hermite_e.herme2poly(mu / factorials)
        self._function = partial(_horner, powers)
        self._derivative = partial(_horner, powers[1:] * np.arange(1, powers.size))
        self.survey = hermite.Survey(cuts=np.zeros(1), reach=12.0)
        amplitudes = np.pad(mu / np.sqrt(factorials), (0, hermite.ORDER - mu.size))
        self._take_up(amplitudes, float(mu @ (mu / factorials)))

    def centred(self) -> Activation:
        if self.mu0 == 0:
            return self
        return Polynomial([0, *self.hermite(self.coefficients.size - 1)[1:]], f"centred {self.name}")

    def check_unchanged(self) -> None:
        """It has no function of the user's."""


class BuiltIn(Activation):
    """One of the named functions. They need no watching, and so can work in float32 and without copies."""

    def __init__(self, name: str) -> None:
        self.name = self.family = self._key = name
        self._function, self._derivative = FUNCTIONS[name]
        self.survey = hermite.survey(self._function, np.empty(0), f"activation {name}")
        self._take_up(*hermite.expand(self._function, self.survey))

    def check_unchanged(self) -> None:
        """It has no function of the user's."""

    def __reduce__(self) -> tuple:
        return _built_in, (self.name,)  # another process has its own


class Centred(Activation):
    """An activation less its mean."""

    def __init__(self, original: Activation) -> None:
        self._original = self._key = original
        self.name = f"centred {original.name}"
        self.family, self.survey, self.parity = original.family, original.survey, original.parity
        self.mu0, self.mu1, self.mu2 = 0.0, original.mu1, original.mu2
        self.nu = original.nu - original.mu0**2
        self._amplitudes = np.append(0, original._amplitudes[1:])
        self._derivative = original.derivative

    def __call__(self, z: ArrayLike) -> np.ndarray:
        return self._original(z) - self._original.mu0

    @property
    def remainder(self) -> Remainder:
        return self._original.remainder

    def check_unchanged(self) -> None:
        self._original.check_unchanged()


def _floats(z: ArrayLike) -> np.ndarray:
    z = np.asarray(z)
    return z if z.dtype.kind == "f" else z.astype(float)


def _horner(coefficients: np.ndarray, z: np.ndarray) -> np.ndarray:
    """A polynomial, in place and in the precision of z."""
    total = np.full_like(z, coefficients[-1])
    for coefficient in coefficients[-2::-1].tolist():
        total *= z
        total += coefficient
    return total


@cache
def _built_in(name: str) -> Activation:
    return Polynomial(POLYNOMIALS[name], name) if name in POLYNOMIALS else BuiltIn(name)
