"""The hot phase of the search for the teacher: message passing, changed so that no false unit can rest.

Left alone, a unit that has found nothing either fades to Ŵ = 0, or freezes into a false one. The constants
here were found by trial, over many activations, widths and noises.
"""

import numpy as np

from ewnn.model import Data, Model, Network
from ewnn.model.labels import added_noise
from ewnn.passing.messages import SUREST, Messages
from ewnn.training import repair

Array = np.ndarray

STEP = 0.7
PROBING = 20  # epochs
SOME = 0.4  # the share of the units that parts a few from many
_LEAST_FIELD = 1.25  # the least root-mean-square of a unit's fields, which keeps its q above about 0.45
_PUSH = 0.28  # the share of the Onsager term q̂ Ŵ that is withheld
_ECHO = 0.88  # the share of the pre-activations' Onsager term that is kept
_COLDEST = 2.5  # the most B g(1)/γ that the higher orders may use. It is 2 ln 2 at α_1 if μ2 = 0
_LOW_FIRST, _LOW_EVERY = 3, 5  # the orders 1 and 2 are costly: they move at first, then in every fifth epoch
_LOW_STEP = 0.6
_STILL = 0.95  # a unit that keeps this cosine over a round has locked in, or has frozen
_PAYS = 0.85  # a coefficient in the regression that false units seldom reach


