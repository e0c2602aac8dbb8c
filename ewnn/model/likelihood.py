"""A user's likelihood P_out(y | λ), surveyed: where it bends, and the law of y that it gives."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import entr

from ewnn._quadrature import Function, Interpolant, find_cuts, gauss_panels

_Y_GRID = np.sinh(np.concatenate([np.arange(-40, -6.0), np.arange(-6, 6, 0.1), np.arange(6, 41.0)]))
_LAMBDA_GRID = np.sinh(np.linspace(-5, 5, 101))
_PROBES = np.linspace(-3, 3, 7) + 0.0137  # values of λ that avoid round thresholds


class Likelihood:
    """P_out as a checked function of (y, λ), with the cuts that quadratures over y and over λ need."""

    additive = False

    def __init__(self, function: Callable[..., np.ndarray], labels: np.ndarray | None, name: str) -> None:
        self._function, self.labels, self._what = function, labels, f"likelihood {name}"
        self._cuts_at: dict[float, np.ndarray] = {}
        self._profiles: dict[float, list[Interpolant]] = {}
        outputs = [self._outputs(lam) for lam in _PROBES]
        noise, shifts = outputs[0][0] - _PROBES[0], _PROBES[:, None]
        self.additive = labels is None and np.allclose(
            self(noise + shifts, shifts), self(noise, 0), 1e-7, 1e-10
        )
        self.noiseless = labels is not None and all(weights.max() == 1 for _, weights in outputs)

    def __call__(self, y: ArrayLike, lam: ArrayLike) -> np.ndarray:
        y, lam = np.broadcast_arrays(np.asarray(y, dtype=float), np.asarray(lam, dtype=float))
        try:
            with np.errstate(all="ignore"):
                values = np.broadcast_to(np.asarray(self._function(y, lam), dtype=float), y.shape)
        except (TypeError, ValueError) as error:
            raise ValueError(f"{self._what} must take two arrays (y, lam): {error}") from error
        if (wrong := ~((values >= 0) & (values < np.inf))).any():
            raise ValueError(
                f"{self._what} returns {str(values[wrong][0]).replace('nan', 'NaN')} at "
                f"y = {y[wrong][0]:.4g}, lam = {lam[wrong][0]:.4g}; it must be finite and not negative"
            )
        return values

    def _resolve(self, function: Function, grid: np.ndarray, tail_power: int = 0) -> np.ndarray:
        floor = 1e-8 * function(gauss_panels(grid)[0]).max() + 1e-250
        return find_cuts(function, grid, lambda x: floor / (1 + np.abs(x)) ** tail_power, self._what)

    def y_cuts(self, lam: float) -> np.ndarray:
        """Panels for P_out(· | λ) that also resolve the tails, which count in the variance of y."""
        if self.additive:
            return lam + self._noise_cuts
        return self._resolve(lambda y: self(y, lam), _Y_GRID, tail_power=3)

    @cached_property
    def _noise_cuts(self) -> np.ndarray:
        return self._resolve(lambda y: self(y, 0), _Y_GRID, tail_power=3)

    def lambda_cuts(self, y: float) -> np.ndarray:
        """Panels for P_out(y | ·)."""
        if y not in self._cuts_at:
            grid = _Y_GRID if self.additive else _LAMBDA_GRID
            self._cuts_at[y] = self._resolve(lambda lam: self(y, lam), grid)
        return self._cuts_at[y]

    def _outputs(self, lam: float) -> tuple[np.ndarray, np.ndarray]:
        """The law of y given λ, as values and weights."""
        y, widths = gauss_panels(self.y_cuts(lam)) if self.labels is None else (self.labels, 1.0)
        weights = widths * self(y, lam)
        if abs(weights.sum() - 1) > 1e-6:
            raise ValueError(
                f"{self._what} must have total probability 1 in y, but has {weights.sum():.7g} at "
                f"lam = {lam:.4g}; if y takes finitely many values, list them all in labels="
            )
        return y, weights

    def _summary(self, lam: float) -> np.ndarray:
        y, weights = self._outputs(lam)
        mean = y @ weights
        spread = (y - mean) ** 2 * weights
        variance = spread.sum() if spread[np.abs(y) > 1e8].sum() <= 0.01 * spread.sum() else np.inf
        return np.array([mean, variance, -weights @ np.log(np.maximum(self(y, lam), 1e-300))])

    @cached_property
    def _noise_summary(self) -> np.ndarray:
        return self._summary(0.0)

    def _tabulate(self, column: int, reach: float) -> Interpolant:
        exact = np.vectorize(lambda lam: self._summary(lam)[column])
        size = np.abs(exact([-reach, 0.1, reach])).max() + 1e-3
        if np.isinf(size):
            raise ValueError(f"{self._what} gives y an infinite variance, which only additive noise may have")
        return Interpolant(exact, [-reach, 0, reach], 1e-9 * size, f"a moment of {self._what}")

    def profile(self, lam: np.ndarray) -> list[np.ndarray]:
        """The mean, the variance and the entropy of y given λ."""
        if self.labels is not None:
            mass = self(self.labels, lam[..., None])
            mean = mass @ self.labels
            return [mean, (mass * (self.labels - mean[..., None]) ** 2).sum(-1), entr(mass).sum(-1)]
        if self.additive:
            mean, *others = self._noise_summary
            return [lam + mean, *(np.full(lam.shape, value) for value in others)]
        reach = 4 * np.ceil(np.abs(lam).max(initial=1) / 4)
        if reach not in self._profiles:
            self._profiles[reach] = [self._tabulate(column, reach) for column in range(3)]
        return [table(lam) for table in self._profiles[reach]]

    @cached_property
    def profile_cuts(self) -> np.ndarray:
        """Panels in λ for the profile."""
        if self.labels is not None:
            lowest = self.labels[0]
            return self._resolve(lambda lam: self.profile(lam)[0] - lowest, _LAMBDA_GRID)
        return np.zeros(1) if self.additive else np.arange(-8.0, 9.0)
