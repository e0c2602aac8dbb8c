"""The search for the teacher, and each of its repairs on a network with a planted mistake."""

import numpy as np
import pytest

import ewnn
from ewnn.training import polish, repair
from ewnn.training.hunt import Hunt, rounded
from ewnn.training.referee import Referee
from ewnn.training.search import STEPS

HE23 = ewnn.Model("he23", 0.5, delta=0.1)
RELU = ewnn.Model("relu", 0.5, delta=0.01)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "model",
    [HE23, HE23.replace(readout="rademacher"), HE23.replace(activation="he3"), RELU, RELU.replace(delta=0)],
    ids=str,
)
def test_it_finds_every_unit_from_x_and_y_alone(model):
    data = ewnn.generate(model, 40, 4, seed=0)
    fit = ewnn.find_teacher(model, ewnn.Data(data.X, data.y), seed=1)
    assert fit.converged and len(fit.history) < 1000
    assert ewnn.unit_overlaps(data.teacher, fit.network)["cosine"].min() > 0.9
    assert ewnn.mse(data.teacher, fit.network) < 0.05 * ewnn.solve(model, 4, phase="universal").mmse


def test_a_teacher_in_the_data_changes_nothing_but_the_history():
    data = ewnn.generate(HE23, 24, 4, seed=0)
    blind, shown = (ewnn.find_teacher(HE23, each, seed=1) for each in (ewnn.Data(data.X, data.y), data))
    assert np.array_equal(blind.predict_latent(data.X), shown.predict_latent(data.X))
    assert shown.history["found"].iloc[-1] == 1 and "found" not in blind.history


def test_samples_that_are_sorted_by_label_do_as_well():
    data = ewnn.generate(HE23, 24, 4, seed=0)
    order = np.argsort(data.y)
    assert ewnn.find_teacher(HE23, ewnn.Data(data.X[order], data.y[order]), seed=1).converged


def test_below_the_transition_it_gives_up_and_says_so():
    model = HE23.replace(delta=1.25)
    data = ewnn.generate(model, 40, 0.6, seed=0)
    with pytest.warns(
        ewnn.ConvergenceWarning,
        match=r"did not beat.*in 45 epochs.*0\.218 times the one-unit.*2\.75.*4,395 samples",
    ):
        fit = ewnn.find_teacher(model, data, epochs=45, seed=1)
    assert not fit.converged
    assert fit.mmse() == ewnn.GampRie(model).fit(data.X, data.y).mmse(data.teacher)
    X = np.random.default_rng(0).standard_normal((50_000, 40))
    squares = (data.teacher(X) - fit.predict_latent(X)) ** 2
    assert abs(fit.mmse() - squares.mean()) < 4 * squares.std() / np.sqrt(squares.size)


@pytest.mark.filterwarnings("ignore::ewnn.ConvergenceWarning")
def test_leaving_out_a_step_changes_the_search_or_its_result():
    model = HE23.replace(activation=[0, 1, 1.4, 1])
    data = ewnn.generate(model, 24, 1.5, seed=0)
    steps = set(STEPS) - {"decimation"}  # which this model does not need
    fits = [ewnn.find_teacher(model, data, epochs=40, without=step, seed=1) for step in steps]
    assert len({(*fit.history["loss"], *fit.predict(data.X[:3])) for fit in fits}) == len(steps)


def test_repeated_inputs_are_held_out_together():
    model = HE23.replace(activation="he3")
    data = ewnn.generate(model, 30, 0.5, seed=0)
    X = np.tile(data.X, (2, 1))
    twice = ewnn.Data(X, model.channel.sample(np.random.default_rng(1), data.teacher(X)), data.teacher)
    referee = Referee(model, twice, twice.originals, np.random.default_rng(0))
    assert not set(referee.X[:, 0]) & set(referee.others.X[:, 0])
    with pytest.warns(ewnn.ConvergenceWarning, match="α = 0.5,"):
        fits = [ewnn.find_teacher(model, twice, epochs=100, seed=seed) for seed in range(5)]
    of_a_constant = np.var(data.teacher(model.covariance.test_set(100_000, 30)))
    assert not any(fit.converged for fit in fits)
    assert np.median([fit.mmse() for fit in fits]) < 1.05 * of_a_constant  # a lone run can lead by luck


