"""The book's stored runs are those that their files describe, and the code still gives them."""

import tomllib
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import ewnn

DATA = Path(__file__).parents[2] / "book" / "data"


@pytest.mark.parametrize("file", sorted(DATA.glob("*.toml")), ids=lambda file: file.stem)
def test_every_run_of_a_set_is_stored(file):
    plan = ewnn.run_experiment(file, file.with_suffix(""), dry_run=True)
    assert set(plan["status"]) == {"ok"}
    assert len(plan) == len(ewnn.load_results(file.with_suffix("")))


def recompute(name, folder, case):
    """The errors of some of a set's runs: as stored, and as the code gives them today."""
    grid = tomllib.loads((DATA / f"{name}.toml").read_text(encoding="utf-8")) | {"case": case}
    new = ewnn.run_experiment(grid, folder).set_index("run")["mmse"]
    return ewnn.load_results(DATA / name).set_index("run")["mmse"][new.index], new


def agree(old, new):
    """Another processor takes a chain along another path, but on the same data: compare in pairs."""
    change = new - old
    return abs(change.mean()) <= stats.t.isf(1e-4, len(change) - 1) * change.sem()


def test_gamp_rie_still_gives_its_stored_runs(tmp_path, computed):
    old, new = recompute("scaling_gamp", tmp_path, {"d": 50, "instances": 3})
    # Rounding can end a fit one step sooner or later, which moves the error by about its tolerance, 1e-3.
    np.testing.assert_allclose(new, old, rtol=3e-3)


def test_metropolis_still_gives_its_stored_runs(tmp_path, computed):
    old, new = recompute("scaling_metropolis", tmp_path, {"d": 40, "alpha": 1.5, "instances": 16})
    assert agree(old, new)
    assert not agree(old, 1.5 * new)
    assert np.corrcoef(old, new)[0, 1] > 0.5  # they are the same teachers


def test_hmc_still_gives_its_stored_runs(tmp_path, computed):
    case = {"model": {"activation": "he23", "delta": 1.25}, "d": 25, "alpha": 0.25, "instances": 24}
    old, new = recompute("universality_hmc", tmp_path, case)
    assert agree(old, new)
    assert not agree(old, 1.5 * new)


def test_message_passing_still_gives_its_stored_runs(tmp_path, computed):
    case = {"model": {"activation": "he23"}, "d": 75, "alpha": 1.5, "instances": 6}
    old, new = recompute("passing_branch", tmp_path, case)
    assert (
        np.median(abs(new / old - 1)) < 0.02
    )  # rounding can end a run sooner or later; its tolerance is 0.01


def test_the_search_still_gives_its_stored_runs(tmp_path, computed):
    case = {
        "model": {"activation": "he3", "gamma": 0.5, "delta": 1.25},
        "d": 60,
        "alpha": 2.027,
        "instances": 8,
    }
    old, new = recompute("search_onset", tmp_path, case)
    assert agree(old, new)
    assert not agree(old, new + 0.1)
