"""The spectrum of R′ = S + √t Z - t √γ C⁻¹, for a Wishart matrix S of mean √γ C.

Along an eigenvector of C with eigenvalue c, the resolvent at z is G_c = 1/(z - t G + t √γ/c - c a), where

    a = √γ/(1 - G̃/√γ),      G = E G_c,      G̃ = E c G_c.

So two complex numbers describe each point: a, and one of the G_c. We find a point by its *rank*, the mass of
the spectrum above it, and not by its place. The ranks at which a gap can open are known beforehand. So an
integral over the rank needs no search for the edges, and loses no bulk, however narrow or far away.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ewnn._numerics.continuation import follow
from ewnn._numerics.quadrature import Rule

Array = np.ndarray

_NODES = 200  # of the quadrature over the rank, in all


class Points(NamedTuple):
    """Points z, and what belongs to them. `G_c` has a column for each c."""

    z: Array
    a: Array
    G: Array
    G_c: Array


class ShiftedSpectrum:
    """For variances c > 0, descending, with shares p. Those that are 0 are left out, so p may sum to less."""

    def __init__(self, gamma: float, c: Array, p: Array) -> None:
        self.gamma, self.root, self.c, self.p = gamma, np.sqrt(gamma), c, p

    def rank(self, t: Array, at: Points) -> Array:
        """Im ∫ρ(x) ln(z - x) dx/π. The integral is the function of z whose derivative is G."""
        of_c = _angle_below(at.G_c) @ self.p
        of_a = self.root * at.a.imag + self.gamma * _angle_below(at.a)
        return (of_c + of_a + t * at.G.real * at.G.imag) / np.pi

    def estimate(self, at: Points) -> Array:
        """The best estimate's eigenvalue. It equals uᵀ R u - 2t Re G, but has no terms that cancel."""
        return self.root * at.a.imag / at.G.imag

    def error(self, t: float, at: Points, weights: Array) -> float:
        """mmse_S, from the points at the ranks of `quadrature`."""
        on_c = self.p * at.G_c.imag / at.G.imag[:, None]  # the share of an eigenvector that lies along each c
        from_mean = self.estimate(at)[:, None] - self.root * self.c
        from_R = 2 * t * at.G.real[:, None] + t * self.root * (1 / self.c - on_c @ (1 / self.c[:, None]))
        learnt = weights @ np.sum(on_c * from_mean**2, axis=1)  # |Ŝ - √γ C|²
        removed = weights @ np.sum(on_c * from_R**2, axis=1)  # |R - Ŝ|²
        # Pythagoras gives the error from either. One cancels at a small t and one at a large t, so we blend.
        by_signal, by_noise = 1 - learnt, t * self.p.sum() ** 2 - removed
        return (t * t * by_signal + by_noise) / (t * t + 1)

    def quadrature(self) -> Rule:
        """Over the rank. It is cut where a gap can open: below each c's own bulk, and below the γ d units."""
        cuts = np.append(0, np.cumsum(self.p))
        if self.gamma < cuts[-1] and np.abs(cuts - self.gamma).min() > 1e-7:
            cuts = np.sort(np.append(cuts, self.gamma))
        ranks, weights = [], []
        for start, width in zip(cuts[:-1], np.diff(cuts), strict=True):
            c = self.c[np.searchsorted(np.cumsum(self.p), start + width / 2)]
            share = width * max(1, c / 4)  # of the spectrum, or of the signal if that is much more
            s, ds = np.polynomial.legendre.leggauss(int(np.clip(_NODES * share, 8, 32)))
            # At an edge the place goes as the rank to the power 2/3, so the nodes crowd there.
            angle = np.pi * (s + 1) / 4
            d_rank = ds * np.sin(2 * angle)
            ranks.append(start + width * np.sin(angle) ** 2)
            weights.append(width * d_rank / d_rank.sum())
        return np.concatenate(ranks), np.concatenate(weights)

    def at_places(self, t: float, x: Array) -> Points:
        """The points just above these x."""
        probes = _Probes(self, own=np.zeros(x.size, int))

        def sideways(_t: Array, at: Points, rows: Array, _up: Array) -> Array:
            return x[rows] - at.z.real

        state = probes.come_down(t, x, np.full(x.size, np.pi / 2), sideways, lowest=1e-9 * min(np.sqrt(t), 1))
        return probes.points(np.full(x.size, t), state, np.arange(x.size))


