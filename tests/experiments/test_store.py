"""What a folder accepts and refuses, and how results.csv is read back."""

import csv
import json
import os
import shutil
import subprocess
import sys
import tempfile
import tomllib
from contextlib import contextmanager
from itertools import zip_longest
from pathlib import Path
from types import SimpleNamespace

import filelock
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import ewnn
from ewnn.experiments import runner
from ewnn.experiments.execution import execute


@pytest.fixture
def folder(undisturbed, tmp_path):
    return shutil.copytree(undisturbed, tmp_path / "copy")


@pytest.fixture
def grid(grid_file):
    return tomllib.loads(grid_file.read_text(encoding="utf-8"))


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def edit(folder, change):
    path = folder / "results.csv"
    path.write_bytes(change(path.read_text(encoding="utf-8")).encode())


def test_a_larger_grid_computes_only_the_new_runs(folder, grid, computed):
    before = ewnn.load_results(folder)
    after = ewnn.run_experiment(grid | {"case": [{"instances": 21}, {"alpha": 2, "instances": 1}]}, folder)
    assert len(computed) == 3
    assert_frame_equal(after[~after["run"].isin(computed)].reset_index(drop=True), before)
    assert_frame_equal(ewnn.load_results(folder), after)


def test_a_smaller_grid_keeps_the_other_runs(folder, grid, computed):
    before = contents(folder)
    assert len(ewnn.run_experiment(grid | {"instances": 2}, folder)) == 4
    assert computed == []
    assert contents(folder) == before


@pytest.mark.parametrize("dry_run", [False, True])
@pytest.mark.parametrize(
    "change",
    [
        {"seed": 4},
        {"method": "metropolis"},
        {"d": 25},
        {"model": {"activation": "he2", "gamma": 0.5, "delta": 1}},
        {"options": {"max_iter": 3}},
    ],
)
def test_a_different_experiment_is_refused(folder, grid, change, dry_run):
    before = contents(folder)
    with pytest.raises(ValueError, match="holds a different experiment"):
        ewnn.run_experiment(grid | change, folder, dry_run=dry_run)
    assert contents(folder) == before


def test_a_stranger_s_table_is_not_overwritten(tmp_path, grid):
    (tmp_path / "results.csv").write_text("mine", encoding="utf-8")
    with pytest.raises(ValueError, match="no experiment.json"):
        ewnn.run_experiment(grid, tmp_path)
    assert (tmp_path / "results.csv").read_text(encoding="utf-8") == "mine"


@pytest.mark.parametrize(("record", "message"), [('{"format": 4}', "upgrade ewnn"), ('{"form', "damaged")])
def test_a_record_that_cannot_be_read_is_named(folder, record, message):
    (folder / "experiment.json").write_text(record, encoding="utf-8")
    with pytest.raises(ValueError, match=message):
        ewnn.load_results(folder)


def test_a_journal_entry_that_was_cut_short_is_computed_again(folder, grid, computed, undisturbed):
    lost = ewnn.load_results(folder)["run"].iloc[-1]
    edit(folder, lambda text: text[: text.index(lost)])
    (folder / ".journal").write_text(
        "\n" + json.dumps({lost: {"status": "ok", "mmse": 0.123}})[:-3], encoding="utf-8"
    )
    assert list(ewnn.run_experiment(grid, folder)["mmse"]) == list(ewnn.load_results(undisturbed)["mmse"])
    assert computed == [lost]


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n").replace("True", "TRUE"),
        lambda text: text.replace(",", ";").replace(".", ",").replace("0,1,0\n", "0.1.0\n"),
        lambda text: text.replace(",", "\t").rstrip("\n"),
        lambda text: text.replace("\n", ",,\n") + ",,,,\n\n",
        lambda text: "\n".join(sorted(text.splitlines(), reverse=True)),
        lambda text: text.partition("\n")[0].title().replace("_", " ") + text[text.index("\n") :],
        lambda text: "sep=,\n" + text.replace(",ok,", ",OK,"),
    ],
    ids=["Windows", "decimal commas", "tabs", "empty cells", "sorted", "headings as words", "hint for Excel"],
)
def test_a_table_that_a_spreadsheet_saved_gives_the_same_results(folder, grid, computed, resave):
    before = ewnn.load_results(folder)
    edit(folder, resave)
    assert_frame_equal(ewnn.load_results(folder), before, check_exact=True)
    assert_frame_equal(ewnn.run_experiment(grid, folder), before, check_exact=True)
    assert computed == []


