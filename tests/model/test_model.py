import dataclasses
import inspect
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import ewnn

MODEL = ewnn.Model("relu", 0.5, delta=0.1)


def test_a_model_is_a_frozen_value():
    assert MODEL.activation.centred() != MODEL.activation
    twin = ewnn.Model(activation="ReLU", gamma=0.5, delta=0.1, prior="Rademacher")
    assert twin == MODEL == pickle.loads(pickle.dumps(MODEL)) and hash(twin) == hash(MODEL)
    assert dataclasses.replace(MODEL, delta=1).channel.delta == MODEL.replace(delta=1).delta == 1
    assert MODEL.replace(activation="tanh", channel="sign").delta == 0.1
    with pytest.raises(dataclasses.FrozenInstanceError):
        MODEL.gamma = 1


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"gamma": -1}, "gamma must be positive"),
        ({"gamma": np.nan}, "gamma must be a finite number"),
        ({"gamma": "0.5"}, "gamma must be a finite number"),
        ({"delta": -0.1}, "delta must be a finite number of at least 0"),
        ({"delta": None}, "needs delta"),
        ({"readout": "one"}, "did you mean 'ones'"),
        ({"channel": "sign"}, r"not centred.*\.centred\(\)"),
        ({"channel": lambda y, lam: np.exp(-np.abs(y - lam)) / 2}, "leave out delta"),
    ],
)
def test_bad_models(changes, cause):
    with pytest.raises(ValueError, match=cause):
        ewnn.Model(**{"activation": "relu", "gamma": 0.5, "delta": 0.1} | changes)


def test_generated_data_follow_the_model():
    data = ewnn.generate(MODEL, d=30, alpha=4, seed=0)
    assert data.X.shape == (3600, 30) and data.X.dtype == np.float32 and data.teacher.W.shape == (15, 30)
    lam = np.maximum(data.X @ data.teacher.W.T / np.sqrt(30), 0).sum(axis=1) / np.sqrt(15)
    assert data.teacher(data.X) == pytest.approx(lam)
    assert np.mean((data.y - lam) ** 2) / 0.1 == pytest.approx(1, abs=4 * np.sqrt(2 / 3600))
    assert np.array_equal(data.y, ewnn.generate(MODEL, d=30, alpha=4, seed=0).y)
    assert np.array_equal(data.X[:900], ewnn.generate(MODEL, d=30, alpha=1, seed=0).X)


def test_a_size_that_cannot_fit_is_refused():
    with pytest.raises(ValueError, match=r"needs about [\d,.]+ GB"):
        ewnn.generate(MODEL, d=100_000, alpha=1)


def test_users_own_data():
    data = ewnn.Data(pd.DataFrame([[1, 2], [3, 4], [5, 6]]), [[1], [2], [3]])
    assert (data.n, data.d, data.y.tolist(), data.teacher) == (3, 2, [1, 2, 3], None)
    for X, y, cause in [
        (np.ones((2, 3)), np.ones(3), "transposed"),
        ([[1, np.nan]], [1], r"NaN at index \[0, 1\]"),
        ([[1, 2], [3]], [1, 2], "rectangular"),
        ([["a"]], [1], "real numbers"),
    ]:
        with pytest.raises(ValueError, match=cause):
            ewnn.Data(X, y)


def test_importing_the_package_loads_no_plotting_widget_or_cluster_library():
    code = "import sys, ewnn; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, encoding="utf-8", check=True
    ).stdout
    assert not {"matplotlib", "ipywidgets", "anywidget", "distributed", "dask"} & set(loaded.split())


TAKE_A_MODEL = [
    function
    for function in (getattr(ewnn, name) for name in ewnn.__all__)
    if function not in (ewnn.ConvergenceWarning, ewnn.Posterior, ewnn.Fit)  # which only the package makes
    if "model" in inspect.signature(function).parameters
]


@pytest.mark.parametrize("function", TAKE_A_MODEL)
@pytest.mark.parametrize("wrong", ["relu", {"activation": "relu"}])
def test_everything_that_takes_a_model_refuses_anything_else(function, wrong):
    _, *others = inspect.signature(function).parameters.values()
    with pytest.raises(ValueError, match="model must be an ewnn.Model"):
        function(wrong, **{p.name: 1 for p in others if p.default is p.empty})
