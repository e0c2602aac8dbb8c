"""The explorer's curves for a typed activation, and for the sign channel."""

import json

import numpy as np
import pytest
from scipy.special import ndtr

import ewnn
from ewnn import widgets
from ewnn.widgets._computed import curve
from ewnn.widgets._expression import activation

Z = np.linspace(-3, 3, 14)
GRID = [0.5, 1, 2, 4]


def request(**changes):
    model = {"activation": "typed", "expression": "", "prior": "rademacher", "readout": "ones"}
    model |= {"gamma": 0.5, "delta": 0.1, "channel": "gaussian"}
    return json.dumps({"model": model | changes, "theory": "auto", "grid": GRID})


@pytest.mark.parametrize(
    ("expression", "values"),
    [
        ("z^2 − 1/2*z", Z**2 - Z / 2),
        (" np.maximum(z, 0)", np.maximum(Z, 0)),
        ("where(z > 0, z, exp(z) - 1)", np.where(Z > 0, Z, np.expm1(Z))),
        ("gelu(z) + sin(pi*z)", Z * ndtr(Z) + np.sin(np.pi * Z)),
        ("z > 0", Z > 0),
        ("z if z > 0 else 0.1*z", np.maximum(Z, Z / 10)),
    ],
)
def test_an_expression_means_what_it_says(expression, values):
    assert activation(expression)(Z) == pytest.approx(values.astype(float))


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        ("x**2", "unknown name x"),
        ("2z", "not an expression in z"),
        ("z.__class__", "only numbers"),
        ("[z for z in z]", "only numbers"),
        ("'z'", "real numbers"),
        ("9**9**9**9*z", "cannot be computed"),
        ("max(z)", "cannot be computed"),
        ("tanh", "cannot be computed"),
        ("log(z)", "log"),
        ("3 + 0*z", "constant"),
        ("z+" * 150 + "z", "at most"),
    ],
)
def test_a_bad_expression_is_refused_with_its_cause(expression, cause):
    assert cause in json.loads(curve(request(expression=expression)))["refusal"]


def test_a_typed_relu_has_the_curve_of_the_named_one():
    answer = json.loads(curve(request(expression="max(z, 0)")))
    model = ewnn.Model("relu", 0.5, delta=0.1)
    assert answer["alpha_sp"] == pytest.approx(ewnn.transition(model), rel=1e-5)
    on_grid = np.isin(answer["alpha"], GRID)
    assert np.array(answer["equilibrium"]["V"])[on_grid] == pytest.approx(
        ewnn.solve(model, GRID).mmse, rel=1e-5
    )


def test_a_kernel_answers_for_the_users_own_activation(monkeypatch):
    plot, sent = widgets.explorer(activation=np.cos).plot, []
    monkeypatch.setattr(plot, "send", sent.append)
    plot._handle_custom_msg({"request": request(activation="your cos", channel="sign")}, [])
    answer = json.loads(sent[0]["answer"])
    model = ewnn.Model(ewnn.Activation(np.cos).centred(), 0.5, delta=0.1, channel="sign")
    assert answer["centred"]
    assert answer["equilibrium"]["V"] == pytest.approx(ewnn.solve(model, answer["alpha"]).mmse)
