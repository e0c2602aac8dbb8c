"""Data with a covariance, and every learner's error on them."""

import numpy as np
import pytest

import ewnn

AXES = np.linalg.qr(np.random.default_rng(0).standard_normal((12, 12))).Q
C = (AXES * np.repeat([0, 0.5, 2.5], 4)) @ AXES.T
BINARY = ewnn.Model("relu", 0.5, delta=0.1, covariance=C)
GAUSSIAN = BINARY.replace(prior="gaussian")


def within(samples, expected):
    return np.all(
        np.abs(np.mean(samples, axis=0) - expected) <= 4.5 * np.std(samples, axis=0) / len(samples) ** 0.5
    )


def test_the_inputs_have_the_covariance():
    X = ewnn.generate(BINARY, 12, 100, seed=0).X
    assert X.dtype == np.float32 and within(X[:, :, None] * X[:, None, :], C)


@pytest.mark.parametrize(("d", "expected"), [(4, [1.8, 1.8, 0.2, 0.2]), (3, [0.2, 1, 1.8]), (1, [1])])
def test_a_list_of_variances_suits_any_dimension(d, expected):
    assert BINARY.replace(covariance=[1.8, 0.2]).covariance.spectrum(d) == pytest.approx(expected)


@pytest.mark.filterwarnings("ignore::ewnn.ConvergenceWarning")
@pytest.mark.parametrize("told", [True, False], ids=["the model has it", "only the data have it"])
@pytest.mark.parametrize(
    ("model", "learn"),
    [
        (BINARY, lambda model, data: ewnn.metropolis(model, data, sweeps=8, seed=0)),
        (GAUSSIAN, lambda model, data: ewnn.hmc(model, data, sweeps=8, steps=10, seed=0)),
        (GAUSSIAN, lambda model, data: ewnn.train(model, data, epochs=5, seed=0)),
        (BINARY, lambda model, data: ewnn.find_teacher(model, data, epochs=10, seed=0)),
    ],
    ids=["metropolis", "hmc", "train", "find_teacher"],
)
def test_the_exact_error_is_over_the_inputs_law(model, learn, told):
    data, X = ewnn.generate(model, 12, 2, seed=0), model.covariance.test_set(100_000, 12)
    student = learn(model if told else model.replace(covariance="white"), data)
    assert within((student.predict_latent(X) - data.teacher(X)) ** 2, student.mmse())


@pytest.mark.parametrize("activation", ["relu", "he2"])
@pytest.mark.parametrize("unit", [1, 3])
def test_so_is_gamp_ries(activation, unit):
    model = GAUSSIAN.replace(activation=activation)
    data, X = ewnn.generate(model, 12, 4, seed=0), model.covariance.test_set(100_000, 12)
    fit = ewnn.GampRie(model).fit(data.X, data.y * unit)
    teacher = ewnn.Network(data.teacher.W, unit * data.teacher.v, activation)
    assert within((fit.predict_latent(X) - teacher(X)) ** 2, fit.mmse(teacher))


def test_mse_and_overlaps_take_a_covariance():
    a, b = (ewnn.generate(GAUSSIAN, 12, 0, seed=seed).teacher for seed in (0, 1))
    X = GAUSSIAN.covariance.test_set(100_000, 12)
    assert within((a(X) - b(X)) ** 2, ewnn.mse(a, b, covariance=C))
    assert ewnn.overlaps(a, b, covariance=C).qw == pytest.approx(np.trace(a.W @ C @ b.W.T) / a.W.size)
    unseen = ewnn.Network(a.W + b.W @ AXES[:, :4] @ AXES[:, :4].T, a.v, "relu")
    assert ewnn.unit_overlaps(a, unseen, covariance=C).cosine.to_numpy() == pytest.approx(1)


def test_white_inputs_are_not_the_models():
    white = ewnn.generate(BINARY.replace(covariance=None), 12, 2, seed=0)
    fit = ewnn.GampRie(BINARY).fit(white.X, white.y, teacher=white.teacher)
    with pytest.raises(ValueError, match="12 x 12 matrix"):
        fit.mmse()


def test_hmc_samples_the_exact_posterior_of_a_linear_network():
    model = GAUSSIAN.replace(activation="linear", gamma=0.25, delta=0.5)
    data = ewnn.generate(model, 12, 0.3, seed=0)
    post = ewnn.hmc(model, data, sweeps=200, steps=8, chains=12, seed=0, workers=1)
    F = data.X.astype(float) / np.sqrt(12)
    covariance = np.linalg.inv(np.eye(12) + F.T @ F / 0.5)  # of S_1
    S1 = np.array([[net.v @ net.W / np.sqrt(3) for net in chain] for chain in post.samples])
    misses = (S1 - covariance @ F.T @ data.y / 0.5) @ np.linalg.inv(np.linalg.cholesky(covariance)).T
    assert within(np.mean(misses**2, axis=1), 1)


@pytest.mark.filterwarnings("ignore::ewnn.ConvergenceWarning")
def test_a_checkpoint_knows_its_covariance(tmp_path):
    data, options = ewnn.generate(GAUSSIAN, 12, 1, seed=0), {"sweeps": 2, "steps": 2, "seed": 0}
    ewnn.hmc(GAUSSIAN, data, checkpoint=tmp_path / "chain", **options)
    with pytest.raises(ValueError, match="differs in covariance"):
        ewnn.hmc(GAUSSIAN.replace(covariance=None), data, checkpoint=tmp_path / "chain", **options)


@pytest.mark.parametrize(
    ("covariance", "names"),
    [
        ([0.2, 1.8], ["[0.2, 1.8]"]),
        (["white", [0.2, 1.8], [0.5, 1.5]], ["white", "[0.2, 1.8]", "[0.5, 1.5]"]),
        ([[0.2, 1.8], [0.5, 1.5]], ["[0.2, 1.8]", "[0.5, 1.5]"]),
        (C, ["12 x 12 matrix"]),
    ],
)
@pytest.mark.parametrize("method", ["gamp", "kernel"])
def test_an_experiment(tmp_path, covariance, names, method):
    model = {"activation": "relu", "gamma": 2, "delta": 0.1, "covariance": covariance}
    ewnn.run_experiment({"method": method, "d": 12, "alpha": 2, "model": model}, tmp_path)
    results = ewnn.load_results(tmp_path)
    assert [name.split(" #")[0] for name in results.covariance] == names
    last = ewnn.Model("relu", 2, delta=0.1, covariance=covariance if len(names) == 1 else covariance[-1])
    data, X = (
        ewnn.generate(last, 12, 2, seed=results.data_seed.iloc[-1]),
        last.covariance.test_set(50_000, 12),
    )
    if method == "gamp":
        squares = (ewnn.GampRie(last).fit(data.X, data.y).predict(X) - data.teacher(X)) ** 2
        assert within(squares, results.mmse.iloc[-1])


def test_naming_white_inputs_changes_no_run(tmp_path):
    grid = {"method": "gamp", "d": 8, "alpha": 1, "model": {"activation": "relu", "gamma": 1, "delta": 0.1}}
    plain = ewnn.run_experiment(grid, tmp_path)
    named = ewnn.run_experiment(grid | {"model": grid["model"] | {"covariance": [1, 1]}}, tmp_path)
    assert named.run.tolist() == plain.run.tolist()
