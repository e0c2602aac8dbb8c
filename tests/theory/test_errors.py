import numpy as np
import pytest

import ewnn

GAUSSIAN = ewnn.Model("he23", 0.5, delta=0.1)
SIGN = GAUSSIAN.replace(channel="sign")
LAPLACE = GAUSSIAN.replace(channel=lambda y, lam: 1.5 * np.exp(-3 * np.abs(y - lam)))
V = np.array([0, 1e-4, 0.4])


@pytest.mark.parametrize("model", [GAUSSIAN, SIGN, LAPLACE], ids=lambda model: model.channel.name)
def test_the_square_loss_in_8_gives_9(model):
    by_8 = ewnn.generalisation_error(model, V, loss=lambda y, y_hat: (y - y_hat) ** 2)
    assert by_8 == pytest.approx(ewnn.generalisation_error(model, V), rel=1e-7)


def test_a_loss_with_a_kink():
    absolute = ewnn.generalisation_error(GAUSSIAN, V, loss=lambda y, y_hat: np.abs(y - y_hat))
    assert absolute == pytest.approx(np.sqrt(2 / np.pi * (V + 0.1)), rel=1e-8)


def test_a_prediction_function_that_is_not_the_best():
    halved = ewnn.generalisation_error(GAUSSIAN, V, prediction=lambda lam: lam / 2)
    assert halved == pytest.approx(0.1 + V + (GAUSSIAN.r_K - V) / 4, rel=1e-8)


@pytest.mark.parametrize("model", [SIGN, SIGN.replace(delta=0)])
def test_the_classification_error_is_8_with_the_0_1_loss(model):
    by_8 = ewnn.generalisation_error(model, V[1:], loss=lambda y, y_hat: y * y_hat <= 0, prediction=np.sign)
    closed = np.arccos(np.sqrt((model.r_K - V[1:]) / (model.r_K + model.delta))) / np.pi
    assert by_8 == pytest.approx(closed, rel=1e-7)
    assert ewnn.classification_error(model, V[1:]) == pytest.approx(closed)


def test_the_linear_regime_solves_117_and_meets_the_quadratic_one():
    model = ewnn.Model("relu", 0.5, delta=0.1)
    sigma, s = model.activation, ewnn.linear_regime(model, [0, 0.5, 4, 1e12])
    delta1 = (0.1 + sigma.nu - sigma.mu0**2 - sigma.mu1**2) / sigma.mu1**2
    assert s.q1_hat == pytest.approx(s.alpha1 / (1 + delta1 - s.q1))
    assert s.q1 == pytest.approx(s.q1_hat / (1 + s.q1_hat))
    assert s.mmse[-1] == pytest.approx(ewnn.solve(model, 0).mmse)
    exact = ewnn.linear_regime(ewnn.Model("linear", 0.5, delta=0), [0.25, 2])
    assert exact.mmse == pytest.approx([0.75, 0])


def test_undefined_errors_are_refused():
    with pytest.raises(ValueError, match="continuous labels"):
        ewnn.classification_error(GAUSSIAN, 0.1)
    with pytest.raises(ValueError, match="mmse must be"):
        ewnn.generalisation_error(GAUSSIAN, 10)
    with pytest.raises(ValueError, match="loss returns NaN"):
        ewnn.generalisation_error(GAUSSIAN, 0.1, loss=lambda y, y_hat: y * np.nan)
