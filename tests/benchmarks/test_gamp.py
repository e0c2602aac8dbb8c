"""GAMP-RIE beside the bare matrix products that it needs, and the tables of matrix denoising."""

import itertools
import json
import os
import subprocess
import sys
import time
import tracemalloc

import numpy as np
import pytest

import ewnn
from ewnn.gamp.denoisers import Invariant
from ewnn.gamp.iteration import iterates
from ewnn.gamp.whitened import Whitened
from ewnn.theory import denoising

RELU = ewnn.Model("relu", 0.5, delta=0.1)
LARGE = """
import json, resource, sys, time, ewnn
model = ewnn.Model("relu", 0.5, delta=0.1)
data = ewnn.generate(model, d=500, alpha=1, seed=0)
start = time.perf_counter()
fit = ewnn.GampRie(model).fit(data.X, data.y)
seconds = time.perf_counter() - start
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
print(json.dumps([seconds, peak, fit.n_iter_, fit.converged_, fit.mmse(data.teacher)]))
"""


@pytest.fixture(scope="module")
def data():
    small = ewnn.generate(RELU, d=20, alpha=1, seed=0)
    ewnn.GampRie(RELU).fit(small.X, small.y)  # compiles
    return ewnn.generate(RELU, d=150, alpha=1, seed=0)


def seconds(function):
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


def test_a_fit_at_the_papers_size(benchmark, report, data):
    fit = benchmark.pedantic(ewnn.GampRie(RELU).fit, (data.X, data.y), rounds=5)
    tracemalloc.start()
    ewnn.GampRie(RELU).fit(data.X, data.y)
    _, extra = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    report(
        f"GAMP-RIE, ReLU, d = 150, alpha = 1: {benchmark.stats['min']:.2f} s, {fit.n_iter_} iterations, "
        f"{extra / 1e6:.1f} MB beside the {data.X.nbytes / 1e6:.1f} MB of X"
    )
    assert fit.n_iter_ < 20 and extra < data.X.nbytes


def test_an_iteration_against_its_matrix_products(benchmark, report, data):
    X, sequence = data.X, iterates(RELU, Invariant(RELU), Whitened(data.X), data.y, damping=0.3)
    S, scaled, out = np.ones((150, 150), np.float32), 2 * X, np.empty_like(X)
    next(sequence)

    def side_by_side():
        return seconds(lambda: next(sequence)), seconds(lambda: (np.matmul(X, S, out=out), scaled.T @ X))

    iteration, bare = np.min(benchmark.pedantic(lambda: [side_by_side() for _ in range(20)]), axis=0)
    report(f"an iteration: {iteration * 1e3:.1f} ms, {iteration / bare:.2f} times X S and X^T (r X)")
    assert iteration < 2 * bare


def test_the_default_tolerance_costs_no_accuracy(benchmark, report, data):
    def fits():
        return [ewnn.GampRie(RELU, tol=tol).fit(data.X, data.y) for tol in (1e-1, 1e-2, 1e-3, 1e-6)]

    *loose, exact = benchmark.pedantic(fits)
    excess = {fit: fit.mmse(data.teacher) / exact.mmse(data.teacher) - 1 for fit in loose}
    for fit, value in excess.items():
        report(f"tol = {fit.tol:g}: {fit.n_iter_} iterations, error {value:+.3%} against that at 1e-6")
    assert abs(excess[loose[-1]]) < 1e-3


def test_the_tables_of_matrix_denoising(benchmark, report, data):
    def build(readout, gamma):
        denoising._table.cache_clear()
        return seconds(lambda: ewnn.MatrixDenoising(gamma, readout=readout).mmse(1))

    cases = list(itertools.product(["ones", "rademacher", "uniform", "gaussian"], [0.5, 0.05]))
    times = np.min(benchmark.pedantic(lambda: [[build(*case) for case in cases] for _ in range(3)]), axis=0)
    for (readout, gamma), value in zip(cases, times, strict=True):
        report(f"denoising table, {readout}, gamma = {gamma}: {value * 1e3:.1f} ms", only=True)


def test_d_500_on_two_cores(benchmark, report):
    """In a process of its own, so that its peak memory is the whole job's. Deselect it with -k 'not 500'."""
    command, threads = [sys.executable, "-c", LARGE], os.environ | {"OPENBLAS_NUM_THREADS": "2"}
    output = benchmark.pedantic(subprocess.check_output, (command,), {"env": threads})
    elapsed, peak, iterations, converged, error = json.loads(output)
    theory = ewnn.solve(RELU, 1, phase="universal", d=500).mmse
    report(
        f"GAMP-RIE, ReLU, d = 500, alpha = 1, two cores: {elapsed:.0f} s, {iterations} iterations, "
        f"{peak / 1e9:.2f} GB, of which X is 0.5; error {error / theory:.3f} times the theory's"
    )
    assert converged and peak < 2 * 0.5e9