class Quantiles:
    """The points of the real axis that have these ranks, at any t. Each t starts from the nearest earlier."""

    def __init__(self, spectrum: ShiftedSpectrum, ranks: Array) -> None:
        self.spectrum, self.ranks = spectrum, ranks
        self._probes = _Probes(spectrum, own=np.searchsorted(np.cumsum(spectrum.p), ranks))
        self._known: dict[float, tuple[Array, Array]] = {}  # by ln t: the state, and its rate of change

    def __call__(self, t: float) -> Points:
        probes, end = self._probes, np.log(t)
        if not self._known:
            first = max(end, 0.0) + 0.1  # under much noise the way down is plain, and the last step lands
            angles = np.pi * self.ranks / self.spectrum.p.sum()
            state = probes.come_down(np.exp(first), 0.0, angles, self._sideways, lowest=1e-6)
            self._known[first] = state, np.zeros_like(state)

        def improve(log_t: Array, state: Array, rows: Array) -> tuple[Array, Array, Array]:
            return probes.improve(np.exp(log_t), 0.0, state, rows, self._sideways)

        start = min(self._known, key=lambda known: abs(known - end))
        state, _ = self._known[end] = follow(improve, *self._known[start], start, end, _WHAT)
        at = probes.points(np.full(self.ranks.size, t), state, np.arange(self.ranks.size))
        # Im z is 0 only to within rounding, which would swamp the densities along the smallest c.
        return at._replace(z=at.z.real, G_c=1 / ((1 / at.G_c).real - 1j * _heights(t, at, self.spectrum.c)))

    def _sideways(self, t: Array, at: Points, rows: Array, up: Array) -> Array:
        """How far z must move along the axis, while it moves `up`, given that d(π rank) = Im(G dz)."""
        lacking = np.pi * (self.ranks[rows] - self.spectrum.rank(t, at))
        return (lacking - at.G.real * up) / at.G.imag


_WHAT = "the spectrum for this covariance and gamma"
Sideways = Callable[[Array, Points, Array, Array], Array]


class _Probes:
    """Newton's method for some points. A point's state is ln a, and ln G_c for its `own` c.

    A small c has its bulk far to the left, where z itself would keep too few digits.
    """

    def __init__(self, spectrum: ShiftedSpectrum, own: Array) -> None:
        self.spectrum, self.own_c = spectrum, spectrum.c[own]

    def points(self, t: Array, state: Array, rows: Array) -> Points:
        """What follows from the state."""
        root, c, own_c = self.spectrum.root, self.spectrum.c, self.own_c[rows]
        a, own_G = np.exp(state)
        # 1/G_c - 1/own_G = (own_c - c) (a + t √γ/(c own_c))
        G_c = 1 / (
            1 / own_G[:, None] + (own_c[:, None] - c) * (a[:, None] + np.outer(t * root / own_c, 1 / c))
        )
        G = G_c @ self.spectrum.p
        return Points(1 / own_G + t * G - t * root / own_c + own_c * a, a, G, G_c)

    def improve(
        self, t: Array, height: Array | float, state: Array, rows: Array, sideways: Sideways
    ) -> tuple[Array, Array, Array]:
        """A step toward Im z = `height`, its size, and whether G and G̃ lie below the axis, as they must."""
        gamma, c, p = self.spectrum.gamma, self.spectrum.c, self.spectrum.p
        at = self.points(t, state, rows)
        up = height - at.z.imag
        dz = sideways(t, at, rows, up) + 1j * up

        # With w = z - t G, a change of G_c is G_c² (c da - dw). Its moments make up the Jacobian.
        M0, M1, M2 = np.array([p, p * c, p * c * c]) @ (at.G_c * at.G_c).T
        G_tilde = at.G_c @ (p * c)
        misfit = G_tilde - np.sqrt(gamma) + gamma / at.a  # of the equation for a
        slope = M2 - gamma / at.a**2
        dw = (dz + t * M1 * misfit / slope) / (1 - t * M0 + t * M1 * M1 / slope)
        da = (M1 * dw - misfit) / slope
        own_G = np.exp(state[1])
        step = np.array([da / at.a, own_G * (self.own_c[rows] * da - dw)])
        # In a gap the point runs close above the axis, and a step that is small beside G can still cross it.
        across = np.abs((own_G * step[1]).imag) / (np.abs(own_G.imag) + 1e-12 * np.abs(own_G))
        size = np.maximum(np.abs(step).max(axis=0), across / 50)
        return step, size, (at.G.imag < 0) & (G_tilde.imag < 0)

    def come_down(
        self, t: float, x: Array | float, angles: Array, sideways: Sideways, lowest: float
    ) -> Array:
        """Follow the points to this height, from so far away that the whole spectrum looks like one point."""
        root, c = self.spectrum.root, self.spectrum.c
        radius = t * root / c.min() + (2 + root + 1 / root) * c.max() + 2 * np.sqrt(t)
        far = 10 * radius * np.exp(1j * angles)
        state = np.log([root / (1 - 1 / (root * (x + far))), 1 / (x + far)])

        def improve(descent: Array, state: Array, rows: Array) -> tuple[Array, Array, Array]:
            height = far.imag[rows] * np.exp(-descent)
            return self.improve(np.full(rows.size, t), height, state, rows, sideways)

        return follow(improve, state, np.zeros_like(state), 0.0, np.log(10 * radius / lowest), _WHAT)[0]


def _angle_below(u: Array) -> Array:
    """-arg u, from 0 to π. It stays continuous if a step of Newton's strays across the real axis."""
    return np.pi / 2 - np.arctan2(u.real, -u.imag)


def _heights(t: float, at: Points, c: Array) -> Array:
    """-Im 1/G_c on the real axis."""
    return t * at.G.imag[:, None] + at.a.imag[:, None] * c
