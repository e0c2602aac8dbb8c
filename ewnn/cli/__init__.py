"""The `ewnn` command."""

import warnings
from typing import Annotated

import typer

import ewnn
from ewnn.cli.run import run
from ewnn.cli.samples import samples
from ewnn.cli.solve import solve

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
app.command()(solve)
app.command()(samples)
app.command()(run)


@app.callback(invoke_without_command=True)
def _options(version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False) -> None:
    """Theory and simulations of extensive-width shallow neural networks near interpolation."""
    if version:
        typer.echo(ewnn.__version__)
        raise typer.Exit


def main() -> None:
    """Run the command. Bad input ends it with one line that names the cause, and exit status 2."""
    warnings.formatwarning = lambda message, *_, **__: f"warning: {message}\n"  # without our source line
    try:
        app(prog_name="ewnn")
    except (ValueError, OSError) as error:
        typer.echo(f"error: {error}", err=True)
        raise SystemExit(2) from None
