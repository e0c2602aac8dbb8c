"""Chebyshev panels that are halved until they fit: to find a function's cuts, or to tabulate it."""

import numpy as np
from numpy.polynomial import chebyshev
from numpy.typing import ArrayLike

from ewnn._numerics.compiling import kernel, subroutine
from ewnn._numerics.entrywise import Entry, entries, where
from ewnn._numerics.quadrature import Function, gauss_panels, spread

_DEGREE = 16
_MAX_PANELS = 4000
_HALVINGS = 10  # of a table's panel, in search of its tolerance
_MAX_HALVINGS = 20  # around a singular point, where a last panel of a millionth of the range may stay rough
ADEQUATE = 1e4  # times the tolerance: what a table settles for where rounding or a singular point stops it
_OPEN_NODES = chebyshev.chebpts1(_DEGREE + 1)  # never at a panel's end, where a formula may be 0/0
_CLOSED_NODES = chebyshev.chebpts2(_DEGREE + 1)  # with the ends, so that no kink hides next to one
# These take the values at the nodes to the coefficients of the series.
_OPEN_FIT = np.linalg.inv(chebyshev.chebvander(_OPEN_NODES, _DEGREE)).T
_CLOSED_FIT = np.linalg.inv(chebyshev.chebvander(_CLOSED_NODES, _DEGREE)).T
# This takes a series on [-1, 1] to that of its mean over [-1, t].
_INTEGRALS = chebyshev.chebval(_OPEN_NODES, chebyshev.chebint(np.eye(_DEGREE + 1), lbnd=-1))
_TO_MEAN = _INTEGRALS / (_OPEN_NODES + 1) @ _OPEN_FIT


def _misfit(coefficients: np.ndarray) -> np.ndarray:
    """The size of a series' last terms, which estimates its error."""
    return np.abs(coefficients[..., -3:]).max(axis=-1)


def _halves(left: np.ndarray, right: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    middle = (left + right) / 2
    return np.append(left, middle), np.append(middle, right)


def find_cuts(function: Function, edges: ArrayLike, tolerance: Function, what: str) -> np.ndarray:
    """The few points, ends included, between which `function` is a polynomial to within `tolerance(x)`.

    Panels are halved until they fit, then joined again while they still do. That leaves a cut at each
    kink and jump, and a handful around each sharp turn.
    """

    def fits(left: np.ndarray, right: np.ndarray) -> np.ndarray:
        x = spread(_CLOSED_NODES, left, right)
        values = function(x)
        rounding_of_values = 4e-15 * np.abs(values).max(axis=-1)
        rounding_of_x = 1e-15 * np.abs(left) * np.ptp(values, axis=-1) / (right - left)
        allowed = tolerance(x).min(axis=-1) + (rounding_of_values + rounding_of_x)
        return _misfit(values @ _CLOSED_FIT) <= allowed

    edges = np.unique(edges)
    left, right = edges[:-1], edges[1:]
    while left.size:
        rough = ~fits(left, right) & (right - left > 1e-14 * (1 + np.abs(left)))
        left, right = _halves(left[rough], right[rough])
        edges = np.union1d(edges, left)
        if left.size > _MAX_PANELS:
            raise ValueError(
                f"{what} is too rough to integrate: is it random, in float32, or of infinite variance?"
            )

    kept = [0]
    while kept[-1] < edges.size - 1:
        ahead = edges[kept[-1] + 1 : kept[-1] + 200]
        joinable = fits(np.full_like(ahead, edges[kept[-1]]), ahead)
        first_failure = int(np.argmin(np.append(joinable, False)))
        kept.append(kept[-1] + max(1, first_failure))
    cuts = edges[kept]
    distinct = np.diff(cuts) > 1e-12 * (1 + np.abs(cuts[1:]))
    return cuts[np.append(True, distinct)]


def integrate(function: Function, edges: ArrayLike, what: str) -> float:
    """The integral over the span of `edges`, to about ten digits, whatever kinks and jumps lie in it."""
    edges = np.unique(edges)
    size = np.abs(function(gauss_panels(edges, 8)[0])).max()
    x, weights = gauss_panels(find_cuts(function, edges, lambda x: np.full_like(x, 1e-10 * size), what))
    return float(function(x) @ weights)


@subroutine(otherwise=lambda edges, x: edges[1:-1].searchsorted(x, side="right"))
def _panel_of(edges: np.ndarray, x: Entry) -> Entry:
    """By bisection, which compiles much faster than np.searchsorted."""
    panel, beyond = 0, len(edges) - 1
    while beyond - panel > 1:
        middle = (panel + beyond) // 2
        if edges[middle] <= x:
            panel = middle
        else:
            beyond = middle
    return panel


@kernel(fastmath={"contract"}, _nrt=False)
def _clenshaw(edges: np.ndarray, series: np.ndarray, x: np.ndarray) -> None:
    """Replace each x by the sum of its panel's series there. `series` has a row for each degree."""
    for i in entries(len(x)):
        point = where(x[i] < edges[0], edges[0], where(x[i] > edges[-1], edges[-1], x[i]))
        panel = _panel_of(edges, point)
        t = 2 * (point - edges[panel]) / (edges[panel + 1] - edges[panel]) - 1
        twice = 2 * t
        last = before = 0.0
        for degree in range(len(series) - 1, 0, -1):
            last, before = series[degree][panel] - before + twice * last, last
        x[i] = series[0][panel] - before + t * last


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
        for halvings in range(_MAX_HALVINGS + 1):
            series = function(spread(nodes, left, right).ravel()).reshape(left.size, -1) @ to_series
            misfit = _misfit(series)
            crowded = left.size > 16 * edges.size  # halving does not help: the function is rough everywhere
            allowed = ADEQUATE * tolerance if crowded or halvings >= _HALVINGS else tolerance
            done = (misfit <= allowed) | (halvings == _MAX_HALVINGS)
            if not np.isfinite(misfit).all() or np.sum(misfit > allowed) > 16 * edges.size:
                raise ValueError(
                    f"{what} is too rough to tabulate: its table is only accurate to {misfit.max():.0e}"
                )
            starts.append(left[done])
            pieces.append(series[done])
            if done.all():
                break
            left, right = _halves(left[~done], right[~done])

        order = np.argsort(np.concatenate(starts))
        self.edges = np.append(np.concatenate(starts)[order], edges[-1])
        widths = np.diff(self.edges)
        values = np.concatenate(pieces)[order]
        self._values = values.T.copy()
        self._slopes = chebyshev.chebder(self._values).copy() * 2 / widths
        self._means = (values @ _TO_MEAN).T.copy()
        self._areas = np.append(0, np.cumsum(widths * self._means.sum(axis=0)))

    def _sum(self, series: np.ndarray, x: np.ndarray) -> np.ndarray:
        values = np.array(x, dtype=float, order="C")
        _clenshaw(self.edges, series, values.reshape(-1))
        return values

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return self._sum(self._values, x)

    def slope(self, x: np.ndarray) -> np.ndarray:
        """The derivative."""
        return self._sum(self._slopes, x)

    def integral(self, x: np.ndarray) -> np.ndarray:
        """The integral from the lower end up to x. As a length times a mean, it is accurate however short."""
        panel = np.searchsorted(self.edges, x, side="right") - 1
        mean = np.where(x < self.edges[-1], self._sum(self._means, x), self._values[:, -1].sum())
        return self._areas[panel] + (x - self.edges[panel]) * mean
