"""Find a binary teacher's hidden units from X and y alone. hunt.py has the hot phase of the search."""

import warnings
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from ewnn import _checks
from ewnn.gamp import fitting
from ewnn.gamp.denoisers import Invariant
from ewnn.gamp.learning import learn
from ewnn.gamp.whitened import Whitened
from ewnn.model import Data, Model, Network
from ewnn.model.calibration import best_variance
from ewnn.model.data import Seed, generator
from ewnn.model.inputs import WHITE
from ewnn.model.labels import added_noise
from ewnn.model.outputs import Committee
from ewnn.model.student import Predictor, admit
from ewnn.theory.equilibrium import solve
from ewnn.training import polish, repair
from ewnn.training.epochs import MOST_EPOCHS, STREAM, against_teacher, running
from ewnn.training.fit import Fit
from ewnn.training.hunt import Hunt

Array = np.ndarray

STEPS = ("nothing", "linear", "box", "heat", "repair", "polish")
_SURE = 2.5  # standard errors by which the held-out samples must prefer it to GAMP-RIE
_ROUND = 10  # epochs between two repairs
_WORTH_A_QUENCH = -2  # a lead over GAMP-RIE that a quench may turn into a sure one
_FEWEST_SAMPLES = 100
_ROUGH_FIT = fitting.Options(tol=0.03, max_iter=30)  # the rival's error need only be right to a few percent


def find_teacher(
    model: Model,
    data: Data,
    *,
    epochs: int = 1000,
    without: str = "nothing",
    seed: Seed = None,
    progress: bool | None = None,
) -> Fit:
    """Search for the teacher's hidden units, by noisy gradient descent in a box and then Metropolis.

    It uses X and y alone, and sets its own temperature. It needs more samples than the transition does.

    Parameters
    ----------
    model, data
        The teacher's model, with binary weights, read-outs of one size and additive noise; and its data.
    epochs
        The most passes through the data. It stops as soon as it has found every unit.
    without
        A step to leave out, to see what it is for: "linear", "box", "heat", "repair" or "polish".
    seed
        For the start, the minibatches and the samples that are held out.
    progress
        Whether to show a bar; by default, only in a terminal.

    Returns
    -------
    Fit
        It has `converged` if it beat GAMP-RIE, and so the universal error, on samples that were held out of
        the search. If they favour GAMP-RIE, it predicts with that. Its `history` has the training `loss` and
        the `step`. Every tenth row also has the share of the units that kept `still`; the `lead` of the
        rounded network over GAMP-RIE, in standard errors; and once that is sure, the number of `strays`. If
        the data have a teacher, those rows also have the share of its units that are `found`, and for the
        model's inputs that network's `mmse`.
    """
    return search(model, data, epochs, without, seed, progress, watch=lambda _network: None)


def search(
    model: Model,
    data: Data,
    epochs: int,
    without: str,
    seed: Seed,
    progress: bool | None,
    watch: Callable[[Network], None],
) -> Fit:
    """`find_teacher`, with a `watch` that is shown the running mean of the weights after each epoch."""
    data = admit(model, data)
    epochs = _checks.integer("epochs", epochs, low=1, high=MOST_EPOCHS)
    without = _checks.choice("step to go without", without, STEPS)
    rng = generator(seed, STREAM)
    _check_problem(model, data)
    # Without the teacher, and in one form: the search is chaotic, and would magnify any rounding.
    blind = Data(np.ascontiguousarray(data.X, np.float32), data.y)
    look = against_teacher(model, data)

    with running(epochs, progress) as bar:
        referee = Referee(model, blind, rng)
        hunt = Hunt(model, blind, referee.others, referee.first_guess, rng, without)
        history = []
        best, best_lead = hunt.rounded(), -np.inf
        for row, candidate in _epochs(hunt, referee, epochs):
            if candidate is not None:
                if data.teacher is not None:
                    row |= look(polish.with_constants(model, blind, [candidate]))
                if row["lead"] > best_lead or row.get("strays") == 0:
                    best, best_lead = candidate, row["lead"]
            history.append(row)
            watch(hunt.averaged())
            bar.update()
        # While the verdict is open, the held-out samples are kept out of the polish too.
        found = _polish(best, hunt, blind, np.arange(data.n) if best_lead > _SURE else referee.others)

    omega = found.guesses(blind.X[referee.held_out]).mean(axis=0)
    lead = referee.lead(data.y[referee.held_out] - omega - added_noise(model.channel)[0])
    if lead <= _SURE:  # a few samples can favour a bad network by chance, but seldom both times
        lead = min(lead, best_lead)
    predictor: Predictor = found
    measure_variance = partial(best_variance, model, data.y[referee.held_out], omega)
    if lead <= 0:
        fallback = learn(model, blind, fitting.Options())
        other_noise = (fallback.unit**2 - 1) * added_noise(model.channel)[1]  # a Fit keeps the model's units
        predictor, measure_variance = fallback.predictor, partial(float, fallback.variance + other_noise)
    if not lead > _SURE:
        warnings.warn(_failure(model, data, lead, len(history)), _checks.ConvergenceWarning, stacklevel=3)
    return Fit(model, data, found, predictor, measure_variance, history, converged=lead > _SURE)


