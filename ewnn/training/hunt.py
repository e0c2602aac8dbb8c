"""The state of the search for the teacher, and its moves: an epoch, a repair, a quench, and filling a gap."""

import copy
from functools import partial

import numpy as np

from ewnn._numerics.quadrature import Function
from ewnn.gamp.quadratic import Quadratic, weighted_sums
from ewnn.model import Data, Model, Network
from ewnn.model.data import forward
from ewnn.model.labels import added_noise
from ewnn.training import box, repair

Array = np.ndarray

_MEMORY = 0.8  # of the running mean of W, per epoch
_STILL = 0.85  # a row of that mean which keeps this cosine over a round has locked in, or has frozen
_TOO_STILL, _TOO_RESTLESS = 0.9, 0.35  # shares of such rows
_SAMPLES_PER_UNIT = 80  # for a round's regression
_COLD_STEP = 0.05  # the units hardly move with it
_QUENCH = (0.6, 0.3, 0.15)  # the step in each epoch of a quench, as a share of the hot one
_PROBING = (1, 1, 1, 1, 0.6, 0.3)  # likewise for the probes


class Hunt:
    """It learns from `rows` of the data alone, and is given no teacher. `without` leaves out a step."""

    def __init__(
        self,
        model: Model,
        data: Data,
        rows: Array,
        first_guess: Quadratic,
        rng: np.random.Generator,
        without: str,
    ) -> None:
        self.model, self.X, self.rows, self.rng, self.without = model, data.X, rows, rng, without
        self.y = data.y.astype(np.float32)
        self.unit: Function = model.activation
        if without != "linear":
            self.y[:] = data.y - first_guess._replace(S=np.zeros_like(first_guess.S))(data.X)
            self.unit = partial(box.nonlinear_part, model.activation)
        k, _ = model.sizes(data.d, 0)
        W = model.prior.sample(rng, (k, data.d))
        v = self._first_readouts(k, first_guess.S)
        self.descent = box.Descent(self.unit, W, v, np.inf if without == "box" else box.size_at(0))
        self.longest_step = _COLD_STEP if without == "heat" else box.USUAL_STEP
        self.mean = self.descent.W.copy()  # the running mean, in which the heat averages out
        self.epochs = 0
        self._earlier_mean = self.mean.copy()
        self._residuals = np.zeros_like(self.y)
        self._linear_step = _linear_step(data.X, rows)

    def _first_readouts(self, k: int, S: Array) -> Array:
        law = self.model.readout
        if law.values.size == 1 or self.model.activation.mu2 == 0:
            return law.sample(self.rng, k)
        sum_v = np.trace(S) * np.sqrt(k / len(S))  # which tells how many are positive
        return np.where(np.arange(k) + 0.5 < (k + sum_v) / 2, 1.0, -1.0)

    def epoch(self) -> float:
        """Descend for one epoch under the thermostat, and return the training loss."""
        self._residuals, mean_W = self.descent.epoch(self.X, self.y, self.rows, self.rng)
        self.mean = _MEMORY * self.mean + (1 - _MEMORY) * mean_W
        self.epochs += 1
        if self.without != "box":
            self.descent.box = box.size_at(self.epochs)
        loss = float(np.sum(self._residuals**2, dtype=float)) / self.rows.size
        sigma, noise = self.model.activation, added_noise(self.model.channel)[1]
        self.descent.thermostat((loss - noise) / (sigma.mu2**2 / 2 + sigma.g1), self.longest_step)
        return loss

    def take_stock(self) -> float:
        """After a round: correct the heat, and repair. Return the share of the units that kept still."""
        norms = np.linalg.norm(self.mean, axis=1) * np.linalg.norm(self._earlier_mean, axis=1)
        still = float(np.mean(np.sum(self.mean * self._earlier_mean, axis=1) > _STILL * norms))
        if self.without != "heat":
            self._correct_heat(still)
        if self.without != "linear":
            self._refit_linear_term()
        if self.without != "repair":
            self._mend_signs()
            copies = repair.duplicates(self.mean)
            self._restart(copies, self.model.prior.sample(self.rng, self.mean[copies].shape))
        self._earlier_mean = self.mean.copy()
        return still

    def _correct_heat(self, still: float) -> None:
        if still >= _TOO_STILL and self.epochs <= 100:  # later, stillness is more likely to be success
            self.longest_step = 1.04 * self.descent.step
        elif still < _TOO_RESTLESS and self.epochs > 20:  # at first, all are restless
            self.longest_step = 0.95 * self.descent.step

    def cool(self) -> None:
        """Once most units are found, heat can only shake them loose."""
        self.longest_step = max(0.9 * self.descent.step, _COLD_STEP)

    def _refit_linear_term(self) -> None:
        """One step toward least squares, which is nearly all the way, since Xᵀ X is nearly n I."""
        slopes = self._linear_step * (self._residuals @ self.X)
        self.y -= self._linear_step * self._residuals.sum() + self.X @ slopes

    def _mend_signs(self) -> None:
        v = self.descent.v
        some = self.rng.permutation(self.rows)[: _SAMPLES_PER_UNIT * v.size]
        even, odd = repair.unit_votes(self.model.activation, self.mean, self.X, self.y, some)
        if self.model.readout.values.size > 1:
            v[even * v < 0] *= -1
        negated = odd * v < 0
        self._restart(negated, -self.mean[negated])

    def _restart(self, units: Array, W: Array) -> None:
        self.mean[units] = self.descent.W[units] = W
        self.descent.velocity[units] = 0

    def averaged(self) -> Network:
        """The running mean, with rows as long as binary ones."""
        W = self.mean / np.sqrt(np.mean(self.mean**2, axis=1, keepdims=True))
        return Network(W, self.descent.v.copy(), self.model.activation)

    def rounded(self) -> Network:
        """The binary network that is nearest to the running mean."""
        return Network(_signs(self.mean), self.descent.v, self.model.activation)

    def quenched(self) -> Network:
        """Cool a copy in the tightest box, and round it."""
        cold = copy.deepcopy(self.descent)
        cold.W[:] = self.mean
        if self.without != "box":
            cold.box = 1.0
        return Network(self._cool(cold, self.y, _QUENCH), cold.v, self.model.activation)

    def _cool(self, descent: box.Descent, y: Array, shares: tuple[float, ...]) -> Array:
        hot_step = descent.step
        for share in shares:
            descent.step = share * hot_step
            _, mean_W = descent.epoch(self.X, y, self.rows, self.rng)
        return _signs(mean_W)

    def fill_gaps(self, network: Network, strays: Array) -> None:
        """Search again for the units that the strays should have found, in what the others leave unexplained.

        A few strays seldom come upon a few missing units. So k *probes* look at once, each for itself.
        """
        others = Network(network.W, np.where(strays, 0, network.v), network.activation)
        rest = self.residuals(others, np.arange(self.y.size))
        W = self.model.prior.sample(self.rng, network.W.shape)
        v = self.model.readout.sample(self.rng, len(W))
        probes = box.Descent(self.unit, W, v, self.descent.box, score=lambda y, _lam: y)
        W = self._cool(probes, rest, _PROBING)
        chosen = repair.best_few(
            Network(W, v, network.activation), int(strays.sum()), self.X, rest, self.rows
        )
        self._restart(strays, W[chosen])
        self.descent.v[strays] = v[chosen]

    def residuals(self, network: Network, rows: Array) -> Array:
        """y less the prediction of these units, with the free constant and linear term."""
        blocks = repair.blocks(self.X, self.y, rows)
        return np.concatenate(
            [y - forward(self.unit, network.W, network.v, x, np.float32) for x, y in blocks]
        )


def _linear_step(X: Array, rows: Array) -> float:
    """About 1/n for white inputs. Beyond 2 over the largest eigenvalue of Xᵀ X, the steps would diverge."""
    n, d = rows.size, X.shape[1]
    sum_x, sum_M = weighted_sums(X, np.bincount(rows, minlength=len(X)))
    gram = np.block([[n, sum_x], [sum_x[:, None], np.sqrt(d) * sum_M + n * np.eye(d)]])  # of 1 and x
    if not np.isfinite(gram).all():
        raise ValueError("the squares of X overflow; rescale it")
    return float(min(1 / (n + d), 1.5 / np.linalg.eigvalsh(gram)[-1]))


def _signs(W: Array) -> Array:
    return np.where(W < 0, -1.0, 1.0)
