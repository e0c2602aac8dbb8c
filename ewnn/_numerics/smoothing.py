"""A function of a pre-activation that is known only up to normal noise, as float32 tables.

For the noise variance 1 - q, a table holds f(ĥ) = E function(ĥ + √(1 - q) u), its first two derivatives,
and the variance w(ĥ) about f.
"""

import numpy as np

from ewnn._numerics.compiling import kernel
from ewnn._numerics.quadrature import Function

Array = np.ndarray

CELLS = 64  # of a table, per unit of ĥ
REACH = 8  # beyond it, the last cell's parabola goes on
_LEVELS = 64  # of the noise's standard deviation, from 0 to 1
_EDGE = REACH * CELLS
_BLOCK = 256  # samples whose temporaries fit in the fastest cache
_VARIANCES = np.linspace(0, 1, _LEVELS + 1) ** 2


class Smoothing:
    """The tables of one function, at every level of noise."""

    def __init__(self, function: Function) -> None:
        from scipy.ndimage import gaussian_filter1d

        z = np.arange(-2 * _EDGE, 2 * _EDGE + 1) / CELLS
        powers = function(z) ** np.array([[1], [2]])
        spreads = np.sqrt(_VARIANCES[1:]) * CELLS
        blurred = [gaussian_filter1d(powers, spread, truncate=REACH) for spread in spreads]
        f, squares = np.stack([powers, *blurred], axis=1)
        slope = np.gradient(f, z, axis=1)
        columns = [f, slope, np.gradient(slope, z, axis=1), np.maximum(squares - f**2, 0)]
        self._levels = np.stack(columns, axis=-1)[:, _EDGE:-_EDGE].astype(np.float32)

    def tables(self, q: Array) -> Array:
        """A table for each q, as (q, node, column)."""
        level = np.interp(1 - q, _VARIANCES, np.arange(_LEVELS + 1))
        below = np.minimum(level.astype(int), _LEVELS - 1)
        share = (level - below).astype(np.float32)[:, None, None]
        return (1 - share) * self._levels[below] + share * self._levels[below + 1]

    def means(self, q: Array, h_hat: Array) -> Array:
        """f(ĥ) in float64, for ĥ as (unit, sample) and within the REACH."""
        f = self.tables(q)[..., 0].ravel()
        position = np.clip(h_hat * CELLS + _EDGE, 0, 2 * _EDGE)
        below = np.minimum(position.astype(int), 2 * _EDGE - 1)
        share = position - below
        below += (2 * _EDGE + 1) * np.arange(q.size)[:, None]
        return (1 - share) * f[below] + share * f[below + 1]


@np.errstate(all="ignore")  # the iteration may diverge
def _look_up_in_numpy(tables: Array, h: Array, miss: Array, last: Array, v: Array) -> tuple[Array, Array]:
    h_hat = h - miss[:, None] * last
    node = np.rint(np.fmin(np.fmax(h_hat * CELLS, -_EDGE), _EDGE))  # NaN too must land in the table
    offset = h_hat - node / CELLS
    f, slope, bend, w = np.moveaxis(tables[np.arange(v.size)[:, None], node.astype(np.intp) + _EDGE], 2, 0)
    h[:] = v[:, None] * (slope + offset * bend)
    return v @ (f + offset * (slope + offset * bend / 2)), v**2 @ w


@kernel(otherwise=_look_up_in_numpy, nogil=True, fastmath={"contract", "reassoc"})
def look_up(tables: Array, h: Array, miss: Array, last: Array, v: Array) -> tuple[Array, Array]:
    """At ĥ = h - miss × last, as (unit, sample): return v·f(ĥ) and v²·w(ĥ), and leave v f′(ĥ) in h."""
    mean, variance = np.zeros(h.shape[1], np.float32), np.zeros(h.shape[1], np.float32)
    nodes, entries = np.empty(_BLOCK, np.uint32), np.empty(4 * _BLOCK, np.float32)
    copies = entries.view(np.complex128)  # a node's four entries as one item, which one instruction copies
    edge, cells, half = np.float32(_EDGE), np.float32(CELLS), np.float32(0.5)
    for i in range(h.shape[0]):
        table, own_miss, weight = tables[i].reshape(-1).view(np.complex128), miss[i], v[i]
        for start in range(0, h.shape[1], _BLOCK):
            # Three loops, since the first and the last vectorise and the look-up does not.
            block = slice(start, start + _BLOCK)
            row, last_row, means, variances = h[i, block], last[i, block], mean[block], variance[block]
            for p in range(row.size):
                h_hat = row[p] - own_miss * last_row[p]
                inside = h_hat * cells if h_hat * cells > -edge else -edge  # NaN too must land in the table
                node = np.rint(inside if inside < edge else edge)
                row[p] = h_hat - node / cells
                nodes[p] = np.int32(node + edge)
            for p in range(row.size):
                copies[p] = table[nodes[p]]
            for p in range(row.size):
                offset = row[p]
                slope, change = entries[4 * p + 1], offset * entries[4 * p + 2]
                means[p] += weight * (entries[4 * p] + offset * (slope + half * change))
                variances[p] += weight * weight * entries[4 * p + 3]
                row[p] = weight * (slope + change)
    return mean, variance


@np.errstate(all="ignore")
def _weigh_in_numpy(slopes: Array, scores: Array, stiffness: Array, last: Array, step: float) -> Array:
    total = slopes**2 @ stiffness
    slopes *= scores
    last += np.float32(step) * (slopes - last)
    return total


@kernel(otherwise=_weigh_in_numpy, nogil=True, fastmath={"contract", "reassoc"})
def weigh(slopes: Array, scores: Array, stiffness: Array, last: Array, step: float) -> Array:
    """Return slopes²·stiffness. Multiply the slopes by the scores, and move `last` a `step` toward them."""
    totals = np.empty(len(slopes), np.float32)
    share = np.float32(step)
    for i in range(len(slopes)):
        row, last_row, total = slopes[i], last[i], np.float32(0)
        for p in range(row.size):
            total += row[p] * row[p] * stiffness[p]
            row[p] *= scores[p]
            last_row[p] += share * (row[p] - last_row[p])
        totals[i] = total
    return totals
