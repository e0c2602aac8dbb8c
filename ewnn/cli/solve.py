"""The command ``ewnn solve``."""

import json
import math
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

import ewnn
from ewnn import _checks

TABLE_COLUMNS = ("alpha", "phase", "mmse", "generalisation_error", "qw", "q2", "mutual_information")
JSON_VERSION = 1


def _alphas(text: str) -> np.ndarray:
    try:
        if ":" not in text:
            return np.array([float(word) for word in text.split(",")])
        start, stop, count = (*text.split(":"), "41") if text.count(":") == 1 else text.split(":")
        if 1 <= int(count) <= 10**6:
            return np.linspace(float(start), float(stop), int(count)).round(14)
    except ValueError:
        pass
    raise ValueError(
        f"--alpha takes a number (1.5), a list (0.5,1,2) or START:STOP:COUNT (0:4:41), not {text!r}; "
        "COUNT is the number of values, from 1 to a million, and not a step"
    )


def _table(model: ewnn.Model, alpha_sp: float, rows: list[dict[str, Any]]) -> str:
    cells = [[f"{r[name]:.7g}" if name != "phase" else r[name] for name in TABLE_COLUMNS] for r in rows]
    widths = [max(map(len, column)) for column in zip(TABLE_COLUMNS, *cells, strict=True)]
    lines = ["  ".join(map(str.rjust, line, widths)) for line in [TABLE_COLUMNS, *cells]]
    verdict = f"is at alpha_sp = {alpha_sp:.7g}" if alpha_sp < math.inf else "does not occur"
    return "\n".join([repr(model), f"The specialisation transition {verdict}.", "", *lines])


def _csv(rows: list[dict[str, Any]]) -> str:
    return "\n".join(",".join(map(str, line)) for line in [rows[0], *(row.values() for row in rows)])


def _json(model: ewnn.Model, theory: str, alpha_sp: float, d: int | None, rows: list[dict[str, Any]]) -> str:
    def plain(fields: dict[str, Any]) -> dict[str, Any]:
        # JSON has no infinity. This spelling is one that both float() and JavaScript's Number() read.
        return {key: "Infinity" if v == math.inf else getattr(v, "name", v) for key, v in fields.items()}

    head = {
        "format_version": JSON_VERSION,
        "model": plain(vars(model)),
        "d": d,
        "theory": theory,
        "alpha_sp": alpha_sp,
    }
    return json.dumps(plain(head) | {"solutions": [plain(row) for row in rows]}, indent=2, allow_nan=False)


def _draw(model: ewnn.Model, alpha_sp: float, solution: ewnn.Solution, path: Path) -> None:
    from matplotlib.figure import Figure

    from ewnn import plots

    plots.use_style()
    figure = Figure()
    ax = figure.subplots()
    order = np.argsort(solution.alpha)
    alpha, mmse, phases = solution.alpha[order], solution.mmse[order], solution.phase[order]
    for phase in dict.fromkeys(phases):
        here = phases == phase
        ax.plot(alpha[here], mmse[here], ".-", markersize=3, color=plots.PHASE_COLOURS[phase], label=phase)
    if alpha[0] <= alpha_sp <= alpha[-1]:
        ax.axvline(
            alpha_sp, color=plots.GREY, linewidth=0.8, label=rf"$\alpha_\mathrm{{sp}}$ = {alpha_sp:.4g}"
        )
    title = f"{model.activation}, γ = {model.gamma:g}, Δ = {model.delta:g}, {model.prior} weights"
    ax.set(xlabel=plots.LABELS["alpha"], ylabel=plots.LABELS["mmse"], title=title)
    ax.legend()
    figure.savefig(path)


def solve(
    activation: Annotated[str, typer.Option(help="relu, elu, he2, he3, he23, tanh, gelu and others.")],
    gamma: Annotated[float, typer.Option(help="The width over the input dimension, k/d.")],
    delta: Annotated[float, typer.Option(help="The variance of the label noise.")],
    alpha: Annotated[str, typer.Option(help="n/d²: a number, a list 0.5,1,2, or START:STOP:COUNT.")],
    prior: Annotated[str, typer.Option(help="rademacher, gaussian or ternary.")] = "rademacher",
    readout: Annotated[str, typer.Option(help="ones, rademacher, uniform or gaussian.")] = "ones",
    channel: Annotated[str, typer.Option(help="gaussian or sign.")] = "gaussian",
    centred: Annotated[bool, typer.Option("--centred", help="Subtract the activation's mean.")] = False,
    phase: Annotated[
        str, typer.Option(help="equilibrium, universal, specialisation or informed.")
    ] = "equilibrium",
    d: Annotated[int | None, typer.Option("--d", help="Add the correction for this input dimension.")] = None,
    theory: Annotated[str, typer.Option(help="paper, or unified for the authors' follow-up.")] = "paper",
    format: Annotated[str, typer.Option(help="table, csv or json.")] = "table",
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also draw the error, as .png, .pdf or .svg.")
    ] = None,
) -> None:
    """Solve the replica equations for one sample rate alpha, or for a range."""
    format = _checks.choice("format", format, ("table", "csv", "json"))
    sigma = ewnn.Activation.named(activation)
    model = ewnn.Model(
        sigma.centred() if centred else sigma,
        gamma,
        delta=delta,
        prior=prior,
        readout=readout,
        channel=channel,
    )
    solution = ewnn.solve(model, _alphas(alpha), phase=phase, d=d, theory=theory)
    alpha_sp = ewnn.transition(model, theory=theory)
    columns = {name: values.tolist() for name, values in vars(solution).items() if name != "Q"}
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    if plot is not None:
        _draw(model, alpha_sp, solution, plot)
    if format == "json":
        typer.echo(_json(model, theory.strip().lower(), alpha_sp, d, rows))
    elif format == "csv":
        typer.echo(_csv(rows))
    else:
        typer.echo(_table(model, alpha_sp, rows))
