"""The Hermite orders 1 and 2, in the book's symbols. The samples see them through S_1 and S alone.

    R1, R  the samples' noisy views of S_1 and of S, as in GAMP-RIE
    P1, P  what the weights' means say of them
    D      the part of R that the weights leave unexplained, over its variance
    U      the error that the estimates S1 and S leave on λ

GAMP-RIE denoises R with the RIE. Here P is the prior's mean, and what it misses is taken to be Gaussian.
"""

import numpy as np

from ewnn.gamp import steps
from ewnn.gamp.quadratic import UNIT, Quadratic, weighted_sums
from ewnn.theory.equations import gaussian_mmse

Array = np.ndarray


class LowOrders:
    """The estimates of S_1 and of S, and the route by which S informs the weights.

    With `free_trace`, the sum of the read-outs is not trusted, and the samples decide S's diagonal.
    """

    def __init__(self, mu1: float, mu2: float, X: Array, W_hat: Array, v: Array, free_trace: bool) -> None:
        self.mu1, self.mu2, self.X, self.free_trace = mu1, mu2, X, free_trace
        q = np.mean(W_hat**2, axis=1)
        self.S1, self.m1 = v @ W_hat / np.sqrt(v.size), float(np.mean(1 - q))
        self.S, self.m = _from_weights(W_hat, v), float(np.mean(1 - q**2))
        self._D, self._last_W_hat = np.zeros_like(self.S), np.zeros_like(W_hat)
        self._last_kappa = np.zeros(len(X))
        self.omega = self._cavity_outputs()

    @property
    def U(self) -> float:
        return self.mu1**2 * self.m1 + self.mu2**2 * self.m / 2

    def predictor(self, b: float) -> Quadratic:
        return Quadratic(UNIT, b, self.mu1 * self.S1, self.mu2 * self.S)

    def _cavity_outputs(self) -> Array:
        if not (self.mu1 or self.mu2):
            return np.zeros(len(self.X))
        return steps.onsager_correction(self.predictor(0.0)(self.X), self.U, self._last_kappa)

    def observe(self, kappa: Array, A: float, C_inverse: Array) -> None:
        """Pool the samples' scores into R1 and R. With `update`, it is all the work that grows with n."""
        mu1, mu2 = self.mu1, self.mu2
        n, d = self.X.shape
        self._kappa = kappa
        self._q1_hat, self._q2_hat = steps.signal_to_noise(mu1, mu2, A, n, d)
        if mu1 or mu2:
            sum_kappa_x, sum_kappa_M = weighted_sums(self.X, kappa, second=mu2 != 0)
            sum_kappa_x, sum_kappa_M = C_inverse @ sum_kappa_x, C_inverse @ sum_kappa_M @ C_inverse
        if mu1:
            self._R1 = self.S1 + mu1 * sum_kappa_x / (self._q1_hat * np.sqrt(d))
        if mu2:
            self._R = steps.noisy_matrix(self.S, mu2, self._q2_hat, sum_kappa_M)
        loudness = max(np.trace(C_inverse) / d, 1)  # by which it has magnified the noise
        self._q1_hat, self._q2_hat = self._q1_hat / loudness, self._q2_hat / loudness**2

    def fields(self, W_hat: Array, v: Array, step: float) -> tuple[Array, Array]:
        """What R says of each weight, and each unit's q̂ by this route: the first term of q̂_W in (102)."""
        k, d = W_hat.shape
        q = np.mean(W_hat**2, axis=1)
        if not self.mu2:
            return np.zeros_like(W_hat), np.zeros(k)

        # The last D has moved the weights toward R. The Onsager term takes that out of P.
        response = np.mean((1 - q)[:, None] * W_hat * self._last_W_hat)  # q (1 - q) at a fixed point
        P = _from_weights(W_hat, v) - 2 * response * self._D
        surprise = np.sqrt(d) * (self._R - P)
        if self.free_trace:
            P += np.eye(d) * np.trace(self._R - P) / d
        np.fill_diagonal(surprise, 0)  # binary weights all have the same square
        beta = _covering(float(np.mean(1 - q**2)), surprise, self._q2_hat)
        precision = 1 / (beta + 1 / self._q2_hat)
        D = precision * surprise / np.sqrt(d)
        self._new_S, self._new_m = P + beta * D, float(gaussian_mmse(beta, self._q2_hat))

        q_hat = q * precision * d / k
        echo = (1 - q) * np.vdot(D, self._D) / k  # what Ŵ owes to the last D comes back through this one
        onsager_terms = q_hat[:, None] * W_hat - echo[:, None] * self._last_W_hat
        self._D += step * (D - self._D)
        self._last_W_hat += step * (W_hat - self._last_W_hat)
        return v[:, None] * W_hat @ D * np.sqrt(d / k) + onsager_terms, q_hat

    def update(self, W_hat: Array, v: Array, step: float) -> None:
        """Move the estimates a `step` toward what the last `observe` and `fields` give."""
        if self.mu1:
            self._update_S1(W_hat, v, step)
        if self.mu2:
            self.S = self.S + step * (self._new_S - self.S)
            self.m += step * (self._new_m - self.m)
        self._last_kappa += step * (self._kappa - self._last_kappa)
        self.omega = self._cavity_outputs()

    def learn_S1(self, W_hat: Array, v: Array) -> None:
        """After an `observe`, learn the linear term alone, in one step."""
        self._update_S1(W_hat, v, step=1.0)
        self.omega = self._cavity_outputs()

    def _update_S1(self, W_hat: Array, v: Array, step: float) -> None:
        """Its d entries say too little of the k d weights to need a route back to them."""
        P1 = v @ W_hat / np.sqrt(v.size)
        beta1 = _covering(float(np.mean(1 - W_hat**2)), self._R1 - P1, self._q1_hat)
        m1 = float(gaussian_mmse(beta1, self._q1_hat))
        self.S1 = self.S1 + step * (P1 + m1 * self._q1_hat * (self._R1 - P1) - self.S1)
        self.m1 += step * (m1 - self.m1)

    def forget(self, units: Array) -> None:
        """These units start again."""
        self._last_W_hat[units] = 0


def _from_weights(W_hat: Array, v: Array) -> Array:
    """The mean of S = Wᵀ diag(v) W/√(kd), for independent weights ±1 with the means Ŵ."""
    k, d = W_hat.shape
    products = (W_hat.T * v) @ W_hat
    np.fill_diagonal(products, v.sum())
    return products / np.sqrt(k * d)


def _covering(beta: float, surprise: Array, snr: float) -> float:
    """A safeguard: the variance β of what the weights miss, raised if the `surprise` is too large for it."""
    by_chance = 1 + 2 * np.sqrt(2 / surprise.size)
    return max(beta, float(np.mean(surprise**2)) - by_chance / snr)