def test_false_units_with_a_lead_that_may_be_luck_are_dropped(monkeypatch):
    monkeypatch.setattr(Referee, "lead", lambda *_: 1.0)
    data = ewnn.generate(HE23, 30, 0.3, seed=0)
    with pytest.warns(ewnn.ConvergenceWarning, match="predicts with GAMP-RIE"):
        fit = ewnn.find_teacher(HE23, data, epochs=10, seed=1)
    assert fit.mmse() == ewnn.GampRie(HE23).fit(data.X, data.y).mmse(data.teacher)


def test_a_success_that_few_samples_cannot_confirm_is_kept(monkeypatch):
    """The lead is planted: the search is chaotic, and by how much it leads depends on the processor."""
    monkeypatch.setattr(Referee, "lead", lambda *_: 1.0)
    with pytest.warns(ewnn.ConvergenceWarning, match="could not confirm"):
        fit = ewnn.find_teacher(HE23, ewnn.generate(HE23, 24, 5, seed=0), seed=1)
    assert len(fit.history) < 1000 and fit.mmse() < 0.05 * ewnn.solve(HE23, 5, phase="universal").mmse


def test_a_search_that_is_cut_short_keeps_its_units_and_says_so():
    model = HE23.replace(activation="he3")
    data = ewnn.generate(model, 80, 1.3, seed=0)
    with pytest.warns(
        ewnn.ConvergenceWarning, match=r"of its 40 units had not locked in.*1\.71 times the one"
    ):
        fit = ewnn.find_teacher(model, data, epochs=15, seed=1)
    assert not fit.converged and fit.mmse() < 0.8 * model.activation.g1


@pytest.mark.parametrize(
    ("activation", "gamma", "delta"),
    [
        ("tanh", 0.4, 0.02),
        ("gelu", 0.25, 0.01),
        pytest.param([0, 0, 0, 0, 5], 0.25, 0.001, marks=pytest.mark.validate),
        pytest.param("softplus", 0.55, 0.003, marks=pytest.mark.validate),
        pytest.param("he3", 0.25, 0, marks=pytest.mark.validate),
        pytest.param("erf", 1, 0.001, marks=pytest.mark.validate),
        pytest.param("relu", 1, 0.001, marks=pytest.mark.validate),
        pytest.param(lambda z: np.sin(2 * z), 0.4, 0.01, marks=pytest.mark.validate),
        pytest.param(lambda z: np.maximum(z, 0) ** 2, 0.6, 0.1, marks=pytest.mark.validate),
    ],
)
def test_it_works_near_the_one_unit_threshold(activation, gamma, delta):
    model = ewnn.Model(activation, gamma, delta=delta)
    alpha = 1.3 * ewnn.one_unit_threshold(model)
    fit = ewnn.find_teacher(model, ewnn.generate(model, 100, alpha, seed=0), seed=0)
    assert fit.mmse() < ewnn.solve(model, alpha, phase="universal").mmse / 10


@pytest.mark.filterwarnings("error", "ignore::ewnn.ConvergenceWarning")
@pytest.mark.parametrize(
    ("scales", "mean", "share"),
    [(np.sqrt(6.4 / np.arange(1, 25)), 0, 0.005), (1, 0.3, 0.005), (1, 1, 0.25)],
)
def test_it_takes_correlated_or_shifted_inputs(scales, mean, share):
    data, rng = ewnn.generate(RELU, 24, 6, seed=0), np.random.default_rng(1)
    X, X_test = scales * data.X + mean, scales * rng.standard_normal((5000, 24)) + mean
    y = RELU.channel.sample(rng, data.teacher(X))
    fit = ewnn.find_teacher(RELU, ewnn.Data(X, y, data.teacher), epochs=150, seed=1)
    assert fit.history["loss"].iloc[-1] < y.var() and fit.mmse(X=X_test) < share * y.var()


