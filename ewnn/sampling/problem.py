"""All that decides a run's chains, and the numbers by which a checkpoint knows it again."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from ewnn.model import Data, Model, Network

_ROUNDING = 1e-6  # a few times that of float32, in which inputs are often prepared


@dataclass(frozen=True)
class Problem:
    """A model and its data, the network that the chains were told to start from, and the other options."""

    model: Model
    data: Data
    init: Network | None
    options: dict[str, object]

    @cached_property
    def fingerprints(self) -> dict[str, np.ndarray]:
        """Numbers and not hashes, since another processor rounds the same data differently."""
        model, data = self.model, self.data
        direction = np.cos(np.arange(data.d))  # every entry of a row counts, each with its own weight
        parts: dict[str, list[ArrayLike]] = {
            "activation": model.activation.fingerprint(),
            "prior": model.prior.fingerprint(),
            "readout": model.readout.fingerprint(),
            "channel": model.channel.fingerprint(),
            "covariance": [model.covariance.spectrum(data.d)],
            "X": [np.einsum("pj,j->p", data.X, direction)],
            "y": [data.y],
            "teacher": _weights(data.teacher),
            "init": _weights(self.init),
        }
        return {name: np.concatenate(arrays, axis=None) for name, arrays in parts.items()}


def agree(stored: ArrayLike, now: ArrayLike) -> bool:
    """Whether two lists of numbers differ by no more than rounding."""
    if np.shape(stored) != np.shape(now):
        return False
    typical = np.median(np.abs(now))
    return np.allclose(stored, now, rtol=_ROUNDING, atol=_ROUNDING * typical + 1e-14)


def _weights(network: Network | None) -> list[ArrayLike]:
    return [0.0] if network is None else [network.W, network.v]
