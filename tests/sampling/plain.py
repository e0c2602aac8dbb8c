"""The plain Metropolis sampler: the reference for the compiled kernel, and the baseline for its speed.

It is float64 NumPy with cached pre-activations and residuals, and makes one pass over the samples for each
proposal. It takes Rademacher weights and Gaussian noise, and follows the same plan of random numbers.
"""

import numpy as np

from ewnn import Network
from ewnn.sampling.rule import LANES


def energy(model, data, network):
    """-ln(prior × likelihood), afresh, for any finite prior and any channel."""
    prior = model.prior
    log_prior = np.log(prior.probabilities[prior.levels(network.W)]).sum()
    return -log_prior - model.channel.log_likelihood(data.y, network(data.X)).sum()


def flip(network, i, j, value):
    W = network.W.copy()
    W[i, j] = value
    return Network(W, network.v, network.activation)


def swap(network, i, other, j):
    W, v = network.W.copy(), network.v
    sign = 1 if v[i] == v[other] else -1
    W[i, j], W[other, j] = sign * W[other, j], sign * W[i, j]
    return Network(W, v, network.activation)


class PlainSampler:
    def __init__(self, model, data, network):
        self.sigma, self.delta = model.activation, model.delta
        self.W, self.readout = network.W.copy(), network.v / np.sqrt(network.v.size)
        self.inputs = np.ascontiguousarray(data.X.T, dtype=float) / np.sqrt(data.d)
        self.pre = list(self.W @ self.inputs)
        self.residual = data.y - network(data.X)
        self.energy = self.residual @ self.residual / (2 * self.delta)

    def propose(self, units, j, allowance):
        """Flip the weights of these units in column j, if that costs less than the allowance."""
        residual, moved = self.residual, {}
        for i in units:
            moved[i] = self.pre[i] - 2 * self.W[i, j] * self.inputs[j]
            residual = residual - self.readout[i] * (self.sigma(moved[i]) - self.sigma(self.pre[i]))
        energy = residual @ residual / (2 * self.delta)
        if energy - self.energy < allowance:
            self.residual, self.energy = residual, energy
            for i in units:
                self.pre[i] = moved[i]
                self.W[i, j] *= -1

    def follow(self, plan, visits=None):
        k, d = self.W.shape
        for visit, (i, other) in enumerate(zip(plan.units[:visits], plan.partners, strict=False)):
            first = visit // k * LANES
            columns = np.roll(plan.columns, -first)
            if other != i:
                balance = self.readout[i] * self.W[i] + self.readout[other] * self.W[other]
                columns = columns[balance[columns] == 0]
            for j, allowance in zip(columns[: d - first], plan.allowances[visit], strict=False):
                self.propose({i, other}, j, allowance)
