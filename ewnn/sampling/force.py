"""The gradient that steers Hamiltonian Monte Carlo, in float32.

It need not be exact: any force that depends on the weights alone gives a reversible trajectory that keeps
volume, and the accept step uses the exact energy. So σ is read from a table, which makes every activation
equally fast, and its slope is averaged over the width of a step, which keeps kinks from spoiling the energy.
"""

import numpy as np

from ewnn._numerics.compiling import kernel
from ewnn.model import Data, Model

_CELLS = 256  # of the table, per unit of the pre-activation
_EDGE = 12 * _CELLS  # beyond it, the last cell's lines go on
_BLOCK = 2**18  # inputs and pre-activations handled at a time, so that both products find them in the cache


@kernel(nogil=True, fastmath={"contract", "reassoc"})
def _activate(table: np.ndarray, h: np.ndarray, v: np.ndarray) -> np.ndarray:
    """Return v·σ(h) for pre-activations of shape (k, samples), in cells, and leave σ′(h) in their place."""
    lam = np.zeros(h.shape[1], np.float32)
    cells = np.empty(h.shape[1], np.uint32)
    low, high = np.float32(-_EDGE), np.float32(_EDGE - 1)
    for i in range(h.shape[0]):
        row, weight = h[i], v[i]
        for p in range(row.size):  # a loop of its own, since it vectorises and the look-up does not
            inside = row[p] if row[p] > low else low  # NaN too must land in the table
            start = np.floor(inside if inside < high else high)
            row[p] -= start
            cells[p] = np.int32(start - low)
        for p in range(row.size):
            cell, offset = cells[p], row[p]
            lam[p] += weight * (table[cell, 0] + offset * table[cell, 1])
            row[p] = table[cell, 2] + offset * table[cell, 3]
    return lam


class Gradient:
    """The gradient in W of -ln(prior × likelihood), for Gaussian weights and fixed read-outs v."""

    def __init__(self, model: Model, data: Data, v: np.ndarray) -> None:
        self.model = model
        self.X = np.ascontiguousarray(data.X, dtype=np.float32)
        self.y = data.y
        self.v = (v / np.sqrt(v.size)).astype(np.float32)

    def table(self, width: float) -> np.ndarray:
        """σ, and its mean slope within `width`, as a straight line on each cell."""
        sigma = self.model.activation
        width = max(width, 0.5 / _CELLS)
        z = np.arange(-_EDGE, _EDGE + 1) / _CELLS
        value = sigma(z)
        slope = (sigma(z + width) - sigma(z - width)) / (2 * width)
        return np.column_stack([value[:-1], np.diff(value), slope[:-1], np.diff(slope)]).astype(np.float32)

    def __call__(self, W: np.ndarray, table: np.ndarray) -> np.ndarray:
        k, d = W.shape
        scaled = (W * (_CELLS / np.sqrt(d))).astype(np.float32)
        total = np.zeros((k, d))  # the sum over the samples of score × σ′(h) xᵀ
        rows = max(_BLOCK // (k + d), 256)
        for start in range(0, self.y.size, rows):
            x, y = self.X[start : start + rows], self.y[start : start + rows]
            h = scaled @ x.T
            lam = _activate(table, h, self.v)  # h now holds σ′(h)
            score, _ = self.model.channel.denoise(y, lam, 0.0)
            h *= score.astype(np.float32)
            total += h @ x
        return W - self.v[:, None] * total / np.sqrt(d)
