"""Run message passing on the weights to its fixed point, and judge that. passing/ has the iteration."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from ewnn import _checks
from ewnn.gamp import fitting
from ewnn.gamp.iteration import RECOVERED
from ewnn.gamp.learning import learn
from ewnn.model import Data, Model, Network
from ewnn.model.calibration import best_variance, cross_predictions, surprise
from ewnn.model.data import Seed, generator
from ewnn.model.labels import constant_is_free, label_shift
from ewnn.model.outputs import Committee
from ewnn.model.student import Predictor, admit, has_models_inputs, input_law
from ewnn.passing.messages import SUREST, Messages
from ewnn.sampling.start import given_start, known_readouts, width
from ewnn.theory.threshold import objection
from ewnn.training.epochs import MOST_EPOCHS, STREAM, running
from ewnn.training.fit import Fit

Row = dict[str, float]

_FAINTEST = 0.1  # the size of the means at a random start


class Options(NamedTuple):
    """Those of `message_passing`, once they have been checked."""

    max_iter: int
    tol: float
    damping: float


def message_passing(
    model: Model,
    data: Data,
    *,
    init: str | Network = "random",
    max_iter: int = 300,
    tol: float = 3e-3,
    damping: float = 0.5,
    seed: Seed = None,
    progress: bool | None = None,
) -> Fit:
    """Estimate each weight's posterior mean by approximate message passing.

    It is the algorithm whose fixed point is (102). From the teacher it finds the specialised branch, with no
    chain to equilibrate. From a random start it does not find the teacher: `find_teacher` is made for that.
    Where order 2 carries most of the signal, its means are approximate, and its own `q` is too high.

    Parameters
    ----------
    model, data
        A model with binary weights, read-outs of one size and white inputs; and its data.
    init
        ``"random"``, ``"teacher"``, or a Network whose weights are taken as the first means. The read-outs
        come from that Network, or else from the teacher.
    max_iter
        The most iterations.
    tol
        It stops when an undamped step would change the predictions by less than `tol` × √V.
    damping
        The share of the old estimates that an iteration keeps. It rises if the iteration oscillates.
    seed
        For a random start.
    progress
        Whether to show a bar; by default, only in a terminal.

    Returns
    -------
    Fit
        Its `network` holds the means of the weights. It has `converged` if it came to rest, and the labels
        bear out its own estimate of its error. Otherwise it warns; if it diverged, it predicts with
        GAMP-RIE. Its `history` has, for each `iteration` from 0, the mean square `q` of those means, that
        estimate `variance`, and the `residual` that is held against `tol`. If the data have a teacher of
        the same width, it also has the overlap `qw`, and for the model's inputs the exact `mmse`.
    """
    data = admit(model, data)
    if reason := objection(model):
        raise ValueError(f"message_passing {reason}")
    options = Options(
        _checks.integer("max_iter", max_iter, low=1, high=MOST_EPOCHS),
        _checks.number("tol", tol, low=0),
        _checks.number("damping", damping, low=0, high=0.95),
    )
    start = _start(model, data, init, generator(seed, STREAM))
    messages, rows = _iterate(model, data, start, options, progress, _judge(model, data))

    predictor: Predictor = messages.predictor()
    measure_variance = partial(_cross_validate, model, data, start, options)
    problem: str | None
    if messages.has_diverged:
        fallback = learn(model, data, fitting.Options())
        predictor, measure_variance = fallback.predictor, partial(fallback.variance_under, model)
        problem = f"diverged in iteration {len(rows) - 1}, so the fit predicts with GAMP-RIE"
    elif not (problem := _problem(messages, rows, options)) and has_models_inputs(model, data):
        measure_variance = partial(_own_variance, model, data.y, messages.omega, messages.claimed_variance)
    if problem:
        advice = _advice(model, data, init)
        warnings.warn(f"message_passing {problem}. {advice}", _checks.ConvergenceWarning, stacklevel=2)
    constant = np.nan_to_num(messages.b) - model.activation.mu0 * start.v.sum() / np.sqrt(start.v.size)
    return Fit(
        model, data, Committee([messages.means()], constant), predictor, measure_variance, rows, not problem
    )


def _start(model: Model, data: Data, init: str | Network, rng: np.random.Generator) -> Network:
    given = given_start(model, data, init)
    k = width(model, data, given)
    _checks.require_memory(4 * data.n * (2 * k + data.d + 32) + 200 * data.d**2, "message_passing")
    v = known_readouts(model, data, init, k, rng)
    if v is None or not model.readout.could_give(v):
        raise ValueError(
            f"message_passing needs to know the read-outs, which must be of the law {model.readout}. Give "
            "them as init=ewnn.Network(W, v, activation); find_teacher finds both W and v"
        )
    W = _FAINTEST * model.prior.sample(rng, (k, data.d)) if given is None else given.W
    return Network(np.clip(W, -SUREST, SUREST), v, model.activation)


def _iterate(
    model: Model,
    data: Data,
    start: Network,
    options: Options,
    progress: bool | None = False,
    judge: Callable[[Messages], Row] = lambda _: {},
) -> tuple[Messages, list[Row]]:
    """Iterate until the predictions rest or diverge. Each row describes the state before an iteration."""
    rows = []
    with running(options.max_iter, progress, unit="iteration") as bar:
        messages = Messages(model, data, start, 1 - options.damping, constant_is_free(model, data))
        for iteration in range(options.max_iter + 1):
            # All units share one q, as in (102). With its own, a unit that dips by chance dips further.
            q = float(messages.q.mean())
            row = {"iteration": iteration, "q": q} | judge(messages)
            answers = messages.ask(np.full(start.v.size, q))
            rows.append(row | {"variance": messages.claimed_variance, "residual": messages.residual})
            if messages.residual <= options.tol or messages.has_diverged or iteration == options.max_iter:
                break
            messages.advance(answers)
            bar.update()
    return messages, rows


def _judge(model: Model, data: Data) -> Callable[[Messages], Row]:
    """For the history alone: the overlap with the teacher, and the error."""
    teacher, shift = data.teacher, label_shift(model, data)
    law = input_law(model, data)

    def judge(messages: Messages) -> Row:
        if (
            teacher is None
            or teacher.W.shape != messages.W_hat.shape
            or not np.isfinite(messages.field).all()
        ):
            return {}
        row = {"qw": float(np.mean(teacher.W * messages.W_hat))}
        if law is not None:
            row["mmse"] = messages.predictor().error(teacher, shift, law)
        return row

    return judge


def _problem(messages: Messages, rows: list[Row], options: Options) -> str | None:
    """What is wrong with a state that has not diverged, if anything."""
    model, y, omega, claimed = messages.model, messages.y, messages.omega, messages.claimed_variance
    if not rows[-1]["residual"] <= options.tol:
        return f"did not come to rest in {options.max_iter} iterations"
    doubled = 2 * max(claimed, RECOVERED * model.r_K)
    measured = best_variance(model, y, omega)
    if measured > doubled and surprise(model.channel, y, omega, doubled) > 4:
        return f"came to rest, but its error on λ is at least {measured:.3g} where it expects {claimed:.3g}"
    return None


def _advice(model: Model, data: Data, init: str | Network) -> str:
    if not has_models_inputs(model, data):
        return "It is made for standard normal inputs, and these are not"
    if not isinstance(init, Network) and init.strip().lower() == "random":
        return "From a random start, find_teacher does better"
    return "Raise damping or max_iter. Or the samples are too few for this start, or not of this model"


def _own_variance(model: Model, y: np.ndarray, omega: np.ndarray, claimed: float) -> float:
    """The claimed variance, unless the labels show another. They can, since ω leaves each sample out."""
    return claimed if surprise(model.channel, y, omega, claimed) < 3 else best_variance(model, y, omega)


def _cross_validate(model: Model, data: Data, start: Network, options: Options) -> float:
    omega = cross_predictions(data, lambda part: _iterate(model, part, start, options)[0].predictor())
    return best_variance(model, data.y, omega)
