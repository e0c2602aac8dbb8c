"""The student that runs is the one that was asked for, and its estimates say when they do not apply."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import ndtr

import ewnn
from ewnn.sampling.diagnostics import alignment

pytestmark = pytest.mark.filterwarnings("ignore::ewnn.ConvergenceWarning")

BINARY = ewnn.Model("relu", 0.5, delta=0.1)
GAUSSIAN = BINARY.replace(prior="gaussian")
each_sampler = pytest.mark.parametrize(("run", "model"), [(ewnn.metropolis, BINARY), (ewnn.hmc, GAUSSIAN)])


@each_sampler
@pytest.mark.parametrize(("gamma", "k"), [(1, 16), (0.25, 4), (0.56, 9)])
def test_the_width_is_the_students(run, model, gamma, k):
    data = ewnn.generate(model, 16, 0.5, seed=0)
    post = run(model.replace(gamma=gamma), data, sweeps=4, chains=2, seed=0)
    assert post.networks[0].W.shape == (k, 16)
    assert np.isfinite(post.overlaps(match=True)).all(axis=None)

    X = np.random.default_rng(0).standard_normal((100_000, 16))
    first, second = (np.array([data.teacher(X) - state(X) for state in chain]) for chain in post.samples)
    products = np.mean(first * second, axis=0)
    assert abs(post.mmse(estimator="chains") - products.mean()) < 4 * products.std() / np.sqrt(products.size)
    with pytest.raises(ValueError, match="'gibbs' does not apply.*width"):
        post.mmse(estimator="gibbs")
    with pytest.raises(ValueError, match=rf"teacher must have weights of shape \({k}, 16\)"):
        run(model.replace(gamma=gamma), data, init="teacher")


@each_sampler
def test_the_readouts_are_the_teachers_only_if_they_fit_the_students_law(run, model):
    data = ewnn.generate(model.replace(readout="gaussian"), 12, 0.5, seed=0)
    assert set(run(model, data, sweeps=1).networks[0].v) == {1}
    same = run(model.replace(readout="gaussian"), data, sweeps=1)
    assert list(same.networks[0].v) == list(data.teacher.v)


@each_sampler
def test_unknown_readouts_of_a_finite_law_are_refused_unless_their_signs_do_not_matter(run, model):
    data = ewnn.generate(model, 8, 0.5, seed=0)
    own, signs = ewnn.Data(data.X, data.y), model.replace(readout="rademacher")
    with pytest.raises(ValueError, match="read-outs are unknown.*init=.*sample_readout=True"):
        run(signs, own, sweeps=1)
    assert set(run(signs.replace(activation="he3"), own, sweeps=1, seed=0).networks[0].v) == {-1, 1}


def test_unknown_readouts_of_a_continuous_law_are_learnt():
    model, gaps = BINARY.replace(readout="gaussian", delta=0.3), []
    for seed in range(8):
        data = ewnn.generate(model, 10, 1, seed=seed)
        post = ewnn.metropolis(model, ewnn.Data(data.X, data.y), sweeps=100, seed=seed)
        assert not np.array_equal(post.samples[0][0].v, post.samples[0][-1].v)
        gaps.append(post.diagnostics.energy - model.channel.energies(data.y, data.teacher(data.X)).mean())
    assert abs(np.mean(gaps)) < 4 * stats.sem(gaps) < 0.15  # it fits the data as well as the teacher does


@pytest.mark.parametrize(
    ("changes", "estimator", "reason"),
    [
        ({"activation": "elu"}, "gibbs", "activation"),
        ({"delta": 1}, "gibbs", "noise"),
        ({"prior": "ternary"}, "nishimori", "prior"),
    ],
)
def test_an_estimator_that_needs_the_teachers_model_is_refused_for_another(changes, estimator, reason):
    post = ewnn.metropolis(BINARY.replace(**changes), ewnn.generate(BINARY, 12, 2, seed=0), sweeps=4, seed=0)
    with pytest.raises(ValueError, match=f"does not apply.*{reason}"):
        post.mmse(estimator=estimator)


@pytest.mark.parametrize("chains", [1, 2])
def test_frozen_chains_report_the_error_of_their_predictor(chains):
    model = BINARY.replace(delta=0.01)
    data = ewnn.generate(model, 20, 1, seed=0)
    post = ewnn.metropolis(model, data, chains=chains, swaps=0, seed=0)
    X = np.random.default_rng(0).standard_normal((20_000, 20))
    squares = (post.predict_latent(X) - data.teacher(X)) ** 2
    assert abs(post.mmse() - squares.mean()) < 4 * stats.sem(squares)
    assert post.mmse(estimator="gibbs" if chains == 1 else "chains") < 0.8 * squares.mean()


def test_hmc_refuses_a_continuous_prior_that_is_not_gaussian():
    class Uniform(ewnn.Prior):
        discrete = False

    nodes, weights = np.polynomial.legendre.leggauss(32)
    model = BINARY.replace(prior=Uniform(np.sqrt(3) * nodes, weights / 2, name="uniform"))
    with pytest.raises(ValueError, match="gaussian prior, not 'uniform'"):
        ewnn.hmc(model, ewnn.generate(model, 6, 1))


@pytest.mark.parametrize(
    ("activation", "overlap"), [("relu", "q4"), ("he23", "q3"), ([0, 1, 0, 0, 0, 1], "q5")]
)
def test_gaussian_weights_are_watched_in_an_order_that_the_activation_has(activation, overlap):
    assert alignment(GAUSSIAN.replace(activation=activation)) == overlap


def test_class_probabilities_are_means_over_the_samples():
    model = ewnn.Model("he23", 0.5, delta=0.1, channel="sign")
    data = ewnn.generate(model, 8, 2, seed=0)
    post = ewnn.metropolis(model, data, sweeps=20, seed=0)
    positive = np.mean([ndtr(state(data.X) / np.sqrt(0.1)) for state in post.samples[0]], axis=0)
    assert post.predict_proba(data.X) == pytest.approx(np.column_stack([1 - positive, positive]))
    assert list(post.predict(data.X)) == list(np.where(positive > 0.5, 1, -1))
