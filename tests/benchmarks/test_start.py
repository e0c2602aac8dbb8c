"""A new process, beside one that only imports NumPy and SciPy's special functions."""

import os
import statistics
import subprocess
import sys
import tempfile
import time

import pytest

BASELINE = ["-c", "import numpy, scipy.special"]
CURVE = [
    "-c",
    "import ewnn; m = ewnn.Model('relu', 0.5, delta=0.1); ewnn.solve(m, range(201)); ewnn.transition(m)",
]


def seconds(arguments, *, cold=False):
    with tempfile.TemporaryDirectory() as empty:
        environment = os.environ | ({"NUMBA_CACHE_DIR": empty} if cold else {})
        start = time.perf_counter()
        subprocess.run([sys.executable, *arguments], env=environment, check=True, stdout=subprocess.DEVNULL)
        return time.perf_counter() - start


@pytest.mark.parametrize(
    ("what", "arguments", "cold", "most"),
    [
        ("ewnn --help", ["-m", "ewnn", "--help"], False, 1.2),
        ("the first curve after an install", CURVE, True, 20),
        ("the first curve, with numba's cache", CURVE, False, 8),
    ],
)
def test_start(benchmark, report, what, arguments, cold, most):
    def in_turns():
        return [(seconds(arguments, cold=cold), seconds(BASELINE)) for _ in range(5)]

    ours, baseline = map(statistics.median, zip(*benchmark.pedantic(in_turns), strict=True))
    report(f"{what}: {ours:.2f} s, {ours / baseline:.1f} times the {baseline:.2f} s of the baseline")
    assert ours < most * baseline
