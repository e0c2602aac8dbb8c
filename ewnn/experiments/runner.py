"""Run what is missing from an experiment's folder."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from contextlib import closing
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from ewnn._checks import flag, integer
from ewnn._notices import in_terminal, say
from ewnn.experiments import record
from ewnn.experiments.cluster import on_cluster
from ewnn.experiments.defaults import todays
from ewnn.experiments.execution import memory, rehearse
from ewnn.experiments.grid import Experiment
from ewnn.experiments.own import own_name
from ewnn.experiments.reading import read_experiment
from ewnn.experiments.store import RECORD, Store, open_store
from ewnn.experiments.workers import on_this_machine

if TYPE_CHECKING:
    import pandas as pd
    from distributed import Client


def run_experiment(
    experiment: str | PathLike | Mapping[str, object],
    out: str | PathLike,
    *,
    jobs: int = 1,
    scheduler: str | Client | None = None,
    progress: bool | None = None,
    dry_run: bool = False,
) -> pd.DataFrame:
    """Run a grid of simulations, storing each run as it ends and repeating none that is already stored.

    Parameters
    ----------
    experiment : path or dict
        A TOML experiment file, or a dictionary of the same shape. A dictionary may also hold named
        ingredients of your own, and as its ``method`` a function ``(model, data, *, seed, **options)``.
    out : path
        The folder for ``results.csv``. One that holds a different experiment is refused.
    jobs : int
        The number of worker processes on this machine, each with one thread.
    scheduler : str or distributed.Client, optional
        A Dask scheduler's address, or a client, whose workers are used instead.
    progress : bool, optional
        Show progress and the time left. By default, only on a terminal.
    dry_run : bool
        Compute and write nothing. Return each run's parameters, its ``status`` ("ok" if it is stored, else
        "pending") and an estimate of its ``memory`` in bytes. Options that a run would refuse are refused.

    Returns
    -------
    pandas.DataFrame
        A row a run, as from :func:`load_results`. A run that failed has the ``status`` "failed" and an
        ``error``; a warning says so, and the next call tries it again.
    """
    from tqdm import tqdm

    jobs = integer("jobs", jobs, low=1)
    progress = in_terminal() if progress is None else flag("progress", progress)
    grid = read_experiment(experiment, record.read(Path(out).expanduser() / RECORD))
    _say_which_defaults_are_old(grid, out)
    if flag("dry_run", dry_run):
        return _plan(grid, Store(out))

    with open_store(out, grid) as store:
        runs = [run for name, run in grid.runs.items() if not store.finished(name, traces=grid.traces)]
        if scheduler is None or not runs:
            outcomes = on_this_machine(runs, grid.traces, jobs)
        else:
            outcomes = on_cluster(runs, grid.traces, scheduler)
        bar = tqdm(
            total=len(grid.runs),
            initial=len(grid.runs) - len(runs),
            unit="run",
            smoothing=0,  # runs differ in cost, and only the mean over whole instances foretells the rest
            mininterval=0.1 if in_terminal() else 30,
            miniters=1,
            disable=not progress,
        )
        with bar, closing(outcomes):
            for run, (row, trace) in outcomes:
                if row["status"] == "ok" or not store.finished(run.name):
                    store.add(run.name, row, trace)
                bar.update()

    results = store.frame(grid)
    if len(failed := results[results["status"] == "failed"]):
        name, error = failed.iloc[0][["run", "error"]]
        summary = f"{len(failed)} of {len(results)} runs failed. The first was {grid.runs[name]}: {error}"
        warnings.warn(summary, stacklevel=2)
    return results


def _say_which_defaults_are_old(grid: Experiment, out: str | PathLike) -> None:
    kept, today = (each.model | each.options for each in (grid.defaults, todays(grid.method)))
    for key in today:
        if kept[key] != today[key] and not all(key in case["options"] for case in grid.case):
            say(f"{out} keeps its default {key} = {kept[key]!r}, where a new folder has {today[key]!r}")


def _plan(grid: Experiment, store: Store) -> pd.DataFrame:
    import pandas as pd

    store.widest(grid)  # a folder that the real command would refuse is refused here too
    pending = {name: run for name, run in grid.runs.items() if not store.finished(name, traces=grid.traces)}
    if not own_name(grid.method):  # a user's own may take hours on any problem
        rehearse(pending.values())
    return pd.DataFrame(
        grid.parameters(run) | {"status": "pending" if name in pending else "ok", "memory": memory(run)}
        for name, run in grid.runs.items()
    )
