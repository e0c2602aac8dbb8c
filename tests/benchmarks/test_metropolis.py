"""The Metropolis sampler beside the plain one, at the paper's size. Rates are ns per sample and proposal."""

import itertools
import signal
import threading
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numba
import numpy as np
import pytest

import ewnn
from ewnn.sampling.chain import BLOCK, State
from ewnn.sampling.moves import Metropolis
from ewnn.sampling.outer import Outer
from tests.sampling.plain import PlainSampler

pytestmark = pytest.mark.filterwarnings("ignore::ewnn.ConvergenceWarning")

NOISE = {"relu": 0.1, "he23": 1.25, "elu": 0.1}
# Arithmetic instructions that the vectorised loop spends on one sample of four flips (read off its assembly).
INSTRUCTIONS = {"relu": 22, "he23": 31, "elu": 92}
SWEEPS = {"relu": 5 * BLOCK, "he23": 3 * BLOCK, "elu": BLOCK}
BASELINE_VISITS = 100
cpu_time = pytest.mark.benchmark(timer=time.process_time)


def problem(activation, d, alpha):
    model = ewnn.Model(activation, 0.5, delta=NOISE[activation])
    ewnn.metropolis(model, ewnn.generate(model, 4, 1), sweeps=BLOCK)  # imports and compiles
    return model, ewnn.generate(model, d, alpha, seed=0)


def best_time(function, rounds=3, clock=time.process_time):
    times = []
    for _ in range(rounds):
        start = clock()
        function()
        times.append(clock() - start)
    return min(times)


def ns(seconds, data, sweeps):
    return seconds * 1e9 / (data.n * data.teacher.W.size * sweeps)


def whole_run(benchmark, model, data, sweeps, **options):
    """The rate of a whole call, with its set-up, refreshes, trace and diagnostics, and the acceptance."""
    arguments = {"sweeps": sweeps, "init": "teacher", "swaps": 0, "seed": 1} | options
    post = benchmark.pedantic(ewnn.metropolis, (model, data), arguments, rounds=2)
    return ns(benchmark.stats["min"], data, sweeps), post.trace.acceptance.mean()


def baseline(model, data, start, swaps=0):
    plain, sampler = PlainSampler(model, data, start), Metropolis(Outer(model, data), swaps)
    plan = sampler.plan(start.v, np.random.default_rng(0))
    return best_time(lambda: plain.follow(plan, BASELINE_VISITS)) * 1e9 / (data.n * 4 * BASELINE_VISITS)


@numba.njit(fastmath={"contract"}, nogil=True)
def _multiply_add(x, rounds):
    for _ in range(rounds):
        for m in range(x.size):
            value = x[m]
            for _ in range(6):
                value = value * value + np.float32(0.2)
            x[m] = value


@pytest.fixture(scope="module")
def multiply_add_ns():
    """The time of one float32 multiply-add when the vector units do nothing else."""
    x = np.zeros(2048, np.float32)
    return best_time(lambda: _multiply_add(x, 50_000)) * 1e9 / (6 * x.size * 50_000)


@cpu_time
@pytest.mark.parametrize("alpha", [1, 2])
@pytest.mark.parametrize("activation", NOISE)
def test_flips_from_the_teacher(benchmark, report, multiply_add_ns, activation, alpha):
    model, data = problem(activation, 150, alpha)
    plain = baseline(model, data, data.teacher)
    rate, acceptance = whole_run(benchmark, model, data, SWEEPS[activation])
    plain = min(plain, baseline(model, data, data.teacher))  # before and after, in case the machine drifts
    # Two units that multiply and two that add: at best, twice as many instructions as multiply-adds alone.
    limit = INSTRUCTIONS[activation] / 4 * multiply_add_ns / 2
    report(
        f"{activation:5} alpha {alpha}: {rate:.3f} ns, plain {plain:.2f} ns, {plain / rate:.0f} times; "
        f"vector limit of a pass {limit:.3f} ns; acceptance {acceptance:.2%}"
    )
    assert plain / rate > 15  # a loop that has stopped vectorising falls below 8


@cpu_time
@pytest.mark.parametrize(
    "activation, alpha, swaps", [("he23", 0.3, 0), ("relu", 0.3, 0), ("relu", 1, 0.8), ("elu", 1, 0.8)]
)
def test_in_the_universal_phase(benchmark, report, activation, alpha, swaps):
    model, data = problem(activation, 150, alpha)
    start = ewnn.metropolis(model, data, sweeps=10, swaps=swaps, seed=0).networks[0]
    rate, acceptance = whole_run(
        benchmark, model, data, BLOCK // 2 if activation == "elu" else BLOCK, init=start, swaps=swaps
    )
    plain = baseline(model, data, start, swaps)
    report(
        f"{activation:5} alpha {alpha}, swaps {swaps}, random start: {rate:.3f} ns, plain {plain:.2f} ns, "
        f"{plain / rate:.0f} times; acceptance {acceptance:.2%}"
    )
    assert plain / rate > 8


def test_two_chains_on_two_cores(benchmark, report):
    model, data = problem("he23", 150, 1)
    two, _ = whole_run(benchmark, model, data, 2 * BLOCK, chains=2, workers=2)
    one = best_time(
        lambda: ewnn.metropolis(model, data, sweeps=2 * BLOCK, init="teacher", seed=1), 2, time.perf_counter
    )
    speedup = 2 * ns(one, data, 2 * BLOCK) / two

    def arithmetic(threads):
        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(lambda _: _multiply_add(np.zeros(2048, np.float32), 500_000), range(threads)))

    alone, together = (best_time(partial(arithmetic, threads), 2, time.perf_counter) for threads in (1, 2))
    report(
        f"two chains on two cores: {speedup:.2f} times the work of one; "
        f"bare arithmetic gains {2 * alone / together:.2f}"
    )
    assert speedup > 0.7 * 2 * alone / together


@cpu_time
def test_ten_times_the_work(benchmark, report):
    def sweeper(d):
        model, data = problem("he23", d, 1)
        steps = filter(
            None,
            Metropolis(Outer(model, data), 0).sweeps(State(data.teacher, 0, {}), np.random.default_rng(1)),
        )
        next(steps)
        return data, lambda: list(itertools.islice(steps, 2))

    (small, few), (large, many) = sweeper(150), sweeper(268)
    benchmark.pedantic(many, rounds=3)
    before, after = ns(best_time(few), small, 2), ns(benchmark.stats["min"], large, 2)
    report(f"he23 sweeps alone: {before:.3f} ns at d = 150, {after:.3f} ns at d = 268 (ten times n k d)")
    assert after < 1.5 * before


def test_memory(benchmark, report):
    model, data = problem("relu", 150, 2)
    tracemalloc.start()
    benchmark.pedantic(ewnn.metropolis, (model, data), {"sweeps": 2})
    peak = tracemalloc.get_traced_memory()[1] + data.X.nbytes
    tracemalloc.stop()
    ratio = peak / (4 * data.n * (150 + 75))
    report(f"peak memory, X included: {peak / 1e6:.0f} MB, {ratio:.2f} times X and pre-activations")
    assert ratio <= 2


def test_ctrl_c(benchmark, report):
    model, data = problem("elu", 268, 1)

    def interrupted():
        threading.Timer(1.5, signal.raise_signal, [signal.SIGINT]).start()
        with pytest.raises(KeyboardInterrupt):
            ewnn.metropolis(model, data, chains=2)

    benchmark.pedantic(interrupted)
    delay = benchmark.stats["min"] - 1.5
    report(f"Ctrl-C at d = 268, within a sweep: {delay:.2f} s")
    assert delay < 1
