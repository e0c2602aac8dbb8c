"""A recorded race to the teacher, between `ewnn.find_teacher` and Metropolis. js/race.js plays it."""

import warnings
from collections.abc import Sequence

import ipywidgets
import numpy as np
from scipy.optimize import linear_sum_assignment

import ewnn
from ewnn._checks import integer, number
from ewnn.model.outputs import cosines
from ewnn.model.student import Predictor
from ewnn.passing.messages import Messages
from ewnn.plots import COLOURS, GREY
from ewnn.sampling.estimators import by_test
from ewnn.theory.equilibrium import theory_for
from ewnn.training.epochs import FOUND, share_found
from ewnn.training.search import search
from ewnn.widgets._figure import Figure, select
from ewnn.widgets._panels import LABELS, Line, Matrix, Panel, span

_FRAMES = 51
_SEARCH, _CHAIN = "the search", "Metropolis"


def race(
    model: ewnn.Model,
    *,
    alphas: Sequence[float] = (1.5, 2, 3),
    d: int = 70,
    epochs: int = 200,
    seed: int = 0,
    theory: str = "auto",
) -> Figure:
    """Play a run of `ewnn.find_teacher`, beside Metropolis from a random start on the same data.

    The search is shown by the means of its weights, and last by its result. Both run now,
    at each of `alphas`, for at most `epochs`. The chain makes one sweep for each epoch. The optimal
    error is that of `theory`, as for `ewnn.solve`.
    """
    theory = theory_for(model, theory)
    rates = sorted({number("alphas", alpha, low=0) for alpha in alphas})
    if not rates:
        raise ValueError("alphas must hold at least one sample rate")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ewnn.ConvergenceWarning)  # the widget shows and says who failed
        runs = {f"{alpha:g}": _run(model, alpha, d, epochs, integer("seed", seed), theory) for alpha in rates}

    controls = {
        "alpha": select("α", list(runs), list(runs)[-1]),
        "progress": ipywidgets.IntSlider(0, description="time, %"),
    }
    stored = {name: film for name, (film, _) in runs.items()}
    _, still = runs[controls["alpha"].value]
    return Figure(controls, {"kind": "race", "runs": stored, "size": model.sizes(d, 0)[0]}, still)


def _run(model: ewnn.Model, alpha: float, d: int, budget: int, seed: int, theory: str) -> tuple[dict, list]:
    """Both students on one data set: the film of their overlaps and errors, and the panels at its end."""
    data = ewnn.generate(model, d, alpha, seed=seed)
    teacher, blind = data.teacher, ewnn.Data(data.X, data.y)
    assert teacher is not None
    searched: list[ewnn.Network] = []
    predictors: list[Predictor] = []

    def watch(messages: Messages) -> None:
        searched.append(messages.means())
        predictors.append(messages.predictor())

    fit = search(model, blind, budget, "nothing", seed, progress=False, watch=watch)
    searched[-1] = fit.network  # the last epoch ends with the polish
    epochs = np.unique(np.linspace(1, len(searched), _FRAMES).round().astype(int))

    sampled: list[ewnn.Network] = []
    for sweeps, own_seed in zip(np.diff(epochs, prepend=0), range(seed, seed + _FRAMES), strict=False):
        start = sampled[-1] if sampled else "random"
        chain = ewnn.metropolis(model, blind, sweeps=sweeps, init=start, seed=own_seed, progress=False)
        sampled += chain.networks
    students = {_SEARCH: [searched[epoch - 1] for epoch in epochs], _CHAIN: sampled}

    of_search = [predictors[epoch - 1].error(teacher, 0.0, model.covariance) for epoch in epochs]
    of_search[-1] = by_test(teacher, fit.predict_latent, model.covariance)
    of_chain = [ewnn.mse(teacher, each, covariance=model.covariance) for each in sampled]
    errors = [Line(_SEARCH, epochs, of_search, COLOURS[0]), Line(_CHAIN, epochs, of_chain, COLOURS[1])]
    universal = ewnn.solve(model, alpha, phase="universal").mmse
    optimal = ewnn.solve(model, alpha, theory=theory).mmse
    levels = [
        Line("universal", epochs, np.full(epochs.size, universal), GREY, "dashed"),
        Line("optimal", epochs, np.full(epochs.size, optimal), GREY, "dotted"),
    ]
    ylim = span(*(line.y for line in [*errors, *levels]), log=True)
    panel = Panel("epoch", LABELS["V"], (0, int(epochs[-1])), ylim, [*errors, *levels], ylog=True)
    k = len(teacher.v)
    found = {
        title: [round(k * share_found(teacher, each, model.covariance)) for each in networks]
        for title, networks in students.items()
    }
    outcome = (
        f"After {epochs[-1]} epochs the search has found {found[_SEARCH][-1]} of the {k} units, and "
        f"Metropolis {found[_CHAIN][-1]}. A unit is found at an overlap above {FOUND}. Full colour is 1."
    )
    overlaps = {title: _overlaps(teacher, networks) for title, networks in students.items()}
    matrices = {title: list(map(_letters, frames)) for title, frames in overlaps.items()}
    film = {
        "epochs": epochs.tolist(),
        "matrices": matrices,
        "found": found,
        "panel": panel,
        "outcome": outcome,
    }
    ends = [Matrix(f"{title}: {found[title][-1]} of {k} found", overlaps[title][-1]) for title in students]
    return film, [*ends, panel]


def _overlaps(teacher: ewnn.Network, students: list[ewnn.Network]) -> list[np.ndarray]:
    """The sizes of the overlaps, with the students' units in the order that matches best at the end."""
    matrices = [np.abs(cosines(teacher, student)) for student in students]
    _, order = linear_sum_assignment(matrices[-1], maximize=True)
    return [matrix[:, order] for matrix in matrices]


def _letters(matrix: np.ndarray) -> str:
    """A letter for each entry, from "a" for 0 to "z" for 1."""
    return (ord("a") + np.rint(25 * matrix)).astype(np.uint8).tobytes().decode()
