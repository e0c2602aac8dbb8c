"""Minibatch Adam on the empirical risk: what a practitioner would do."""

import warnings
from functools import partial
from typing import NamedTuple

import numpy as np

from ewnn import _checks
from ewnn._numerics.activation_table import tabulate
from ewnn.model import Data, Model, Network
from ewnn.model.calibration import best_variance, cross_predictions, log_loss
from ewnn.model.data import Seed, generator
from ewnn.model.gradient import pull
from ewnn.model.labels import constant_is_free
from ewnn.model.outputs import Committee
from ewnn.model.student import admit
from ewnn.sampling.start import teachers_readouts, width
from ewnn.training.epochs import MOST_EPOCHS, STREAM, against_teacher, minibatches, running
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


class Options(NamedTuple):
    """Those of `train`, once they have been checked."""

    epochs: int
    train_readout: bool
    weight_decay: float
    learning_rate: float
    batches: int


def train(
    model: Model,
    data: Data,
    *,
    epochs: int = 600,
    train_readout: bool = False,
    weight_decay: float = 0.0,
    learning_rate: float = 0.1,
    batches: int = 16,
    seed: Seed = None,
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
        Whether to train v even if it is known. It is known if its law has one value, or if the data have a
        teacher whose read-outs fit the student's model. Otherwise it is always trained.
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
        additive noise, and otherwise the risk. If the data have a teacher, some rows also have the share
        of its units that the student has `found`, and for the model's inputs the exact `mmse`.
    """
    data = admit(model, data)
    learning_rate = _checks.number("learning_rate", learning_rate, low=1e-12, high=100)
    options = Options(
        _checks.integer("epochs", epochs, low=1, high=MOST_EPOCHS),
        _checks.flag("train_readout", train_readout),
        _checks.number("weight_decay", weight_decay, low=0, high=1 / learning_rate),
        learning_rate,
        _checks.integer("batches", batches, low=1),
    )
    rng = generator(seed, STREAM)
    trained, rows = _descend(model, data, options, rng, progress)
    if problem := _problem(model, data, [row["loss"] for row in rows]):
        warnings.warn(f"train did not converge: {problem}", _checks.ConvergenceWarning, stacklevel=2)
    measure_variance = partial(_cross_validate, model, data, options, int(rng.integers(2**62)))
    return Fit(model, data, trained, trained, measure_variance, rows, converged=problem is None)


def _descend(
    model: Model, data: Data, options: Options, rng: np.random.Generator, progress: bool | None = False
) -> tuple[Committee, list[dict[str, float]]]:
    """Run Adam. Return the network with the constant b that is added to it, and a row for each epoch."""
    sigma, channel, epochs, decay = model.activation, model.channel, options.epochs, options.weight_decay
    W, v, learns_v = _start(model, data, options.train_readout, rng)
    learns_b = constant_is_free(model, data)
    b = np.array(np.median(data.y - Network(W, v, sigma)(data.X)) if learns_b else 0.0)
    on_W, on_v, on_b = Adam(W), Adam(v), Adam(b)
    # Noise-free labels have no gradient, or an infinite one, so their likelihood is blurred a little.
    blur = 0.01 * model.r_K if channel.noiseless else 0.0

    def score(y: Array, lam: Array) -> Array:
        return channel.denoise(y - b, lam, blur)[0]

    table = tabulate(sigma, _SLOPE_WIDTH)
    look, looks = against_teacher(model, data), set(np.geomspace(1, epochs, _LOOKS).round())
    lam = np.empty(data.n)
    rows = []
    with running(epochs, progress) as bar:
        for epoch in range(1, epochs + 1):
            rate = options.learning_rate * min(1, (1 - (epoch - 1) / epochs) / _COOLING)
            for batch in minibatches(np.arange(data.n), options.batches, rng):
                force = pull(table, W, v, data.X, data.y, score, rows=batch, on_v=learns_v)
                lam[batch] = force.lam + b
                W += rate * (on_W.direction(force.on_W) - decay * W)
                if learns_v:
                    v += rate * (on_v.direction(force.on_v) - decay * v)
                if learns_b:
                    b += rate * on_b.direction(np.array(force.on_b))

            if not (np.isfinite(W).all() and np.isfinite(v).all()):
                raise ValueError(
                    f"training diverged in epoch {epoch}; rescale the data, or lower learning_rate"
                )
            loss = np.mean((data.y - lam) ** 2) if channel.additive else log_loss(channel, data.y, lam, blur)
            rows.append({"epoch": epoch, "loss": float(loss)})
            if epoch in looks:
                network = Network(W, v, sigma)
                rows[-1] |= look(network, Committee([network], float(b)))
            bar.update()
    return Committee([Network(W, v, sigma)], float(b)), rows


def _start(
    model: Model, data: Data, train_readout: bool, rng: np.random.Generator
) -> tuple[Array, Array, bool]:
    """The first W and v, and whether v is to be learnt."""
    k = width(model, data)
    _checks.require_memory(40 * data.n + 64 * k * (data.d + 256), f"training {k:,} units")
    W = rng.standard_normal((k, data.d), dtype=np.float32)
    v = model.readout.sample(rng, k)
    known = v if model.readout.values.size == 1 else teachers_readouts(model, data, k)
    if train_readout or known is None:
        return W, v.astype(np.float32), True
    return W, known, False


def _problem(model: Model, data: Data, losses: list[float]) -> str | None:
    """Why the run does not count as converged, if it does not."""
    if len(losses) < 10:
        return "it needs at least 10 epochs to tell"
    tenths = [np.mean(part) for part in np.array_split(losses, 10)]
    before, after = tenths[6:8]  # the last two at the full learning rate
    if before - after > _SETTLED * abs(before) + 1e-6 * abs(losses[0]):
        return f"the loss still fell from {before:.3g} to {after:.3g} in a tenth of the run; raise epochs"
    if model.channel.additive and losses[-1] > data.y.var():
        return f"its loss of {losses[-1]:.3g} is worse than a constant's; check the data and learning_rate"
    return None


def _cross_validate(model: Model, data: Data, options: Options, seed: int) -> float:
    """The variance of λ about such a student. The training loss would understate it."""
    omega = cross_predictions(data, lambda rest: _descend(model, rest, options, generator(seed))[0])
    return best_variance(model, data.y, omega)
