"""Run what is missing from an experiment's folder."""

from __future__ import annotations

import pickle
import warnings
from collections.abc import Mapping
from contextlib import closing
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from ewnn._checks import ConvergenceWarning, flag, integer, shown
from ewnn._notices import in_terminal, progress_bar, say
from ewnn.experiments import record
from ewnn.experiments.cluster import on_cluster
from ewnn.experiments.defaults import todays
from ewnn.experiments.execution import Compute, Outcomes, memory, rehearse
from ewnn.experiments.grid import Experiment, Run
from ewnn.experiments.own import own_name
from ewnn.experiments.reading import read_experiment
from ewnn.experiments.recheck import check_method
from ewnn.experiments.store import RECORD, Store, open_store
from ewnn.experiments.workers import on_this_machine

if TYPE_CHECKING:
    from distributed import Client


def run_experiment(
    experiment: str | PathLike | Mapping[str, object],
    out: str | PathLike,
    *,
    jobs: int = 1,
    scheduler: str | Client | None = None,
    progress: bool | None = None,
    dry_run: bool = False,
    recheck: bool = True,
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
        Store nothing. Return each run's parameters, its ``status`` ("ok" if it is stored, else
        "pending") and an estimate of its ``memory`` in bytes. Options that a run would refuse are refused.
    recheck : bool
        With a method of your own, first compute a few stored runs again, and refuse it if they differ.

    Returns
    -------
    pandas.DataFrame
        A row a run, as from :func:`load_results`. A run that failed has the ``status`` "failed" and an
        ``error``; a warning says so, and the next call tries it again. A `ConvergenceWarning` sums up the
        runs that did not converge.
    """
    jobs = integer("jobs", jobs, low=1)
    progress = None if progress is None else flag("progress", progress)
    recheck = flag("recheck", recheck)
    grid = read_experiment(experiment, record.read(Path(out).expanduser() / RECORD))
    _say_which_defaults_are_old(grid, out)
    pickle.dumps(grid.objects)  # what cannot be sent to a worker is refused before anything is written
    if flag("dry_run", dry_run):
        return _plan(grid, Store(out))

    def compute(runs: list[Run]) -> Outcomes:
        if scheduler is None or not runs:
            return on_this_machine(runs, grid.traces, jobs)
        return on_cluster(runs, grid.traces, scheduler)

    with open_store(out) as store:
        store.widest(grid)  # refuses a different experiment before any work
        if recheck:
            check_method(store, grid, compute)
        store.adopt(grid)
        _complete(store, grid, compute, progress)

    results = store.frame(grid)
    _warn_of_failures(results, grid)
    _warn_of_unconverged(results)
    return results


def _complete(store: Store, grid: Experiment, compute: Compute, progress: bool | None) -> None:
    """Compute the runs that the folder lacks."""
    runs = list(store.pending(grid).values())
    bar = progress_bar(
        progress,
        total=len(grid.runs),
        initial=len(grid.runs) - len(runs),
        unit="run",
        smoothing=0,  # runs differ in cost, and only the mean over whole instances foretells the rest
        mininterval=0.1 if in_terminal() else 30,
        miniters=1,
    )
    with bar, closing(compute(runs)) as outcomes:
        for run, (row, trace) in outcomes:
            if row["status"] == "ok" or not store.finished(run.name):
                store.add(run.name, row, trace)
            bar.update()


def _warn_of_failures(results: pd.DataFrame, grid: Experiment) -> None:
    if len(failed := results[results["status"] == "failed"]):
        name, error = failed.iloc[0][["run", "error"]]
        summary = f"{len(failed)} of {len(results)} runs failed. The first was {grid.runs[name]}: {error}"
        warnings.warn(summary, stacklevel=3)


def _warn_of_unconverged(results: pd.DataFrame) -> None:
    """One summary, in place of each run's own warning."""
    if "converged" not in results or (unconverged := results[results["converged"].eq(False)]).empty:
        return
    alphas = shown(sorted(set(unconverged["alpha"].tolist())))
    summary = (
        f"{len(unconverged)} of {len(results)} runs did not converge, at alpha = {alphas}. The columns "
        "'converged' and 'warning' say which and why; look at them before you average"
    )
    if count := unconverged["estimator"].isin(["gibbs", "nishimori"]).sum():
        summary += (
            f". {count} of them have an estimator that needs equilibrium, so their mmse is not the error of "
            "any predictor; estimator = 'exact' gives that"
        )
    warnings.warn(summary, ConvergenceWarning, stacklevel=3)


def _say_which_defaults_are_old(grid: Experiment, out: str | PathLike) -> None:
    kept, today = (each.model | each.options for each in (grid.defaults, todays(grid.method)))
    for key in today:
        in_use = any(kept[key] in case["options"].get(key, [kept[key]]) for case in grid.case)
        if in_use and kept[key] != today[key]:
            say(f"{out} keeps its default {key} = {kept[key]!r}, where a new folder has {today[key]!r}")


def _plan(grid: Experiment, store: Store) -> pd.DataFrame:
    store.widest(grid)  # a folder that the real command would refuse is refused here too
    pending = store.pending(grid)
    if not own_name(grid.method):  # a user's own may take hours on any problem
        rehearse(pending.values())
    return pd.DataFrame(
        grid.parameters(run) | {"status": "pending" if name in pending else "ok", "memory": memory(run)}
        for name, run in grid.runs.items()
    )
