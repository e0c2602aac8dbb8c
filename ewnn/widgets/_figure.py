"""An interactive figure that needs no kernel: ipywidgets controls, linked in the browser to a plot."""

import base64
import json
import re
from collections.abc import Callable, Sequence
from dataclasses import is_dataclass
from functools import partial
from pathlib import Path

import anywidget
import ipywidgets
import numpy as np
import traitlets
from numpy.typing import ArrayLike

from ewnn.widgets._panels import Matrix, Panel, png

Controls = dict[str, ipywidgets.ValueWidget]

_FILES = Path(__file__).parent
_SCRIPTS = sorted((_FILES / "js").glob("*.js"))  # they become one module, in any order
_DIGITS = 6
_FINE_STEP = 2e-4  # of a slider, in decades. It snaps to its steps, and must keep a typed value's 3 digits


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


def describe(control: ipywidgets.ValueWidget) -> dict[str, object]:
    """Return what js/controls.js needs to know of a control."""
    label = {"label": control.description}
    if control.has_trait("options"):
        return label | {"options": [text for text, _ in control.options]}
    if isinstance(control, ipywidgets.Checkbox):
        return label | {"flag": True}
    if isinstance(control, ipywidgets.Text):
        return label | {"text": True}
    ends = np.array([control.min, control.max])
    low, high = (shown(end) for end in (10.0**ends if control.has_trait("base") else ends))
    return label | {"min": low, "max": high, "fine": control.step < 1, "log": control.has_trait("base")}


class Plot(anywidget.AnyWidget):
    """Draws `data`, as js/widget.js describes. It has a trait for each of its `controls`."""

    _esm = "\n".join(script.read_text(encoding="utf-8") for script in _SCRIPTS)
    _css = (_FILES / "plot.css").read_text(encoding="utf-8")
    data = traitlets.Unicode().tag(sync=True)
    controls = traitlets.Dict().tag(sync=True)


class Figure(ipywidgets.VBox):
    """Controls above a plot. Where widgets cannot be shown, as in a PDF, it shows the panels `still`."""

    def __init__(self, controls: Controls, data: dict[str, object], still: Sequence[Panel | Matrix]) -> None:
        self.controls, self.still = controls, still
        self.plot = Plot(data=pack(data), controls={name: describe(each) for name, each in controls.items()})
        for name, control in controls.items():
            trait = "index" if control.has_trait("index") else "value"
            control.add_class(f"ewnn-is-{name}")
            self.plot.add_traits(**{name: traitlets.Any(getattr(control, trait)).tag(sync=True)})
            ipywidgets.jslink((control, trait), (self.plot, name))
            ipywidgets.dlink((control, trait), (self.plot, name))  # for a control that is set from Python
        super().__init__([ipywidgets.Box(list(controls.values())).add_class("ewnn-controls"), self.plot])
        self.add_class("ewnn-figure")

    @classmethod
    def of_frames(
        cls, controls: Controls, frame: Callable[..., Sequence[Panel]], if_empty: str = ""
    ) -> "Figure":
        """Store ``frame(*values)`` for every combination of the controls' options.

        `if_empty` is said in place of a frame that has nothing to draw.
        """
        options = [[value for _, value in control.options] for control in controls.values()]
        still = frame(*(control.value for control in controls.values()))
        data = {"axes": list(controls), "frames": tabulate(frame, options), "if_empty": if_empty}
        return cls(controls, data, still)

    def __repr__(self) -> str:
        return f"<interactive figure with controls {', '.join(self.controls)}>"

    def _repr_mimebundle_(self, **options: object) -> dict[str, object]:
        picture = base64.b64encode(png(self.still)).decode()
        return super()._repr_mimebundle_(**options) | {"image/png": picture}


def shown(value: float) -> float:
    """Return the three digits of a value that its slider shows. They are what the plot uses."""
    return float(f"{value:.3g}")


def select(
    description: str, options: Sequence[object], start: object, *, slider: bool = False
) -> ipywidgets.ValueWidget:
    """Return a menu or a slider over names or numbers, which starts at `start`."""
    labelled = [(f"{option:g}" if isinstance(option, float) else str(option), option) for option in options]
    kind = ipywidgets.SelectionSlider if slider else ipywidgets.Dropdown
    return kind(description=description, options=labelled, value=start)


def log_slider(description: str, start: float, low: float, high: float) -> ipywidgets.FloatLogSlider:
    """Return a slider for any value from `low` to `high`, or as far as `start` if that lies outside."""
    low, high = np.log10([min(low, shown(start)), max(high, shown(start))])
    return ipywidgets.FloatLogSlider(
        shown(start), min=low, max=high, step=_FINE_STEP, description=description
    )
