"""The output channel P_out(y | λ), for any likelihood. `builtin_channels` has the closed forms."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from ewnn import _checks
from ewnn._quadrature import Function, gauss_panels, normal_panels
from ewnn.model.channel_averages import averages
from ewnn.model.ingredient import Ingredient
from ewnn.model.likelihood import Likelihood

Pair = tuple[np.ndarray, np.ndarray]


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
        self,
        likelihood: Callable[..., np.ndarray],
        *,
        labels: ArrayLike | None = None,
        name: str | None = None,
    ) -> None:
        if not callable(likelihood):
            raise ValueError(f"a channel's likelihood must be a function of (y, lam), not {likelihood!r}")
        self.name = name or str(getattr(likelihood, "__name__", "custom")).replace("<lambda>", "custom")
        if labels is not None:
            self.labels = np.unique(_checks.array("labels", labels))
        self._law, self._key = Likelihood(likelihood, self.labels, self.name), object()
        self.additive, self.noiseless = self._law.additive, self._law.noiseless

    def likelihood(self, y: ArrayLike, lam: ArrayLike) -> np.ndarray:
        """P_out(y | λ)."""
        return self._law(y, lam)

    def log_likelihood(self, y: ArrayLike, lam: ArrayLike) -> np.ndarray:
        """ln P_out(y | λ)."""
        with np.errstate(divide="ignore"):
            return np.log(self.likelihood(y, lam))

    def check_labels(self, y: np.ndarray) -> None:
        """Refuse labels that this channel cannot give."""
        if self.labels is not None and (wrong := ~np.isin(y, self.labels)).any():
            raise ValueError(
                f"y holds {y[wrong][0]:g}, but the {self.name} channel's labels are {self.labels.tolist()}"
            )

    def sample(self, rng: np.random.Generator, lam: np.ndarray) -> np.ndarray:
        """One label for each λ."""
        lam = np.asarray(lam, dtype=float)
        if self.labels is not None:
            y, widths = self.labels, np.zeros(self.labels.size)
        else:  # narrow cells, each with a flat density
            spread = [0.0] if self.additive else np.linspace(lam.min(), lam.max(), 24)
            edges = np.unique(np.concatenate([self._law.y_cuts(value) for value in spread]))
            edges = np.interp(np.linspace(0, edges.size - 1, 6000), np.arange(edges.size), edges)
            y, widths = (edges[1:] + edges[:-1]) / 2, np.diff(edges)

        def draw(lam: np.ndarray) -> np.ndarray:
            mass = self.likelihood(y, np.zeros((1, 1)) if self.additive else lam[:, None])
            cumulative = np.cumsum(mass if self.labels is not None else mass * widths, axis=1)
            cell = (cumulative < rng.random((lam.size, 1)) * cumulative[:, -1:]).sum(axis=1)
            return y[cell] + widths[cell] * (rng.random(lam.size) - 0.5) + self.additive * lam

        return _in_blocks(draw, lam)

    def energies(self, y: np.ndarray, lam: np.ndarray) -> np.ndarray:
        """1 + 2(-ln P_out - its mean over y) for each sample. In equilibrium its mean is 1, by (36)."""
        return 1 - 2 * (self.log_likelihood(y, lam) + self._law.profile(np.asarray(lam, dtype=float))[2])

    def _smooth(self, y: np.ndarray, omega: np.ndarray, variance: np.ndarray) -> np.ndarray:
        """Z = E_u P_out(y | ω + √variance u), and its first two derivatives in ω."""
        std = np.sqrt(np.maximum(variance, 1e-12))[:, None]
        if self.additive:
            cuts = y[:, None] + self._law.lambda_cuts(0.0)
        elif self.labels is not None or (y == y[:1]).all():
            cuts = np.unique(np.concatenate([[0], *(self._law.lambda_cuts(value) for value in np.unique(y))]))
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
            u, weights = normal_panels((self._law.profile_cuts - omega[:, None]) / std, 7.5)
            means, variances, _ = self._law.profile(omega[:, None] + std * u)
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
        y, weights = gauss_panels(np.unique(np.concatenate([[kink], *map(self._law.y_cuts, centres)])), 12)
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
