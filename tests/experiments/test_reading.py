"""Experiment files as people type them, and the names and seeds of their runs."""

import numpy as np
import pytest

import ewnn
from ewnn.experiments.reading import read_experiment

TEXT = """method = "metropolis"
seed = 1
instances = 2
d = 10
alpha = [1.0]

[model]
activation = ["relu"]
gamma = 1.0
delta = 0.1

[options]
sweeps = 20
"""
MODEL = {"activation": "relu", "gamma": 0.5, "delta": 0.1}
GRID = {"method": "gamp", "seed": 1, "d": 10, "alpha": 1, "model": MODEL}


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "grid.toml").write_bytes(text.encode(encoding))
        return read_experiment(tmp_path / "grid.toml")

    return read


def only_run(**changes):
    (run,) = read_experiment(GRID | changes).runs.values()
    return run


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("method", "\ufeffmethod"),
        ("\n", "\r\n"),
        ('"relu"', '"ReLU"'),
        ('"metropolis"', '"Metropolis "'),
        ("1.0", "1"),
        ("d = 10", "d = 10.0"),
        ("sweeps = 20", "sweeps = 2e1"),
        ("[1.0]", "1.0"),
        ("[1.0]", "[1.0, 1]"),
        ('["relu"]', '{ name = "relu", centred = false }'),
        ("delta = 0.1", 'delta = 0.1\nprior = "rademacher"'),
        ("sweeps = 20", "sweeps = 20\nchains = 1"),
    ],
)
def test_another_spelling_gives_the_same_runs(read, old, new):
    assert read(TEXT.replace(old, new)).runs == read(TEXT).runs


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("instances", "instance", "'instance' in the experiment; did you mean 'instances'"),
        ("gamma", "gama", "did you mean 'gamma'"),
        ("sweeps", "sweep", "did you mean 'sweeps'"),
        ("[options]", "[option]", "did you mean 'options'"),
        ("seed = 1", "gamma = 1", r"belongs under \[model\]"),
        ("seed = 1", "sweeps = 1", r"belongs? under \[options\]"),
        ("sweeps", "seed", "belongs at the top"),
        ("sweeps = 20", 'checkpoint = "elsewhere"', "unknown key 'checkpoint'"),
        ('"relu"', '"rellu"', "did you mean 'relu'"),
        ('"relu"', "{ hermit = [0, 1] }", "did you mean 'hermite'"),
        ('"relu"', "{ centred = true }", "either name or hermite"),
        ('"relu"', "relu", r"line 8.*quotes"),
        ("d = 10\n", "", "needs a value for d"),
        ("delta = 0.1", "", "needs a value for delta"),
        ("[1.0]", "[]", "alpha is an empty list"),
        ("[1.0]", "nan", "alpha must be a finite number"),
        ("[1.0]", '"0,5"', "alpha must be a finite number"),
        ("d = 10", "d = 10.5", "d must be a whole number"),
        ("gamma = 1.0", "gamma = 0.01", "no hidden unit"),
        ("seed = 1", 'traces = "no"', "true or false"),
        ("seed = 1", "seed = 2024-01-01", "seed must hold only"),
        ("d = 10", "d = 1e200", "d must be a whole number from 1 to 1e.15"),
        ("[1.0]", "[1, 1e300]", "alpha must be a finite number from 0 to"),
        pytest.param("[1.0]", "[" * 5000 + "]" * 5000, "nests its lists or tables too deeply", id="nested"),
        ('"relu"', '{ own = "swish" }', "only from Python"),
        ("[options]", "[student]\nwidth = 2\n[options]", r"'width' in \[student\]"),
        ("[options]", "[student]\ngamma = 0.01\n[options]", "no hidden unit"),
        ("instances = 2", "instances = 1_000_001", "1,000,001 runs"),
    ],
)
def test_a_mistake_is_named(read, old, new, message):
    with pytest.raises(ValueError, match=f"grid.toml.*{message}"):
        read(TEXT.replace(old, new))


def test_a_file_that_cannot_be_read_is_named(read, tmp_path):
    with pytest.raises(ValueError, match="save it again as UTF-8"):
        read(TEXT, "utf-16")
    with pytest.raises(ValueError, match="cannot read.*absent.toml"):
        read_experiment(tmp_path / "absent.toml")


def test_a_file_never_executes_code(read, tmp_path):
    with pytest.raises(ValueError, match="unknown activation"):
        read(TEXT.replace("relu", f"open('{tmp_path.as_posix()}/made', 'w')"))
    assert not (tmp_path / "made").exists()


def test_a_huge_grid_is_refused_without_being_listed():
    with pytest.raises(ValueError, match="alpha may hold at most 1,000,000 values"):
        read_experiment(GRID | {"alpha": range(10**30)})
    axis = np.linspace(1, 2, 1000)
    with pytest.raises(ValueError, match="1,000,000,000,000 runs"):
        read_experiment(
            GRID | {"instances": 1000, "alpha": axis, "model": MODEL | {"gamma": axis, "delta": axis}}
        )


def test_cases_override_the_top_level_and_add_up(read):
    cases = "[[case]]\n[[case]]\nalpha = [2, 3]\ninstances = 1\noptions.sweeps = 50\nmodel.delta = 2"
    runs = read(TEXT + cases).runs.values()
    found = [(run.instance, run.alpha, run.options["sweeps"], run.model["delta"]) for run in runs]
    assert found == [(0, 1, 20, 0.1), (0, 2, 50, 2), (0, 3, 50, 2), (1, 1, 20, 0.1)]


def test_an_inline_table_is_one_value():
    tables = {"activation": {"hermite": [0, 1, 2]}, "prior": {"values": [-1, 1]}, "readout": {"values": [1]}}
    model = only_run(model=MODEL | tables).models()[0]
    assert model == ewnn.Model(ewnn.Activation.from_hermite([0, 1, 2]), 0.5, delta=0.1)
    centred = MODEL | {"activation": {"name": "relu", "centred": True}, "channel": "sign"}
    assert only_run(model=centred).models()[0].activation.mu0 == 0


def test_data_are_seeded_by_the_problem_alone():
    run, sampled = only_run(), only_run(method="metropolis", options={"sweeps": 7})
    assert sampled.data_seed == run.data_seed
    assert len({run.data_seed, run.algorithm_seed, sampled.algorithm_seed}) == 3
    assert only_run(alpha=0.1 + 0.2) == only_run(alpha=np.array([0.3]))
    assert read_experiment(GRID | {"alpha": [3, 1], "instances": 3}).runs[run.name] == run

    others = [only_run(seed=2), only_run(d=11), only_run(alpha=2), only_run(model=MODEL | {"delta": 1})]
    others += read_experiment(GRID | {"instances": 2}).runs.values()
    assert len({other.data_seed for other in others}) == 6
