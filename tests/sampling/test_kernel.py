"""The compiled kernel against plain float64 NumPy."""

import os
import subprocess
import sys

import numpy as np
import pytest

import ewnn
from ewnn.model.functions import FUNCTIONS
from ewnn.sampling.chain import BLOCK
from ewnn.sampling.moves import Metropolis
from ewnn.sampling.outer import Outer
from ewnn.sampling.rule import Lanes
from tests.sampling.plain import PlainSampler, energy, flip, swap

QUICK = ["relu", "elu", "he23"]
SLOW = [*sorted(set(FUNCTIONS) - set(QUICK)), "he2", "linear", [0, 1, -1, 0.5, 2, -1]]


def start(model, data, swaps, network):
    sampler = Metropolis(Outer(model, data), swaps)
    cache = sampler.empty_cache(network)
    list(sampler.fill(cache, network.v))
    return sampler, cache


def sweep(sampler, cache, v, rng):
    plan = sampler.plan(v, rng)
    return plan, sampler.loop(cache, plan, Lanes.empty(v.size))


@pytest.mark.parametrize("swaps", [0, 0.6])
@pytest.mark.parametrize("activation", QUICK + [pytest.param(a, marks=pytest.mark.validate) for a in SLOW])
def test_the_kernel_takes_the_plain_samplers_every_step(activation, swaps):
    model = ewnn.Model(activation, 0.5, delta=0.5, readout="rademacher")
    data, rng = ewnn.generate(model, 14, 0.3, seed=0), np.random.default_rng(1)
    (sampler, cache), plain = start(model, data, swaps, data.teacher), PlainSampler(model, data, data.teacher)
    accepted = 0
    for _ in range(10):
        plan, count = sweep(sampler, cache, data.teacher.v, rng)
        plain.follow(plan)
        accepted += count
        np.testing.assert_array_equal(model.prior.values[cache.levels], plain.W)
    assert 30 < accepted < 950


@pytest.mark.parametrize(
    "activation, delta, alpha, options",
    [
        ("relu", 1.0, 0.5, {}),
        ("relu", 1e-6, 1e-2, {}),
        ("elu", 1e-4, 2e-2, {"prior": "ternary", "readout": "rademacher"}),
        ([30, 0, 1, 1], 1.0, 0.2, {}),
        ("he23", 0.1, 0.3, {"channel": "sign"}),
    ],
)
def test_rounding_stays_far_below_the_noise_even_without_a_refresh(activation, delta, alpha, options):
    model = ewnn.Model(activation, 0.5, delta=delta, **options)
    data, rng = ewnn.generate(model, 20, alpha, seed=0), np.random.default_rng(1)
    sampler, cache = start(model, data, 0.5, data.teacher)
    accepted = sum(sweep(sampler, cache, data.teacher.v, rng)[1] for _ in range(50 * BLOCK))
    exact = ewnn.Network(model.prior.values[cache.levels], data.teacher.v, model.activation)
    assert accepted > 100
    # Four deviations of a random walk, whose step is the spacing of float32 near 1; a swap makes two steps.
    bound = 4 * 2**-23 * np.sqrt(2 * accepted)
    assert np.abs(cache.pre[:, : data.n] - exact.W @ data.X.T / np.sqrt(data.d)).max() < bound
    assert np.abs(sampler.output(cache) - exact(data.X)).max() < min(bound, 0.01 * np.sqrt(delta))


@pytest.mark.parametrize("activation, delta, alpha", [("relu", 0.1, 0.5), ("elu", 1e-6, 0.01)])
def test_a_long_runs_energy_is_that_of_its_last_state(sample, activation, delta, alpha):
    model = ewnn.Model(activation, 0.5, delta=delta)
    data = ewnn.generate(model, 20, alpha, seed=0)
    post = sample(model, data, sweeps=2000, seed=1)
    exact = np.mean((data.y - post.networks[0](data.X)) ** 2) / delta
    assert post.trace.energy.iloc[-1] == pytest.approx(exact, rel=1e-6 / np.sqrt(delta))


def test_a_function_of_ones_own_says_that_it_is_slow_and_takes_the_same_steps(sample, capsys):
    model = ewnn.Model("relu", 0.5, delta=0.5)
    data = ewnn.generate(model, 10, 1, seed=0)
    own = model.replace(activation=ewnn.Activation(lambda z: z * (z > 0), name="ramp"))
    slow = sample(own, data, sweeps=10, swaps=0.5, seed=1)
    assert "no compiled loop for ramp" in capsys.readouterr().err
    fast = sample(model, data, sweeps=10, swaps=0.5, seed=1)
    np.testing.assert_array_equal(slow.networks[0].W, fast.networks[0].W)


@pytest.mark.parametrize("name", ["relu", "elu"])
def test_a_second_process_loads_the_kernel_from_disk(sample, name):
    model = ewnn.Model(name, 0.5, delta=0.5)
    sample(model, ewnn.generate(model, 4, 1, seed=0), sweeps=1)
    script = (
        f"import ewnn; model = ewnn.Model('{name}', 0.5, delta=1);"
        "ewnn.metropolis(model, ewnn.generate(model, 6, 1), sweeps=1)"
    )
    environment = os.environ | {"NUMBA_DEBUG_CACHE": "1"}
    log = subprocess.run(
        [sys.executable, "-c", script], env=environment, capture_output=True, encoding="utf-8"
    ).stdout
    events = [line for line in log.splitlines() if name in line]
    assert any("data loaded" in line for line in events) and not any("saved" in line for line in events)


@pytest.mark.parametrize(("prior", "channel"), [("ternary", "gaussian"), ("rademacher", "sign")])
def test_the_kernel_follows_the_plain_rule(prior, channel):
    model = ewnn.Model("he23", 0.5, delta=0.5, prior=prior, readout="rademacher", channel=channel)
    data, rng = ewnn.generate(model, 8, 0.3, seed=0), np.random.default_rng(1)
    (sampler, cache), network = start(model, data, 0.4, data.teacher), data.teacher
    values, accepted = model.prior.values, 0
    for _ in range(5):
        plan, count = sweep(sampler, cache, network.v, rng)
        accepted += count
        for offset, i, other, shifts, allowances in zip(*plan[1:], strict=True):
            columns = np.roll(plan.columns, -offset)
            if other != i:
                columns = [j for j in columns if (swap(network, i, other, j).W != network.W).any()]
            for j, shift, allowance in zip(columns, shifts, allowances, strict=False):
                value = values[(model.prior.levels(network.W[i, j]) + shift) % values.size]
                proposal = flip(network, i, j, value) if other == i else swap(network, i, other, j)
                cost = energy(model, data, proposal) - energy(model, data, network)
                network = proposal if cost < allowance else network
        np.testing.assert_array_equal(values[cache.levels], network.W)
    assert 20 < accepted < 140
