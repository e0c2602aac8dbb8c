"""A gradient of ewnn.hmc beside its two bare matrix products, and what its two devices gain."""

import timeit

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

import ewnn
from ewnn._numerics.activation_table import tabulate
from ewnn.sampling.chain import State
from ewnn.sampling.hamiltonian import Hamiltonian
from ewnn.sampling.outer import Outer


@pytest.mark.parametrize(
    ("activation", "channel"),
    [("relu", "gaussian"), ("he23", "gaussian"), ("gelu", "gaussian"), ("tanh", "sign")],
)
def test_gradient(benchmark, report, activation, channel):
    model = ewnn.Model(activation, 0.5, delta=0.1, prior="gaussian", channel=channel)
    data = ewnn.generate(model, d=100, alpha=2, seed=0)
    dynamics, W = Hamiltonian(Outer(model, data), 1, 0).dynamics(data.teacher.v, 0.0), data.teacher.W
    narrow, h, total = W.astype("f4"), np.empty((50, data.n), "f4"), np.empty(W.shape, "f4")
    table = tabulate(model.activation, 0.02)

    def products():
        np.matmul(np.matmul(narrow, data.X.T, out=h), data.X, out=total)

    with threadpool_limits(1):
        benchmark.pedantic(dynamics.gradient, (W, table), rounds=40, warmup_rounds=1)
        bare = min(timeit.repeat(products, number=1, repeat=40))
    best = benchmark.stats["min"]
    report(
        f"hmc gradient, {activation}, {channel} channel, d = 100, alpha = 2: {best * 1e3:.1f} ms, "
        f"{best / bare:.2f} times the bare products"
    )
    assert best < 3 * bare


@pytest.mark.parametrize("activation", ["relu", "elu"])
def test_adapted_step(benchmark, report, activation):
    """How far a step moves the weights, which is what a gradient buys."""
    model = ewnn.Model(activation, 0.5, delta=0.1, prior="gaussian")
    data = ewnn.generate(model, d=100, alpha=1, seed=0)

    def stride(rank_one=True, smoothing=True):
        kernel = Hamiltonian(Outer(model, data), 20, 50)
        dynamics = kernel.dynamics(data.teacher.v, 0.0)
        kernel.dynamics = lambda v, b: dynamics
        speed = dynamics.speed
        if not rank_one:
            dynamics.mass.root, dynamics.mass.inverse = np.eye(50) / speed, np.eye(50) * speed**2
        dynamics.speed *= smoothing
        steps = filter(None, kernel.sweeps(State(data.teacher, 0, {}), np.random.default_rng(0)))
        return speed * [next(steps) for _ in range(50)][-1].tuning["step_size"]

    with threadpool_limits(1):
        full = benchmark.pedantic(stride, rounds=1)
        report(
            f"hmc step, {activation}, d = 100, alpha = 1: {full:.4f}; "
            f"{stride(rank_one=False):.4f} with one mass for all directions; "
            f"{stride(smoothing=False):.4f} with the exact slope",
            only=True,
        )
