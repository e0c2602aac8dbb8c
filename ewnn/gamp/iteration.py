"""The message-passing loop, and the state evolution that describes it."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ewnn import _checks
from ewnn.gamp.quadratic import Quadratic, weighted_sums
from ewnn.model import Channel, Model, check_model
from ewnn.theory.denoising import MIN_SNR, MatrixDenoising

if TYPE_CHECKING:
    import pandas as pd

_RESOLUTION = 1e-12  # variances below this share of r_K are lost in float32 products
_RECOVERED = 1e-5  # once the error is below this share of r_K, steps are measured against the share
_PATIENCE = 4  # iterations without progress before the step is shortened


class Iterate(NamedTuple):
    """An estimate, and what the algorithm knows of it."""

    predictor: Quadratic
    variance: float  # of lambda about the predictor: U + g(1)
    loss: float  # the mean of -ln Z(y, omega); omega leaves each sample out, so this is a test loss
    residual: float = np.nan  # the size of the next undamped step, over sqrt(variance)
    step: float = np.nan
    q1_hat: float = np.nan
    q2_hat: float = np.nan


def added_noise(channel: Channel) -> tuple[float, float]:
    """The mean and the variance of y - lambda. If the channel is not additive they say nothing: 0 and inf."""
    mean, variance = channel.moments(0.0, 0.0) if channel.additive else (0.0, np.inf)
    return float(mean), float(variance)


def log_loss(channel: Channel, y: np.ndarray, omega: np.ndarray, variance: float) -> float:
    """The mean of -ln Z(y), when lambda is normal with mean omega and this variance."""
    return float(-np.log(np.maximum(channel.evidence(y, omega, variance), 1e-300)).mean())


def _quantiles(denoiser: MatrixDenoising, snr: float, d: int) -> np.ndarray:
    """Roughly where the d eigenvalues of R belong."""
    edges = denoiser.edges(snr)
    bulks = edges[:, :1] + np.diff(edges) * np.sin(np.linspace(0, np.pi / 2, 48)) ** 2
    noise = np.clip(np.linspace(-2.5, 2.5, 64) / np.sqrt(snr), edges.min(), edges.max())  # a narrow peak
    x = np.sort(np.append(bulks, noise))
    density = denoiser.density(x, snr)
    mass = np.append(0, np.cumsum(np.diff(x) * (density[1:] + density[:-1])))
    return np.interp((np.arange(d) + 0.5) / d, mass / mass[-1], x)


def _denoise(denoiser: MatrixDenoising, R: np.ndarray, snr: float) -> np.ndarray:
    """The RIE, made straight between the quantiles of the spectrum and beyond them.

    The exact one is infinitely steep just outside each bulk, where stray eigenvalues land at finite d.
    """
    x, vectors = np.linalg.eigh(R)
    knots = _quantiles(denoiser, snr, x.size)
    beyond = x - np.clip(x, knots[0], knots[-1])
    shrunk = np.interp(x, knots, denoiser.shrink(knots, snr)) + beyond * snr / (1 + snr)
    return (vectors * shrunk) @ vectors.T


def iterates(
    model: Model, X: np.ndarray, y: np.ndarray, *, damping: float, quadratic_only: bool = False
) -> Iterator[Iterate]:
    """GAMP-RIE's estimates of b, s and S, from the prior's mean onwards and without end.

    With `quadratic_only`, b and s stay 0, as in the paper's Algorithm 1.
    """
    (n, d), sigma, channel = X.shape, model.activation, model.channel
    mu1, mu2 = 0.0 if quadratic_only else sigma.mu1, sigma.mu2
    denoiser = MatrixDenoising(model.gamma, readout=model.readout)
    s, S, m1, m = np.zeros(d), np.sqrt(model.gamma) * model.readout.mean * np.eye(d), 1.0, 1.0
    lam, r = Quadratic(sigma, 0.0, s, S)(X), np.zeros(n)
    fits_b = channel.additive and not quadratic_only
    b = float(np.median(y - lam)) if fits_b else 0.0
    bias, noise = added_noise(channel)
    step, least, stalled = 1 - damping, np.inf, 0
    while True:
        U = mu1**2 * m1 + mu2**2 * m / 2
        omega = b + lam - U * r
        variance = max(U + sigma.g1, _RESOLUTION * model.r_K)
        scatter = np.var(y - omega) if fits_b else np.mean((y - omega - bias) ** 2)
        spread = max(variance, scatter - noise)  # never trust omega more than its errors allow
        r, curvature = channel.denoise(y, omega, spread)
        A = curvature.mean() if curvature.mean() > 0 else np.mean(r**2) + 1e-100
        if fits_b:  # Newton's step towards sum(r) = 0, which is exact for Gaussian noise
            shift = r.mean() / A
            b, omega, r = b + shift, omega + shift, r - shift * curvature
        q1_hat, q2_hat = n / d * mu1**2 * A, n / d**2 * mu2**2 * A

        vector, matrix = weighted_sums(X, r, second=q2_hat > MIN_SNR)
        if not (np.isfinite(vector).all() and np.isfinite(matrix).all()):
            return
        new_s, new_S = (q1_hat * s + mu1 * vector / np.sqrt(d)) / (1 + q1_hat), S
        if q2_hat > MIN_SNR:
            new_S = _denoise(denoiser, S + mu2 / (q2_hat * d**1.5) * matrix, q2_hat)
        # Only the change is multiplied by X, so that float32's rounding shrinks with it.
        change = Quadratic(sigma, 0.0, new_s - s, new_S - S)(X)
        size = np.mean(change**2)
        residual = float(np.sqrt(size / max(variance, _RECOVERED * model.r_K)))
        loss = log_loss(channel, y, omega, spread)
        yield Iterate(Quadratic(sigma, b, s, S), variance, loss, residual, step, q1_hat, q2_hat)

        if size < least:
            step, least, stalled = min(1.03 * step, 1 - damping), size, 0
        elif (stalled := stalled + 1) == _PATIENCE:
            step, least, stalled = max(0.6 * step, 0.05), size, 0
        s, S, lam = s + step * (new_s - s), S + step * (new_S - S), lam + step * change
        m1, m = m1 + step * (1 / (1 + q1_hat) - m1), m + step * (float(denoiser.mmse(q2_hat)) - m)


def state_evolution(
    model: Model, alpha: float, *, d: int | None = None, iterations: int = 30
) -> "pd.DataFrame":
    """The error of undamped GAMP-RIE after each iteration, for large d (Remark G.3).

    Its fixed point is the universal phase, (89).

    Parameters
    ----------
    model : Model
    alpha : float
        The number of samples over d^2.
    d : int, optional
        Keeps the error on the linear term, (117), which otherwise vanishes at the first iteration.
    iterations : int

    Returns
    -------
    pandas.DataFrame
        A row for each `iteration` from 0, with the error `mmse` on lambda and the signal-to-noise ratio
        `q2_hat` of the next denoising step.
    """
    import pandas as pd

    check_model(model)
    alpha, sigma = _checks.number("alpha", alpha, low=0), model.activation
    d = None if d is None else _checks.integer("d", d, low=1)
    denoiser, m1, m, rows = MatrixDenoising(model.gamma, readout=model.readout), 1.0, 1.0, []
    for iteration in range(_checks.integer("iterations", iterations) + 1):
        V = sigma.mu1**2 * m1 + sigma.mu2**2 * m / 2 + sigma.g1
        B = alpha * float(model.channel.precision(max(V, 1e-200), model.r_K))
        rows.append((iteration, V, sigma.mu2**2 * B))
        m = float(denoiser.mmse(sigma.mu2**2 * B))
        m1 = float(B == 0) if d is None else 1 / (1 + d * sigma.mu1**2 * B)
    return pd.DataFrame(rows, columns=["iteration", "mmse", "q2_hat"])
