"""Solutions of the replica equations at given α, and the choice among them (Results 3.1 and 3.2)."""

import dataclasses
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from ewnn import _checks
from ewnn.model import Model
from ewnn.theory.branch import Piece, information, pieces
from ewnn.theory.curves import SpecialisedCurve, State, UnalignedCurve, UniversalCurve, product

if TYPE_CHECKING:
    import pandas as pd

ALPHA_MAX = 1e4

# The curves that compete in each case. On a tie the earlier one wins.
_COMPETITORS: dict[str, tuple[type, ...]] = {
    "equilibrium": (UniversalCurve, SpecialisedCurve),
    "universal": (UniversalCurve,),
    "specialisation": (SpecialisedCurve, UnalignedCurve),
    "specialization": (SpecialisedCurve, UnalignedCurve),
    "informed": (UniversalCurve, SpecialisedCurve),
}


@dataclasses.dataclass(frozen=True, eq=False)
class Solution:
    """A solution of the replica equations. Each field has the shape of α: a number, or an array.

    Attributes
    ----------
    alpha
        n/d².
    phase
        "universal" for a solution of (89), "specialisation" for one of (102).
    mmse
        r_K - q_K, the mean-square error on λ. Figure 1 plots this.
    generalisation_error
        The Bayes-optimal mean-square error on y, (9): mmse + Δ for Gaussian noise.
    qw, qw_hat
        The overlap q_W of the inner weights with the teacher's, and its conjugate.
    q2, q2_hat
        The second-order overlap, which includes γ (E v)², and its conjugate.
    free_entropy
        Per sample, (85) or (98).
    mutual_information
        Per weight, in nats, (86) or (100). Noise-free labels can make it infinite.
    stable
        Whether it is a local minimum of the information.
    """

    alpha: Any
    phase: Any
    mmse: Any
    generalisation_error: Any
    qw: Any
    qw_hat: Any
    q2: Any
    q2_hat: Any
    free_entropy: Any
    mutual_information: Any
    stable: Any

    def to_frame(self) -> "pd.DataFrame":
        """A pandas table with a row for each α."""
        import pandas as pd

        return pd.DataFrame({name: np.ravel(value) for name, value in vars(self).items()})


def _free_entropy(model: Model, state: State, alpha: np.ndarray) -> np.ndarray:
    psi = model.channel.psi(state.V, model.r_K)
    cost = np.where(np.isinf(psi) | (alpha == 0), 0, state.prior_part + state.rest)
    return psi - model.gamma * cost / np.where(alpha > 0, alpha, 1)


def describe(model: Model, state: State, alpha: np.ndarray, universal: Any, stable: Any) -> Solution:
    """The public record of a state. `alpha` gives the shape."""
    flat = alpha.ravel()
    fields = dict(
        alpha=flat,
        phase=np.where(universal, "universal", "specialisation"),
        mmse=state.V,
        generalisation_error=model.channel.error(state.V, model.r_K),
        qw=state.qw,
        qw_hat=state.qw_hat,
        q2=model.r2 - state.m,
        q2_hat=product(model.activation.mu2**2, state.B),
        free_entropy=_free_entropy(model, state, flat),
        mutual_information=information(model, state, flat),
        stable=stable,
    )
    shaped = {name: np.full(flat.shape, value).reshape(alpha.shape) for name, value in fields.items()}
    return Solution(**{name: value if alpha.ndim else value.item() for name, value in shaped.items()})


def _is_stable(piece: Piece, state: State) -> np.ndarray:
    if type(piece.curve) is not UnalignedCurve:
        return np.full(state.B.shape, piece.rising)
    # Linearised at q_W = 0, (102) multiplies q_W by q̂2/(γ (1 + q̂2)).
    return piece.rising & (1 - state.m <= piece.model.gamma)


def describe_piece(piece: Piece, alpha: np.ndarray) -> Solution:
    """The solutions that a piece holds at these α."""
    state = piece.at(alpha.ravel())
    return describe(piece.model, state, alpha, type(piece.curve) is UniversalCurve, _is_stable(piece, state))


def solve(model: Model, alpha: ArrayLike, *, phase: str = "equilibrium", d: int | None = None) -> Solution:
    """The Bayes-optimal student at n = α d² samples: Results 3.1 and 3.2.

    Parameters
    ----------
    model
        With γ from 0.01 to 100, and Δ from 0 to 1e4.
    alpha
        A number or an array, from 0 to 1e4.
    phase
        "equilibrium": the solution of least information, (5), universal on a tie.
        "universal": the solution of (89).
        "specialisation": the solution of (102) of least information, which may have q_W = 0.
        "informed": the stable solution of largest q_W, which a chain started at the teacher follows.
    d
        Add the error that is left on the linear term at this input dimension (Remark G.1).
    """
    alpha = _checks.array("alpha", alpha, low=0, high=ALPHA_MAX)
    phase = _checks.choice("phase", phase, _COMPETITORS)
    d = None if d is None else _checks.integer("d", d, low=1)
    candidates = [piece for kind in _COMPETITORS[phase] for piece in pieces(kind, model, d) if piece.rising]
    flat = alpha.ravel()
    fields = np.zeros((len(State._fields), len(candidates), flat.size))
    ranks = np.full((3, len(candidates), flat.size), np.nan)  # NaN sorts last
    stable = np.zeros((len(candidates), flat.size), dtype=bool)
    for index, piece in enumerate(candidates):
        covered = piece.covers(flat)
        state, here = piece.at(flat[covered]), flat[covered]
        fields[:, index, covered], stable[index, covered] = state, _is_stable(piece, state)
        I = information(model, state, here)
        # Where noise-free labels make every I infinite, the free entropy still tells them apart.
        f = np.where(np.isinf(I), _free_entropy(model, state, here), 0)
        alignment = state.qw_hat if phase == "informed" else np.zeros(here.shape)
        ranks[:, index, covered] = -f, I, -alignment  # the last key is compared first
    best = np.lexsort(ranks, axis=0)[0]
    universal = np.array([type(piece.curve) is UniversalCurve for piece in candidates])[best]
    chosen = best, np.arange(flat.size)
    return describe(model, State(*fields[:, *chosen]), alpha, universal, stable[chosen])


def fixed_points(model: Model, alpha: float) -> list[Solution]:
    """Every solution of (89) and (102) at one α: the universal one, then the others by increasing q_W."""
    at = np.array(_checks.number("alpha", alpha, low=0, high=ALPHA_MAX))
    found = (
        piece for kind in (UniversalCurve, UnalignedCurve, SpecialisedCurve) for piece in pieces(kind, model)
    )
    return [describe_piece(piece, at) for piece in found if piece.covers(at)]
