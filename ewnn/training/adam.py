"""Minibatch Adam on the empirical risk: what a practitioner would do."""

import warnings
from dataclasses import dataclass

import numpy as np

from ewnn import _checks
from ewnn._numerics.activation_table import tabulate
from ewnn.gamp.iteration import log_loss
from ewnn.model import Data, Model, Network, check_model
from ewnn.model.data import check_data
from ewnn.model.gradient import pull
from ewnn.sampling.start import teachers_readouts, width
from ewnn.training.epochs import MOST_EPOCHS, against_teacher, generator, minibatches, running, shows_progress
from ewnn.training.fit import Fit

Array = np.ndarray

_COOLING = 0.2  # the last share of the epochs, over which the learning rate falls to 0
_SETTLED = 0.1  # the largest relative fall of the loss, per tenth of the epochs, that counts as level
_SLOPE_WIDTH = 0.02  # σ′ is averaged over it, so that a jump too has a gradient
_LOOKS = 40  # at the teacher, for the history


class Adam:
    """The optimiser of Kingma and Ba (2015) for one array, with their constants."""

    def __init__(self, parameter: Array) -> None:
        self._mean = np.zeros_like(parameter)
        self._square = np.zeros_like(parameter)
        self._steps = 0

    def direction(self, force: Array) -> Array:
        """The running mean of the force, over its running root-mean-square."""
        self._steps += 1
        self._mean += (1 - 0.9) * (force - self._mean)
        self._square += (1 - 0.999) * (force * force - self._square)
        # Both averages start from 0, which these two factors make up for.
        mean = self._mean / (1 - 0.9**self._steps)
        square = self._square / (1 - 0.999**self._steps)
        return mean / (np.sqrt(square) + 1e-30)


def train(
    model: Model,
    data: Data,
    *,
    epochs: int = 600,
    train_readout: bool = False,
    weight_decay: float = 0.0,
    learning_rate: float = 0.1,
    batches: int = 16,
    seed: int | None = None,
    progress: bool | None = None,
) -> Fit:
    """Train a network by minibatch Adam on the empirical risk, the mean of -ln P_out(y | λ).

    Parameters
    ----------
    model, data
        The student's model and its data. The weights start standard normal, whatever the model's prior.
    epochs
        Passes through the data.
    train_readout
        Whether to train v as well. Fixed read-outs are the teacher's if they fit the student's model, and
        otherwise a draw from its law.
    weight_decay
        Each step also shrinks what is trained by the share ``learning_rate * weight_decay``, as in AdamW.
    learning_rate
        For weights of size 1. It falls to 0 over the last fifth of the epochs.
    batches
        The number of minibatches in an epoch.
    seed
        For the start and the minibatches.
    progress
        Whether to show a bar; by default, only in a terminal.

    Returns
    -------
    Fit
        It has `converged` if the loss was level before the learning rate fell. That may be a plateau, and
        says nothing of the test error. Its `history` has the training `loss`: the mean of (y - λ)² for
        additive noise, and otherwise the risk. If the data have a teacher, some rows also have the exact
        `mmse`, and the share of the teacher's units that the student has `found`.
    """
    job = Training(model, data, epochs, train_readout, weight_decay, learning_rate, batches, seed)
    return job.run(shows_progress(progress))