class Hunt:
    """It is given no teacher. `without` leaves out a step, and it estimates only these `low_orders`."""

    def __init__(
        self, model: Model, data: Data, rng: np.random.Generator, without: str, low_orders: tuple[int, ...]
    ) -> None:
        self.model, self.rng, self.without = model, rng, without
        k, _ = model.sizes(data.d, 0)
        W_hat = np.tanh(_LEAST_FIELD * rng.standard_normal((k, data.d)))
        start = Network(W_hat, model.readout.sample(rng, k), model.activation)
        self.messages = Messages(
            model, data, start, STEP, fits_b=True, fits_trace=True, low_orders=low_orders
        )
        self._epochs, self._leaves_it_to_probes = 0, False
        self._is_trusted, self._is_opposed = np.zeros((2, k), bool)
        self._earlier = _directions(W_hat)

    def epoch(self) -> float:
        """Pass the messages once, and return the mean square of y - ω."""
        messages = self.messages
        self._epochs += 1
        if self.without == "heat":
            messages.advance(messages.ask(messages.q))
        else:
            self._pass_hot()
        if self.without == "box":
            messages.W_hat = messages.field * _sizes(messages.W_hat) / _sizes(messages.field)
        return float(np.mean((messages.y - messages.omega - added_noise(self.model.channel)[0]) ** 2))

    def _pass_hot(self) -> None:
        messages, W_hat = self.messages, self.messages.W_hat
        answers = messages.ask(messages.q, _ECHO)  # each unit has its own q, so the found ones help the rest
        coldness = answers.A * messages.y.size * self.model.activation.g1 / W_hat.size
        gain = _COLDEST / max(coldness, _COLDEST)
        updates_low = self._epochs <= _LOW_FIRST or self._epochs % _LOW_EVERY == 0
        higher, through_S = messages.pool(answers, _LOW_STEP * updates_low, gain)
        self._is_opposed = np.sum(higher.field * W_hat, axis=1) < 0

        # The push is a field against the unit's own weights. Only a true unit withstands it.
        is_pushed = ~(self._is_trusted | self._leaves_it_to_probes)
        push = _PUSH * (higher.q_hat * is_pushed + through_S.q_hat)
        messages.move(higher.field + through_S.field - push[:, None] * W_hat)
        messages.set_field(messages.field * np.maximum(_LEAST_FIELD / _sizes(messages.field), 1))

    def take_stock(self) -> Array:
        """After a round, mend the signs and restart the duplicates. Return whether each unit kept still."""
        messages, directions = self.messages, _directions(self.messages.W_hat)
        still = np.sum(directions * self._earlier, axis=1) > _STILL
        copies = repair.duplicates(directions, messages.q)
        if self.without != "repair":
            # Order 2 can hold a unit on the negative of the teacher's, against the odd orders.
            negated = self._is_opposed & (self.model.activation.g(-1) < 0)
            self._restart(negated, -messages.field[negated])
            self._restart(copies, _LEAST_FIELD * self.rng.standard_normal(directions[copies].shape))
        self._earlier = _directions(messages.W_hat)
        return still & ~copies

    def strays(self, still: Array) -> Array:
        """Whether each unit is a *stray*, which does not pay for itself. One that does is pushed no more."""
        earned, errors = repair.earnings(rounded(self.messages), self.messages.X, self._nonlinear_labels())
        self._is_trusted = earned > _PAYS
        # A weaker one may be true all the same, if it gains more nats than its weights hold: the test of α_1.
        gains = (earned - 1 / 2) / errors**2
        pays = gains > self.messages.X.shape[1] * self.model.prior.entropy
        return ~(self._is_trusted | (still & pays & (earned > 1 - 4 * errors)))

    def fill_gaps(self, strays: Array) -> None:
        """Search again for the units that the strays should have found, in what the others leave unexplained.

        Strays that are few, or have frozen, seldom come upon a missing unit. So k new *probes* look at once.
        """
        messages = self.messages
        unexplained = Data(messages.X, messages.y - messages.omega)
        probes = Hunt(self.model, unexplained, self.rng, self.without, low_orders=())
        for _ in range(PROBING):
            probes.epoch()

        # The strays compete with the probes for their places.
        fields = np.vstack([messages.field[strays], probes.messages.field])
        v = np.append(messages.v[strays], probes.messages.v)
        sigma = self.model.activation
        candidates = Network(signs(fields), v * np.sqrt(v.size / strays.size), sigma)  # each as one of k
        others = Network(signs(messages.W_hat), np.where(strays, 0, messages.v), sigma)
        rest = self._nonlinear_labels() - repair.nonlinear_output(others, messages.X)
        chosen = repair.best_few(candidates, int(strays.sum()), messages.X, rest)
        self._restart(strays, _LEAST_FIELD * fields[chosen] / _sizes(fields[chosen]))
        messages.v[strays] = v[chosen]
        # For the last few units only probes search, since the push would shake a weak one loose.
        self._leaves_it_to_probes = bool(strays.mean() <= SOME)

    def adopt(self, W: Array, v: Array) -> None:
        """Put each of these units in the place of the one that is most like it."""
        from scipy.optimize import linear_sum_assignment

        overlaps = W @ _directions(self.messages.W_hat).T
        _, places = linear_sum_assignment(np.abs(overlaps), maximize=True)
        self._restart(places, np.arctanh(SUREST) * W)
        self.messages.v[places] = v

    def _nonlinear_labels(self) -> Array:
        low = self.messages.predictor().low
        return self.messages.y - low._replace(S=np.zeros_like(low.S))(self.messages.X)

    def _restart(self, units: Array, field: Array) -> None:
        fields = self.messages.field.copy()
        fields[units] = field
        self.messages.set_field(fields)
        self.messages.forget(units)
        self._is_trusted[units] = False


def rounded(messages: Messages) -> Network:
    """The binary network that is nearest to the means."""
    return Network(signs(messages.W_hat), messages.v.copy(), messages.model.activation)


def signs(W_hat: Array) -> Array:
    """±1, even for 0."""
    return np.where(W_hat < 0, -1.0, 1.0)


def _sizes(rows: Array) -> Array:
    """The root-mean-square of each row, as a column."""
    return np.sqrt(np.mean(rows**2, axis=1, keepdims=True)) + 1e-300


def _directions(W_hat: Array) -> Array:
    return W_hat / _sizes(W_hat) / np.sqrt(W_hat.shape[1])
