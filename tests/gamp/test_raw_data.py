"""GampRie on data as they come: correlated, in any units, or a real table."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn import datasets
from sklearn.linear_model import RidgeCV
from sklearn.model_selection import KFold, cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

import ewnn
from ewnn import GampRie

pytestmark = pytest.mark.filterwarnings("error")
WHITE = ewnn.Model("relu", 0.5, delta=0.1)


def correlated(model, slope, d=60):
    c = np.arange(1.0, d + 1) ** -slope
    axes = np.linalg.qr(np.random.default_rng(0).standard_normal((d, d))).Q
    return model.replace(covariance=(axes * c / c.mean()) @ axes.T)


@pytest.mark.parametrize(
    ("model", "alpha"),
    [
        (correlated(WHITE, 0.5), 1),
        (WHITE.replace(covariance=[0.2, 1.8]), 1),
        (correlated(WHITE.replace(activation="he23", delta=1.25), 0.5), 1),
        (correlated(WHITE.replace(activation="tanh"), 1), 0.5),
    ],
    ids=str,
)
def test_on_correlated_inputs_it_has_the_theorys_error_and_knows_it(model, alpha):
    X, rows = model.covariance.test_set(10_000, 60), []
    for seed in range(3):
        data = ewnn.generate(model, 60, alpha, seed=seed)
        fits = [GampRie(each).fit(data.X, data.y) for each in (model, model.replace(covariance=None), None)]
        errors = [fit.mmse(data.teacher, X=X) for fit in fits]
        rows.append([*errors, fits[0].variance_, fits[1].variance_, fits[2].variance_ - model.delta])
    errors, reported = np.mean(rows, axis=0).reshape(2, 3)
    assert errors[:2] == pytest.approx([ewnn.solve(model, alpha, phase="universal", d=60).mmse] * 2, rel=0.15)
    assert errors[2] < 1.25 * errors[0]
    assert reported == pytest.approx(errors, rel=0.15)


@pytest.mark.parametrize(
    ("of_x", "unit"),
    [
        (lambda X: X / 2, 1),
        (lambda X: X, 10),
        (lambda X: X, 1.5),
        (lambda X: 1e-30 * X, 1e-20),
        (lambda X: X * np.geomspace(1e-6, 1e6, 40) + 1e7, 1e5),
        (lambda X: X @ np.triu(np.ones((40, 40))), 1),
    ],
    ids=["X/2", "10 y", "1.5 y", "tiny", "each column its own", "mixed"],
)
def test_with_a_model_the_units_do_not_matter(of_x, unit):
    data, X = ewnn.generate(WHITE, 40, 2, seed=0), WHITE.covariance.test_set(20_000, 40).astype(float)
    plain = GampRie(WHITE).fit(data.X, data.y).mmse(data.teacher, X=X)
    fit = GampRie(WHITE).fit(of_x(data.X.astype(float)), unit * (data.y + 5))
    error = np.mean((fit.predict(of_x(X)) / unit - 5 - data.teacher(X)) ** 2)
    assert error == pytest.approx(plain, rel=0.05)
    assert fit.variance_ / unit**2 == pytest.approx(error, rel=0.15)
    assert fit.predict_variance(of_x(X[:1])) / unit**2 == pytest.approx(
        error + 0.1, rel=4 * np.sqrt(2 / data.n)
    )


def test_nor_for_a_classifier_or_another_noise():
    def laplace(y, lam):
        return np.exp(-np.abs(y - lam - 0.5) / 0.3) / 0.6

    signs = correlated(ewnn.Model("he2", 0.5, delta=0.1, channel="sign"), 0.5, d=30)
    for model, unit in [(signs, 1), (correlated(ewnn.Model("elu", 1, channel=laplace), 0.5, d=30), 20)]:
        data, test = (ewnn.generate(model, 30, alpha, seed=0) for alpha in (2, 12))
        X, y = test.X[data.n :], test.y[data.n :]
        plain = GampRie(model).fit(data.X, data.y).score(X, y)
        fit = GampRie(model.replace(covariance=None)).fit(5 * data.X - 2, unit * data.y)
        assert fit.score(5 * X - 2, unit * y) > plain - 0.01


@pytest.mark.parametrize("shape", [(1500, 25), (200, 6)], ids=str)
def test_columns_that_say_nothing_new_change_little(shape):
    rng = np.random.default_rng(0)
    X, X_test = rng.standard_normal(shape), rng.standard_normal((3000, shape[1]))

    def truth(X):
        return X[:, 0] * X[:, 1] + X[:, 2]

    def padded(X):
        return (
            pd.DataFrame(X)
            .add_prefix("x")
            .assign(one=1, tenth=0.1, again=X[:, 0], total=X[:, 1] + X[:, 2] + 3)
        )

    y = truth(X) + 0.3 * rng.standard_normal(len(X))
    plain, fit = GampRie().fit(X, y), GampRie().fit(padded(X), pd.Series(y))
    assert fit.score(padded(X_test), truth(X_test)) > plain.score(X_test, truth(X_test)) - 0.01 > 0.95
    assert fit.feature_names_in_[-1] == "total" and fit.s_[-4] == 0
    assert (pickle.loads(pickle.dumps(fit)).predict(padded(X)) == fit.predict(padded(X))).all()


def test_the_attributes_are_the_terms_of_the_prediction():
    X, y = datasets.load_wine(return_X_y=True)
    fit, root_d = GampRie().fit(X, y), np.sqrt(13)
    x = X - fit.centre_
    by_hand = fit.b_ + x @ fit.s_ / root_d + (np.sum(x @ fit.S_ * x, axis=1) - fit.S_.trace()) / (2 * root_d)
    assert fit.predict(X) == pytest.approx(by_hand, abs=1e-9)
    assert fit.denoiser_ == "ridge" and fit.converged_ and len(fit.history_) == fit.n_iter_ + 1


def test_more_columns_than_rows():
    rng = np.random.default_rng(0)
    factors = rng.standard_normal((1080, 3))
    X = factors @ rng.standard_normal((3, 400)) + 0.3 * rng.standard_normal((1080, 400))
    y = factors[:, 0] * factors[:, 1] + factors[:, 2]
    assert GampRie().fit(X[:80], y[:80]).score(X[80:], y[80:]) > 0.95


@pytest.mark.parametrize("model", [None, WHITE], ids=["no model", "a model"])
@pytest.mark.parametrize(("n", "d"), [(1, 1), (2, 1), (3, 5), (7, 2), (40, 1), (40, 20)])
@pytest.mark.parametrize("kind", ["constant X", "constant y", "exact", "coins", "twins"])
def test_degenerate_tables(model, n, d, kind):
    rng = np.random.default_rng(0)
    X = {"constant X": np.ones((n, d)), "coins": rng.integers(2, size=(n, d))}.get(
        kind, 5 * rng.random((n, d))
    )
    X = X[np.arange(n) // 2] if kind == "twins" else X
    y = {"constant y": np.full(n, 3.0), "exact": 2 * X[:, 0] + 1}.get(kind, rng.standard_normal(n))
    fit = GampRie(model).fit(X, y)
    assert np.mean((fit.predict(X) - y) ** 2) <= 1.01 * y.var() + 1e-12
    assert np.isfinite(fit.predict_variance(X)).all() and (fit.predict_variance(X) >= 0).all()
    if kind == "exact" and n == 40:
        assert fit.score(X, y) > 0.9999


def column(load, j):
    X = load(return_X_y=True)[0]
    return np.delete(X, j, axis=1), X[:, j]


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.validate)


TABLES = {
    "diabetes": lambda: datasets.load_diabetes(return_X_y=True, scaled=False),
    "wine": lambda: datasets.load_wine(return_X_y=True),
    "digits": lambda: datasets.load_digits(return_X_y=True),
    "Friedman 1": lambda: datasets.make_friedman1(500, noise=1, random_state=0),
    "breast cancer": lambda: datasets.load_breast_cancer(return_X_y=True),
    "iris": lambda: datasets.load_iris(return_X_y=True),
    "iris, sepal width": lambda: column(datasets.load_iris, 1),
    "breast cancer, texture": lambda: column(datasets.load_breast_cancer, 1),
}


@pytest.mark.parametrize(
    "name", ["wine", "iris", *(slow(name) for name in TABLES if name not in ("wine", "iris"))]
)
def test_on_a_real_table_it_is_as_good_as_ridge_and_knows_its_error(name):
    (X, y), folds = TABLES[name](), KFold(5, shuffle=True, random_state=0)
    ridges = [
        make_pipeline(StandardScaler(), PolynomialFeatures(degree), RidgeCV(np.logspace(-3, 5, 17)))
        for degree in (1, 2)
    ]
    linear, quadratic, ours = (cross_val_score(each, X, y, cv=folds).mean() for each in [*ridges, GampRie()])
    squares, reported = (cross_val_predict(GampRie(), X, y, cv=folds) - y) ** 2, GampRie().fit(X, y).variance_
    print(f"{name}: R² {ours:.3f}, ridge {linear:.3f}, {quadratic:.3f}; {reported / squares.mean():.2f}")
    assert ours > max(linear, quadratic) - 0.05
    assert abs(reported - squares.mean()) < 4 * squares.std() / np.sqrt(len(y))
