"""How the search for the teacher ends: what it predicts with, and what it says if it has failed."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from ewnn.gamp import fitting
from ewnn.gamp.learning import learn
from ewnn.model import Data, Model
from ewnn.model.calibration import best_variance
from ewnn.model.outputs import Committee
from ewnn.model.student import Predictor
from ewnn.passing.messages import Messages
from ewnn.theory.threshold import one_unit_threshold
from ewnn.training import polish
from ewnn.training.hunt import Hunt, rounded
from ewnn.training.referee import SURE, Referee


class Ending(NamedTuple):
    """The binary network, the predictor and its variance, and what went wrong, if anything."""

    found: Committee
    predictor: Predictor
    measure_variance: Callable[[], float]
    failure: str | None = None


def conclude(hunt: Hunt, referee: Referee, data: Data, strays: np.ndarray, epochs: int) -> Ending:
    """Judge the hunt on the held-out samples, and polish it on all the `data`."""
    model = hunt.model

    def failure(what: str) -> str:
        why = (
            _distance(model, data)
            if referee.is_white
            else "It is made for standard normal inputs, and these are not"
        )
        return f"find_teacher {what}. {why}"

    # Heat hides much of the lead. So a doubtful hunt is judged cold, still without the held-out samples.
    judged = hunt.messages
    lead = -np.inf if judged.has_diverged else referee.lead(judged.predictor())
    if not judged.has_diverged and (strays.any() or lead <= SURE):
        judged = _polished(hunt, referee, referee.others, strays)
        lead = referee.lead(judged.predictor())

    # A small lead may be luck, and false units would then predict worse than GAMP-RIE does.
    if lead <= (SURE if strays.any() else 0):
        found = polish.with_constants(model, data, [rounded(hunt.messages)])
        fallback = learn(model, data, fitting.Options())
        what = f"did not beat the universal error in {epochs} epochs, so the fit predicts with GAMP-RIE"
        return Ending(found, fallback.predictor, partial(fallback.variance_under, model), failure(what))

    messages = _polished(hunt, referee, data, strays)
    found = polish.with_constants(model, data, [rounded(messages)])
    if lead <= SURE:
        what = f"could not confirm that it beats the universal error: it leads by {lead:.1f} standard errors"
    elif strays.any():
        what = f"beat the universal error, but {strays.sum()} of its {strays.size} units had not locked in"
    elif referee.is_white:  # ω leaves each sample out
        return Ending(found, messages.predictor(), partial(best_variance, model, messages.y, messages.omega))
    else:
        if hunt.without != "polish" and not model.channel.noiseless:
            found = polish.sampled(model, data, found, seed=int(hunt.rng.integers(2**62)))
        if referee.lead(found) > SURE:
            return Ending(found, found, partial(best_variance, model, referee.y, referee.omega(found)))
        what = "beat the universal error, but its rounded network did not"
    unseen = referee.omega(judged.predictor())
    problem = failure(f"{what} after {epochs} epochs. The fit predicts with what it has")
    return Ending(found, messages.predictor(), partial(best_variance, model, referee.y, unseen), problem)


def _polished(hunt: Hunt, referee: Referee, data: Data, strays: np.ndarray) -> Messages:
    """The hunt's messages at rest on these data, unless the polish has spoilt them."""
    if hunt.without == "polish":
        return hunt.messages
    cold = polish.at_rest(hunt.model, data, hunt.messages.means(), strays)
    return cold if not cold.has_diverged and referee.lead(cold.predictor()) > 0 else hunt.messages


def _distance(model: Model, data: Data) -> str:
    alpha, alpha_1 = data.distinct.size / data.d**2, one_unit_threshold(model.replace(covariance="white"))
    if alpha_1 == np.inf:
        return "This model has no one-unit threshold α_1: no number of samples tells one unit by itself"
    where = (
        f"These data have α = {alpha:.3g}, which is {alpha / alpha_1:.3g} times the one-unit threshold "
        f"α_1 = {alpha_1:.3g}"
    )
    if alpha < alpha_1:
        return f"{where}. Reaching that takes {alpha_1 * data.d**2:,.0f} samples"
    return f"{where}. So a unit can be recognised, but finding it may take more epochs, or more samples"
