"""ewnn.metropolis as its users call it."""

import threading
import tracemalloc
from types import SimpleNamespace

import numpy as np
import pandas as pd
import psutil
import pytest
from scipy import stats

import ewnn
from ewnn.sampling.chain import is_kept

MODEL = ewnn.Model("relu", 0.5, delta=0.5)
DATA = ewnn.generate(MODEL, 12, 1, seed=0)
OWN = ewnn.Data(DATA.X, DATA.y)


def test_the_trace_describes_the_chains(sample):
    post = sample(MODEL, DATA, sweeps=30, chains=2, seed=1)
    assert " ".join(post.trace) == "chain sweep energy acceptance qw qv q1 q2 q3 q4 q5"
    assert post.trace.sweep.tolist() == [*range(1, 31)] * 2
    for network, (_, row) in zip(post.networks, post.trace.query("sweep == 30").iterrows(), strict=True):
        assert tuple(row["qw":]) == ewnn.overlaps(DATA.teacher, network)
    assert post.trace.acceptance.between(0, 1).all()
    assert [chain[-1] for chain in post.samples] == post.networks


def test_a_chain_depends_on_the_seed_alone(sample):
    one, many = (sample(MODEL, DATA, sweeps=45, chains=3, seed=1, workers=w).trace for w in (1, 3))
    pd.testing.assert_frame_equal(one, many, check_exact=True)
    pd.testing.assert_frame_equal(sample(MODEL, DATA, sweeps=25, seed=1).trace, one[:25], check_exact=True)
    assert not sample(MODEL, DATA, sweeps=45, seed=2).trace.equals(one[:45])
    assert one.query("sweep == 45").energy.nunique() == 3


def test_where_a_chain_starts(sample):
    frozen = MODEL.replace(delta=1e-4, readout="rademacher")
    data = ewnn.generate(frozen, 16, 3, seed=0)
    assert sample(frozen, data, sweeps=1, init="Teacher").trace.qw[0] == 1
    assert sample(frozen, data, sweeps=1, seed=0).trace.qw[0] < 0.5  # the data's seed does not leak
    shuffled = ewnn.Network(data.teacher.W[::-1], data.teacher.v[::-1], "relu")
    post = sample(frozen, data, sweeps=2, init=shuffled)
    assert post.overlaps().qw[0] < 0.5 and post.overlaps(match=True).qw[0] == 1
    assert post.mmse(estimator="nishimori") == pytest.approx(0, abs=1e-12)


def test_readouts_are_fixed_unless_sampled(sample):
    model = MODEL.replace(readout="gaussian")
    data = ewnn.generate(model, 12, 1, seed=0)
    np.testing.assert_array_equal(sample(model, data, sweeps=3).networks[0].v, data.teacher.v)
    assert sample(model, data, sweeps=10, sample_readout=True, seed=1).trace.qv.nunique() > 1


@pytest.mark.parametrize(
    "changes, share", [({}, 0.8), ({"activation": "he23"}, 0), ({"readout": "gaussian"}, 0)]
)
def test_auto_swaps(sample, changes, share):
    model = MODEL.replace(**changes)
    auto, chosen = (sample(model, OWN, sweeps=5, swaps=swaps, seed=1).trace for swaps in ("auto", share))
    pd.testing.assert_frame_equal(auto, chosen)


@pytest.mark.parametrize(
    "changes, options, message",
    [
        ({"prior": "gaussian"}, {}, "finite prior.*ewnn.hmc"),
        ({"delta": 0}, {}, "delta = 0.*small delta"),
        ({"readout": "uniform"}, {"swaps": 0.5}, "same read-out"),
        ({"activation": "he23", "channel": "sign"}, {}, "y holds .* sign channel"),
        ({}, {"swaps": 1}, "swaps must be below 1"),
        ({}, {"swaps": -0.1}, "swaps.*-0.1"),
        ({}, {"swaps": "many"}, "swaps.*'many'"),
        ({}, {"sweeps": 0}, "sweeps.*at least 1, not 0"),
        ({}, {"sweeps": 10**13}, "GB of memory"),
        ({}, {"chains": 1.5}, "chains.*1.5"),
        ({}, {"workers": 0}, "workers"),
        ({}, {"seed": -1}, "seed"),
        ({}, {"sample_readout": "no"}, "true or false"),
        ({}, {"checkpoint": 3}, "checkpoint must be a path"),
        ({}, {"init": "randon"}, "did you mean 'random'"),
        ({}, {"init": "teacher"}, "needs data with a teacher"),
        ({}, {"init": ewnn.Network(np.ones((6, 5)), np.ones(6), "relu")}, r"shape \(6, 12\)"),
        ({}, {"init": ewnn.Network(np.zeros((6, 12)), np.ones(6), "relu")}, r"among \[-1.0, 1.0\], not 0"),
    ],
)
def test_refusals(changes, options, message):
    with pytest.raises(ValueError, match=message):
        ewnn.metropolis(MODEL.replace(**changes), OWN, **options)