@pytest.mark.filterwarnings("error")
def test_without_noise_it_is_as_exact_as_gamp_rie():
    model = HE23.replace(activation="he2", delta=0)
    assert ewnn.find_teacher(model, ewnn.generate(model, 40, 0.6, seed=0), seed=1).mmse() < 1e-9


def planted(model, change):
    """A hunt that has the teacher's units, but for a change."""
    data = ewnn.generate(model, 30, 6, seed=0)
    W = data.teacher.W.copy()
    change(W)
    hunt = Hunt(model, data, np.random.default_rng(0), "nothing", low_orders=(1, 2))
    hunt.messages.set_field(5 * W)
    return data, hunt


def negate_unit_3(W):
    W[3] *= -1


def test_a_negated_unit_is_turned_round():
    data, hunt = planted(HE23.replace(activation=[0, 0, 1.4, 0.3]), negate_unit_3)
    for _ in range(5):
        hunt.epoch()
    assert rounded(hunt.messages).W[3] @ data.teacher.W[3] < 0
    hunt.take_stock()
    assert rounded(hunt.messages).W[3] @ data.teacher.W[3] > 0.8 * 30


def test_a_stray_is_seen_and_a_probe_takes_its_place():
    data, hunt = planted(HE23.replace(activation="he3"), lambda W: np.copyto(W[3], np.roll(W[3], 1)))
    hunt.epoch()
    strays = hunt.strays(still=np.ones(15, bool))
    assert list(np.flatnonzero(strays)) == [3]
    hunt.fill_gaps(strays)
    assert np.array_equal(rounded(hunt.messages).W, data.teacher.W)


def test_of_two_duplicates_the_less_sure_is_seen():
    W = ewnn.generate(HE23, 30, 0, seed=0).teacher.W
    directions, q = np.vstack([W, -W[2]]) / np.sqrt(30), np.append(np.full(15, 0.8), 0.9)
    assert list(np.flatnonzero(repair.duplicates(directions, q))) == [2]


@pytest.mark.parametrize(
    "model",
    [
        RELU,
        RELU.replace(gamma=1.2),
        RELU.replace(activation=[0, 1, 1.4, 0.1]),
        RELU.replace(activation=[0, 0, 1.4, 0.2]),
    ],
    ids=str,
)
def test_signs_that_the_higher_orders_hardly_show_come_from_the_odd_part(model):
    data, hunt = planted(model, lambda W: np.negative(W[::2], out=W[::2]))
    signs = polish.right_signs(rounded(hunt.messages), data.X, data.y)
    assert np.array_equal(signs[:, None] * rounded(hunt.messages).W, data.teacher.W)


@pytest.mark.parametrize(
    ("model", "options", "cause"),
    [
        (HE23.replace(prior="gaussian"), {}, "needs binary weights"),
        (HE23.replace(prior="ternary"), {}, "needs binary weights"),
        (HE23.replace(readout="uniform"), {}, "read-outs of one size"),
        (HE23.replace(channel="sign"), {}, "additive noise"),
        (HE23.replace(activation="linear"), {}, "not linear"),
        (HE23, {"epochs": 0}, "epochs"),
        (HE23, {"without": "boxes"}, "did you mean 'box'"),
        (HE23, {}, "at least 100 samples"),
    ],
)
def test_what_it_cannot_do_is_refused(model, options, cause):
    with pytest.raises(ValueError, match=cause):
        ewnn.find_teacher(model, ewnn.generate(model, 6, 1, seed=0), **options)
