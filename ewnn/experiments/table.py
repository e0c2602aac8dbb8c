"""results.csv as text: written for people and git, and read back even after a spreadsheet has saved it."""

import csv
import io
import re
from pathlib import Path

from ewnn._checks import number
from ewnn.experiments.grid import Experiment, Table

LEADING = ["status", "mmse", "estimator"]
TRAILING = ["seconds", "warning", "error", "version"]
COLUMNS = [*LEADING, *TRAILING]
TEXT = ["run", "warning", "error", "version"]


def format_rows(rows: dict[str, Table], experiment: Experiment) -> str:
    """The rows of the experiment's runs, in the grid's order whatever the order in which they ended."""
    table = [experiment.parameters(run) | rows[name] for name, run in experiment.runs.items() if name in rows]
    parameters = list(experiment.parameters(next(iter(experiment.runs.values()))))
    others = sorted({key for row in table for key in row} - {*parameters, *COLUMNS})
    text = io.StringIO()
    writer = csv.DictWriter(text, [*parameters, *LEADING, *others, *TRAILING], lineterminator="\n")
    writer.writeheader()
    writer.writerows({key: _cell(value) for key, value in row.items()} for row in table)
    return text.getvalue()


def _cell(value: object) -> object:
    """A value as it is written. The apostrophe keeps a spreadsheet from taking text for a formula."""
    if value != value:  # NaN is written as an empty cell, as spreadsheets and pandas expect
        return ""
    return f"'{value}" if isinstance(value, str) and value.startswith(("=", "+", "-", "@")) else value


def parse_rows(path: Path, experiment: Experiment) -> dict[str, Table]:
    """Each run's measurements, by its name. Parameters are not read: the name and the experiment fix them."""
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise ValueError(f'{path} is not UTF-8 text; save it again as "CSV UTF-8"') from error
    delimiter = max(",;\t", key=text.partition("\n")[0].count)
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    header = [key.strip() for key in next(reader, [])]
    if missing := [key for key in ["run", *COLUMNS] if key not in header]:
        raise ValueError(
            f"{path} has no column {missing[0]!r} in its first line, which must be ewnn's header"
        )

    rows: dict[str, Table] = {}
    for cells in filter(any, ([cell.strip() for cell in line] for line in reader)):
        try:
            name, row = _parse_row(header, cells, experiment)
            if rows.setdefault(name, row) != row:
                raise ValueError(f"run {name} is there twice, with different results")
        except ValueError as error:
            advice = "mend that line, or delete it and run the experiment again"
            raise ValueError(f"{path}, line {reader.line_num}: {error}; {advice}") from error
    return rows


def _parse_row(header: list[str], cells: list[str], experiment: Experiment) -> tuple[str, Table]:
    if any(cells[len(header) :]):
        raise ValueError(f"it has {len(cells)} cells, and the header has {len(header)}")
    row: Table = {key: cell for key, cell in zip(header, cells, strict=False) if key and cell}
    if (name := row.get("run", "")) not in experiment.runs:
        raise ValueError(f"{name!r} is not a run of the experiment recorded beside it")
    if "version" not in row:
        raise ValueError("it ends early, with no version")
    parameters = experiment.parameters(experiment.runs[name])
    row = {key: cell if key in TEXT else _value(cell) for key, cell in row.items() if key not in parameters}
    if row.get("status") not in ("ok", "failed"):
        raise ValueError(f"status must be ok or failed, not {row.get('status')!r}")
    if row["status"] == "ok":
        number("mmse", row.get("mmse", ""))
    return name, row


def _value(cell: str) -> object:
    # No measurement is written with thousands' separators, so a single comma is a decimal one.
    if re.fullmatch(r"[-+]?\d+", cell):
        return int(cell)
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return {"true": True, "false": False}.get(cell.lower(), cell)
