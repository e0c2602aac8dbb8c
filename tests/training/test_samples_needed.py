"""`samples_needed` and its command, against the solver and against a run."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import ewnn
from ewnn import Model, samples_needed
from ewnn.cli import app

RELU = Model("relu", 0.5, delta=0.1)


@pytest.mark.parametrize(
    ("model", "error", "student", "phase"),
    [
        (RELU, 0.01, "optimum", "equilibrium"),
        (RELU, 0.2, "optimum", "equilibrium"),
        (RELU, 0.02, "gamp", "universal"),
        (RELU, 1e-7, "find_teacher", "informed"),
        (RELU.replace(prior="gaussian"), 0.01, "optimum", "equilibrium"),
        (Model("he23", 0.5, delta=0, channel="sign"), 0.3, "gamp", "universal"),
    ],
)
def test_one_sample_fewer_is_too_few(model, error, student, phase):
    n = samples_needed(model, error=error, d=100).loc[student, "samples"]
    fewer, enough = ewnn.solve(model, np.array([n - 1, n]) / 100**2, phase=phase, d=100).mmse
    assert enough <= error < fewer


def test_below_the_higher_orders_only_the_search_gets_there():
    needs = samples_needed(RELU, error=0.01, d=100)
    assert list(needs.index) == ["optimum", "gamp", "find_teacher"]
    assert list(needs.basis) == ["theory", "theory", "empirical"]
    assert needs.samples["gamp"] == np.inf
    assert needs.alpha["find_teacher"] == pytest.approx(1.3 * ewnn.one_unit_threshold(RELU))


def test_the_search_does_reach_the_error_with_those_samples():
    model = RELU.replace(delta=0.01)
    alpha = samples_needed(model, error=1e-3, d=80).alpha["find_teacher"]
    assert ewnn.find_teacher(model, ewnn.generate(model, 80, alpha, seed=0), seed=0).mmse() < 1e-3


def test_the_search_needs_no_more_than_gamp_rie_and_the_mean_needs_none():
    assert samples_needed(RELU, error=0.05, d=100).samples.nunique() == 1
    assert list(samples_needed(RELU, error=10, d=100).samples) == [0, 0, 0]


@pytest.mark.parametrize(
    ("model", "d", "cause"),
    [
        (Model("softplus", 0.5, delta=0.001), 150, "nearly quadratic"),
        (Model("he2", 0.6, delta=0.001), 100, "nearly quadratic"),
        (Model([0, 0, 0, 0, 5], 0.3, delta=0.1), 100, "orders 4 and up"),
        (Model(np.sign, 0.3, delta=0.1), 100, "orders 4 and up"),
        (RELU, 1000, "not been tried"),
    ],
)
def test_beyond_the_evidence_the_search_is_called_optimistic(model, d, cause):
    need = samples_needed(model, error=1e-4, d=d).loc["find_teacher"]
    assert need.basis == "optimistic" and cause in need.note


def test_under_strong_noise_only_an_error_that_needs_every_unit_is_called_optimistic():
    model = Model("he3", 0.25, delta=5)
    bases = [samples_needed(model, error=error, d=100).basis["find_teacher"] for error in (0.5, 0.06)]
    assert bases == ["empirical", "optimistic"]


def test_what_is_not_known_is_not_a_number():
    needs = samples_needed(Model("he2", 0.5, delta=0.1, covariance=[0.5, 1.5]), error=0.01, d=100)
    assert list(needs.samples.isna()) == [True, False, True]
    assert samples_needed(RELU.replace(prior="gaussian"), error=0.01, d=100).samples["find_teacher"] == np.inf
    assert "solver ends" in samples_needed(RELU.replace(activation="he2"), error=1e-9, d=100).note["gamp"]


@pytest.mark.parametrize(
    ("error", "d", "cause"),
    [(0, 100, "positive"), (-1, 100, "error"), (np.nan, 100, "error"), (0.1, 0.5, "d ")],
)
def test_bad_arguments_are_refused(error, d, cause):
    with pytest.raises(ValueError, match=cause):
        samples_needed(RELU, error=error, d=d)


def test_the_command_gives_the_same_in_each_format():
    def output(*more):
        words = ["samples", "--activation", "relu", "--gamma", "0.5", "--delta", "0.1", "--error", "0.01"]
        return CliRunner().invoke(app, [*words, "--d", "100", *more], catch_exceptions=False).stdout

    needs = samples_needed(RELU, error=0.01, d=100)
    assert "never" in output() and f"{needs.samples['find_teacher']:,.0f}  empirical" in output()
    table = pd.read_csv(io.StringIO(output("--format", "csv")), index_col="student")
    pd.testing.assert_frame_equal(table, needs, check_names=False)
    result = json.loads(output("--format", "json"), parse_constant=pytest.fail)
    assert [float(need["samples"]) for need in result["needs"].values()] == list(needs.samples)
