"""Experiments with a user's own ingredients and methods."""

import importlib
import pickle
import shutil
import sys
import threading
from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import ewnn
from ewnn.experiments.execution import execute
from ewnn.experiments.reading import read_experiment

MODEL = {"activation": "he23", "gamma": 0.5, "delta": 1.25}
GRID = {"method": "gamp", "seed": 1, "d": 10, "alpha": 1, "model": MODEL}
SAMPLE = Path(__file__).with_name("format2")


def with_model(**changes):
    model = {key: value for key, value in (MODEL | changes).items() if value is not None}
    return GRID | {"model": model}


def clipped(top):
    return ewnn.Activation(lambda z: np.clip(z, 0, top), name="Clipped")


def flips(share):
    return ewnn.Channel(
        lambda y, lam: share + (1 - 2 * share) * (y * lam > 0) + (0.5 - share) * (lam == 0),
        labels=[-1, 1],
        name="flips",
    )


def laplace(width):
    return ewnn.Channel(lambda y, lam: np.exp(-np.abs(y - lam) / width) / (2 * width), name="laplace")


def sparse(share):
    return ewnn.Prior(np.array([-1, 0, 1]) / np.sqrt(share), [share / 2, 1 - share, share / 2], name="sparse")


def shrinking(factor):
    def shrunk(model, data, *, seed, alpha=1, Mode="Plain"):
        assert Mode in ("Plain", "Fancy")
        data.teacher.v[:] *= factor * alpha
        return data.teacher

    return shrunk


def test_own_objects_travel_to_a_worker(tmp_path):
    def mine(model, data, *, seed):
        return ewnn.GampRie(model).fit(data.X, data.y)

    ingredients = {"activation": clipped(2), "prior": sparse(0.5), "channel": laplace(0.3)}
    (row,) = ewnn.run_experiment(
        with_model(**ingredients, delta=None) | {"method": mine, "student": {"activation": "relu"}}, tmp_path
    ).itertuples()
    names = (row.method, row.activation, row.prior, row.channel, row.student_activation)
    assert names == ("mine", "Clipped", "sparse", "laplace", "relu")

    model = ewnn.Model(gamma=0.5, **ingredients)
    data = ewnn.generate(model, 10, 1, seed=row.data_seed)
    exact = mine(model.replace(activation="relu"), data, seed=0).mmse(data.teacher)
    assert (row.estimator, row.converged) == ("test", True)
    assert row.mmse == pytest.approx(exact, rel=4 * np.sqrt(10 / 20_000))  # a square's kurtosis is below 10


def test_a_method_gets_its_options_as_given_and_cannot_move_the_teacher(tmp_path, computed):
    grid = GRID | {"method": shrinking(0.5), "options": {"alpha": [0, 1, 2], "Mode": "Fancy"}, "traces": True}
    results = ewnn.run_experiment(grid, tmp_path)
    assert list(results["option_alpha"]) == [0, 1, 2] and set(results["alpha"]) == {1}
    assert list(results["mmse"] / results["mmse"][0]) == pytest.approx([1, 0.25, 0])
    assert len(ewnn.load_traces(tmp_path)) == 3


@pytest.mark.parametrize(
    ("grid", "first", "second"),
    [
        (lambda x: with_model(activation=clipped(x)), 6, 7),
        (lambda x: with_model(prior=sparse(x)), 0.5, 0.4),
        (lambda x: with_model(channel=laplace(x), delta=None), 0.3, 0.31),
        (lambda x: with_model(channel=flips(x), delta=None), 0.1, 0.2),
        (lambda x: GRID | {"student": {"activation": clipped(x)}}, 1, 2),
        (lambda x: GRID | {"method": shrinking(x)}, 0.5, 0.6),
    ],
    ids=["activation", "prior", "density", "labels", "student", "method"],
)
def test_a_changed_function_under_an_old_name_is_refused(tmp_path, computed, grid, first, second):
    ewnn.run_experiment(grid(first), tmp_path)
    grown = ewnn.run_experiment(grid(first) | {"instances": 2}, tmp_path)
    assert len(set(computed)) == 2 and set(grown["status"]) == {"ok"}
    with pytest.raises(ValueError, match="has changed since the runs"):
        ewnn.run_experiment(grid(second) | {"instances": 3}, tmp_path)
    assert ewnn.load_results(tmp_path).equals(grown)


