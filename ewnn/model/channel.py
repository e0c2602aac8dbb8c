"""The output channel P_out(y | λ), for any likelihood. `builtin_channels` has the closed forms."""

from collections.abc import Callable
from functools import cached_property, partial

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import entr

from ewnn import _checks
from ewnn._quadrature import Function, Interpolant, find_cuts, gauss_panels, normal_panels
from ewnn.model.channel_averages import averages
from ewnn.model.ingredient import Ingredient

Likelihood = Callable[[np.ndarray, np.ndarray], np.ndarray]
Pair = tuple[np.ndarray, np.ndarray]

_Y_GRID = np.sinh(np.concatenate([np.arange(-40, -6.0), np.arange(-6, 6, 0.1), np.arange(6, 41.0)]))
_LAMBDA_GRID = np.sinh(np.linspace(-5, 5, 101))
_PROBES = np.linspace(-3, 3, 25) + 0.0137  # values of λ that avoid round thresholds


def _in_blocks(function: Callable[..., np.ndarray], *arrays: np.ndarray) -> np.ndarray:
    """Apply a function that spreads each entry over many nodes, a few entries at a time."""
    flat = [a.ravel() for a in np.broadcast_arrays(*arrays)]
    blocks = [function(*(a[i : i + 512] for a in flat)) for i in range(0, max(flat[0].size, 1), 512)]
    joined = np.concatenate(blocks, axis=-1)
    return joined.reshape(*joined.shape[:-1], *np.broadcast_shapes(*(a.shape for a in arrays)))


