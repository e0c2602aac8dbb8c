"""Find a binary teacher's hidden units from X and y alone. hunt.py has the hot phase of the search."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from ewnn import _checks
from ewnn.gamp.estimator import GampRie
from ewnn.gamp.quadratic import Quadratic
from ewnn.gamp.safeguards import added_noise
from ewnn.model import Data, Model, Network, check_model
from ewnn.model.data import check_data
from ewnn.theory.equilibrium import solve
from ewnn.training import polish, repair
from ewnn.training.epochs import MOST_EPOCHS, against_teacher, generator, running, shows_progress
from ewnn.training.fit import Fit
from ewnn.training.hunt import Hunt

Array = np.ndarray

STEPS = ("nothing", "linear", "box", "heat", "repair", "polish")
_SURE = 2.5  # standard errors by which the held-out samples must prefer it to GAMP-RIE
_ROUND = 10  # epochs between two repairs
_WORTH_A_QUENCH = -2  # a lead over GAMP-RIE that a quench may turn into a sure one
_FEWEST_SAMPLES = 100


def find_teacher(
    model: Model,
    data: Data,
    *,
    epochs: int = 1000,
    without: str = "nothing",
    seed: int | None = None,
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
        the search. Its `history` has the training `loss` and the `step`. Every tenth row also has the share
        of the units that kept `still`; the `lead` of the rounded network over GAMP-RIE, in standard errors;
        and once that is sure, the number of `strays`. If the data have a teacher, those rows also have that
        network's `mmse`, and the share of the teacher's units that it has `found`.
    """
    return Search(model, data, epochs, without, seed).run(shows_progress(progress))


@dataclass
class Search:
    """A call of `find_teacher` whose arguments have been checked, and which has yet to do any work."""

    model: Model
    data: Data
    epochs: int
    without: str
    seed: int | None
    watch: Callable[[Network], None] | None = None  # gets the running mean of the weights after each epoch

    def __post_init__(self) -> None:
        check_model(self.model)
        check_data(self.model, self.data)
        if reason := objection(self.model):
            raise ValueError(f"find_teacher {reason}")
        self.epochs = _checks.integer("epochs", self.epochs, low=1, high=MOST_EPOCHS)
        self.without = _checks.choice("step to go without", self.without, STEPS)
        self._rng = generator(self.seed)
        self._gamp = GampRie(self.model, tol=0.03, max_iter=30)
        k, n, d = self.model.sizes(self.data.d, 0)[0], self.data.n, self.data.d
        for_metropolis = 4 * n * (d + k + 16)
        _checks.require_memory(
            max(for_metropolis, self.data.X.nbytes) + 200 * k * k + 100 * d * d, "find_teacher"
        )

    def run(self, progress: bool) -> Fit:
        """Hunt until a quench gives a network with no stray unit that beats GAMP-RIE, and then polish it."""
        model, data = self.model, self.data
        if data.n < _FEWEST_SAMPLES:
            raise ValueError(f"find_teacher needs at least {_FEWEST_SAMPLES} samples, not {data.n}")
        noise = added_noise(model.channel)[1]
        V_uni = float(solve(model, min(data.n / data.d**2, 1e4), phase="universal").mmse)
        V_uni = max(V_uni, 1e-4 * model.r_K)  # it is 0 beyond perfect recovery

        with running(self.epochs, progress) as bar:
            referee = Referee(self._gamp, data, noise / V_uni, self._rng)
            hunt = Hunt(
                model, Data(data.X, data.y), referee.others, referee.predictor, self._rng, self.without
            )
            history = []
            best, best_lead = hunt.rounded(), -np.inf
            for row, candidate in self._epochs(hunt, referee):
                history.append(row)
                if self.watch:
                    self.watch(hunt.averaged())
                bar.update()
                if candidate is not None and (row["lead"] > best_lead or row.get("strays") == 0):
                    best, best_lead = candidate, row["lead"]
            networks = self._polish(best, hunt)

        lam = np.mean([each(data.X[referee.held_out]) for each in networks], axis=0)
        converged = bool(min(best_lead, referee.lead(data.y[referee.held_out] - lam)) > _SURE)
        if not converged:
            warnings.warn(
                f"find_teacher did not beat the universal error in {len(history)} epochs. Raise epochs; or "
                "there are too few samples, and GampRie predicts better",
                _checks.ConvergenceWarning,
                stacklevel=3,
            )
        return Fit(model, data, networks, history, converged)

    def _epochs(self, hunt: Hunt, referee: "Referee") -> Iterator[tuple[dict[str, float], Network | None]]:
        """Each epoch's row of the history, and at the end of a round a binary network."""
        clean_rounds = 0
        for epoch in range(1, self.epochs + 1):
            row = {"epoch": epoch, "loss": hunt.epoch(), "step": hunt.descent.step}
            if epoch % _ROUND and epoch < self.epochs:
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
                if strays.any() and self.without != "repair":
                    hunt.fill_gaps(network, strays)
            yield row | against_teacher(self.data.teacher, network), network
            clean_rounds = clean_rounds + 1 if row.get("strays") == 0 else 0
            if clean_rounds == 2:  # one can be luck, while a unit is only half locked in
                return

    def _polish(self, network: Network, hunt: Hunt) -> list[Network]:
        """Step 5, on all the data: the weights that rounding got wrong, the signs, and Metropolis."""
        if self.without == "polish":
            return [network]
        model, X, y = self.model, self.data.X, self.data.y
        sigma, d = model.activation, self.data.d
        price = 2 * float(sigma.kernel(1) - sigma.kernel(max(1 - 2 / d, -1)))
        of_linear_term = 4 * sigma.mu1**2 / d
        if self.without != "linear":
            network = polish.steepest_flips(network, hunt.unit, price - of_linear_term, X, hunt.y)
        lam = y - added_noise(model.channel)[0]
        network = polish.with_right_signs(network, X, lam)
        network = polish.steepest_flips(network, sigma, price, X, lam)
        return polish.samples_near(network, model, Data(X, y), seed=int(self._rng.integers(2**62)))


class Referee:
    """Held-out samples, on which a student is compared with GAMP-RIE. That attains the universal error."""

    def __init__(self, gamp: GampRie, data: Data, noise_over_V: float, rng: np.random.Generator) -> None:
        # A perfect student gains V on each sample, with variance 4ΔV + 2V². These many make that 10 errors.
        count = min(round(100 * (4 * noise_over_V + 2)), data.n // 5)
        self.held_out, self.others = (np.sort(part) for part in np.split(rng.permutation(data.n), [count]))
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", _checks.ConvergenceWarning)  # its best iterate will do
            fit = gamp.fit(data.X[self.others], data.y[self.others])
        self.predictor = Quadratic(fit.model.activation, fit.b_, fit.s_, fit.S_)
        self._residuals = data.y[self.held_out] - fit.predict_latent(data.X[self.held_out])

    def lead(self, residuals: Array) -> float:
        """By how many standard errors these residuals are smaller than GAMP-RIE's."""
        gains = self._residuals**2 - residuals**2
        return float(gains.mean() / (gains.std(ddof=1) + 1e-300) * np.sqrt(gains.size))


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
