"""One weight w⁰, seen through the scalar channel y = √snr w⁰ + ξ. In the theory, snr is q̂_W."""

from typing import NamedTuple, Protocol

import numpy as np
from scipy.special import expit

from ewnn._numerics.chebyshev import Interpolant
from ewnn._numerics.limits import saturation
from ewnn._numerics.quadrature import Rule, gauss_panels, in_blocks
from ewnn.model.laws import Law

# Panels in y: around each value's image, in units of the noise, and around each border between two values.
_AROUND_VALUE = np.linspace(-10, 10, 7)
_AROUND_BORDER = np.array([-80, -40, -18, -8, -3, 0, 3, 8, 18, 40, 80])
_UNDERFLOW = 760  # exp(-this) is 0


class ScalarChannel(Protocol):
    """What the theory needs of a prior, for any snr from 0 to infinity."""

    def overlap_and_mmse(self, snr: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """q_W = E ⟨w⟩² and 1 - q_W, each to full relative accuracy."""

    def information(self, snr: np.ndarray) -> np.ndarray:
        """i_W = snr/2 - ψ_W."""


class GaussianScalarChannel:
    """For a standard normal prior, in closed form."""

    def overlap_and_mmse(self, snr: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return saturation(snr), 1 / (1 + snr)

    def information(self, snr: np.ndarray) -> np.ndarray:
        return np.log1p(snr) / 2


class Posterior(NamedTuple):
    """What is known of a weight, for each y."""

    log_probability: np.ndarray  # in a row for each of the prior's values
    log_normaliser: np.ndarray
    mode: np.ndarray  # the most probable value


def posterior(prior: Law, snr: np.ndarray, y: np.ndarray) -> Posterior:
    """The law (101) of a weight given y.

    Its normaliser is L_W(y) of (95) times exp(-y²/2), and so is proportional to the density of y.
    """
    w = prior.values[:, None]
    log_joint = np.log(prior.probabilities)[:, None] - (y - np.sqrt(snr) * w) ** 2 / 2
    # Measured from the most probable value, the sum keeps its digits when the others are nearly ruled out.
    log_peak, mode = log_joint.max(axis=0), prior.values[log_joint.argmax(axis=0)]
    log_sum = np.log1p(np.where(w == mode, 0, np.exp(log_joint - log_peak)).sum(axis=0))
    return Posterior(log_joint - log_peak - log_sum, log_peak + log_sum, mode)


class FiniteScalarChannel:
    """For a prior with finitely many values, by quadrature over y.

    At a large snr, 1 - q_W falls exponentially, and a table of q_W would lose every digit of it. So we
    tabulate the log-odds ln[q_W/(1 - q_W)], which give both parts, and likewise those of i_W and the entropy.
    """

    def __init__(self, prior: Law, entropy: float) -> None:
        self._prior, self._entropy = prior, entropy
        # The errors fall as exp(-decay × snr), from confusing the two closest values.
        self._decay = np.diff(prior.values).min() ** 2 / 8
        edges = np.log1p(_UNDERFLOW / self._decay) * np.array([0, 0.02, 0.06, 0.15, 0.3, 0.55, 1])
        known: dict[bytes, np.ndarray] = {}  # both tables start from the same nodes

        def smooth_parts(t: np.ndarray) -> np.ndarray:
            if t.tobytes() not in known:
                snr = np.expm1(t)
                known[t.tobytes()] = self._exact_log_odds(snr) - self._trend(snr)
            return known[t.tobytes()]

        what = f"the scalar channel of the prior {prior.name}"
        self._overlap = Interpolant(lambda t: smooth_parts(t)[0], edges, 1e-11, what)
        self._information = Interpolant(lambda t: smooth_parts(t)[1], edges, 1e-11, what)

    def overlap_and_mmse(self, snr: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        log_odds = self._overlap(np.log1p(snr)) + self._trend(snr)
        # Both parts, times a factor that brings the larger one to 1.
        overlap, mmse = np.exp(np.minimum(log_odds, 0)), np.exp(np.minimum(-log_odds, 0))
        total = overlap + mmse
        return overlap / total, mmse / total

    def information(self, snr: np.ndarray) -> np.ndarray:
        return self._entropy * expit(self._information(np.log1p(snr)) + self._trend(snr))

    def _trend(self, snr: np.ndarray) -> np.ndarray:
        """How both log-odds behave at the two ends. Only what is left is tabulated, against ln(1 + snr)."""
        with np.errstate(divide="ignore"):
            return np.log(snr) + self._decay * snr

    def _exact_log_odds(self, snr: np.ndarray) -> np.ndarray:
        """ln[q_W/(1 - q_W)] and ln[i_W/(entropy - i_W)]."""
        y, weights = self._panels(snr)
        terms = in_blocks(self._integrands, snr[:, None], y, size=2**14 // self._prior.values.size + 1)
        overlap, mmse, information, equivocation = np.log((terms * weights).sum(axis=-1))
        return np.array([overlap - mmse, information - equivocation])

    def _panels(self, snr: np.ndarray) -> Rule:
        """A quadrature in y for each snr."""
        images = np.sqrt(snr)[:, None, None] * self._prior.values[:, None]
        spacing = np.diff(images, axis=1)
        log_prior_odds = np.diff(np.log(self._prior.probabilities))[:, None]
        borders = images[:, :-1] + spacing / 2 - log_prior_odds / spacing
        groups = [images + _AROUND_VALUE, borders + _AROUND_BORDER / spacing]
        edges = np.hstack([group.reshape(snr.size, -1) for group in groups])
        return gauss_panels(np.sort(np.clip(edges, images[:, 0] - 10, images[:, -1] + 10)))

    def _integrands(self, snr: np.ndarray, y: np.ndarray) -> np.ndarray:
        """The density of y times the posterior's squared mean, variance, divergence and entropy."""
        w, prior = self._prior.values[:, None], self._prior.probabilities[:, None]
        log_posterior, log_density, mode = posterior(self._prior, snr, y)
        probability = np.exp(log_posterior)
        offset = w - mode  # about the mean itself, its rounding could be larger than the spread
        mean_offset = (probability * offset).sum(axis=0)
        variance = (probability * offset**2).sum(axis=0) - mean_offset**2
        log_ratio = log_posterior - np.log(prior)
        # The second term sums to zero. It makes each summand positive, so that the sum does not cancel.
        divergence = (probability * log_ratio - prior * np.expm1(log_ratio)).sum(axis=0)
        entropy = -(probability * log_posterior).sum(axis=0)
        # A common factor keeps the rare errors from underflowing, and cancels in the odds.
        density = np.exp(log_density + self._decay * snr / 2)
        return density * np.array([(mode + mean_offset) ** 2, variance, divergence, entropy])
