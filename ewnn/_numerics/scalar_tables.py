"""Tables of a finite law's scalar channel, which keep their relative accuracy at both ends.

`ewnn.model.scalar_channel` has the plain formulas. These lose every digit of 1 - q_W at a large
signal-to-noise ratio, where it falls exponentially. So we tabulate the log-odds ln[q_W/(1 - q_W)], which give
both parts, and likewise those of the information against the entropy.
"""

import numpy as np
from scipy.special import expit

from ewnn._numerics.chebyshev import Interpolant
from ewnn._numerics.quadrature import gauss_panels, in_blocks

# Panels in y: around each value's image, in units of the noise, and around each border between two values.
_AROUND_VALUE = np.linspace(-10, 10, 7)
_AROUND_BORDER = np.array([-80, -40, -18, -8, -3, 0, 3, 8, 18, 40, 80])
_UNDERFLOW = 760  # exp(-this) is 0


class ScalarTables:
    """The overlap and the information of y = √snr w + ξ, for w with these values and probabilities."""

    def __init__(self, values: np.ndarray, probabilities: np.ndarray, what: str) -> None:
        self._values, self._log_prior = values, np.log(probabilities)
        # The errors fall as exp(-decay × snr), from confusing the two closest values.
        self._decay = np.diff(values).min() ** 2 / 8
        edges = np.log1p(_UNDERFLOW / self._decay) * np.array([0, 0.02, 0.06, 0.15, 0.3, 0.55, 1])
        known: dict[bytes, np.ndarray] = {}  # both tables start from the same nodes

        def smooth_parts(t: np.ndarray) -> np.ndarray:
            if t.tobytes() not in known:
                snr = np.expm1(t)
                known[t.tobytes()] = self._exact_log_odds(snr) - self._trend(snr)
            return known[t.tobytes()]

        self._overlap = Interpolant(lambda t: smooth_parts(t)[0], edges, 1e-11, what)
        self._information = Interpolant(lambda t: smooth_parts(t)[1], edges, 1e-11, what)

    def overlap_and_mmse(self, snr: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """q_W and 1 - q_W."""
        log_odds = self._overlap(np.log1p(snr)) + self._trend(snr)
        # Both parts, times a factor that brings the larger one to 1.
        overlap, mmse = np.exp(np.minimum(log_odds, 0)), np.exp(np.minimum(-log_odds, 0))
        total = overlap + mmse
        return overlap / total, mmse / total

    def share_of_entropy(self, snr: np.ndarray) -> np.ndarray:
        """i_W over the law's entropy."""
        return expit(self._information(np.log1p(snr)) + self._trend(snr))

    def _trend(self, snr: np.ndarray) -> np.ndarray:
        """How both log-odds behave at the two ends. Only what is left is tabulated, against ln(1 + snr)."""
        with np.errstate(divide="ignore"):
            return np.log(snr) + self._decay * snr

    def _exact_log_odds(self, snr: np.ndarray) -> np.ndarray:
        """ln[q_W/(1 - q_W)] and ln[i_W/(entropy - i_W)], by quadrature over y."""
        images = np.sqrt(snr)[:, None, None] * self._values[:, None]
        spacing = np.diff(images, axis=1)
        borders = images[:, :-1] + spacing / 2 - np.diff(self._log_prior)[:, None] / spacing
        groups = [images + _AROUND_VALUE, borders + _AROUND_BORDER / spacing]
        edges = np.hstack([group.reshape(snr.size, -1) for group in groups])
        y, weights = gauss_panels(np.sort(np.clip(edges, images[:, 0] - 10, images[:, -1] + 10)))
        terms = in_blocks(self._integrands, snr[:, None], y, size=2**14 // self._values.size + 1)
        overlap, mmse, information, equivocation = np.log((terms * weights).sum(axis=-1))
        return np.array([overlap - mmse, information - equivocation])

    def _integrands(self, snr: np.ndarray, y: np.ndarray) -> np.ndarray:
        """The density of y times the posterior's squared mean, variance, divergence and entropy.

        Each is measured from the most probable value, so that it keeps its digits when the others are
        nearly ruled out.
        """
        values, log_prior = self._values[:, None], self._log_prior[:, None]
        log_joint = log_prior - (y - np.sqrt(snr) * values) ** 2 / 2
        best = np.argmax(log_joint, axis=0)
        log_peak = log_joint.max(axis=0)
        odds = np.exp(log_joint - log_peak)
        log_norm = np.log1p(np.where(np.arange(values.size)[:, None] == best, 0, odds).sum(axis=0))
        log_posterior = log_joint - log_peak - log_norm
        posterior = np.exp(log_posterior)

        offset = values - self._values[best]
        mean_offset = (posterior * offset).sum(axis=0)
        variance = (posterior * offset**2).sum(axis=0) - mean_offset**2
        log_ratio = log_posterior - log_prior
        # The second term sums to zero. It makes each summand positive, so that the sum does not cancel.
        divergence = (posterior * log_ratio - np.exp(log_prior) * np.expm1(log_ratio)).sum(axis=0)
        entropy = -(posterior * log_posterior).sum(axis=0)
        # A common factor keeps the rare errors from underflowing, and cancels in the odds.
        density = np.exp(log_peak + log_norm + self._decay * snr / 2)
        return density * np.array([(self._values[best] + mean_offset) ** 2, variance, divergence, entropy])
