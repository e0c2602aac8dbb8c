"""A prior's tables against the book's formulas, written out plainly."""

import numpy as np
import pytest

import ewnn
from ewnn._numerics.quadrature import normal_panels


@pytest.mark.parametrize("prior", ["rademacher", "ternary", {-0.5: 0.8, 2: 0.2}], ids=str)
@pytest.mark.parametrize("snr", [0.01, 1, 6])
def test_a_priors_tables_are_the_plain_scalar_channel(prior, snr):
    prior = ewnn.Prior.named(prior)
    w, p = prior.values, prior.probabilities
    xi, weights = normal_panels(np.arange(-8, 8, 0.5))
    y = np.sqrt(snr) * w[:, None] + xi  # a row for each value of the teacher's weight
    tilt = np.exp(np.sqrt(snr) * w * y[..., None] - snr * w**2 / 2)
    likelihood_ratio = tilt @ p  # (95)
    posterior_mean = (w * tilt) @ p / likelihood_ratio  # (101)
    assert prior.psi(snr) == pytest.approx(p @ np.log(likelihood_ratio) @ weights, abs=1e-10)  # (99)
    assert prior.overlap(snr) == pytest.approx((p * w) @ posterior_mean @ weights, abs=1e-10)
