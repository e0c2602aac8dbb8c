"""Learning curves at any width and noise. js/theory.js solves for them in the browser."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import ipywidgets
import numpy as np

import ewnn
from ewnn._checks import number
from ewnn.experiments.learners import LEARNERS
from ewnn.model.activation import ActivationLike
from ewnn.model.functions import FUNCTIONS, POLYNOMIALS
from ewnn.plots import COLOURS, GREY, PHASE_COLOURS
from ewnn.plots._curves import phases
from ewnn.theory.equilibrium import caveat
from ewnn.widgets._figure import Controls, Figure, describe, log_slider, select
from ewnn.widgets._panels import LABELS, Line, Panel, span
from ewnn.widgets._tables import tables

if TYPE_CHECKING:
    import pandas as pd

NAMES = {
    "activation": (*FUNCTIONS, *POLYNOMIALS),
    "prior": ("rademacher", "ternary", "gaussian"),
    "readout": ("ones", "rademacher", "uniform", "gaussian"),
}
FIELDS = {"V": "mmse", "I": "mutual_information"}
_LARGEST_ALPHA = 1e4  # as in `ewnn.solve`
_MODEL_KEYS = ["activation", "prior", "readout", "gamma", "delta"]


def explorer(
    *,
    activation: ActivationLike = "relu",
    gamma: float = 0.5,
    delta: float = 0.1,
    alpha_max: float = 6.0,
    runs: "pd.DataFrame | None" = None,
) -> Figure:
    """Show the learning curve of any named activation, prior and read-out, at any width and Gaussian noise.

    The controls start at `activation`, which may be your own, `gamma`, `delta` and `alpha_max`. `runs` are
    results from `ewnn.load_results`, which the reader can show on the curves of their models.
    """
    first = ewnn.Model(activation=activation, gamma=gamma, delta=delta)
    return _learning_curves(first, NAMES, alpha_max, runs)


def branches(model: ewnn.Model, *, alpha_max: float = 4.0) -> Figure:
    """Show both branches of a model with Gaussian noise, and its transition, as γ and Δ move."""
    if model.channel.name != "gaussian":
        raise ValueError(f"the channel must be gaussian, not {model.channel.name}; live_explorer takes any")
    return _learning_curves(model, dict.fromkeys(NAMES, ()), alpha_max, None)


def _learning_curves(
    first: ewnn.Model, menus: Mapping[str, Sequence[str]], alpha_max: float, runs: "pd.DataFrame | None"
) -> Figure:
    alpha_max = number("alpha_max", alpha_max, low=0.1, high=_LARGEST_ALPHA)
    delta = number("delta", first.delta, low=1e-6)
    points = [] if runs is None else _points(runs)
    still = learning_panel(first, alpha_max)

    controls, ingredients, own_names = {}, {}, []
    for key, names in menus.items():
        own = getattr(first, key)
        is_named = own.name in NAMES[key] and own == getattr(first.replace(**{key: own.name}), key)
        name = own.name if is_named else f"your {own.name}"
        own_names += [] if is_named else [name]
        ingredients[key] = {each: getattr(first.replace(**{key: each}), key) for each in names} | {name: own}
        if names:
            controls[key] = select("read-out" if key == "readout" else key, list(ingredients[key]), name)
    controls |= {
        "gamma": log_slider("width γ", first.gamma, 0.05, 10),
        "delta": log_slider("noise Δ", delta, 1e-3, 100),
        "alpha_min": ipywidgets.FloatSlider(
            0, max=alpha_max, step=1e-6, description="least α", readout_format=".3g"
        ),
        "alpha_max": log_slider("largest α", alpha_max, 0.01, _LARGEST_ALPHA),
        **view_controls(["linear", "log", "log-log"]),
    }
    if runs is not None:
        controls["simulations"] = ipywidgets.Checkbox(
            False, description="show stored simulations", indent=False
        )

    widths = (min(0.05, first.gamma), max(10, first.gamma))
    largest_B = 1.2 * _LARGEST_ALPHA / min(1e-3, delta)
    activations, priors, readouts = ingredients.values()
    data: dict[str, object] = {
        "kind": "learning",
        "tables": tables(activations, priors, readouts, widths, largest_B),
        "fixed": {key: next(iter(options)) for key, options in ingredients.items()},
        "own_names": own_names,
        "colours": PHASE_COLOURS | {"unstable": GREY, "pins": COLOURS[2:]},
        "labels": LABELS,
        "caveat": caveat(first.replace(readout="gaussian"), "paper"),
        "runs": points,
        "runs_hint": "" if runs is None else _hint(runs),
    }
    figure = Figure(controls, data, [still])
    # The least α is dragged up to the largest, and may be typed as far as the solver goes.
    ipywidgets.jsdlink((controls["alpha_max"], "value"), (controls["alpha_min"], "max"))
    figure.plot.controls = figure.plot.controls | {
        "alpha_min": describe(controls["alpha_min"]) | {"max": _LARGEST_ALPHA}
    }
    return figure


def _points(runs: "pd.DataFrame") -> list[dict[str, object]]:
    """The mean error and its standard error at each α, for each model, method, start and size."""
    if missing := [column for column in [*_MODEL_KEYS, "method", "d", "alpha", "mmse"] if column not in runs]:
        raise ValueError(f"runs must be results of ewnn.load_results, but lack the columns {missing}")
    runs = runs[runs.channel == "gaussian"] if "channel" in runs else runs
    runs = runs.assign(init=runs.get("init")).dropna(subset="mmse")
    points: list[dict[str, object]] = []
    for values, of_model in runs.groupby(_MODEL_KEYS):
        groups = of_model.groupby(["method", "init", "d"], dropna=False)
        for i, ((method, init, d), part) in enumerate(groups):
            errors = part.groupby("alpha").mmse
            start = {"teacher": " from the teacher", "random": " from a random start"}.get(init, "")
            line = {
                "label": f"{LEARNERS[method].label if method in LEARNERS else method}{start}, d = {d}",
                "x": errors.mean().index.to_numpy(),
                "y": errors.mean().to_numpy(),
                "error": errors.sem().fillna(0).to_numpy(),
                "colour": COLOURS[2 + i % 4],
            }
            points.append({"model": dict(zip(_MODEL_KEYS, values, strict=True)), "line": line})
    return points


def _hint(runs: "pd.DataFrame") -> str:
    """Some of the settings that do have runs."""
    usual = (
        runs[(runs.prior == "rademacher") & (runs.readout == "ones")].groupby(["gamma", "delta"]).activation
    )
    settings = (
        f"{', '.join(names.unique())} at γ = {gamma:g}, Δ = {delta:g}" for (gamma, delta), names in usual
    )
    return f"With rademacher and ones, try: {'; '.join(settings)}." if usual.ngroups else ""


def view_controls(scales: Sequence[str] = ("linear", "log")) -> Controls:
    """Return the menus that choose what a learning curve shows."""
    quantities = [("error", "V"), ("mutual information", "I")]
    return {
        "quantity": ipywidgets.Dropdown(description="show", options=quantities),
        "scale": select("scale", scales, "linear"),
    }


def learning_panel(model: ewnn.Model, alpha_max: float, quantity: str = "V", scale: str = "linear") -> Panel:
    """Return one model's learning curve, straight from `ewnn.solve`."""
    alpha_sp = ewnn.transition(model)
    marks = [(f"α_sp = {alpha_sp:.3g}", alpha_sp)] if alpha_sp < alpha_max else []
    lines = []
    for phase, alpha, y, wins in phases(model, alpha_max, FIELDS[quantity]):
        colour, loses = PHASE_COLOURS[phase], ~wins | (alpha == alpha_sp)
        lines.append(Line(phase, alpha[wins], y[wins], colour))
        lines.append(Line(f"{phase}, metastable", alpha[loses], y[loses], colour, "dotted"))
    lines = [curve for curve in lines if np.size(curve.x)]
    bottom, top = span(*(curve.y for curve in lines), log=scale == "log")
    ylim = (bottom if scale == "log" else 0, top)
    return Panel(LABELS["alpha"], LABELS[quantity], (0, alpha_max), ylim, lines, marks, ylog=scale == "log")
