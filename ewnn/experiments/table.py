"""results.csv as text: written for people and git, and read back even after a spreadsheet has saved it."""

import codecs
import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from ewnn._checks import choice, number, shown
from ewnn.experiments.grid import LEADING, TRAILING, Experiment
from ewnn.experiments.learners import Table
from ewnn.experiments.own import own_name

_TEXT = ["run", "warning", "error", "version"]
_FORMULA = r"[\t\n]|\s*[-=+@]"  # how text begins that a spreadsheet may take for a formula
_RUN_NAME = "r[0-9a-f]{16}"


@dataclass
class Notes:
    """What a user added to the table, exactly as typed: columns' headings, and their cells by run."""

    headings: list[str] = field(default_factory=list)
    cells: dict[str, list[str]] = field(default_factory=dict)
    encoding: str = "utf-8"  # with a byte-order mark if it had one, by which Excel knows the encoding

    def of(self, name: str) -> list[str]:
        """A run's cell in each column."""
        return self.cells.get(name, [""] * len(self.headings))


# Writing


def format_rows(rows: dict[str, Table], notes: Notes, experiment: Experiment) -> str:
    """The rows of the experiment's runs, in the grid's order whatever the order in which they ended."""
    table = [experiment.parameters(run) | rows[name] for name, run in experiment.runs.items() if name in rows]
    measured = sorted({key for row in table for key in row} & {*experiment.learner.columns})
    columns = [*experiment.parameter_columns, *LEADING, *measured, *TRAILING]
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow([*map(_cell, columns), *notes.headings])
    writer.writerows([*(_cell(row.get(key)) for key in columns), *notes.of(row["run"])] for row in table)
    return text.getvalue()


def _cell(value: object) -> object:
    """A value as it is written. The apostrophe keeps a spreadsheet from taking text for a formula."""
    if value != value:  # NaN is written as an empty cell, as spreadsheets and pandas expect
        return ""
    if not isinstance(value, str):
        return value
    text = value.replace("\r", "\n")  # the writer would not quote it, and it would end the row
    return f"'{text}" if re.match(_FORMULA, text) else text


def format_trace(trace: pd.DataFrame) -> str:
    """A run's trace. That of a user's method may hold text."""
    text = trace.select_dtypes(exclude=["number", "bool"]).columns
    guarded = trace.copy()
    guarded[text] = trace[text].map(_cell)
    return guarded.rename(columns=_cell).to_csv(index=False, float_format="%.5g", lineterminator="\n")


def read_trace(path: Path) -> pd.DataFrame:
    """The same trace again, without the apostrophes."""
    guard = f"^'(?={_FORMULA})"
    trace = pd.read_csv(path, encoding="utf-8-sig").replace(guard, "", regex=True)
    return trace.rename(columns=lambda heading: re.sub(guard, "", heading))


def to_frame(rows: dict[str, Table], notes: Notes, experiment: Experiment) -> pd.DataFrame:
    """The same rows in pandas. A user's column is text, unless its values would be spelt the same."""
    frame = pd.read_csv(io.StringIO(format_rows(rows, notes, experiment)), dtype=dict.fromkeys(_TEXT, str))
    if own_name(experiment.method) or experiment.fingerprints:  # their text is text, even "None" or "007"
        given = pd.DataFrame(experiment.parameters(experiment.runs[name]) for name in frame["run"])
        text = given.select_dtypes(exclude=["number", "bool"]).dropna(axis="columns", how="all")
        frame[text.columns] = text
    theirs = frame.columns[frame.shape[1] - len(notes.headings) :]  # pandas has named the blank ones
    for i, heading in enumerate(theirs):
        cells = [notes.of(name)[i] for name in frame["run"]]
        lossless = all(str(_value(cell)) == cell and _value(cell) != cell for cell in cells if cell)
        frame[heading] = [(_value(cell) if lossless else cell) if cell else float("nan") for cell in cells]
    return frame


# Reading


