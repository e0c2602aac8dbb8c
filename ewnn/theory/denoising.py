"""Matrix denoising, (80)-(83): estimate S = Wᵀ diag(v) W/√(kd) from S + Z/√snr."""

from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import ArrayLike

from ewnn import _checks
from ewnn._numerics import spectrum
from ewnn._numerics.chebyshev import Interpolant
from ewnn._numerics.roots import find_root
from ewnn._numerics.spectrum import MAX_SNR, Measure
from ewnn.model.inputs import Covariance, CovarianceLike
from ewnn.model.laws import LawLike, Readout
from ewnn.theory.shifted import Shifted

GAMMA_RANGE = (0.01, 100)
MIN_SNR = 1e-12  # below it, the shrinkage is lost in the rounding of x
_FIRST_CUTS = (0, 0.5, 1.5, 3, 5, 8, 13, 21, 34, np.log1p(MAX_SNR))  # of the table, in ln(1 + snr)


@lru_cache(maxsize=256)
def _measure(gamma: float, readout: Readout) -> Measure:
    """The law of v/√γ, weighted by v²: all that the spectrum of S knows of the read-outs."""
    if readout.contour is not None:
        v, weights = readout.contour
        return Measure.of_path(v / np.sqrt(gamma), np.sqrt(gamma) * weights * v)
    kept = readout.probabilities > 1e-14  # a rarer value's bulk is narrower than rounding
    v = readout.values[kept]
    return Measure.of_atoms(v / np.sqrt(gamma), readout.probabilities[kept] * v**2)


@lru_cache(maxsize=256)
def _table(gamma: float, readout: Readout, covariance: Covariance) -> Interpolant:
    """(1 + snr) mmse_S against ln(1 + snr). Its integral is 4ι."""
    if not covariance.is_white:
        return Shifted(gamma, readout, covariance).table()
    N = _measure(gamma, readout)
    # The function is rough where a bulk splits in two.
    splits = np.log1p(spectrum.splittings(N))
    splits = splits[splits < _FIRST_CUTS[-1]].astype(np.float32)  # rounding merges mirror images
    # A rare, large read-out rises out of the noise early, at snr = γ/v².
    early = 0.5 / 64.0 ** np.arange(1, 9)
    early = early[early > gamma / np.max(readout.values**2) / 2]

    def scaled_error(x: np.ndarray) -> np.ndarray:
        return np.exp(x) * spectrum.mmse(N, gamma, np.expm1(x))

    least = min(2 * gamma, 1)  # roughly what the function falls to; a contour resolves less of it
    tolerance = 3e-10 * least if readout.contour is None else 5e-9 * np.sqrt(least)
    cuts = np.unique([*_FIRST_CUTS, *splits, *early])
    return Interpolant(scaled_error, cuts, tolerance, "mmse_S", closed=True)


@lru_cache(maxsize=256)
def _inverse_table(gamma: float, readout: Readout, covariance: Covariance) -> Interpolant:
    """ln(1 + snr)/y against y = -ln mmse_S(snr). The ratio is 1 for a Gaussian signal, and otherwise less."""
    table = _table(gamma, readout, covariance)

    def excess(ratio: np.ndarray, y: np.ndarray) -> np.ndarray:
        x = ratio * y
        return (x - np.log(table(x))) / y - 1

    def ratio(y: np.ndarray) -> np.ndarray:
        return find_root(excess, np.zeros(y.shape), np.ones(y.shape), y)

    return Interpolant(ratio, [0, 0.1, 0.3, 1, 2, 4, 8, 16, 40, 120, 700], 1e-10, "the inverse of mmse_S")


def _noise(snr: float) -> float:
    """t, the variance of the noise."""
    return 1 / _checks.number("snr", snr, low=MIN_SNR, high=MAX_SNR)


