"""Explorers that compute as their controls move, and so need a running kernel."""

import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import ipywidgets
import numpy as np

import ewnn
from ewnn._checks import integer, number
from ewnn.plots import COLOURS, GREY
from ewnn.widgets._figure import Controls, Figure, log_slider, pack, select, shown
from ewnn.widgets._learning import learning_panel, model_controls, view_controls
from ewnn.widgets._methods import METHODS
from ewnn.widgets._panels import Line, Panel

_ALPHAS = 6  # simulated points on a curve


class _LiveFigure(Figure):
    """A figure that is drawn anew whenever a control moves, and says beneath what went wrong."""

    def __init__(self, controls: Controls, draw: Callable[..., Panel]) -> None:
        self.controls, self._draw = controls, draw
        self.status = ipywidgets.Label().add_class("ewnn-status")
        panel = draw(**self.settings())
        super().__init__(controls, {"axes": [], "frames": [panel]}, [panel])
        self.children = (*self.children, self.status)  # type: ignore[has-type]
        for control in controls.values():
            control.observe(self._follow, "value")

    def settings(self) -> dict[str, Any]:
        values = {name: control.value for name, control in self.controls.items()}
        return {name: shown(value) if isinstance(value, float) else value for name, value in values.items()}

    def redraw(self) -> None:
        self.still = []  # if the new settings are refused, the old curves must not pass for theirs
        try:
            self.still = [self._draw(**self.settings())]
        finally:
            self.plot.data = pack({"axes": [], "frames": self.still})

    @contextmanager
    def busy(self) -> Iterator[None]:
        """Say that work is under way, and then why it stopped, or the last warning of each kind."""
        self.status.value, notes = "Computing…", []
        try:
            with warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("always", UserWarning)
                yield
            kinds = {str(warning.message).partition(":")[0]: warning.message for warning in caught}
            notes = [f"Warning: {message}" for message in kinds.values()]
        except ValueError as problem:
            notes = [f"Error: {problem}"]
        except KeyboardInterrupt:
            notes = ["Interrupted."]
        finally:
            self.status.value = "\n".join(notes)

    def _follow(self, _change: object) -> None:
        with self.busy():
            self.redraw()


def _sliders(model: ewnn.Model, alpha_max: float) -> Controls:
    alpha_max = number("alpha_max", alpha_max, low=1e-3)
    sliders = {"alpha_max": log_slider("largest α", alpha_max, 0.5, 100), **model_controls(model)}
    for slider in sliders.values():
        slider.continuous_update = False
    return sliders


def live_explorer(model: ewnn.Model, *, alpha_max: float = 4.0, theory: str = "auto") -> Figure:
    """Show the learning curve of any model, solved anew as its width and noise move.

    `theory` is as for `ewnn.solve`.
    """

    def draw(alpha_max: float, quantity: str, scale: str, **changes: float) -> Panel:
        return learning_panel(model.replace(**changes), alpha_max, theory, quantity, scale)

    return _LiveFigure(_sliders(model, alpha_max) | view_controls(), draw)


def live_simulation(
    model: ewnn.Model, *, alpha_max: float = 2.0, d: int = 30, seed: int = 0, theory: str = "auto"
) -> Figure:
    """Show the theory of any model, with a button that puts a small simulation on it.

    Each press draws new teachers and data at six sample rates, and adds the errors of the chosen method:
    GAMP-RIE, `ewnn.train`, `ewnn.find_teacher` or a chain that starts at the teacher. Only those that suit
    the model are offered. A chain's points are lower bounds, which rise with its length. That is in sweeps
    or epochs. Each setting keeps its own points. A dashed line is the universal phase at the chosen `d`,
    and `theory` is as for `ewnn.solve`.
    """
    d = integer("d", d, low=4)
    rng = np.random.default_rng(integer("seed", seed))
    methods = {each.label: each for each in METHODS.values() if each.suits(model)}
    measured: dict[tuple, list[tuple[float, float]]] = defaultdict(list)

    def draw(alpha_max: float, method: str, d: int, sweeps: int, **changes: float) -> Panel:
        now = model.replace(**changes)
        panel = learning_panel(now, alpha_max, theory)
        alpha = np.linspace(0, alpha_max, 121)[1:]
        finite = np.asarray(ewnn.solve(now, alpha, phase="universal", d=d).mmse)
        curves = [*panel.curves, Line(f"universal at d = {d}", alpha, finite, GREY, "dashed")]
        # It rises steeply toward α = 0, which must not flatten the rest.
        top = max(panel.ylim[1], 1.05 * finite[alpha >= alpha_max / (2 * _ALPHAS)].max())
        if points := measured[now, method, d, sweeps]:
            x, y = np.transpose(points)
            if methods[method].is_lower_bound:
                curves.append(Line(f"{method} from the teacher: lower bounds", x, y, COLOURS[2], "bounds"))
            else:
                curves.append(Line(method, x, y, COLOURS[2], "points"))
            top = max(top, 1.05 * y.max())
        return replace(panel, curves=curves, ylim=(-0.03 * top, top))

    def simulate(alpha_max: float, method: str, d: int, sweeps: int, **changes: float) -> None:
        now = model.replace(**changes)
        refusals = []
        for alpha in alpha_max * (np.arange(_ALPHAS) + 0.5) / _ALPHAS:
            data_seed, own_seed = rng.integers(2**32, size=2).tolist()
            try:
                data = ewnn.generate(now, d=d, alpha=alpha, seed=data_seed)
                error = methods[method].error(now, data, sweeps, own_seed)
            except ValueError as refusal:  # there may be too few samples at this rate, and enough at the next
                refusals.append(refusal)
                continue
            measured[now, method, d, sweeps].append((alpha, error))
            figure.redraw()
        if refusals:
            raise refusals[0]

    def press(button: ipywidgets.Button) -> None:
        button.disabled = True  # or impatient clicks would queue up
        try:
            with figure.busy():
                simulate(**figure.settings())
        finally:
            button.disabled = False

    controls = _sliders(model, alpha_max) | {
        "method": select("method", list(methods), METHODS["gamp"].label),
        "d": select("dimension d", sorted({20, 30, 40, 60, 80, d}), d),
        "sweeps": select("length", [30, 100, 300, 1000], 100),
    }
    figure = _LiveFigure(controls, draw)
    button = ipywidgets.Button(description="Simulate", button_style="primary").add_class("ewnn-once")
    button.on_click(press)
    figure.children = (*figure.children[:-1], button, figure.status)
    return figure
