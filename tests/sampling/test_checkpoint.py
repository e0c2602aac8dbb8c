"""Checkpoints, Ctrl-C and kill -9."""

import errno
import shutil
import signal
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ewnn
from ewnn.sampling import checkpoint

MODEL = ewnn.Model("relu", 0.5, delta=0.5, readout="rademacher")
DATA = ewnn.generate(MODEL, 10, 1, seed=0)
OPTIONS = {"chains": 2, "seed": 1, "sample_readout": True}


def assert_same(a, b):
    pd.testing.assert_frame_equal(a.trace, b.trace, check_exact=True)
    np.testing.assert_array_equal(*([[state.W for state in chain] for chain in x.samples] for x in (a, b)))
    assert a.mmse() == b.mmse()


@pytest.mark.parametrize("stops", [[7], [40], [33, 65, 90]])
def test_a_resumed_run_is_the_uninterrupted_one(sample, tmp_path, stops):
    for workers, sweeps in enumerate([*stops, 90], 1):
        post = sample(MODEL, DATA, sweeps=sweeps, checkpoint=tmp_path / "run", workers=workers, **OPTIONS)
    assert_same(post, sample(MODEL, DATA, sweeps=90, **OPTIONS))
    assert [path.name for path in tmp_path.iterdir()] == ["run"]


def test_resuming_repeats_no_whole_block(sample, tmp_path):
    first = sample(MODEL, DATA, sweeps=40, checkpoint=tmp_path / "run")  # with no seed to redo it by
    assert sample(MODEL, DATA, sweeps=50, checkpoint=tmp_path / "run").trace[:40].equals(first.trace)


def rounded(data):
    """The same data as another processor might compute them."""
    return ewnn.Data(np.nextafter(data.X, 9), np.nextafter(data.y, -9), data.teacher)


def test_rounding_does_not_make_another_problem(sample, tmp_path):
    first = sample(MODEL, DATA, sweeps=20, checkpoint=tmp_path / "run")  # with no seed to redo it by
    assert sample(MODEL, rounded(DATA), sweeps=30, checkpoint=tmp_path / "run").trace[:20].equals(first.trace)


@pytest.mark.parametrize(
    "changes, message",
    [
        ({"model": MODEL.replace(delta=0.4)}, "differs in channel"),
        ({"model": MODEL.replace(activation="elu")}, "differs in activation"),
        ({"model": MODEL.replace(gamma=1)}, r"k \(stored \d+, now \d+\)"),
        ({"model": MODEL.replace(prior="ternary")}, "differs in prior"),
        ({"data": ewnn.Data(DATA.X, DATA.y + 1e-3 * (np.arange(100) == 70), DATA.teacher)}, "differs in y"),
        ({"data": ewnn.Data(DATA.X[:, ::-1], DATA.y, DATA.teacher)}, "differs in X"),
        ({"data": ewnn.Data(DATA.X, DATA.y)}, "differs in teacher"),
        ({"seed": 2}, r"differs in seed \(stored 1, now 2\)"),
        ({"swaps": 0}, "differs in swaps"),
        ({"chains": 3}, "differs in chains"),
        ({"init": "teacher"}, "differs in init"),
        ({"sweeps": 10}, "at least the 20"),
    ],
)
def test_another_problems_checkpoint_is_refused_and_left(sample, tmp_path, changes, message):
    arguments = {"model": MODEL, "data": DATA, "sweeps": 20, "checkpoint": tmp_path / "run", **OPTIONS}
    sample(**arguments)
    before = (tmp_path / "run").read_bytes()
    with pytest.raises(ValueError, match=message):
        sample(**arguments | changes)
    assert (tmp_path / "run").read_bytes() == before


def test_a_damaged_checkpoint_is_refused_and_left(sample, tmp_path, monkeypatch):
    path, rng = tmp_path / "run", np.random.default_rng(0)
    good = sample(MODEL, DATA, sweeps=20, checkpoint=path, **OPTIONS)
    whole = path.read_bytes()
    with monkeypatch.context() as patch:
        patch.setattr(checkpoint, "VERSION", 99)
        sample(MODEL, DATA, sweeps=1, checkpoint=tmp_path / "future", **OPTIONS)
    np.savez(tmp_path / "other.npz", header=[1, 2])
    for content in [
        b"",
        b"notes",
        whole[:-30],
        *((tmp_path / f).read_bytes() for f in ("future", "other.npz")),
    ]:
        path.write_bytes(content)
        with pytest.raises(ValueError, match="damaged.*left as it is"):
            sample(MODEL, DATA, sweeps=20, checkpoint=path, **OPTIONS)
        assert path.read_bytes() == content
    for place in rng.integers(len(whole), size=150):
        content = whole[:place] + bytes([whole[place] ^ 1 << rng.integers(8)]) + whole[place + 1 :]
        path.write_bytes(content)
        try:  # a flipped bit in a date, say, does no harm
            assert_same(sample(MODEL, DATA, sweeps=20, checkpoint=path, **OPTIONS), good)
        except ValueError as error:
            assert "damaged" in str(error) and path.read_bytes() == content


def test_an_activation_that_differs_only_far_out_is_refused(sample, tmp_path):
    sample(MODEL, DATA, sweeps=1, checkpoint=tmp_path / "run")
    with pytest.raises(ValueError, match="differs in activation"):
        sample(
            MODEL.replace(activation=lambda z: np.clip(z, 0, 6)), DATA, sweeps=2, checkpoint=tmp_path / "run"
        )