class MatrixDenoising:
    """Denoising of S = Wᵀ diag(v) W/√(kd), seen as R = S + Z/√snr, for large d; (81).

    Z is a GOE matrix with spectrum [-2, 2], and `snr` is the paper's conjugate overlap q̂_2.

    Parameters
    ----------
    gamma : float
        The ratio k/d, from 0.01 to 100.
    readout : str or Readout
        The law of v.
    covariance : array_like
        That of the inputs, as for `Model`. The signal is then C^(1/2) S C^(1/2), and the read-outs must be
        equal. `density` and `shrink` describe the shifted matrix R - √γ (E v) C⁻¹/snr, whose eigenvectors
        the estimate has.

    Notes
    -----
    `mmse`, `mmse_slope` and `information` take any snr from 0 to inf, as a number or an array. They read
    one table, built on first use and shared between instances, whose relative error is about 1e-10
    (1e-8 for a continuous law; up to 4e-7 for Gaussian read-outs at the least γ; 1e-5 with a covariance).
    The other methods describe one spectrum, and take one snr from 1e-12 to 1e24.

    Examples
    --------
    >>> print(MatrixDenoising(0.5).mmse(1.0).round(6))
    0.396949
    """

    def __init__(
        self, gamma: float, *, readout: LawLike = "ones", covariance: CovarianceLike = "white"
    ) -> None:
        self.gamma = _checks.number("gamma", gamma, low=GAMMA_RANGE[0], high=GAMMA_RANGE[1])
        self.readout = Readout.named(readout)
        self.covariance = Covariance.named(covariance)
        self._shifted = (
            None if self.covariance.is_white else Shifted(self.gamma, self.readout, self.covariance)
        )
        self._mean = np.sqrt(self.gamma) * self.readout.mean  # of S's eigenvalues

    def __repr__(self) -> str:
        covariance = f", covariance={self.covariance.name!r}" if self._shifted else ""
        return f"MatrixDenoising({self.gamma}, readout={self.readout.name!r}{covariance})"

    def mmse(self, snr: ArrayLike) -> np.ndarray:
        """The error Tr(S - E[S|R])²/d of the best estimate: 1 at snr = 0, and 4 times the slope of ι."""
        snr = _checks.signal_to_noise(snr)
        if not snr.any():  # as when μ2 = 0, which then needs no table
            return 1 + snr
        share = np.minimum(self._table(np.log1p(snr)), 1)  # of a Gaussian signal's error, the largest of all
        return np.where(snr > 0, share, 1) / (1 + snr)

    def mmse_slope(self, snr: ArrayLike) -> np.ndarray:
        """The derivative of `mmse` with respect to the snr."""
        snr = _checks.signal_to_noise(snr)
        x = np.log1p(snr)
        return (self._table.slope(x) - self._table(x)) / (1 + snr) / (1 + snr)

    def equivalent_snr(self, mmse: ArrayLike) -> np.ndarray:
        """The snr at which the error is `mmse`, for an error from 1e-300 to 1."""
        y = -np.log(_checks.array("mmse", mmse, low=1e-300, high=1))
        return np.expm1(y * _inverse_table(self.gamma, self.readout, self.covariance)(y))

    def information(self, snr: ArrayLike) -> np.ndarray:
        """ι of (83), the mutual information between S and R over d²."""
        snr = _checks.signal_to_noise(snr)
        return self._table.integral(np.log1p(snr)) / 4 if snr.any() else 0 * snr

    def edges(self, snr: float) -> np.ndarray:
        """The ends of the bulks of R's spectrum, ascending, as an array of shape (bulks, 2).

        Gaussian read-outs give a spectrum without end. It is cut where the density falls to about 1e-11.
        """
        if self._shifted:
            raise ValueError(
                "edges are computed for white inputs only; with a covariance, see where density is 0"
            )
        return self._mean + spectrum.edges(self._noisy_measure(snr))

    def density(self, x: ArrayLike, snr: float) -> np.ndarray:
        """The density of R's eigenvalues at x."""
        if self._shifted:
            return self._shifted.density(_checks.array("x", x), _noise(snr))
        w = self._reciprocal_stieltjes(x, snr)
        return w.imag / np.abs(w) / np.abs(w) / np.pi

    def shrink(self, x: ArrayLike, snr: float) -> np.ndarray:
        """The best estimate's eigenvalue where R has the eigenvalue x: x - 2 Re G(x)/snr."""
        if self._shifted:
            return self._shifted.shrink(_checks.array("x", x), _noise(snr))
        w = self._reciprocal_stieltjes(x, snr)
        return np.asarray(x, dtype=float) - 2 * (1 / w).real / float(snr)

    def rie(self, R: ArrayLike, snr: float) -> np.ndarray:
        """The rotationally invariant estimate of S: the symmetric matrix R with its eigenvalues shrunk."""
        R = _checks.array("R", R)
        if R.ndim != 2 or R.shape[0] != R.shape[1] or R.size == 0:
            raise ValueError(f"R must be a square matrix, but has shape {R.shape}")
        if (asymmetry := np.abs(R - R.T).max()) > 1e-5 * np.abs(R).max():
            raise ValueError(f"R must be symmetric, but differs from its transpose by {asymmetry:.3g}")
        if self._shifted:
            return self._shifted.estimate(R, _noise(snr))
        eigenvalues, vectors = np.linalg.eigh(R)
        return (vectors * self.shrink(eigenvalues, snr)) @ vectors.T

    @cached_property
    def _table(self) -> Interpolant:
        return _table(self.gamma, self.readout, self.covariance)

    def _noisy_measure(self, snr: float) -> Measure:
        return _measure(self.gamma, self.readout).with_noise(_noise(snr))

    def _reciprocal_stieltjes(self, x: ArrayLike, snr: float) -> np.ndarray:
        """w = 1/G(x), where G is the Stieltjes transform of R's spectrum."""
        x = _checks.array("x", x)
        N = self._noisy_measure(snr)
        return spectrum.reciprocal_stieltjes(N, (x - self._mean).ravel()).reshape(x.shape)
