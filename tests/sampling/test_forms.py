"""The float32 forms agree with the ingredients that they stand for."""

import numba
import numpy as np
import pytest

import ewnn
from ewnn.model.functions import FUNCTIONS, POLYNOMIALS
from ewnn.sampling.forms import compiled_forms

FAR = [-1e4, -90, -30, 30, 90, 1e4]


@pytest.mark.parametrize("activation", [*FUNCTIONS, *POLYNOMIALS, [3, 1, -1, 0.5, 2, 0, 0]])
def test_an_activations_form(activation):
    model = ewnn.Model(activation, 1, delta=1)
    forms = compiled_forms(model.activation.centred(), model.channel)
    change = forms.change
    compiled = numba.njit(lambda p, h, e: change(p, h, e))
    h = np.append(np.linspace(-8, 8, 401), FAR).astype(np.float32)
    e = np.random.default_rng(0).standard_normal(h.size, dtype=np.float32)
    found = forms.gain * np.array([compiled(forms.parameters, *pair) for pair in zip(h, e, strict=True)])
    before, after = model.activation(h.astype(float)), model.activation(h.astype(float) + e)
    assert np.max(np.abs(found - (after - before)) / (1 + np.abs(before) + np.abs(after))) < 1e-6


@pytest.mark.parametrize("channel", ["gaussian", "sign"])
@pytest.mark.parametrize("label", [-1.0, 1.0])
def test_a_channels_form(channel, label):
    model = ewnn.Model("he2", 1, delta=0.25, channel=channel)
    forms = compiled_forms(model.activation, model.channel)
    loss = forms.loss
    compiled = numba.njit(lambda y, field, c, step: loss(y, field, c, step))
    c, step = -0.25, 3.0
    for field in np.append(np.arange(-12, 12, 1 / 16), FAR):
        lam = np.array([field, field + c * step]) * 0.5 + (label if channel == "gaussian" else 0)
        before, after = -model.channel.log_likelihood(label, lam)
        found = compiled(*np.float32([label, field, c, step])) * c**2 / 2
        assert found == pytest.approx(after - before, abs=1e-6 * (1 + before + after))


def test_other_ingredients_have_no_form():
    model = ewnn.Model("relu", 1, delta=1)
    lookalike = ewnn.Activation(np.sin, name="relu")
    assert compiled_forms(lookalike, model.channel) is None
    assert compiled_forms(ewnn.Activation.from_hermite([0, 1, 1e-20]), model.channel) is None
