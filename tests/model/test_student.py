"""Every learner takes data as people prepare them, and gives a student with the same methods."""

import pickle

import numpy as np
import pandas as pd
import pytest

import ewnn
from ewnn import Data, Model
from ewnn.model.data import generator
from ewnn.model.labels import constant_is_free, label_shift
from ewnn.model.student import admit, has_models_inputs

pytestmark = pytest.mark.filterwarnings("ignore::ewnn.ConvergenceWarning", "ignore:X is not standardised")

BINARY = Model("relu", 0.5, delta=0.01)
GAUSSIAN = BINARY.replace(prior="gaussian")
DATA = ewnn.generate(BINARY, 12, 6, seed=0)
X_TEST = BINARY.covariance.test_set(5000, 12)
LEARNERS = {
    "GampRie": lambda data, X, seed: ewnn.GampRie(BINARY, seed=seed).fit(X, data.y, teacher=data.teacher),
    "train": lambda data, X, seed: ewnn.train(BINARY, data, epochs=60, seed=seed),
    "find_teacher": lambda data, X, seed: ewnn.find_teacher(BINARY, data, epochs=60, seed=seed),
    "message_passing": lambda data, X, seed: ewnn.message_passing(BINARY, data, init="teacher", seed=seed),
    "metropolis": lambda data, X, seed: ewnn.metropolis(BINARY, data, sweeps=10, init="teacher", seed=seed),
    "hmc": lambda data, X, seed: ewnn.hmc(GAUSSIAN, data, sweeps=10, init="teacher", seed=seed),
}


@pytest.fixture(params=LEARNERS)
def learn(request):
    def learn(X=DATA.X, y=DATA.y, seed=1):
        return LEARNERS[request.param](Data(X, y, DATA.teacher), X, seed)

    return learn


def test_the_same_numbers_give_the_same_student(learn):
    expected = learn().predict(X_TEST)
    X = DATA.X.astype(float)
    forms = [
        learn(np.asfortranarray(X)),
        learn(X.tolist(), list(DATA.y)),
        learn(np.tile(X, (2, 1)), np.tile(DATA.y, 2)),
        learn(seed=np.random.SeedSequence(1)),
        pickle.loads(pickle.dumps(learn())),
    ]
    for student in forms:
        assert student.predict(X_TEST) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("shift", [-DATA.y.mean(), 1e6])
def test_a_shift_of_the_labels_is_learnt(learn, shift):
    student = learn(y=DATA.y + shift)
    universal = ewnn.solve(BINARY, 6, phase="universal", d=12).mmse
    squares = (student.predict(X_TEST) - shift - DATA.teacher(X_TEST)) ** 2
    of_constant = 16 * BINARY.delta / DATA.n  # four standard errors, squared
    assert squares.mean() < 2 * universal
    assert abs(student.mmse() - squares.mean()) < 4 * squares.std() / np.sqrt(squares.size) + of_constant


def test_columns_are_remembered(learn):
    table = pd.DataFrame(DATA.X, columns=list("abcdefghijkl"))
    student = learn(table)
    assert (student.predict(table) == student.predict(DATA.X)).all()
    for method in (student.predict, student.predict_variance, lambda X: student.mmse(X=X)):
        with pytest.raises(ValueError, match="columns that were fitted"):
            method(table.iloc[:, ::-1])
    with pytest.raises(ValueError, match="11 features"):
        student.predict(DATA.X[:, 1:])


@pytest.mark.parametrize("count", [1, 40])
def test_wild_labels_are_refused(learn, count):
    with pytest.raises(ValueError, match="outlier: -999 in row 0"):
        learn(y=np.where(np.arange(DATA.n) < count, -999, DATA.y))


def test_the_error_on_other_inputs_needs_them(learn):
    student = learn(2 * DATA.X, DATA.y - DATA.teacher(DATA.X) + DATA.teacher(2 * DATA.X))
    with pytest.raises(ValueError, match="X="):
        student.mmse()
    by_hand = np.mean((student.predict_latent(2 * X_TEST) - DATA.teacher(2 * X_TEST)) ** 2)
    assert student.mmse(X=2 * X_TEST) == pytest.approx(by_hand)
    assert "mmse" not in getattr(student, "history", getattr(student, "history_", []))


@pytest.mark.parametrize(
    "change",
    [lambda X: 1.1 * X, lambda X: X + 0.1, np.sign, lambda X: (X + 0.3 * np.roll(X, 1, 1)) / np.sqrt(1.09)],
    ids=["scaled", "shifted", "not normal", "correlated"],
)
def test_other_inputs_are_told_from_the_models(change):
    assert not has_models_inputs(BINARY, Data(change(DATA.X), DATA.y))
    resampled = np.random.default_rng(0).integers(DATA.n // 4, size=8 * DATA.n)
    assert has_models_inputs(BINARY, DATA.take(resampled))


def cauchy(y, lam):
    return 0.1 / np.pi / (0.01 + (y - lam) ** 2)


@pytest.mark.parametrize(
    "model",
    [
        Model("he3", 0.5, delta=1e-3, prior="gaussian", readout="gaussian"),
        Model("he2", 8, delta=0, prior="ternary"),
        Model([0, 0, 0, 0, 0, 1], 0.5, delta=0.1),
        Model("relu", 0.5, channel=cauchy),
    ],
    ids=["he3", "wide he2", "he5", "cauchy"],
)
def test_the_models_own_data_pass_every_check(model):
    for seed, (d, alpha) in enumerate([(2, 1), (2, 300), (5, 40), (12, 0.1), (20, 3)] * 3):
        data = ewnn.generate(model, d, alpha, seed=seed)
        assert admit(model, Data(data.X, data.y)).n == data.n
        assert has_models_inputs(model, data) and not constant_is_free(model, data)
    shift = label_shift(model, Data(data.X, data.y + 3, data.teacher))
    assert shift == pytest.approx(3, abs=4 * np.sqrt(0.1 / data.n))


def test_a_seed_keeps_its_stream_and_a_generator_moves_on():
    stream = np.random.default_rng(np.random.SeedSequence(5, spawn_key=[7]))
    assert generator(5, 7).random() == stream.random()
    assert generator(5).random() == np.random.default_rng(5).random()
    assert generator(stream, 7) is stream
