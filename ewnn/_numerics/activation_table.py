"""An activation and its slope as a float32 table, which makes every activation equally fast."""

import numpy as np

from ewnn._numerics.compiling import kernel
from ewnn._numerics.quadrature import Function

CELLS = 256  # of the table, per unit of the pre-activation
_EDGE = 12 * CELLS  # beyond it, the last cell's lines go on


def tabulate(sigma: Function, width: float) -> np.ndarray:
    """σ, and its mean slope within `width`, as a straight line on each cell."""
    width = max(width, 0.5 / CELLS)
    z = np.arange(-_EDGE, _EDGE + 1) / CELLS
    value = sigma(z)
    slope = (sigma(z + width) - sigma(z - width)) / (2 * width)
    return np.column_stack([value[:-1], np.diff(value), slope[:-1], np.diff(slope)]).astype(np.float32)


@np.errstate(all="ignore")  # a trajectory may diverge
def _activate_in_numpy(
    table: np.ndarray, h: np.ndarray, v: np.ndarray, hidden: np.ndarray | None
) -> np.ndarray:
    start = np.floor(np.fmin(np.fmax(h, -_EDGE), _EDGE - 1))  # NaN too must land in the table
    lines = table.take(start.astype(np.intp) + _EDGE, axis=0)
    offset = h - start
    value = lines[..., 0] + offset * lines[..., 1]
    h[:] = lines[..., 2] + offset * lines[..., 3]
    if hidden is not None:
        hidden[:] = value
    return v @ value


@kernel(otherwise=_activate_in_numpy, nogil=True, fastmath={"contract", "reassoc"})
def activate(table: np.ndarray, h: np.ndarray, v: np.ndarray, hidden: np.ndarray | None) -> np.ndarray:
    """Return v·σ(h) for pre-activations of shape (k, samples), in cells, and leave σ′(h) in their place.

    If `hidden` is an array, σ(h) is written to it.
    """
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
            value = table[cell, 0] + offset * table[cell, 1]
            lam[p] += weight * value
            row[p] = table[cell, 2] + offset * table[cell, 3]
            if hidden is not None:
                hidden[i, p] = value
    return lam
