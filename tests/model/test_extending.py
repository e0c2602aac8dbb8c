"""The manual's page on one's own ingredients prints the right values."""

import re
from pathlib import Path

import numpy as np
import pytest
from scipy.integrate import quad
from scipy.special import expit
from scipy.stats import norm

import ewnn

PAGE = Path(__file__).parents[2] / "book/reference/extending.md"
# Hard tanh: E z σ, E (z³ - 3z) σ, and the variance that is left beyond the first order.
MU1, MU3 = 2 * norm.cdf(1) - 1, -2 * norm.pdf(1)
G1 = 1 - 2 * norm.pdf(1) - MU1**2


@pytest.fixture(scope="module")
def page():
    """The names that the page's examples define, and the arguments of each `print` in order."""
    printed = []
    names = {"print": lambda *values: printed.append(values), "printed": printed}
    exec("\n".join(re.findall(r"```python\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.DOTALL)), names)
    return names


def test_the_activation(page):
    mu, alpha_sp = page["printed"][0]
    assert mu == pytest.approx([0, MU1, 0, MU3], abs=1e-12)
    before, after = ewnn.solve(page["model"], [0.999 * alpha_sp, 1.001 * alpha_sp]).mmse
    assert before == pytest.approx(G1) and after < G1 / 2


def test_unequal_read_outs_leave_the_small_units_unlearnt(page):
    assert page["printed"][1] == ("unified", pytest.approx(G1 / 10, rel=1e-3))


def test_laplace_noise_adds_its_variance(page):
    """Its Fisher information is above that of normal noise of the same variance, and below 9."""
    (error,) = page["printed"][2]
    least, most = (ewnn.solve(ewnn.Model("relu", 0.5, delta=delta), 1.0).mmse for delta in (1 / 9, 2 / 9))
    assert least < error - 2 / 9 < most


def test_the_logistic_classifier_errs_where_the_label_opposes_its_estimate(page):
    V = ewnn.solve(page["classifier"], 1.0).mmse
    q_K = page["classifier"].r_K - V

    def wrong(lam):
        estimate_is_positive = norm.cdf(lam * np.sqrt(q_K / (V * (q_K + V))))
        return 2 * norm.pdf(lam, scale=np.sqrt(q_K + V)) * estimate_is_positive * expit(-4 * lam)

    assert page["printed"][3] == (pytest.approx(quad(wrong, -9, 9)[0]),)


def test_the_absolute_loss_is_that_of_a_normal_error(page):
    assert page["printed"][4] == (pytest.approx(np.sqrt(2 / np.pi * (0.1 + G1))),)
