"""Learning curves with a continuous noise slider. learning.js turns the stored branches into curves."""

from collections.abc import Sequence
from functools import lru_cache

import ipywidgets
import numpy as np

import ewnn
from ewnn._checks import number
from ewnn.model.activation import ActivationLike
from ewnn.plots import GREY, PHASE_COLOURS
from ewnn.plots._curves import phases
from ewnn.theory import curves
from ewnn.widgets._figure import LABELS, Controls, Figure, Line, Panel, select, span, tabulate

ACTIVATIONS = ("relu", "elu", "tanh", "gelu", "he2", "he3", "he23")
PRIORS = ("rademacher", "ternary", "gaussian")
READOUTS = ("ones", "rademacher", "uniform", "gaussian")
GAMMAS = (0.1, 0.25, 0.5, 0.75, 1.0, 2.0)
DELTAS = (0.01, 10.0)  # the slider's ends
FIELDS = {"V": "mmse", "I": "mutual_information"}
_LOG_B = (-np.inf, *np.arange(-8, 20, 0.25))
_LOG_QW_HAT = (-14, *np.arange(-6, 20, 0.1))
_TOLERANCE = 1.5e-3  # on ln V
_NEGLIGIBLE = 1e-14  # an error that is shown as 0


def explorer(
    *, activation: ActivationLike = "relu", gamma: float = 0.5, delta: float = 0.1, alpha_max: float = 6.0
) -> Figure:
    """Show the learning curve for a choice of activation, prior, read-out and width, and any Gaussian noise.

    The controls start at `activation`, which may be your own, `gamma` and `delta`.
    """
    first = ewnn.Model(activation=activation, gamma=gamma, delta=delta)
    menus: dict[str, Sequence[object]] = {
        "activation": list(dict.fromkeys([*map(ewnn.Activation.named, ACTIVATIONS), first.activation])),
        "prior": [ewnn.Prior.named(name) for name in PRIORS],
        "readout": [ewnn.Readout.named(name) for name in READOUTS],
        "gamma": sorted({*GAMMAS, first.gamma}),
    }
    return _learning_curves(first, menus, alpha_max)


def branches(model: ewnn.Model, *, alpha_max: float = 4.0) -> Figure:
    """Show both branches of a model with Gaussian noise, and its transition, as γ and Δ move."""
    if model.channel.name != "gaussian":
        raise ValueError(f"the channel must be gaussian, not {model.channel.name}; live_explorer takes any")
    gammas = sorted({0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.75, 1.0, 1.5, 2.0, model.gamma})
    return _learning_curves(model, {"gamma": gammas}, alpha_max)


def _learning_curves(first: ewnn.Model, menus: dict[str, Sequence[object]], alpha_max: float) -> Figure:
    alpha_max = number("alpha_max", alpha_max, low=0.1)
    delta = number("delta", first.delta, low=1e-6)
    low, high = min(DELTAS[0], delta), max(DELTAS[1], delta)

    def frame(*values: object) -> dict[str, object]:
        model = first.replace(**dict(zip(menus, values, strict=True)))
        plain = model.replace(readout="ones")  # the read-out's law enters the universal phase alone
        # Each curve, its phase, and its first nodes: in ln B for q_W = 0, and otherwise in ln q̂_W.
        paths = [
            (curves.curve(curves.UniversalCurve, model), "universal", _LOG_B),
            (curves.curve(curves.UnalignedCurve, plain), "specialisation", _LOG_B),
            (curves.curve(curves.AlignedCurve, plain), "specialisation", _LOG_QW_HAT),
        ]
        stored = [
            {"phase": phase, "aligned": t is _LOG_QW_HAT} | _branch(path, t, low, alpha_max)
            for path, phase, t in paths
        ]
        return {"gamma": model.gamma, "branches": stored}

    controls = {}
    for name, options in menus.items():
        description = {"gamma": "width γ", "readout": "read-out"}.get(name, name)
        controls[name] = select(description, options, getattr(first, name), slider=name == "gamma")
    # The slider snaps to its steps, which are fine enough to keep the three digits of a typed value.
    controls["delta"] = ipywidgets.FloatLogSlider(
        delta, min=np.log10(low), max=np.log10(high), step=2e-4, description="noise Δ"
    )
    data = {
        "axes": list(menus),
        "frames": tabulate(frame, list(menus.values())),
        "alpha_max": alpha_max,
        "colours": PHASE_COLOURS | {"unstable": GREY},
        "labels": LABELS,
    }
    return Figure(controls | view_controls(), data, [learning_panel(first, alpha_max)])


@lru_cache(maxsize=512)
def _branch(
    path: curves.Curve, nodes: tuple[float, ...], least_noise: float, alpha_max: float
) -> dict[str, object]:
    """Return B, V and I - αJ/γ along a curve, which do not depend on Δ, at nodes that serve every Δ."""
    t = np.array(nodes)
    deltas = np.geomspace(least_noise, DELTAS[1], 10)[:, None]
    for _ in range(12):
        if not (midpoints := _needed_midpoints(path, t, deltas, alpha_max)).size:
            break
        t = np.union1d(t, midpoints)

    points = path.at(t)
    least_alpha = points.B * (least_noise + points.V + _NEGLIGIBLE)
    wanted = (least_alpha < alpha_max) & path.is_stable(points)
    with_neighbours = np.convolve(wanted, [1, 1, 1], "same") > 0
    columns = {"B": points.B, "V": np.where(points.V > _NEGLIGIBLE, points.V, 0), "I0": points.cost}
    return {name: values[with_neighbours] for name, values in columns.items()}


def _needed_midpoints(path: curves.Curve, t: np.ndarray, deltas: np.ndarray, alpha_max: float) -> np.ndarray:
    """learning.js takes ln V to be linear in α between nodes. Halve the steps where it is not."""
    fine = np.sort(np.append(t, (t[1:] + t[:-1]) / 2))
    points = path.at(fine)
    alpha = np.minimum(points.B, 1e30) * (deltas + points.V)  # a row for each Δ
    log_V = np.log(points.V + _NEGLIGIBLE)
    start, middle, end = alpha[:, :-1:2], alpha[:, 1::2], alpha[:, 2::2]
    share = np.divide(middle - start, end - start, out=np.zeros(start.shape), where=end != start)
    interpolated = log_V[:-1:2] + share * np.diff(log_V[::2])
    bends = np.abs(interpolated - log_V[1::2]) > _TOLERANCE
    leaps = np.abs(end - start) > alpha_max / 4
    shown = np.minimum(start, end) < alpha_max
    return fine[1::2][(shown & (bends | leaps)).any(axis=0)]


def view_controls() -> Controls:
    """Return the menus that choose what a learning curve shows."""
    quantities = [("error", "V"), ("mutual information", "I")]
    return {
        "quantity": ipywidgets.Dropdown(description="show", options=quantities),
        "scale": select("scale", ["linear", "log"], "linear"),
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
    ylim = (max(bottom, top * 1e-5) if scale == "log" else 0, top)
    return Panel(LABELS["alpha"], LABELS[quantity], (0, alpha_max), ylim, lines, marks, ylog=scale == "log")
