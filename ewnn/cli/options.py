"""The options that describe a model, which ``ewnn solve`` and ``ewnn samples`` share."""

from typing import TYPE_CHECKING, Annotated

import typer

import ewnn

if TYPE_CHECKING:
    from ewnn.model import Model

Activation = Annotated[str, typer.Option(help="relu, elu, he2, he3, he23, tanh, gelu and others.")]
Gamma = Annotated[float, typer.Option(help="The width over the input dimension, k/d.")]
Delta = Annotated[float, typer.Option(help="The variance of the label noise.")]
Prior = Annotated[str, typer.Option(help="rademacher, gaussian or ternary.")]
Readout = Annotated[str, typer.Option(help="ones, rademacher, uniform or gaussian.")]
Channel = Annotated[str, typer.Option(help="gaussian or sign.")]
Covariance = Annotated[
    str, typer.Option(help="Of the inputs: white, variances 0.2,1.8, or a .csv or .npy file.")
]
Centred = Annotated[bool, typer.Option("--centred", help="Subtract the activation's mean.")]
Format = Annotated[str, typer.Option(help="table, csv or json.")]


def model_of(
    activation: str, gamma: float, delta: float, centred: bool, covariance: str, **names: str
) -> "Model":
    """The model with these options. `names` are its prior, read-out and channel."""
    from ewnn.cli.covariance import read_covariance  # here, so that --help need not wait for NumPy

    sigma = ewnn.Activation.named(activation)
    sigma = sigma.centred() if centred else sigma
    return ewnn.Model(sigma, gamma, delta=delta, **names, covariance=read_covariance(covariance))