def test_what_a_kill_left_of_a_write_is_removed(sample, tmp_path):
    for name in (".run.0123abcd.part", ".other.0123abcd.part"):
        (tmp_path / name).touch()
    sample(MODEL, DATA, sweeps=1, checkpoint=tmp_path / "run")
    assert sorted(path.name for path in tmp_path.iterdir()) == [".other.0123abcd.part", "run"]


def test_a_failed_write_leaves_the_last_checkpoint(sample, tmp_path, monkeypatch):
    def full_disk(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with pytest.raises(FileNotFoundError, match="cannot write the checkpoint"):
        sample(MODEL, DATA, sweeps=10**6, checkpoint=tmp_path / "missing" / "run")
    sample(MODEL, DATA, sweeps=20, checkpoint=tmp_path / "run")
    before = (tmp_path / "run").read_bytes()
    monkeypatch.setattr("os.fsync", full_disk)
    with pytest.raises(OSError, match="No space"):
        sample(MODEL, DATA, sweeps=40, checkpoint=tmp_path / "run")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]


def test_a_checkpoint_of_format_1_still_opens(sample, tmp_path):
    path = shutil.copy(Path(__file__).with_name("checkpoint_v1.npz"), tmp_path)
    data = ewnn.Data(np.arange(24).reshape(6, 4) % 5 - 2.0, np.arange(6) / 4)
    post = sample(MODEL, data, sweeps=25, seed=1, checkpoint=path)
    with np.load(Path(__file__).with_name("checkpoint_v1.npz")) as stored:
        np.testing.assert_array_equal(post.trace.energy[:20], stored["trace0"][:, 0])


# The samples are small runs on data from ewnn.generate with seed 0: the sampler, its model, d, α and options.
ONES = MODEL.replace(readout="ones")
SAMPLES = {
    "v1_teacher": (ewnn.metropolis, ONES, 8, 1, {"sweeps": 20, "init": "teacher"}),
    "v1_hmc": (ewnn.hmc, ONES.replace(prior="gaussian"), 4, 3, {"sweeps": 60, "steps": 3}),
    "v2": (ewnn.metropolis, ONES, 8, 1, {"sweeps": 20, "init": "teacher"}),
}


@pytest.fixture(params=SAMPLES)
def stored(request, tmp_path):
    """A copy of a sample, its data, and the call that made it."""
    run, model, d, alpha, options = SAMPLES[request.param]
    path = Path(shutil.copy(Path(__file__).with_name(f"checkpoint_{request.param}.npz"), tmp_path))
    return (
        path,
        ewnn.generate(model, d, alpha, seed=0),
        partial(run, model, seed=1, checkpoint=path, **options),
    )


@pytest.mark.filterwarnings("ignore::ewnn.ConvergenceWarning")
def test_a_stored_sample_resumes_whatever_the_rounding(stored):
    path, data, call = stored
    with np.load(path) as file:
        trace = file["trace0"]
    same = call(rounded(data))
    assert len(same.samples[0]) == {20: 10, 60: 5}[len(trace)]  # the stored warm-up of 50 is left out
    longer = call(data, sweeps=120)
    np.testing.assert_array_equal(longer.trace.loc[: len(trace) - 1, "energy":], trace)
    assert len(longer.trace) == 120


def test_a_stored_sample_refuses_other_data(stored):
    path, data, call = stored
    X, y, teacher = data.X, data.y, data.teacher
    last = np.arange(data.n) == data.n - 1
    before = path.read_bytes()
    for other in [
        ewnn.Data(X, y + 0.05 * last, teacher),
        ewnn.Data(X + 0.05 * last[:, None], y, teacher),
        ewnn.Data(X[:-1], y[:-1], teacher),
        ewnn.Data(X, y, ewnn.Network(teacher.W[::-1], teacher.v, "relu")),
    ]:
        with pytest.raises(ValueError, match="from another problem"):
            call(other)
    assert path.read_bytes() == before


SCRIPT = """
import signal, sys, ewnn.sampling.driver
signal.signal(signal.SIGINT, signal.default_int_handler)
ewnn.sampling.driver.SAVE_EVERY = 0
model = ewnn.Model("relu", 0.5, delta=0.5)
data = ewnn.generate(model, 40, 1, seed=0)
try:
    ewnn.metropolis(model, data, sweeps=10**5, chains=2, seed=1, checkpoint=sys.argv[1])
except KeyboardInterrupt:
    print("interrupted")
"""


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_run_carries_on(sample, tmp_path, how):
    path, model = tmp_path / "run", MODEL.replace(readout="ones")

    def saved_sweeps():
        return [record.state.sweep for record in checkpoint.read(path, model.activation)[1]]

    with subprocess.Popen(
        [sys.executable, "-c", SCRIPT, path], stdout=subprocess.PIPE, encoding="utf-8"
    ) as process:
        while not (path.exists() and max(saved_sweeps())):
            assert process.poll() is None
            time.sleep(0.1)
        process.send_signal(how)
        assert process.communicate()[0] == ("interrupted\n" if how == signal.SIGINT else "")
    data, sweeps = ewnn.generate(model, 40, 1, seed=0), max(saved_sweeps()) + 30
    assert sweeps < 10**5
    assert_same(*(sample(model, data, sweeps=sweeps, chains=2, seed=1, checkpoint=p) for p in (path, None)))
