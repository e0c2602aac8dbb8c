"""GAMP-RIE with no model beside the fit with one, and a curve with a covariance beside the white one."""

import time
import tracemalloc

import numpy as np
import pytest

import ewnn
from tests.benchmarks.test_solver import forget

RELU = ewnn.Model("relu", 0.5, delta=0.1)


def power_law(d, slope):
    c = np.arange(1.0, d + 1) ** -slope
    return c / c.mean()


def table(kind, d, alpha):
    """Correlated inputs in units of their own, with a ReLU teacher's labels."""
    data = ewnn.generate(RELU.replace(covariance=power_law(d, 0.5)), d, alpha, seed=0)
    X = data.X
    if kind == "uniform":
        X = np.sqrt(12 * power_law(d, 0.5), dtype=np.float32) * (
            np.random.default_rng(0).random(X.shape, np.float32) - 0.5
        )
    if kind == "heavy-tailed":
        X = X * np.sqrt(3 / np.random.default_rng(0).chisquare(5, (len(X), 1)), dtype=np.float32)
    return 3 * X + 7, 10 * RELU.channel.sample(np.random.default_rng(1), data.teacher(X))


def seconds(function):
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


def peak(function):
    tracemalloc.start()
    function()
    _, most = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return most


@pytest.mark.parametrize(("kind", "most"), [("normal", 3), ("uniform", 3), ("heavy-tailed", None)])
@pytest.mark.parametrize("d", [60, 150])
def test_a_fit_with_no_model(benchmark, report, kind, most, d):
    """Inputs with heavy tails are cross-validated."""
    white, (X, y) = ewnn.generate(RELU, d, 1, seed=0), table(kind, d, 1)
    fits = [lambda: ewnn.GampRie(RELU).fit(white.X, white.y), lambda: ewnn.GampRie().fit(X, y)]
    base, ours = np.min(benchmark.pedantic(lambda: [list(map(seconds, fits)) for _ in range(4)]), axis=0)
    extra = peak(fits[1]) / X.nbytes
    report(
        f"GAMP-RIE with no model, {kind} inputs, d = {d}: {ours:.2f} s, {ours / base:.1f} times the fit to "
        f"the model's own data; memory {extra:.2f} times X (with the model {peak(fits[0]) / X.nbytes:.2f})"
    )
    assert (most is None or ours < most * base) and (extra < 1 or d < 100)


@pytest.mark.parametrize("kind", ["normal", "heavy-tailed"])
def test_ten_times_the_rows(benchmark, report, kind):
    fits = [lambda data=table(kind, 80, alpha): ewnn.GampRie().fit(*data) for alpha in (1, 10)]  # noqa: B008
    few, many = np.min(benchmark.pedantic(lambda: [list(map(seconds, fits)) for _ in range(3)]), axis=0)
    memory = peak(fits[1]) / peak(fits[0])
    report(
        f"ten times the rows, {kind} inputs: {many / few:.1f} times the time, {memory:.1f} times the memory"
    )
    assert many < 10 * few and memory < 10


@pytest.mark.parametrize(("prior", "phase"), [("rademacher", "universal"), ("gaussian", "equilibrium")])
def test_a_curve_for_a_spectrum_of_seven_decades(benchmark, report, prior, phase):
    c = np.sort(np.append(power_law(100, 0.9), np.geomspace(0.1, 1e-6, 44)))

    def curve(covariance):
        forget()
        return seconds(
            lambda: ewnn.solve(
                RELU.replace(prior=prior, covariance=covariance), np.linspace(0, 4, 201), phase=phase
            )
        )

    white, ours = np.min(
        benchmark.pedantic(lambda: [(curve("white"), curve(c / c.mean())) for _ in range(5)]), axis=0
    )
    report(f"a curve, {phase}, 144 variances: {ours:.2f} s, {ours / white:.0f} times the white one")
    assert ours < 50 * white
