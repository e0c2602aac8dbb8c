"""Adam, the gradient that it shares with HMC, and the kernel baseline."""

import signal

import numpy as np
import pytest

import ewnn
from ewnn._numerics.activation_table import tabulate
from ewnn.model.gradient import pull
from ewnn.training.adam import Adam
from ewnn.training.ridge import ridge

RELU = ewnn.Model("relu", 0.5, delta=1e-4, prior="gaussian")
DATA = ewnn.generate(RELU, 10, 3, seed=0)
short = pytest.mark.filterwarnings("ignore::ewnn.ConvergenceWarning")


def test_the_pull_is_the_gradient_of_the_loss():
    sigma, rng = ewnn.Activation.named("gelu"), np.random.default_rng(0)
    W, v = rng.standard_normal((5, 10)), rng.standard_normal(5)
    force = pull(tabulate(sigma, 0), W, v, DATA.X, DATA.y, np.subtract, on_v=True)

    def loss(W, v):
        return np.sum((DATA.y - ewnn.Network(W, v, sigma)(DATA.X)) ** 2) / 2

    dW, dv = 1e-5 * rng.standard_normal(W.shape), 1e-5 * rng.standard_normal(5)
    assert np.sum(force.on_W * dW) == pytest.approx((loss(W - dW, v) - loss(W + dW, v)) / 2, rel=1e-4)
    assert force.on_v @ dv == pytest.approx((loss(W, v - dv) - loss(W, v + dv)) / 2, rel=1e-4)


def test_adams_first_two_directions_by_hand():
    adam = Adam(np.zeros(1))
    assert adam.direction(np.array([-3.0])) == pytest.approx(-1)
    assert adam.direction(np.array([1.0])) == pytest.approx(
        (-2.7 + 1) / 1.9 / np.sqrt((0.999 * 9 + 1) / 1.999)
    )


@pytest.mark.parametrize("d", [20, pytest.param(50, marks=pytest.mark.validate)])
@pytest.mark.parametrize(("gamma", "train_readout"), [(0.5, False), (1, True)])
@short
def test_the_defaults_pass_the_universal_error(d, gamma, train_readout):
    data = ewnn.generate(RELU, d, 5, seed=0)
    fit = ewnn.train(RELU.replace(gamma=gamma), data, train_readout=train_readout, seed=1)
    assert fit.mmse() < ewnn.solve(RELU, 5, phase="universal").mmse
    assert fit.network.W.shape == (gamma * d, d) and (set(fit.network.v) == {1}) != train_readout
    assert fit.history["mmse"].iloc[-1] == pytest.approx(fit.mmse()) and len(fit.history) == 600


@short
@pytest.mark.parametrize("delta", [0, 0.1])
def test_it_learns_labels(delta):
    model = ewnn.Model("he2", 0.5, delta=delta, readout="rademacher", channel="sign")
    data, X = ewnn.generate(model, 10, 10, seed=0), np.random.default_rng(1).standard_normal((2000, 10))
    fit = ewnn.train(model, data, epochs=50, seed=1)
    assert np.mean(fit.predict(X) == np.sign(data.teacher(X))) > 0.8


@short
def test_a_seed_repeats_and_the_teachers_weights_are_not_used():
    shifted = DATA.y + 1  # so that the teacher does not tell the constant either
    blind = ewnn.train(RELU, ewnn.Data(DATA.X, shifted), epochs=5, seed=1)
    first, other = (
        ewnn.train(RELU, ewnn.Data(DATA.X, shifted, DATA.teacher), epochs=5, seed=s) for s in (1, 2)
    )
    assert np.array_equal(blind.network.W, first.network.W)
    assert not np.array_equal(first.network.W, other.network.W)
    with pytest.raises(ValueError, match="no teacher"):
        blind.mmse()


@short
def test_unknown_readouts_are_learnt():
    model = RELU.replace(delta=0.01, readout="gaussian")
    data = ewnn.generate(model, 16, 5, seed=0)
    fit = ewnn.train(model, ewnn.Data(data.X, data.y), epochs=300, seed=1)
    X = model.covariance.test_set(10_000, 16)
    assert np.mean((fit.predict(X) - data.teacher(X)) ** 2) < ewnn.solve(model, 5, phase="universal").mmse


