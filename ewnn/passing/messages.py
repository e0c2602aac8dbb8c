"""One iteration of message passing on binary weights, in the book's symbols.

    field   Λ, what the data say of each weight
    W_hat   Ŵ = tanh Λ, each weight's mean
    q       for each unit, the mean of Ŵ². If the student is right about itself, this is the overlap q_W
    σ̂       the mean of a unit's Hermite orders 3 and up, given the estimate ĥ of its pre-activation
    omega   ω, the prediction for each input that the other samples alone would give
    kappa   κ, each sample's score
    pulls   κ v σ̂′/√k: how each sample pulls on each unit's pre-activation

The data reach a weight by two routes, which are the two terms of q̂_W in (102). The one through the higher
orders is here, and the one through order 2 is in low_orders.py.
"""

from typing import NamedTuple

import numpy as np

from ewnn._numerics.smoothing import look_up, weigh
from ewnn.gamp.iteration import RECOVERED
from ewnn.gamp.quadratic import blocks
from ewnn.gamp.safeguards import RESOLUTION, Answers, ask_samples
from ewnn.model import Data, Model, Network
from ewnn.model.inputs import WHITE
from ewnn.passing.low_orders import LowOrders
from ewnn.passing.posterior_mean import PosteriorMean, smoothing_of

Array = np.ndarray

SUREST = 0.99  # the largest mean of a weight at a start. At 1, no field could move it
_WILD = 100  # predictions with this many times the variance of λ have diverged
_SHORTEST_STEP = 0.05
_SWINGING = -0.3  # a cosine between two successive moves that shows an oscillation


class Fields(NamedTuple):
    """One route's share of Λ. For a true unit it is q̂ W⁰ plus normal noise of variance q̂."""

    field: Array
    q_hat: Array  # for each unit


