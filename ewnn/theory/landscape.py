"""All the solutions of the paper's theory, stable or not: its branches, spinodals and potential.

The unified theory has no counterpart of these. So outside the paper's own setting, where its specialised
branch is known to be wrong, they must be asked for with ``theory="paper"``.
"""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from ewnn import _checks
from ewnn._numerics.limits import LOG_MAX, safe_log
from ewnn._numerics.roots import find_root, require_room
from ewnn.model import Model
from ewnn.theory.branch import Piece, at_qw_hat, pieces
from ewnn.theory.contest import Found
from ewnn.theory.curves import AlignedCurve, UnalignedCurve, UniversalCurve, curve
from ewnn.theory.equations import Array, information
from ewnn.theory.equilibrium import ALPHA_MAX, require_paper
from ewnn.theory.solution import Solution, describe

if TYPE_CHECKING:
    import pandas as pd


def _every_piece(model: Model) -> list[Piece]:
    return [piece for kind in (UniversalCurve, UnalignedCurve, AlignedCurve) for piece in pieces(kind, model)]


def _solutions_on(piece: Piece, alpha: Array) -> Solution:
    found = Found(piece.at(alpha.ravel()), [piece], np.zeros(alpha.size, int))
    return describe(piece.model, "paper", found, alpha)


def fixed_points(model: Model, alpha: float, *, theory: str = "auto") -> list[Solution]:
    """Every solution of (89) and (102) at one α: the universal one, then the others by increasing q_W."""
    require_paper(model, theory, "fixed_points")
    at = np.array(_checks.number("alpha", alpha, low=0, high=ALPHA_MAX))
    return [_solutions_on(piece, at) for piece in _every_piece(model) if piece.covers(at)]


def spinodals(model: Model, *, theory: str = "auto") -> Array:
    """The α at which the specialisation branch turns back, ascending. Two solutions meet at each."""
    require_paper(model, theory, "spinodals")
    turns = [piece.alpha[0 if piece.rising else -1] for piece in pieces(AlignedCurve, model)[1:]]
    return np.sort([alpha for alpha in turns if 0 < alpha < np.inf])


def branches(model: Model, *, alpha_max: float = 10, theory: str = "auto") -> "pd.DataFrame":
    """Every solution of (89) and (102) for α up to `alpha_max`, finely enough to draw.

    The columns are the fields of `Solution`, and `piece`, which numbers the stretches that are one line
    of one stability. The rows follow each curve, so that α falls along an unstable piece with q_W > 0.
    """
    import pandas as pd

    require_paper(model, theory, "branches")
    alpha_max = _checks.number("alpha_max", alpha_max, low=1e-6, high=ALPHA_MAX)
    grid = np.linspace(0, alpha_max, 201)
    # q_W = 0 loses its stability where the aligned curve sets out from it, so look at both sides of that.
    for first in pieces(AlignedCurve, model)[:1]:
        grid = np.append(grid, first.alpha[np.argmin(first.t)] * np.array([1 - 1e-8, 1 + 1e-8]))

    frames = []
    for piece in _every_piece(model):
        if (alpha := _drawn_at(piece, grid[grid <= alpha_max], alpha_max)).size:
            frame = _solutions_on(piece, alpha).to_frame()
            frames += [part for _, part in frame.groupby("stable", sort=False)]
    return pd.concat([frame.assign(piece=index) for index, frame in enumerate(frames)], ignore_index=True)


def _drawn_at(piece: Piece, grid: np.ndarray, alpha_max: float) -> np.ndarray:
    """The grid, and the piece's own nodes: they crowd at its turning points, where a grid cuts corners."""
    nodes = piece.alpha[(piece.alpha <= alpha_max) & (piece.alpha > 1e-4 * alpha_max)]
    apart = np.diff(nodes, prepend=-np.inf) > 1e-7 * nodes
    alpha = np.union1d(grid, np.append(nodes[apart], nodes[-1:]))
    return alpha[piece.covers(alpha)][:: 1 if piece.rising else -1]


def potential(model: Model, alpha: ArrayLike, qw: ArrayLike, *, theory: str = "auto") -> np.ndarray:
    """The information (100) at a given overlap q_W, with q̂_W, q2 and q̂2 at their saddle point.

    Its minima in q_W are the stable solutions of (102), and its maxima the unstable ones. The arguments
    are broadcast against each other.
    """
    require_paper(model, theory, "potential")
    path = curve(AlignedCurve, model)
    alpha = _checks.array("alpha", alpha, low=0, high=ALPHA_MAX)
    qw = _checks.array("qw", qw, low=0, high=1)
    alpha, qw = np.broadcast_arrays(alpha, qw)
    require_room(qw.size, "alpha and qw")

    def excess(log_snr: np.ndarray, qw: np.ndarray) -> np.ndarray:
        """The log-odds of the scalar channel's overlap, less those of q_W."""
        overlap, miss = model.prior.scalar_channel.overlap_and_mmse(np.exp(log_snr))
        return safe_log(overlap * (1 - qw)) - safe_log(miss * qw)

    qw_hat = np.exp(find_root(excess, np.full(qw.shape, -LOG_MAX), np.full(qw.shape, 40.0), qw))
    qw_hat = np.select([qw == 0, qw == 1], [0, np.inf], qw_hat)
    points = at_qw_hat(model, path, qw_hat, alpha)
    return information(model, alpha, points.V, points.cost)[()]
