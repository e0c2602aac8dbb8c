"""The command ``ewnn solve``."""

from pathlib import Path
from typing import Annotated

import typer

import ewnn
from ewnn.cli import options


def _alphas(text: str) -> list[float]:
    import numpy as np

    try:
        if ":" not in text:
            return [float(word) for word in text.split(",")]
        start, stop, count = (*text.split(":"), "41") if text.count(":") == 1 else text.split(":")
        if 1 <= int(count) <= 10**6:
            return np.linspace(float(start), float(stop), int(count)).round(14).tolist()
    except ValueError:
        pass
    raise ValueError(
        f"--alpha takes a number (1.5), a list (0.5,1,2) or START:STOP:COUNT (0:4:41), not {text!r}; "
        "COUNT is the number of values, from 1 to a million, and not a step"
    )


def solve(
    activation: options.Activation,
    gamma: options.Gamma,
    delta: options.Delta,
    alpha: Annotated[str, typer.Option(help="n/d²: a number, a list 0.5,1,2, or START:STOP:COUNT.")],
    prior: options.Prior = "rademacher",
    readout: options.Readout = "ones",
    channel: options.Channel = "gaussian",
    covariance: options.Covariance = "white",
    centred: options.Centred = False,
    phase: Annotated[
        str, typer.Option(help="equilibrium, universal, specialisation or informed.")
    ] = "equilibrium",
    d: Annotated[int | None, typer.Option("--d", help="Add the correction for this input dimension.")] = None,
    theory: Annotated[str, typer.Option(help="auto, paper, unified or universal.")] = "auto",
    format: options.Format = "table",
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also draw the error, as .png, .pdf or .svg.")
    ] = None,
) -> None:
    """Solve the replica equations for one sample rate alpha, or for a range."""
    from ewnn._checks import choice  # here, so that --help need not wait for NumPy and numba
    from ewnn.cli.report import FORMATS, draw

    as_text = FORMATS[choice("format", format, FORMATS)]
    names = {"prior": prior, "readout": readout, "channel": channel}
    model = options.model_of(activation, gamma, delta, centred, covariance, **names)
    solution = ewnn.solve(model, _alphas(alpha), phase=phase, d=d, theory=theory)
    if plot is not None:
        draw(model, solution, plot)
    typer.echo(as_text(model, solution, d))
