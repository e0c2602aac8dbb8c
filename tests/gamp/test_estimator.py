import pickle
import tracemalloc
import warnings

import numpy as np
import pandas as pd
import pytest

import ewnn
from ewnn import ConvergenceWarning, GampRie, Model

RELU = Model("relu", 0.5, delta=0.1)
SIGN = Model("he23", 0.5, delta=0.1, channel="sign")


def laplace(y, lam):
    return np.exp(-np.abs(y - lam) / 0.3) / 0.6


def logistic(y, lam):
    return 1 / (1 + np.exp(-3 * (2 * y - 1) * lam))


@pytest.fixture(scope="module")
def data():
    return ewnn.generate(RELU, d=40, alpha=1, seed=0)


@pytest.fixture(scope="module")
def fit(data):
    return GampRie(RELU).fit(data.X, data.y, teacher=data.teacher)


def fresh(model, teacher, n=40_000):
    rng = np.random.default_rng(99)
    X = rng.standard_normal((n, teacher.W.shape[1]))
    return X, model.channel.sample(rng, teacher(X))


def within(samples, expected, allowance=0.0):
    """Whether the mean is within four standard errors, plus an allowance for finite d."""
    return abs(np.mean(samples) - expected) <= 4 * np.std(samples, ddof=1) / len(samples) ** 0.5 + allowance


@pytest.mark.parametrize(
    ("model", "d"),
    [
        (RELU, 60),
        (Model("he2", 2, delta=1.25, readout="rademacher"), 60),
        (Model("tanh", 0.5, delta=0.1), 60),
        (Model("he3", 0.5, delta=0.1), 60),
        (Model("softplus", 1, delta=10, readout="gaussian"), 60),
        (Model("abs", 1, delta=0, readout="uniform"), 60),
        (SIGN, 60),
        (Model("elu", 1, channel=laplace), 30),
        (Model("he2", 1, channel=ewnn.Channel(logistic, labels=[0, 1])), 30),
    ],
    ids=str,
)
def test_the_error_is_the_one_that_state_evolution_predicts(model, d):
    errors = []
    for seed in range(5):
        data = ewnn.generate(model, d=d, alpha=0.8, seed=seed)
        fit = GampRie(model).fit(data.X, data.y)
        assert fit.converged_
        errors.append(fit.mmse(data.teacher))
    theory = ewnn.state_evolution(model, 0.8, d=d).mmse.iloc[-1]
    assert within(errors, theory, allowance=5 / d * theory)
    assert fit.variance_ == pytest.approx(theory, rel=10 / d)


@pytest.mark.parametrize("prior", ["rademacher", "gaussian"])
def test_the_exact_error_is_that_of_a_test_set(prior):
    model = RELU.replace(prior=prior, readout="uniform")
    data = ewnn.generate(model, d=20, alpha=2, seed=1)
    fit, (X, _) = GampRie(model).fit(data.X, data.y), fresh(model, data.teacher, 200_000)
    assert within((fit.predict_latent(X) - data.teacher(X)) ** 2, fit.mmse(data.teacher))


def test_the_attributes_are_the_terms_of_the_prediction(fit, data):
    X, sigma, d = data.X[:5].astype(float), RELU.activation, data.d
    M = (X[:, :, None] * X[:, None, :] - np.eye(d)) / np.sqrt(d)
    by_hand = fit.b_ + sigma.mu1 * X @ fit.s_ / np.sqrt(d) + sigma.mu2 / 2 * np.einsum("nij,ij", M, fit.S_)
    assert fit.predict(X) == pytest.approx(by_hand, rel=1e-12)
    assert np.corrcoef(fit.s_, data.teacher.v @ data.teacher.W)[0, 1] > 0.98
    assert fit.history_.iteration.tolist() == list(range(fit.n_iter_ + 1))
    assert fit.history_.mmse.iloc[-1] == fit.mmse(data.teacher)
    assert fit.history_.residual.iloc[-1] <= fit.tol < fit.history_.residual.iloc[-2]


def test_the_predictive_variance_is_the_test_error(fit, data):
    X, y = fresh(RELU, data.teacher)
    assert within((y - fit.predict(X)) ** 2, fit.predict_variance(X).mean(), 5 / data.d * fit.variance_)
    assert fit.score(X, y) == pytest.approx(1 - np.mean((y - fit.predict(X)) ** 2) / y.var())


