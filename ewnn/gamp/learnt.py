"""Denoisers that learn their prior from the very look that they denoise. Its noise is known, which suffices.

By Stein's lemma, E ⟨F(R), Z⟩ is the divergence of F. So the error of any estimate F(R) can be estimated
without the truth. That is the leave-one-out error of the predictions, but for a constant.
"""

from typing import NamedTuple

import numpy as np

from ewnn.gamp import steps
from ewnn.gamp.denoisers import mean_slope
from ewnn.gamp.frame import Frame
from ewnn.gamp.quadratic import UNIT, Quadratic
from ewnn.gamp.whitened import Whitened
from ewnn.model.inputs import Covariance

Array = np.ndarray

_FEWEST_EIGENVALUES = 16  # that show a spectrum
_WIDEST = 100  # γ, at most, of the Wishart matrix that sets the shift


class Size(NamedTuple):
    """The factor by which a signal's variances exceed a given shape, and the log-likelihood of the look."""

    factor: float
    evidence: float


def size_of(squares: Array, shape: Array, noise: float) -> Size:
    """The most likely factor, for normal entries of variance factor × shape + noise, by Fisher's scoring."""
    factor = max(float(squares.mean() - noise) / shape.mean(), 0.0)
    for _ in range(8):
        weights = shape / (factor * shape + noise) ** 2
        factor = max(float(np.vdot(weights, squares - noise) / np.vdot(weights, shape)), 0.0)
    variances = factor * shape + noise
    return Size(factor, float(-np.sum(squares / variances + np.log(variances)) / 2))


def moments_of(R: Array, c: Array, t: float) -> tuple[float, Size]:
    """If S were normal, with mean μ C and entries of variance s² c c′/d: μ, and s²."""
    d = c.size
    weights = c / (c * c + t / max(np.mean(R * R) * d - t, 1e-3 * t))
    mean = float(weights @ R.diagonal() / (weights @ c))
    squares = d * (R - np.diag(mean * c)) ** 2 / (1 + np.eye(d))
    factor, evidence = size_of(squares, np.outer(c, c), t)
    return mean, Size(factor, evidence / 2)  # each entry is there twice


class Learnt:
    """For whitened weights whose variances along the axes are proportional to `c`."""

    name, activation = "learnt", UNIT

    def __init__(self, c: Array, higher_orders: float) -> None:
        self.c, self.higher_orders = c, higher_orders

    def start(self, d: int) -> Array:
        return np.zeros((d, d))

    def vector(self, S1: Array, q1_hat: float, sum_kappa_x: Array, loudness: float) -> tuple[Array, float]:
        look = S1 + sum_kappa_x / (q1_hat * np.sqrt(S1.size))
        factor = size_of(look**2, self.c, loudness / q1_hat).factor
        return steps.denoised_vector(S1, 1.0, q1_hat, sum_kappa_x, factor / loudness * self.c)

    def matrix(self, R: Array, q2_hat: float, loudness: float) -> tuple[Array, float]:
        """The blend of least estimated error, of the best linear estimate and of shifted invariant ones."""
        c, d, t = self.c, self.c.size, loudness / q2_hat
        mean, (variance, _) = moments_of(R, c, t)
        kept = variance * np.outer(c, c) / (variance * np.outer(c, c) + t)  # by Wiener's filter
        prior_mean, wiener = np.diag(mean * c), kept * (R - np.diag(mean * c))
        wiener_slope = (kept.sum() + kept.trace()) / d**2
        if d < _FEWEST_EIGENVALUES:
            return prior_mean + wiener, (wiener_slope + 2 * 2 / d**2) / q2_hat

        # s times a Wishart matrix has the mean s √γ C and the variance s², and needs the shift t √γ C⁻¹/s.
        shift = t * mean / max(variance, mean**2 / _WIDEST, 1e-300)
        x, vectors = np.linalg.eigh(R - np.diag(shift / c))
        maps = _eigenvalue_maps(x, t)

        def along_vectors(A: Array) -> Array:
            return np.einsum("ij,ij->j", vectors, A @ vectors)

        # Least squares against S. For a term F, ⟨F, S⟩ is ⟨F, R⟩ less t d times its slope.
        plain = np.array([prior_mean.ravel(), wiener.ravel()])
        between = maps @ np.column_stack([mean * c @ vectors**2, along_vectors(wiener)])
        gram = np.block([[plain @ plain.T, between.T], [between, maps @ maps.T]])
        slopes = np.append([0, wiener_slope], mean_slope(x, maps))
        with_R = np.append(plain @ R.ravel(), maps @ (x + shift / c @ vectors**2))
        blend = _solve(gram, with_R - t * d * slopes)

        S = blend[0] * prior_mean + blend[1] * wiener + (vectors * (blend[2:] @ maps)) @ vectors.T
        slope = blend @ slopes + 2 * blend.size / d**2  # each fitted number is one more degree of freedom
        return S, float(np.clip(slope, 0, 1 + 1 / d)) / q2_hat


def _eigenvalue_maps(x: Array, t: float) -> Array:
    """A basis of the lines that bend at the spectrum's quartiles, and where the noise's own would end.

    Each bend is rounded. Sharp ones, or more of them, would follow the spacing of single eigenvalues.
    """
    quantiles = np.quantile(x, np.linspace(0, 1, 5 if x.size >= 40 else 3))
    spacing = np.diff(quantiles)
    edges = np.clip(2 * np.sqrt(t) * np.array([-1, 1]), x[2], x[-3])
    bends = np.append(quantiles[1:-1], edges)[:, None]
    widths = np.append(np.minimum(spacing[1:], spacing[:-1]) / 4, [0.3 * np.sqrt(t)] * 2)[:, None] + 1e-150
    ramps = widths * np.logaddexp(0, (x - bends) / widths)
    return np.vstack([np.ones(x.size), x, ramps])


def _solve(gram: Array, target: Array) -> Array:
    """Normal equations whose terms may be redundant: for white inputs, the maps make up the other two."""
    norms = np.sqrt(gram.diagonal()) + 1e-150
    return np.linalg.solve(gram / np.outer(norms, norms) + 1e-4 * np.eye(norms.size), target / norms) / norms


def likeliest_frame(X: Array, y: Array, frame: Frame, law: Covariance) -> Frame:
    """In which units would a network see these columns? The likelihood of a first look at S_1 and S says.

    The candidates are the columns standardised, as they are, whitened, and with the variances of `law`.
    """
    Z = Whitened(X, frame)
    n, d, residuals = Z.n, Z.d, y - y.mean()
    look = Z.sums(residuals, second=False)[0] * np.sqrt(d) / n  # least squares, as z is exactly white
    if n > 2 * d:
        residuals = residuals - Z.outputs(Quadratic(UNIT, 0.0, look, np.zeros((d, d))))
    noise = float(np.mean(residuals**2)) + 1e-100
    R = Z.sums(residuals)[1] * d / n

    def evidence(candidate: tuple[Frame, Array]) -> float:
        c, turn = candidate[0].c, candidate[1]
        of_S1 = size_of((look @ turn) ** 2, c, noise * d / n).evidence
        return of_S1 + moments_of(turn.T @ R @ turn, c, noise * d * d / n)[1].evidence

    candidates = [(frame, np.eye(d)), frame.as_given(), (frame._replace(c=np.ones(d)), np.eye(d))]
    if not law.is_white:
        candidates.append(frame.weighing(np.sqrt(law.square(np.eye(X.shape[1])))))
    return max(candidates, key=evidence)[0]
