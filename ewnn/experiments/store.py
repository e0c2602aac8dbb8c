"""An experiment's folder, and how it stays whole whatever happens to the process that writes it.

A finished run is first appended to a journal, which is cheap. From time to time the journal is folded into
results.csv. Every other file is written beside its place and then renamed, so it is either old or new.
"""

import errno
import json
import os
import tempfile
import time
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from os import PathLike
from pathlib import Path

import pandas as pd

from ewnn._files import append, remove_drafts, replace, share_like
from ewnn.experiments import record, table
from ewnn.experiments.grid import Experiment, Run
from ewnn.experiments.learners import Table

RECORD, RESULTS, JOURNAL, TRACES, LOCK = "experiment.json", "results.csv", ".journal", "traces", ".lock"


class Unwritable(PermissionError, ValueError):
    """A folder that cannot be written at all. That is bad input, unlike a disk that fills up on the way."""


class Store:
    """What a folder holds: its recorded experiment, if it has one, and a row of measurements for each run."""

    def __init__(self, folder: str | PathLike) -> None:
        self.folder = Path(folder).expanduser()
        self.results = self.folder / RESULTS
        self.rows: dict[str, Table] = {}
        self.notes = table.Notes()
        self.recorded = record.read(self.folder / RECORD)
        self._next_fold = 0.0
        if self.recorded is None:
            if self.results.exists():
                raise ValueError(
                    f"{self.folder} has a {RESULTS} but no {RECORD} to say which experiment made it; "
                    "put that file back, or use another folder"
                )
            return
        journal = self._read_journal()  # first, so that a fold by a running command cannot hide rows
        if self.results.exists():
            self.rows, self.notes = table.parse(self.results, self.recorded)
        self.rows |= {name: row for name, row in journal.items() if name in self.recorded.runs}

    def finished(self, name: str, *, traces: bool = False) -> bool:
        """Whether a run is stored, with its trace if that is asked for."""
        done = self.rows.get(name, {}).get("status") == "ok"
        return done and (not traces or self.trace_path(name).exists())

    def pending(self, experiment: Experiment) -> dict[str, Run]:
        """The runs of this experiment that the folder lacks."""
        runs = experiment.runs.items()
        return {name: run for name, run in runs if not self.finished(name, traces=experiment.traces)}

    def trace_path(self, name: str) -> Path:
        return self.folder / TRACES / f"{name}.csv"

    def widest(self, experiment: Experiment) -> Experiment:
        """What the folder would record for this experiment. One that would lose anything is refused."""
        if self.recorded is None:
            return experiment
        kept = [name for name in self.rows if self.finished(name) or any(self.notes.of(name))]
        experiment = record.widest(self.folder / RECORD, self.recorded, experiment, kept)
        ours = {*experiment.parameter_columns, *experiment.learner.columns}
        if clash := ours & {heading.strip() for heading in self.notes.headings}:
            raise ValueError(
                f"{self.results} needs the heading {min(clash)!r} now; give your own column another"
            )
        return experiment

    def adopt(self, experiment: Experiment) -> None:
        """Make the folder this experiment's. Only failed runs can be left out by that."""
        traces, experiment = experiment.traces, self.widest(experiment)
        if traces:
            _writable_folder(self.folder / TRACES, like=self.folder)
        if self.recorded is not None and (self.folder / JOURNAL).exists():
            self.fold()  # we may be unable to add to a journal that another user began
        if dropped := self.rows.keys() - experiment.runs.keys():
            self.rows = {name: row for name, row in self.rows.items() if name not in dropped}
            if obstacle := self.fold():  # the table must never hold a run that the record lacks
                raise ValueError(obstacle)
        if experiment != self.recorded:
            record.write(self.folder / RECORD, experiment)
            self.recorded = experiment
            self._write_table()

    def add(self, name: str, row: Table, trace: str | None) -> None:
        """Store a run's outcome."""
        if trace is not None:
            replace(self.trace_path(name), trace.encode())
        # Each entry opens a line, so that one which was cut short cannot spoil the next.
        append(self.folder / JOURNAL, f"\n{json.dumps({name: row})}".encode())
        self.rows[name] = row
        if (start := time.monotonic()) > self._next_fold:
            self.fold()
            self._next_fold = start + 100 * (time.monotonic() - start)  # at most 1% of the time

    def fold(self) -> str | None:
        """Move the journal's runs into the table. Return what is in the way, if they have to stay."""
        assert self.recorded is not None
        if self.results.exists():
            try:  # someone may have typed into it since it was read
                _, self.notes = table.parse(self.results, self.recorded)
            except ValueError as error:
                return str(error)
        return self._write_table()

    def _write_table(self) -> str | None:
        assert self.recorded is not None
        text = table.format_rows(self.rows, self.notes, self.recorded)
        try:
            replace(self.results, text.encode(self.notes.encoding))
        except PermissionError:
            return f"{self.results} cannot be replaced; close it if another program has it open"
        (self.folder / JOURNAL).unlink(missing_ok=True)
        return None

    def frame(self, experiment: Experiment) -> pd.DataFrame:
        """The rows of this experiment's runs."""
        return table.to_frame(self.rows, self.notes, experiment)

    def _read_journal(self) -> dict[str, Table]:
        rows: dict[str, Table] = {}
        with suppress(FileNotFoundError):
            for line in (self.folder / JOURNAL).read_bytes().splitlines():
                with suppress(ValueError):  # an entry that was cut short; its run is simply not finished
                    rows |= json.loads(line)
        return rows