def test_a_size_beyond_the_memory_is_refused_with_the_estimate(monkeypatch):
    data = ewnn.generate(MODEL, 100, 4, seed=0)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=2e7))
    with pytest.raises(ValueError, match=r"metropolis needs about .* GB"):
        ewnn.metropolis(MODEL, data)


def test_memory_is_a_copy_of_the_inputs_and_the_preactivations(sample):
    data = ewnn.generate(MODEL, 100, 2, seed=0)
    sample(MODEL, DATA, sweeps=20)  # imports and compiles
    tracemalloc.start()
    sample(MODEL, data, sweeps=2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * 4 * data.n * (100 + 50)


def test_without_a_teacher_there_are_predictions_but_no_overlaps(sample):
    post = sample(MODEL, OWN, sweeps=20, seed=1)
    assert post.trace.qw.isna().all() and np.isfinite(post.diagnostics.rhat)
    expected = np.mean([state(DATA.X) for state in post.samples[0]], axis=0) + post.constants.mean()
    np.testing.assert_allclose(post.predict(DATA.X.tolist()), expected)
    with pytest.raises(ValueError, match="no teacher"):
        post.mmse()


def test_the_sign_channel_predicts_labels(sample):
    model = ewnn.Model("he23", 0.5, delta=0.1, channel="sign")
    data = ewnn.generate(model, 12, 6, seed=0)
    X = np.random.default_rng(1).standard_normal((500, 12))
    labels = sample(model, data, sweeps=40, init="teacher", seed=1).predict(X)
    assert set(labels) == {-1, 1} and np.mean(labels == np.sign(data.teacher(X))) > 0.9


def test_progress_is_shown_only_on_request(sample, capsys):
    sample(MODEL, DATA, sweeps=5)
    assert capsys.readouterr().err == ""
    sample(MODEL, DATA, sweeps=5, chains=2, progress=True)
    assert "10/10" in capsys.readouterr().err


def test_an_error_in_a_chain_reaches_the_caller(sample):
    def fragile(z):
        if threading.current_thread() is not threading.main_thread():
            raise KeyError("in the kernel")
        return np.sin(z)

    with pytest.raises(KeyError, match="in the kernel"):
        sample(MODEL.replace(activation=fragile), DATA, chains=2)


def test_kept_sweeps_are_few_and_can_be_pruned_on_the_way():
    kept = set()
    for total in range(1, 600):
        kept = {sweep for sweep in kept | {total} if is_kept(sweep, total)}
        assert kept == {sweep for sweep in range(1, total + 1) if is_kept(sweep, total)}
        assert min(total / 2, 8) <= len(kept) <= 16


@pytest.mark.parametrize("prior", ["rademacher", "ternary"])
def test_the_error_by_46_is_the_error_on_fresh_inputs(sample, prior):
    model = MODEL.replace(prior=prior)
    data = ewnn.generate(model, 12, 1, seed=0)
    post, X = (
        sample(model, data, sweeps=6, chains=2, seed=1),
        np.random.default_rng(2).normal(size=(10**5, 12)),
    )
    first, second = (np.array([state(X) for state in chain]) - data.teacher(X) for chain in post.samples)
    for estimator, draws in [
        ("chains", (first * second).mean(axis=0)),
        ("gibbs", (first**2 + second**2).mean(axis=0) / 4),
        ("test", (first + second).mean(axis=0) ** 2 / 4),
        ("auto", (first + second).mean(axis=0) ** 2 / 4),
    ]:
        inputs = 1 / len(X) + (estimator == "test") / 20_000
        assert abs(post.mmse(estimator=estimator) - draws.mean()) < 4 * draws.std() * np.sqrt(inputs)
    with pytest.raises(ValueError, match="needs chains >= 2"):
        sample(model, data, sweeps=2).mmse(estimator="chains")


def test_the_errors_by_46_and_49_agree_in_equilibrium(sample):
    model, gaps = ewnn.Model("he23", 0.5, delta=1.25), []
    for seed in range(12):
        data = ewnn.generate(model, 30, 0.4, seed=seed)
        post = sample(model, data, sweeps=200, chains=2, init="teacher", seed=seed)
        gaps.append(post.mmse(estimator="chains") - post.mmse(estimator="nishimori"))
    assert abs(np.mean(gaps)) < 4 * stats.sem(gaps) < 0.1


@pytest.mark.validate
@pytest.mark.parametrize("alpha", [1, 2])
def test_elu_equilibrates_from_random_starts(sample, alpha):
    model = ewnn.Model("elu", 0.5, delta=0.1)
    data = ewnn.generate(model, 100, alpha, seed=0)
    post = sample(model, data, sweeps=200, chains=2, seed=1)
    energy, error, theory = (
        post.diagnostics.energy,
        post.mmse(estimator="chains"),
        ewnn.solve(model, alpha, phase="universal").mmse,
    )
    print(f"energy {energy:.4f} ± {np.sqrt(2 / data.n):.4f}, error {error:.5f}, theory {theory:.5f}")
    assert abs(energy - 1) < 3 * np.sqrt(2 / data.n)
    assert error == pytest.approx(theory, rel=0.1)
