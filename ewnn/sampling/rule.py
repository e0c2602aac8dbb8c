"""The Metropolis rule of Sec. 4, and its two moves.

As written here, each proposal costs a whole pass of the network over the data. kernel.py takes the very same
steps far faster, and is tested against these functions.
"""

import numpy as np

from ewnn._numerics.compiling import subroutine
from ewnn.model import Data, Model, Network


def energy(model: Model, data: Data, network: Network) -> float:
    """-ln(prior × likelihood). Up to a constant, that is -ln of the posterior probability of W."""
    prior = model.prior
    log_prior = np.log(prior.probabilities[prior.levels(network.W)]).sum()
    log_likelihood = model.channel.log_likelihood(data.y, network(data.X)).sum()
    return float(-log_prior - log_likelihood)


@subroutine()
def accepts(cost: float, allowance: float) -> bool:
    """Whether to accept a proposal that raises the energy by `cost`.

    The allowance is a standard exponential draw, so this happens with probability min(1, exp(-cost)).
    """
    return cost < allowance


def flip(network: Network, i: int, j: int, value: float) -> Network:
    """The proposal that gives the weight W_ij another of the prior's values."""
    W = network.W.copy()
    W[i, j] = value
    return Network(W, network.v, network.activation)


def swap(network: Network, i: int, other: int, j: int) -> Network:
    """The proposal that two units of equal |v| exchange their shares of vᵀW in column j."""
    W, v = network.W.copy(), network.v
    sign = 1 if v[i] == v[other] else -1
    W[i, j], W[other, j] = sign * W[other, j], sign * W[i, j]
    return Network(W, v, network.activation)
