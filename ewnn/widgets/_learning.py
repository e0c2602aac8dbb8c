"""Learning curves with a continuous noise slider. learning.js turns the stored branches into curves."""

from collections.abc import Sequence
from typing import Any

import ipywidgets
import numpy as np

import ewnn
from ewnn._checks import number
from ewnn.plots import GREY, PHASE_COLOURS
from ewnn.widgets._figure import LABELS, Curve, Figure, Panel, select, span

ACTIVATIONS = ("relu", "elu", "tanh", "gelu", "he2", "he3", "he23")
PRIORS = ("rademacher", "ternary", "gaussian")
READOUTS = ("ones", "rademacher", "uniform", "gaussian")
GAMMAS = (0.25, 0.5, 1.0, 2.0)
DELTAS = (0.01, 10.0)  # the slider's ends
FIELDS = {"V": "mmse", "I": "mutual_information"}


def explorer(
    *, activation: Any = "relu", gamma: float = 0.5, delta: float = 0.1, alpha_max: float = 6.0
) -> Figure:
    """Show the learning curve for a choice of activation, prior, read-out and width, and any Gaussian noise.

    The controls start at `activation`, which may be your own, `gamma` and `delta`.
    """
    first = ewnn.Model(activation=activation, gamma=gamma, delta=delta)
    menus: dict[str, Sequence[Any]] = {
        "activation": list(dict.fromkeys(map(ewnn.Activation.named, [*ACTIVATIONS, first.activation]))),
        "prior": [ewnn.Prior.named(name) for name in PRIORS],
        "readout": [ewnn.Readout.named(name) for name in READOUTS],
        "gamma": sorted({*GAMMAS, first.gamma}),
    }
    return _learning_curves(first, menus, alpha_max)


def branches(model: "ewnn.Model", *, alpha_max: float = 4.0) -> Figure:
    """Show both branches of a model with Gaussian noise, and its transition, as γ and Δ move."""
    if model.channel.name != "gaussian":
        raise ValueError(f"the channel must be gaussian, not {model.channel.name}; live_explorer takes any")
    gammas = sorted({0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.75, 1.0, 1.5, 2.0, model.gamma})
    return _learning_curves(model, {"gamma": gammas}, alpha_max)


def _learning_curves(first: "ewnn.Model", menus: dict[str, Sequence[Any]], alpha_max: float) -> Figure:
    alpha_max = number("alpha_max", alpha_max, low=0.1)
    delta = number("delta", first.delta, low=1e-6)
    low, high = min(DELTAS[0], delta), max(DELTAS[1], delta)

    def frames(model: "ewnn.Model", names: list[str]) -> Any:
        if not names:
            return {"gamma": model.gamma, "branches": _noise_free_branches(model, alpha_max)}
        return [frames(model.replace(**{names[0]: option}), names[1:]) for option in menus[names[0]]]

    controls = {}
    for name, options in menus.items():
        description = {"gamma": "width γ", "readout": "read-out"}.get(name, name)
        controls[name] = select(description, options, getattr(first, name), slider=name == "gamma")
    controls["delta"] = ipywidgets.FloatLogSlider(
        delta, min=np.log10(low), max=np.log10(high), step=0.005, description="noise Δ"
    )
    data = {
        "axes": list(menus),
        "frames": frames(first.replace(delta=low), list(menus)),  # more noise only stretches α
        "alpha_max": alpha_max,
        "colours": PHASE_COLOURS | {"unstable": GREY},
        "labels": LABELS,
    }
    return Figure(controls | view_controls(), data, [learning_panel(first, alpha_max)])


def _noise_free_branches(model: "ewnn.Model", alpha_max: float) -> list[dict[str, Any]]:
    """Return B, V and I - αJ/γ along each piece of the branches: none of them depends on Δ."""
    pieces = []
    for (phase, _), piece in ewnn.branches(model, alpha_max=alpha_max).groupby(["phase", "piece"]):
        aligned = bool(piece["qw"].max() > 0)
        if aligned or piece["stable"].all():
            piece = piece.sort_values("qw_hat" if aligned else "alpha")
            alpha, V, I = (piece[column].to_numpy() for column in ("alpha", "mmse", "mutual_information"))
            I0 = I - alpha * np.log1p(V / model.delta) / (2 * model.gamma)
            pieces.append(
                {"phase": phase, "aligned": aligned, "B": alpha / (model.delta + V), "V": V, "I0": I0}
            )
    return pieces


def view_controls() -> dict[str, Any]:
    """Return the menus that choose what a learning curve shows."""
    quantities = [("error", "V"), ("mutual information", "I")]
    return {
        "quantity": ipywidgets.Dropdown(description="show", options=quantities),
        "scale": select("scale", ["linear", "log"], "linear"),
    }


def learning_panel(
    model: "ewnn.Model", alpha_max: float, quantity: str = "V", scale: str = "linear"
) -> Panel:
    """Return one model's learning curve, straight from `ewnn.solve`."""
    alpha_sp = ewnn.transition(model)
    marks = [(f"α_sp = {alpha_sp:.3g}", alpha_sp)] if alpha_sp < alpha_max else []
    alpha = np.union1d(np.linspace(0, alpha_max, 241)[1:], [x for _, x in marks if x > 0])
    curves = []
    for phase, wins in (("universal", alpha <= alpha_sp), ("specialisation", alpha >= alpha_sp)):
        y, colour = getattr(ewnn.solve(model, alpha, phase=phase), FIELDS[quantity]), PHASE_COLOURS[phase]
        loses = ~wins | (alpha == alpha_sp)
        curves.append(Curve(phase, alpha[wins], y[wins], colour))
        curves.append(Curve(f"{phase}, metastable", alpha[loses], y[loses], colour, "dotted"))
    curves = [curve for curve in curves if np.size(curve.x)]
    bottom, top = span(*(curve.y for curve in curves), log=scale == "log")
    ylim = (max(bottom, top * 1e-5) if scale == "log" else 0, top)
    return Panel(LABELS["alpha"], LABELS[quantity], (0, alpha_max), ylim, curves, marks, ylog=scale == "log")
