"""The command ``ewnn samples``."""

from typing import Annotated

import typer

import ewnn
from ewnn.cli import options


def samples(
    activation: options.Activation,
    gamma: options.Gamma,
    delta: options.Delta,
    error: Annotated[float, typer.Option(help="The mean-square error to reach, beside the noise.")],
    d: Annotated[int, typer.Option("--d", help="The input dimension.")],
    prior: options.Prior = "rademacher",
    readout: options.Readout = "ones",
    channel: options.Channel = "gaussian",
    covariance: options.Covariance = "white",
    centred: options.Centred = False,
    format: options.Format = "table",
) -> None:
    """Say how many samples the optimum, GAMP-RIE and the search for the teacher need."""
    from ewnn._checks import choice  # here, so that --help need not wait for NumPy and numba
    from ewnn.cli.report import NEEDS_FORMATS

    as_text = NEEDS_FORMATS[choice("format", format, NEEDS_FORMATS)]
    names = {"prior": prior, "readout": readout, "channel": channel}
    model = options.model_of(activation, gamma, delta, centred, covariance, **names)
    needs = ewnn.samples_needed(model, error=error, d=d).rename_axis("student")
    typer.echo(as_text(model, needs, error, d))
