"""Solutions of the replica equations at given α, and the choice among them (Results 3.1 and 3.2)."""

import dataclasses
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from ewnn import _checks
from ewnn.model import Model
from ewnn.theory.branch import Piece, information, pieces
from ewnn.theory.curves import SpecialisedCurve, State, UnalignedCurve, UniversalCurve, product
from ewnn.theory.unified import InformedUnifiedCurve, UnifiedCurve, overlap_profile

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
# The unified theory has no separate system for specialisation.
_UNIFIED: dict[str, tuple[type, ...]] = {
    "equilibrium": (UnifiedCurve,),
    "universal": (UniversalCurve,),
    "informed": (InformedUnifiedCurve,),
}
THEORIES = {"paper": _COMPETITORS, "unified": _UNIFIED}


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
    Q: np.ndarray

    def to_frame(self) -> "pd.DataFrame":
        """A pandas table with a row for each α, and every field but Q."""
        import pandas as pd

        return pd.DataFrame({name: np.ravel(value) for name, value in vars(self).items() if name != "Q"})


def _free_entropy(model: Model, state: State, alpha: np.ndarray) -> np.ndarray:
    psi = model.channel.psi(state.V, model.r_K)
    cost = np.where(np.isinf(psi) | (alpha == 0), 0, state.prior_part + state.rest)
    return psi - model.gamma * cost / np.where(alpha > 0, alpha, 1)


def describe(
    model: Model, state: State, alpha: np.ndarray, universal: Any, stable: Any, Q: np.ndarray | None = None
) -> Solution:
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
    size = model.readout.values.size
    Q = np.full((flat.size, size), state.qw[:, None] if Q is None else Q).reshape(*alpha.shape, size)
    return Solution(**{name: value if alpha.ndim else value.item() for name, value in shaped.items()}, Q=Q)


def _is_stable(piece: Piece, state: State) -> np.ndarray:
    if type(piece.curve) is not UnalignedCurve:
        return np.full(state.B.shape, piece.rising)
    # Linearised at q_W = 0, (102) multiplies q_W by q̂2/(γ (1 + q̂2)).
    return piece.rising & (1 - state.m <= piece.model.gamma)


def describe_piece(piece: Piece, alpha: np.ndarray) -> Solution:
    """The solutions that a piece holds at these α."""
    state = piece.at(alpha.ravel())
    return describe(piece.model, state, alpha, type(piece.curve) is UniversalCurve, _is_stable(piece, state))


def solve(
    model: Model, alpha: ArrayLike, *, phase: str = "equilibrium", d: int | None = None, theory: str = "paper"
) -> Solution:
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
        "informed": the stable solution of largest q_W, or the universal one if none has q_W > 0. A chain
        started at the teacher follows it wherever its error is below the universal one.
    d
        Add the error that is left on the linear term at this input dimension (Remark G.1).
    theory
        "paper", or "unified" for the authors' follow-up (arXiv:2505.24849): one system in place of the two,
        in which each size of read-out has its own overlap `Q`. It has no phase "specialisation".
    """
    alpha = _checks.array("alpha", alpha, low=0, high=ALPHA_MAX)
    theory = _checks.choice("theory", theory, THEORIES)
    phase = _checks.choice(
        "phase" if theory == "paper" else "phase of the unified theory", phase, THEORIES[theory]
    )
    d = None if d is None else _checks.integer("d", d, low=1)
    return choose(model, alpha, THEORIES[theory][phase], d, informed=phase == "informed")


def choose(
    model: Model, alpha: np.ndarray, kinds: tuple[type, ...], d: int | None, informed: bool
) -> Solution:
    """The solution of least information on these curves, or the one of largest overlap."""
    candidates = [piece for kind in kinds for piece in pieces(kind, model, d) if piece.rising]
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
        alignment = state.qw_hat if informed else np.zeros(here.shape)
        ranks[:, index, covered] = -f, I, -alignment  # the last key is compared first
    best = np.lexsort(ranks, axis=0)[0]
    universal = np.array([type(piece.curve) is UniversalCurve for piece in candidates])[best]
    chosen = best, np.arange(flat.size)
    state, path = State(*fields[:, *chosen]), candidates[0].curve
    if isinstance(path, UnifiedCurve):
        return describe(model, state, alpha, state.qw == 0, True, overlap_profile(model, path, state, flat))
    return describe(model, state, alpha, universal, stable[chosen])


def fixed_points(model: Model, alpha: float) -> list[Solution]:
    """Every solution of (89) and (102) at one α: the universal one, then the others by increasing q_W."""
    at = np.array(_checks.number("alpha", alpha, low=0, high=ALPHA_MAX))
    found = (
        piece for kind in (UniversalCurve, UnalignedCurve, SpecialisedCurve) for piece in pieces(kind, model)
    )
    return [describe_piece(piece, at) for piece in found if piece.covers(at)]
