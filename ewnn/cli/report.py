"""What ``ewnn solve`` prints and draws."""

import json
import math
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from ewnn.model import Model
from ewnn.theory.equilibrium import caveat
from ewnn.theory.solution import Solution
from ewnn.theory.thresholds import transition, unified_jumps

TABLE_COLUMNS = ("alpha", "phase", "mmse", "generalisation_error", "qw", "q2", "mutual_information")
JSON_VERSION = 1


@dataclass(frozen=True)
class Report:
    """A solution for some values of α, and what it was computed from."""

    model: Model
    theory: str
    d: int | None
    solution: Solution

    @cached_property
    def alpha_sp(self) -> float:
        return transition(self.model, theory=self.theory)

    @property
    def caveat(self) -> str | None:
        advice = caveat(self.model, self.theory)
        return advice and f"{advice} Add --theory unified for it."

    @cached_property
    def rows(self) -> list[dict[str, float | str]]:
        columns = {name: values.tolist() for name, values in vars(self.solution).items() if name != "Q"}
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]

    def table(self) -> str:
        cells = [
            [format(row[name], "" if name == "phase" else ".7g") for name in TABLE_COLUMNS]
            for row in self.rows
        ]
        widths = [max(map(len, column)) for column in zip(TABLE_COLUMNS, *cells, strict=True)]
        lines = ["  ".join(map(str.rjust, line, widths)) for line in [TABLE_COLUMNS, *cells]]
        remarks = [repr(self.model), self._verdict(), self.caveat]
        return "\n".join([*filter(None, remarks), "", *lines])

    def _verdict(self) -> str:
        if self.alpha_sp == math.inf:
            return "The specialisation transition does not occur."
        limit = "" if self.d is None else ", for infinite d"
        if self.theory == "paper":
            return f"The specialisation transition is at alpha_sp = {self.alpha_sp:.7g}{limit}."
        jumps = " and ".join(f"{alpha:.7g}" for alpha in unified_jumps(self.model))
        error = f"jumps down at alpha = {jumps}" if jumps else "falls without a jump"
        return f"An overlap first appears at alpha_sp = {self.alpha_sp:.7g}, and the error {error}{limit}."

    def csv(self) -> str:
        lines: list[list] = [list(self.rows[0]), *(list(row.values()) for row in self.rows)]
        return "\n".join(",".join(map(str, line)) for line in lines)

    def json(self) -> str:
        model = {key: getattr(value, "name", value) for key, value in vars(self.model).items()}
        content = {
            "format_version": JSON_VERSION,
            "model": model,
            "d": self.d,
            "theory": self.theory,
            "alpha_sp": _in_json(self.alpha_sp),
            "solutions": [{key: _in_json(value) for key, value in row.items()} for row in self.rows],
        }
        return json.dumps(content, indent=2, allow_nan=False)

    def draw(self, path: Path) -> None:
        from matplotlib.figure import Figure

        from ewnn import plots
        from ewnn.plots._curves import note_caveat

        plots.use_style()
        figure = Figure()
        ax = figure.subplots()
        points = self.solution.to_frame().sort_values("alpha")
        for phase, part in points.groupby("phase", sort=False):
            ax.plot(
                part["alpha"], part["mmse"], ".-", markersize=3, color=plots.PHASE_COLOURS[phase], label=phase
            )
        if np.min(self.solution.alpha) <= self.alpha_sp <= np.max(self.solution.alpha):
            name = r"$\alpha_\mathrm{sp}$ =" if self.theory == "paper" else "first overlap at"
            ax.axvline(self.alpha_sp, color=plots.GREY, linewidth=0.8, label=f"{name} {self.alpha_sp:.4g}")
        model = self.model
        title = f"{model.activation}, γ = {model.gamma:g}, Δ = {model.delta:g}, {model.prior} weights"
        ax.set(xlabel=plots.LABELS["alpha"], ylabel=plots.LABELS["mmse"], title=title)
        ax.legend()
        note_caveat(ax, model, self.theory)
        figure.savefig(path)


def _in_json(value: float | str) -> float | str:
    """JSON has no infinity. This spelling is one that both float() and JavaScript's Number() read."""
    return "Infinity" if value == math.inf else value
