"""On problems small enough to enumerate, the chains visit each state as often as the posterior says."""

import itertools

import numpy as np
import pytest
from scipy import stats

import ewnn
from ewnn.sampling.chain import State
from ewnn.sampling.moves import Metropolis
from ewnn.sampling.outer import Outer

BATCHES = 40
SKEWED = ewnn.Prior([-0.5, 2], [0.8, 0.2])


def laplace(y, lam):
    return np.exp(-np.abs(y - lam)) / 2


def problem(k, d, n, v=None, activation="relu", **ingredients):
    model = ewnn.Model(activation, k / d, **ingredients)
    rng = np.random.default_rng(0)
    teacher = ewnn.Network(model.prior.sample(rng, (k, d)), np.ones(k) if v is None else v, model.activation)
    X = rng.standard_normal((n, d))
    return model, ewnn.Data(X, model.channel.sample(rng, teacher(X)), teacher)


def enumerate_posterior(model, data, sample_readout, shifted):
    """Every state as a row (W, v), and its probability, straight from (2)."""
    k, d = data.teacher.W.shape
    laws = [model.prior] * (k * d) + [model.readout] * (k * sample_readout)
    states = np.array(list(itertools.product(*(law.values for law in laws))))
    log_prior = np.log(list(itertools.product(*(law.probabilities for law in laws)))).sum(axis=1)
    if not sample_readout:
        states = np.hstack([states, np.tile(data.teacher.v, (len(states), 1))])
    hidden = model.activation(states[:, :-k].reshape(-1, k, d) @ data.X.T / np.sqrt(d))
    lam = np.einsum("sk,skn->sn", states[:, -k:], hidden) / np.sqrt(k)
    if shifted:  # for Gaussian noise, the integral over a flat constant centres the residuals
        lam += np.mean(data.y - lam, axis=1, keepdims=True)
    log_joint = log_prior + model.channel.log_likelihood(data.y, lam).sum(axis=1)
    return states, np.exp(log_joint - np.logaddexp.reduce(log_joint))


def run(model, data, swaps, sample_readout, sweeps, shifted=False):
    outer = Outer(model, data, samples_v=sample_readout, samples_b=shifted)
    steps = Metropolis(outer, swaps).sweeps(State(data.teacher, 0, {}), np.random.default_rng(1))
    return np.array(
        [np.append(s.network.W, s.network.v) for s in itertools.islice(filter(None, steps), sweeps)]
    )


def p_value(model, data, swaps, *, sample_readout=False, shifted=False, sampled=None, sweeps=4000):
    """Compares the likely states' frequencies, the pair moments, the parity and the mean log-probability."""
    states, chances = enumerate_posterior(model, data, sample_readout, shifted)
    index = {state.tobytes(): i for i, state in enumerate(states)}
    chain = run(sampled or model, data, swaps, sample_readout, sweeps, shifted)
    visited = [index[state.tobytes()] for state in chain]
    pairs = (states[:, :, None] * states[:, None, :])[:, *np.triu_indices(states.shape[1])]
    # A state that is entered only a dozen times has skewed batch means, which Student's t does not fit.
    likely = np.arange(len(states))[:, None] == np.flatnonzero(chances * sweeps > 150)
    features = np.column_stack([states, pairs, likely, states.prod(axis=1), np.log(chances)])
    features = features[:, np.ptp(features, axis=0) > 1e-9]
    means = features[visited].reshape(BATCHES, -1, features.shape[1]).mean(axis=1)
    t = np.abs(means.mean(axis=0) - chances @ features) / (stats.sem(means) + 1e-12)
    return 2 * stats.t.sf(t.max(), BATCHES - 1) * t.size  # Bonferroni


CASES = {
    "flips": (dict(k=2, d=5, n=12, delta=0.5), 0),
    "swaps": (dict(k=2, d=5, n=12, delta=0.5), 0.8),
    "swaps across signs": (dict(k=3, d=2, n=8, v=[1, -1, 1], delta=0.5, activation="elu"), 0.8),
    "a unit with no partner, one with no say": (dict(k=4, d=2, n=8, v=[1, 0, 0.5, 1], delta=0.5), 0.5),
    "ternary flips": (dict(k=2, d=3, n=8, delta=2, prior="ternary", activation="he23"), 0),
    "ternary swaps": (dict(k=2, d=3, n=8, v=[1, -1], delta=0.5, prior="ternary"), 0.6),
    "skewed swaps": (dict(k=3, d=2, n=8, v=[1, -1, 1], delta=1, prior=SKEWED), 0.6),
    "sign flips": (dict(k=2, d=3, n=12, delta=1, channel="sign", activation="he23"), 0),
    "sign swaps": (dict(k=2, d=3, n=12, delta=1, channel="sign", activation="he23"), 0.6),
    "own activation": (dict(k=2, d=2, n=8, delta=0.5, activation=np.sin), 0.5),
    "own channel": (dict(k=2, d=2, n=8, v=[1, -1], channel=laplace), 0.5),
    "silent data, flips": (dict(k=2, d=2, n=3, delta=1e12), 0),
    "silent data, swaps": (dict(k=2, d=4, n=3, delta=1e12), 0.8),
}


@pytest.mark.parametrize("sweeps", [3000, pytest.param(40_000, marks=pytest.mark.validate)])
@pytest.mark.parametrize("case", CASES)
def test_chain_matches_the_enumerated_posterior(case, sweeps):
    options, swaps = CASES[case]
    assert p_value(*problem(**options), swaps, sweeps=sweeps) > 1e-3


@pytest.mark.parametrize("swaps", [0, 0.6])
def test_sampled_readouts_match_the_enumerated_posterior(swaps):
    model, data = problem(k=2, d=2, n=4, delta=2, readout="rademacher")
    assert p_value(model, data, swaps, sample_readout=True) > 1e-3


@pytest.mark.parametrize("sample_readout", [False, True])
def test_a_free_constant_is_integrated_out(sample_readout):
    model, data = problem(k=2, d=2, n=5, delta=1, readout="rademacher")
    shifted = ewnn.Data(data.X, data.y + 7, data.teacher)
    assert p_value(model, shifted, 0.5, sample_readout=sample_readout, shifted=True) > 1e-3


def test_continuous_readouts_match_their_posterior():
    # With one weight and an even activation, v is a Bayesian linear regression on σ(x).
    model, data = problem(k=1, d=1, n=6, delta=2, readout="gaussian", activation="he2")
    hidden = model.activation(data.X[:, 0])
    precision = 1 + hidden @ hidden / 2
    deviations = run(model, data, 0, True, 3000)[:, -1] - hidden @ data.y / 2 / precision
    for feature, expected in [(deviations, 0), (deviations**2, 1 / precision)]:
        assert stats.ttest_1samp(feature.reshape(BATCHES, -1).mean(axis=1), expected).pvalue > 1e-3


@pytest.mark.parametrize("case", ["flips", "swaps", "sign flips"])
def test_a_wrong_temperature_fails(case):
    options, swaps = CASES[case]
    model, data = problem(**options)
    assert p_value(model, data, swaps, sampled=model.replace(delta=2 * model.delta), sweeps=3000) < 1e-3
