"""The search for the teacher, and each of its repairs on a network with a planted mistake."""

import numpy as np
import pytest

import ewnn
from ewnn.training import polish, repair
from ewnn.training.hunt import Hunt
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
    with pytest.warns(ewnn.ConvergenceWarning, match="did not beat the universal error in 45 epochs"):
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
    fits = [ewnn.find_teacher(model, data, epochs=40, without=step, seed=1) for step in STEPS]
    assert len({(*fit.history["loss"], fit.network.W.tobytes()) for fit in fits}) == len(STEPS)


def test_repeated_inputs_are_held_out_together():
    model = HE23.replace(activation="he3")
    data = ewnn.generate(model, 30, 0.5, seed=0)
    X = np.tile(data.X, (2, 1))
    twice = ewnn.Data(X, model.channel.sample(np.random.default_rng(1), data.teacher(X)), data.teacher)
    with pytest.warns(ewnn.ConvergenceWarning, match="predicts with GAMP-RIE"):
        fit = ewnn.find_teacher(model, twice, epochs=100, seed=1)
    assert fit.mmse() == pytest.approx(np.var(data.teacher(model.covariance.test_set(100_000, 30))), rel=0.05)


def test_a_success_that_few_samples_cannot_confirm_is_kept(monkeypatch):
    """The success is planted: the search is chaotic, and when it succeeds depends on the processor."""
    model = ewnn.Model("silu", 0.5, delta=0.1)
    data = ewnn.generate(model, 24, 5, seed=0)
    for step in ("rounded", "quenched"):
        monkeypatch.setattr(Hunt, step, lambda _: data.teacher)
    with pytest.warns(ewnn.ConvergenceWarning, match="could not confirm"):
        fit = ewnn.find_teacher(model, data, epochs=10, seed=1)
    assert fit.mmse() < 0.05 * ewnn.solve(model, 5, phase="universal").mmse


@pytest.mark.filterwarnings("error", "ignore::ewnn.ConvergenceWarning")
@pytest.mark.parametrize(("scales", "mean"), [(np.sqrt(6.4 / np.arange(1, 25)), 0), (1, 1)])
def test_it_does_not_diverge_on_correlated_or_shifted_inputs(scales, mean):
    data, rng = ewnn.generate(RELU, 24, 6, seed=0), np.random.default_rng(1)
    X, X_test = scales * data.X + mean, scales * rng.standard_normal((5000, 24)) + mean
    y = RELU.channel.sample(rng, data.teacher(X))
    fit = ewnn.find_teacher(RELU, ewnn.Data(X, y, data.teacher), epochs=150, seed=1)
    assert fit.history["loss"].iloc[-1] < y.var() and fit.mmse(X=X_test) < y.var() / 4


def planted(model, change):
    data = ewnn.generate(model, 30, 6, seed=0)
    W = data.teacher.W.copy()
    change(W)
    return data, ewnn.Network(W, data.teacher.v, model.activation), np.arange(data.n)


def negate_unit_3(W):
    W[3] *= -1


def test_a_negated_unit_is_voted_out():
    data, network, rows = planted(HE23, negate_unit_3)
    even, odd = repair.unit_votes(HE23.activation, network.W, data.X, data.y, rows)
    assert list(np.flatnonzero(odd * network.v < 0)) == [3]
    assert not (even * network.v < 0).any()


def test_a_stray_and_a_duplicate_are_seen():
    data, network, rows = planted(HE23, lambda W: np.copyto(W[3], np.roll(W[3], 1)))
    assert list(np.flatnonzero(repair.strays(network, data.X, data.y, rows))) == [3]
    assert list(np.flatnonzero(repair.duplicates(np.vstack([network.W, -network.W[2]])))) == [15]


@pytest.mark.parametrize("gamma", [0.5, 1.2])
def test_relus_signs_come_from_the_linear_term(gamma):
    data, network, _ = planted(RELU.replace(gamma=gamma), lambda W: np.negative(W[::2], out=W[::2]))
    assert np.array_equal(polish.with_right_signs(network, data.X, data.y).W, data.teacher.W)


def test_the_steepest_flips_mend_a_few_wrong_weights():
    data, network, _ = planted(RELU, lambda W: np.put(W, [0, 40, 77, 200], -W.take([0, 40, 77, 200])))
    sigma = RELU.activation
    price = 2 * (sigma.kernel(1) - sigma.kernel(1 - 2 / 30))
    assert np.array_equal(polish.steepest_flips(network, sigma, price, data.X, data.y).W, data.teacher.W)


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
