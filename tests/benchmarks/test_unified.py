"""A learning curve of the unified theory, with every table rebuilt, beside the paper's theory."""

import timeit

import numpy as np
import pytest

import ewnn
from tests.benchmarks.test_solver import forget

ALPHAS = np.linspace(0, 8, 201)


@pytest.mark.parametrize(("readout", "most"), [("ones", 50), ("gaussian", 150)])
@pytest.mark.parametrize("prior", ["gaussian", "rademacher"])
@pytest.mark.parametrize(("activation", "delta"), [("he23", 1.25), ("relu", 0.1)])
def test_a_curve(benchmark, report, activation, delta, prior, readout, most):
    def curve(theory):
        model = ewnn.Model(activation, 0.5, delta=delta, prior=prior, readout=readout)
        return ewnn.solve(model, ALPHAS, theory=theory)

    benchmark.pedantic(curve, ("unified",), setup=forget, rounds=3)
    paper = min(timeit.repeat(lambda: curve("paper"), forget, number=1, repeat=3))
    report(
        f"201 points, unified, {activation}, {prior} weights, {readout} read-outs: "
        f"{benchmark.stats['median']:.2f} s; the paper's theory {paper:.2f} s"
    )
    assert benchmark.stats["median"] < most * paper