def read_cells(folder):
    with (folder / "results.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def add_columns(folder, headings, cells, encoding="utf-8"):
    header, *rows = read_cells(folder)
    with (folder / "results.csv").open("w", encoding=encoding, newline="") as file:
        csv.writer(file).writerows([[*headings, *header], *([*cells, *row] for row in rows)])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_a_users_columns_come_back_as_typed(folder, grid, computed, encoding):
    headings = ["id", "size", "", "note", "note", "sum", "Status", "flag", "rank"]
    cells = ["007", "1,234", "no heading", ' two\nlines, "±" ', "NA", "=A1+1", "1.50", "TRUE", "3"]
    add_columns(folder, headings, cells, encoding)
    results = ewnn.run_experiment(grid | {"instances": 21}, folder)
    header, first, *_, last = (row[-len(cells) :] for row in read_cells(folder))
    assert (header, first, last) == (headings, cells, [""] * len(cells))
    assert results.iloc[0, -len(cells) :].tolist() == [*cells[:-1], 3]
    assert results.iloc[-1, -len(cells) :].isna().all()
    assert (folder / "results.csv").read_bytes().startswith(b"\xef") == (encoding == "utf-8-sig")


def test_notes_outlast_a_run_that_is_computed_again(folder, grid, computed):
    add_columns(folder, ["note"], ["seen"])
    assert set(ewnn.run_experiment(grid | {"traces": True, "instances": 1}, folder)["note"]) == {"seen"}
    assert len(computed) == 2


def test_notes_that_are_typed_while_it_runs_are_kept(folder, grid, monkeypatch):
    def typing(runs, traces, jobs):
        add_columns(folder, ["note"], ["seen"])
        yield from ((run, execute(run, traces)) for run in runs)

    monkeypatch.setattr(runner, "on_this_machine", typing)
    ewnn.run_experiment(grid | {"instances": 21}, folder)
    assert ewnn.load_results(folder)["note"].count() == 40


def test_a_heading_that_the_grid_now_needs_is_refused(folder, grid):
    add_columns(folder, ["tol"], ["mine"])
    with pytest.raises(ValueError, match="needs the heading 'tol'"):
        ewnn.run_experiment(grid | {"options": {"tol": [1e-3, 1e-2]}}, folder)


def test_a_table_that_is_held_open_leaves_the_runs_in_the_journal(folder, grid, computed, monkeypatch):
    def unless_table(draft, path, replace=Path.replace):
        if path.name == "results.csv":
            raise PermissionError
        return replace(draft, path)

    with monkeypatch.context() as patch, pytest.warns(UserWarning, match="close it.*kept in .journal"):
        patch.setattr(Path, "replace", unless_table)
        ewnn.run_experiment(grid | {"instances": 21}, folder)
    assert (len(read_cells(folder)), len(ewnn.load_results(folder))) == (41, 42)
    ewnn.run_experiment(grid, folder)
    assert (len(read_cells(folder)), len(computed)) == (43, 2)


def test_a_lock_that_nobody_holds_is_explained(folder, grid, monkeypatch):
    monkeypatch.setattr(filelock, "FileLock", filelock.SoftFileLock)  # as where the system has no locks
    (folder / ".lock").write_text("1\nanother-host\n", encoding="utf-8")
    with pytest.raises(ValueError, match=r"If none is running.*remove .*\.lock"):
        ewnn.run_experiment(grid, folder)


def test_what_a_kill_left_of_a_write_is_removed(folder, grid):
    (draft := folder / ".results.csv.0123abcd.part").touch()
    ewnn.run_experiment(grid, folder)
    assert not draft.exists()


def with_notes(text, *notes):
    lines = text.splitlines()
    return "\n".join(f"{line},{note}" for line, note in zip_longest(lines, notes, fillvalue=""))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text.replace("mmse", "error rate"), "no column 'mmse'"),
        (lambda text: text.replace(",ok,", ",ok,about ", 1), "line 2: mmse must be a finite number"),
        (lambda text: text.replace("\nr", "\nx", 1), "line 2: 'x.*not a run of the experiment"),
        (lambda text: with_notes(text, "mmse", "7"), "two columns headed 'mmse'"),
        (lambda text: with_notes(text, "note", "", '"open'), "line 3: .*quote that is not closed"),
        (lambda text: with_notes(text, "note", '"open', "", '5"'), "line 2: .*runs on through other rows"),
        (lambda text: with_notes(text, "note", "x" * 140_000), "line 2: .*very long"),
        (lambda text: text[:-20], "line 41: it ends early"),
        (lambda text: text + text.splitlines()[1].replace(",ok,", ",ok,1"), "line 42: .*twice"),
    ],
)
def test_a_damaged_table_is_named_and_left_alone(folder, grid, damage, message):
    edit(folder, damage)
    before = contents(folder)
    with pytest.raises(ValueError, match=message):
        ewnn.run_experiment(grid, folder)
    assert contents(folder) == before


