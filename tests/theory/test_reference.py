"""The solver against stored values.

solutions.csv, transitions.csv and denoising.csv, like the numbers below, come from a separate, plain solver
of the same equations, which is not part of this package. Its errors agree with the authors' published curves
(github.com/Minh-Toan/extensive-width-NN) to about 1e-9, on every universal branch and on the polynomials'
specialisation branches. Never regenerate them with ewnn.
"""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ewnn

INGREDIENTS = ["activation", "gamma", "delta", "readout", "prior", "channel"]
SOLUTIONS = pd.read_csv(Path(__file__).with_name("solutions.csv")).groupby([*INGREDIENTS, "phase"])
TRANSITIONS = pd.read_csv(Path(__file__).with_name("transitions.csv")).to_dict("records")


@pytest.mark.parametrize("key", SOLUTIONS.groups, ids=str)
def test_solutions(key):
    rows = SOLUTIONS.get_group(key)
    model = ewnn.Model(**dict(zip(INGREDIENTS, key, strict=False)))
    solution = ewnn.solve(model, rows.alpha, phase=key[-1], theory="paper")
    for field in ("mmse", "q2", "qw", "mutual_information"):
        np.testing.assert_allclose(getattr(solution, field), rows[field], rtol=0, atol=1e-7, err_msg=field)


@pytest.mark.parametrize("row", TRANSITIONS, ids=lambda row: "-".join(map(str, row.values())))
def test_transitions(row):
    model = ewnn.Model(**{key: row[key] for key in INGREDIENTS})
    alpha_sp = ewnn.transition(model, theory="paper")
    assert alpha_sp == pytest.approx(row["alpha_sp"], abs=1e-5)
    phases = ewnn.solve(model, alpha_sp * np.array([1 - 1e-7, 1 + 1e-7]), theory="paper").phase
    assert phases.tolist() == ["universal", "specialisation"]


@pytest.mark.parametrize(
    ("activation", "delta", "expected"),
    [
        ("he2", 1.25, [1.982323, 2.001148]),
        ("he3", 1.25, [1.008263]),
        ("he23", 1.25, []),
        ("relu", 0.1, [1.394640, 1.542034]),
        ("elu", 0.1, []),
    ],
)
def test_spinodals(activation, delta, expected):
    assert ewnn.spinodals(ewnn.Model(activation, 0.5, delta=delta)) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(("gamma", "expected"), [(1, 13.5), (2, 193), (5, 7.0e5)])
def test_he2_specialises_late_but_does(gamma, expected):
    assert ewnn.transition(ewnn.Model("he2", gamma, delta=1.25)) == pytest.approx(expected, rel=0.007)


def test_transitions_to_the_solution_that_lies_off_the_curve():
    noise_free = ewnn.Model("he23", 0.5, delta=0, readout="rademacher", channel="sign")
    assert ewnn.transition(noise_free) == pytest.approx(0.5744, abs=5e-5)
    assert ewnn.transition(ewnn.Model(np.sign, 0.5, delta=0.1)) == pytest.approx(0.4520, abs=5e-5)