@dataclass
class Training:
    """A call of `train` whose arguments have been checked, and which has yet to do any work."""

    model: Model
    data: Data
    epochs: int
    train_readout: bool
    weight_decay: float
    learning_rate: float
    batches: int
    seed: int | None

    def __post_init__(self) -> None:
        check_model(self.model)
        check_data(self.model, self.data)
        self.epochs = _checks.integer("epochs", self.epochs, low=1, high=MOST_EPOCHS)
        self.train_readout = _checks.flag("train_readout", self.train_readout)
        self.learning_rate = _checks.number("learning_rate", self.learning_rate, low=1e-12, high=100)
        self.weight_decay = _checks.number(
            "weight_decay", self.weight_decay, low=0, high=1 / self.learning_rate
        )
        self.batches = _checks.integer("batches", self.batches, low=1)
        self._rng = generator(self.seed)
        self._k = width(self.model, self.data, "random")
        needed = 40 * self.data.n + 64 * self._k * (self.data.d + 256)
        _checks.require_memory(needed, f"training {self._k:,} units")
        # Noise-free labels have no gradient, or an infinite one, so their likelihood is blurred a little.
        self._blur = 0.01 * self.model.r_K if self.model.channel.noiseless else 0.0

    def run(self, progress: bool) -> Fit:
        """Train, and warn if the loss has not settled."""
        model, data = self.model, self.data
        table = tabulate(model.activation, _SLOPE_WIDTH)
        W, v = self._start()
        on_W, on_v = Adam(W), Adam(v)
        lam = np.empty(data.n)
        looks = set(np.geomspace(1, self.epochs, _LOOKS).round())
        rows = []
        with running(self.epochs, progress) as bar, np.errstate(all="ignore"):
            for epoch in range(1, self.epochs + 1):
                rate = self.learning_rate * min(1, (1 - (epoch - 1) / self.epochs) / _COOLING)
                for batch in minibatches(np.arange(data.n), self.batches, self._rng):
                    force = pull(
                        table, W, v, data.X, data.y, self._score, rows=batch, on_v=self.train_readout
                    )
                    lam[batch] = force.lam
                    W += rate * (on_W.direction(force.on_W) - self.weight_decay * W)
                    if self.train_readout:
                        v += rate * (on_v.direction(force.on_v) - self.weight_decay * v)

                if not (np.isfinite(W).all() and np.isfinite(v).all()):
                    raise ValueError(
                        f"training diverged in epoch {epoch}; rescale the data, or lower learning_rate"
                    )
                rows.append({"epoch": epoch, "loss": self._loss(lam)})
                if epoch in looks:
                    rows[-1] |= against_teacher(data.teacher, Network(W, v, model.activation))
                bar.update()

        if problem := self._problem([row["loss"] for row in rows]):
            warnings.warn(f"train did not converge: {problem}", _checks.ConvergenceWarning, stacklevel=3)
        return Fit(model, data, [Network(W, v, model.activation)], rows, converged=problem is None)

    def _start(self) -> tuple[Array, Array]:
        model, k = self.model, self._k
        W = self._rng.standard_normal((k, self.data.d), dtype=np.float32)
        v = model.readout.sample(self._rng, k)
        if self.train_readout:
            return W, v.astype(np.float32)
        known = teachers_readouts(model, self.data, k)
        if known is None and model.readout.values.size > 1:
            warnings.warn(
                f"the student's read-outs are one random draw from the law {model.readout.name}, and stay "
                "fixed, which costs accuracy; train_readout=True trains them",
                stacklevel=4,
            )
        return W, v if known is None else known

    def _score(self, y: Array, lam: Array) -> Array:
        return self.model.channel.denoise(y, lam, self._blur)[0]

    def _loss(self, lam: Array) -> float:
        channel, y = self.model.channel, self.data.y
        if channel.additive:
            return float(np.mean((y - lam) ** 2))
        return log_loss(channel, y, lam, self._blur)

    def _problem(self, losses: list[float]) -> str | None:
        """Why the run does not count as converged, if it does not."""
        if len(losses) < 10:
            return "it needs at least 10 epochs to tell"
        tenths = [np.mean(part) for part in np.array_split(losses, 10)]
        before, after = tenths[6:8]  # the last two at the full learning rate
        if before - after > _SETTLED * abs(before) + 1e-6 * abs(losses[0]):
            return f"the loss still fell from {before:.3g} to {after:.3g} in a tenth of the run; raise epochs"
        if self.model.channel.additive and losses[-1] > self.data.y.var():
            return (
                f"its loss of {losses[-1]:.3g} is worse than a constant's; check the data and learning_rate"
            )
        return None
