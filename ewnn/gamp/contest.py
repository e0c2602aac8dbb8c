"""Where GAMP-RIE's own leave-one-out error cannot be trusted, cross-validation decides among predictors."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from ewnn.gamp import fitting
from ewnn.gamp.denoisers import Denoiser
from ewnn.gamp.problem import Problem
from ewnn.gamp.quadratic import UNIT, Quadratic
from ewnn.gamp.table_ridge import Ratios, ridge_path
from ewnn.gamp.whitened import Whitened
from ewnn.model import Data, Model
from ewnn.model.calibration import best_variance, folds, log_loss
from ewnn.model.labels import added_noise

Array = np.ndarray

_ENOUGH = 3000  # held-out samples, which give a mean square to 3%
_LADDER = 4.0 ** np.arange(-4, 10)  # of a term's prior variance, over the noise's
_WORSE = 1.03  # a loss that has risen by this factor has passed its minimum
_ROUGH_TOLERANCE, _ROUGH_ITERATIONS = 0.02, 60  # a trial need not be precise
_PRICE_OF_DEGREE = 2  # in nats: about what choosing a penalty and a blend on the same rows gains by chance
_ROWS_PER_COLUMN = 4  # with fewer, message passing is no rival to ridge regression


class Split:
    """The folds that are held out in turn. `rows` has them all, one after another."""

    def __init__(self, data: Data) -> None:
        every = folds(data)
        self.held_out = every[: 1 + np.searchsorted(np.cumsum([rows.size for rows in every]), _ENOUGH)]
        self.others = [np.setdiff1d(np.arange(data.n), rows) for rows in self.held_out]
        self.rows = np.concatenate(self.held_out)

    def predictions(self, Z: Whitened, fits: Iterable[Quadratic]) -> Array:
        """For `rows`, from a fit to each set of `others`."""
        pairs = zip(self.held_out, fits, strict=True)
        return np.concatenate([Z.take(rows).outputs(fit) for rows, fit in pairs])


class Final(NamedTuple):
    """A fit to all the samples, as a function of the standardised inputs."""

    predictor: Quadratic
    history: list[dict[str, float]]
    failure: str | None = None


class Entrant(NamedTuple):
    """A way to learn, and its predictions ω for the rows that were held out."""

    name: str
    degree: int  # of its polynomial
    omega: Array
    finish: Callable[[], Final]
    leverage: float = np.nan


def entrants(problem: Problem, split: Split) -> list[Entrant]:
    """Ridge regression if the noise suits it, and message passing with each denoiser."""
    Z, frame = problem.Z, problem.sample_frame
    found: list[Entrant] = []
    if takes_squares(problem.model):
        y = problem.y - added_noise(problem.model.channel)[0]
        found.append(_mean(Z, y, split))
        for each in [Z.frame] if frame is None else [frame, frame.as_given()[0]]:
            found += _ridges(partial(Whitened, Z.X, each), y, split)
    if Z.n >= _ROWS_PER_COLUMN * Z.d or not found:
        for denoiser in filter(None, [problem.models_denoiser, problem.learnt_denoiser]):
            found += _message_passing(problem, denoiser, split)
    return found


def takes_squares(model: Model) -> bool:
    """Whether y is λ plus noise of finite variance."""
    return bool(np.isfinite(added_noise(model.channel)[1]))


def shares(model: Model, y: Array, entrants: list[Entrant]) -> Array:
    """Weights that sum to 1: a blend with little held-out error, or for other channels the best alone."""
    omegas = np.array([entrant.omega for entrant in entrants])
    if not takes_squares(model):
        losses = [log_loss(model.channel, y, omega, best_variance(model, y, omega)) for omega in omegas]
        return np.eye(len(omegas))[np.argmin(losses)]

    # On a few rows a richer blend may win by luck. So we weigh the best of each degree by its likelihood.
    misses = y - added_noise(model.channel)[0] - omegas
    degrees = np.array([entrant.degree for entrant in entrants])
    blends = np.array([_least_blend(misses, degrees <= degree) for degree in range(3)])
    errors = np.mean((blends @ misses) ** 2, axis=1) + 1e-300
    weights = softmax(-y.size / 2 * np.log(errors) - _PRICE_OF_DEGREE * np.arange(3)) @ blends
    weights[weights < 0.01] = 0  # not worth a fit
    return weights / weights.sum()


def _least_blend(misses: Array, allowed: Array) -> Array:
    """The weights on the allowed rows whose sum of misses is least, which is called stacking."""
    from scipy.optimize import nnls

    columns = misses[allowed].T / (np.linalg.norm(misses[allowed], axis=1).min() + 1e-150)
    # Least squares for the misses to cancel and the weights to sum to 1. Rescaled, it is the exact optimum.
    weights = np.zeros(len(misses))
    target = np.append(np.zeros(len(columns)), 1)
    weights[allowed] = nnls(np.vstack([columns, np.ones(allowed.sum())]), target)[0]
    return weights / weights.sum()


def _mean(Z: Whitened, y: Array, split: Split) -> Entrant:
    def constant(rows: Array | slice) -> Quadratic:
        return Quadratic(UNIT, float(y[rows].mean()), np.zeros(Z.d), np.zeros((Z.d, Z.d)))

    omega = split.predictions(Z, map(constant, split.others))
    history = [{"variance": float(y.var())}, {"variance": float(np.mean((y[split.rows] - omega) ** 2))}]
    return Entrant("none", 0, omega, lambda: Final(Z.of_u(constant(slice(None))), history))


def _message_passing(problem: Problem, denoiser: Denoiser, split: Split) -> Iterator[Entrant]:
    """Nothing, if it does not converge and ridge regression is at hand."""
    model, Z, options = problem.model, problem.Z, problem.options.joint
    rough = options._replace(
        tol=max(options.tol, _ROUGH_TOLERANCE), max_iter=min(options.max_iter, _ROUGH_ITERATIONS)
    )
    trials = []
    for rows in split.others:
        kept, _, failure = fitting.fit(model, denoiser, Z.take(rows), problem.y[rows], rough)
        if failure and takes_squares(model):
            return
        trials.append(kept.predictor)

    def finish() -> Final:
        kept, history, failure = problem.run(denoiser)
        return Final(Z.of_u(kept.predictor), history, failure)

    yield Entrant(denoiser.name, 2, split.predictions(Z, trials), finish, kept.leverage)


def _ridges(whitened: Callable[[], Whitened], y: Array, split: Split) -> Iterator[Entrant]:
    """The best linear fit, and the best quadratic one. The inputs are whitened anew, so as not to be kept."""

    def best_on(path: list[Ratios]) -> tuple[Entrant, Ratios]:
        Z, tried, losses = whitened(), [], []
        for fits in zip(*(ridge_path(Z.take(rows), y[rows], path) for rows in split.others), strict=True):
            tried.append(split.predictions(Z, fits))
            losses.append(float(np.mean((y[split.rows] - tried[-1]) ** 2)))
            if len(losses) > 2 and min(losses[-2:]) > _WORSE * min(losses):
                break
        count = int(np.argmin(losses)) + 1

        def finish() -> Final:
            Z = whitened()
            (fit,) = deque(ridge_path(Z, y, path[:count]), maxlen=1)
            return Final(Z.of_u(fit), [{"variance": loss} for loss in [float(y.var()), *losses[:count]]])

        return Entrant("ridge", 2 if path[0].quadratic else 1, tried[count - 1], finish), path[count - 1]

    linear, best = best_on([Ratios(ratio, 0) for ratio in _LADDER])
    yield linear
    # What the quadratic term explains is no longer noise to the linear one, whose ratio then rises with it.
    yield best_on([Ratios(max(ratio, best.linear), ratio) for ratio in _LADDER])[0]
