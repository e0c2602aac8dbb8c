"""What a release stored opens whole. tests/experiments and tests/sampling hold two more samples."""

import json
import shutil
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from typer.testing import CliRunner

import ewnn
from ewnn.cli import app

RELEASED = Path(__file__).with_name("released")


@pytest.mark.filterwarnings("ignore:.*runs failed")
@pytest.mark.parametrize("name", ["gamp", "hmc"])
def test_a_stored_grid_keeps_its_names_and_grows_without_being_recomputed(name, tmp_path, computed):
    folder = shutil.copytree(RELEASED / name, tmp_path / name)
    stored = pd.read_csv(folder / "results.csv", encoding="utf-8")
    assert_frame_equal(ewnn.load_results(folder), stored, check_dtype=False)

    grid = tomllib.loads((RELEASED / f"{name}.toml").read_text(encoding="utf-8"))
    grown = ewnn.run_experiment(grid | {"instances": 2}, folder)
    finished = stored[stored["status"] == "ok"]
    assert len(grown) == 2 * len(stored)
    assert set(computed) == set(grown["run"]) - set(finished["run"])
    assert_frame_equal(grown.loc[finished.index], finished, check_dtype=False)


def test_the_stored_seeds_still_give_the_stored_data(tmp_path, computed):
    stored = ewnn.load_results(RELEASED / "gamp")
    again = ewnn.run_experiment(RELEASED / "gamp.toml", tmp_path)
    names = ["run", "data_seed", "algorithm_seed"]
    assert_frame_equal(again[names], stored[names])
    # Rounding can end a fit one step sooner or later, which moves the error by about its tolerance.
    np.testing.assert_allclose(again["mmse"], stored["mmse"], rtol=1e-2)


@pytest.mark.filterwarnings("ignore::ewnn.ConvergenceWarning")
def test_a_checkpoint_of_hmc_carries_on(tmp_path):
    path = shutil.copy(RELEASED / "hmc.npz", tmp_path)
    model = ewnn.Model("relu", 0.5, delta=0.5, prior="gaussian")
    data = ewnn.Data(np.arange(24).reshape(6, 4) % 5 - 2.0, np.arange(6) / 4)
    posterior = ewnn.hmc(model, data, sweeps=30, warmup=10, steps=3, seed=1, checkpoint=path)
    with np.load(RELEASED / "hmc.npz") as stored:
        np.testing.assert_array_equal(posterior.trace.energy[:20], stored["trace0"][:, 0])


def test_the_json_of_ewnn_solve_keeps_its_keys_and_values():
    stored = json.loads((RELEASED / "solve.json").read_text(encoding="utf-8"))
    flags = "--activation relu --gamma 0.5 --delta 0 --phase universal --alpha 0.5,2 --format json"
    today = json.loads(CliRunner().invoke(app, ["solve", *flags.split()]).stdout)
    for old, new in zip(stored.pop("solutions"), today.pop("solutions"), strict=True):
        for key, value in old.items():
            assert new[key] == (pytest.approx(value, rel=1e-8) if isinstance(value, float) else value)
    assert {key: today[key] for key in stored} == stored
