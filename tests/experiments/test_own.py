"""Experiments with a user's own ingredients and methods."""

import importlib
import shutil
from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import ewnn
from ewnn.experiments.code_digest import digest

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
    assert len(computed) == 2 and set(grown["status"]) == {"ok"}
    with pytest.raises(ValueError, match="has changed since the runs"):
        ewnn.run_experiment(grid(second) | {"instances": 3}, tmp_path)
    assert ewnn.load_results(tmp_path).equals(grown)


SCRIPT = """
import ewnn
SETTINGS = {"scale": 0.5}
def helper(v):
    return [SETTINGS["scale"] * each for each in v]  # halved
def mine(model, data, *, seed, unused=1):
    return ewnn.Network(data.teacher.W, helper(data.teacher.v), model.activation)
"""


@pytest.mark.parametrize(
    ("old", "new", "matters"),
    [("# halved", "\n\n", False), ("0.5", "0.6", True), ("* each", "+ each", True), ("=1", "=2", True)],
)
def test_an_edit_to_what_a_method_uses_is_noticed(tmp_path, computed, old, new, matters):
    def run(script):
        exec(script, names := {"__name__": "script"})
        return ewnn.run_experiment(GRID | {"method": names["mine"]}, tmp_path)

    run(SCRIPT)
    with pytest.raises(ValueError, match="your method mine has changed") if matters else nullcontext():
        run(SCRIPT.replace(old, new))
    assert len(computed) == 1


@pytest.mark.parametrize(
    "helper",
    [
        "@functools.cache\ndef h(): return 0.5",
        "@numba.njit\ndef h(): return 0.5",
        "class A:\n  @classmethod\n  def f(cls): return 0.5\nclass h(A): pass",
        "class A:\n  @property\n  def f(self): return 0.5\nh = A()",
        "class h:\n  _rate = 0.5",
        "@dataclasses.dataclass(slots=True)\nclass A:\n  rate: float\nh = A(0.5)",
        "h = ewnn.Network([[0.5]], [1], 'relu')",
        "h = ewnn.Activation(lambda z: z**3 * 0.5)",
        "h = pd.Series([0] * 99 + [0.5] + [0] * 99)",
    ],
)
def test_a_helper_of_any_kind_is_watched(helper):
    def of(text):
        names = {"__name__": __name__}
        exec(f"import dataclasses, functools, numba, ewnn, pandas as pd\n{text}\ndef f(): return h", names)
        return digest(names["f"])

    assert of(helper) == of(helper) != of(helper.replace("0.5", "0.6"))


def test_a_worker_runs_the_method_as_it_is_in_memory(tmp_path, monkeypatch):
    (tmp_path / "my_methods.py").write_text(SCRIPT, encoding="utf-8")
    monkeypatch.syspath_prepend(tmp_path)
    module = importlib.import_module("my_methods")
    module.SETTINGS["scale"] = 1.0
    assert list(ewnn.run_experiment(GRID | {"method": module.mine}, tmp_path / "out")["mmse"]) == [0]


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
