"""The solver's speed, each time with every table rebuilt, beside plain iteration of the same equations."""

import sys
import timeit

import numpy as np
import pytest

import ewnn

ALPHAS = np.linspace(0, 4, 201)
MODELS = {
    "relu": {"activation": "relu"},
    "elu": {"activation": "elu"},
    "he23, sign channel": {"activation": "he23", "channel": "sign", "readout": "rademacher"},
    "gelu, ternary, uniform": {"activation": "gelu", "prior": "ternary", "readout": "uniform"},
    "elu, ternary, gaussian": {"activation": "elu", "prior": "ternary", "readout": "gaussian"},
}


def forget():
    for name, module in list(sys.modules.items()):
        if name.startswith(("ewnn.model", "ewnn.theory")):
            for value in vars(module).values():
                getattr(value, "cache_clear", lambda: None)()


def curve(ingredients):
    model = ewnn.Model(gamma=0.5, delta=0.1, **ingredients)
    return ewnn.solve(model, ALPHAS, theory="paper"), ewnn.transition(model, theory="paper")


def iterated_curve(model):
    """Both systems by fixed-point iteration, one α at a time, with the same tabulated special functions."""
    sigma, matrix = model.activation, ewnn.MatrixDenoising(model.gamma)

    def universal(alpha, qw, m):
        return 0, matrix.mmse(sigma.mu2**2 * alpha / (model.delta + sigma.mu2**2 * m / 2 + sigma.g1))

    def specialisation(alpha, qw, m):
        B = alpha / (model.delta + sigma.mu2**2 * m / 2 + sigma.g_gap(1 - qw))
        shrink = 1 / (1 + sigma.mu2**2 * B * (1 - qw**2))
        drive = B * (sigma.mu2**2 * qw * shrink + sigma.g_prime(qw))
        return model.prior.overlap(drive / model.gamma), (1 - qw**2) * shrink

    for alpha in ALPHAS:
        for update in (universal, specialisation):
            old, new = (np.inf, np.inf), (1, 0)
            while abs(new[0] - old[0]) + abs(new[1] - old[1]) > 1e-9:
                old, new = new, update(alpha, *new)


@pytest.fixture(scope="module")
def plain():
    """The time of the ReLU curve by iteration."""
    model = ewnn.Model("relu", 0.5, delta=0.1)
    ewnn.solve(model, 1)
    return timeit.timeit(lambda: iterated_curve(model), number=1)


@pytest.mark.parametrize("name", MODELS)
def test_a_curve_and_its_transition(benchmark, report, plain, name):
    curve(MODELS[name])
    benchmark.pedantic(curve, (MODELS[name],), setup=forget, rounds=9)
    median = benchmark.stats["median"]
    report(f"201 points and alpha_sp, {name}: {median:.3f} s; relu by plain iteration {plain:.2f} s")
    assert median < plain / 8


def test_a_map_of_the_transition(benchmark, report, plain):
    def transitions():
        gammas, deltas = np.geomspace(0.1, 10, 50), np.geomspace(0.01, 10, 50)
        return [[ewnn.transition(ewnn.Model("relu", g, delta=delta)) for delta in deltas] for g in gammas]

    benchmark.pedantic(transitions, setup=forget, rounds=3)
    report(f"50 x 50 map of alpha_sp: {benchmark.stats['median']:.2f} s")
    assert benchmark.stats["median"] < 2 * plain
