"""Where GAMP-RIE's own leave-one-out error cannot be trusted, cross-validation decides among predictors."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from ewnn.gamp import fitting
from ewnn.gamp.denoisers import Denoiser
from ewnn.gamp.problem import Problem
from ewnn.gamp.quadratic import Quadratic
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
    omega: Array
    finish: Callable[[], Final]
    leverage: float = np.nan


def entrants(problem: Problem, split: Split) -> list[Entrant]:
    """Ridge regression if the noise suits it, and message passing with each denoiser."""
    Z, frame = problem.Z, problem.sample_frame
    found: list[Entrant] = []
    if takes_squares(problem.model):
        y = problem.y - added_noise(problem.model.channel)[0]
        for each in [Z.frame] if frame is None else [frame, frame.as_given()[0]]:
            found += _ridges(lambda each=each: Whitened(Z.X, each), y, split)  # type: ignore[misc]
    if Z.n >= _ROWS_PER_COLUMN * Z.d or not found:
        for denoiser in filter(None, [problem.models_denoiser, problem.learnt_denoiser]):
            found += _message_passing(problem, denoiser, split)
    return found


def takes_squares(model: Model) -> bool:
    """Whether y is λ plus noise of finite variance."""
    return bool(np.isfinite(added_noise(model.channel)[1]))


def shares(model: Model, y: Array, omegas: Array) -> Array:
    """The weights, summing to 1, of the blend with the least held-out error. Other channels get the best alone."""
    from scipy.optimize import nnls

    if not takes_squares(model):
        losses = [log_loss(model.channel, y, omega, best_variance(model, y, omega)) for omega in omegas]
        return np.eye(len(omegas))[np.argmin(losses)]
    misses = (y - added_noise(model.channel)[0] - omegas).T
    misses = misses / (np.linalg.norm(misses, axis=0).min() + 1e-150)
    # Least squares for the misses to cancel and the weights to sum to 1. Rescaled, that is the constrained optimum.
    weights = nnls(np.vstack([misses, np.ones(len(omegas))]), np.append(np.zeros(y.size), 1))[0]
    weights[weights < 0.02 * weights.sum()] = 0  # not worth a fit
    return weights / weights.sum()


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

    yield Entrant(denoiser.name, split.predictions(Z, trials), finish, kept.leverage)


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
            for fit in ridge_path(Z, y, path[:count]):  # noqa: B007
                pass
            return Final(Z.of_u(fit), [{"variance": loss} for loss in [float(y.var()), *losses[:count]]])

        return Entrant("ridge", tried[count - 1], finish), path[count - 1]

    linear, best = best_on([Ratios(ratio, 0) for ratio in _LADDER])
    yield linear
    # What the quadratic term explains is no longer noise to the linear one, whose ratio then rises with it.
    yield best_on([Ratios(max(ratio, best.linear), ratio) for ratio in _LADDER])[0]
