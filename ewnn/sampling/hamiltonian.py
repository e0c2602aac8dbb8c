"""The Markov kernel of Hamiltonian Monte Carlo: a leapfrog trajectory, and the Metropolis rule at its end."""

import itertools
from collections.abc import Generator, Iterator

import numpy as np

from ewnn._numerics.activation_table import tabulate
from ewnn._numerics.quadrature import normal_panels
from ewnn.model import Data, Model, Network
from ewnn.model.gradient import pull
from ewnn.model.inputs import Covariance
from ewnn.sampling.chain import State
from ewnn.sampling.outer import Outer, sharpest_precision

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
    A = sharpest_precision(model)
    curvature = sigma.mu1**2 * np.outer(v, v) + slope_variance * np.diag(v * v)
    return np.eye(v.size) + data.n * A / (v.size * data.d) * curvature


class Mass:
    """That matrix, for white inputs."""

    def __init__(self, matrix: np.ndarray) -> None:
        self.root, self.inverse = np.linalg.cholesky(matrix), np.linalg.inv(matrix)

    def momentum(self, noise: np.ndarray) -> np.ndarray:
        """Standard normal noise, given the mass as its covariance."""
        return self.root @ noise

    def velocity(self, momentum: np.ndarray) -> np.ndarray:
        """The momentum over the mass."""
        return self.inverse @ momentum


class CorrelatedMass(Mass):
    """Along an eigenvector of the covariance, the data's part of the curvature is c times as large."""

    def __init__(self, matrix: np.ndarray, law: Covariance, d: int) -> None:
        super().__init__(matrix)
        curvatures, self.modes = np.linalg.eigh(matrix)
        self.law, self.masses = law, 1 + np.outer(curvatures - 1, law.spectrum(d))

    def momentum(self, noise: np.ndarray) -> np.ndarray:
        return self._times_power(noise, 1 / 2)

    def velocity(self, momentum: np.ndarray) -> np.ndarray:
        return self._times_power(momentum, -1)

    def _times_power(self, a: np.ndarray, power: float) -> np.ndarray:
        by_mode = self.modes.T @ self.law.to_axes(a)
        return self.law.from_axes(self.modes @ (by_mode * self.masses**power))


class Dynamics:
    """The motion of W on inputs X and labels y, while the read-outs v stay as they are."""

    def __init__(self, model: Model, X: np.ndarray, y: np.ndarray, v: np.ndarray, mass: np.ndarray) -> None:
        self.model, self.X, self.y, self.v = model, X, y, v
        law = model.covariance
        self.mass = Mass(mass) if law.is_white else CorrelatedMass(mass, law, X.shape[1])
        # How fast a pre-activation moves, in the units that weigh most in λ.
        self.speed = np.sqrt(np.average(self.mass.inverse.diagonal(), weights=v**2 + 1e-12))

    def gradient(self, W: np.ndarray, table: np.ndarray) -> np.ndarray:
        """Of -ln(prior × likelihood), in float32.

        It need not be exact: any force that depends on the weights alone gives a reversible trajectory that
        keeps volume, and the accept step uses the exact energy. So σ is read from a `table`, which makes
        every activation equally fast.
        """
        return W - pull(table, W, self.v, self.X, self.y, self._score).on_W

    def _score(self, y: np.ndarray, lam: np.ndarray) -> np.ndarray:
        return self.model.channel.denoise(y, lam, 0.0)[0]

    def trajectory(
        self, W: np.ndarray, momentum: np.ndarray, size: float, steps: int
    ) -> Generator[None, None, tuple[np.ndarray, np.ndarray] | None]:
        """Leapfrog, pausing after each gradient. Return the end point, or None if it diverges."""
        # σ′ is averaged over the width of a step, which keeps kinks from spoiling the energy.
        table = tabulate(self.model.activation, size * self.speed)
        for step in range(steps + 1):
            with np.errstate(all="ignore"):
                kick = size if 0 < step < steps else size / 2
                momentum = momentum - kick * self.gradient(W, table)
                if step < steps:
                    W = W + size * self.mass.velocity(momentum)
            if not (np.abs(W).max() < _DIVERGED and np.isfinite(momentum).all()):
                return None
            yield
        return W, momentum


class Hamiltonian:
    """Trajectories of `steps` leapfrog steps, whose size adapts during the first `warmup` of them."""

    def __init__(self, outer: Outer, steps: int, warmup: int) -> None:
        self.model, self.data, self.outer = outer.model, outer.data, outer
        self.steps, self.warmup = steps, warmup
        self.X = np.ascontiguousarray(self.data.X, dtype=np.float32)

    def dynamics(self, v: np.ndarray, b: float) -> Dynamics:
        """The motion under this outer layer."""
        return Dynamics(self.model, self.X, self.outer.y - b, v, mass_matrix(self.model, self.data, v))

    def potential(self, W: np.ndarray, output: np.ndarray) -> float:
        """-ln(prior × likelihood), in float64."""
        return float(np.sum(W**2) / 2 - self.model.channel.log_likelihood(self.outer.y, output).sum())

    def sweeps(self, state: State, rng: np.random.Generator) -> Iterator[State | None]:
        """See `Sampler.sweeps`."""
        sigma, outer, X = self.model.activation, self.outer, self.data.X
        W, v, b = state.network.W, state.network.v, outer.constant(state)
        size = state.tuning.get("step_size", W.size**-0.25)  # the usual scaling with dimension
        adapted = state.tuning.get("warmup", 0)
        output = state.network(X) + b
        dynamics = self.dynamics(v, b)

        def pre(i: int) -> np.ndarray:
            return X @ W[i] / np.sqrt(self.data.d)

        for sweep in itertools.count(state.sweep + 1):
            noise = rng.standard_normal(W.shape)  # the momentum, in units of the mass
            jitter = 1 + _JITTER * rng.uniform(-1, 1)
            uniform = rng.random()
            end = yield from dynamics.trajectory(W, dynamics.mass.momentum(noise), size * jitter, self.steps)

            acceptance = 0.0
            if end is not None:
                new_W, momentum = end
                with np.errstate(all="ignore"):  # a proposal that the data rule out is never accepted
                    new_output = Network(new_W, v, sigma)(X) + b
                    potential_change = self.potential(new_W, new_output) - self.potential(W, output)
                    kinetic_change = np.sum(momentum * dynamics.mass.velocity(momentum) - noise**2) / 2
                    total_change = potential_change + kinetic_change
                    acceptance = float(np.nan_to_num(np.exp(-np.maximum(total_change, 0))))
                if uniform < acceptance:
                    W, output = new_W, new_output
            if outer.moves:
                v, b, output = yield from outer.move(pre, v, b, output, rng)
                dynamics = self.dynamics(v, b)

            if sweep <= self.warmup:  # Robbins-Monro; from then on the kernel is fixed, and so exact
                size *= float(np.exp((acceptance - TARGET_ACCEPTANCE) / sweep**0.6))
                adapted = sweep
            energy = self.model.channel.energies(outer.y, output).mean()
            tuning = {"step_size": size, "warmup": adapted, "b": b + outer.centre}
            yield State(Network(W, v, sigma), sweep, tuning, energy, acceptance)
