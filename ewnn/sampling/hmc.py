"""Hamiltonian Monte Carlo for Gaussian weights."""

import itertools
import os
import warnings
from collections.abc import Generator, Iterator

import numpy as np

from ewnn import _checks
from ewnn._quadrature import normal_panels
from ewnn.model import Data, Model, Network
from ewnn.sampling.chain import State, Step
from ewnn.sampling.driver import Run
from ewnn.sampling.force import Gradient
from ewnn.sampling.posterior import Posterior

TARGET_ACCEPTANCE = 0.75
_JITTER = 0.2  # each trajectory has its own step size, so that none is periodic
_DIVERGED = 1e6  # a weight that no trajectory reaches unless it is unstable


def hmc(
    model: Model,
    data: Data,
    *,
    sweeps: int = 100,
    chains: int = 1,
    init: str | Network = "random",
    steps: int = 50,
    warmup: int = 50,
    seed: int | None = None,
    workers: int | None = None,
    progress: bool | None = None,
    checkpoint: str | os.PathLike | None = None,
) -> Posterior:
    """Sample the posterior of a network with Gaussian weights, by Hamiltonian Monte Carlo.

    Parameters
    ----------
    model, data
        The student's model, whose prior must be Gaussian and whose channel must be noisy, and its data.
    sweeps
        The length of each chain. A sweep is one trajectory, which moves every weight.
    steps
        The leapfrog steps in a trajectory. Each costs one gradient.
    warmup
        The first sweeps, in which the step size is adapted. Estimates leave out the first half of a
        chain, so `sweeps` should be at least twice this.
    chains, init, seed, workers, progress, checkpoint
        As for `metropolis`. The read-outs stay fixed.

    Returns
    -------
    Posterior
        With a `ConvergenceWarning` if the chains fail a diagnostic. The `acceptance` in its trace is
        each trajectory's probability of being accepted.
    """
    run = Run(
        model, data, sweeps=sweeps, chains=chains, init=init, sample_readout=False,
        seed=seed, workers=workers, progress=progress, checkpoint=checkpoint,
    )  # fmt: skip
    if model.prior.discrete:
        raise ValueError(
            f"hmc needs the gaussian prior, not {model.prior.name!r}; use ewnn.metropolis for that"
        )
    steps, warmup = _checks.integer("steps", steps, low=1), _checks.integer("warmup", warmup)
    _checks.require_memory(data.n * (4 * data.d * (data.X.dtype != np.float32) + 40 * run.threads), "hmc")
    if run.sweeps < 2 * warmup:
        message = f"the estimates include part of the warm-up: sweeps={sweeps} is below twice warmup={warmup}"
        warnings.warn(message, _checks.ConvergenceWarning, stacklevel=2)
    return run.sample(Hamiltonian(model, data, run.starts[0].v, steps, warmup))


def mass_matrix(model: Model, data: Data, v: np.ndarray) -> np.ndarray:
    """The posterior's typical curvature, as a k × k matrix that acts on each column of W.

    It is 1 from the prior, plus n A E[∂λ ∂λᵀ] for orthogonal units. Its rank-one part holds vᵀW, which is
    stiffer than the other directions by a factor of order d.
    """
    sigma, (z, weights) = model.activation, normal_panels([0.0], order=48)
    slope = (sigma(z + 0.05) - sigma(z - 0.05)) / 0.1  # finite even where σ jumps
    nonlinear = (slope - sigma.mu1) ** 2 @ weights
    precision = model.channel.precision(1e-8 * model.r_K, model.r_K)  # likewise for noise with hard edges
    curvature = sigma.mu1**2 * np.outer(v, v) + nonlinear * np.diag(v * v)
    return np.eye(v.size) + data.n * precision / (v.size * data.d) * curvature


class Hamiltonian:
    """The Markov kernel: a leapfrog trajectory, accepted or refused by its exact change of energy."""

    def __init__(self, model: Model, data: Data, v: np.ndarray, steps: int, warmup: int) -> None:
        self.model, self.data, self.steps, self.warmup = model, data, steps, warmup
        self.settings = {"sampler": "hmc", "steps": steps, "warmup": warmup}
        self.gradient = Gradient(model, data, v)
        mass = mass_matrix(model, data, v)
        self.root, self.inverse = np.linalg.cholesky(mass), np.linalg.inv(mass)
        # How fast a pre-activation moves, in the units that weigh most in λ.
        self.speed = np.sqrt(np.average(self.inverse.diagonal(), weights=v * v + 1e-12))

    def energies(self, network: Network) -> tuple[float, float]:
        """-ln(prior × likelihood) in float64, and the Nishimori energy."""
        lam, y, channel = network(self.data.X), self.data.y, self.model.channel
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
                    W = W + size * (self.inverse @ momentum)
            if not (np.abs(W).max() < _DIVERGED and np.isfinite(momentum).all()):
                return None
            yield
        return W, momentum

    def sweeps(self, state: State, rng: np.random.Generator) -> Iterator[Step | None]:
        """Trajectories from `state` on, without end."""
        network = state.network
        size = state.tuning.get("step_size", network.W.size**-0.25)  # the usual scaling with dimension
        potential, energy = self.energies(network)
        for sweep in itertools.count(state.sweep):
            noise, jitter, luck = rng.standard_normal(network.W.shape), rng.uniform(-1, 1), rng.random()
            end = yield from self.trajectory(network.W, self.root @ noise, size * (1 + _JITTER * jitter))
            chance = 0.0
            if end is not None:
                W, momentum = end
                proposal = Network(W, network.v, network.activation)
                with np.errstate(all="ignore"):  # a proposal that the data rule out has no chance
                    proposed = self.energies(proposal)
                    kinetic = np.sum(momentum * (self.inverse @ momentum) - noise**2) / 2
                    chance = float(np.nan_to_num(np.exp(np.minimum(potential - proposed[0] - kinetic, 0))))
                if luck < chance:
                    network, (potential, energy) = proposal, proposed
            if sweep < self.warmup:  # Robbins-Monro; from then on the kernel is fixed, and so exact
                size *= float(np.exp((chance - TARGET_ACCEPTANCE) / (1 + sweep) ** 0.6))
            yield Step(network, energy, chance, {"step_size": size})
