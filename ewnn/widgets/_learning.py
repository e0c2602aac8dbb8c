"""Learning curves at any width and noise. js/theory.js solves for them in the browser."""

from collections.abc import Mapping, Sequence
from itertools import product
from typing import TYPE_CHECKING

import ipywidgets
import numpy as np
import traitlets

import ewnn
from ewnn._checks import number
from ewnn.model.activation import ActivationLike
from ewnn.model.builtin_channels import CHANNELS
from ewnn.model.functions import FUNCTIONS, POLYNOMIALS
from ewnn.model.laws import READOUTS
from ewnn.model.prior import PRIORS
from ewnn.plots import COLOURS, GREY, PHASE_COLOURS
from ewnn.plots._curves import phases
from ewnn.theory.equilibrium import ALPHA_MAX, theory_for
from ewnn.theory.threshold import threshold_or_inf
from ewnn.widgets._computed import TYPED, curve
from ewnn.widgets._figure import Controls, Figure, describe, log_slider, select
from ewnn.widgets._methods import METHODS
from ewnn.widgets._panels import LABELS, Line, Panel, span
from ewnn.widgets._tables import tables

if TYPE_CHECKING:
    import pandas as pd

_NAMES = {"activation": [*FUNCTIONS, *POLYNOMIALS], "prior": list(PRIORS), "readout": list(READOUTS)}
_FIELDS = {"V": "mmse", "I": "mutual_information"}
_WIDTHS, _NOISES = (0.05, 10), (1e-3, 100)  # the ends of the sliders
_MODEL_KEYS = ["activation", "prior", "readout", "gamma", "delta"]


def explorer(
    *,
    activation: ActivationLike = "relu",
    gamma: float = 0.5,
    delta: float = 0.1,
    alpha_max: float = 6.0,
    runs: "pd.DataFrame | None" = None,
    theory: str = "auto",
) -> Figure:
    """Show the learning curve of any named activation, prior and read-out, at any width and Gaussian noise.

    The controls start at `activation`, which may be your own, `gamma`, `delta` and `alpha_max`. `runs` are
    results from `ewnn.load_results`, which the reader can show on the curves of their models. `theory` is
    as for `ewnn.solve`. The figure names the one that it shows, and can draw the paper's beside it. It
    opens on the equilibrium, and the box "other branches" adds the theory's other solutions. For binary
    weights and read-outs of one size, it also marks `ewnn.one_unit_threshold`.

    The reader can also type an activation, as an expression in z, or choose the sign channel. Python computes
    those curves, so they need a kernel, or the book's site.
    """
    first = ewnn.Model(activation=activation, gamma=gamma, delta=delta)
    return _learning_curves(first, _NAMES, alpha_max, runs, theory)


def branches(model: ewnn.Model, *, alpha_max: float = 4.0, theory: str = "auto") -> Figure:
    """Show the explorer for one model with Gaussian noise: its curve and its transition, as γ and Δ move.

    The box "other branches" adds the metastable and unstable parts. `theory` is as for `ewnn.solve`.
    """
    if model.channel.name != "gaussian":
        raise ValueError(f"the channel must be gaussian, not {model.channel.name}; live_explorer takes any")
    if not model.covariance.is_white:
        raise ValueError(f"the covariance must be white, not {model.covariance}; live_explorer takes any")
    if theory_for(model, theory) == "unified" and model.readout.discrete and not model.readout.has_one_size:
        raise ValueError(
            "in the unified theory the read-outs must be of one size or continuous, "
            f"not {model.readout.name}; live_explorer takes any"
        )
    return _learning_curves(model, dict.fromkeys(_NAMES, ()), alpha_max, None, theory)


