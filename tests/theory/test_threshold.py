"""The one-unit threshold, against the information that defines it."""

import numpy as np
import pytest

import ewnn
from ewnn import Model, one_unit_threshold

H = np.log(2)


@pytest.mark.parametrize(
    ("activation", "gamma", "delta", "expected"),
    [
        ("he23", 0.5, 1.25, 2.747),
        ("relu", 0.5, 0.1, 2.992),
        ("elu", 0.5, 0.1, 6.124),
        ("he23", 1, 0.5, 3.800),
        ("abs", 0.3, 0.2, 0.8702),
        ("he2", 0.5, 1.25, 12.05),
    ],
)
def test_known_values(activation, gamma, delta, expected):
    assert one_unit_threshold(Model(activation, gamma, delta=delta)) == pytest.approx(expected, rel=5e-4)


@pytest.mark.parametrize("delta", [0, 0.02, 30])
@pytest.mark.parametrize("activation", ["tanh", "he3", np.sign])
def test_without_order_2_it_has_a_closed_form(activation, delta):
    model = Model(activation, 0.4, delta=delta)
    assert one_unit_threshold(model) == pytest.approx(2 * 0.4 * H * (1 + delta / model.activation.g1))


@pytest.mark.parametrize("readout", ["ones", "rademacher"])
@pytest.mark.parametrize("seed", range(4))
def test_there_the_first_units_neither_gain_nor_lose(seed, readout):
    rng = np.random.default_rng(seed)
    gamma, delta = np.exp(rng.uniform([-2, -4], [1, 1]))
    model = Model(rng.choice(["relu", "gelu", "he23", "elu"]), gamma, delta=delta, readout=readout)

    def slope(alpha, f=1e-3):
        def information(f):
            rest = model.replace(gamma=gamma * (1 - f), delta=delta / (1 - f))
            return f * H + (1 - f) * ewnn.solve(rest, alpha, phase="universal").mutual_information

        return (information(f) - information(-f)) / (2 * f)

    alpha_1 = one_unit_threshold(model)
    assert slope(alpha_1) == pytest.approx(0, abs=1e-5)
    assert slope(1.01 * alpha_1) < 0 < slope(0.99 * alpha_1)
    assert alpha_1 > ewnn.transition(model)


def test_another_channel_enters_through_its_precision():
    model = Model("he3", 0.5, delta=0.1, channel="sign")
    assert one_unit_threshold(model) == pytest.approx(H / model.channel.precision(1.0, 1.0))


@pytest.mark.parametrize("gamma", [0.01, 100])
def test_it_reaches_the_ends_of_the_range_of_widths(gamma):
    end, near = (one_unit_threshold(Model("relu", each, delta=0.1)) / each for each in (gamma, gamma**0.999))
    assert end == pytest.approx(near, rel=0.005)


@pytest.mark.parametrize("model", [Model("linear", 0.5, delta=0.1), Model("he2", 1.5, delta=0.1)], ids=str)
def test_it_is_infinite_where_no_unit_can_be_told_alone(model):
    assert one_unit_threshold(model) == np.inf


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"prior": "gaussian"}, "binary weights"),
        ({"prior": "ternary"}, "binary weights"),
        ({"readout": "uniform"}, "read-outs of one size"),
        ({"covariance": [0.5, 1.5]}, "white inputs"),
    ],
)
def test_other_models_are_refused(changes, cause):
    with pytest.raises(ValueError, match=cause):
        one_unit_threshold(Model("relu", 0.5, delta=0.1, **changes))
