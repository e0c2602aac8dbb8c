"""Adam, message passing and the search, beside their bare matrix products."""

import statistics
import time
import timeit
import tracemalloc
from functools import partial

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

import ewnn

pytestmark = pytest.mark.filterwarnings("ignore::ewnn.ConvergenceWarning")

HE23 = ewnn.Model("he23", 0.5, delta=1.25)


def bare_products(data):
    W = data.teacher.W.astype(np.float32)
    h, total = np.empty((len(W), data.n), np.float32), np.empty_like(W)
    return lambda: np.matmul(np.matmul(W, data.X.T, out=h), data.X, out=total)


def bare_epoch(data):
    with threadpool_limits(1):
        return statistics.median(timeit.repeat(bare_products(data), number=1, repeat=9))


def steps(benchmark, monkeypatch, learn, products):
    """The median time of a step of `learn`, that over the `products`, and the memory that it holds."""
    ticks, peaks = [], []

    def tick(*_):
        """After each step, time the products too: the machine's speed drifts."""
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.reset_peak()
        ticks.append((time.perf_counter(), timeit.timeit(products, number=1)))

    monkeypatch.setattr("tqdm.tqdm.update", tick)
    benchmark.pedantic(learn)
    ends, bare = np.transpose(ticks)
    seconds = np.diff(ends) - bare[:-1]
    tracemalloc.start()
    learn()
    tracemalloc.stop()
    return np.median(seconds), np.median(seconds / bare[1:]), statistics.median(peaks[ends.size :])


def test_an_epoch_of_adam(benchmark, report, monkeypatch):
    data = ewnn.generate(HE23, 150, 3, seed=0)
    learn = partial(ewnn.train, HE23, ewnn.Data(data.X, data.y), epochs=21)
    epoch, ratio, extra = steps(benchmark, monkeypatch, learn, bare_products(data))
    report(
        f"an epoch of train, he23, d = 150, alpha = 3: {epoch * 1e3:.0f} ms, {ratio:.2f} "
        f"times the bare products; {extra / 1e6:.1f} MB beside the {data.X.nbytes / 1e6:.1f} MB of X"
    )
    assert ratio < 2.5 and extra < data.X.nbytes
    if ratio > 1.5:
        pytest.xfail(f"{ratio:.2f} times the bare products, and the aim is 1.5")


@pytest.mark.parametrize("activation", ["he3", "tanh", "he23", "relu"])
def test_an_iteration_of_message_passing(benchmark, report, monkeypatch, activation):
    model = HE23.replace(activation=activation)
    data = ewnn.generate(model, 150, 3, seed=0)
    of_weights, S, out = bare_products(data), np.eye(150, dtype=np.float32), np.empty_like(data.X)

    def products():
        of_weights()
        if model.activation.mu2:  # x S, and the sum of κ x xᵀ
            data.X.T @ np.matmul(data.X, S, out=out)

    learn = partial(ewnn.message_passing, model, data, init="teacher", tol=0, max_iter=15)
    iteration, ratio, extra = steps(benchmark, monkeypatch, learn, products)
    report(
        f"an iteration of message_passing, {activation}, d = 150, alpha = 3: {iteration * 1e3:.0f} ms, "
        f"{ratio:.2f} times its bare products; {extra / 1e6:.1f} MB beside X"
    )
    assert ratio <= 3


@pytest.mark.parametrize(
    ("activation", "delta", "d", "alpha", "most"),
    [("he23", 1.25, 150, 3, 150), ("he3", 1.25, 150, 3, 150), ("relu", 0.1, 100, 4, 500)],
)
def test_it_finds_the_teacher(benchmark, report, activation, delta, d, alpha, most):
    model = ewnn.Model(activation, 0.5, delta=delta)
    universal = ewnn.solve(model, alpha, phase="universal").mmse
    ewnn.find_teacher(model, ewnn.generate(model, 10, 2, seed=0), epochs=1)  # compiles

    def search(seed):
        data = ewnn.generate(model, d, alpha, seed=seed)
        start = time.perf_counter()
        fit = ewnn.find_teacher(model, data, seed=seed)
        seconds = time.perf_counter() - start
        return fit.mmse() / universal, len(fit.history), seconds, seconds / bare_epoch(data)

    errors, *costs = zip(*benchmark.pedantic(lambda: [search(seed) for seed in range(100, 108)]), strict=True)
    epochs, seconds, in_bare_epochs = map(statistics.median, costs)
    successes = sum(error < 0.05 for error in errors)
    report(
        f"find_teacher, {activation}, d = {d}, alpha = {alpha}: {successes} of 8 under 5% of the universal "
        f"error (the worst {max(errors):.1%}); medians {epochs:g} epochs, {seconds:.0f} s, "
        f"{in_bare_epochs:.0f} bare epochs"
    )
    assert successes >= 7 and in_bare_epochs <= most