def _learning_curves(
    first: ewnn.Model,
    menus: Mapping[str, Sequence[str]],
    alpha_max: float,
    runs: "pd.DataFrame | None",
    theory: str,
) -> Figure:
    alpha_max = number("alpha_max", alpha_max, low=0.1, high=ALPHA_MAX)
    delta = number("delta", first.delta, low=1e-6)
    points = [] if runs is None else _points(runs)
    still = learning_panel(first, alpha_max, theory, others=False)

    controls, ingredients = {}, {}
    users_own: dict[str, object] = {}
    for key, names in menus.items():
        own = getattr(first, key)
        is_named = own.name in _NAMES[key] and own == getattr(first.replace(**{key: own.name}), key)
        name = own.name if is_named else f"your {own.name}"
        users_own |= {} if is_named else {name: own}
        ingredients[key] = {each: getattr(first.replace(**{key: each}), key) for each in names} | {name: own}
        if names:
            options = [*ingredients[key], TYPED] if key == "activation" else list(ingredients[key])
            controls[key] = select("read-out" if key == "readout" else key, options, name)
        if names and key == "activation":
            controls["expression"] = ipywidgets.Text(
                description="or σ(z) =", placeholder="such as z*tanh(z)", continuous_update=False
            )
    if controls:
        controls["channel"] = select("channel", list(CHANNELS), "gaussian")
    activations, priors, readouts = ingredients.values()
    theories = {
        f"{a},{p},{r}": theory_for(
            first.replace(activation=activations[a], prior=priors[p], readout=readouts[r]), theory
        )
        for a, p, r in product(activations, priors, readouts)
    }

    controls |= {
        **model_controls(first),
        "alpha_min": ipywidgets.FloatSlider(
            0, max=alpha_max, step=1e-6, description="least α", readout_format=".3g"
        ),
        "alpha_max": log_slider("largest α", alpha_max, 0.01, ALPHA_MAX),
        **view_controls(["linear", "log", "log-log"]),
        "others": ipywidgets.Checkbox(description="other branches", indent=False),
    }
    if set(theories.values()) != {"paper"}:
        controls["paper"] = ipywidgets.Checkbox(description="show the paper's theory too", indent=False)
    if runs is not None:
        controls["simulations"] = ipywidgets.Checkbox(description="show stored simulations", indent=False)

    widths = (min(first.gamma, *_WIDTHS), max(first.gamma, *_WIDTHS))
    largest_B = 1.2 * ALPHA_MAX / min(delta, *_NOISES)
    data: dict[str, object] = {
        "kind": "learning",
        "tables": tables(activations, priors, readouts, widths, largest_B),
        "fixed": {key: next(iter(options)) for key, options in ingredients.items()} | {"channel": "gaussian"},
        "own_names": list(users_own),
        "colours": PHASE_COLOURS | {"unstable": GREY},
        "labels": LABELS,
        "theory": theory,
        "theories": theories,
        "runs": points,
        "runs_hint": "" if runs is None else _hint(runs),
    }
    figure = Figure(controls, data, [still])
    figure.plot.on_msg(
        lambda plot, asked, _: plot.send(asked | {"answer": curve(asked["request"], users_own)})
    )
    # The least α is dragged up to the largest, and may be typed as far as the solver goes.
    figure.plot.add_traits(reach=traitlets.Any(alpha_max).tag(sync=True))  # js/widget.js sets it
    ipywidgets.jsdlink((figure.plot, "reach"), (controls["alpha_min"], "max"))
    typed = describe(controls["alpha_min"]) | {"max": ALPHA_MAX}
    figure.plot.controls = figure.plot.controls | {"alpha_min": typed}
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
                "label": f"{METHODS[method].label if method in METHODS else method}{start}, d = {d}",
                "x": errors.mean().index.to_numpy(),
                "y": errors.mean().to_numpy(),
                "error": errors.sem().fillna(0).to_numpy(),
                "colour": COLOURS[2 + i % 4],
            }
            points.append({"model": dict(zip(_MODEL_KEYS, values, strict=True)), "line": line})
    return points


def _hint(runs: "pd.DataFrame") -> str:
    """Some of the settings that do have runs."""
    usual = runs[(runs.prior == "rademacher") & (runs.readout == "ones")]
    activations = usual.groupby(["gamma", "delta"]).activation.unique().map(", ".join)
    settings = [f"{names} at γ = {gamma:g}, Δ = {delta:g}" for (gamma, delta), names in activations.items()]
    return f"With rademacher and ones, try: {'; '.join(settings)}." if settings else ""


def model_controls(model: ewnn.Model) -> Controls:
    """Return the sliders for a model's width and noise."""
    controls = {"gamma": log_slider("width γ", model.gamma, *_WIDTHS)}
    if model.delta:  # a user's channel carries its own noise, and a model without noise stays so
        controls["delta"] = log_slider("noise Δ", model.delta, *_NOISES)
    return controls


def view_controls(scales: Sequence[str] = ("linear", "log")) -> Controls:
    """Return the menus that choose what a learning curve shows."""
    quantities = [("error", "V"), ("mutual information", "I")]
    return {
        "quantity": ipywidgets.Dropdown(description="show", options=quantities),
        "scale": select("scale", scales, "linear"),
    }


def learning_panel(
    model: ewnn.Model,
    alpha_max: float,
    theory: str,
    quantity: str = "V",
    scale: str = "linear",
    *,
    others: bool = True,
) -> Panel:
    """Return one model's learning curve, straight from `ewnn.solve`. `others` adds the phase that loses."""
    theory = theory_for(model, theory)
    alpha_sp = ewnn.transition(model, theory=theory)
    rates = {"α_sp": alpha_sp, "one unit, α₁": threshold_or_inf(model)}
    marks = [(f"{name} = {alpha:.3g}", alpha) for name, alpha in rates.items() if alpha < alpha_max]
    lines = []
    for phase, alpha, y, wins in phases(model, alpha_max, _FIELDS[quantity], theory=theory):
        colour = PHASE_COLOURS[phase]
        other = f"{phase}, metastable" if theory == "paper" else LABELS["unaligned"]
        lines.append(Line(phase, alpha[wins], y[wins], colour))
        if others:
            lines.append(Line(other, alpha[~wins], y[~wins], colour, "dotted"))
    lines = [line for line in lines if np.size(line.x)]
    ylog = scale == "log"
    bottom, top = span(*(line.y for line in lines), log=ylog)
    ylim = (bottom if ylog else 0, top)
    note = f"This is {LABELS.get(theory, theory)}."
    return Panel(LABELS["alpha"], LABELS[quantity], (0, alpha_max), ylim, lines, marks, ylog=ylog, note=note)
