"""Find a binary teacher's hidden units from X and y alone. hunt.py has the hot phase of the search."""

import warnings
from collections.abc import Callable, Iterator

import numpy as np

from ewnn import _checks
from ewnn.model import Data, Model
from ewnn.model.data import Seed, generator
from ewnn.model.labels import added_noise
from ewnn.model.student import admit
from ewnn.passing.messages import Messages
from ewnn.training.decimation import Decimation
from ewnn.training.ending import conclude
from ewnn.training.epochs import MOST_EPOCHS, STREAM, against_teacher, running
from ewnn.training.fit import Fit
from ewnn.training.hunt import PROBING, SOME, Hunt, rounded
from ewnn.training.referee import SURE, Referee

Array = np.ndarray

STEPS = ("nothing", "linear", "box", "heat", "repair", "decimation", "polish")
_ROUND = 5  # epochs between two repairs
_FEWEST_SAMPLES = 100


def find_teacher(
    model: Model,
    data: Data,
    *,
    epochs: int = 1000,
    without: str = "nothing",
    seed: Seed = None,
    progress: bool | None = None,
) -> Fit:
    """Search for the teacher's hidden units, by message passing that keeps the false ones moving.

    It uses X and y alone. It starts to work near `one_unit_threshold`, which is above the transition.

    Parameters
    ----------
    model, data
        The teacher's model, with binary weights, read-outs of one size and additive noise; and its data.
    epochs
        The most passes through the data. It stops as soon as it has found every unit.
    without
        A step to leave out, to see what it is for: "linear", "box", "heat", "repair", "decimation" or
        "polish".
    seed
        For the start, the restarts and the samples that are held out.
    progress
        Whether to show a bar; by default, only in a terminal.

    Returns
    -------
    Fit
        It has `converged` if all its units locked in, and it beat GAMP-RIE, and so the universal error, on
        samples that were held out of the search. Unless they favour the search, it predicts with GAMP-RIE.
        Its `history` has the training `loss` and the `step`. Every fifth row also has the share of the units
        that kept `still`; the `lead` over GAMP-RIE, in standard errors; and the number of `strays`. If the
        data have a teacher, those rows also have the share of its units that are `found`, and for the model's
        inputs the `mmse`.
    """
    return search(model, data, epochs, without, seed, progress, watch=lambda _messages: None)


def search(
    model: Model,
    data: Data,
    epochs: int,
    without: str,
    seed: Seed,
    progress: bool | None,
    watch: Callable[[Messages], None],
) -> Fit:
    """`find_teacher`, with a `watch` that is shown the state after each epoch."""
    data = admit(model, data)
    epochs = _checks.integer("epochs", epochs, low=1, high=MOST_EPOCHS)
    without = _checks.choice("step to go without", without, STEPS)
    rng = generator(seed, STREAM)
    _check_problem(model, data)
    # Without the teacher, and in one form: the search is chaotic, and would magnify any rounding.
    blind = Data(np.ascontiguousarray(data.X, np.float32), data.y)
    look = against_teacher(model, data)

    with running(epochs, progress) as bar:
        referee = Referee(model, blind, data.originals, rng)
        hunt = Hunt(model, referee.others, rng, without, low_orders=(2,) if without == "linear" else (1, 2))
        history = []
        for row, strays in _epochs(hunt, referee, epochs):  # noqa: B007 (the last strays are the verdict's)
            if "still" in row:
                row |= look(rounded(hunt.messages), hunt.messages.predictor())
            history.append(row)
            watch(hunt.messages)
            bar.update()

        ending = conclude(hunt, referee, blind, strays, len(history))
    if ending.failure:
        warnings.warn(ending.failure, _checks.ConvergenceWarning, stacklevel=3)
    return Fit(
        model, data, ending.found, ending.predictor, ending.measure_variance, history, not ending.failure
    )


def _check_problem(model: Model, data: Data) -> None:
    if reason := objection(model):
        raise ValueError(f"find_teacher {reason}")
    if data.distinct.size < _FEWEST_SAMPLES:
        raise ValueError(f"find_teacher needs at least {_FEWEST_SAMPLES} samples, not {data.distinct.size}")
    k, n, d = model.sizes(data.d, 0)[0], data.n, data.d
    in_float32 = 4 * n * (2 * d + 4 * k + 32)  # two copies of X, and the messages of the units and the probes
    _checks.require_memory(in_float32 + 200 * k * k + 200 * d * d, "find_teacher")


def _epochs(hunt: Hunt, referee: Referee, epochs: int) -> Iterator[tuple[dict[str, float], Array]]:
    """Each epoch's row of the history, and which units are strays. It ends once none is."""
    strays = all_units = np.ones(hunt.messages.v.size, bool)
    last_probed, decimation = 0, None
    for epoch in range(1, epochs + 1):
        row = {"epoch": epoch, "loss": hunt.epoch(), "step": hunt.messages.step}
        if hunt.messages.has_diverged:
            yield row | {"lead": -np.inf}, all_units
            return
        if epoch % _ROUND and epoch < epochs:
            yield row, strays
            continue

        still, lead = hunt.take_stock(), referee.lead(hunt.messages.predictor())
        earlier, strays = strays, hunt.strays(still) if still.mean() >= SOME else all_units
        yield row | {"still": float(still.mean()), "lead": lead, "strays": int(strays.sum())}, strays
        if epoch == epochs or (lead > 0 and not strays.any()):
            return

        is_stuck = 0 < earlier.sum() <= strays.sum() and np.mean(strays & ~still) <= SOME  # few still search
        if is_stuck and epoch >= last_probed + PROBING and hunt.without != "repair":
            hunt.fill_gaps(strays)
            last_probed = epoch
        if lead <= SURE and epoch % PROBING == 0 and hunt.without != "decimation" and referee.gamp:
            decimation = decimation or Decimation(hunt.model, referee.others, referee.gamp, hunt.rng)
            if decimation.advance():
                hunt.adopt(decimation.W, decimation.v)


def objection(model: Model) -> str | None:
    """Why the search cannot take this model, if it cannot."""
    sigma = model.activation
    if not model.prior.has_one_size:
        return f"needs binary weights, not the prior {model.prior.name}; ewnn.train takes any"
    if not model.readout.has_one_size:
        return f"needs read-outs of one size, not the law {model.readout.name}; ewnn.train takes any"
    if not (model.channel.additive and np.isfinite(added_noise(model.channel)[1])):
        return f"needs additive noise of finite variance, not the {model.channel.name} channel"
    if sigma.mu2 == 0 and sigma.g1 == 0:
        return "needs an activation that is not linear: a linear network shows nothing of its units"
    return None