SCRIPT = """
import numpy as np
from scipy import stats
import ewnn
SETTINGS = {"scale": 0.5}
NOISE = stats.norm(0, 0.01)
squash = np.vectorize(lambda w: 0.9 * w)
def mine(model, data, *, seed, mode="plain", unused=1):
    W = squash(data.teacher.W) + NOISE.rvs(data.teacher.W.shape, random_state=seed % 2**32)  # blurred
    v = SETTINGS["scale"] * data.teacher.v
    if mode == "fancy":
        v = v * 1.2
    if data.d > 10:
        v = v * 1.3
    return ewnn.Network(W, v, model.activation)
"""


def run_script(script, folder, **arguments):
    exec(script, names := {"__name__": "script"})
    grid = {"method": names["mine"], "d": [10, 12], "instances": 3, "options": {"mode": ["plain", "fancy"]}}
    return ewnn.run_experiment(GRID | grid, folder, **arguments)


@pytest.mark.parametrize(
    ("old", "new", "matters"),
    [
        ("# blurred", "\n\n", False),
        ("unused=1", "unused=2", False),
        ("0.9 * w", "w - w / 10", False),  # another way to round
        ("0.5", "0.5000001", False),
        ("0.5", "0.501", True),
        ("0.01", "0.02", True),
        ("0.9 * w", "0.8 * w", True),
        ("1.2", "1.1", True),  # one option alone
        ("1.3", "1.1", True),  # one size alone
    ],
)
def test_a_method_is_refused_exactly_if_its_results_change(tmp_path, computed, old, new, matters):
    before = run_script(SCRIPT, tmp_path)
    computed.clear()
    with pytest.raises(ValueError, match="your method mine has changed") if matters else nullcontext():
        run_script(SCRIPT.replace(old, new), tmp_path)
    assert len(set(computed)) <= 4  # one instance at each point
    assert ewnn.load_results(tmp_path).equals(before)


def test_a_slow_method_is_tried_once_for_each_option(tmp_path, computed):
    results = run_script(SCRIPT, tmp_path)
    results.assign(seconds=60 * results["d"]).to_csv(tmp_path / "results.csv", index=False)
    computed.clear()
    run_script(SCRIPT, tmp_path)
    tried = results.set_index("run").loc[computed]
    assert list(zip(tried["d"], tried["mode"], strict=True)) == [(10, "plain"), (10, "fancy")]


def test_digits_that_a_spreadsheet_dropped_are_no_change(tmp_path, computed):
    results = run_script(SCRIPT, tmp_path)
    results.to_csv(tmp_path / "results.csv", index=False, float_format="%.2E")
    np.testing.assert_allclose(run_script(SCRIPT, tmp_path)["mmse"], results["mmse"], rtol=5e-3)


def test_a_method_that_now_fails_is_refused(tmp_path, computed):
    run_script(SCRIPT, tmp_path)
    with pytest.raises(ValueError, match="now fails.*NameError"):
        run_script(SCRIPT.replace("NOISE =", "BLUR ="), tmp_path)


def test_a_method_that_ignores_its_seed_is_told_from_one_that_has_changed(tmp_path, computed):
    careless = (
        SCRIPT.replace("seed % 2**32", "next(draws)").replace("0.01", "0.5")
        + "draws = iter(range(FIRST, 1000))"
    )
    before = run_script(careless.replace("FIRST", "0"), tmp_path)
    careless = careless.replace("FIRST", "100")
    with pytest.raises(ValueError, match="do not come from its argument seed.*recheck=False"):
        run_script(careless, tmp_path)
    assert run_script(careless, tmp_path, recheck=False).equals(before)


