"""A(V), J(V) and the errors of a user's channel, by quadrature over λ ~ N(0, r_K) and y."""

from functools import cached_property, lru_cache

import numpy as np

from ewnn._notices import if_slow
from ewnn._numerics.chebyshev import Interpolant, integrate
from ewnn._numerics.likelihood import Likelihood, Profile, weighted_sum
from ewnn._numerics.quadrature import Rule, gauss_panels, normal_density, normal_panels

_BLUR = np.array([-8, -4, -1.5, 0, 1.5, 4, 8])  # where a kink, blurred by a unit normal, varies
_AWAY = np.outer([-1, 1], 4.0 ** np.arange(2, 20)).ravel()  # from there outward, in growing steps


def _blurred(cuts: np.ndarray, std: float) -> np.ndarray:
    """Cuts for a function smoothed at this width, with no two much closer than that."""
    edges = np.unique(cuts[:, None] + std * _BLUR)
    return edges[np.unique(np.floor(edges / (1.5 * std)), return_index=True)[1]]


class ChannelTables:
    """A is tabulated against the standard deviation √V of λ, and J is its integral: A = 2 dJ/dV."""

    def __init__(self, likelihood: Likelihood, r_K: float) -> None:
        self._likelihood, self._r_K = likelihood, r_K

    def _estimates(self, edges: np.ndarray, std: float) -> Rule:
        """Nodes and weights for the student's estimate ω ~ N(0, r_K - std²)."""
        spread = np.sqrt(max(self._r_K - std**2, 1e-30))
        xi, weights = normal_panels(edges / spread, 7.5, 10)
        return spread * xi, weights

    def _fisher(self, y: float, stds: np.ndarray) -> np.ndarray:
        """E_ω (∂Z/∂ω)²/Z at one y, for each std."""
        ends = self._likelihood.support_ends(y)
        cuts = np.union1d(self._likelihood.lambda_cuts(y), ends)
        values = []
        for std in stds:
            # Where the likelihood falls to 0 along a line, the integrand grows as 1/distance.
            edges = np.union1d(_blurred(cuts, std), ends[:, None] + std * _AWAY[std * np.abs(_AWAY) < 10])
            if self._likelihood.additive:  # Z depends on y - ω alone: integrate over ω in place of y
                omega, weights = gauss_panels(edges)
            else:
                omega, weights = self._estimates(edges, std)
            u, du = normal_panels((cuts - omega[:, None]) / std, 8.0, 12)
            mass = du * self._likelihood(y, omega[:, None] + std * u)
            Z = mass.sum(axis=1)
            # Taking Z off first removes the rule's own error in E u, which 1/std would magnify.
            slope = ((mass - du * Z[:, None]) * u).sum(axis=1) / std
            values.append(slope**2 / np.maximum(Z, 1e-300) @ weights)
        return np.array(values)

    def _exact_precision(self, stds: np.ndarray) -> np.ndarray:
        """A, which is the Fisher information of y about ω."""
        if self._likelihood.additive:
            return self._fisher(0.0, stds)
        if self._likelihood.labels is not None:
            return np.sum([self._fisher(y, stds) for y in self._likelihood.labels], axis=0)
        from scipy.integrate import quad_vec

        total, error = quad_vec(self._fisher, -np.inf, np.inf, epsrel=1e-6, args=(stds,), limit=40)
        if error > 1e-4 * np.linalg.norm(total):
            raise ValueError(f"the integral over y of the {self._likelihood.what} does not converge")
        return total

    @cached_property
    def _pole(self) -> int:
        """1 if the likelihood jumps, which makes A grow like 1/std, and 0 if A stays finite."""
        coarse, fine = self._exact_precision(np.array([1e-4, 1e-5]) * np.sqrt(self._r_K))
        if not fine > 1e-12 / self._r_K:
            raise ValueError(f"{self._likelihood.what} does not depend on lam")
        return int(fine > 5 * coarse)

    @cached_property
    def _offset(self) -> float:
        """Added to A before its logarithm is taken, since A ends at 0 for a channel that is even in λ."""
        std = np.sqrt([self._r_K / 2])
        return float((self._exact_precision(std) * std**self._pole)[0])

    @cached_property
    def _table(self) -> Interpolant:
        def smooth_part(stds: np.ndarray) -> np.ndarray:
            return np.log(self._exact_precision(stds) * stds**self._pole + self._offset)

        what = f"A(V) of the {self._likelihood.what}"
        with if_slow(f"tabulating {what}"):
            return Interpolant(smooth_part, np.sqrt(self._r_K) * np.array([0, 0.3, 1]), 1e-8, what)

    def _without_pole(self, std: np.ndarray) -> np.ndarray:
        return np.maximum(np.exp(self._table(std)) - self._offset, 1e-12 * self._offset)

    def precision(self, V: np.ndarray) -> np.ndarray:
        """A(V)."""
        with np.errstate(divide="ignore"):
            return self._without_pole(np.sqrt(V)) / np.sqrt(V) ** self._pole

    def information(self, V: np.ndarray) -> np.ndarray:
        """J(V), as the integral of A std over std, up to √V."""
        std, weights = gauss_panels(np.minimum(self._table.edges, np.sqrt(V)[..., None]), 12)
        return (self._without_pole(std) * std ** (1 - self._pole) * weights).sum(axis=-1)

    @cached_property
    def mean_profile(self) -> Profile:
        """The mean, the variance and the entropy of y given λ, each averaged over λ."""
        z, weights = normal_panels(self._likelihood.profile_cuts / np.sqrt(self._r_K), 7.5, 32)
        given = self._likelihood.profile(np.sqrt(self._r_K) * z)
        return Profile(*(weighted_sum(field, weights) for field in given))

    def error(self, V: float) -> float:
        """The variance of y given the estimate ω, averaged over ω."""
        if V == 0:
            return float(self.mean_profile.variance)
        std = np.sqrt(V)
        omega, weights = self._estimates(_blurred(self._likelihood.profile_cuts, std), std)
        return float(weighted_sum(self._likelihood.moments(omega, V)[1], weights))

    def misclassification(self, V: float) -> float:
        """The mass of all labels but the most probable one, averaged over ω."""
        likelihood = self._likelihood
        spread = np.sqrt(max(self._r_K - V, 1e-30))

        def doubt(xi: np.ndarray) -> np.ndarray:
            mass = likelihood.smoothed(np.asarray(likelihood.labels), spread * xi[..., None], V)[0]
            return np.sort(mass)[..., :-1].sum(axis=-1) * normal_density(xi)

        cuts = np.clip(_blurred(likelihood.profile_cuts, np.sqrt(max(V, 1e-12))) / spread, -8, 8)
        return integrate(doubt, np.append(cuts, np.arange(-8, 9)), likelihood.what)


channel_tables = lru_cache(maxsize=32)(ChannelTables)
