import numpy as np
import pytest
from scipy.integrate import quad
from scipy.stats import norm

from ewnn import Prior, Readout

PRIORS = [*map(Prior.named, ["rademacher", "gaussian", "ternary"]), Prior([-1 / 3, 3], [0.9, 0.1])]


@pytest.mark.parametrize("prior", PRIORS, ids=str)
def test_the_overlap_is_twice_the_slope_of_psi(prior):
    snr, step = np.array([0.01, 0.7, 5, 30]), 1e-5
    assert (prior.psi(snr + step) - prior.psi(snr - step)) / step == pytest.approx(
        prior.overlap(snr), abs=1e-8
    )
    assert prior.overlap(1e-12) == pytest.approx(1e-12, rel=1e-9, abs=0)
    assert prior.information([0, np.inf]).tolist() == [0, prior.entropy]


@pytest.mark.parametrize("snr", [0.5, 20, 300, 1400])
def test_a_tiny_error_keeps_its_relative_accuracy(snr):
    # 1 - E tanh(snr + √snr ξ) = exp(-snr/2) E sech(√snr ξ), which does not cancel.
    mean = quad(lambda x: norm.pdf(x / np.sqrt(snr)) / np.cosh(x), -50, 50, epsrel=1e-12)[0] / np.sqrt(snr)
    assert Prior.named("rademacher").mmse(snr) == pytest.approx(np.exp(-snr / 2) * mean, rel=1e-10, abs=0)


@pytest.mark.parametrize(
    "law", [*PRIORS, *map(Readout.named, ["rademacher", "uniform", "gaussian"])], ids=repr
)
def test_samples_have_the_law_s_moments(law):
    draws = law.sample(np.random.default_rng(0), 40_000)
    for power in (1, 2, 4):
        error = np.std(draws**power) / 200
        assert abs(np.mean(draws**power) - law.values**power @ law.probabilities) <= 4 * error + 1e-12


def test_laws_as_people_write_them():
    assert Prior.named([1, -1]) == Prior.named({-1: 0.5, 1: 0.5}) == Prior.named("Rademacher")
    assert Prior([-1.41421356, 0, 0, 1.41421356]).entropy == pytest.approx(Prior.named("ternary").entropy)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Prior([0, 1]), "mean must be 0"),
        (lambda: Prior([-2, 2]), "second moment must be 1, not 4"),
        (lambda: Readout([2]), "second moment"),
        (lambda: Prior([-1, 1], [0.5, 0.6]), "sum to 1"),
        (lambda: Prior([-1, 1], [1]), "a probability for each"),
        (lambda: Prior([-1, 1], [1.5, -0.5]), "from 0 to 1"),
        (lambda: Readout([np.nan]), "finite"),
        (lambda: Readout([]), "list of values"),
        (lambda: Prior.named("binary"), "choose from rademacher"),
    ],
)
def test_bad_laws(make, cause):
    with pytest.raises(ValueError, match=cause):
        make()


def test_the_books_word_for_a_prior_leads_to_its_name():
    with pytest.raises(ValueError, match="called 'rademacher'"):
        Prior.named("Binary")