def _check_problem(model: Model, data: Data) -> None:
    if reason := objection(model):
        raise ValueError(f"find_teacher {reason}")
    if data.distinct.size < _FEWEST_SAMPLES:
        raise ValueError(f"find_teacher needs at least {_FEWEST_SAMPLES} samples, not {data.distinct.size}")
    k, n, d = model.sizes(data.d, 0)[0], data.n, data.d
    for_metropolis = 4 * n * (d + k + 16)
    _checks.require_memory(for_metropolis + data.X.nbytes + 200 * k * k + 100 * d * d, "find_teacher")


class Referee:
    """Held-out samples, on which a student is compared with GAMP-RIE. That attains the universal error."""

    def __init__(self, model: Model, data: Data, rng: np.random.Generator) -> None:
        noise_mean, noise = added_noise(model.channel)
        V = float(
            solve(model.replace(covariance="white"), min(data.n / data.d**2, 1e4), phase="universal").mmse
        )
        V = max(V, 1e-4 * model.r_K)  # it is 0 beyond perfect recovery
        # A perfect student gains V on each sample, with variance 4ΔV + 2V². These many make that 10 errors.
        count = min(round(100 * (4 * noise / V + 2)), data.distinct.size // 5)
        self.held_out = np.sort(rng.permutation(data.distinct)[:count])
        self.others = np.flatnonzero(~np.isin(data.originals, self.held_out))  # an input's repeats go with it
        white = Whitened(data.X).take(self.others)
        self.first_guess = fitting.fit(
            model, Invariant(model), white, data.y[self.others], _ROUGH_FIT
        ).kept.predictor
        rival: Predictor = self.first_guess
        if not WHITE.could_give(data.X, data.distinct):
            rival = learn(model, data.take(self.others), _ROUGH_FIT).predictor
        self._residuals = data.y[self.held_out] - noise_mean - rival.guesses(data.X[self.held_out])[0]

    def lead(self, residuals: Array) -> float:
        """By how many standard errors these residuals are smaller than GAMP-RIE's."""
        gains = self._residuals**2 - residuals**2
        return float(gains.mean() / (gains.std(ddof=1) + 1e-300) * np.sqrt(gains.size))


def _epochs(hunt: Hunt, referee: Referee, epochs: int) -> Iterator[tuple[dict[str, float], Network | None]]:
    """Each epoch's row of the history, and at the end of a round a binary network.

    It ends once a quench gives a network that beats GAMP-RIE and has no stray unit.
    """
    clean_rounds = 0
    for epoch in range(1, epochs + 1):
        row = {"epoch": epoch, "loss": hunt.epoch(), "step": hunt.descent.step}
        if not np.isfinite(hunt.mean).all():
            raise ValueError(f"the search overflowed in epoch {epoch}; rescale the data")
        if epoch % _ROUND and epoch < epochs:
            yield row, None
            continue

        row["still"] = hunt.take_stock()
        network = hunt.rounded()
        row["lead"] = referee.lead(hunt.residuals(network, referee.held_out))
        if row["lead"] > _WORTH_A_QUENCH:
            network = hunt.quenched()
            row["lead"] = referee.lead(hunt.residuals(network, referee.held_out))
        if row["lead"] > _SURE:
            hunt.cool()
            strays = repair.strays(network, hunt.X, hunt.y, hunt.rows)
            row["strays"] = int(strays.sum())
            if strays.any() and hunt.without != "repair":
                hunt.fill_gaps(network, strays)
        yield row, network
        clean_rounds = clean_rounds + 1 if row.get("strays") == 0 else 0
        if clean_rounds == 2:  # one can be luck, while a unit is only half locked in
            return


def _polish(network: Network, hunt: Hunt, data: Data, rows: Array) -> Committee:
    """Step 5, on these rows. The first flips are made while the linear term is still free."""
    model, sigma = hunt.model, hunt.model.activation
    data = data if rows.size == data.n else data.take(rows)
    if hunt.without == "polish":
        return polish.with_constants(model, data, [network])
    if hunt.without != "linear":
        of_linear_term = 4 * sigma.mu1**2 / data.d
        price = polish.flip_price(sigma, data.d) - of_linear_term
        network = polish.steepest_flips(network, hunt.unit, price, data.X, hunt.y[rows])
    return polish.polished(model, data, network, seed=int(hunt.rng.integers(2**62)))


def _failure(model: Model, data: Data, lead: float, epochs: int) -> str:
    """What went wrong, and what the student predicts with."""
    if lead > 0:
        return (
            f"find_teacher could not confirm that its network beats the universal error: it leads by "
            f"{lead:.1f} standard errors on held-out samples, so the fit predicts with it. More would tell"
        )
    advice = "Raise epochs, or there are too few samples"
    if not WHITE.could_give(data.X, data.distinct):
        advice = "It is made for standard normal inputs, and these are not"
    return (
        f"find_teacher did not beat the universal error in {epochs} epochs, so the fit predicts with "
        f"GAMP-RIE. {advice}"
    )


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
