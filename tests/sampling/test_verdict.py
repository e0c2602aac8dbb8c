"""The verdict passes good chains, tells short ones from stuck ones, and its advice works."""

import numpy as np
import pytest

import ewnn
from ewnn.sampling.chain import COLUMNS
from ewnn.sampling.diagnostics import MIN_MIXING, Run, diagnose

RELU = ewnn.Model("relu", 0.5, delta=0.1)
HE23 = ewnn.Model("he23", 0.5, delta=1.25)


def blind(data):
    return ewnn.Data(data.X, data.y)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("prepare", [lambda data: data, blind], ids=["with a teacher", "without"])
@pytest.mark.parametrize("model", [RELU, HE23], ids=["relu", "he23"])
def test_the_default_chain_passes_on_an_easy_problem(model, prepare):
    diagnostics = ewnn.metropolis(model, prepare(ewnn.generate(model, 20, 0.25, seed=0)), seed=1).diagnostics
    assert diagnostics.passed and diagnostics.verdict == "passed" and diagnostics.sweeps_needed is None


@pytest.mark.parametrize(("alpha", "sweeps"), [(0.25, 5), (0.7, 32)])
def test_a_short_run_says_how_many_sweeps_would_do_and_they_do(alpha, sweeps):
    data = ewnn.generate(RELU, 20, alpha, seed=0)
    with pytest.warns(ewnn.ConvergenceWarning, match=r"\(too short\).*about \d+ sweeps would do"):
        needed = ewnn.metropolis(RELU, data, sweeps=sweeps, seed=1).diagnostics.sweeps_needed
    assert ewnn.metropolis(RELU, data, sweeps=needed, seed=1).diagnostics.passed


def test_a_glass_is_stuck():
    model = RELU.replace(delta=0.01)
    with pytest.warns(ewnn.ConvergenceWarning, match=r"\(stuck\).*more sweeps will not help.*GampRie"):
        post = ewnn.metropolis(model, ewnn.generate(model, 24, 1, seed=0), seed=1)
    assert not post.diagnostics.passed and post.diagnostics.sweeps_needed is None


def test_a_chain_that_rests_at_the_teacher_passes_only_above_the_transition(sample):
    model = RELU.replace(delta=1e-3)
    below, above = (ewnn.generate(model, 20, alpha, seed=0) for alpha in (0.1, 2))
    assert "stay by their start" in sample(model, below, init="teacher", seed=1).diagnostics.problems[0]
    assert sample(model, above, init="teacher", seed=1).diagnostics.passed
    # Without the teacher or a second start, the same chain looks like any frozen one.
    assert sample(model, blind(above), init=above.teacher, seed=1).diagnostics.verdict == "unconfirmed"


def test_independent_samples_of_the_wrong_phase_are_stuck():
    """With no orders 1 and 2, the universal state is the prior itself."""
    model, rng = HE23.replace(activation="he3"), np.random.default_rng(0)
    samples = [[ewnn.generate(model, 24, 0, seed=rng).teacher for _ in range(12)]]
    rows = 1 + 0.01 * rng.standard_normal((1, 100, len(COLUMNS)))
    for alpha, verdict in [(0.3, "passed"), (2, "stuck")]:
        run = Run(
            model,
            ewnn.generate(model, 24, alpha, seed=0),
            rows,
            50,
            samples,
            b=0.0,
            from_prior=True,
            samples_v=False,
        )
        assert diagnose(run).verdict == verdict


def test_chains_that_mix_under_the_wrong_noise_blame_the_model(sample):
    post = sample(RELU.replace(delta=2), ewnn.generate(RELU, 20, 1, seed=0), seed=1)
    assert post.diagnostics.verdict == "stuck" and "Check that the model" in post.diagnostics.problems[-1]


def test_frozen_readouts_are_stuck_however_well_the_weights_mix(sample):
    model = RELU.replace(readout="rademacher")
    post = sample(model, blind(ewnn.generate(model, 30, 0.3, seed=0)), sample_readout=True, seed=1)
    assert (
        post.diagnostics.mixing > MIN_MIXING and post.diagnostics.problems[0] == "the read-outs have frozen"
    )