@pytest.mark.parametrize("text", ["=1+1", "\t=2", " @x", "\r-2", "a\r=2"])
def test_text_is_not_written_as_a_formula(tmp_path, grid, computed, text):
    def mine(model, data, *, seed, mode):
        return SimpleNamespace(predict_latent=data.teacher, history={"=phase": ["=3", "plain"]})

    changes = {"method": mine, "instances": 1, "alpha": 1, "traces": True, "options": {"mode": text}}
    assert list(ewnn.run_experiment(grid | changes, tmp_path)["mode"]) == [text]
    assert list(ewnn.load_results(tmp_path)["mode"]) == [text]
    assert list(ewnn.load_traces(tmp_path)["=phase"]) == ["=3", "plain"]
    for path in tmp_path.rglob("*.csv"):
        with path.open(encoding="utf-8", newline="") as file:
            cells = [cell for row in csv.reader(file) for cell in row]
        assert [cell for cell in cells if cell.lstrip().startswith(("=", "@", "-", "+"))] == []


posix = pytest.mark.skipif(os.name != "posix", reason="uses POSIX modes and links")


@posix
def test_the_table_keeps_its_mode_and_may_be_a_link(folder, grid, computed, tmp_path, monkeypatch):
    table = (folder / "results.csv").rename(tmp_path / "elsewhere.csv")
    table.chmod(0o600)
    (folder / "results.csv").symlink_to(table)
    monkeypatch.setenv("HOME", str(tmp_path))
    ewnn.run_experiment(grid | {"instances": 21}, "~/copy")
    assert (len(pd.read_csv(table)), table.stat().st_mode & 0o777) == (42, 0o600)
    assert len(ewnn.load_results("~/copy")) == 42


@contextmanager
def as_another_user(folder):
    """Nobody may write to the files that are there. Since root always may, it takes another identity."""
    for path in folder.rglob("*"):
        if path.is_file():
            path.chmod(0o444)
    own = os.geteuid()
    os.seteuid(own or 65534)
    try:
        yield
    finally:
        os.seteuid(own)


@posix
def test_a_second_user_carries_on_in_a_shared_folder(grid, computed):
    grid |= {"instances": 1, "traces": True}
    with tempfile.TemporaryDirectory() as name:
        (folder := Path(name)).chmod(0o777)
        ewnn.run_experiment(grid, folder)
        (folder / ".journal").touch()  # as a kill leaves it
        with filelock.FileLock(folder / ".lock"), as_another_user(folder):  # noqa: SIM117
            with pytest.raises(ValueError, match="another command is writing"):
                ewnn.run_experiment(grid, folder)
        with as_another_user(folder):
            ewnn.run_experiment(grid | {"instances": 2}, folder)
        assert ewnn.load_traces(folder)["run"].nunique() == 4


def test_reading_needs_none_of_what_a_browser_lacks(folder):
    script = f"""
import sys, threading
for name in "numba psutil sklearn joblib cloudpickle filelock threadpoolctl tqdm".split():
    sys.modules[name] = None
import ewnn
print(len(ewnn.load_results({str(folder)!r})), threading.active_count())
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["40", "1"]
