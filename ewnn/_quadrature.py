"""Gauss quadrature in panels, and adaptive Chebyshev panels that find a function's kinks."""

import warnings
from collections.abc import Callable
from functools import cache

import numpy as np
from numba import njit
from numpy.polynomial import chebyshev, legendre
from numpy.typing import ArrayLike

from ewnn._checks import ConvergenceWarning

Function = Callable[[np.ndarray], np.ndarray]

_MAX_PANELS = 4000
_OPEN_NODES = chebyshev.chebpts1(17)  # never at a panel's end, where a formula may be 0/0
_CLOSED_NODES = chebyshev.chebpts2(17)  # with the ends, so that no kink hides next to one
_OPEN_FIT = np.linalg.inv(chebyshev.chebvander(_OPEN_NODES, 16)).T
_CLOSED_FIT = np.linalg.inv(chebyshev.chebvander(_CLOSED_NODES, 16)).T
# Takes a series on [-1, 1] to that of its mean over [-1, t].
_TO_MEAN = (
    chebyshev.chebval(_OPEN_NODES, chebyshev.chebint(np.eye(17), lbnd=-1)) / (_OPEN_NODES + 1) @ _OPEN_FIT
)
_legendre = cache(legendre.leggauss)


def normal_density(z: np.ndarray) -> np.ndarray:
    """The standard normal density."""
    return np.exp(-0.5 * z * z) / np.sqrt(2 * np.pi)


