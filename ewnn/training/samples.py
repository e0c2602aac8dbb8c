"""How many samples a given error takes: at best, with GAMP-RIE, and with the search for the teacher."""

import math
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ewnn import _checks
from ewnn._numerics.roots import last_true
from ewnn.model import Model, check_model
from ewnn.theory import threshold
from ewnn.theory.equilibrium import ALPHA_MAX, solve, theory_for
from ewnn.training import search

if TYPE_CHECKING:
    import pandas as pd

MARGIN = 1.3  # the multiple of α_1 at which the book's chapter tries the search's defaults
# The limits of that chapter's evidence.
_LARGEST_D = 250
_LEAST_HIGHER, _MOST_BEYOND_3 = 0.15, 0.65
_DECIMATED_GAMMA, _DECIMATED_D = 0.5, 100  # up to these, order 2 alone leads the search to the units


class Need(NamedTuple):
    """A sample rate, what kind of number it is, and where it comes from."""

    alpha: float
    basis: str
    note: str


def samples_needed(model: Model, *, error: float, d: int) -> "pd.DataFrame":
    """The number of samples at which each of three students reaches this error on λ.

    Parameters
    ----------
    model
        The teacher's, which the students know.
    error
        The mean-square error V on λ, as in `solve(...).mmse`. The labels' noise comes on top.
    d
        The input dimension.

    Returns
    -------
    pandas.DataFrame
        The rows are "optimum", the Bayes-optimal student; "gamp", `GampRie`; and "find_teacher". `samples`
        is n, and `alpha` is n/d². They are infinite for never, and NaN if not known. `basis` is "theory",
        "empirical", or "optimistic", where the search may need much more. `note` gives the reason.
    """
    import pandas as pd

    check_model(model)
    if _checks.number("error", error, low=0) == 0:
        raise ValueError("error must be positive: it is the mean-square error on λ that is to be reached")
    model.sizes(d, 0)
    gamp = _gamp(model, error, d)
    needs = {
        "optimum": _optimum(model, error, d),
        "gamp": gamp,
        "find_teacher": _search(model, error, d, gamp),
    }
    table = pd.DataFrame(needs.values(), index=list(needs))
    table.insert(0, "samples", np.ceil((table["alpha"] * d * d).round(6)))
    return table


def _least_rate(model: Model, error: float, d: int, phase: str, note: str) -> Need:
    """Where this phase's error, with the correction for this d, falls to `error`."""

    def is_too_large(alpha: np.ndarray | float) -> np.ndarray:
        return np.asarray(solve(model, alpha, phase=phase, d=d).mmse) > error

    if not is_too_large(0.0):
        return Need(0.0, "theory", "the model's mean alone is that good")
    if is_too_large(ALPHA_MAX):
        return Need(math.nan, "theory", f"beyond α = {ALPHA_MAX:g}, where the solver ends")
    return Need(last_true(is_too_large, 0.5 / d**2, ALPHA_MAX), "theory", note)


def _optimum(model: Model, error: float, d: int) -> Need:
    note = f"the equilibrium of the theory {theory_for(model)!r}, which no known algorithm need reach"
    try:
        return _least_rate(model, error, d, "equilibrium", note)
    except ValueError as refusal:  # the other rows do not depend on it
        return Need(math.nan, "theory", str(refusal))


def _gamp(model: Model, error: float, d: int) -> Need:
    need, g1 = _least_rate(model, error, d, "universal", "the universal phase"), model.activation.g1
    if error <= g1:
        return Need(math.inf, "theory", f"it never learns the higher orders, whose variance is {g1:.3g}")
    return need


def _search(model: Model, error: float, d: int, gamp: Need) -> Need:
    if reason := search.objection(model):
        return Need(math.inf, "theory", f"it {reason}")
    if reason := threshold.objection(model):
        return Need(math.nan, "theory", f"the one-unit threshold {reason}")

    alpha_1 = threshold.one_unit_threshold(model)
    if gamp.alpha <= MARGIN * alpha_1:
        return gamp._replace(note="it falls back on GAMP-RIE, which gets there first")
    if alpha_1 == math.inf:
        return gamp
    specialised = _least_rate(model, error, d, "informed", "")
    if math.isnan(specialised.alpha):
        return specialised
    note = f"{MARGIN} times the one-unit threshold α_1 = {alpha_1:.4g}"
    if specialised.alpha > MARGIN * alpha_1:
        note = f"the specialised branch, which the search reaches from {note}"
    alpha = max(specialised.alpha, MARGIN * alpha_1)
    if doubt := _doubt(model, alpha_1, d) or _noise_doubt(model, alpha, error):
        return Need(alpha, "optimistic", doubt)
    return Need(alpha, "empirical", note)


def _doubt(model: Model, alpha_1: float, d: int) -> str | None:
    """Why the search may need much more than the usual margin, if it may."""
    sigma, V = model.activation, solve(model, min(alpha_1, ALPHA_MAX), phase="universal").mmse
    B = alpha_1 * float(model.channel.precision(V, model.r_K))
    # The shares of a unit's worth at α_1 that come from the orders 3 and up, and from the orders 4 and up.
    per_variance = B / (2 * model.gamma * model.prior.entropy)
    higher = per_variance * sigma.g1
    beyond_3 = per_variance * (sigma.g1 - sigma.hermite(3)[3] ** 2 / 6)
    if higher < _LEAST_HIGHER and (model.gamma > _DECIMATED_GAMMA or d > _DECIMATED_D):
        return "the activation is nearly quadratic, and at this size the search can need many times α_1"
    if beyond_3 > _MOST_BEYOND_3:
        return "a unit shows mainly in the orders 4 and up, and the search can need many times α_1"
    if d > _LARGEST_D:
        return f"the search has not been tried beyond d = {_LARGEST_D}, and its epochs grow with d"
    return None


def _noise_doubt(model: Model, alpha: float, error: float) -> str | None:
    """Whether the error needs every unit, under noise that makes the last ones as hard as the first."""
    universal, specialised = (
        solve(model, min(alpha, ALPHA_MAX), phase=phase).mmse for phase in ("universal", "informed")
    )
    if specialised > universal / 20 and error < universal / 5:
        return "under such strong noise the search can miss a unit, and end with twice this error"
    return None
