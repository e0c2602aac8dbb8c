"""Explorers that compute as their controls move, and so need a running kernel."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import ipywidgets
import numpy as np

import ewnn
from ewnn._checks import integer, number
from ewnn.plots import COLOURS
from ewnn.widgets._figure import Curve, Figure, Panel, pack, select
from ewnn.widgets._learning import learning_panel, view_controls

_ALPHAS = 6  # simulated points on a curve
_TEST_INPUTS = 10_000


class _LiveFigure(Figure):
    """A figure that is drawn anew whenever a control moves, and says beneath what went wrong."""

    def __init__(self, controls: dict[str, Any], draw: Callable[..., Panel]) -> None:
        self.controls, self._draw, self.status = (
            controls,
            draw,
            ipywidgets.Label(layout={"overflow": "auto hidden"}),
        )
        panel = self.panel()
        super().__init__(controls, {"axes": [], "frames": [panel]}, [panel])
        self.children = (*self.children, self.status)  # type: ignore[has-type]
        for control in controls.values():
            control.observe(lambda _: self.update(self.panel), "value")

    def panel(self, **options: Any) -> Panel:
        return self._draw(**{name: control.value for name, control in self.controls.items()}, **options)

    def update(self, compute: Callable[[], Panel]) -> None:
        self.status.value = "Computing…"
        try:
            with warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("always", ewnn.ConvergenceWarning)
                self.still = [compute()]
            self.status.value = f"{len(caught)} warning(s). The last: {caught[-1].message}" if caught else ""
        except ValueError as problem:
            self.still, self.status.value = [], str(problem)
        self.plot.data = pack({"axes": [], "frames": self.still})


def _model_controls(model: "ewnn.Model", alpha_max: float) -> dict[str, Any]:
    def slider(description: str, value: float, low: float, high: float) -> Any:
        low, high = np.log10([min(low, value), max(high, value)])
        return ipywidgets.FloatLogSlider(
            value, min=low, max=high, step=0.01, description=description, continuous_update=False
        )

    controls = {
        "alpha_max": slider("largest α", number("alpha_max", alpha_max, low=1e-3), 0.5, 100),
        "gamma": slider("width γ", model.gamma, 0.1, 5),
    }
    if model.delta:  # a user's channel carries its own noise, and a model without noise stays so
        controls["delta"] = slider("noise Δ", model.delta, 1e-3, 10)
    return controls


def live_explorer(model: "ewnn.Model", *, alpha_max: float = 4.0) -> Figure:
    """Show the learning curve of any model, solved anew as its width and noise move."""

    def draw(alpha_max: float, quantity: str, scale: str, **changes: float) -> Panel:
        return learning_panel(model.replace(**changes), alpha_max, quantity, scale)

    return _LiveFigure(_model_controls(model, alpha_max) | view_controls(), draw)


def live_simulation(model: "ewnn.Model", *, alpha_max: float = 2.0, d: int = 30, seed: int = 0) -> Figure:
    """Show the theory of any model, with a button that puts a small simulation on it.

    Each press draws new teachers and data, and adds their errors to the plot: GAMP-RIE's on a test set,
    or that of a sampler started at the teacher, by (49). Each setting keeps its own points.
    """
    d, rng = integer("d", d, low=4), np.random.default_rng(integer("seed", seed))
    sampler = "Metropolis" if model.prior.discrete else "HMC"
    measured: dict[tuple[Any, ...], list[tuple[float, float]]] = {}

    def error(model: "ewnn.Model", method: str, d: int, sweeps: int, alpha: float) -> float:
        data = ewnn.generate(model, d=d, alpha=alpha, seed=int(rng.integers(2**32)))
        if method == sampler:
            sample = ewnn.metropolis if model.prior.discrete else ewnn.hmc
            return float(
                sample(model, data, sweeps=sweeps, init="teacher", seed=int(rng.integers(2**32))).mmse()
            )
        assert data.teacher is not None
        X = rng.standard_normal((_TEST_INPUTS, d))
        fit = ewnn.GampRie(model).fit(data.X, data.y)
        return float(np.mean((fit.predict_latent(X) - data.teacher(X)) ** 2))

    def draw(
        alpha_max: float, method: str, d: int, sweeps: int, simulate: bool = False, **changes: float
    ) -> Panel:
        now = model.replace(**changes)
        points = measured.setdefault((now, method, d, sweeps), [])
        if simulate:
            alphas = alpha_max * (np.arange(_ALPHAS) + 0.5) / _ALPHAS
            points += [(alpha, error(now, method, d, sweeps, alpha)) for alpha in alphas]
        panel = learning_panel(now, alpha_max)
        if not points:
            return panel
        x, y = np.transpose(points)
        dots = Curve(f"{method}, d = {d}", x, y, COLOURS[2], "points")
        return replace(panel, curves=[*panel.curves, dots], ylim=(0, max(panel.ylim[1], 1.05 * y.max())))

    controls = _model_controls(model, alpha_max) | {
        "method": select("method", ["GAMP-RIE", sampler], "GAMP-RIE"),
        "d": select("dimension d", sorted({20, 30, 40, 60, 80, d}), d),
        "sweeps": select("sweeps", [30, 100, 300, 1000], 100),
    }
    figure = _LiveFigure(controls, draw)
    button = ipywidgets.Button(description="Simulate", button_style="primary")
    button.on_click(lambda _: figure.update(lambda: figure.panel(simulate=True)))
    figure.children = (*figure.children, button)
    return figure
