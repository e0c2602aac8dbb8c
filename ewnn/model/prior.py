"""The prior of the inner weights, and its scalar channel y = √snr w + ξ of (99)."""

from functools import cache, cached_property, partial
from typing import Any

import numpy as np
from numba import njit
from numpy.polynomial import hermite_e
from numpy.typing import ArrayLike
from scipy.special import expit

from ewnn import _checks
from ewnn._quadrature import Interpolant, gauss_panels
from ewnn.model.laws import MOMENT_TOLERANCE, Law, Shape

_AROUND_ATOM = np.linspace(-10, 10, 7)
_AROUND_BORDER = np.array([-80, -40, -18, -8, -3, 0, 3, 8, 18, 40, 80])


class Prior(Law):
    """A finite law of the inner weights W, with mean 0 and variance 1.

    Parameters
    ----------
    values
        The values that a weight takes.
    probabilities
        One for each value; equal by default.
    name
        What to call it in tables and legends.
    """

    def _standardise(self, values: np.ndarray, kind: str) -> np.ndarray:
        mean = values @ self.probabilities
        if abs(mean) > MOMENT_TOLERANCE:
            raise ValueError(f"the prior's mean must be 0, not {mean:.8g}; subtract it from the values")
        # A mean that is mere rounding is left in, so that a symmetric law stays exactly symmetric.
        return super()._standardise(values - mean if abs(mean) > 1e-15 else values, kind)

    @staticmethod
    def named(value: Any) -> "Prior":
        """The prior that a name, a list of values or {value: probability} stands for."""
        return Prior._given(value) or _built_in(_checks.choice("prior", value, _PRIORS, synonyms=_SYNONYMS))

    @cached_property
    def entropy(self) -> float:
        """In nats; infinite for a continuous prior. It bounds the information per weight (Remark D.1)."""
        return float(-self.probabilities @ np.log(self.probabilities)) if self.discrete else np.inf

    def overlap(self, snr: ArrayLike) -> np.ndarray:
        """q_W = 2 ψ_W′ at q̂_W = snr: the first equation of (102)."""
        return self._split(_ratio(snr))[0][()]

    def mmse(self, snr: ArrayLike) -> np.ndarray:
        """1 - q_W, to full relative accuracy until it underflows."""
        return self._split(_ratio(snr))[1][()]

    def information(self, snr: ArrayLike) -> np.ndarray:
        """i_W = snr/2 - ψ_W: the mutual information of the scalar channel."""
        return self._information(_ratio(snr))[()]

    def psi(self, snr: ArrayLike) -> np.ndarray:
        """ψ_W of (99)."""
        return _checks.array("snr", snr, low=0) / 2 - self.information(snr)

    def _split(self, snr: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """q_W and 1 - q_W, each accurate when it is small."""
        log_odds = self._log_odds(self._tables[0], snr)
        return expit(log_odds), np.exp(-np.logaddexp(0, log_odds))

    def _information(self, snr: np.ndarray) -> np.ndarray:
        return self.entropy * expit(self._log_odds(self._tables[1], snr))

    @cached_property
    def _decay(self) -> float:
        """The errors fall as exp(-decay * snr), from confusing the two closest values."""
        return np.diff(self.values).min() ** 2 / 8

    def _log_odds(self, table: Interpolant, snr: np.ndarray) -> np.ndarray:
        with np.errstate(divide="ignore"):
            return table(np.log1p(snr)) + np.log(snr) + self._decay * snr

    @cached_property
    def _tables(self) -> list[Interpolant]:
        """What is left of the two log-odds once ln(snr) + decay * snr is taken out, against ln(1 + snr)."""
        exact = cache(self._exact_log_odds)

        def smooth_part(column: int, t: float) -> float:
            snr = np.expm1(t)
            return exact(snr)[column] - np.log(snr) - self._decay * snr

        edges = np.log1p(760 / self._decay) * np.array([0, 0.02, 0.06, 0.15, 0.3, 0.55, 1])
        what = f"the scalar channel of the prior {self.name}"
        return [Interpolant(partial(np.vectorize(smooth_part), c), edges, 1e-11, what) for c in (0, 1)]

    def _exact_log_odds(self, snr: float) -> tuple[float, float]:
        """ln[q_W/(1 - q_W)] and ln[i_W/(entropy - i_W)], by quadrature over y."""
        centres, log_prior = np.sqrt(snr) * self.values, np.log(self.probabilities)
        spacing = np.diff(centres)
        borders = centres[:-1] + spacing / 2 - np.diff(log_prior) / spacing
        edges = np.append(centres + _AROUND_ATOM[:, None], borders + _AROUND_BORDER[:, None] / spacing)
        y, weights = gauss_panels(np.unique(np.clip(edges, centres[0] - 10, centres[-1] + 10)))
        # The common factor keeps the rare errors from underflowing, and cancels in the odds.
        logs = np.log(_posterior_averages(self.values, log_prior, snr, y, weights, self._decay * snr / 2))
        return logs[0] - logs[1], logs[2] - logs[3]


@njit(cache=True)
def _posterior_averages(
    values: np.ndarray, log_prior: np.ndarray, snr: float, y: np.ndarray, weights: np.ndarray, lift: float
) -> np.ndarray:
    """exp(lift) √(2π) times the means over y of four properties of the posterior.

    They are its squared mean, its variance, its divergence from the prior and its entropy. Each is measured
    from the most probable value, so that it keeps its digits when the others are nearly ruled out.
    """
    totals, log_joint = np.zeros(4), np.empty(values.size)
    for node in range(y.size):
        for j in range(values.size):
            log_joint[j] = log_prior[j] - (y[node] - np.sqrt(snr) * values[j]) ** 2 / 2
        best, doubt = np.argmax(log_joint), 0.0
        for j in range(values.size):
            doubt += np.exp(log_joint[j] - log_joint[best]) if j != best else 0.0
        log_norm = np.log1p(doubt)
        shift = square = divergence = entropy = 0.0
        for j in range(values.size):
            log_chance = log_joint[j] - log_joint[best] - log_norm
            chance, gain, offset = np.exp(log_chance), log_chance - log_prior[j], values[j] - values[best]
            shift, square = shift + chance * offset, square + chance * offset**2
            divergence += chance * gain - np.exp(log_prior[j]) * np.expm1(gain)
            entropy -= chance * log_chance
        weight = weights[node] * np.exp(log_joint[best] + log_norm + lift)
        for i, term in enumerate(((values[best] + shift) ** 2, square - shift**2, divergence, entropy)):
            totals[i] += weight * term
    return totals


class GaussianPrior(Prior):
    """Standard normal weights."""

    discrete = False

    def __init__(self) -> None:
        nodes, weights = hermite_e.hermegauss(32)
        super().__init__(nodes, weights / weights.sum(), name="gaussian")

    def sample(self, rng: np.random.Generator, shape: Shape) -> np.ndarray:
        return rng.standard_normal(shape)

    def _split(self, snr: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return -np.expm1(-np.log1p(snr)), 1 / (1 + snr)

    def _information(self, snr: np.ndarray) -> np.ndarray:
        return np.log1p(snr) / 2


def _ratio(snr: ArrayLike) -> np.ndarray:
    """A signal-to-noise ratio, which may be infinite."""
    snr = np.asarray(snr, dtype=float)
    _checks.array("snr", np.minimum(snr, 1), low=0)
    return snr


_SYNONYMS = {"binary": "rademacher"}  # the book's word, which is spelt more like "ternary"
_PRIORS = {
    "rademacher": lambda: Prior([-1, 1], name="rademacher"),
    "gaussian": GaussianPrior,
    "ternary": lambda: Prior([-np.sqrt(2), 0, np.sqrt(2)], [0.25, 0.5, 0.25], name="ternary"),
}


@cache
def _built_in(name: str) -> Prior:
    return _PRIORS[name]()