@contextmanager
def open_store(out: str | PathLike) -> Iterator[Store]:
    """The folder, for this process alone to write."""
    folder = _writable_folder(Path(out).expanduser())
    with _lock(folder):
        store = Store(folder)
        remove_drafts(folder)
        remove_drafts(folder / TRACES)
        try:
            yield store
        finally:
            if (folder / JOURNAL).exists() and store.recorded is not None and (obstacle := store.fold()):
                kept = f"New runs are kept in {JOURNAL} beside it, and the next command puts them in"
                warnings.warn(f"{obstacle}. {kept}", stacklevel=4)


def _lock(folder: Path) -> AbstractContextManager:
    """Take the folder's lock, which the system frees when its holder dies."""
    from filelock import FileLock, Timeout

    path = folder / LOCK
    try:
        if os.name == "posix" and path.exists() and not os.access(path, os.W_OK, effective_ids=True):
            import fcntl

            file = path.open("rb")  # another user made it, and reading it is enough to lock it
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return file
        return FileLock(path, mode=folder.stat().st_mode & 0o666).acquire(blocking=False)
    except (Timeout, BlockingIOError, PermissionError):
        raise ValueError(
            f"another command is writing to {folder}; wait for it, or use another folder. If none is "
            f"running, on this machine or another, remove {path}"
        ) from None


def _writable_folder(folder: Path, like: Path | None = None) -> Path:
    """Make sure of a folder. A new one is open to the same people as `like`."""
    if folder.is_file():
        raise ValueError(f"out must be a folder, and {folder} is a file")
    try:
        if not folder.exists():
            folder.resolve().mkdir(parents=True, exist_ok=True)
            if like is not None:
                share_like(like, folder)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        if error.errno == errno.ENOSPC:
            raise
        raise Unwritable(f"cannot write to the folder {folder}: {error.strerror}") from error
    return folder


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
    store, experiment = _existing(folder)
    renamed = {column: f"trace_{column}" for column in experiment.parameter_columns}
    traces = [
        table.read_trace(store.trace_path(name)).rename(columns=renamed).assign(**experiment.parameters(run))
        for name, run in experiment.runs.items()
        if store.finished(name, traces=True)
    ]
    if not traces:
        raise ValueError(f"{folder} holds no traces; set traces = true in the experiment, and run it again")
    return pd.concat(traces, ignore_index=True)