class Messages:
    """The state of the iteration, from the means and read-outs of `start`.

    It fits a constant if `fits_b`. With `fits_trace` it does not trust the sum of the read-outs either. A low
    order that is not among the `low_orders` counts as noise.
    """

    def __init__(
        self,
        model: Model,
        data: Data,
        start: Network,
        step: float,
        fits_b: bool,
        fits_trace: bool = False,
        low_orders: tuple[int, ...] = (1, 2),
    ) -> None:
        sigma = model.activation
        self.model, self.y, self._fits_b = model, data.y, fits_b
        self.X = np.ascontiguousarray(data.X, np.float32)
        self.field, self.W_hat, self.v = np.arctanh(start.W), start.W.copy(), start.v.copy()
        self.step = self._longest_step = step
        mu1, mu2 = sigma.mu1 * (1 in low_orders), sigma.mu2 * (2 in low_orders)
        self.low = LowOrders(mu1, mu2, self.X, self.W_hat, self.v, fits_trace)
        self.b = sigma.mu0 * self.v.sum() / np.sqrt(self.v.size)
        if fits_b:  # the median is a start that heavy tails cannot spoil
            self.b = float(np.median(self.y - self.low.omega))
        self._pulls = np.zeros((self.v.size, data.n), np.float32)
        self._slopes = np.empty_like(self._pulls)
        self._C_inverse = _inverse_moments(self.X)
        self._smoothing = smoothing_of(sigma)
        self._last_move = np.zeros_like(self.W_hat)
        self.omega = nothing_yet = np.full(data.n, np.inf)
        if mu1:  # as (102) assumes, the linear term is learnt first. Until then it is a loud noise
            answers = self.ask(self.q)
            self.low.observe(answers.kappa, answers.A, self._C_inverse)
            self.low.learn_S1(self.W_hat, self.v)
            self.omega = nothing_yet

    @property
    def q(self) -> Array:
        return np.mean(self.W_hat**2, axis=1)

    @property
    def has_diverged(self) -> bool:
        return not (np.var(self.omega) < _WILD * self.model.r_K and np.isfinite(self.field).all())

    def means(self) -> Network:
        return Network(np.nan_to_num(self.W_hat), self.v.copy(), self.model.activation)

    def predictor(self) -> PosteriorMean:
        return PosteriorMean(self.low.predictor(self.b), self.means())

    def ask(self, q: Array, echo: float = 1.0) -> Answers:
        """Each sample's score, if the units have the overlaps q. `echo` scales their Onsager term."""
        W_hat, v = self.W_hat, self.v
        k, d = W_hat.shape

        # ĥ is Ŵ x/√d, less (1 - q) times the sample's own pull. `look_up` leaves the slopes v σ̂′(ĥ)/√k.
        np.matmul(_single(W_hat / np.sqrt(d)), self.X.T, out=self._slopes)
        tables, miss = self._smoothing.tables(q), _single(echo * (1 - q))
        mean, variance = look_up(tables, self._slopes, miss, self._pulls, _single(v / np.sqrt(k)))

        omega = self.b + self.low.omega + mean
        V = self.low.U + variance.astype(float) + RESOLUTION * self.model.r_K
        answers = ask_samples(self.model.channel, self.y, omega, V, self.b, self._fits_b)
        change = np.mean((answers.omega - self.omega) ** 2) / self.step**2  # had the step been undamped
        self.b, self.omega, self.claimed_variance = answers.b, answers.omega, float(V.mean())
        self.residual = float(np.sqrt(change / max(np.mean(answers.variance), RECOVERED * self.model.r_K)))
        return answers

    def pool(self, answers: Answers, low_step: float, gain: float = 1.0) -> tuple[Fields, Fields]:
        """The fields that the last `answers` give: through the higher orders, and through S.

        The estimates of the orders 1 and 2 move a `low_step`, and 0 saves their cost. `gain` scales the
        first route.
        """
        W_hat, v = self.W_hat, self.v
        d = W_hat.shape[1]

        # The route through the higher orders. `weigh` turns the slopes into the pulls.
        kappa, stiffness = _single(gain * answers.kappa), _single(gain * answers.stiffness)
        q_hat = weigh(self._slopes, kappa, stiffness, self._pulls, self.step) / d
        field = self._slopes @ self.X @ self._C_inverse / np.sqrt(d) + q_hat[:, None] * W_hat

        # The route through order 2.
        if low_step:
            self.low.observe(answers.kappa, answers.A, self._C_inverse)
        through_S = Fields(*self.low.fields(W_hat, v, self.step))
        if low_step:
            self.low.update(W_hat, v, low_step)
        return Fields(field, q_hat), through_S

    def advance(self, answers: Answers) -> None:
        """The rest of a plain iteration."""
        higher, through_S = self.pool(answers, low_step=self.step)
        self.move(higher.field + through_S.field)

    def move(self, field: Array) -> None:
        """Move part of the way to this field. The step shrinks while the means swing to and fro."""
        move, last = np.tanh(field) - self.W_hat, self._last_move
        self.set_field(self.field + self.step * (field - self.field))
        swings = np.vdot(move, last) < _SWINGING * np.linalg.norm(move) * np.linalg.norm(last)
        self.step = float(np.clip(self.step * (0.8 if swings else 1.03), _SHORTEST_STEP, self._longest_step))
        self._last_move = move

    def set_field(self, field: Array) -> None:
        self.field, self.W_hat = field, np.tanh(field)

    def forget(self, units: Array) -> None:
        """These units start again, so no sample has pulled on them yet."""
        self._pulls[units] = 0
        self.low.forget(units)


def _inverse_moments(X: Array) -> Array:
    """A safeguard: (Xᵀ X/n)⁻¹, so that no field overshoots along a loud axis. For white X it is I."""
    if WHITE.could_give(X, np.arange(len(X))):
        return np.eye(X.shape[1])
    moments = sum(x.T @ x for _, x in blocks(X, float)) / len(X)
    return np.linalg.pinv(np.nan_to_num(moments), rcond=1e-3, hermitian=True)


def _single(values: Array) -> Array:
    return np.ascontiguousarray(values, np.float32)
