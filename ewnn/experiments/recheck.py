"""Tell whether a user's method has changed, by computing some of its stored runs again."""

import math
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import replace

from ewnn.experiments.grid import Experiment, Run
from ewnn.experiments.learners import Table
from ewnn.experiments.own import own_name
from ewnn.experiments.store import Store
from ewnn.experiments.workers import Outcomes

_ROUNDING = 1e-4  # the share by which another processor may move an error that was computed in float32
_BUDGET = 10.0  # seconds of stored work that are worth repeating merely to try another point of the grid


def check_method(store: Store, grid: Experiment, compute: Callable[[list[Run]], Outcomes]) -> None:
    """Refuse a method that no longer gives the errors that are stored under its name."""
    if store.recorded is None or not own_name(grid.method):
        return
    stored = [
        replace(run, objects=grid.objects)
        for name, run in store.recorded.runs.items()
        if store.finished(name) and run.belongings <= grid.objects.keys()
    ]
    with closing(compute(list(_witnesses(stored, store.rows)))) as outcomes:
        differing = ((run, row) for run, (row, _) in outcomes if not _agree(store.rows[run.name], row))
        run, row = next(differing, (None, {}))
    if run is None:
        return

    method, was = own_name(grid.method), f"mmse = {store.rows[run.name]['mmse']:g}"
    if row["status"] != "ok":
        raise ValueError(
            f"your method {method} gave {was} in the run of {run}, and now fails: {row['error']}"
        )
    ((_, (once_more, _)),) = compute([run])
    if not _agree(row, once_more):
        raise ValueError(
            f"your method {method} gives another result each time, so nothing shows that it is the one that "
            f"made the runs in {store.folder}. Draw its random numbers from its argument seed, and use "
            "another folder; or, if it has not changed, pass recheck=False"
        )
    raise ValueError(
        f"your method {method} has changed since the runs in {store.folder} were made, or something that it "
        f"uses has: the run of {run} gave {was}, and now gives {row['mmse']:g}. Use another folder. If only "
        "the processor has changed, whose rounding can take a chain along another path, pass recheck=False"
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


def _agree(old: Table, new: Table) -> bool:
    """Whether two errors are the same, up to rounding and to the digits that a spreadsheet may drop."""
    if new["status"] != "ok":
        return False
    as_saved = float(f"{new['mmse']:.3g}")
    return as_saved == old["mmse"] or math.isclose(old["mmse"], new["mmse"], rel_tol=_ROUNDING, abs_tol=1e-12)
