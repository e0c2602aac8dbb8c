"""The two trainers, beside the two bare matrix products of an epoch."""

import statistics
import time
import timeit
import tracemalloc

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


@pytest.mark.parametrize("learn", [ewnn.train, ewnn.find_teacher])
def test_an_epoch(benchmark, report, monkeypatch, learn):
    data, epochs = ewnn.generate(HE23, 150, 3, seed=0), 21
    products, ticks, peaks = bare_products(data), [], []

    def tick(bar, *_):
        """After each epoch, time the products too: the machine's speed drifts."""
        if bar.total == epochs:  # and not the bar of the final Metropolis chain
            peaks.append(tracemalloc.get_traced_memory()[1])
            tracemalloc.reset_peak()
            ticks.append((time.perf_counter(), timeit.timeit(products, number=1)))

    monkeypatch.setattr("tqdm.tqdm.update", tick)
    benchmark.pedantic(learn, (HE23, ewnn.Data(data.X, data.y)), {"epochs": epochs})
    ends, bare = np.transpose(ticks)
    seconds = np.diff(ends) - bare[:-1]
    epoch, ratio = np.median(seconds), np.median(seconds / bare[1:])
    tracemalloc.start()
    learn(HE23, ewnn.Data(data.X, data.y), epochs=epochs)
    tracemalloc.stop()
    extra = statistics.median(peaks[-epochs:])
    report(
        f"an epoch of {learn.__name__}, he23, d = 150, alpha = 3: {epoch * 1e3:.0f} ms, {ratio:.2f} "
        f"times the bare products; {extra / 1e6:.1f} MB beside the {data.X.nbytes / 1e6:.1f} MB of X"
    )
    assert ratio < 2.5 and extra < data.X.nbytes
    if ratio > 1.5:
        pytest.xfail(f"{ratio:.2f} times the bare products, and the aim is 1.5")


@pytest.mark.parametrize(
    ("activation", "delta", "d", "alpha"),
    [("he23", 1.25, 150, 3), ("he3", 1.25, 150, 3), ("relu", 0.1, 100, 4)],
)
def test_it_finds_the_teacher(benchmark, report, activation, delta, d, alpha):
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
    assert successes >= 7 and in_bare_epochs <= 500
