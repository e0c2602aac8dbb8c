"""Matrix denoising with a covariance: estimate S̃ = C^(1/2) S C^(1/2) from R = S̃ + √t Z.

With equal read-outs S̃ is a Wishart matrix, whose law knows C only by a factor exp(-d √γ Tr C⁻¹S̃/2). That is
linear in S̃, like the likelihood. So the posterior is a rotationally invariant one for the *shifted* matrix
R′ = R - t √γ C⁻¹, and the best estimate has the eigenvectors of R′.
"""

import numpy as np

from ewnn._numerics.chebyshev import Interpolant
from ewnn._numerics.shifted_spectrum import Quantiles, ShiftedSpectrum
from ewnn._numerics.spectrum import MAX_SNR
from ewnn.model.inputs import NULL, Covariance
from ewnn.model.laws import Readout

Array = np.ndarray


def is_wishart(readout: Readout) -> bool:
    """Whether the read-outs are all equal, but for units with v = 0, which only narrow the network."""
    return np.count_nonzero(readout.values) == 1


def _spectrum_of(mean: float, c: Array, d: int) -> ShiftedSpectrum:
    """With every one of the variances `c` > 0, out of d, since each small one has a bulk of its own."""
    atoms, counts = np.unique(-c, return_counts=True)
    return ShiftedSpectrum(mean**2, -atoms, counts / d)


class Estimator:
    """The shifted estimator for a matrix in the eigenbasis of C, whose eigenvalues are `c` > 0.

    `mean` is √γ E v, so that the prior's mean is that times C. `d` exceeds their number if others are 0.
    """

    def __init__(self, mean: float, c: Array, d: int) -> None:
        self.mean, self.c = mean, c
        self._spectrum = _spectrum_of(mean, c, d)
        ranks = (np.arange(c.size)[::-1] + 0.51) / d  # not quite a half, where γ d may put a gap
        self._quantiles = Quantiles(self._spectrum, ranks)

    def __call__(self, R: Array, t: float) -> tuple[Array, Array, Array]:
        """The eigenvalues of R′, its eigenvectors, and the estimate's eigenvalues."""
        x, vectors = np.linalg.eigh(R - np.diag(t * self.mean / self.c))
        # At finite d, eigenvalues stray into the gaps and beyond the edges, where the limit's map is
        # infinitely steep. So it is taken at the d quantiles, and is straight between them and beyond.
        sign = np.sign(self.mean)  # negative read-outs mirror everything
        at = self._quantiles(t)
        shrunk = np.interp(sign * x, at.z, self._spectrum.estimate(at))
        largest = self.c.max() ** 2
        beyond = np.maximum(sign * x - at.z[-1], 0)
        shrunk += beyond * largest / (largest + t)  # the best linear estimate's slope
        return x, vectors, sign * shrunk


class Shifted:
    """What `MatrixDenoising` does for correlated inputs."""

    def __init__(self, gamma: float, readout: Readout, covariance: Covariance) -> None:
        if not is_wishart(readout):
            raise ValueError(
                f"with a covariance, the matrix S has a theory only for equal read-outs, and not for the law "
                f"{readout}. Other read-outs need an activation with mu2 = 0, such as tanh. GampRie takes any"
            )
        self.mean, self.covariance = np.sqrt(gamma) * readout.mean, covariance

    def table(self) -> Interpolant:
        """(1 + snr) mmse_S against ln(1 + snr)."""
        spectrum = ShiftedSpectrum(self.mean**2, *self.covariance.atoms)
        ranks, weights = spectrum.quadrature()
        quantiles = Quantiles(spectrum, ranks)

        def scaled_error(x: Array) -> Array:
            t = 1 / np.expm1(x[x > 0])
            errors = np.ones(x.size)
            errors[x > 0] = [spectrum.error(each, quantiles(each), weights) for each in t]
            return np.exp(x) * errors

        # The error first falls at snr = 1/(E c²)², and the cuts then spread out evenly in its logarithm.
        first = 1 / self.covariance.mean_square**2
        early = np.geomspace(first / 2, 0.5, 2 + int(-np.log10(first)))
        cuts = [0, *early, 1.5, 3.5, 8, 20, np.log1p(MAX_SNR)]
        tolerance = 3e-6 * min(2 * self.mean**2, 1) ** 0.5
        return Interpolant(scaled_error, np.unique(cuts), tolerance, "mmse_S", closed=True)

    def density(self, x: Array, t: float) -> Array:
        """Of R′. Directions of no variance have no part in it."""
        at = self._whole().at_places(t, np.sign(self.mean) * x.ravel())
        return -at.G.imag.reshape(x.shape) / np.pi

    def shrink(self, x: Array, t: float) -> Array:
        """The estimate's eigenvalue where R′ has the eigenvalue x."""
        spectrum, sign = self._whole(), np.sign(self.mean)
        return sign * spectrum.estimate(spectrum.at_places(t, sign * x.ravel())).reshape(x.shape)

    def estimate(self, R: Array, t: float) -> Array:
        """The estimate of S̃. It is 0 along any direction of no variance."""
        law, c = self.covariance, self.covariance.spectrum(len(R))
        varies = np.ix_(c >= NULL, c >= NULL)
        along_axes, S = law.to_axes(law.to_axes(R).T), np.zeros(R.shape)
        _, vectors, shrunk = Estimator(self.mean, c[c >= NULL], len(R))(along_axes[varies], t)
        S[varies] = (vectors * shrunk) @ vectors.T
        return law.from_axes(law.from_axes(S).T)

    def _whole(self) -> ShiftedSpectrum:
        c = self.covariance.c
        return _spectrum_of(self.mean, c[c > 0], c.size)
