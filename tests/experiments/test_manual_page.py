"""The examples of the manual's page on experiments give the right numbers. test_slurm.py has its last one."""

import re
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import ewnn

BOOK = Path(__file__).parents[2] / "book"
PAGE = (BOOK / "reference" / "experiments.md").read_text(encoding="utf-8")
GRID, CASES = re.findall(r"```toml\n(.*?)```", PAGE, flags=re.DOTALL)
FIRST, OWN, _ = re.findall(r"```python\n(.*?)```", PAGE, flags=re.DOTALL)


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def plan(text):
    Path("grid.toml").write_text(text, encoding="utf-8")
    return ewnn.run_experiment("grid.toml", "grid", dry_run=True)


def test_the_grid_has_as_many_runs_as_the_page_says():
    assert f"# {len(plan(GRID))} runs" in PAGE


def test_the_cases_give_each_part_of_the_curve_its_length():
    runs = plan(GRID.replace('"gamp"', '"metropolis"') + CASES)
    assert dict(zip(runs["alpha"], runs["sweeps"], strict=True)) == {
        0.2: 40,
        3: 40,
        4: 40,
        1.4: 300,
        1.5: 300,
    }


@pytest.mark.filterwarnings("error")
def test_the_first_example_converges_to_the_universal_error_at_a_smaller_size(computed):
    d, instances = 50, 8
    smaller = GRID.replace("d = 150", f"d = {d}").replace("instances = 16", f"instances = {instances}")
    Path("grid.toml").write_text(smaller, encoding="utf-8")
    exec(FIRST, names := {})
    summary = names["summary"]
    assert list(summary["converged"]) == 6 * [1]
    for (activation, alpha), point in summary.iterrows():
        model = ewnn.Model("relu" if activation == "relu" else [0, 1, 1.41421356, 1], 0.5, delta=0.1)
        theory = ewnn.solve(model, alpha, phase="universal", d=d).mmse
        assert abs(point["mmse"] - theory) < stats.t.isf(1e-4, instances - 1) * point["sem"]


@pytest.mark.validate
def test_the_first_example_gives_points_of_figure_1(computed):
    Path("grid.toml").write_text(GRID, encoding="utf-8")
    exec(FIRST, names := {})
    assert list(names["summary"]["converged"]) == 6 * [1]
    new = names["results"].query("activation == 'relu'").set_index("run")["mmse"]
    stored = ewnn.load_results(BOOK / "data" / "figure1_gamp").set_index("run")["mmse"]
    # Rounding can end a fit one step sooner or later, which moves the error by about its tolerance, 1e-3.
    np.testing.assert_allclose(new, stored[new.index], rtol=3e-3)


def test_the_method_of_ones_own_has_the_error_that_fresh_inputs_show(computed):
    exec(OWN, names := {})
    model = ewnn.Model(**names["model"])
    X = np.random.default_rng(0).standard_normal((100_000, 20))
    assert list(names["results"]["scale"]) == [0.1, 1]
    for row in names["results"].itertuples():
        data = ewnn.generate(model, row.d, row.alpha, seed=row.data_seed)
        student = names["guess"](model, data, seed=row.algorithm_seed, scale=row.scale)
        errors = (data.teacher(X) - student(X)) ** 2
        assert abs(row.mmse - errors.mean()) < 4 * stats.sem(errors)
