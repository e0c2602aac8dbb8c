"""An experiment's folder, and how it stays whole whatever happens to the process that writes it.

A finished run is first appended to a journal, which is cheap. From time to time the journal is folded into
results.csv. Every other file is written beside its place and then renamed, so it is either old or new.
"""

from __future__ import annotations

import io
import json
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.metadata import version
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from ewnn._system import append, replace
from ewnn.experiments.grid import Experiment, Table
from ewnn.experiments.reading import read_experiment
from ewnn.experiments.table import TEXT, format_rows, parse_rows

if TYPE_CHECKING:
    import pandas as pd

FORMAT = 1
RECORD, RESULTS, JOURNAL, TRACES, LOCK = "experiment.json", "results.csv", ".journal", "traces", ".lock"


class Store:
    """What a folder holds: its recorded experiment, if it has one, and a row of measurements for each run."""

    def __init__(self, folder: str | PathLike) -> None:
        self.folder = Path(folder)
        self.rows: dict[str, Table] = {}
        self.recorded = self._read_record()
        self._next_fold = 0.0
        if self.recorded is None:
            if (self.folder / RESULTS).exists():
                raise ValueError(
                    f"{self.folder} has a {RESULTS} but no {RECORD} to say which experiment made it; "
                    "put that file back, or use another folder"
                )
            return
        journal = self._read_journal()  # first, so that a fold by a running command cannot hide rows
        if (self.folder / RESULTS).exists():
            self.rows = parse_rows(self.folder / RESULTS, self.recorded)
        self.rows |= journal

    def finished(self, name: str, *, traces: bool = False) -> bool:
        done = self.rows.get(name, {}).get("status") == "ok"
        return done and (not traces or self.trace_path(name).exists())

    def trace_path(self, name: str) -> Path:
        return self.folder / TRACES / f"{name}.csv"

    def widest(self, experiment: Experiment) -> Experiment:
        """What to record: the new experiment if it keeps every finished run, else the old if it covers it."""
        strangers = [name for name in self.rows if self.finished(name) and name not in experiment.runs]
        if self.recorded is None or not strangers:
            return experiment
        if experiment.runs.keys() <= self.recorded.runs.keys():
            return self.recorded
        raise ValueError(
            f"{self.folder} holds a different experiment: {len(strangers)} of its runs are not in this one, "
            f"such as {self.recorded.runs[strangers[0]]}. Use another folder, or keep the old values in the "
            "grid beside the new ones"
        )

    def record(self, experiment: Experiment) -> None:
        """Make the folder this experiment's. Only failed runs can be left out by that."""
        experiment = self.widest(experiment)
        self.rows = {name: row for name, row in self.rows.items() if name in experiment.runs}
        if self.recorded is not None:
            self.fold()
        if experiment != self.recorded:
            settings = {key: getattr(experiment, key) for key in ("method", "seed", "traces", "case")}
            record = {"format": FORMAT, "ewnn": version("ewnn"), "experiment": settings}
            replace(self.folder / RECORD, f"{json.dumps(record, indent=1)}\n".encode())
        self.recorded = experiment

    def add(self, name: str, row: Table, trace: str | None) -> None:
        if trace is not None:
            self.trace_path(name).parent.mkdir(exist_ok=True)
            replace(self.trace_path(name), trace.encode())
        row = row | {"version": version("ewnn")}
        # Each entry opens a line, so that one which was cut short cannot spoil the next.
        append(self.folder / JOURNAL, f"\n{json.dumps({name: row})}".encode())
        self.rows[name] = row
        if (start := time.monotonic()) > self._next_fold:
            with suppress(PermissionError):  # on Windows, while a spreadsheet has the table open
                self.fold()
            self._next_fold = start + 100 * (time.monotonic() - start)  # at most 1% of the time

    def fold(self) -> None:
        assert self.recorded is not None
        replace(self.folder / RESULTS, format_rows(self.rows, self.recorded).encode())
        (self.folder / JOURNAL).unlink(missing_ok=True)

    def frame(self, experiment: Experiment) -> pd.DataFrame:
        """The rows of this experiment's runs."""
        import pandas as pd

        table = io.StringIO(format_rows(self.rows, experiment))
        return pd.read_csv(table, dtype=dict.fromkeys(TEXT, str))

    def _read_record(self) -> Experiment | None:
        path = self.folder / RECORD
        if not path.exists():
            return None
        try:
            record = json.loads(path.read_bytes())
            if record["format"] == FORMAT:
                return read_experiment(dict(record["experiment"]))
        except (ValueError, KeyError, TypeError) as error:
            raise ValueError(f"{path} is damaged ({error!r}); restore it, or use another folder") from error
        raise ValueError(
            f"{path} has format {record['format']!r}, and this ewnn reads {FORMAT}; upgrade ewnn"
        )

    def _read_journal(self) -> dict[str, Table]:
        rows: dict[str, Table] = {}
        with suppress(FileNotFoundError):
            for line in (self.folder / JOURNAL).read_bytes().splitlines():
                with suppress(ValueError):  # an entry that was cut short; its run is simply not finished
                    rows |= json.loads(line)
        return rows


@contextmanager
def open_store(folder: str | PathLike, experiment: Experiment) -> Iterator[Store]:
    """The folder, for this process alone to write. The system frees the lock when its holder dies."""
    from filelock import FileLock, Timeout

    if Path(folder).is_file():
        raise ValueError(f"out must be a folder, and {folder} is a file")
    Path(folder).mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(Path(folder) / LOCK).acquire(blocking=False)
    except Timeout:
        raise ValueError(
            f"another command is writing to {folder}; wait for it, or use another folder"
        ) from None
    with lock:
        store = Store(folder)
        store.record(experiment)
        try:
            yield store
        finally:
            store.fold()


def _existing(folder: str | PathLike) -> tuple[Store, Experiment]:
    store = Store(Path(folder).parent if Path(folder).name == RESULTS else folder)
    if store.recorded is None:
        raise ValueError(f"{folder} holds no experiment: it has no {RECORD}")
    return store, store.recorded


def load_results(folder: str | PathLike) -> pd.DataFrame:
    """Read the results that :func:`run_experiment` or ``ewnn run`` stored, also while it is still running.

    Parameters
    ----------
    folder : path
        The folder that holds ``results.csv`` and ``experiment.json``.

    Returns
    -------
    pandas.DataFrame
        A row for each run that has ended. One that failed has the ``status`` "failed", an ``error`` and no
        ``mmse``.
    """
    store, experiment = _existing(folder)
    return store.frame(experiment)


def load_traces(folder: str | PathLike) -> pd.DataFrame:
    """Read the traces of an experiment that was run with ``traces = true``.

    Parameters
    ----------
    folder : path
        The folder that holds ``results.csv`` and ``experiment.json``.

    Returns
    -------
    pandas.DataFrame
        The runs' traces one after another, each with its run's name and parameters as further columns.
    """
    import pandas as pd

    store, experiment = _existing(folder)
    traces = [
        pd.read_csv(store.trace_path(name)).assign(**experiment.parameters(run))
        for name, run in experiment.runs.items()
        if store.finished(name, traces=True)
    ]
    if not traces:
        raise ValueError(f"{folder} holds no traces; set traces = true in the experiment, and run it again")
    return pd.concat(traces, ignore_index=True)
