"""A folder outlives a change of the package's defaults, a new option, and a new key of the model."""

import json
import shutil
import tomllib
from pathlib import Path

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import ewnn
from ewnn.experiments import defaults

HERE = Path(__file__).parent
GRID = tomllib.loads((HERE / "format1.toml").read_text(encoding="utf-8"))  # Metropolis, with one chain


@pytest.fixture(params=["format 1", "today's format"])
def folder(request, tmp_path, computed):
    if request.param == "format 1":
        return shutil.copytree(HERE / "format1", tmp_path / "old")
    ewnn.run_experiment(GRID, tmp_path / "old")
    computed.clear()
    return tmp_path / "old"


def other_chains(monkeypatch):
    monkeypatch.setitem(ewnn.metropolis.__kwdefaults__, "chains", 2)


def other_prior(monkeypatch):
    monkeypatch.setitem(ewnn.Model.__init__.__kwdefaults__, "prior", "ternary")


def new_option(monkeypatch, default=0, metropolis=ewnn.metropolis):
    def later(model, data, *, sweeps=100, chains=1, init="random", extra=default, **rest):
        return metropolis(model, data, sweeps=sweeps + extra, chains=chains, init=init, **rest)

    monkeypatch.setattr(ewnn, "metropolis", later)


def new_key(monkeypatch, init=ewnn.Model.__init__):
    def later(
        self,
        activation,
        gamma,
        *,
        delta=None,
        prior="rademacher",
        readout="ones",
        channel="gaussian",
        covariance="white",
        wider=0,
    ):
        init(
            self,
            activation,
            gamma + wider,
            delta=delta,
            prior=prior,
            readout=readout,
            channel=channel,
            covariance=covariance,
        )

    monkeypatch.setattr(ewnn.Model, "__init__", later)


@pytest.mark.parametrize("change", [other_chains, other_prior, new_option, new_key])
def test_a_folder_opens_and_grows_as_if_nothing_had_changed(folder, change, tmp_path, computed, monkeypatch):
    before = ewnn.load_results(folder)
    expected = ewnn.run_experiment(GRID | {"instances": 3}, shutil.copytree(folder, tmp_path / "twin"))
    computed.clear()
    change(monkeypatch)
    assert_frame_equal(ewnn.load_results(folder), before)
    grown = ewnn.run_experiment(GRID | {"instances": 3}, folder)
    assert computed == [expected["run"][2]]
    assert_frame_equal(grown.drop(columns="seconds"), expected.drop(columns="seconds"))
    assert_frame_equal(ewnn.load_results(folder), grown)


def test_old_runs_do_not_pass_for_those_of_a_new_default(folder, tmp_path, computed, monkeypatch, capsys):
    other_chains(monkeypatch)
    old, new = ewnn.run_experiment(GRID, folder), ewnn.run_experiment(GRID, tmp_path / "new")
    assert "keeps its default chains = 1, where a new folder has 2" in capsys.readouterr().err
    assert set(old["run"]).isdisjoint(new["run"])
    assert list(old["data_seed"]) == list(new["data_seed"])
    assert [ewnn.load_traces(each)["chain"].nunique() for each in (folder, tmp_path / "new")] == [1, 2]

    monkeypatch.undo()  # a name says what was run, and not whether that was the default
    spelt_out = GRID | {"options": GRID["options"] | {"chains": 2}}
    assert list(ewnn.run_experiment(spelt_out, tmp_path / "other", dry_run=True)["run"]) == list(new["run"])


def test_a_later_option_keeps_the_default_that_the_folder_first_met(folder, computed, monkeypatch):
    new_option(monkeypatch, default=0)
    ewnn.run_experiment(GRID, folder)
    new_option(monkeypatch, default=4)
    results = ewnn.run_experiment(GRID | {"instances": 3}, folder)
    assert len(computed) == 1
    ewnn.run_experiment(GRID | {"instances": 3, "options": GRID["options"] | {"extra": [0, 4]}}, folder)
    lengths = ewnn.load_traces(folder).groupby(["extra", "run"])["sweep"].max()
    assert lengths[0].to_dict() == dict.fromkeys(results["run"], 16)
    assert list(lengths[4]) == 3 * [20]


def test_a_later_key_of_the_model_names_runs_only_where_it_is_used(folder, computed, monkeypatch):
    before = ewnn.load_results(folder)
    new_key(monkeypatch)
    results = ewnn.run_experiment(GRID | {"model": GRID["model"] | {"wider": [0, 0.5]}}, folder)
    assert list(results.query("wider == 0")["run"]) == list(before["run"])
    assert list(results.query("wider > 0")["run"]) == computed
    assert results["data_seed"].nunique() == 4


def test_a_folder_records_every_option(tmp_path, computed):
    ewnn.run_experiment(GRID | {"instances": 1}, tmp_path)
    record = json.loads((tmp_path / "experiment.json").read_text(encoding="utf-8"))
    assert record["format"] == 3
    assert record["defaults"]["options"].keys() >= defaults.FIRST_OPTIONS["metropolis"].keys()
    assert record["defaults"]["options"]["swaps"] == ewnn.metropolis.__kwdefaults__["swaps"]


def test_the_first_format_opens_and_resumes_without_being_written(tmp_path, computed):
    folder = shutil.copytree(HERE / "format1", tmp_path / "old")
    results = ewnn.run_experiment(GRID, folder)
    assert computed == []
    assert_frame_equal(results, pd.read_csv(HERE / "format1" / "results.csv"), check_dtype=False)
    assert list(ewnn.load_traces(folder).groupby("run")["sweep"].max()) == [16, 16]
    for name in ("results.csv", "experiment.json"):
        assert (folder / name).read_bytes() == (HERE / "format1" / name).read_bytes()


@pytest.mark.parametrize("spelt", [{}, {"estimator": "auto"}], ids=["left out", "auto"])
def test_a_released_folder_measures_its_new_runs_like_its_old(spelt, tmp_path, computed, capsys):
    folder = shutil.copytree(HERE / "format1", tmp_path / "old")
    options = GRID["options"] | spelt
    cases = [{"instances": 3}, {"options": {"chains": 2}}, {"student": {"activation": "he2"}}]
    with pytest.warns(ewnn.ConvergenceWarning, match="an estimator that needs equilibrium"):
        old = ewnn.run_experiment(GRID | {"options": options, "case": cases}, folder)
    assert old["estimator"].value_counts().to_dict() == {"gibbs": 3, "chains": 2, "test": 2}
    assert "keeps its default estimator = 'auto', where a new folder has 'exact'" in capsys.readouterr().err

    new = ewnn.run_experiment(GRID | {"options": options}, tmp_path / "new")
    assert set(new["estimator"]) == {"exact"} and set(new["run"]).isdisjoint(old["run"])


def test_the_third_format_opens_and_grows_with_its_own_defaults(tmp_path, computed):
    folder = shutil.copytree(HERE / "format3", tmp_path / "old")
    grid = tomllib.loads((HERE / "format3.toml").read_text(encoding="utf-8"))
    stored = pd.read_csv(folder / "results.csv")
    assert_frame_equal(ewnn.load_results(folder), stored, check_dtype=False)
    grown = ewnn.run_experiment(grid | {"instances": 2}, folder)
    assert_frame_equal(grown[:1], stored, check_dtype=False)
    assert (computed, list(grown["estimator"])) == ([grown["run"][1]], ["exact", "exact"])
