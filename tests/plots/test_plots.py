import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import ewnn
from ewnn import plots

MODEL = ewnn.Model(activation="relu", gamma=0.5, delta=0.1)


@pytest.fixture
def ax():
    return Figure().subplots()


def lines(ax, label):
    return [line.get_data() for line in ax.lines if line.get_label() == label]


def test_the_solid_curve_is_the_equilibrium_and_changes_phase_at_the_transition(ax):
    plots.learning_curve(ax, MODEL)
    ((before, high),), ((after, low),) = lines(ax, "universal"), lines(ax, "specialisation")
    assert before[-1] == after[0] == pytest.approx(1.741732, abs=1e-5)
    assert high[:-1] == pytest.approx(ewnn.solve(MODEL, before[:-1]).mmse)
    assert low[1:] == pytest.approx(ewnn.solve(MODEL, after[1:]).mmse)


def test_branches_are_dashed_between_the_spinodals(ax):
    plots.branches(ax, MODEL)
    spans = [
        (min(x), max(x)) for x in (line.get_xdata() for line in ax.lines if line.get_linestyle() == "--")
    ]
    assert pytest.approx((1.394640, 1.542034), abs=1e-4) in spans


def test_points_are_means_with_standard_errors(ax):
    plots.points(ax, [2, 1, 2], [1.0, 5.0, 3.0])
    line, _, (bars,) = ax.containers[0]
    assert np.array(line.get_data(), dtype=float).tolist() == [[1, 2], [5, 2]]
    assert bars.get_segments()[1].tolist() == [[2, 1], [2, 3]]


def test_a_table_keeps_its_index_and_its_bars():
    frame = pd.DataFrame({"x": [1 / 3]}, index=pd.Index(["a|b"], name="name"))
    assert plots.table(frame).data == "| name | x |\n| --- | --- |\n| a\\|b | 0.3333 |"


def test_missing_stored_runs_are_named(tmp_path):
    with pytest.raises(FileNotFoundError, match="'figure2'.*data_dir"):
        plots.stored(tmp_path, "figure2")


@pytest.mark.parametrize(
    "options", [{"theory": "unified"}, {"d": 30}, {"theory": "unified", "d": 30}], ids=str
)
def test_the_solid_lines_are_the_equilibrium_of_that_theory_and_size(options):
    model, ax = ewnn.Model("relu", 0.5, delta=0.1), Figure().subplots()
    plots.learning_curve(ax, model, **options)
    lines = [line for line in ax.lines if line.get_label() in plots.PHASE_COLOURS]
    assert sum(len(line.get_xdata()) for line in lines) > 300
    for line in lines:
        alpha, y = line.get_xydata()[1:-1].T
        expected = ewnn.solve(model, alpha, **options)
        assert y == pytest.approx(expected.mmse) and set(expected.phase) == {line.get_label()}


def test_a_label_alone_gives_each_model_one_colour_and_one_entry():
    ax = Figure().subplots()
    for name in ("relu", "he2"):
        plots.learning_curve(ax, ewnn.Model(name, 0.5, delta=0.1), label=name)
    assert ax.get_legend_handles_labels()[1] == ["relu", "he2"]
    assert len({line.get_color() for line in ax.lines}) == 2


def test_the_default_curve_is_that_of_solve():
    model, ax = ewnn.Model("he23", 0.5, delta=1.25, readout="gaussian"), Figure().subplots()
    plots.learning_curve(ax, model)
    (line,) = (line for line in ax.lines if line.get_label() == "specialisation")
    assert np.interp(3, *line.get_data()) == pytest.approx(0.043, abs=5e-4)


def test_the_papers_branches_are_drawn_outside_its_setting_only_on_request():
    model, ax = ewnn.Model("relu", 0.5, delta=0.1, readout="uniform"), Figure().subplots()
    with pytest.raises(ValueError, match="theory='paper'"):
        plots.branches(ax, model)
    plots.branches(ax, model, theory="paper")
    assert "unstable" in ax.get_legend_handles_labels()[1]