def test_rounding_that_a_descent_magnifies_is_no_change(tmp_path, computed):
    def descent(order, epochs=60):
        def mine(model, data, *, seed):
            # The same inputs but for their last digit, as another processor might have computed them.
            X = data.X * np.float32(order) / np.float32(order)
            return ewnn.train(model, ewnn.Data(X, data.y), epochs=epochs, seed=seed).network

        return with_model(activation="relu", delta=0.1) | {"method": mine, "d": 24, "alpha": 2}

    here = ewnn.run_experiment(descent(1), tmp_path / "here")
    there = ewnn.run_experiment(descent(3), tmp_path / "there")
    assert here["mmse"][0] != pytest.approx(there["mmse"][0], rel=1e-5)
    assert ewnn.run_experiment(descent(3), tmp_path / "here").equals(here)
    with pytest.raises(ValueError, match="your method mine"):
        ewnn.run_experiment(descent(3, epochs=10), tmp_path / "here")


def test_an_ingredient_that_rounds_otherwise_is_the_same(tmp_path, computed):
    def grid(dtype):
        return with_model(activation=ewnn.Activation(lambda z: np.sin(z) * float(dtype(0.7)), name="wave"))

    ewnn.run_experiment(grid(np.float64), tmp_path)
    ewnn.run_experiment(grid(np.float32), tmp_path)
    assert len(computed) == 1


INNER_CLASS = """
import my_helpers
SCALE = 0.5
def mine(model, data, *, seed):
    class Student:
        scale = SCALE
        def predict_latent(self, X):
            return self.scale * my_helpers.scaled(data.teacher(X))
    return Student()
"""


@pytest.fixture
def write_module(tmp_path, monkeypatch):
    def write(name, text):
        (tmp_path / f"{name}.py").write_text(text, encoding="utf-8")
        importlib.invalidate_caches()
        monkeypatch.delitem(sys.modules, name, raising=False)
        return importlib.import_module(name)

    monkeypatch.syspath_prepend(tmp_path)
    return write


def test_a_worker_runs_the_method_as_it_is_in_memory(tmp_path, write_module):
    helpers = write_module("my_helpers", "FACTOR = 3\ndef scaled(x): return FACTOR * x")
    methods = write_module("my_methods", INNER_CLASS)
    helpers.FACTOR, methods.SCALE = 4, 0.25
    assert list(ewnn.run_experiment(GRID | {"method": methods.mine}, tmp_path / "out")["mmse"]) == [0]


def test_a_helper_that_cannot_travel_is_imported(tmp_path, write_module):
    write_module("my_helpers", "import threading\nLOCK = threading.Lock()\ndef scaled(x): return 2 * x")
    (run,) = read_experiment(GRID | {"method": write_module("my_methods", INNER_CLASS).mine}).runs.values()
    assert execute(pickle.loads(pickle.dumps(run)), False)[0]["mmse"] == 0