def test_class_probabilities_are_calibrated():
    data = ewnn.generate(SIGN, d=60, alpha=1.5, seed=0)
    fit, (X, y) = GampRie(SIGN).fit(data.X, data.y), fresh(SIGN, data.teacher)
    p = fit.predict_proba(X)
    assert fit.classes_.tolist() == [-1, 1]
    assert p.sum(axis=1) == pytest.approx(1)
    assert (fit.predict(X) == fit.classes_[p.argmax(axis=1)]).all()
    assert fit.score(X, y) == np.mean(fit.predict(X) == y)
    for low in np.arange(0, 1, 0.2):
        chosen = (low <= p[:, 1]) & (p[:, 1] < low + 0.2)
        assert within(
            (y[chosen] == 1) - p[chosen, 1], 0, allowance=0.25 / np.sqrt(30)
        )  # the skew of 30 units


@pytest.mark.parametrize(("alpha", "recovers"), [(0.25, False), (0.5, True)])
def test_perfect_recovery_without_noise(alpha, recovers):
    model = Model("he2", 0.5, delta=0)  # the threshold is 3/8
    data = ewnn.generate(model, d=60, alpha=alpha, seed=0)
    fit = GampRie(model).fit(data.X, data.y)
    assert fit.converged_
    assert fit.mmse(data.teacher) < 1e-9 if recovers else fit.mmse(data.teacher) > 0.1
    W = data.teacher.W
    assert np.allclose(fit.S_, W.T @ W / np.sqrt(W.size), atol=1e-4) == recovers


@pytest.mark.parametrize("linear", ["joint", "monte_carlo"])
def test_a_linear_teacher_without_noise(linear):
    model = Model("linear", 0.5, delta=0)
    data = ewnn.generate(model, d=30, alpha=2, seed=0)
    error = GampRie(model, linear=linear, seed=0).fit(data.X, data.y).mmse(data.teacher)
    assert error < (1e-9 if linear == "joint" else 20 / data.n)  # y's mean is off by 1/sqrt(n)


def test_algorithm_1_samples_the_ridge_posterior_and_is_seeded(fit, data):
    first, second = (GampRie(RELU, linear="monte_carlo", seed=3).fit(data.X, data.y) for _ in range(2))
    sigma, A = RELU.activation, RELU.activation.mu1 * data.X.astype(float) / np.sqrt(data.d)
    noise = RELU.delta + sigma.nu - sigma.mu0**2 - sigma.mu1**2
    covariance = np.linalg.inv(np.eye(data.d) + A.T @ A / noise)
    deviation = first.s_ - covariance @ A.T @ (data.y - data.y.mean()) / noise
    assert within(1000 * deviation**2 / covariance.diagonal(), 1)
    assert first.b_ == data.y.mean()
    assert (first.S_ == second.S_).all()
    assert fit.mmse(data.teacher) < first.mmse(data.teacher) < 1.25 * fit.mmse(data.teacher)


def test_any_kind_of_input_gives_the_same_fit_and_is_left_alone(fit, data):
    X, y = data.X.astype(float), data.y.copy()
    X.flags.writeable = y.flags.writeable = False
    forms = [
        (X, y[:, None]),
        (np.asfortranarray(X), list(y)),
        (X.tolist(), y),
        (pd.DataFrame(X), pd.Series(y)),
    ]
    for form in forms:
        assert (GampRie(RELU).fit(*form).predict(form[0]) == fit.predict(data.X)).all()


def test_a_shift_of_the_labels_only_moves_b(fit, data):
    shifted = GampRie(RELU).fit(data.X, data.y + 1e6)
    assert shifted.predict(data.X) - 1e6 == pytest.approx(fit.predict(data.X), abs=1e-4)


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_extra_memory_is_less_than_the_inputs_in_float32(dtype, order, fit):
    data = ewnn.generate(RELU, d=80, alpha=1, seed=0)
    X = np.asarray(data.X, dtype, order)
    tracemalloc.start()
    GampRie(RELU).fit(X, data.y)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < data.X.nbytes


