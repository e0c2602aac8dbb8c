"""The record of a solution that users get."""

import dataclasses
import warnings
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ewnn._checks import ConvergenceWarning
from ewnn._numerics.limits import safe_log
from ewnn.model import Model
from ewnn.theory import equations
from ewnn.theory.branch import Piece, alpha_of, free_entropy, information
from ewnn.theory.curves import Points
from ewnn.theory.equations import Array

if TYPE_CHECKING:
    import pandas as pd

_TOLERANCE = 1e-6  # a solution whose equations are off by more gets a warning


@dataclasses.dataclass(frozen=True, eq=False)
class Solution:
    """A solution of the replica equations. Each field has the shape of α: a number, or an array.

    Attributes
    ----------
    alpha
        n/d².
    phase
        "universal" for a solution of (89), "specialisation" for one of (102). In the unified theory,
        "universal" where qw is 0.
    mmse
        r_K - q_K, the mean-square error on λ. Figure 1 plots this.
    generalisation_error
        The Bayes-optimal mean-square error on y, (9): mmse + Δ for Gaussian noise.
    qw
        The overlap q_W of the inner weights with the teacher's, as a mean over the units.
    qw_hat
        Its conjugate, likewise.
    q2
        The second-order overlap, which includes γ (E v)².
    q2_hat
        Its conjugate.
    free_entropy
        Per sample, (85) or (98).
    mutual_information
        Per weight, in nats, (86) or (100). Noise-free labels can make it infinite.
    stable
        Whether it is a local minimum of the information.
    Q
        The overlap of the units with each read-out in ``model.readout.values``, along one more axis. In the
        paper's theory all equal qw.
    """

    alpha: float | Array
    phase: str | Array
    mmse: float | Array
    generalisation_error: float | Array
    qw: float | Array
    qw_hat: float | Array
    q2: float | Array
    q2_hat: float | Array
    free_entropy: float | Array
    mutual_information: float | Array
    stable: bool | Array
    Q: Array

    def to_frame(self) -> "pd.DataFrame":
        """A pandas table with a row for each α, and every field but Q."""
        import pandas as pd

        return pd.DataFrame({name: np.ravel(value) for name, value in vars(self).items() if name != "Q"})


class Found(NamedTuple):
    """A solution for each α, and which of some pieces it lies on."""

    points: Points
    pieces: list[Piece]
    on_piece: Array


def describe(model: Model, found: Found, alpha: Array) -> Solution:
    """The record of these solutions, in the shape of `alpha`."""
    points, flat = found.points, alpha.ravel()
    universal, stable = np.zeros(flat.shape, bool), np.zeros(flat.shape, bool)
    Q, search_error = np.zeros((flat.size, model.readout.values.size)), np.zeros(flat.shape)
    for i in np.unique(found.on_piece):
        piece, here = found.pieces[i], found.on_piece == i
        own = points.take(here)
        universal[here] = piece.curve.is_universal(own)
        stable[here] = piece.rising & piece.curve.is_stable(own)
        Q[here], search_error[here] = piece.curve.overlap_by_readout(own)
    _warn_if_unsolved(model, points, flat, search_error)

    I = information(model, points, flat)
    entropy = model.prior.entropy
    fields = dict(
        alpha=flat,
        phase=np.where(universal, "universal", "specialisation"),
        mmse=points.V,
        generalisation_error=model.channel.error(points.V, model.r_K),
        qw=points.qw,
        qw_hat=points.qw_hat,
        q2=model.r2 - points.m,
        q2_hat=equations.matrix_snr(model.activation, points.B),
        free_entropy=free_entropy(model, points, flat),
        # The terms of I may round to just above the entropy, which it approaches from below.
        mutual_information=np.where(np.isclose(I, entropy, rtol=1e-15, atol=0), np.minimum(I, entropy), I),
        stable=stable,
    )
    shaped = {
        name: value.reshape(alpha.shape) if alpha.ndim else value.item() for name, value in fields.items()
    }
    return Solution(**shaped, Q=Q.reshape(*alpha.shape, Q.shape[1]))


def describe_piece(piece: Piece, alpha: Array) -> Solution:
    """The solutions that one piece holds at these α."""
    found = Found(piece.at(alpha.ravel()), [piece], np.zeros(alpha.size, int))
    return describe(piece.model, found, alpha)


def _warn_if_unsolved(model: Model, points: Points, alpha: Array, search_error: Array) -> None:
    misfit = np.maximum(search_error, np.abs(safe_log(alpha_of(model, points)) - safe_log(alpha)))
    ordinary = (points.B > 1e-200) & (points.B < 1e280)  # beyond, B stands for no data or for no error
    if (failed := ordinary & ~(misfit <= _TOLERANCE)).any():
        warnings.warn(
            f"the solver did not converge at {failed.sum()} values of alpha, from {alpha[failed].min():.6g} "
            f"to {alpha[failed].max():.6g}: its equations are off by up to {misfit[failed].max():.0e}",
            ConvergenceWarning,
            stacklevel=4,
        )