@short
def test_the_predictive_variance_is_not_the_training_loss():
    model = RELU.replace(delta=0.1)
    data = ewnn.generate(model, 20, 1, seed=0)
    fit = ewnn.train(model, data, epochs=100, seed=1)
    true, reported = 0.1 + fit.mmse(), fit.predict_variance(data.X[:1])[0]
    assert fit.history["loss"].iloc[-1] < true / 2
    # The folds learn from a fifth fewer samples, which may cost up to a quarter more error.
    assert -4 * np.sqrt(2 / data.n) < np.log(reported / true) < np.log(1.25) + 4 * np.sqrt(2 / data.n)


@short
def test_weight_decay_shrinks_a_weight_that_the_data_do_not_see():
    data = ewnn.Data(DATA.X * (np.arange(10) > 0), DATA.y)
    free, decayed = (
        ewnn.train(RELU, data, epochs=1, weight_decay=w, seed=1).network.W[:, 0] for w in (0, 0.5)
    )
    assert decayed == pytest.approx(free * (1 - 0.1 * 0.5) ** 16, rel=1e-5)


def test_a_run_that_is_too_short_says_so():
    with pytest.warns(ewnn.ConvergenceWarning, match="still fell"):
        assert not ewnn.train(RELU, DATA, epochs=10, learning_rate=0.01, seed=1).converged


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"epochs": 0}, "epochs"),
        ({"weight_decay": -1}, "weight_decay"),
        ({"learning_rate": 0}, "learning_rate"),
        ({"train_readout": "yes"}, "true or false"),
        ({"seed": 1.5}, "seed"),
        ({"data": DATA.X}, "ewnn.Data"),
        ({"model": RELU.replace(gamma=1e10)}, "GB of memory"),
        ({"data": ewnn.Data(DATA.X, 1e35 * DATA.y)}, "diverged"),
    ],
)
def test_bad_input(changes, cause):
    with pytest.raises(ValueError, match=cause):
        ewnn.train(**{"model": RELU, "data": DATA} | changes)


def test_the_kernel_is_ridge_regression_on_the_explicit_features():
    model, d = RELU.replace(delta=0.1), 10
    sigma, X = model.activation, DATA.X.astype(float)
    M = (X[:, :, None] * X[:, None, :] - np.eye(d)) / np.sqrt(d)
    free = 1e3 * np.column_stack([np.ones(len(X)), np.trace(M, axis1=1, axis2=2)])
    F = np.hstack([free, sigma.mu1 * X / np.sqrt(d), sigma.mu2 / np.sqrt(2 * d) * M.reshape(len(X), -1)])
    expected = F @ np.linalg.solve(F.T @ F + (0.1 + sigma.g1) * np.eye(F.shape[1]), F.T @ DATA.y)
    predictor, converged = ridge(model, DATA, 0.1)
    assert converged and predictor(DATA.X) == pytest.approx(expected, abs=2e-3)


@pytest.mark.parametrize("method", ["train", "find_teacher", "kernel"])
def test_each_runs_in_an_experiment(method, tmp_path, computed):
    model = {"activation": "he23", "gamma": 0.5, "delta": 0.1}
    options = {} if method == "kernel" else {"epochs": 50}
    grid = {"method": method, "d": 16, "alpha": 8, "traces": True, "model": model, "options": options}
    assert list(ewnn.run_experiment(grid, tmp_path, dry_run=True)["status"]) == ["pending"]
    (row,) = ewnn.run_experiment(grid, tmp_path).itertuples()
    assert 0 <= row.mmse < 0.5 and row.estimator == "exact"
    assert len(ewnn.load_traces(tmp_path)) == getattr(row, "epochs_run", 1)


@short
@pytest.mark.parametrize("learn", [ewnn.train, ewnn.find_teacher])
def test_the_bar_counts_epochs_and_ctrl_c_gets_through(learn, capsys, monkeypatch):
    model = ewnn.Model("he23", 0.5, delta=1.25)
    data = ewnn.generate(model, 20, 0.5, seed=0)
    learn(model, data, epochs=3, progress=True)
    assert "3/3" in capsys.readouterr().err
    monkeypatch.setattr("tqdm.tqdm.update", lambda *_: signal.default_int_handler(signal.SIGINT, None))
    with pytest.raises(KeyboardInterrupt):
        learn(model, data, epochs=10**6)
