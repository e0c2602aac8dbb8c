"""What ``ewnn solve`` and ``ewnn samples`` print and draw."""

import json
import math
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from ewnn.model import Model, Prior
from ewnn.theory.equilibrium import transition
from ewnn.theory.solution import Solution

if TYPE_CHECKING:
    import pandas as pd

TABLE_COLUMNS = ("alpha", "phase", "mmse", "generalisation_error", "qw", "q2", "mutual_information")
MODEL_KEYS = ("activation", "gamma", "delta", "prior", "readout", "channel")
JSON_VERSION = 1


@cache  # the text and the drawing both need it
def _transition(model: Model, theory: str) -> float | None:
    """None if only the universal phase is known, which is then what was asked for."""
    if model.covariance.is_white or (model.prior == Prior.named("gaussian") and theory != "paper"):
        return transition(model, theory=theory)
    return None


def _rows(solution: Solution) -> list[dict[str, float | str]]:
    """What `Solution.to_frame` holds, without the wait for pandas."""
    fields = vars(solution).items()
    columns = {name: values.tolist() for name, values in fields if name not in ("Q", "theory")}
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def as_table(model: Model, solution: Solution, d: int | None) -> str:
    alpha_sp = _transition(model, theory=solution.theory)
    limit = "" if d is None else ", for infinite d"
    verdicts = {None: "is not known with a covariance", math.inf: "does not occur"}
    verdict = verdicts.get(alpha_sp) or f"is at alpha_sp = {alpha_sp:.7g}{limit}"
    heading = [repr(model), f"Theory: {solution.theory}.", f"The specialisation transition {verdict}.", ""]

    specs = {name: "" if name == "phase" else ".7g" for name in TABLE_COLUMNS}
    cells = [[format(row[name], spec) for name, spec in specs.items()] for row in _rows(solution)]
    widths = [max(map(len, column)) for column in zip(TABLE_COLUMNS, *cells, strict=True)]
    lines = ["  ".join(map(str.rjust, line, widths)) for line in [TABLE_COLUMNS, *cells]]
    return "\n".join(heading + lines)


def as_csv(model: Model, solution: Solution, d: int | None) -> str:
    rows = [row | {"theory": solution.theory} for row in _rows(solution)]
    lines: list[list] = [list(rows[0]), *(list(row.values()) for row in rows)]
    return "\n".join(",".join(map(str, line)) for line in lines)


def _settings(model: Model) -> dict[str, object]:
    settings = {key: getattr(model, key) for key in MODEL_KEYS}
    if not model.covariance.is_white:  # the theory sees only its eigenvalues
        settings["covariance"] = model.covariance.c.tolist()
    return {key: getattr(value, "name", value) for key, value in settings.items()}


def as_json(model: Model, solution: Solution, d: int | None) -> str:
    content = {
        "format_version": JSON_VERSION,
        "model": _settings(model),
        "d": d,
        "theory": solution.theory,
        "alpha_sp": _in_json(_transition(model, theory=solution.theory)),
        "solutions": [{key: _in_json(value) for key, value in row.items()} for row in _rows(solution)],
    }
    return json.dumps(content, indent=2, allow_nan=False)


def _in_json(value: float | str | None) -> float | str | None:
    """JSON has no infinity. This spelling is one that both float() and JavaScript's Number() read."""
    if isinstance(value, float) and math.isnan(value):
        return None
    return "Infinity" if value == math.inf else value


FORMATS = {"table": as_table, "csv": as_csv, "json": as_json}


def needs_as_table(model: Model, needs: "pd.DataFrame", error: float, d: int) -> str:
    lines = [repr(model), f"Samples for the error {error:g} at d = {d}:", ""]
    for student, need in needs.iterrows():
        count = "unknown" if math.isnan(need.samples) else f"{need.samples:,.0f}".replace("inf", "never")
        lines.append(f"{student:<12}  {count:>11}  {need.basis}: {need.note}")
    return "\n".join(lines)


def needs_as_csv(model: Model, needs: "pd.DataFrame", error: float, d: int) -> str:
    return str(needs.to_csv(lineterminator="\n")).rstrip()


def needs_as_json(model: Model, needs: "pd.DataFrame", error: float, d: int) -> str:
    rows = {name: {key: _in_json(value) for key, value in need.items()} for name, need in needs.iterrows()}
    content = {
        "format_version": JSON_VERSION,
        "model": _settings(model),
        "d": d,
        "error": error,
        "needs": rows,
    }
    return json.dumps(content, indent=2, allow_nan=False)


NEEDS_FORMATS = {"table": needs_as_table, "csv": needs_as_csv, "json": needs_as_json}


def draw(model: Model, solution: Solution, path: Path) -> None:
    from matplotlib.figure import Figure

    from ewnn import plots

    plots.use_style()
    figure = Figure()
    ax = figure.subplots()
    points = solution.to_frame().sort_values("alpha")
    for phase, part in points.groupby("phase", sort=False):
        ax.plot(part.alpha, part.mmse, ".-", markersize=3, color=plots.PHASE_COLOURS[phase], label=phase)
    alpha_sp = _transition(model, theory=solution.theory)
    if alpha_sp is not None and points.alpha.min() <= alpha_sp <= points.alpha.max():
        label = rf"$\alpha_\mathrm{{sp}}$ = {alpha_sp:.4g}"
        ax.axvline(alpha_sp, color=plots.GREY, linewidth=0.8, label=label)
    title = f"{model.activation}, γ = {model.gamma:g}, Δ = {model.delta:g}, {model.prior} weights"
    ax.set(xlabel=plots.LABELS["alpha"], ylabel=plots.LABELS["mmse"], title=title)
    ax.legend(title=f"theory: {solution.theory}")
    figure.savefig(path)
