"""The output channel P_out(y | λ), for any likelihood. `builtin_channels` has the closed forms."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from ewnn import _checks
from ewnn._numerics.channel_tables import channel_tables
from ewnn._numerics.likelihood import Likelihood
from ewnn._numerics.quadrature import Function
from ewnn._user_function import name_of
from ewnn.model.ingredient import Ingredient

Pair = tuple[np.ndarray, np.ndarray]


class Channel(Ingredient):
    """An output channel given by its likelihood, which carries its own noise.

    Parameters
    ----------
    likelihood
        ``likelihood(y, lam)`` is P_out(y | λ) for two arrays of one shape: a density in y, or a probability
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
        self.name = name or name_of(likelihood)
        self._key = object()  # no other function can be known to equal this one
        if labels is not None:
            self.labels = np.unique(_checks.array("labels", labels))
        self._law = Likelihood(likelihood, self.labels, self.name)
        self.additive = self._law.additive
        self.noiseless = self._law.noiseless

    def check_unchanged(self) -> None:
        self._law.function.check_unchanged()

    def fingerprint(self) -> list[ArrayLike]:
        lam = np.sinh(np.linspace(-2, 2, 9)) + 0.0137
        mean, variance = self.moments(lam, 0.0)
        typical = np.nan_to_num(mean) + np.sinh(np.linspace(-8, 8, 17))[:, None] / 100  # from near to far
        y = typical if self.labels is None else self.labels[:, None]
        return [self.likelihood(y, lam), np.nan_to_num([mean, variance], posinf=0)]

    def with_noise(self, delta: float) -> "Channel":
        """The same kind of channel with this noise variance."""
        raise ValueError(f"the channel {self.name} carries its own noise: leave out delta={delta!r}")

    def check_labels(self, y: np.ndarray) -> None:
        """Refuse labels that this channel cannot give."""
        if self.labels is not None and (wrong := ~np.isin(y, self.labels)).any():
            labels = _checks.shown(self.labels.tolist())
            raise ValueError(f"y holds {y[wrong][0]:g}, but the {self.name} channel's labels are {labels}")

    def classes(self) -> np.ndarray:
        """The labels, for a question that makes sense only if they are finitely many."""
        if self.labels is None:
            raise ValueError(f"the {self.name} channel has continuous labels, and so no classes")
        return self.labels

    # For a known λ.

    def likelihood(self, y: ArrayLike, lam: ArrayLike) -> np.ndarray:
        """P_out(y | λ)."""
        return self._law(y, lam)

    def log_likelihood(self, y: ArrayLike, lam: ArrayLike) -> np.ndarray:
        """ln P_out(y | λ)."""
        with np.errstate(divide="ignore"):
            return np.log(self.likelihood(y, lam))

    def sample(self, rng: np.random.Generator, lam: np.ndarray) -> np.ndarray:
        """One label for each λ."""
        return self._law.sample(rng, np.asarray(lam, dtype=float))

    def energies(self, y: np.ndarray, lam: np.ndarray) -> np.ndarray:
        """1 + 2(-ln P_out - its mean over y) for each sample. In equilibrium its mean is 1, by (36)."""
        entropy = self._law.profile(np.asarray(lam, dtype=float)).entropy
        return 1 - 2 * (self.log_likelihood(y, lam) + entropy)

    # For a λ that is normal, with mean ω and some variance.

    def evidence(self, y: ArrayLike, omega: ArrayLike, variance: ArrayLike) -> np.ndarray:
        """Z: the likelihood of y when λ is normal with mean ω and this variance."""
        return self._law.smoothed(y, omega, variance)[0]

    def denoise(self, y: ArrayLike, omega: ArrayLike, variance: ArrayLike) -> Pair:
        """The score κ = ∂ ln Z/∂ω, and -∂κ/∂ω. At zero variance κ is the likelihood's own score."""
        Z, slope, curvature = self._law.smoothed(y, omega, variance)
        Z = np.maximum(Z, 1e-300)
        kappa = slope / Z
        return kappa, kappa**2 - curvature / Z

    def moments(self, omega: ArrayLike, variance: ArrayLike) -> Pair:
        """The mean and the variance of y when λ is normal with mean ω and this variance."""
        mean, spread = self._law.moments(omega, variance)
        return mean, spread

    def predict(self, omega: ArrayLike, variance: ArrayLike) -> np.ndarray:
        """The most probable label, or the mean of y if it is continuous."""
        if self.labels is None:
            return self.moments(omega, variance)[0]
        return self.labels[np.argmax([self.evidence(y, omega, variance) for y in self.labels], axis=0)]

    def average(self, function: Function, omega: float, variance: float, *, kink: float = 0.0) -> float:
        """E function(y) when λ is normal with mean ω and this variance. The function may have a kink."""
        if self.labels is None:
            return self._law.average(function, omega, variance, kink)
        return float(function(self.labels) @ self.evidence(self.labels, omega, variance))

    # For the theory: averages over a teacher's λ of variance r_K, which the student knows to within V.

    def precision(self, V: ArrayLike, r_K: float) -> np.ndarray:
        """A(V) = 2 ∂ψ_out/∂q_K: what one sample says about λ, given an error V on it."""
        return channel_tables(self._law, r_K).precision(np.asarray(V, dtype=float))

    def information(self, V: ArrayLike, r_K: float) -> np.ndarray:
        """J(V): the mutual information of λ and y, given an estimate of λ with error V."""
        return channel_tables(self._law, r_K).information(np.asarray(V, dtype=float))

    def psi(self, V: ArrayLike, r_K: float) -> np.ndarray:
        """ψ_out of (73), at q_K = r_K - V."""
        return -self.information(V, r_K) - channel_tables(self._law, r_K).mean_profile.entropy

    def error(self, V: ArrayLike, r_K: float) -> np.ndarray:
        """The Bayes-optimal mean-square error on y, (9)."""
        return np.vectorize(channel_tables(self._law, r_K).error, otypes=[float])(V)

    def misclassification(self, V: ArrayLike, r_K: float) -> np.ndarray:
        """How often the most probable label is wrong."""
        self.classes()
        return np.vectorize(channel_tables(self._law, r_K).misclassification, otypes=[float])(V)