def test_an_unfinished_fit_warns_and_keeps_its_best_iterate(data):
    with pytest.warns(ConvergenceWarning, match="did not converge in 3 iterations"):
        fit = GampRie(RELU, max_iter=3).fit(data.X, data.y, teacher=data.teacher)
    assert not fit.converged_
    assert fit.mmse(data.teacher) == fit.history_.mmse[fit.history_.loss.idxmin()] < RELU.r_K / 2


@pytest.mark.parametrize(
    "spoil",
    [
        lambda X, y: (10 * X, y),
        lambda X, y: (X + 3, y),
        lambda X, y: (X * 1e30, y),
        lambda X, y: (X[:, :1] + 0.1 * X, y),
        lambda X, y: (X, 1e3 * y),
        lambda X, y: (X, np.random.default_rng(0).permutation(y)),
    ],
    ids=["scaled", "shifted", "huge", "collinear", "large labels", "shuffled labels"],
)
@pytest.mark.parametrize("linear", ["joint", "monte_carlo"])
def test_data_that_defy_the_model_do_no_worse_than_the_mean(data, spoil, linear):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        fit = GampRie(RELU, linear=linear, max_iter=60, seed=0).fit(*spoil(data.X, data.y))
    X, y = spoil(*fresh(RELU, data.teacher, 5000))
    assert fit.score(X, y) > -0.15


@pytest.mark.filterwarnings("error", "ignore::ewnn.ConvergenceWarning")
@pytest.mark.parametrize(("n", "d"), [(1, 1), (1, 30), (5, 2), (10, 50), (500, 1), (3000, 10)])
def test_standard_inputs_of_any_size_are_fitted(n, d):
    for seed in range(10):
        rng = np.random.default_rng(seed)
        X = rng.standard_normal((n, d))
        assert np.isfinite(GampRie(RELU, max_iter=10).fit(X, rng.standard_normal(n)).predict(X)).all()


def test_parameters_and_pickling(fit, data):
    copy = pickle.loads(pickle.dumps(fit))
    assert (copy.predict(data.X) == fit.predict(data.X)).all()
    assert GampRie(**fit.get_params()).get_params() == fit.get_params()
    assert copy.set_params(tol=0.1).tol == 0.1
    assert not hasattr(copy, "S_") and not hasattr(copy, "history_")
    assert not hasattr(fit, "predict_proba")  # scikit-learn calls whichever methods it finds


X3, Y3 = np.eye(3, 2), np.ones(3)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda fit: GampRie("relu"), "model"),
        (lambda fit: GampRie(RELU, tol=-1), "tol"),
        (lambda fit: GampRie(RELU, damping=1), "damping"),
        (lambda fit: GampRie(RELU, max_iter=0), "max_iter"),
        (lambda fit: GampRie(RELU, seed=-1), "seed"),
        (lambda fit: GampRie(RELU, linear="montecarlo"), "monte_carlo"),
        (lambda fit: GampRie(SIGN, linear="monte_carlo"), "not additive"),
        (lambda fit: GampRie(RELU.replace(gamma=1000)), "gamma"),
        (lambda fit: GampRie(RELU).set_params(tolerance=1), "tolerance"),
        (lambda fit: GampRie(RELU).fit(X3 * np.nan, Y3), "X holds NaN"),
        (lambda fit: GampRie(RELU).fit(X3, Y3 * np.inf), "y holds an infinite"),
        (lambda fit: GampRie(RELU).fit(X3.T, Y3), "transposed"),
        (lambda fit: GampRie(RELU).fit(X3[:0], Y3[:0]), "at least one row"),
        (lambda fit: GampRie(RELU).fit(X3, Y3, teacher=1), "teacher"),
        (lambda fit: GampRie(SIGN).fit(X3, [0, 1, 2]), "two labels"),
        (lambda fit: GampRie(RELU).predict(X3), "not fitted"),
        (lambda fit: fit.predict(np.ones((40, 3))), "transposed"),
        (lambda fit: fit.score(np.ones((3, 40)), Y3), "undefined"),
        (lambda fit: fit.mmse(1), "teacher"),
    ],
)
def test_bad_input(fit, call, message):
    with pytest.raises(ValueError, match=message):
        call(fit)
