import pickle

import numpy as np
import pytest
from scipy.integrate import quad
from scipy.special import factorial
from scipy.stats import multivariate_normal, norm

from ewnn import Activation
from tests import names

X = np.array([-1, -0.97, -0.5, 0, 1e-3, 0.5, 0.9, 0.91, 0.999, 1])


def mean(function):
    return quad(lambda z: function(z) * np.exp(-z * z / 2) / np.sqrt(2 * np.pi), -12, 12, points=[0])[0]


def test_table_1():
    relu, elu = Activation.named("ReLU"), Activation.named("elu")
    c = 1 / np.sqrt(2 * np.pi)
    assert [*relu.hermite(4), relu.nu] == pytest.approx([c, 0.5, c, 0, -c, 0.5], abs=1e-14)
    expected = [0.16052, 0.76158, 0.26158, -0.13736, -0.13736, 0.64494]
    assert [*elu.hermite(4), elu.nu] == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("name", names.ACTIVATIONS)
def test_named_activations_against_quadrature(name):
    sigma = Activation.named(name)
    assert sigma.mu2 == pytest.approx(mean(lambda z: (z * z - 1) * sigma(z)), abs=1e-10)
    assert sigma.kernel(1.0) == pytest.approx(mean(lambda z: sigma(z) ** 2) - mean(sigma) ** 2, abs=1e-10)
    assert sigma.kernel(-1.0) == pytest.approx(mean(lambda z: sigma(z) * sigma(-z)) - sigma.mu0**2, abs=1e-10)
    slope = mean(lambda z: sigma.derivative(z) ** 2) - sigma.mu1**2 - sigma.mu2**2
    assert sigma.g_prime(1.0) == pytest.approx(slope, abs=1e-10)
    assert sigma.g_gap(1e-200) == pytest.approx(1e-200 * sigma.g_prime(1.0), rel=1e-12, abs=0)
    z = np.ones(3, dtype=np.float32)
    assert sigma(z).dtype == sigma.derivative(z).dtype == np.float32
    assert pickle.loads(pickle.dumps(sigma.centred())) == sigma.centred()


def test_closed_form_kernels():
    relu = (np.sqrt(1 - X**2) + X * (np.pi - np.arccos(X)) - 1) / (2 * np.pi)
    assert Activation.named("relu").kernel(X) == pytest.approx(relu, abs=1e-13)
    assert Activation.named("erf").kernel(X) == pytest.approx(2 / np.pi * np.arcsin(2 * X / 3), abs=1e-13)
    assert Activation(np.sign).kernel(X) == pytest.approx(2 / np.pi * np.arcsin(X), abs=1e-10)
    assert Activation(np.exp).kernel(X) == pytest.approx(np.e * np.expm1(X), abs=1e-12)


def test_g_does_not_cancel_at_small_x():
    relu = Activation.named("relu")
    assert relu.g(1e-8) == pytest.approx(relu.hermite(4)[4] ** 2 / 24 * 1e-32, rel=1e-12, abs=0)


def test_a_jump_and_kinks_are_found_wherever_they_are():
    step, x = Activation(lambda z: z > 0.37), 0.95
    both = multivariate_normal(cov=[[1, x], [x, 1]]).cdf([-0.37, -0.37])
    assert step.kernel(x) + step.mu0**2 == pytest.approx(both, abs=1e-9)
    assert step.g_prime(1.0) == np.inf
    assert step.g_gap(1e-40) == pytest.approx(norm.pdf(0.37) * 1e-20 / np.sqrt(np.pi), rel=1e-8, abs=0)
    clipped = Activation(lambda z: np.clip(z, -0.3, 1.1))
    inside = norm.cdf(1.1) - norm.cdf(-0.3)
    assert clipped.mu1 == pytest.approx(inside, abs=1e-12)
    assert clipped.g_prime(1.0) == pytest.approx(inside - inside**2 - clipped.mu2**2, abs=1e-9)


