"""Backpropagation through the network (1), in float32. HMC and the trainers share it.

A gradient is two matrix products: W xᵀ on the way forward, and (κ σ′(h)) x on the way back.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ewnn._numerics.activation_table import CELLS, activate

Array = np.ndarray
Score = Callable[[Array, Array], Array]  # κ(y, λ): which way, and how hard, each label pulls its output

_BLOCK = 2**18  # inputs and pre-activations handled at a time, so that both products find them in the cache


class Pull(NamedTuple):
    """The outputs λ on some samples, and the sums over them of κ ∂λ/∂W, κ ∂λ/∂v and, for a constant b, κ."""

    lam: Array
    on_W: Array
    on_v: Array
    on_b: float


def pull(
    table: Array,
    W: Array,
    v: Array,
    X: Array,
    y: Array,
    score: Score,
    *,
    rows: Array | None = None,
    on_v: bool = False,
) -> Pull:
    """How the samples, or these `rows` of them, pull on a network whose activation is in `table`.

    The pull on v is left at 0 unless it is asked for.
    """
    k, d = W.shape
    W_in_cells = (W * (CELLS / d**0.5)).astype(np.float32, copy=False)
    readout = (v / k**0.5).astype(np.float32, copy=False)
    lam = np.empty(len(X) if rows is None else rows.size, np.float32)
    sum_W = np.zeros_like(W)
    sum_v = np.zeros_like(v)
    sum_kappa = 0.0
    size = max(_BLOCK // (k + d), 256)
    for start in range(0, lam.size, size):
        block = slice(start, start + size)
        if rows is None:
            x, labels = X[block], y[block]
        else:
            x, labels = X.take(rows[block], axis=0), y[rows[block]]
        x = x.astype(np.float32, copy=False)
        h = W_in_cells @ x.T
        hidden = np.empty_like(h) if on_v else None
        lam[block] = activate(table, h, readout, hidden)  # h now holds σ′(h)
        kappa = score(labels, lam[block]).astype(np.float32, copy=False)
        sum_kappa += float(kappa.sum())
        h *= kappa
        sum_W += h @ x
        if hidden is not None:
            sum_v += hidden @ kappa
    return Pull(lam, readout[:, None] * sum_W / d**0.5, sum_v / k**0.5, sum_kappa)
