"""Read the teacher's units off GAMP-RIE's noisy matrix R, one at a time.

Given R, a unit is nearly a normal vector, which avoids the directions where R is small. So its energy is
quadratic, and trying a flip costs d operations, where the samples would ask for n. That pays when the
activation is nearly quadratic: the units can then rotate into each other, and messages do not find them.
"""

import numpy as np

from ewnn.gamp import steps
from ewnn.gamp.iteration import Iterate
from ewnn.gamp.quadratic import blocks, weighted_sums
from ewnn.model import Data, Model
from ewnn.model.data import hidden_layer
from ewnn.training.repair import SAME

Array = np.ndarray

_WALKERS = 2048
_TEMPERATURES = np.linspace(0.2, 0.12, 200)  # of the sweeps, over the typical field on a weight
_FINALISTS = 32  # the walkers' best ends, which the samples judge too
_HOPEFUL = 0.75  # the least share of its entropy that a typical unit must gain from R. The luckiest gain more


class Decimation:
    """The units W and read-outs v found so far, and the `rest` of R. `gamp` is GAMP-RIE's fit to `data`."""

    def __init__(self, model: Model, data: Data, gamp: Iterate, rng: np.random.Generator) -> None:
        self.model, self.X, self.rng, self.q2_hat = model, data.X, rng, gamp.q2_hat
        self.k, _ = model.sizes(data.d, 0)
        self.kappa, stiffness = steps.scores(model.channel, data.y, gamp.omega, gamp.variance)
        self.A = np.mean(stiffness)
        _, sum_kappa_M = weighted_sums(data.X, self.kappa)
        self.rest = steps.noisy_matrix(gamp.predictor.S, model.activation.mu2, self.q2_hat, sum_kappa_M)
        np.fill_diagonal(self.rest, model.readout.mean * np.sqrt(self.k / data.d))  # as W² = 1
        self.W, self.v = np.empty((0, data.d)), np.empty(0)

    def advance(self) -> bool:
        """Anneal until that gives no more units. Return whether it gave any."""
        at_first = self.v.size
        while True:
            before = self.v.size
            for v in self.model.readout.values:
                self._take_units(v)
            if self.v.size == before:
                return self.v.size > at_first

    def _take_units(self, v: float) -> None:
        """Anneal once, for units with the read-out v. Take out of R those that pass the test of α_1."""
        d = len(self.rest)
        entropy = d * self.model.prior.entropy  # d H
        theta = v * np.sqrt(d / self.k)  # v/√γ
        precision, typical_gain = unit_precision(self.rest, theta, self.q2_hat)
        if self.v.size == self.k or typical_gain < _HOPEFUL * entropy:
            return
        ends = anneal(precision, self.rng)
        ends = np.unique(ends * ends[:, :1], axis=0)  # R cannot tell w from -w
        best = ends[np.argsort(energies(ends, precision))[:_FINALISTS]]
        finalists = np.vstack([best, -best])
        from_samples = self._higher_gains(finalists, v)

        while self.v.size < self.k:
            # -ln det C_w/2 + wᵀ w/2 - wᵀ C_w⁻¹ w/2, and what the higher orders add.
            gains = typical_gain + d / 2 - energies(finalists, precision) + from_samples
            if gains.max() < entropy:
                break
            w = finalists[gains.argmax()]
            self.W, self.v = np.vstack([self.W, w]), np.append(self.v, v)
            self.rest -= theta * np.outer(w, w) / d
            precision, typical_gain = unit_precision(self.rest, theta, self.q2_hat)
            from_samples[np.abs(finalists @ w) > SAME * d] = -np.inf  # the same unit again

    def _higher_gains(self, W: Array, v: float) -> Array:
        """By how much each row's orders 3 and up would raise the log-likelihood of the labels."""
        gains = np.zeros(len(W))
        for rows, x in blocks(self.X, np.float32):
            outputs = v * hidden_layer(self.model.activation.higher_orders, W, x) / np.sqrt(self.k)
            gains += self.kappa[rows] @ outputs - self.A * np.sum(outputs**2, axis=0) / 2
        return gains


def energies(W: Array, precision: Array) -> Array:
    """Each row's energy, as a normal vector of this inverse covariance."""
    return np.sum(W @ precision * W, axis=1) / 2


def unit_precision(R: Array, theta: float, q2_hat: float) -> tuple[Array, float]:
    """The inverse covariance of a unit that adds θ w wᵀ/d to R, and the nats that a typical one gains.

    Along an eigenvector of R, it is |1 - θ G|², for R's Stieltjes transform G at that eigenvalue. If all the
    read-outs are 1, that is the inverse of the RIE. This form needs no table for each share of the units.
    """
    x, vectors = np.linalg.eigh(R)
    blur = np.sqrt((x**2 + 1 / (4 * q2_hat)) / x.size)  # over a few eigenvalues, at each one's own scale
    G = np.mean(1 / ((x + 1j * blur)[:, None] - x), axis=1)
    along = np.abs(1 - theta * G) ** 2
    along *= np.mean(1 / along)  # a weight's variance is 1
    return (vectors * along) @ vectors.T, float(np.log(along).sum() / 2)


def anneal(precision: Array, rng: np.random.Generator) -> Array:
    """Rows w of ±1 with a low energy, from many walkers that Metropolis cools side by side."""
    d = len(precision)
    couplings = precision - np.diag(precision.diagonal())
    couplings = (couplings / np.sqrt(np.sum(couplings**2) / d)).astype(np.float32)
    w = rng.choice([-1, 1], (d, _WALKERS)).astype(np.float32)
    for temperature in _TEMPERATURES:
        allowances = temperature * rng.standard_exponential(d)  # one for all the walkers, which saves time
        for j, allowance in enumerate(allowances.tolist()):
            # The weight takes the sign of its field, but flips if that costs less than the allowance.
            np.copysign(1, -couplings[j] @ w - allowance / 2 * w[j], out=w[j])
    return w.T.astype(float)
