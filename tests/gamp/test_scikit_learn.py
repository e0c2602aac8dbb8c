"""GampRie within the real scikit-learn, and on data that its model does not describe."""

import re
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.datasets import load_diabetes
from sklearn.decomposition import PCA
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
@pytest.mark.parametrize("model", [RELU, SIGN], ids=["regressor", "classifier"])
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


@pytest.mark.filterwarnings("ignore:y is not on the model's scale")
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


def test_labels_on_another_scale_get_a_warning():
    X, y = load_diabetes(return_X_y=True)
    with pytest.warns(UserWarning, match="y is not on the model's scale"):
        GampRie(RELU).fit(PCA(whiten=True).fit_transform(X), y)
    data = ewnn.generate(RELU, 20, 1, seed=0)
    with pytest.warns(UserWarning, match="y is not on the model's scale"):
        GampRie(RELU.replace(delta=10)).fit(data.X, 10 * data.y)


@pytest.mark.parametrize(("wild", "cause"), [(1e4, "Look for outliers"), (20, "outlier: 20 in row 0")])
def test_one_wild_label_gets_a_warning(wild, cause):
    data = ewnn.generate(RELU, 30, 1, seed=0)
    with pytest.warns(UserWarning, match=cause):
        GampRie(RELU).fit(data.X, np.append(wild, data.y[1:]))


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