def _spread(nodes: np.ndarray, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return left[..., None] * ((1 - nodes) / 2) + right[..., None] * ((1 + nodes) / 2)  # exact at both ends


def gauss_panels(edges: ArrayLike, order: int = 16) -> tuple[np.ndarray, np.ndarray]:
    """Gauss-Legendre nodes and weights on the panels between `edges` (sorted along the last axis)."""
    edges = np.asarray(edges, dtype=float)
    nodes, weights = _legendre(order)
    shape = (*edges.shape[:-1], (edges.shape[-1] - 1) * order)
    points = _spread(nodes, edges[..., :-1], edges[..., 1:])
    return points.reshape(shape), (np.diff(edges)[..., None] / 2 * weights).reshape(shape)


def normal_panels(cuts: ArrayLike, reach: float = 9.0, order: int = 16) -> tuple[np.ndarray, np.ndarray]:
    """Nodes and weights for a standard normal, with panels split at `cuts`; one rule per row of cuts."""
    cuts = np.asarray(cuts, dtype=float)
    # Cuts out of reach are moved to the end of their row, and dropped where every row has them.
    cuts = np.sort(np.where(np.abs(cuts) < reach, cuts, reach))
    cuts = cuts[..., : np.max(np.sum(cuts < reach, axis=-1), initial=0)]
    grid = np.linspace(-reach, reach, int(np.ceil(reach * order / 24)) + 1)
    grid = np.broadcast_to(grid, (*cuts.shape[:-1], grid.size))
    z, weights = gauss_panels(np.sort(np.concatenate([grid, cuts], axis=-1)), order)
    return z, weights * normal_density(z)


def _misfit(coefficients: np.ndarray) -> np.ndarray:
    return np.abs(coefficients[..., -3:]).max(axis=-1)


def find_cuts(function: Function, edges: ArrayLike, tolerance: Function, what: str) -> np.ndarray:
    """The few points, ends included, between which `function` is a polynomial to within `tolerance(x)`.

    Panels are halved until they fit, then joined again while they still do. That leaves a cut at each
    kink and jump, and a handful around each sharp turn.
    """

    def fits(left: np.ndarray, right: np.ndarray) -> np.ndarray:
        x = _spread(_CLOSED_NODES, left, right)
        values = function(x)
        # Rounding, of the values and of x itself, sets a floor.
        floor = 4e-15 * np.abs(values).max(-1) + 1e-15 * np.abs(left) * np.ptp(values, -1) / (right - left)
        return _misfit(values @ _CLOSED_FIT) <= tolerance(x).min(axis=-1) + floor

    edges = np.unique(edges)
    left, right, found = edges[:-1], edges[1:], [edges]
    while left.size:
        rough = ~fits(left, right) & (right - left > 1e-14 * (1 + np.abs(left)))
        middle = (left + right)[rough] / 2
        left, right = np.append(left[rough], middle), np.append(middle, right[rough])
        found.append(middle)
        if left.size > _MAX_PANELS:
            raise ValueError(
                f"{what} is too rough to integrate: is it random, in float32, or of infinite variance?"
            )
    edges = np.unique(np.concatenate(found))
    kept = [0]
    while kept[-1] < edges.size - 1:
        ahead = edges[kept[-1] + 1 : kept[-1] + 200]
        joined = np.append(fits(np.full_like(ahead, edges[kept[-1]]), ahead), False)
        kept.append(kept[-1] + max(1, int(np.argmin(joined))))
    cuts = edges[kept]
    return cuts[np.append(True, np.diff(cuts) > 1e-12 * (1 + np.abs(cuts[1:])))]


def integrate(function: Function, edges: ArrayLike, what: str) -> float:
    """The integral over the span of `edges`, to about ten digits, whatever kinks and jumps lie in it."""
    edges = np.unique(edges)
    x, weights = gauss_panels(edges, 8)
    size = np.abs(function(x)).max()
    x, weights = gauss_panels(find_cuts(function, edges, lambda x: np.full_like(x, 1e-10 * size), what))
    return float(function(x) @ weights)


@njit(cache=True)
def _clenshaw(edges: np.ndarray, coefficients: np.ndarray, x: np.ndarray) -> np.ndarray:
    values = np.empty(x.size)
    for i in range(x.size):
        point = min(max(x[i], edges[0]), edges[-1])
        panel = min(np.searchsorted(edges, point, side="right"), edges.size - 1) - 1
        t = 2 * (point - edges[panel]) / (edges[panel + 1] - edges[panel]) - 1
        last, before = 0.0, 0.0
        for degree in range(coefficients.shape[1] - 1, 0, -1):
            last, before = coefficients[panel, degree] + 2 * t * last - before, last
        values[i] = coefficients[panel, 0] + t * last - before
    return values


class Interpolant:
    """A costly function as Chebyshev panels, halved until they fit. It is constant beyond its ends.

    If `closed`, the function is evaluated at the panels' ends too, so that they join without a step.
    """

    def __init__(
        self, function: Function, edges: ArrayLike, tolerance: float, what: str, *, closed: bool = False
    ) -> None:
        nodes, to_series = (_CLOSED_NODES, _CLOSED_FIT) if closed else (_OPEN_NODES, _OPEN_FIT)
        edges = np.asarray(edges, dtype=float)
        left, right = edges[:-1], edges[1:]
        starts, pieces = [], []
        for depth in range(11):
            fit = function(_spread(nodes, left, right).ravel()).reshape(left.size, -1) @ to_series
            misfit = _misfit(fit)
            done = (misfit <= tolerance) | (depth == 10) | (left.size > 16 * edges.size)
            starts.append(left[done])
            pieces.append(fit[done])
            if done.all():
                break
            middle = (left + right)[~done] / 2
            left, right = np.append(left[~done], middle), np.append(middle, right[~done])
        if not misfit.max() <= 1000 * tolerance:
            message = f"{what} is only accurate to about {misfit.max():.0e}"
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        order = np.argsort(np.concatenate(starts))
        self.edges = np.append(np.concatenate(starts)[order], edges[-1])
        self._values = np.concatenate(pieces)[order]
        widths = np.diff(self.edges)
        self._slopes = np.ascontiguousarray(chebyshev.chebder(self._values, axis=1) * 2 / widths[:, None])
        self._means = self._values @ _TO_MEAN
        self._areas = np.append(0, np.cumsum(widths * self._means.sum(axis=1)))

    def _sum(self, series: np.ndarray, x: np.ndarray) -> np.ndarray:
        return _clenshaw(self.edges, series, np.array(x, dtype=float).ravel()).reshape(np.shape(x))

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return self._sum(self._values, x)

    def slope(self, x: np.ndarray) -> np.ndarray:
        """The derivative."""
        return self._sum(self._slopes, x)

    def integral(self, x: np.ndarray) -> np.ndarray:
        """The integral from the lower end up to x. As a length times a mean, it is accurate however short."""
        panel = np.searchsorted(self.edges, x, side="right") - 1
        mean = np.where(x < self.edges[-1], self._sum(self._means, x), self._values[-1].sum())
        return self._areas[panel] + (x - self.edges[panel]) * mean
