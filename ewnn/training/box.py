"""Noisy gradient descent in a box: steps 1 to 3 of the search for the teacher.

The constants here and in hunt.py were found by trial, over several activations, widths and noises.
"""

import numpy as np

from ewnn._numerics.activation_table import tabulate
from ewnn._numerics.quadrature import Function
from ewnn.model import Activation
from ewnn.model.gradient import Score, pull
from ewnn.training.epochs import minibatches

Array = np.ndarray

BATCHES = 33  # in an epoch. Their noise is the temperature
MOMENTUM = 0.9
USUAL_STEP = 0.31  # for a force whose root-mean-square is 1
MELTING = 0.45  # see `Descent.thermostat`
_SLOPE_WIDTH = 0.1  # σ′ is averaged over about the change that one step makes in a pre-activation


def nonlinear_part(sigma: Activation, z: Array) -> Array:
    """Step 1: σ less its Hermite orders 0 and 1, which a free constant and linear term stand in for."""
    return sigma(z) - sigma.mu0 - sigma.mu1 * z


def size_at(epoch: int) -> float:
    """The largest size of a weight. A loose box lets the first units lock in, and a tight one keeps them."""
    return float(np.interp(epoch, [0, 150], [1.4, 1.15]))


def into_box(W: Array, size: float) -> None:
    """Step 2: clip each weight, and give each row the mean square 1 of a binary one."""
    np.clip(W, -size, size, out=W)
    W /= np.sqrt(np.mean(W * W, axis=1, keepdims=True))


class Descent:
    """Real weights W that follow a force, with fixed read-outs v. The square loss has the score y - λ."""

    def __init__(self, sigma: Function, W: Array, v: Array, box: float, score: Score = np.subtract) -> None:
        self.W = W.astype(np.float32)
        self.v = v.astype(np.float32)
        self.box = box
        self.step = 0.8 * USUAL_STEP
        self.velocity = np.zeros_like(self.W)
        self._table = tabulate(sigma, _SLOPE_WIDTH)
        self._score = score
        self._mean_square = 0.0  # of the force, over all weights and recent steps

    def epoch(self, X: Array, y: Array, rows: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        """Pass once through these rows. Return each one's residual (0 for the others), and the mean of W."""
        batches = minibatches(rows, BATCHES, rng)
        residuals = np.zeros_like(y)
        sum_W = np.zeros_like(self.W)
        for batch in batches:
            force = pull(self._table, self.W, self.v, X, y, self._score, rows=batch)
            residuals[batch] = y[batch] - force.lam
            self._move(force.on_W)
            sum_W += self.W
        return residuals, sum_W / len(batches)

    def _move(self, force: Array) -> None:
        now = float(np.vdot(force, force)) / force.size
        self._mean_square = 0.99 * (self._mean_square or now) + 0.01 * now
        self.velocity *= MOMENTUM
        self.velocity += (1 - MOMENTUM) / (self._mean_square**0.5 + 1e-30) * force
        self.W += self.step * self.velocity
        into_box(self.W, self.box)

    def thermostat(self, unexplained: float, longest_step: float) -> None:
        """Step 3: take the longest step that does not melt the units.

        `unexplained` is the training loss less the noise, as a share of the variance of λ's nonlinear part.
        Units lock in fastest just below MELTING, and hardly at all above it.
        """
        change = np.clip(0.1 * (1 - unexplained / MELTING), -0.05, 0.05)
        self.step = min(self.step * float(np.exp(change)), longest_step)
