"""GampRie within the real scikit-learn, and on data that its model does not describe."""

import re
from pathlib import Path

import numpy as np
import pytest
from sklearn import config_context
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import ewnn
from ewnn import GampRie

RELU = ewnn.Model("relu", 0.5, delta=0.1)
SIGN = ewnn.Model("he2", 0.5, delta=0.1, channel="sign", readout="rademacher")
MANUAL = Path(__file__).parents[2] / "book/reference/interfaces.md"


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("model", [None, RELU, SIGN], ids=["no model", "regressor", "classifier"])
def test_only_the_checks_that_the_manual_lists_fail(model):
    results = check_estimator(GampRie(model, max_iter=10), on_fail=None)
    failed = {result["check_name"] for result in results if result["status"] == "failed"}
    assert failed == set(
        re.findall(r"^- `(check_\w+)`", MANUAL.read_text(encoding="utf-8"), flags=re.MULTILINE)
    )
    assert len(results) > 45


def test_a_clone_has_the_arguments_and_no_fit():
    model = RELU.replace(activation=lambda z: np.clip(z, 0, 1))
    data = ewnn.generate(model, 10, 1, seed=0)
    copy = clone(GampRie(model, tol=1e-2).fit(data.X, data.y))
    assert (copy.model, copy.tol, hasattr(copy, "S_")) == (model, 1e-2, False)
    assert is_regressor(copy) and is_classifier(GampRie(SIGN))


def test_a_search_over_a_pipeline_finds_the_noise():
    data = ewnn.generate(RELU, 20, 2, seed=0)
    pipeline = make_pipeline(StandardScaler(), GampRie(RELU))
    grid = {"gamprie__model__delta": [0.1, 10], "gamprie__model__gamma": [0.5, 0.6]}
    search = GridSearchCV(pipeline, grid, cv=3, error_score="raise").fit(3 * data.X + 1, data.y)
    assert search.best_estimator_[-1].model.delta == 0.1
    assert len(set(search.cv_results_["mean_test_score"])) == 4


@pytest.mark.parametrize("labels", [[0, 1], [False, True], ["no", "yes"], [3.5, 7]], ids=str)
def test_any_two_labels_give_the_same_classifier(labels):
    data = ewnn.generate(SIGN, 12, 3, seed=0)
    y = np.array(labels)[(data.y > 0).astype(int)]
    plain, fit = GampRie(SIGN).fit(data.X, data.y), GampRie(SIGN).fit(data.X, y)
    assert list(fit.classes_) == labels
    assert list(fit.predict(data.X)) == [labels[int(label > 0)] for label in plain.predict(data.X)]
    assert fit.score(data.X, y) == plain.score(data.X, data.y)


@pytest.mark.parametrize("scoring", ["accuracy", "roc_auc"])
def test_a_classifier_cross_validates(scoring):
    data = ewnn.generate(SIGN, 12, 4, seed=0)
    scores = cross_val_score(GampRie(SIGN), data.X, data.y > 0, scoring=scoring, cv=3, error_score="raise")
    assert scores.mean() > 0.5 + 4 * 0.5 / np.sqrt(data.n)


def test_a_pipeline_is_scored_with_metadata_routing_on():
    data = ewnn.generate(RELU, 12, 3, seed=0)
    pipeline = make_pipeline(StandardScaler(), GampRie(RELU))
    plain = cross_val_score(pipeline, data.X, data.y, cv=3)
    with config_context(enable_metadata_routing=True):
        assert cross_val_score(pipeline, data.X, data.y, cv=3) == pytest.approx(plain)
    assert plain.min() > 0.5


@pytest.mark.parametrize(
    ("scales", "unit", "repeats"),
    [(0.5, 1, 1), (np.geomspace(1.8, 0.3, 30), 1, 1), (1, 10, 1), (1, 1, 4)],
    ids=["X/2", "correlated", "10 y", "repeated inputs"],
)
def test_the_variance_is_honest_on_data_that_defy_the_model(scales, unit, repeats):
    model, rng = RELU.replace(delta=0.01), np.random.default_rng(1)
    data = ewnn.generate(model, 30, 2, seed=0)
    X, X_test = np.tile(scales * data.X, (repeats, 1)), scales * rng.standard_normal((20_000, 30))
    y, y_test = (unit * model.channel.sample(rng, data.teacher(each)) for each in (X, X_test))
    fit = GampRie(model, tol=0.01).fit(X, y)
    squares = (y_test - fit.predict(X_test)) ** 2
    assert abs(fit.predict_variance(X_test[:1]) - squares.mean()) < 4 * squares.std() / np.sqrt(data.n)


def test_too_large_a_delta_leaves_no_error_to_report():
    data = ewnn.generate(RELU, 16, 4, seed=1)
    fit = GampRie(RELU.replace(delta=0.5)).fit(data.X, data.y)
    assert np.isnan(fit.variance_)
    true = 0.1 + fit.mmse(data.teacher)
    assert fit.predict_variance(data.X[:1]) == pytest.approx(true, rel=4 * np.sqrt(2 / data.n))


def test_labels_that_say_nothing_get_even_odds():
    data = ewnn.generate(SIGN, 12, 6, seed=0)
    fit = GampRie(SIGN, max_iter=20).fit(data.X, np.random.default_rng(0).permutation(data.y))
    assert np.abs(fit.predict_proba(data.X) - 0.5).mean() < 4 * 0.5 / np.sqrt(data.n)


@pytest.mark.filterwarnings("error", "ignore::FutureWarning:arviz")
def test_the_manuals_examples():
    names = {}
    for code in re.findall(r"```python\n(.*?)```", MANUAL.read_text(encoding="utf-8"), flags=re.DOTALL):
        exec(code, names)
    model, data, fit = names["model"], names["data"], names["fit"]
    universal = ewnn.solve(model, 2, phase="universal", d=20).mmse
    assert fit.mmse(data.teacher) == pytest.approx(universal, rel=5 / 20)
    squares = (fit.predict_latent(names["X_test"]) + data.y.mean() - data.teacher(names["X_test"])) ** 2
    assert abs(names["on_test"] - fit.mmse(data.teacher)) < 4 * squares.std() / np.sqrt(squares.size)
    assert names["search"].best_params_ == {"model__delta": 0.1}
    assert names["accuracies"].mean() > 0.5 + 4 * 0.5 / np.sqrt(800)
    assert names["summary"]["r_hat"].max() == pytest.approx(names["post"].diagnostics.rhat, abs=0.01)


def test_the_predictive_variance_makes_up_for_too_small_a_delta():
    data = ewnn.generate(RELU.replace(delta=0.3), 16, 2, seed=1)
    fit = GampRie(RELU.replace(delta=0.01)).fit(data.X, data.y)
    true = 0.3 + fit.mmse(data.teacher)
    assert fit.predict_variance(data.X[:1]) == pytest.approx(true, rel=4 * np.sqrt(2 / data.n))


def test_the_variance_includes_that_of_the_constant():
    model, excess = ewnn.Model("tanh", 0.5, delta=1e4), []
    for seed in range(30):
        data = ewnn.generate(model, 20, 1, seed=seed)
        fit = GampRie(model).fit(data.X, data.y)
        excess.append(fit.mmse(data.teacher) - fit.variance_)
    assert abs(np.mean(excess)) < 3 * np.std(excess) / np.sqrt(30)
