"""What a covariance C of the inputs changes, as in the chapter on correlated inputs, and what it rules out.

In whitened inputs the weights are W C^(1/2), and the theory keeps its form. Three ingredients change: the
linear term (linear.py), the denoising of S (shifted.py), and the scalar channel of Gaussian weights, here.
"""

import numpy as np

from ewnn._numerics.limits import saturation
from ewnn.model import Model, Prior
from ewnn.model.inputs import Covariance
from ewnn.model.prior import GaussianPrior

FEWEST_DIRECTIONS = 8
_USUAL_D = 64  # a shorter list of variances is a law, and not the spectrum of so small a matrix


class CorrelatedScalarChannel:
    """Along an eigenvector of C, a whitened weight is normal with variance c (arXiv:2510.24616)."""

    def __init__(self, covariance: Covariance) -> None:
        self.c, self.p = covariance.atoms

    def overlap_and_mmse(self, snr: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        seen = snr[..., None] * self.c
        qw, miss = saturation(seen) @ (self.p * self.c), (1 / (1 + seen)) @ (self.p * self.c)
        return qw / (qw + miss), miss / (qw + miss)  # the sum is E c = 1, but for rounding

    def information(self, snr: np.ndarray) -> np.ndarray:
        return np.log1p(snr[..., None] * self.c) @ self.p / 2


class WhitenedPrior(GaussianPrior):
    """The law of W C^(1/2) for Gaussian weights, as far as the theory sees it."""

    def __init__(self, covariance: Covariance) -> None:
        super().__init__()
        self.scalar_channel = CorrelatedScalarChannel(covariance)  # type: ignore[assignment]
        self._key = covariance


def whitened_prior(model: Model, *, is_papers: bool) -> Prior:
    """The prior for a curve on which the student specialises, if there is a theory of that."""
    if model.prior != Prior.named("gaussian"):
        raise ValueError(
            f"with a covariance, the specialised phase of the prior {model.prior} is not known, and so "
            "neither is the equilibrium: only Gaussian weights stay independent in its eigenbasis. "
            "phase='universal' holds for any prior"
        )
    if is_papers:
        raise ValueError(
            "the paper's specialisation phase holds for white inputs only. With a covariance, use "
            "theory='auto', or phase='universal'"
        )
    return WhitenedPrior(model.covariance)


def require_spread(covariance: Covariance, d: int | None) -> None:
    """Refuse a spectrum with which two units' pre-activations are far from independent.

    Their correlation has the variance Tr C²/d², which the theory takes to 0.
    """
    c = covariance.c
    size = c.size if covariance.axes is not None else d or max(c.size, _USUAL_D)
    directions = size / covariance.mean_square
    if directions < min(FEWEST_DIRECTIONS, size / 2):
        raise ValueError(
            f"a few directions dominate this covariance: at d = {size} the inputs spread over about "
            f"d²/Tr C² = {directions:.2g} of them, and the theory needs at least {FEWEST_DIRECTIONS}. "
            "GampRie measures its own error on any inputs"
        )
