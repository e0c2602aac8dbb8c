"""One iteration of GAMP-RIE (App. G), as the three steps of the book's chapter, in its symbols.

    S1, S    the estimates of S_1 = Wᵀv/√k and of S = Wᵀ diag(v) W/√(kd)
    m1, m    the mean-square errors that the theory predicts for them
    U        the error that they leave on the Hermite orders 1 and 2; the higher orders add g(1) to it
    lam      λ̂, the prediction (120) that they give for each training input
    omega    ω, the prediction for each input that the *other* samples alone would give
    kappa    κ, each sample's score: which way, and how hard, its label pulls
    A        the precision of one label

iteration.py calls these functions in a loop, with the safeguards that finite d needs.
"""

import numpy as np

from ewnn.model import Channel

Array = np.ndarray


# 1. Ask each sample what is new.


def scores(channel: Channel, y: Array, omega: Array, variance: Array | float) -> tuple[Array, Array]:
    """κ = ∂ ln Z_out/∂ω and -∂κ/∂ω, whose mean is A.

    Z_out is the likelihood of y if λ is normal, with mean ω and the `variance` U + g(1).
    For Gaussian noise the two are (y - ω)/T and 1/T, where T = Δ + U + g(1).
    """
    return channel.denoise(y, omega, variance)  # GAMP's name for this step is the output denoiser


# 2. Take each sample's own pull out.


def onsager_correction(lam: Array, U: float, last_kappa: Array) -> Array:
    """ω = λ̂ - U κ, with the scores of the previous iteration.

    When a Gaussian of variance U is multiplied by a likelihood, its mean moves by U times the score. So the
    Onsager term U κ is how far each sample has pulled its own prediction.
    """
    onsager_term = U * last_kappa
    return lam - onsager_term


# 3. Pool the scores, and denoise.


def signal_to_noise(mu1: float, mu2: float, A: float, n: int, d: int) -> tuple[float, float]:
    """q̂_1 = α d μ1² A and q̂_2 = α μ2² A: how clear a look the scores give at S_1 and at S."""
    alpha = n / d**2
    return alpha * d * mu1**2 * A, alpha * mu2**2 * A


def noisy_matrix(S: Array, mu2: float, q2_hat: float, sum_kappa_M: Array) -> Array:
    """R = Ŝ + μ2/(q̂_2 d) Σ κ M, which is the teacher's S plus GOE noise of variance 1/q̂_2.

    Here M = (x xᵀ - I)/√d. The new Ŝ is the RIE of R, and its error is m = mmse_S(q̂_2).
    """
    d = len(S)
    return S + mu2 / (q2_hat * d) * sum_kappa_M


def denoised_vector(
    S1: Array, mu1: float, q1_hat: float, sum_kappa_x: Array, c: Array | float = 1.0
) -> tuple[Array, float]:
    """The new Ŝ_1 and its error m_1. Its entries are normal with variances c, so they only shrink."""
    d = len(S1)
    m1 = c / (1 + q1_hat * c)
    return m1 * (q1_hat * S1 + mu1 * sum_kappa_x / np.sqrt(d)), float(np.mean(m1))
