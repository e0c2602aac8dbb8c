"""The record of a solution that users get."""

import dataclasses
from typing import TYPE_CHECKING

import numpy as np

from ewnn.model import Model
from ewnn.theory import equations
from ewnn.theory.contest import Found
from ewnn.theory.equations import Array

if TYPE_CHECKING:
    import pandas as pd


@dataclasses.dataclass(frozen=True, eq=False)
class Solution:
    """A solution of the replica equations. Each field but `theory` has the shape of α.

    Attributes
    ----------
    alpha
        n/d².
    phase
        "universal" for a solution of (89), "specialisation" for one of (102). The unified theory has one
        system, whose solution counts as specialised beyond `transition`; a smaller overlap can come sooner.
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
    theory
        The theory that was used: "paper", "unified" or "universal".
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
    theory: str

    def to_frame(self) -> "pd.DataFrame":
        """A pandas table with a row for each α, and every field but Q."""
        import pandas as pd

        columns = {name: np.ravel(value) for name, value in vars(self).items() if name not in ("Q", "theory")}
        return pd.DataFrame(columns).assign(theory=self.theory)


def describe(model: Model, theory: str, found: Found, alpha: Array) -> Solution:
    """The record of these solutions, in the shape of `alpha`. Each must pass its theory's equations."""
    points, flat = found.points, alpha.ravel()
    universal, stable = np.zeros(flat.shape, bool), np.zeros(flat.shape, bool)
    Q, misfit = np.zeros((flat.size, model.readout.values.size)), np.zeros(flat.shape)
    for i in np.unique(found.on_piece):
        piece, here = found.pieces[i], found.on_piece == i
        own = points.take(here)
        universal[here] = piece.curve.is_universal(model, own)
        stable[here] = piece.rising & piece.curve.is_stable(own)
        with np.errstate(invalid="ignore", over="ignore"):  # at the infinite B that is excused below
            Q[here], misfit[here] = piece.curve.put_back(model, flat[here], own)

    accuracy = np.array([piece.curve.accuracy for piece in found.pieces])[found.on_piece]
    extreme = (points.B < 1e-200) | (points.B > 1e280)  # there B stands for no data, or for no error
    if (failed := ~(extreme | (misfit <= accuracy))).any():
        raise ValueError(
            f"the {theory} theory's solver did not converge for {model} at {failed.sum()} values of alpha, "
            f"from {flat[failed].min():.6g} to {flat[failed].max():.6g}: its equations are off by up to "
            f"{misfit[failed].max():.0e}"
        )

    I = equations.information(model, flat, points.V, points.cost)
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
        free_entropy=equations.free_entropy(model, flat, points.V, points.cost),
        # The terms of I may round to just above the entropy, which it approaches from below.
        mutual_information=np.where(np.isclose(I, entropy, rtol=1e-15, atol=0), np.minimum(I, entropy), I),
        stable=stable,
    )
    shaped = {
        name: value.reshape(alpha.shape) if alpha.ndim else value.item() for name, value in fields.items()
    }
    return Solution(**shaped, Q=Q.reshape(*alpha.shape, Q.shape[1]), theory=theory)
