"""What a run measures, and what happens when one fails."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import ewnn
from ewnn.experiments.execution import execute
from ewnn.experiments.reading import read_experiment

MODEL = {"activation": "he23", "gamma": 0.5, "delta": 1.25}
GRID = {"method": "gamp", "seed": 1, "d": 12, "alpha": 1, "model": MODEL}


def data_of(row):
    model = ewnn.Model(row.activation, row.gamma, delta=row.delta, prior=row.prior)
    return model, ewnn.generate(model, row.d, row.alpha, seed=row.data_seed)


def test_a_row_holds_the_error_of_gamp_rie(tmp_path, computed):
    (row,) = ewnn.run_experiment(GRID | {"traces": True}, tmp_path).itertuples()
    model, data = data_of(row)
    fit = ewnn.GampRie(model).fit(data.X, data.y)
    X = np.random.default_rng(0).standard_normal((200_000, row.d))
    errors = (data.teacher(X) - fit.predict_latent(X)) ** 2
    assert abs(row.mmse - errors.mean()) < 4 * errors.std() / np.sqrt(errors.size)
    assert (row.iterations, row.converged) == (fit.n_iter_, fit.converged_)
    assert len(ewnn.load_traces(tmp_path)) == fit.n_iter_ + 1


@pytest.mark.filterwarnings("ignore::ewnn.ConvergenceWarning")
@pytest.mark.parametrize(("method", "prior"), [("metropolis", "rademacher"), ("hmc", "gaussian")])
def test_a_row_and_its_trace_are_the_sampler_s(tmp_path, computed, method, prior):
    options = {"sweeps": 20, "chains": [1, 2], "init": "teacher"}
    grid = GRID | {"method": method, "traces": True, "model": MODEL | {"prior": prior}, "options": options}
    results, traces = ewnn.run_experiment(grid, tmp_path), ewnn.load_traces(tmp_path)
    assert list(results["estimator"]) == ["exact", "exact"]
    for row in results.itertuples():
        settings = options | {"chains": row.chains, "seed": row.algorithm_seed}
        post = getattr(ewnn, method)(*data_of(row), **settings)
        assert row.mmse == pytest.approx(post.mmse(), rel=1e-6)
        assert row.qw == pytest.approx(post.trace.query("sweep > 10")["qw"].mean(), rel=1e-6)
        assert row.converged == post.diagnostics.passed == (not isinstance(row.warning, str))
        np.testing.assert_allclose(traces[traces["run"] == row.run]["q2"], post.trace["q2"], rtol=1e-4)


def test_traces_that_are_asked_for_later_are_made(tmp_path, computed):
    before = ewnn.run_experiment(GRID, tmp_path)
    with pytest.raises(ValueError, match="traces = true"):
        ewnn.load_traces(tmp_path)
    ewnn.run_experiment(GRID | {"traces": True}, tmp_path)
    assert set(ewnn.load_traces(tmp_path)["run"]) == set(before["run"])


def test_a_failed_run_is_recorded_tried_again_and_can_be_dropped(tmp_path, computed):
    for attempts in (2, 3):
        with pytest.warns(UserWarning, match="1 of 2 runs failed.*memory"):
            results = ewnn.run_experiment(GRID | {"d": [100_000, 12]}, tmp_path)
        assert list(results["status"]) == ["failed", "ok"]
        assert list(results["mmse"].isna()) == [True, False]
        assert len(computed) == attempts
    ewnn.run_experiment(GRID, tmp_path)
    assert list(ewnn.load_results(tmp_path)["d"]) == [12]


def test_the_runs_that_do_not_converge_are_summed_up_once(tmp_path, computed):
    grid = GRID | {"instances": 2, "options": {"max_iter": [2, 500]}}
    for _ in ("computed", "stored"):
        with pytest.warns(ewnn.ConvergenceWarning, match="2 of 4 runs did not converge") as caught:
            results = ewnn.run_experiment(grid, tmp_path)
        assert len(caught) == 1
    assert list(results["converged"]) == [False, True, False, True]
    assert "converge" in results["warning"][0]


def test_a_dry_run_writes_nothing(tmp_path, computed):
    plan = ewnn.run_experiment(GRID | {"d": [12, 1000]}, tmp_path / "new", dry_run=True)
    assert list(plan["status"]) == ["pending", "pending"]
    assert 4e9 < plan["memory"].max() < 5e9  # X alone is 4 d³ bytes
    assert not computed and not (tmp_path / "new").exists()


@pytest.mark.parametrize(
    ("method", "options", "cause"),
    [
        ("gamp", {"tol": "x"}, "tol must be"),
        ("gamp", {"max_iter": [10, -5]}, "max_iter must be"),
        ("metropolis", {"sweeps": 1e12}, "fewer sweeps"),
        ("metropolis", {"estimator": "chains"}, "needs chains"),
        ("metropolis", {"sweeps": 10**6, "swaps": 2}, "swaps must be"),
        ("metropolis", {"chains": "two"}, "chains must be"),
        ("hmc", {}, "gaussian prior"),
        ("train", {"epochs": 10**6, "learning_rate": -1}, "learning_rate must be"),
        ("train", {"epochs": 1e12}, "epochs must be"),
        ("find_teacher", {"without": "everything"}, "unknown step"),
    ],
)
def test_a_dry_run_refuses_what_the_run_would(tmp_path, method, options, cause):
    with pytest.raises(ValueError, match=cause):
        ewnn.run_experiment(GRID | {"method": method, "d": 500, "options": options}, tmp_path, dry_run=True)


@pytest.mark.parametrize(
    ("method", "options"),
    [
        ("gamp", {"max_iter": 10**9, "tol": 0}),
        ("metropolis", {"sweeps": 10**7}),
        ("hmc", {"sweeps": 10**7, "warmup": 5 * 10**6, "steps": 10**6}),
        ("train", {"epochs": 10**7}),
        ("find_teacher", {"epochs": 10**7}),
        ("kernel", {}),
    ],
)
def test_a_dry_run_of_a_run_that_would_take_years_ends(tmp_path, method, options):
    model = MODEL | {"prior": "gaussian" if method == "hmc" else "rademacher"}
    grid = GRID | {"method": method, "d": 500, "model": model, "options": options}
    assert list(ewnn.run_experiment(grid, tmp_path, dry_run=True)["status"]) == ["pending"]


def test_a_dry_run_refuses_a_run_without_samples(tmp_path):
    with pytest.raises(ValueError, match="at least one sample"):
        ewnn.run_experiment(GRID | {"alpha": [1, 0]}, tmp_path, dry_run=True)


def test_a_student_has_its_own_model_and_the_teachers_data(tmp_path, computed):
    grid = GRID | {"method": "metropolis", "options": {"sweeps": 4}}
    (alone,) = ewnn.run_experiment(grid, tmp_path).itertuples()
    results = ewnn.run_experiment(grid | {"student": {"gamma": [0.5, 1]}}, tmp_path)
    matched, wide = results.itertuples()
    assert computed == [alone.run, wide.run] and matched.mmse == alone.mmse
    assert (wide.gamma, wide.student_gamma, wide.data_seed) == (0.5, 1, alone.data_seed)
    assert (matched.estimator, wide.estimator) == ("exact", "exact")

    model, data = data_of(wide)
    with pytest.warns(ewnn.ConvergenceWarning):
        post = ewnn.metropolis(model.replace(gamma=1), data, sweeps=4, seed=wide.algorithm_seed)
    assert wide.mmse == pytest.approx(post.mmse(), rel=1e-6)
    assert ewnn.load_results(tmp_path).equals(results)


def test_runs_on_threads_keep_their_own_warnings():
    runs = read_experiment(GRID | {"instances": 6, "options": {"max_iter": [1, 500]}}).runs.values()
    with ThreadPoolExecutor(4) as pool:
        rows = [row for row, _ in pool.map(lambda run: execute(run, False), runs)]
    assert [bool(row["warning"]) for row in rows] == 6 * [True, False]


def test_the_table_is_ascii(tmp_path, computed):
    grid = GRID | {"method": "metropolis", "student": {"delta": 0.01}, "options": {"sweeps": 16}}
    assert "+/-" in ewnn.run_experiment(grid, tmp_path)["warning"][0]
    assert (tmp_path / "results.csv").read_bytes().isascii()
