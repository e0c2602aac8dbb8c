"""GAMP-RIE's loop: the steps of steps.py, with the safeguards that finite d needs.

Those are in safeguards.py, and the fallback is in fitting.py.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ewnn.gamp import steps
from ewnn.gamp.denoisers import Denoiser
from ewnn.gamp.quadratic import Quadratic
from ewnn.gamp.safeguards import RESOLUTION, Damping, ask_samples
from ewnn.gamp.whitened import Whitened
from ewnn.model import Model
from ewnn.model.calibration import log_loss
from ewnn.theory.denoising import MIN_SNR
from ewnn.theory.equations import error

RECOVERED = 1e-5  # a floor on V/r_K in the stopping test, so that perfect recovery can stop


class Iterate(NamedTuple):
    """An estimate, and what the algorithm knows of it."""

    predictor: Quadratic  # of the whitened inputs
    omega: np.ndarray  # for each sample, the prediction that the others alone would give
    variance: float  # of λ about the predictor: U + g(1), and the error of the constant b
    loss: float  # the mean of -ln Z_out(y, ω). As ω leaves each sample out, this is a test loss
    residual: float = np.nan  # the root-mean-square of the next undamped step, over √V
    step: float = np.nan
    q1_hat: float = np.nan
    q2_hat: float = np.nan
    leverage: float = 0.0  # U A: the share of a label's own residual by which it moves its prediction


def iterates(
    model: Model,
    denoiser: Denoiser,
    Z: Whitened,
    y: np.ndarray,
    *,
    damping: float,
    quadratic_only: bool = False,
) -> Iterator[Iterate]:
    """The estimates of the constant b (the book's λ̄), of S_1 and of S, from the prior's mean onwards.

    It ends only if the pooled scores stop being finite. With `quadratic_only`, b and S_1 stay 0, as in the
    paper's Algorithm 1.
    """
    n, d, sigma = Z.n, Z.d, denoiser.activation
    mu1 = 0.0 if quadratic_only else sigma.mu1
    mu2 = sigma.mu2
    # Any other channel has a centred σ, and so b = 0 if the inputs are the model's.
    fits_b = (model.channel.additive or sigma is not model.activation) and not quadratic_only
    pace = Damping(damping)

    # Before any data: the prior's means and variances.
    S1 = np.zeros(d)
    S = denoiser.start(d)
    m1 = m = 1.0
    lam_less_b = Z.outputs(Quadratic(sigma, 0.0, S1, S))
    # The median is a start that heavy tails cannot spoil.
    b = float(np.median(y - lam_less_b)) if fits_b and model.channel.additive else 0.0
    kappa = np.zeros(n)

    while True:
        # Steps 2 and 1: take out each sample's last pull, and ask it again.
        U = float(error(sigma, m, gap=0.0, m1=0.0 if quadratic_only else m1))
        V = max(U + denoiser.higher_orders, RESOLUTION * model.r_K)
        omega = steps.onsager_correction(b + lam_less_b, U, kappa)
        b, omega, variance, kappa, _, A = ask_samples(model.channel, y, omega, V, b, fits_b)
        loss = log_loss(model.channel, y, omega, float(variance))

        # Step 3: pool the scores, and denoise.
        q1_hat, q2_hat = steps.signal_to_noise(mu1, mu2, A, n, d)
        sees_S = q2_hat > MIN_SNR
        sum_kappa_x, sum_kappa_M = Z.sums(kappa, second=sees_S)
        if not (np.isfinite(sum_kappa_x).all() and np.isfinite(sum_kappa_M).all()):
            return
        loudness = float(np.mean(kappa**2)) / A + RESOLUTION
        new_S1, new_m1 = (S1, m1) if quadratic_only else denoiser.vector(S1, q1_hat, sum_kappa_x, loudness)
        new_S, new_m = S, 1.0
        if sees_S:
            R = steps.noisy_matrix(S, mu2, q2_hat, sum_kappa_M)
            new_S, new_m = denoiser.matrix(R, q2_hat, loudness)

        # Only the change is multiplied by X, so that float32's rounding shrinks with it.
        lam_change = Z.outputs(Quadratic(sigma, 0.0, new_S1 - S1, new_S - S))
        change = float(np.mean(lam_change**2))
        relative_step = float(np.sqrt(change / max(V, RECOVERED * model.r_K)))
        error_of_b = 1 / (n * A) if fits_b else 0.0
        predictor = Quadratic(sigma, b, S1, S)
        yield Iterate(predictor, omega, V + error_of_b, loss, relative_step, pace.step, q1_hat, q2_hat, U * A)

        # Move part of the way. The scores are not damped.
        pace.adapt(change)
        S1 = S1 + pace.step * (new_S1 - S1)
        S = S + pace.step * (new_S - S)
        m1 = m1 + pace.step * (new_m1 - m1)
        m = m + pace.step * (new_m - m)
        lam_less_b = lam_less_b + pace.step * lam_change