@pytest.mark.filterwarnings("error")
def test_a_small_jump_takes_over_close_to_one():
    jump, distance = 1e-4, np.geomspace(1e-12, 1e-8, 5)
    sigma = Activation(lambda z: z**3 + jump * np.sign(z))
    smooth = sigma.hermite(3)[3] ** 2 / 2 - jump**2 / np.pi  # the slope at 1, but for the arcsine's
    from_jump = jump**2 * 4 / np.pi * np.arcsin(np.sqrt(distance / 2))
    assert sigma.g_gap(distance) == pytest.approx(smooth * distance + from_jump, rel=1e-6, abs=0)


@pytest.mark.filterwarnings("error")
def test_higher_orders_that_are_nearly_lost_in_rounding():
    faint, relu = Activation(lambda z: z * z + 1e-6 * np.maximum(z, 0)), Activation.named("relu")
    assert faint.g(X) == pytest.approx(1e-12 * relu.g(X), rel=1e-6, abs=1e-30)


def test_symmetries_give_exact_zeros():
    square, odd = Activation(lambda z: z**2), Activation(np.arctan)
    assert (square.mu1, square.g1, square.parity) == (0, 0, 1)
    assert (odd.mu0, odd.mu2, odd.parity) == (0, 0, -1)


def test_hermite_coefficients_round_trip():
    mu = np.array([0.3, 1, np.sqrt(2), 1])
    sigma = Activation.from_hermite(mu)
    assert Activation(sigma).hermite(5) == pytest.approx([*mu, 0, 0], abs=1e-12)
    assert sigma.nu == pytest.approx(mu**2 @ (1 / factorial(np.arange(4))))


@pytest.mark.parametrize("sigma", ["relu", [1, 1, 1], np.cos])
def test_centring_removes_the_mean_alone(sigma):
    sigma = Activation.named(sigma)
    centred = sigma.centred()
    assert centred.mu0 == 0 and centred(X) == pytest.approx(sigma(X) - sigma.mu0)
    assert centred.kernel(X) == pytest.approx(sigma.kernel(X), abs=1e-12)
    assert centred.derivative(X) == pytest.approx(sigma.derivative(X))
    assert centred == sigma.centred() != sigma
    assert pickle.loads(pickle.dumps(centred))(X).tolist() == centred(X).tolist()


@pytest.mark.parametrize(
    ("function", "derivative"),
    [
        (lambda z: np.maximum(z, 0), lambda z: z >= 0),
        (lambda z: np.clip(z, -0.3, 1.0137), lambda z: (z > -0.3) & (z < 1.0137)),
        (np.floor, np.zeros_like),
        (np.cbrt, lambda z: np.abs(z) ** (-2 / 3) / 3),
        (np.exp, np.exp),
        (lambda z: np.sin(50 * z), lambda z: 50 * np.cos(50 * z)),
        (np.tanh, lambda z: 1 - np.tanh(z.astype(np.float32)) ** 2),
    ],
)
def test_a_right_derivative_is_used(function, derivative):
    z = np.array([-0.4, 0.7])
    assert Activation(function, derivative=derivative).derivative(z).tolist() == derivative(z).tolist()


@pytest.mark.parametrize(
    ("function", "derivative"),
    [
        (np.tanh, lambda z: 1 - np.tanh(z)),
        (lambda z: np.maximum(z, 0.01 * z), lambda z: z > 0),
        (lambda z: np.clip(z, 0, 6), lambda z: z > 0),
        (lambda z: z + np.clip(z, 0.51, 0.54), np.ones_like),  # wrong only on one short piece
        (np.sign, lambda z: np.abs(z) < 1),
    ],
)
def test_a_derivative_that_is_not_the_slope_is_refused(function, derivative):
    with pytest.raises(ValueError, match="is not its slope"):
        Activation(function, derivative=derivative)


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        ("rleu", "did you mean 'relu'"),
        (3, "unknown activation 3"),
        (np.log, "NaN"),
        (lambda z: np.exp(z * z / 4), "infinite variance"),
        (lambda z: 1 / (z - 0.3), "infinite variance"),
        (lambda z: np.abs(z - 0.3) ** -0.6, "infinite variance"),
        (lambda z: max(z, 0), "NumPy array"),
        (lambda z: 1.0, "one real number for each input"),
        (np.ones_like, "constant"),
        ([1, np.nan], "finite"),
    ],
)
def test_bad_activations(value, cause):
    with pytest.raises(ValueError, match=cause):
        Activation.named(value)
