"""A user's function is read rightly, or refused with the reason."""

import numpy as np
import pytest

import ewnn

RELU = ewnn.Model("relu", 0.5, delta=0.1)


@pytest.mark.parametrize(
    ("function", "g1"),
    [
        (lambda z: np.round(4 * z) / 4, 1 / 192),  # the variance of a rounding error
        (lambda z: np.round(2 * z) / 2, 1 / 48),
        (lambda z: z * z + np.sin(25 * z), 0.5),
        (lambda z: np.sin(50 * z), 0.5),
    ],
)
def test_orders_beyond_any_series_are_counted(function, g1):
    assert ewnn.Activation(function).g1 == pytest.approx(g1, rel=1e-9)


def test_a_function_that_is_too_rough_for_the_theory_says_so():
    with pytest.raises(ValueError, match="bends or jumps too often"):
        ewnn.solve(RELU.replace(activation=lambda z: np.sin(300 * z)), 1)


def test_a_function_cannot_write_to_our_arrays():
    model = RELU.replace(activation=lambda z: np.maximum(z, 0, out=z))
    assert ewnn.solve(model, 1).mmse == pytest.approx(0.04050109, rel=1e-6)
    assert ewnn.transition(model) == pytest.approx(1.741732, rel=1e-6)


def test_a_likelihood_cannot_either():
    def in_place(y, lam):
        y -= lam
        return np.exp(-(y**2) / 0.2) / np.sqrt(0.2 * np.pi)

    assert ewnn.solve(RELU.replace(channel=in_place), 1).mmse == pytest.approx(0.04050109, rel=1e-6)


USES = {
    "solve": lambda model: ewnn.solve(model, 1),
    "transition": ewnn.transition,
    "generate": lambda model: ewnn.generate(model, 4, 1),
    "GampRie": ewnn.GampRie,
    "metropolis": lambda model: ewnn.metropolis(model, ewnn.generate(RELU, 4, 1)),
}


@pytest.fixture(scope="module", params=["activation", "channel"])
def changed(request):
    s = 0.5
    functions = {
        "activation": lambda z: np.where(z > 0, z, s * z),
        "channel": lambda y, lam: np.exp(-np.abs(y - lam) / s) / (2 * s),
    }
    model = RELU.replace(**{request.param: functions[request.param]})
    ewnn.solve(model, 1)  # its tables are now cached, and must not hide the change
    s = 0.2
    return model


@pytest.mark.parametrize("use", USES)
def test_a_function_that_has_changed_is_refused(changed, use):
    with pytest.raises(ValueError, match="has changed since"):
        USES[use](changed)


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (np.vectorize(lambda z: z if z > 0 else 0), "returns integers"),
        (lambda z: z - z.mean(), "each entry by itself"),
        (lambda z: z + np.random.default_rng().normal(size=z.shape), "must not be random"),
    ],
)
def test_a_function_that_depends_on_more_than_its_entry_is_refused(function, cause):
    with pytest.raises(ValueError, match=cause):
        ewnn.Activation(function)


def test_a_narrow_likelihood_is_found():
    narrow = RELU.replace(channel=lambda y, lam: np.exp(-((y - lam) ** 2) / 2e-6) / np.sqrt(2e-6 * np.pi))
    found, expected = (ewnn.solve(m, 1, phase="universal") for m in (narrow, RELU.replace(delta=1e-6)))
    assert found.mmse == pytest.approx(expected.mmse, rel=1e-7)
    assert found.mutual_information == pytest.approx(expected.mutual_information, rel=1e-6)
