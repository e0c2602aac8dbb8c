"""Quadratures over a user's likelihood P_out(y | λ): in y, and in a normal λ."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import entr

from ewnn._notices import if_slow
from ewnn._numerics.chebyshev import Interpolant, find_cuts
from ewnn._numerics.quadrature import Function, Rule, gauss_panels, in_blocks, normal_panels
from ewnn._user_function import UserFunction

# Where the search for cuts starts: fine near 0, and far out for heavy tails.
_Y_GRID = np.sinh(np.concatenate([np.arange(-40, -6.0), np.arange(-6, 6, 0.1), np.arange(6, 41.0)]))
_LAMBDA_GRID = np.sinh(np.linspace(-5, 5, 101))
_CLOSE_UP = np.outer([-1, 1], 10.0 ** np.arange(-7, -1)).ravel()  # around y = λ, where little noise peaks
_TRIAL_LAMBDAS = np.linspace(-3, 3, 7) + 0.0137  # which avoid round thresholds
_CELLS = 6000  # of flat density, from which a continuous y is drawn


class Profile(NamedTuple):
    """The law of y given λ, summed up."""

    mean: np.ndarray
    variance: np.ndarray
    entropy: np.ndarray


class Likelihood:
    """P_out as a checked function of (y, λ), with the cuts that quadratures over y and over λ need."""

    additive = False

    def __init__(self, function: Callable[..., ArrayLike], labels: np.ndarray | None, name: str) -> None:
        self.labels, self.what = labels, f"likelihood {name}"
        self.function = UserFunction(function, self.what, ("y", "lam"))
        self._cuts_at: dict[float, np.ndarray] = {}
        self._profiles: dict[float, list[Interpolant]] = {}
        self.function.watch(*self._probes())
        laws = [self._law_of_y(lam) for lam in _TRIAL_LAMBDAS]
        self.noiseless = labels is not None and all(weights.max() == 1 for _, weights in laws)
        if labels is None:
            noise = laws[0][0] - _TRIAL_LAMBDAS[0]
            shifts = _TRIAL_LAMBDAS[:, None]
            self.additive = np.allclose(self(noise + shifts, shifts), self(noise, 0), rtol=1e-7, atol=1e-10)

    def __call__(self, y: ArrayLike, lam: ArrayLike) -> np.ndarray:
        values = self.function(y, lam)
        if (negative := values < 0).any():
            y, lam = (each[negative][0] for each in np.broadcast_arrays(y, lam))
            raise ValueError(f"{self.what} is negative at y = {y:.4g}, lam = {lam:.4g}")
        return values

    def _probes(self) -> tuple[np.ndarray, np.ndarray]:
        """Pairs (y, λ) at which a change of the function would show."""
        if self.labels is not None:
            some_labels = self.labels[:: 1 + self.labels.size // 8]
            return some_labels[:, None], np.sinh(np.linspace(-2.5, 2.5, 33)) + 0.0137
        lams = _TRIAL_LAMBDAS[::3]
        nodes = [gauss_panels(self.y_cuts(lam), 1)[0] for lam in lams]  # the middle of each panel
        nodes = [y[:: 1 + y.size // 32] for y in nodes]
        return np.concatenate(nodes), np.repeat(lams, [y.size for y in nodes])

    def _resolve(self, function: Function, grid: np.ndarray, tail_power: int = 0) -> np.ndarray:
        floor = 1e-8 * function(gauss_panels(np.unique(grid))[0]).max() + 1e-250
        return find_cuts(function, grid, lambda x: floor / (1 + np.abs(x)) ** tail_power, self.what)

    def y_cuts(self, lam: float) -> np.ndarray:
        """Panels for P_out(· | λ) that also resolve the tails, which count in the variance of y."""
        if self.additive:
            return lam + self._noise_cuts
        return self._resolve(lambda y: self(y, lam), np.append(_Y_GRID, lam + _CLOSE_UP), tail_power=3)

    @cached_property
    def _noise_cuts(self) -> np.ndarray:
        return self._resolve(lambda y: self(y, 0), np.append(_Y_GRID, _CLOSE_UP), tail_power=3)

    def lambda_cuts(self, y: float) -> np.ndarray:
        """Panels for P_out(y | ·)."""
        if y not in self._cuts_at:
            grid = _Y_GRID if self.additive else _LAMBDA_GRID
            grid = np.append(grid, y + _CLOSE_UP) if self.labels is None else grid
            self._cuts_at[y] = self._resolve(lambda lam: self(y, lam), grid)
        return self._cuts_at[y]

    def support_ends(self, y: float) -> np.ndarray:
        """Each λ at which this y becomes impossible, by bisection. A tail that underflows has none."""
        cuts = self.lambda_cuts(y)
        possible = self(y, cuts) > 0
        changes = np.flatnonzero(possible[:-1] != possible[1:])
        inside, outside = cuts[changes + possible[changes + 1]], cuts[changes + possible[changes]]
        inward = np.sign(inside - outside)
        for _ in range(60 if changes.size else 0):
            middle = (inside + outside) / 2
            is_inside = self(y, middle) > 0
            inside, outside = np.where(is_inside, middle, inside), np.where(is_inside, outside, middle)
        return inside[self(y, inside + 1e-4 * inward) > 1e-12]

    def _law_of_y(self, lam: float) -> Rule:
        """The law of y given λ, as values and weights."""
        y, widths = gauss_panels(self.y_cuts(lam)) if self.labels is None else (self.labels, 1.0)
        weights = widths * self(y, lam)
        if abs(weights.sum() - 1) > 1e-6:
            hidden = "; a peak far narrower than 0.01 is found only at y = lam" if self.labels is None else ""
            raise ValueError(
                f"{self.what} must have total probability 1 in y, but has {weights.sum():.7g} at "
                f"lam = {lam:.4g}; if y takes finitely many values, list them all in labels={hidden}"
            )
        return y, weights

    def _summary(self, lam: float) -> np.ndarray:
        """The profile at one λ, by quadrature."""
        y, weights = self._law_of_y(lam)
        mean = y @ weights
        squares = (y - mean) ** 2 * weights
        tails_decide = squares[np.abs(y) > 1e8].sum() > 0.01 * squares.sum()
        entropy = -weights @ np.log(np.maximum(self(y, lam), 1e-300))
        return np.array([mean, np.inf if tails_decide else squares.sum(), entropy])

    @cached_property
    def _noise_summary(self) -> np.ndarray:
        return self._summary(0.0)

    def _tabulate(self, field: int, reach: float) -> Interpolant:
        exact = np.vectorize(lambda lam: self._summary(lam)[field])
        size = np.abs(exact([-reach, 0.1, reach])).max() + 1e-3
        if np.isinf(size):
            raise ValueError(f"{self.what} gives y an infinite variance, which only additive noise may have")
        return Interpolant(exact, [-reach, 0, reach], 1e-9 * size, f"a moment of {self.what}")

    def profile(self, lam: np.ndarray) -> Profile:
        """The mean, the variance and the entropy of y given λ."""
        if self.labels is not None:
            mass = self(self.labels, lam[..., None])
            mean = mass @ self.labels
            variance = (mass * (self.labels - mean[..., None]) ** 2).sum(axis=-1)
            return Profile(mean, variance, entr(mass).sum(axis=-1))
        if self.additive:
            mean, variance, entropy = self._noise_summary
            return Profile(lam + mean, np.full(lam.shape, variance), np.full(lam.shape, entropy))
        reach = 4 * np.ceil(np.abs(lam).max(initial=1) / 4)
        if reach not in self._profiles:
            with if_slow(f"tabulating the moments of the {self.what}"):
                self._profiles[reach] = [self._tabulate(field, reach) for field in range(3)]
        return Profile(*(table(lam) for table in self._profiles[reach]))

    @cached_property
    def profile_cuts(self) -> np.ndarray:
        """Panels in λ for the profile."""
        if self.labels is not None:
            lowest = self.labels[0]
            return self._resolve(lambda lam: self.profile(lam).mean - lowest, _LAMBDA_GRID)
        return np.zeros(1) if self.additive else np.arange(-8.0, 9.0)

    def sample(self, rng: np.random.Generator, lam: np.ndarray) -> np.ndarray:
        """One label for each λ, by inverting the cumulative probability."""
        if self.labels is not None:
            y, widths = self.labels, np.zeros(self.labels.size)
        else:
            lams = [0.0] if self.additive else np.linspace(lam.min(), lam.max(), 24)
            edges = np.unique(np.concatenate([self.y_cuts(each) for each in lams]))
            edges = np.interp(np.linspace(0, edges.size - 1, _CELLS), np.arange(edges.size), edges)
            y, widths = (edges[1:] + edges[:-1]) / 2, np.diff(edges)

        def draw(lam: np.ndarray) -> np.ndarray:
            mass = self(y, np.zeros((1, 1)) if self.additive else lam[:, None])
            cumulative = np.cumsum(mass if self.labels is not None else mass * widths, axis=1)
            cell = (cumulative < rng.random((lam.size, 1)) * cumulative[:, -1:]).sum(axis=1)
            within_cell = widths[cell] * (rng.random(lam.size) - 0.5)
            return y[cell] + within_cell + (lam if self.additive else 0)

        return in_blocks(draw, lam)

    def smoothed(self, y: ArrayLike, omega: ArrayLike, variance: ArrayLike) -> np.ndarray:
        """Z = E_u P_out(y | ω + √variance u), and its first two derivatives in ω."""

        def block(y: np.ndarray, omega: np.ndarray, variance: np.ndarray) -> np.ndarray:
            std = np.sqrt(np.maximum(variance, 1e-12))[:, None]
            if self.additive:
                cuts = y[:, None] + self.lambda_cuts(0.0)
            elif self.labels is not None or (y == y[:1]).all():
                cuts = np.unique(np.concatenate([[0], *(self.lambda_cuts(each) for each in np.unique(y))]))
            else:  # every y has cuts of its own; a fine rule costs less than finding them
                cuts = omega[:, None] + std * np.linspace(-6, 6, 25)
            u, weights = normal_panels((cuts - omega[:, None]) / std)
            mass = weights * self(y[:, None], omega[:, None] + std * u)
            # Gaussian integration by parts moves each derivative from P_out to the normal density.
            return np.array([mass.sum(1), (mass * u / std).sum(1), (mass * (u * u - 1) / std**2).sum(1)])

        return in_blocks(block, y, omega, variance)

    def moments(self, omega: ArrayLike, variance: ArrayLike) -> np.ndarray:
        """The mean and the variance of y when λ is normal with mean ω and this variance."""

        def block(omega: np.ndarray, variance: np.ndarray) -> np.ndarray:
            std = np.sqrt(np.maximum(variance, 1e-300))[:, None]
            u, weights = normal_panels((self.profile_cuts - omega[:, None]) / std, 7.5)
            given = self.profile(omega[:, None] + std * u)
            mean = (given.mean * weights).sum(1)
            squares = given.variance + (given.mean - mean[:, None]) ** 2
            return np.array([mean, weighted_sum(squares, weights)])

        return in_blocks(block, omega, variance)

    def average(self, function: Function, omega: float, variance: float, kink: float) -> float:
        """E function(y), for a continuous y, when λ is normal with mean ω and this variance."""
        centres = omega + np.sqrt(variance) * np.array([-7, -3, 0, 3, 7])
        y, widths = gauss_panels(np.unique(np.concatenate([[kink], *map(self.y_cuts, centres)])), 12)
        return float(function(y) * self.smoothed(y, omega, variance)[0] @ widths)


def weighted_sum(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """A quadrature along the last axis that stays infinite, not NaN, where an empty panel meets infinity."""
    return (values * (weights + 1e-300)).sum(axis=-1)
