"""A, J and the errors of a user's channel, by quadrature over λ ~ N(0, r_K) and y."""

import warnings
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

import numpy as np

from ewnn._checks import ConvergenceWarning
from ewnn._quadrature import Interpolant, gauss_panels, integrate, normal_density, normal_panels

if TYPE_CHECKING:
    from ewnn.model.channel import Channel

_BLUR = np.array([-8, -4, -1.5, 0, 1.5, 4, 8])  # where a kink, blurred by a unit normal, varies


def _blurred(cuts: np.ndarray, std: float) -> np.ndarray:
    """Cuts for a function smoothed at this width, with no two much closer than that."""
    edges = np.unique(cuts[:, None] + std * _BLUR)
    return edges[np.unique(np.floor(edges / (1.5 * std)), return_index=True)[1]]


class ChannelAverages:
    """The channel's part of the theory. A is tabulated against √V, and J is its integral: A = 2 dJ/dV."""

    def __init__(self, channel: "Channel", r_K: float) -> None:
        self._channel, self._r_K = channel, r_K

    def _estimates(self, cuts: np.ndarray, std: float) -> tuple[np.ndarray, np.ndarray]:
        """Nodes and weights for the estimate ω ~ N(0, r_K - std²)."""
        spread = np.sqrt(max(self._r_K - std**2, 1e-30))
        xi, weights = normal_panels(_blurred(cuts, std) / spread, 7.5, 10)
        return spread * xi, weights

    def _fisher(self, y: float, stds: np.ndarray) -> np.ndarray:
        """E_ω (∂Z/∂ω)²/Z at one y, for each std."""
        channel, values = self._channel, []
        cuts = channel._law.lambda_cuts(y)
        for std in stds:
            # With additive noise, Z depends on y - ω alone: integrate over ω in place of y.
            omega, weights = (
                gauss_panels(_blurred(cuts, std)) if channel.additive else self._estimates(cuts, std)
            )
            u, du = normal_panels((cuts - omega[:, None]) / std, 8.0, 12)
            mass = du * channel.likelihood(y, omega[:, None] + std * u)
            Z = mass.sum(axis=1)
            # Taking Z off first removes the rule's own error in E u, which 1/std would magnify.
            slope = ((mass - du * Z[:, None]) * u).sum(axis=1) / std
            values.append(slope**2 / np.maximum(Z, 1e-300) @ weights)
        return np.array(values)

    def _exact_precision(self, stds: np.ndarray) -> np.ndarray:
        if self._channel.additive:
            return self._fisher(0.0, stds)
        if self._channel.labels is not None:
            return np.sum([self._fisher(y, stds) for y in self._channel.labels], axis=0)
        from scipy.integrate import quad_vec

        total, error = quad_vec(self._fisher, -np.inf, np.inf, epsrel=1e-6, args=(stds,), limit=40)
        if error > 1e-4 * np.linalg.norm(total):
            message = f"the integral over y of the channel {self._channel.name} did not converge"
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return total

    @cached_property
    def _sharpness(self) -> int:
        """1 if the likelihood jumps, which makes A grow like 1/√V, and 0 if A stays finite."""
        coarse, fine = self._exact_precision(np.array([1e-4, 1e-5]) * np.sqrt(self._r_K))
        if not fine > 1e-12 / self._r_K:
            raise ValueError(f"likelihood {self._channel.name} does not depend on lam")
        return int(fine > 5 * coarse)

    @cached_property
    def _lift(self) -> float:
        """Keeps the logarithm of A smooth for a channel that is even in λ, whose A ends at 0."""
        std = np.sqrt([self._r_K / 2])
        return float((self._exact_precision(std) * std**self._sharpness)[0])

    @cached_property
    def _log_precision(self) -> Interpolant:
        def smooth_part(stds: np.ndarray) -> np.ndarray:
            return np.log(self._exact_precision(stds) * stds**self._sharpness + self._lift)

        edges = np.sqrt(self._r_K) * np.array([0, 0.3, 1])
        return Interpolant(smooth_part, edges, 1e-8, f"A(V) of the channel {self._channel.name}")

    def _reduced(self, std: np.ndarray) -> np.ndarray:
        return np.maximum(np.exp(self._log_precision(std)) - self._lift, 1e-12 * self._lift)

    def precision(self, V: np.ndarray) -> np.ndarray:
        """A(V)."""
        with np.errstate(divide="ignore"):
            return self._reduced(np.sqrt(V)) / np.sqrt(V) ** self._sharpness

    def information(self, V: np.ndarray) -> np.ndarray:
        """J(V) = ∫ A s ds up to s = √V."""
        s, weights = gauss_panels(np.minimum(self._log_precision.edges, np.sqrt(V)[..., None]), 12)
        return (self._reduced(s) * s ** (1 - self._sharpness) * weights).sum(axis=-1)

    def _mean_over_lambda(self, column: int) -> float:
        z, weights = normal_panels(self._channel._law.profile_cuts / np.sqrt(self._r_K), 7.5, 32)
        return float(self._channel._law.profile(np.sqrt(self._r_K) * z)[column] @ (weights + 1e-300))

    @cached_property
    def entropy(self) -> float:
        """The entropy of y given λ."""
        return self._mean_over_lambda(2)

    def error(self, V: float) -> float:
        """(9): the variance of y given the estimate ω, averaged over ω."""
        if V == 0:
            return self._mean_over_lambda(1)
        omega, weights = self._estimates(self._channel._law.profile_cuts, np.sqrt(V))
        return float(self._channel.moments(omega, V)[1] @ (weights + 1e-300))

    def misclassification(self, V: float) -> float:
        """The mass of all labels but the most probable one, averaged over ω."""
        channel, spread = self._channel, np.sqrt(max(self._r_K - V, 1e-30))

        def doubt(xi: np.ndarray) -> np.ndarray:
            mass = channel.evidence(np.asarray(channel.labels), spread * xi[..., None], V)
            return np.sort(mass)[..., :-1].sum(axis=-1) * normal_density(xi)

        cuts = np.clip(_blurred(channel._law.profile_cuts, np.sqrt(max(V, 1e-12))) / spread, -8, 8)
        return integrate(doubt, np.append(cuts, np.arange(-8, 9)), f"likelihood {channel.name}")


averages = lru_cache(maxsize=32)(ChannelAverages)
