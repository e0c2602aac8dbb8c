"""An interactive figure that needs no kernel: ipywidgets controls, linked in the browser to stored curves."""

import base64
import io
import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, is_dataclass
from functools import partial
from importlib.resources import files

import anywidget
import ipywidgets
import matplotlib as mpl
import matplotlib.figure
import numpy as np
import traitlets
from numpy.typing import ArrayLike

from ewnn.plots._style import STYLE

Controls = dict[str, ipywidgets.ValueWidget]

_FILES = files(__package__)
_LINES = {"solid": "-", "dotted": ":", "dashed": "--", "points": "o"}
_DIGITS = 6
LABELS = {"alpha": "sample rate α", "V": "error V", "I": "information per weight I"}


@dataclass(frozen=True)
class Line:
    """A line, broken wherever it is not finite. `style` is solid, dotted, dashed or points."""

    label: str
    x: ArrayLike
    y: ArrayLike
    colour: str
    style: str = "solid"


@dataclass(frozen=True)
class Panel:
    """One pair of axes. In any label, "q_W" has a subscript. `marks` are vertical lines, as (label, x)."""

    xlabel: str
    ylabel: str
    xlim: tuple[float, float]
    ylim: tuple[float, float]
    curves: Sequence[Line]
    marks: Sequence[tuple[str, float]] = ()
    xlog: bool = False
    ylog: bool = False


def pack(content: object) -> str:
    """Return `content` as compact JSON, with each distinct array written once."""
    arrays: dict[str, int] = {}

    def encode(value: ArrayLike) -> object:
        if is_dataclass(value):
            return vars(value)
        text = ",".join(f"{v:.{_DIGITS}g}" for v in np.ravel(value).tolist())
        return {"array": arrays.setdefault(f"[{re.sub('-?inf|nan', 'null', text)}]", len(arrays))}

    body = json.dumps(content, default=encode, separators=(",", ":"), allow_nan=False)
    return f'{{"arrays":[{",".join(arrays)}],"content":{body}}}'


def tabulate(function: Callable[..., object], axes: Sequence[Sequence[object]]) -> object:
    """Return nested lists whose entry [i][j]... is ``function(axes[0][i], axes[1][j], ...)``."""
    if not axes:
        return function()
    return [tabulate(partial(function, value), axes[1:]) for value in axes[0]]


class Plot(anywidget.AnyWidget):
    """Draws ``data.frames[i][j]...``, where i, j, ... are the values of the traits named in ``data.axes``."""

    _esm = "\n".join((_FILES / name).read_text(encoding="utf-8") for name in ("learning.js", "plot.js"))
    _css = (_FILES / "plot.css").read_text(encoding="utf-8")
    data = traitlets.Unicode().tag(sync=True)
    controls = traitlets.List[str]().tag(sync=True)


class Figure(ipywidgets.VBox):
    """Controls above a plot. Where widgets cannot be shown, as in a PDF, it shows the panels `still`."""

    def __init__(self, controls: Controls, data: dict[str, object], still: Sequence[Panel]) -> None:
        self.controls, self.still = controls, still
        self.plot = Plot(data=pack(data), controls=list(controls))
        for name, control in controls.items():
            trait = "index" if control.has_trait("index") else "value"
            self.plot.add_traits(**{name: traitlets.Any(getattr(control, trait)).tag(sync=True)})
            ipywidgets.jsdlink((control, trait), (self.plot, name))
            ipywidgets.dlink((control, trait), (self.plot, name))  # for a control that is set from Python
        super().__init__([ipywidgets.Box(list(controls.values())).add_class("ewnn-controls"), self.plot])

    @classmethod
    def of_frames(cls, controls: Controls, frame: Callable[..., Sequence[Panel]]) -> "Figure":
        """Store ``frame(*values)`` for every combination of the controls' options."""
        options = [[value for _, value in control.options] for control in controls.values()]
        still = frame(*(control.value for control in controls.values()))
        return cls(controls, {"axes": list(controls), "frames": tabulate(frame, options)}, still)

    def __repr__(self) -> str:
        return f"<interactive figure with controls {', '.join(self.controls)}>"

    def _repr_mimebundle_(self, **options: object) -> dict[str, object]:
        return super()._repr_mimebundle_(**options) | {
            "image/png": base64.b64encode(png(self.still)).decode()
        }


def png(panels: Sequence[Panel]) -> bytes:
    """Draw the panels with matplotlib."""

    def typeset(label: str) -> str:
        return re.sub(r"_(\w+)", r"$_\\mathrm{\1}$", label.replace("$", r"\$"))

    with mpl.rc_context(STYLE):
        figure = mpl.figure.Figure(figsize=(8, 3.6))
        for ax, panel in zip(figure.subplots(1, len(panels), squeeze=False)[0], panels, strict=True):
            for curve in panel.curves:
                ax.plot(curve.x, curve.y, _LINES[curve.style], color=curve.colour, label=typeset(curve.label))
            for label, x in panel.marks:
                ax.axvline(x, color="grey", linewidth=0.8, label=typeset(label))
            ax.set(xlim=panel.xlim, xscale="log" if panel.xlog else "linear", xlabel=typeset(panel.xlabel))
            ax.set(ylim=panel.ylim, yscale="log" if panel.ylog else "linear", ylabel=typeset(panel.ylabel))
            ax.legend()
        figure.savefig(buffer := io.BytesIO(), format="png", dpi=130)
    return buffer.getvalue()


def select(
    description: str, options: Sequence[object], start: object, *, slider: bool = False
) -> ipywidgets.ValueWidget:
    """Return a menu or a slider over names or numbers, which starts at `start`."""
    labelled = [(f"{option:.3g}" if isinstance(option, float) else str(option), option) for option in options]
    kind = ipywidgets.SelectionSlider if slider else ipywidgets.Dropdown
    return kind(description=description, options=labelled, value=start)


def span(*values: ArrayLike, log: bool = False) -> tuple[float, float]:
    """Return axis limits that hold all the finite values, with a little room."""
    shown = np.concatenate([np.ravel(value) for value in values]).astype(float)
    shown = np.log(shown[shown > 0]) if log else shown
    shown = shown[np.isfinite(shown)]
    low, high = (shown.min(), shown.max()) if shown.size else (0.0, 1.0)
    room = 0.06 * (high - low) or 0.5
    low, high = np.exp([low - room, high + room]) if log else (low - room, high + room)
    return float(f"{low:.6g}"), float(f"{high:.6g}")
