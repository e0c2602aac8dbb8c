"""The command ``ewnn solve``."""

from pathlib import Path
from typing import Annotated

import typer

import ewnn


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
    activation: Annotated[str, typer.Option(help="relu, elu, he2, he3, he23, tanh, gelu and others.")],
    gamma: Annotated[float, typer.Option(help="The width over the input dimension, k/d.")],
    delta: Annotated[float, typer.Option(help="The variance of the label noise.")],
    alpha: Annotated[str, typer.Option(help="n/d²: a number, a list 0.5,1,2, or START:STOP:COUNT.")],
    prior: Annotated[str, typer.Option(help="rademacher, gaussian or ternary.")] = "rademacher",
    readout: Annotated[str, typer.Option(help="ones, rademacher, uniform or gaussian.")] = "ones",
    channel: Annotated[str, typer.Option(help="gaussian or sign.")] = "gaussian",
    covariance: Annotated[
        str, typer.Option(help="Of the inputs: white, variances 0.2,1.8, or a .csv or .npy file.")
    ] = "white",
    centred: Annotated[bool, typer.Option("--centred", help="Subtract the activation's mean.")] = False,
    phase: Annotated[
        str, typer.Option(help="equilibrium, universal, specialisation or informed.")
    ] = "equilibrium",
    d: Annotated[int | None, typer.Option("--d", help="Add the correction for this input dimension.")] = None,
    theory: Annotated[str, typer.Option(help="auto, paper, unified or universal.")] = "auto",
    format: Annotated[str, typer.Option(help="table, csv or json.")] = "table",
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also draw the error, as .png, .pdf or .svg.")
    ] = None,
) -> None:
    """Solve the replica equations for one sample rate alpha, or for a range."""
    from ewnn._checks import choice  # here, so that --help need not wait for NumPy and numba
    from ewnn.cli.covariance import read_covariance
    from ewnn.cli.report import FORMATS, draw

    as_text = FORMATS[choice("format", format, FORMATS)]
    sigma = ewnn.Activation.named(activation)
    sigma = sigma.centred() if centred else sigma
    model = ewnn.Model(sigma, gamma, delta=delta, prior=prior, readout=readout, channel=channel)
    model = model.replace(covariance=read_covariance(covariance))
    solution = ewnn.solve(model, _alphas(alpha), phase=phase, d=d, theory=theory)
    if plot is not None:
        draw(model, solution, plot)
    typer.echo(as_text(model, solution, d))
