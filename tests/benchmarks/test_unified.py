"""A 201-point curve of a new model, in units of the paper's compiled curve for v = 1."""

import json
import subprocess
import sys
import timeit

import numpy as np
import pytest

import ewnn
from tests.benchmarks.test_solver import forget

ALPHAS = np.linspace(0, 8, 201)


def seconds(theory, **ingredients):
    """The least time of a few, with every table rebuilt each time."""

    def curve():
        return ewnn.solve(ewnn.Model(gamma=0.5, **ingredients), ALPHAS, theory=theory)

    curve()
    return min(timeit.repeat(curve, forget, number=1, repeat=5))


def seconds_without_numba(theory, **ingredients):
    program = f"from tests.benchmarks.test_unified import *; print(seconds({theory!r}, **{ingredients!r}))"
    blocked = f"import sys; sys.modules['numba'] = None; {program}"
    return json.loads(subprocess.check_output([sys.executable, "-c", blocked]))


@pytest.mark.parametrize(
    ("measure", "theory", "prior", "readout", "most"),
    [
        (seconds, "unified", "gaussian", "ones", 5),
        (seconds, "unified", "rademacher", "ones", 8),
        (seconds, "unified", "rademacher", "gaussian", 25),
        (seconds_without_numba, "paper", "rademacher", "ones", 25),
        (seconds_without_numba, "unified", "gaussian", "ones", 60),
    ],
)
@pytest.mark.parametrize(("activation", "delta"), [("he23", 1.25), ("relu", 0.1)])
def test_a_curve(benchmark, report, activation, delta, measure, theory, prior, readout, most):
    ingredients = {"activation": activation, "delta": delta}

    def turn():
        return measure(theory, **ingredients, prior=prior, readout=readout), seconds("paper", **ingredients)

    # In turns, since the machine's speed wanders.
    ours, unit = np.min(benchmark.pedantic(lambda: [turn() for _ in range(3)]), axis=0)
    report(
        f"201 points, {theory}{' without numba' * (measure is not seconds)}, {activation}, {prior} weights, "
        f"{readout} read-outs: {ours:.3f} s, or {ours / unit:.1f} times the paper's {unit:.3f} s"
    )
    assert ours < most * unit
