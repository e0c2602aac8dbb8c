"""The Markov kernel of Hamiltonian Monte Carlo: a leapfrog trajectory, and the Metropolis rule at its end."""

import itertools
from collections.abc import Generator, Iterator

import numpy as np

from ewnn._numerics.quadrature import normal_panels
from ewnn.model import Data, Model, Network
from ewnn.sampling.chain import State, Step
from ewnn.sampling.force import Gradient

TARGET_ACCEPTANCE = 0.75
_JITTER = 0.2  # each trajectory has its own step size, so that none is periodic
_DIVERGED = 1e6  # a weight that no trajectory reaches unless it is unstable


def mass_matrix(model: Model, data: Data, v: np.ndarray) -> np.ndarray:
    """The posterior's typical curvature, as a k × k matrix that acts on each column of W.

    It is 1 from the prior, plus n A E[∂λ ∂λᵀ] for orthogonal units. Its rank-one part holds vᵀW, which is
    stiffer than the other directions by a factor of order d.
    """
    sigma = model.activation
    z, weights = normal_panels([0.0], order=48)
    slope = (sigma(z + 0.05) - sigma(z - 0.05)) / 0.1  # finite even where σ jumps
    slope_variance = (slope - sigma.mu1) ** 2 @ weights
    A = model.channel.precision(1e-8 * model.r_K, model.r_K)  # finite even for noise with hard edges
    curvature = sigma.mu1**2 * np.outer(v, v) + slope_variance * np.diag(v * v)
    return np.eye(v.size) + data.n * A / (v.size * data.d) * curvature


class Hamiltonian:
    """Trajectories of `steps` leapfrog steps, whose size adapts during the first `warmup` of them."""

    def __init__(self, model: Model, data: Data, v: np.ndarray, steps: int, warmup: int) -> None:
        self.model, self.data = model, data
        self.steps, self.warmup = steps, warmup
        self.gradient = Gradient(model, data, v)
        mass = mass_matrix(model, data, v)
        self.root_mass = np.linalg.cholesky(mass)
        self.inverse_mass = np.linalg.inv(mass)
        # How fast a pre-activation moves, in the units that weigh most in λ.
        self.speed = np.sqrt(np.average(self.inverse_mass.diagonal(), weights=v * v + 1e-12))

    def energies(self, network: Network) -> tuple[float, float]:
        """The potential -ln(prior × likelihood) in float64, and the energy that is 1 in equilibrium."""
        channel, y = self.model.channel, self.data.y
        lam = network(self.data.X)
        potential = np.sum(network.W**2) / 2 - channel.log_likelihood(y, lam).sum()
        return float(potential), float(channel.energies(y, lam).mean())

    def trajectory(
        self, W: np.ndarray, momentum: np.ndarray, size: float
    ) -> Generator[None, None, tuple[np.ndarray, np.ndarray] | None]:
        """Leapfrog, pausing after each gradient. Return the end point, or None if it diverges."""
        table = self.gradient.table(size * self.speed)
        for step in range(self.steps + 1):
            with np.errstate(all="ignore"):
                kick = size if 0 < step < self.steps else size / 2
                momentum = momentum - kick * self.gradient(W, table)
                if step < self.steps:
                    W = W + size * (self.inverse_mass @ momentum)
            if not (np.abs(W).max() < _DIVERGED and np.isfinite(momentum).all()):
                return None
            yield
        return W, momentum

    def sweeps(self, state: State, rng: np.random.Generator) -> Iterator[Step | None]:
        """See `Sampler.sweeps`."""
        network = state.network
        size = state.tuning.get("step_size", network.W.size**-0.25)  # the usual scaling with dimension
        potential, energy = self.energies(network)
        for sweep in itertools.count(state.sweep):
            noise = rng.standard_normal(network.W.shape)  # the momentum, in units of the mass
            jitter = 1 + _JITTER * rng.uniform(-1, 1)
            uniform = rng.random()
            end = yield from self.trajectory(network.W, self.root_mass @ noise, size * jitter)

            acceptance = 0.0
            if end is not None:
                W, momentum = end
                proposal = Network(W, network.v, network.activation)
                with np.errstate(all="ignore"):  # a proposal that the data rule out is never accepted
                    new_potential, new_energy = self.energies(proposal)
                    kinetic_change = np.sum(momentum * (self.inverse_mass @ momentum) - noise**2) / 2
                    total_change = new_potential - potential + kinetic_change
                    acceptance = float(np.nan_to_num(np.exp(-np.maximum(total_change, 0))))
                if uniform < acceptance:
                    network, potential, energy = proposal, new_potential, new_energy

            if sweep < self.warmup:  # Robbins-Monro; from then on the kernel is fixed, and so exact
                size *= float(np.exp((acceptance - TARGET_ACCEPTANCE) / (1 + sweep) ** 0.6))
            yield Step(network, energy, acceptance, {"step_size": size})
