"""The prior of the inner weights."""

from functools import cache, cached_property

import numpy as np
from numpy.polynomial import hermite_e
from numpy.typing import ArrayLike

from ewnn import _checks
from ewnn.model.laws import MOMENT_TOLERANCE, Law, LawLike, Shape
from ewnn.model.scalar_channel import FiniteScalarChannel, GaussianScalarChannel, ScalarChannel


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

    @classmethod
    def named(cls, value: LawLike) -> "Prior":
        """The prior that a name, a list of values or {value: probability} stands for."""
        return cls._given(value) or _built_in(_checks.choice("prior", value, PRIORS, synonyms=_SYNONYMS))

    @cached_property
    def entropy(self) -> float:
        """In nats; infinite for a continuous prior. It bounds the information per weight (Remark D.1)."""
        return float(-self.probabilities @ np.log(self.probabilities)) if self.discrete else np.inf

    @cached_property
    def scalar_channel(self) -> ScalarChannel:
        """What the four methods below are read from, without the checks of their argument."""
        if not self.discrete:
            raise ValueError(f"the prior {self.name} is continuous, so its class must define scalar_channel")
        return FiniteScalarChannel(self, self.entropy)

    def overlap(self, snr: ArrayLike) -> np.ndarray:
        """q_W = 2 ψ_W′ at q̂_W = snr: the first equation of (102)."""
        return self.scalar_channel.overlap_and_mmse(_checks.signal_to_noise(snr))[0][()]

    def mmse(self, snr: ArrayLike) -> np.ndarray:
        """1 - q_W, to full relative accuracy until it underflows."""
        return self.scalar_channel.overlap_and_mmse(_checks.signal_to_noise(snr))[1][()]

    def information(self, snr: ArrayLike) -> np.ndarray:
        """i_W = snr/2 - ψ_W: the mutual information of the scalar channel."""
        return self.scalar_channel.information(_checks.signal_to_noise(snr))[()]

    def psi(self, snr: ArrayLike) -> np.ndarray:
        """ψ_W of (99)."""
        return _checks.array("snr", snr, low=0) / 2 - self.information(snr)


class GaussianPrior(Prior):
    """Standard normal weights."""

    discrete = False
    bound = np.inf
    scalar_channel = GaussianScalarChannel()

    def __init__(self) -> None:
        nodes, weights = hermite_e.hermegauss(32)
        super().__init__(nodes, weights / weights.sum(), name="gaussian")

    def sample(self, rng: np.random.Generator, shape: Shape) -> np.ndarray:
        return rng.standard_normal(shape)


_SYNONYMS = {"binary": "rademacher"}  # the book's word, which is spelt more like "ternary"
PRIORS = {
    "rademacher": lambda: Prior([-1, 1], name="rademacher"),
    "gaussian": GaussianPrior,
    "ternary": lambda: Prior([-np.sqrt(2), 0, np.sqrt(2)], [0.25, 0.5, 0.25], name="ternary"),
}


@cache
def _built_in(name: str) -> Prior:
    return PRIORS[name]()
