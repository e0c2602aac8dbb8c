"""The command ``ewnn run``."""

import warnings
from pathlib import Path
from typing import Annotated

import typer

FAILURES_SHOWN = 10


def run(
    file: Annotated[Path, typer.Argument(help="The experiment, a TOML file.")],
    out: Annotated[
        Path | None, typer.Option(help="The folder for results.csv; by default, FILE without its ending.")
    ] = None,
    jobs: Annotated[int, typer.Option(help="Worker processes on this machine.")] = 1,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Use this Dask scheduler's workers instead.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only check and count the runs.")] = False,
) -> None:
    """Run a grid of simulations. After any interruption, the same command carries on."""
    from ewnn.experiments.runner import run_experiment

    out = out or file.with_suffix("")
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", r"\d+ of \d+ runs failed")  # reported in full below
            runs = run_experiment(file, out, jobs=jobs, scheduler=scheduler, progress=True, dry_run=dry_run)
    except ValueError:  # bad input, which a folder that cannot be written is too
        raise
    except OSError as error:
        typer.echo(f"Stopped: {error}. Finished runs are kept, and the same command carries on.", err=True)
        raise typer.Exit(1) from error

    others = runs[runs["status"] != "ok"]
    if dry_run:
        typer.echo(f"{len(runs)} runs: {len(runs) - len(others)} stored in {out}, {len(others)} to compute.")
        if len(others):
            largest = others["memory"].nlargest(jobs) / 1e9
            typer.echo(f"Memory: about {largest.max():.2f} GB for the largest run, ", nl=False)
            typer.echo(f"and {largest.sum():.2f} GB with --jobs {jobs}.")
        return

    typer.echo(f"{len(runs) - len(others)} of {len(runs)} runs are stored in {out / 'results.csv'}.")
    converged = runs[runs["converged"].ne(False)] if "converged" in runs else runs  # the rest are summed up
    if warned := converged["warning"].count():
        typer.echo(f"{warned} of them gave a warning; see the column 'warning'.", err=True)
    if len(others):
        typer.echo(f"{len(others)} failed, and the same command tries them again:", err=True)
        for row in others.head(FAILURES_SHOWN).itertuples():
            where = f"{row.activation}, d = {row.d}, alpha = {row.alpha}, instance {row.instance}"
            typer.echo(f"  {row.run} ({where}): {row.error}", err=True)
        raise typer.Exit(1)