def test_what_cannot_be_sent_is_refused(tmp_path):
    lock = threading.Lock()

    def mine(model, data, *, seed):
        with lock:
            return data.teacher

    with pytest.raises(ValueError, match="method mine cannot be sent to a worker.*lock"):
        ewnn.run_experiment(GRID | {"method": mine}, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_what_a_worker_cannot_unpack_fails_the_run_with_its_cause(tmp_path):
    class Fragile:
        def __reduce__(self):
            return importlib.import_module, ("only_on_the_client",)

    def mine(model, data, *, seed, part=Fragile()):  # noqa: B008
        return data.teacher

    with pytest.warns(UserWarning, match="No module named 'only_on_the_client'"):
        ewnn.run_experiment(GRID | {"method": mine}, tmp_path)


def test_options_and_a_history_come_back_as_they_were(tmp_path, computed):
    def mine(model, data, *, seed, rate, mode):
        assert type(rate) is float
        history = pd.DataFrame({"alpha": [0.3, 0.2]}, index=pd.Index([100, 200], name="step"))
        return SimpleNamespace(predict_latent=data.teacher, history=history)

    grid = GRID | {"method": mine, "traces": True, "options": {"rate": 1.0, "mode": ["None", "007"]}}
    assert list(ewnn.run_experiment(grid, tmp_path)["mode"]) == ["None", "007"]
    first = ewnn.load_traces(tmp_path).iloc[0]
    assert (first["step"], first["trace_alpha"], first["alpha"]) == (100, 0.3, 1)


def test_a_method_that_only_ever_failed_may_be_mended(tmp_path, computed):
    with pytest.warns(UserWarning, match="runs failed"):
        ewnn.run_experiment(GRID | {"method": shrinking("half")}, tmp_path)
    assert list(ewnn.run_experiment(GRID | {"method": shrinking(0.5)}, tmp_path)["status"]) == ["ok"]


def test_a_built_in_object_is_its_name(tmp_path):
    def names(**changes):
        return list(ewnn.run_experiment(with_model(**changes), tmp_path, dry_run=True)["run"])

    relu = ewnn.Activation.named("relu")
    objects = names(activation=[relu, relu.centred()], prior=ewnn.Prior.named("ternary"))
    assert objects == names(activation=["relu", {"name": "relu", "centred": True}], prior="ternary")


@pytest.mark.parametrize(
    ("grid", "cause"),
    [
        (with_model(activation=lambda z: z**2), "needs a name"),
        (with_model(activation=np.tanh), "name of a built-in activation"),
        (with_model(activation=[clipped(1), clipped(2)]), "both named 'Clipped'"),
        (with_model(gamma=np.sin), "gamma cannot be"),
        (GRID | {"method": lambda model, data, seed: None}, "needs a name"),
        (GRID | {"method": shrinking(1), "options": {"beta": 1}}, "cannot be called as shrunk.*beta"),
    ],
)
def test_a_mistake_is_named(tmp_path, grid, cause):
    with pytest.raises(ValueError, match=cause):
        ewnn.run_experiment(grid, tmp_path)


def test_a_wrong_result_fails_the_run(tmp_path, computed):
    def forgetful(model, data, *, seed):
        pass

    with pytest.warns(UserWarning, match="must return a Network"):
        ewnn.run_experiment(GRID | {"method": forgetful}, tmp_path)


def test_the_second_format_still_opens_and_resumes(tmp_path, computed):
    folder = shutil.copytree(SAMPLE, tmp_path / "old")
    grid = with_model(activation=clipped(2), prior=sparse(0.5), channel=laplace(0.3), delta=None)
    results = ewnn.run_experiment(grid | {"student": {"gamma": [0.5, 1]}}, folder)
    assert computed == []
    pd.testing.assert_frame_equal(results, pd.read_csv(SAMPLE / "results.csv"), check_dtype=False)


def test_a_folder_with_a_hash_of_its_method_is_checked_by_its_results(tmp_path, computed):
    folder = shutil.copytree(SAMPLE.with_name("format2_method"), tmp_path / "old")
    stored = pd.read_csv(folder / "results.csv")
    grid = GRID | {"instances": 2, "options": {"Mode": "Fancy"}}
    with pytest.raises(ValueError, match="your method shrunk has changed"):
        ewnn.run_experiment(grid | {"method": shrinking(0.6)}, folder)
    grown = ewnn.run_experiment(grid | {"method": shrinking(0.5)}, folder)
    pd.testing.assert_frame_equal(grown[:1], stored, check_dtype=False)
    assert list(grown["status"]) == ["ok", "ok"]
