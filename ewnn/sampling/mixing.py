"""How far chains have moved, measured on the function λ, which does not mind the order of the units.

Half the mean square difference of two independent samples is the posterior variance V of λ. Two states of
one chain are closer than that, until the chain has had time to forget the first.
"""

from typing import NamedTuple

import numpy as np

from ewnn.model import Data, Model, Network

_PROBES = 1000  # inputs on which two functions are compared


class Mixing(NamedTuple):
    """What chains show of the posterior variance, and how fast they cover it."""

    V: float
    near: float  # the share of V that a chain covers from one sample to the next
    far: float  # and between samples that are `lag` apart
    lag: int
    is_slight: bool  # whether V is far below the noise


def mixing(model: Model, data: Data, samples: list[list[Network]], teacher: Network | None) -> Mixing:
    """Measure chains of evenly spaced samples. A teacher must be a draw from the model, or else None."""
    X = _probes(data)
    lam = np.array([[network(X) for network in chain] for chain in samples])  # (chain, sample, input)
    lag = lam.shape[1] // 2
    near = _distance(lam[:, 1:], lam[:, :-1])
    far = _distance(lam[:, lag:], lam[:, :-lag])

    # V is at least the distance to a chain's own past, and to another chain.
    V = max(far, _distance(lam, np.roll(lam, 1, axis=0)))
    if teacher is not None:  # it is one more sample, and may be as far out by chance as the others are
        chance = np.var(lam - lam.mean(axis=(0, 1)), axis=-1).std()
        V = max(V, _distance(lam, teacher(X)) - chance)

    # A chain that has found the teacher need not move: a variance far below the noise counts as covered.
    slight = 0.02 * min(model.delta or 1e-6, model.r_K)
    return Mixing(V, (near + slight) / (V + slight), (far + slight) / (V + slight), lag, slight > V)


def memory(model: Model, samples: list[list[Network]]) -> float:
    """The correlation of a chain's last weights with its first: 1 if it stayed, and 0 if it forgot them."""
    return float(np.mean([np.mean(model.covariance.times(chain[0].W) * chain[-1].W) for chain in samples]))


def readouts_move(samples: list[list[Network]]) -> bool:
    """Whether the read-outs, in any order, often differ from one sample to the next."""
    v = np.sort([[network.v for network in chain] for chain in samples])
    return bool(np.diff(v, axis=1).any(axis=-1).mean() > 0.25)


def _distance(a: np.ndarray, b: np.ndarray) -> float:
    """Half the mean square difference over the inputs, apart from a constant."""
    return float(np.var(a - b, axis=-1).mean() / 2)


def _probes(data: Data) -> np.ndarray:
    """New inputs with the covariance of the data's, on which no chain has been fitted."""
    first, second = np.random.default_rng(0).integers(data.n, size=(2, _PROBES))
    return (data.X[first] + data.X[second]) / np.sqrt(2)
