"""theory="auto": each model gets the theory that is right for it, and the result says which."""

import subprocess
import sys

import numpy as np
import pytest

import ewnn
from ewnn.theory import equilibrium
from ewnn.theory.contest import Theory

RELU, HE23 = ewnn.Model("relu", 0.5, delta=0.1), ewnn.Model("he23", 0.5, delta=1.25)


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, "paper"),
        ({"prior": [1, -1], "readout": {-1: 0.3, 1: 0.7}}, "paper"),
        ({"prior": "gaussian"}, "unified"),
        ({"prior": "ternary"}, "unified"),
        ({"readout": "uniform"}, "unified"),
        ({"prior": "gaussian", "activation": "he2"}, "universal"),
        ({"prior": "gaussian", "activation": lambda z: (z + 1) ** 2, "readout": "uniform"}, "universal"),
    ],
)
def test_the_result_names_its_theory(changes, expected):
    model = RELU.replace(**changes)
    default, named = ewnn.solve(model, 2), ewnn.solve(model, 2, theory=expected)
    assert (default.theory, default.mmse) == (expected, named.mmse)
    assert default.to_frame().theory.tolist() == [expected]
    assert ewnn.transition(model) == ewnn.transition(model, theory=expected)


@pytest.mark.parametrize(
    ("model", "alpha", "default", "paper"),
    [
        (HE23.replace(readout="gaussian"), 3, "0.043", "0.0022"),
        (RELU.replace(readout="gaussian"), 3, "0.0034", "4.6e-05"),
        (RELU.replace(prior="gaussian"), 5.5, "0.012", "0.018"),
    ],
    ids=str,
)
def test_errors_outside_the_papers_setting(model, alpha, default, paper):
    assert f"{ewnn.solve(model, alpha).mmse:.2g}" == default
    assert f"{ewnn.solve(model, alpha, theory='paper').mmse:.2g}" == paper


def test_one_network_written_in_two_ways_gets_one_answer():
    padded = HE23.replace(gamma=1, readout=[0, 2**0.5])
    # What is left is the difference between the two theories of one and the same model.
    assert ewnn.solve(padded, 2).mmse == pytest.approx(ewnn.solve(HE23, 2, theory="unified").mmse, rel=1e-6)
    assert [round(ewnn.solve(model, 2).mmse, 4) for model in (HE23, padded)] == [0.0238, 0.0256]
    assert ewnn.transition(padded) == pytest.approx(ewnn.transition(HE23), rel=0.03)


def test_symmetry_forbids_gaussian_weights_an_overlap_if_the_activation_is_quadratic():
    model = HE23.replace(activation="he2", prior="gaussian")
    for phase in ("equilibrium", "informed"):
        s = ewnn.solve(model, [1, 4, 1000], phase=phase)
        assert not s.Q.any() and (s.mmse == ewnn.solve(model, s.alpha, phase="universal").mmse).all()
    assert ewnn.transition(model) == np.inf


@pytest.mark.parametrize("changes", [{"prior": "gaussian"}, {"readout": "gaussian"}], ids=str)
@pytest.mark.parametrize(
    "ask",
    [
        lambda model, **theory: ewnn.solve(model, 2, phase="specialization", **theory).qw,
        lambda model, **theory: ewnn.spinodals(model.replace(activation="he3"), **theory).max(),
        lambda model, **theory: ewnn.fixed_points(model, 2, **theory)[-1].qw,
        lambda model, **theory: ewnn.branches(model, **theory).qw.max(),
        lambda model, **theory: ewnn.potential(model, 2, 0.5, **theory),
    ],
)
def test_what_only_the_paper_has_must_be_asked_for_outside_its_setting(ask, changes):
    with pytest.raises(ValueError, match="belongs to the paper's theory.*theory='paper'"):
        ask(RELU.replace(**changes))
    assert ask(RELU.replace(**changes), theory="paper") > 0
    assert ask(RELU) == ask(RELU, theory="paper")


def test_a_new_theory_brings_its_own_transition(monkeypatch):
    own = Theory(equilibrium.THEORIES["universal"].phases, transition=lambda model: 7 * model.gamma)
    monkeypatch.setitem(equilibrium.THEORIES, "mine", own)
    assert ewnn.transition(RELU, theory="mine") == 3.5
    assert ewnn.solve(RELU, 3, theory="mine").mmse == ewnn.solve(RELU, 3, phase="universal").mmse


@pytest.mark.skipif(sys.platform != "linux", reason="it sets a limit on the address space")
def test_more_rates_than_the_memory_holds_are_refused():
    program = """
import resource, numpy as np, ewnn
resource.setrlimit(resource.RLIMIT_AS, (3 * 10**9, 3 * 10**9))
ewnn.solve(ewnn.Model("relu", 0.5, delta=0.1), np.linspace(0, 4, 10**7))
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, encoding="utf-8")
    assert "ValueError: solving for 10,000,000 values of alpha needs about" in done.stderr
