"""What a theory is: curves of solutions, and a contest among them at each α (Results 3.1 and 3.2)."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ewnn.model import Model
from ewnn.theory.branch import Piece, pieces
from ewnn.theory.curves import Curve, Points
from ewnn.theory.equations import Array, free_entropy, information


class Contest(NamedTuple):
    """The curves whose solutions compete. The one of least information wins, and on a tie the earlier one."""

    curves: tuple[type[Curve], ...]
    informed: bool = False  # if so, the largest overlap wins, as for a chain that starts at the teacher


class Theory(NamedTuple):
    """A contest for each `phase` that `solve` may be asked for, and the theory's own α_sp."""

    phases: dict[str, Contest]
    transition: Callable[[Model], float]


class Found(NamedTuple):
    """A solution for each α, and which of some pieces it lies on."""

    points: Points
    pieces: list[Piece]
    on_piece: Array


def choose(model: Model, alpha: Array, contest: Contest, d: int | None = None) -> Found:
    """The winner of a contest at each α. Falling pieces are left out; an unstable q_W = 0 just loses."""
    entrants = [piece for kind in contest.curves for piece in pieces(kind, model, d) if piece.rising]

    # A row for each entrant, and a column for each α. NaN stands for no solution, and never wins.
    fields = np.full((len(Points._fields), len(entrants), alpha.size), np.nan)
    I, f = np.full((2, len(entrants), alpha.size), np.nan)
    for row, piece in enumerate(entrants):
        if (covered := piece.covers(alpha)).any():
            points = piece.at(alpha[covered])
            fields[:, row, covered] = points
            I[row, covered] = information(model, alpha[covered], points.V, points.cost)
            f[row, covered] = free_entropy(model, alpha[covered], points.V, points.cost)
    entries = Points(*fields)

    # Where noise-free labels make every I infinite, the free entropy still tells the solutions apart.
    score = np.where(np.isinf(np.fmin.reduce(I)), -f, I)
    if contest.informed:
        score[entries.qw_hat < np.fmax.reduce(entries.qw_hat)] = np.nan
    winner = np.argsort(score, axis=0, kind="stable")[0]
    return Found(Points(*fields[:, winner, np.arange(alpha.size)]), entrants, winner)