def parse(path: Path, experiment: Experiment) -> tuple[dict[str, Table], Notes]:
    """Each run's measurements, and the user's notes. Parameters are not read: a run's name fixes them."""
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise ValueError(f'{path} is not UTF-8 text; save it again as "CSV UTF-8"') from error
    except PermissionError as error:
        raise ValueError(f"cannot read {path}: {error.strerror}") from error
    lines = _lines(path, text)
    _, header = next(lines, (1, []))
    ours = _our_columns(path, header, experiment)

    rows: dict[str, Table] = {}
    typed: dict[str, list[str]] = {}
    for line, cells in lines:
        try:
            if any(cell.strip() for cell in cells[len(header) :]):
                raise ValueError(f"it has {len(cells)} cells, and the header has {len(header)}")
            cells += [""] * (len(header) - len(cells))
            name, row = _parse_row({key: cells[i].strip() for key, i in ours.items()}, experiment)
            notes = [cell for i, cell in enumerate(cells[: len(header)]) if i not in ours.values()]
            if rows.setdefault(name, row) != row or typed.setdefault(name, notes) != notes:
                raise ValueError(f"run {name} is there twice, with different cells")
        except ValueError as error:
            advice = "mend that line, or delete it and run the experiment again"
            raise ValueError(f"{path}, line {line}: {error}; {advice}") from error

    headings = [heading for i, heading in enumerate(header) if i not in ours.values()]
    used = [i for i, heading in enumerate(headings) if heading or any(notes[i] for notes in typed.values())]
    cells_by_run = {name: [notes[i] for i in used] for name, notes in typed.items()}
    encoding = "utf-8-sig" if path.read_bytes().startswith(codecs.BOM_UTF8) else "utf-8"
    return rows, Notes([headings[i] for i in used], cells_by_run, encoding)


def _lines(path: Path, text: str) -> Iterator[tuple[int, list[str]]]:
    """Each row that is not blank, with the number of the line on which it begins."""
    text = re.sub(r"\Asep=.\n", "\n", text)  # a hint for Excel
    # csv.Sniffer is no help: one comma in a heading of the user's leads it astray.
    header = text.lstrip().partition("\n")[0]
    delimiter = max(",;\t", key=header.count)
    padded = header.count(f"{delimiter} ") > header.count(delimiter) / 2
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=padded, strict=True)
    line = 1
    try:
        for cells in reader:
            later_lines = (part for cell in cells for part in cell.split("\n")[1:])
            if any(re.search(_RUN_NAME, part) and part.count(delimiter) > 8 for part in later_lines):
                raise csv.Error("a quotation runs on through other rows")
            if any(cell.strip() for cell in cells):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        advice = "Look for a quote that is not closed, or a cell that is very long"
        raise ValueError(f"{path}, line {line}: it cannot be read as CSV ({error}). {advice}") from error


def _our_columns(path: Path, header: list[str], experiment: Experiment) -> dict[str, int]:
    """Where each of ewnn's own columns is."""
    known = (*experiment.parameter_columns, *LEADING, *experiment.learner.columns, *TRAILING)
    headings = [heading.strip() for heading in header]
    # "Data Seed" is data_seed, unless ours is there as we spell it: the other is then the user's own.
    absent = {_letters(key): key for key in known if key not in headings}
    headings = [each if each in known else absent.get(_letters(each), each) for each in headings]
    if missing := [key for key in ("run", *LEADING, *TRAILING) if key not in headings]:
        raise ValueError(
            f"{path} has no column {missing[0]!r} in its first line, which must be ewnn's header"
        )
    if repeated := [key for key in known if headings.count(key) > 1]:
        raise ValueError(f"{path} has two columns headed {repeated[0]!r}; give your own another heading")
    return {key: headings.index(key) for key in known if key in headings}


def _letters(heading: str) -> str:
    return re.sub(r"[\s_'-]", "", heading.lower())


def _parse_row(cells: dict[str, str], experiment: Experiment) -> tuple[str, Table]:
    if (name := cells["run"]) not in experiment.runs:
        raise ValueError(f"{shown(name)} is not a run of the experiment recorded beside it")
    if not cells["version"]:
        raise ValueError("it ends early, with no version")
    measured = {key: cell for key, cell in cells.items() if cell and key not in experiment.parameter_columns}
    row = {key: cell if key in _TEXT else _value(cell) for key, cell in measured.items()}
    row = {key: None for key in experiment.learner.columns if key in cells} | row  # an empty column stays
    row["status"] = choice("status", cells["status"], ["ok", "failed"])
    if row["status"] == "ok":
        number("mmse", row.get("mmse", ""))
    return name, row


def _value(cell: str) -> object:
    if re.fullmatch(r"[-+]?\d{1,18}", cell):
        return int(cell)
    try:  # no measurement is written with thousands' separators, so a single comma is a decimal one
        return float(cell.replace(",", "."))
    except ValueError:
        return {"true": True, "false": False}.get(cell.lower(), cell)
