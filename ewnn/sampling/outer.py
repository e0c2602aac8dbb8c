"""Metropolis moves of the outer layer: the read-outs v, and a constant b that the labels may have gained."""

from collections.abc import Callable, Generator

import numpy as np

from ewnn.model import Data, Model
from ewnn.sampling.chain import State
from ewnn.sampling.rule import accepts

_IMPOSSIBLE = -1e3  # stands for ln 0, so that a chain can leave a state that the labels rule out
_STEPS_OF_B = 8  # in a sweep; about enough for b to forget its last value


class Outer:
    """The labels see the *output* λ + b. What is known of v and b stays fixed, and the rest is sampled."""

    def __init__(self, model: Model, data: Data, *, samples_v: bool = False, samples_b: bool = False) -> None:
        self.model, self.data = model, data
        self.samples_v, self.samples_b = samples_v, samples_b
        self.moves = samples_v or samples_b
        # The samplers work on centred labels, and so on a small b. Then no shift can cost them digits.
        self.centre = float(data.y.mean()) if samples_b else 0.0
        self.y = data.y - self.centre

    def constant(self, state: State) -> float:
        """A chain's b, for the centred labels. It starts where the residuals have mean 0."""
        if not self.samples_b:
            return 0.0
        if "b" in state.tuning:
            return state.b - self.centre
        return float(np.mean(self.y - state.network(self.data.X)))

    def misfit(self, output: np.ndarray) -> np.ndarray:
        """-ln of the likelihood, for each row of outputs."""
        terms = self.model.channel.log_likelihood(self.y, output)
        return -np.where(terms > -np.inf, terms, _IMPOSSIBLE).sum(axis=-1)

    def move(
        self,
        pre: Callable[[int], np.ndarray],
        v: np.ndarray,
        b: float,
        output: np.ndarray,
        rng: np.random.Generator,
    ) -> Generator[None, None, tuple[np.ndarray, float, np.ndarray]]:
        """Return the new v, b and output, with pauses on the way. `pre` gives a unit's pre-activations."""
        if self.samples_v:
            v, b, output = yield from self._move_readouts(pre, v.copy(), b, output, rng)
        if self.samples_b:
            step = self._step_of_b(output, rng)
            b, output = b + step, output + step
        return v, b, output

    def _move_readouts(
        self,
        pre: Callable[[int], np.ndarray],
        v: np.ndarray,
        b: float,
        output: np.ndarray,
        rng: np.random.Generator,
    ) -> Generator[None, None, tuple[np.ndarray, float, np.ndarray]]:
        """Offer each read-out fresh draws from its law, which leaves the likelihood alone to decide."""
        model = self.model
        shape = (v.size, 1 if model.readout.discrete else 4)
        offers = model.readout.sample(rng, shape)
        allowances = rng.standard_exponential(shape)
        misfit = self.misfit(output)
        for i in np.flatnonzero((offers != v[:, None]).any(axis=1)).tolist():
            hidden = model.activation(pre(i)) / np.sqrt(v.size)
            mean = hidden.mean() if self.samples_b else 0.0  # b makes up for it, or no offer would pass
            for offer, allowance in zip(offers[i], allowances[i], strict=True):
                new_output = output + (offer - v[i]) * (hidden - mean)
                new_misfit = self.misfit(new_output)
                if accepts(new_misfit - misfit, allowance):
                    b -= (offer - v[i]) * mean
                    v[i], output, misfit = offer, new_output, new_misfit
            yield
        return v, b, output

    def _step_of_b(self, output: np.ndarray, rng: np.random.Generator) -> float:
        """Where a short random walk takes b, whose prior is flat."""
        width = (self.y.size * sharpest_precision(self.model)) ** -0.5  # of its posterior, given the network
        steps = 2.4 * width * rng.standard_normal(_STEPS_OF_B)
        total, misfit = 0.0, self.misfit(output)
        for step, allowance in zip(steps, rng.standard_exponential(_STEPS_OF_B), strict=True):
            new_misfit = self.misfit(output + total + step)
            if accepts(new_misfit - misfit, allowance):
                total, misfit = total + step, new_misfit
        return total


def sharpest_precision(model: Model) -> float:
    """A(V) at a tiny V: what a label says about a λ that is nearly known. Even hard edges leave it finite."""
    return float(model.channel.precision(1e-8 * model.r_K, model.r_K))