class Channel(Ingredient):
    """An output channel given by its likelihood, which carries its own noise.

    Parameters
    ----------
    likelihood
        ``likelihood(y, lam)`` is P_out(y | λ) for broadcast arrays: a density in y, or a probability
        if `labels` are given. Kinks and jumps are found automatically.
    labels
        The values that y can take, if they are finitely many.
    name
        What to call it in tables and legends.

    Attributes
    ----------
    additive : bool
        Whether y is λ plus independent noise.
    noiseless : bool
        Whether y is a function of λ.
    """

    labels: np.ndarray | None = None
    additive = False
    delta: float | None = None  # the noise variance of a built-in channel

    def __init__(
        self, likelihood: Likelihood, *, labels: ArrayLike | None = None, name: str | None = None
    ) -> None:
        if not callable(likelihood):
            raise ValueError(f"a channel's likelihood must be a function of (y, lam), not {likelihood!r}")
        self.name = name or str(getattr(likelihood, "__name__", "custom")).replace("<lambda>", "custom")
        self._likelihood, self._key = likelihood, object()
        self._cuts_at: dict[float, np.ndarray] = {}
        self._profiles: dict[float, list[Interpolant]] = {}
        if labels is not None:
            self.labels = np.unique(_checks.array("labels", labels))
        outputs = [self._outputs(lam) for lam in _PROBES[::4]]
        y = outputs[3][0]
        shifted = self.likelihood(y + _PROBES[:, None], _PROBES[12] + _PROBES[:, None])
        self.additive = labels is None and np.allclose(shifted, self.likelihood(y, _PROBES[12]), 1e-7, 1e-10)
        self.noiseless = labels is not None and all(weights.max() == 1 for _, weights in outputs)

    def likelihood(self, y: ArrayLike, lam: ArrayLike) -> np.ndarray:
        """P_out(y | λ)."""
        y, lam = np.broadcast_arrays(np.asarray(y, dtype=float), np.asarray(lam, dtype=float))
        try:
            with np.errstate(all="ignore"):
                values = np.broadcast_to(np.asarray(self._likelihood(y, lam), dtype=float), y.shape)
        except (TypeError, ValueError) as error:
            raise ValueError(f"likelihood {self.name} must take two arrays (y, lam): {error}") from error
        if (wrong := ~((values >= 0) & (values < np.inf))).any():
            raise ValueError(
                f"likelihood {self.name} returns {str(values[wrong][0]).replace('nan', 'NaN')} at "
                f"y = {y[wrong][0]:.4g}, lam = {lam[wrong][0]:.4g}; it must be finite and not negative"
            )
        return values

    def log_likelihood(self, y: ArrayLike, lam: ArrayLike) -> np.ndarray:
        """ln P_out(y | λ)."""
        with np.errstate(divide="ignore"):
            return np.log(self.likelihood(y, lam))

    def check_labels(self, y: np.ndarray) -> None:
        """Refuse labels that this channel cannot give."""
        if self.labels is not None and (wrong := ~np.isin(y, self.labels)).any():
            raise ValueError(
                f"y holds {y[wrong][0]:g}, but the labels of the {self.name} channel are {self.labels.tolist()}"
            )

    def _resolve(self, function: Function, grid: np.ndarray) -> np.ndarray:
        floor = 1e-12 * function(gauss_panels(grid)[0]).max() + 1e-250
        decay = 3 if grid is _Y_GRID else 0  # the far tails in y still count in its variance
        return find_cuts(
            function, grid, lambda x: floor / (1 + np.abs(x)) ** decay, f"likelihood {self.name}"
        )

    def _y_edges(self, lam: float) -> np.ndarray:
        """Where P_out(· | λ) is not smooth."""
        if self.additive:
            return lam + self._noise_edges
        return self._resolve(lambda y: self.likelihood(y, lam), _Y_GRID)

    def _outputs(self, lam: float) -> Pair:
        """The law of y given λ, as values and weights."""
        y, widths = gauss_panels(self._y_edges(lam)) if self.labels is None else (self.labels, 1.0)
        weights = widths * self.likelihood(y, lam)
        if abs(weights.sum() - 1) > 1e-6:
            raise ValueError(
                f"likelihood {self.name} must have total probability 1 in y, but has {weights.sum():.7g} at "
                f"lam = {lam:.4g}; if y takes finitely many values, list them all in labels="
            )
        return y, weights

    @cached_property
    def _noise_edges(self) -> np.ndarray:
        return self._resolve(lambda y: self.likelihood(y, 0.0), _Y_GRID)

    def _lambda_cuts(self, y: float) -> np.ndarray:
        """Where P_out(y | ·) is not smooth."""
        if self.additive:
            return y - self._noise_edges[::-1]
        if y not in self._cuts_at:
            self._cuts_at[y] = self._resolve(lambda lam: self.likelihood(y, lam), _LAMBDA_GRID)
        return self._cuts_at[y]

    def sample(self, rng: np.random.Generator, lam: np.ndarray) -> np.ndarray:
        """One label for each λ."""
        lam = np.asarray(lam, dtype=float)
        if self.labels is not None:
            y, widths = self.labels, np.zeros(self.labels.size)
        else:  # narrow cells, each with a flat density
            spread = [0.0] if self.additive else np.linspace(lam.min(), lam.max(), 24)
            edges = np.unique(np.concatenate([self._y_edges(value) for value in spread]))
            edges = np.interp(np.linspace(0, edges.size - 1, 6000), np.arange(edges.size), edges)
            y, widths = (edges[1:] + edges[:-1]) / 2, np.diff(edges)

        def draw(lam: np.ndarray) -> np.ndarray:
            mass = self.likelihood(y, np.zeros((1, 1)) if self.additive else lam[:, None])
            cumulative = np.cumsum(mass if self.labels is not None else mass * widths, axis=1)
            cell = (cumulative < rng.random((lam.size, 1)) * cumulative[:, -1:]).sum(axis=1)
            return y[cell] + widths[cell] * (rng.random(lam.size) - 0.5) + self.additive * lam

        return _in_blocks(draw, lam)

    def _conditional(self, lam: float) -> np.ndarray:
        y, weights = self._outputs(lam)
        mean = y @ weights
        spread = (y - mean) ** 2 * weights
        variance = spread.sum() if spread[np.abs(y) > 1e5].sum() <= 0.01 * spread.sum() else np.inf
        return np.array([mean, variance, -weights @ np.log(np.maximum(self.likelihood(y, lam), 1e-300))])

    @cached_property
    def _noise(self) -> np.ndarray:
        return self._conditional(0.0)

    def _profile(self, lam: np.ndarray) -> list[np.ndarray]:
        """The mean, the variance and the entropy of y given λ."""
        if self.labels is not None:
            mass = self.likelihood(self.labels, lam[..., None])
            mean = mass @ self.labels
            return [mean, (mass * (self.labels - mean[..., None]) ** 2).sum(-1), entr(mass).sum(-1)]
        if self.additive:
            return [lam + self._noise[0], *(np.full(lam.shape, value) for value in self._noise[1:])]
        reach = 4 * np.ceil(np.abs(lam).max(initial=1) / 4)
        if reach not in self._profiles:
            exact = np.vectorize(self._conditional, signature="()->(n)")
            sizes = np.abs(exact(np.array([-reach, 0.1, reach]))).max(axis=0) + 1e-3
            what = f"the moments of the channel {self.name}"
            self._profiles[reach] = [
                Interpolant(
                    partial(lambda i, x: exact(x)[:, i], i), [-reach, 0, reach], 1e-9 * sizes[i], what
                )
                for i in range(3)
            ]
        return [table(lam) for table in self._profiles[reach]]

    @cached_property
    def _profile_cuts(self) -> np.ndarray:
        """Where the mean of y is not smooth in λ."""
        if self.labels is not None:
            lowest = self.labels[0]
            return self._resolve(lambda lam: self._profile(lam)[0] - lowest, _LAMBDA_GRID)
        return np.zeros(1) if self.additive else np.arange(-8.0, 9.0)

    def energies(self, y: np.ndarray, lam: np.ndarray) -> np.ndarray:
        """1 + 2(-ln P_out - its mean over y) for each sample. In equilibrium its mean is 1, by (36)."""
        return 1 - 2 * (self.log_likelihood(y, lam) + self._profile(np.asarray(lam, dtype=float))[2])

    def _smooth(self, y: np.ndarray, omega: np.ndarray, variance: np.ndarray) -> np.ndarray:
        """Z = E_u P_out(y | ω + √variance u), and its first two derivatives in ω."""
        std = np.sqrt(np.maximum(variance, 1e-12))[:, None]
        if self.additive:
            cuts = y[:, None] + self._lambda_cuts(0.0)
        elif self.labels is not None or (y == y[:1]).all():
            cuts = np.unique(np.concatenate([[0], *(self._lambda_cuts(value) for value in np.unique(y))]))
        else:  # every y has cuts of its own; a fine rule costs less than finding them
            cuts = omega[:, None] + std * np.linspace(-6, 6, 25)
        u, weights = normal_panels((cuts - omega[:, None]) / std)
        mass = weights * self.likelihood(y[:, None], omega[:, None] + std * u)
        return np.array([mass.sum(1), (mass * u / std).sum(1), (mass * (u * u - 1) / std**2).sum(1)])

    def evidence(self, y: ArrayLike, omega: ArrayLike, variance: ArrayLike) -> np.ndarray:
        """Z: the likelihood of y when λ is normal with mean ω and this variance."""
        return _in_blocks(self._smooth, *(np.asarray(a, dtype=float) for a in (y, omega, variance)))[0]

    def denoise(self, y: ArrayLike, omega: ArrayLike, variance: ArrayLike) -> Pair:
        """r = ∂ ln Z/∂ω and -∂r/∂ω. At zero variance r is the likelihood's score."""
        Z, first, second = _in_blocks(self._smooth, *(np.asarray(a, float) for a in (y, omega, variance)))
        Z = np.maximum(Z, 1e-300)
        return first / Z, (first / Z) ** 2 - second / Z

    def moments(self, omega: ArrayLike, variance: ArrayLike) -> Pair:
        """The mean and the variance of y when λ is normal with mean ω and this variance."""

        def block(omega: np.ndarray, variance: np.ndarray) -> np.ndarray:
            std = np.sqrt(np.maximum(variance, 1e-300))[:, None]
            u, weights = normal_panels((self._profile_cuts - omega[:, None]) / std, 7.5)
            means, variances, _ = self._profile(omega[:, None] + std * u)
            mean = (means * weights).sum(1)
            return np.array([mean, ((variances + (means - mean[:, None]) ** 2) * (weights + 1e-300)).sum(1)])

        mean, spread = _in_blocks(block, np.asarray(omega, float), np.asarray(variance, float))
        return mean, spread

    def predict(self, omega: ArrayLike, variance: ArrayLike) -> np.ndarray:
        """The most probable label, or the mean of y if it is continuous."""
        if self.labels is None:
            return self.moments(omega, variance)[0]
        return self.labels[np.argmax([self.evidence(y, omega, variance) for y in self.labels], axis=0)]

    def average(self, function: Function, omega: float, variance: float, *, kink: float = 0.0) -> float:
        """E function(y) when λ is normal with mean ω and this variance. The function may have a kink."""
        if self.labels is not None:
            return float(function(self.labels) @ self.evidence(self.labels, omega, variance))
        centres = omega + np.sqrt(variance) * np.array([-7, -3, 0, 3, 7])
        y, weights = gauss_panels(np.unique(np.concatenate([[kink], *map(self._y_edges, centres)])), 12)
        return float(function(y) * self.evidence(y, omega, variance) @ weights)

    def precision(self, V: ArrayLike, r_K: float) -> np.ndarray:
        """A(V) = 2 ∂ψ_out/∂q_K: what one sample says about λ, given an error V on it."""
        return averages(self, r_K).precision(np.asarray(V, dtype=float))

    def information(self, V: ArrayLike, r_K: float) -> np.ndarray:
        """J(V): the mutual information of λ and y, given an estimate of λ with error V."""
        return averages(self, r_K).information(np.asarray(V, dtype=float))

    def psi(self, V: ArrayLike, r_K: float) -> np.ndarray:
        """ψ_out of (73), at q_K = r_K - V."""
        return -self.information(V, r_K) - averages(self, r_K).entropy

    def error(self, V: ArrayLike, r_K: float) -> np.ndarray:
        """The Bayes-optimal mean-square error on y, (9)."""
        return np.vectorize(averages(self, r_K).error, otypes=[float])(V)

    def misclassification(self, V: ArrayLike, r_K: float) -> np.ndarray:
        """How often the most probable label is wrong."""
        return np.vectorize(averages(self, r_K).misclassification, otypes=[float])(V)
