"""What pictures of the theory are drawn from: whole branches, and the potential in q_W."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from ewnn import _checks
from ewnn.model import Model
from ewnn.theory.branch import at_overlap, information, pieces
from ewnn.theory.curves import LOG_MAX, SpecialisedCurve, UnalignedCurve, UniversalCurve, curve
from ewnn.theory.roots import find_root, safe_log
from ewnn.theory.solution import ALPHA_MAX, describe_piece

if TYPE_CHECKING:
    import pandas as pd


def branches(model: Model, *, alpha_max: float = 10) -> "pd.DataFrame":
    """Every solution of (89) and (102) for α up to `alpha_max`, finely enough to draw.

    The columns are the fields of `Solution`, and `piece`, which numbers the stretches that are one line
    of one stability. The rows follow each curve, so that α falls along an unstable piece with q_W > 0.
    """
    import pandas as pd

    alpha_max = _checks.number("alpha_max", alpha_max, low=1e-6, high=ALPHA_MAX)
    # q_W = 0 loses its stability where the aligned curve sets out from it.
    starts = [piece.alpha[np.argmin(piece.t)] for piece in pieces(SpecialisedCurve, model)[:1]]
    grid = np.append(np.linspace(0, alpha_max, 201), np.outer(starts, [1 - 1e-8, 1 + 1e-8]))
    frames = []
    for kind in (UniversalCurve, UnalignedCurve, SpecialisedCurve):
        for piece in pieces(kind, model):
            # The curve's own nodes crowd toward its turning points, where an even grid would cut corners.
            nodes = piece.alpha[(piece.alpha <= alpha_max) & (piece.alpha > 1e-4 * alpha_max)]
            apart = np.diff(nodes, prepend=-np.inf) > 1e-7 * nodes
            alpha = np.union1d(grid[grid <= alpha_max], np.append(nodes[apart], nodes[-1:]))
            alpha = alpha[piece.covers(alpha)][:: 1 if piece.rising else -1]
            if alpha.size:
                frame = describe_piece(piece, alpha).to_frame()
                frames += [part for _, part in frame.groupby("stable", sort=False)]
    return pd.concat([frame.assign(piece=index) for index, frame in enumerate(frames)], ignore_index=True)


def potential(model: Model, alpha: ArrayLike, qw: ArrayLike) -> np.ndarray:
    """The information (100) at a given overlap q_W, with q̂_W, q2 and q̂2 at their saddle point.

    Its minima in q_W are the stable solutions of (102), and its maxima the unstable ones. The arguments
    are broadcast against each other.
    """
    path = curve(SpecialisedCurve, model)
    alpha, qw = _checks.array("alpha", alpha, low=0, high=ALPHA_MAX), _checks.array("qw", qw, low=0, high=1)
    alpha, qw = np.broadcast_arrays(alpha, qw)

    def excess(log_snr: np.ndarray) -> np.ndarray:
        overlap, distance = model.prior._split(np.exp(log_snr))
        return safe_log(overlap * (1 - qw)) - safe_log(distance * qw)

    qw_hat = np.exp(find_root(excess, np.full(qw.shape, -LOG_MAX), np.full(qw.shape, 40.0)))
    qw_hat = np.select([qw == 0, qw == 1], [0, np.inf], qw_hat)
    return information(model, at_overlap(model, path, qw_hat, alpha), alpha)[()]
