"""The verdict passes good chains, tells short ones from stuck ones, and its advice works."""

import numpy as np
import pandas as pd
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


def test_a_single_sample_passes():
    model = RELU.replace(gamma=1)
    assert ewnn.metropolis(model, ewnn.generate(model, 2, 0.25, seed=0), seed=0).diagnostics.passed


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


PROBLEMS = [  # the activation, Δ, d, α and other ingredients
    ("relu", 0.1, 20, 0.2, {}),
    ("relu", 0.1, 30, 0.3, {}),
    ("relu", 0.1, 20, 0.6, {}),
    ("relu", 0.1, 24, 1, {}),
    ("relu", 0.1, 24, 1.5, {}),
    ("relu", 0.1, 24, 3, {}),
    ("relu", 0.1, 12, 3, {}),
    ("relu", 0.5, 20, 1, {}),
    ("relu", 0.5, 24, 3, {}),
    ("relu", 0.01, 20, 0.2, {}),
    ("relu", 0.01, 20, 1, {}),
    ("elu", 0.1, 24, 0.5, {}),
    ("elu", 0.1, 20, 1, {}),
    ("elu", 0.1, 20, 3, {}),
    ("he23", 1.25, 24, 0.3, {}),
    ("he23", 1.25, 24, 0.8, {}),
    ("he23", 1.25, 24, 2, {}),
    ("he23", 1.25, 16, 3, {}),
    ("he2", 1.25, 20, 0.5, {}),
    ("he2", 0.1, 16, 0.3, {}),
    ("he3", 1.25, 24, 0.3, {}),
    ("he3", 1.25, 24, 1.2, {}),
    ("tanh", 0.1, 20, 1, {}),
    ("relu", 0.1, 20, 0.5, {"readout": "rademacher"}),
    ("relu", 0.1, 20, 0.5, {"readout": "gaussian"}),
    ("relu", 0.1, 20, 0.5, {"prior": "ternary"}),
    ("he23", 0.1, 20, 0.5, {"channel": "sign"}),
    ("he23", 0.1, 16, 3, {"channel": "sign"}),
    ("relu", 0.1, 20, 1, {"prior": "gaussian"}),
    ("relu", 0.1, 16, 5, {"prior": "gaussian"}),
    ("relu", 0.01, 16, 2, {"prior": "gaussian"}),
    ("he23", 1.25, 20, 1, {"prior": "gaussian"}),
    ("he23", 1.25, 16, 5, {"prior": "gaussian"}),
    ("elu", 0.1, 16, 2, {"prior": "gaussian"}),
    ("he3", 0.1, 16, 2, {"prior": "gaussian"}),
    ("relu", 0.1, 16, 2, {"readout": "gaussian", "prior": "gaussian"}),
]


@pytest.mark.validate
@pytest.mark.filterwarnings("ignore::ewnn.ConvergenceWarning")
def test_the_verdict_on_default_runs_of_ordinary_problems():
    rows = []
    for seed, (activation, delta, d, alpha, others) in enumerate(PROBLEMS, 300):
        model = ewnn.Model(activation, 0.5, delta=delta, **others)
        data = ewnn.generate(model, d, alpha, seed=seed)
        run, long = (ewnn.metropolis, 1600) if model.prior.discrete else (ewnn.hmc, 200)
        informed = run(model, data, init="teacher", sweeps=long, seed=5)
        is_trapped = "stay by their start" in str(informed.diagnostics.problems)
        optimum = ewnn.solve(model, alpha).mmse if is_trapped else informed.mmse(estimator="gibbs")
        optimum += 0.02 * min(delta, model.r_K)  # errors far below the noise are all as good

        post = run(model, data, seed=1)
        rows.append(("default", post.mmse() / optimum, post.diagnostics.verdict))
        if needed := post.diagnostics.sweeps_needed:
            post = run(model, data, sweeps=needed, seed=1)
            rows.append(("as advised", post.mmse() / optimum, post.diagnostics.verdict))
    runs = pd.DataFrame(rows, columns=["length", "excess", "verdict"])
    print(pd.crosstab([runs.length, pd.cut(runs.excess, [-1, 1.5, 2, np.inf])], runs.verdict))
    passed = runs.verdict == "passed"
    assert runs.excess[passed].max() < 2
    assert passed[(runs.length == "default") & (runs.excess < 1.5)].mean() > 0.5
    assert passed[runs.length == "as advised"].mean() > 0.5
