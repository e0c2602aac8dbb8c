"""What ``ewnn solve`` prints and draws."""

import json
import math
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from ewnn.model import Model
from ewnn.theory.equilibrium import transition
from ewnn.theory.solution import Solution

TABLE_COLUMNS = ("alpha", "phase", "mmse", "generalisation_error", "qw", "q2", "mutual_information")
MODEL_KEYS = ("activation", "gamma", "delta", "prior", "readout", "channel")
JSON_VERSION = 1


@dataclass(frozen=True)
class Report:
    """A solution for some values of α, and what it was computed from."""

    model: Model
    d: int | None
    solution: Solution

    @cached_property
    def alpha_sp(self) -> float:
        return transition(self.model, theory=self.solution.theory)

    @cached_property
    def rows(self) -> list[dict[str, float | str]]:
        fields = vars(self.solution).items()
        columns = {name: values.tolist() for name, values in fields if name not in ("Q", "theory")}
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]

    def table(self) -> str:
        cells = [
            [format(row[name], "" if name == "phase" else ".7g") for name in TABLE_COLUMNS]
            for row in self.rows
        ]
        widths = [max(map(len, column)) for column in zip(TABLE_COLUMNS, *cells, strict=True)]
        lines = ["  ".join(map(str.rjust, line, widths)) for line in [TABLE_COLUMNS, *cells]]
        return "\n".join([repr(self.model), f"Theory: {self.solution.theory}.", self._verdict(), "", *lines])

    def _verdict(self) -> str:
        if self.alpha_sp == math.inf:
            return "The specialisation transition does not occur."
        limit = "" if self.d is None else ", for infinite d"
        return f"The specialisation transition is at alpha_sp = {self.alpha_sp:.7g}{limit}."

    def csv(self) -> str:
        rows = [row | {"theory": self.solution.theory} for row in self.rows]
        lines: list[list] = [list(rows[0]), *(list(row.values()) for row in rows)]
        return "\n".join(",".join(map(str, line)) for line in lines)

    def json(self) -> str:
        settings = {key: getattr(self.model, key) for key in MODEL_KEYS}
        model = {key: getattr(value, "name", value) for key, value in settings.items()}
        content = {
            "format_version": JSON_VERSION,
            "model": model,
            "d": self.d,
            "theory": self.solution.theory,
            "alpha_sp": _in_json(self.alpha_sp),
            "solutions": [{key: _in_json(value) for key, value in row.items()} for row in self.rows],
        }
        return json.dumps(content, indent=2, allow_nan=False)

    def draw(self, path: Path) -> None:
        from matplotlib.figure import Figure

        from ewnn import plots

        plots.use_style()
        figure = Figure()
        ax = figure.subplots()
        points = self.solution.to_frame().sort_values("alpha")
        for phase, part in points.groupby("phase", sort=False):
            ax.plot(
                part["alpha"], part["mmse"], ".-", markersize=3, color=plots.PHASE_COLOURS[phase], label=phase
            )
        if np.min(self.solution.alpha) <= self.alpha_sp <= np.max(self.solution.alpha):
            label = rf"$\alpha_\mathrm{{sp}}$ = {self.alpha_sp:.4g}"
            ax.axvline(self.alpha_sp, color=plots.GREY, linewidth=0.8, label=label)
        model = self.model
        title = f"{model.activation}, γ = {model.gamma:g}, Δ = {model.delta:g}, {model.prior} weights"
        ax.set(xlabel=plots.LABELS["alpha"], ylabel=plots.LABELS["mmse"], title=title)
        ax.legend(title=f"theory: {self.solution.theory}")
        figure.savefig(path)


def _in_json(value: float | str) -> float | str:
    """JSON has no infinity. This spelling is one that both float() and JavaScript's Number() read."""
    return "Infinity" if value == math.inf else value
