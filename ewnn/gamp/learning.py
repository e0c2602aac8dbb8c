"""From any X and y to a predictor and its error. There are three ways, and each gives way to the next.

1. `_by_the_model`: the model's own prior, and the theory's variance, if the labels bear them out.
2. `_by_leaving_one_out`: a prior that is learnt on the way, and the error of ω, if the inputs look normal.
3. `_by_cross_validation`: the best blend of those two and of ridge regression, on any inputs.
"""

from typing import NamedTuple

import numpy as np

from ewnn import _checks
from ewnn.gamp import contest, fitting
from ewnn.gamp.frame import Standardised
from ewnn.gamp.iteration import RECOVERED
from ewnn.gamp.problem import FREE, Problem
from ewnn.gamp.quadratic import Quadratic
from ewnn.model import Data, Model
from ewnn.model.calibration import best_variance, surprise
from ewnn.model.labels import added_noise

Array = np.ndarray

_FEWEST_ROWS, _FEWEST_COLUMNS = 1000, 20  # for a leave-one-out error that rests on large d


class Outcome(NamedTuple):
    """A predictor of λ, and the variance of λ about it. `unit` is the model's 1, in the units of y."""

    predictor: Quadratic | Standardised
    variance: float
    unit: float
    denoiser: str
    history: list[dict[str, float]]
    failure: str | None = None

    def variance_under(self, model: Model) -> float:
        """The variance for a student that keeps the model's own noise, whatever the labels' unit."""
        other_noise = 0.0 if self.unit == 1 else (self.unit**2 - 1) * added_noise(model.channel)[1]
        return self.variance + other_noise


@np.errstate(all="ignore")  # wild data may overflow; the losses then reject the fit
def learn(model: Model, data: Data, options: fitting.Options) -> Outcome:
    """The best quadratic predictor that can be had. The model may be `FREE`."""
    _checks.require_memory(24 * 8 * data.d**2, f"GAMP-RIE with d = {data.d:,}", remedy="use fewer columns")
    problem = Problem(model, data, options)
    inputs_vary = data.distinct.size > 1 and (problem.has_models_inputs or problem.sample_frame)
    if not inputs_vary or (model.channel.additive and np.ptp(data.y) == 0):
        return _by_the_mean(model, data)
    return _by_the_model(problem) or _by_leaving_one_out(problem) or _by_cross_validation(problem)


def _by_the_model(problem: Problem) -> Outcome | None:
    model, data, Z, denoiser = problem.model, problem.data, problem.Z, problem.models_denoiser
    suits_inputs = problem.has_models_inputs or problem.is_normal
    if denoiser is None or not suits_inputs or not problem.spread.is_plausible:
        return None
    options = problem.options if Z.frame is None else problem.options.joint
    kept, history, failure = fitting.fit(model, denoiser, Z, data.y, options, problem.judge(1.0))
    variance = kept.variance + (kept.variance - denoiser.higher_orders) * problem.whitening_penalty
    outcome = Outcome(Z.of_x(Z.of_u(kept.predictor)), variance, 1.0, denoiser.name, history, failure)

    is_recovered = kept.variance < RECOVERED * model.r_K  # what is left of y - ω is rounding
    fits_labels = is_recovered or surprise(model.channel, data.y, kept.omega, kept.variance) < 5
    is_borne_out = problem.is_normal and fits_labels
    if not problem.has_models_inputs:
        return outcome if is_borne_out and not failure else None
    if is_borne_out:
        return outcome
    if problem.unit_given(float(np.var(data.y - kept.omega)), kept.leverage) != 1:
        return None

    # The inputs and the units are the model's, so the user's word stands. But the error must be measured.
    split = contest.Split(data)
    trials = (fitting.fit(model, denoiser, Z.take(rows), data.y[rows], options) for rows in split.others)
    y, omega = data.y[split.rows], split.predictions(Z, (trial.kept.predictor for trial in trials))
    if surprise(model.channel, y, omega, variance) < 2:
        return outcome
    return outcome._replace(variance=best_variance(model, y, omega))


def _by_leaving_one_out(problem: Problem) -> Outcome | None:
    Z, denoiser = problem.Z, problem.learnt_denoiser
    if Z.n < _FEWEST_ROWS or Z.d < _FEWEST_COLUMNS or not problem.is_normal:
        return None
    kept, history, failure = problem.run(denoiser)
    if failure:
        return None
    variance = best_variance(problem.model, problem.y, kept.omega)
    variance += (kept.variance - denoiser.higher_orders) * problem.whitening_penalty
    final = contest.Final(Z.of_u(kept.predictor), history)
    return _in_units(problem, denoiser.name, final, variance, kept.leverage)


def _by_cross_validation(problem: Problem) -> Outcome:
    model, split = problem.model, contest.Split(problem.data)
    entrants, y = contest.entrants(problem, split), problem.y[split.rows]
    while True:
        shares = contest.shares(model, y, entrants)
        finals = {i: entrants[i].finish() for i in np.flatnonzero(shares)}
        failed = [i for i, final in finals.items() if final.failure]
        if not (failed and contest.takes_squares(model)):
            break
        # Ridge regression never fails, so this ends.
        entrants = [each for i, each in enumerate(entrants) if i not in failed]

    chief = max(finals, key=lambda i: shares[i])
    blend = Quadratic.blend([final.predictor for final in finals.values()], shares[list(finals)])
    leverage = np.fmin.reduce([entrant.leverage for entrant in entrants])
    variance = best_variance(model, y, shares @ [entrant.omega for entrant in entrants])
    final = finals[chief]._replace(predictor=blend)
    return _in_units(problem, entrants[chief].name, final, variance, leverage)


def _in_units(problem: Problem, name: str, final: contest.Final, variance: float, leverage: float) -> Outcome:
    """From a fit to `problem.y`, and its measured variance, to the labels' own units."""
    model, guess = problem.model, problem.unit
    predictor, variance, unit = final.predictor.times(guess), variance * guess**2, guess
    if contest.takes_squares(model):  # the residuals tell the units better. The prediction of y stays
        noise_mean, noise = added_noise(model.channel)
        scatter = variance + noise * guess**2
        unit = problem.unit_given(scatter, leverage)
        variance = scatter - noise * unit**2
        predictor = predictor._replace(b=predictor.b + noise_mean * (guess - unit))
    history = [row | {"variance": row["variance"] * guess**2} for row in final.history]
    return Outcome(problem.Z.of_x(predictor), variance, unit, name, history, final.failure)


def _by_the_mean(model: Model, data: Data) -> Outcome:
    """For inputs, or labels, that are all the same."""
    kept = fitting.mean_alone(model, model.activation, data.d, data.y)
    measured = float(data.y.var(ddof=min(data.n - 1, 1)) * (1 + 1 / data.n))
    variance = measured if model is FREE else kept.variance
    return Outcome(kept.predictor, variance, 1.0, "none", [{"variance": variance}])
