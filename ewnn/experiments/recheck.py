"""Tell whether a user's method has changed, by computing some of its stored runs again."""

import math
from collections.abc import Iterator
from dataclasses import replace

from ewnn.experiments.execution import Compute
from ewnn.experiments.grid import Experiment, Run
from ewnn.experiments.learners import Table
from ewnn.experiments.own import own_name
from ewnn.experiments.store import Store

# Shares of an error. Rounding may move any by the first; the most that we put down to it is the second.
_NEGLIGIBLE, _MOST_ROUNDING = 1e-5, 0.02
_BUDGET = 10.0  # seconds of stored work that are worth repeating merely to try another point of the grid


def check_method(store: Store, grid: Experiment, compute: Compute) -> None:
    """Refuse a method that no longer gives the errors that are stored under its name."""
    if store.recorded is None or not own_name(grid.method):
        return
    stored = [
        replace(run, objects=grid.objects)
        for name, run in store.recorded.runs.items()
        if store.finished(name) and run.belongings <= grid.objects.keys()
    ]
    again = [(run, row) for run, (row, _) in compute(list(_witnesses(stored, store.rows)))]
    if not again:
        return
    run, row = max(again, key=lambda pair: _change(store.rows[pair[0].name], pair[1]))
    change = _change(store.rows[run.name], row)
    if change <= _NEGLIGIBLE:
        return

    method = f"your method {own_name(grid.method)}"
    was = f"the run of {run} gave mmse = {store.rows[run.name]['mmse']:g}"
    if row["status"] != "ok":
        raise ValueError(f"{method} now fails where it did not: {was}, and now gives {row['error']}")
    was += f", and now gives {row['mmse']:g}"

    # Another processor rounds otherwise, and a long descent magnifies that. See by how much.
    nudged = compute([replace(run, nudge=nudge) for nudge in (-1, 1, 2)])
    rounding = 5 * max((_change(row, other) for _, (other, _) in nudged if "mmse" in other), default=0)
    if change > rounding:
        raise ValueError(
            f"{method} has changed since the runs in {store.folder} were made, or something that it uses "
            f"has: {was}. Use another folder"
        )
    if change > _MOST_ROUNDING:
        raise ValueError(
            f"nothing shows that {method} is the one that made the runs in {store.folder}: {was}. Either it "
            "draws random numbers that do not come from its argument seed, or it has changed, or rounding "
            "takes it along another path. If it has not changed, pass recheck=False"
        )


def _witnesses(runs: list[Run], rows: dict[str, Table]) -> Iterator[Run]:
    """The quickest run with each value of each option and key; while it costs little, one at each point."""
    values_tried: set[str] = set()
    points_tried: set[str] = set()
    spent = 0.0

    def seconds(run: Run) -> float:
        return value if isinstance(value := rows[run.name].get("seconds"), int | float) else _BUDGET

    for run in sorted(runs, key=seconds):
        tables = {"model": run.model, "student": run.model | run.student, "options": run.options}
        values = {repr((table, *item)) for table, settings in tables.items() for item in settings.items()}
        values.add(repr(sorted(run.options)))  # an option that is left out has a value too
        point = repr((tables, run.d, run.alpha))
        if not values <= values_tried or (point not in points_tried and spent + seconds(run) < _BUDGET):
            values_tried |= values
            points_tried.add(point)
            spent += seconds(run)
            yield run


def _change(old: Table, new: Table) -> float:
    """By what share an error has moved. A spreadsheet may have kept only three digits of the old one."""
    if new["status"] != "ok":
        return math.inf
    if old["mmse"] in (float(f"{new['mmse']:.{digits}g}") for digits in range(3, 8)):
        return 0.0
    return abs(new["mmse"] - old["mmse"]) / max(abs(old["mmse"]), 1e-7)  # an error of 0 is all rounding
