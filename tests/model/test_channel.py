"""The closed forms and the quadratures for users' likelihoods check each other."""

import numpy as np
import pytest
from scipy.integrate import quad
from scipy.special import ndtr
from scipy.stats import norm

import ewnn
from ewnn._numerics.channel_tables import ChannelTables
from ewnn.model import Channel, GaussianChannel, SignChannel

R_K, V = 1.2, np.array([1e-6, 0.1, 0.9, 1.2])


def normal(y, lam):
    return np.exp(-((y - lam) ** 2) / 0.2) / np.sqrt(0.2 * np.pi)


TWINS = {
    "gaussian": (Channel(normal), GaussianChannel(0.1)),
    "probit": (Channel(lambda y, lam: ndtr(y * lam / np.sqrt(0.1)), labels=[-1, 1]), SignChannel(0.1)),
    "threshold": (Channel(lambda y, lam: (lam >= 0) == (y > 0), labels=[-1, 1]), SignChannel(0)),
}
LAPLACE = Channel(lambda y, lam: 1.5 * np.exp(-3 * np.abs(y - lam)))
DOUBLED = Channel(lambda y, lam: normal(y / 2, lam) / 2)  # y = 2(λ + noise): continuous, and not additive


@pytest.mark.parametrize("name", TWINS)
def test_a_likelihood_gives_what_its_closed_form_does(name):
    own, built_in = TWINS[name]
    assert (own.additive, own.noiseless) == (built_in.additive, built_in.noiseless)
    for method in ("precision", "information", "psi", "error"):
        assert getattr(own, method)(V, R_K) == pytest.approx(getattr(built_in, method)(V, R_K), rel=1e-7)
    y, omega = np.array([1.0, -1.0, 1.0]), np.array([0.3, 0.3, -1.0])
    assert own.evidence(y, omega, 0.2) == pytest.approx(built_in.evidence(y, omega, 0.2))
    np.testing.assert_allclose(own.denoise(y, omega, 0.2), built_in.denoise(y, omega, 0.2), rtol=1e-8)
    np.testing.assert_allclose(own.moments(omega, 0.2), built_in.moments(omega, 0.2), rtol=1e-8)
    assert own.predict(omega, 0.2) == pytest.approx(built_in.predict(omega, 0.2))
    if own.labels is not None:
        assert own.misclassification(V, R_K) == pytest.approx(built_in.misclassification(V, R_K), rel=1e-7)
    if not own.noiseless:
        assert own.energies(y, omega) == pytest.approx(built_in.energies(y, omega))


@pytest.mark.parametrize("name", TWINS)
def test_the_theory_is_the_same_through_a_likelihood(name):
    own, built_in = (ewnn.Model("he23", 0.5, channel=channel) for channel in TWINS[name])
    alpha = [0, 0.3, 1, 3]
    assert ewnn.solve(own, alpha).mmse == pytest.approx(ewnn.solve(built_in, alpha).mmse, abs=1e-8)
    assert ewnn.transition(own) == pytest.approx(ewnn.transition(built_in), rel=1e-7)


def test_a_continuous_channel_that_is_not_additive():
    plain = GaussianChannel(0.1)
    assert not DOUBLED.additive
    assert DOUBLED.precision(V, R_K) == pytest.approx(plain.precision(V, R_K), rel=1e-7)
    assert DOUBLED.psi(V, R_K) == pytest.approx(plain.psi(V, R_K) - np.log(2), rel=1e-7)
    assert DOUBLED.error(V, R_K) == pytest.approx(4 * plain.error(V, R_K), rel=1e-7)


def test_a_likelihood_with_a_kink():
    def evidence(y):  # Laplace noise plus a normal of variance 0.1
        halves = [np.exp(0.45 + 3 * t) * ndtr(-(t + 0.3) / np.sqrt(0.1)) for t in (y, -y)]
        return 1.5 * sum(halves)

    psi = quad(lambda y: evidence(y) * np.log(evidence(y)), -15, 15)[0]
    assert LAPLACE.psi(0.1, R_K) == pytest.approx(psi, abs=1e-8)
    assert LAPLACE.precision(0.0, R_K) == pytest.approx(9, rel=1e-7)
    assert LAPLACE.error(0.1, R_K) == pytest.approx(0.1 + 2 / 9)


@pytest.mark.filterwarnings("error")
def test_a_likelihood_that_falls_to_zero_along_a_line():
    """Within √V of each end of a triangle, (∂Z/∂ω)²/Z is 1/distance. So A grows as ln(1/V)."""
    triangle = Channel(lambda y, lam: np.maximum(1 - np.abs(y - lam), 0))
    A = triangle.precision([1e-8, 1e-10, 1e-12], R_K)
    assert np.diff(A) == pytest.approx(np.log(100), abs=1e-3)  # the next term is of order √V


@pytest.mark.filterwarnings("error")
def test_a_table_resolves_very_little_noise():
    narrow = Channel(lambda y, lam: normal((y - lam) * 1e4, 0) * 1e4)
    V = np.geomspace(1e-12, 1, 13)
    assert narrow.precision(V, R_K) == pytest.approx(1 / (1e-9 + V), rel=1e-7)


def test_a_table_that_does_not_converge_is_refused_each_time(monkeypatch):
    monkeypatch.setattr(ChannelTables, "_exact_precision", lambda _, stds: 2 + np.sin(1e9 * stds))
    model = ewnn.Model("relu", 0.5, channel=Channel(normal))
    for _ in range(2):
        with pytest.raises(ValueError, match=r"A\(V\) of the likelihood normal is too rough"):
            ewnn.solve(model, 1)


def test_noise_of_infinite_variance_gives_an_infinite_error():
    cauchy = Channel(lambda y, lam: 1 / np.pi / (1 + (y - lam) ** 2))
    assert cauchy.precision(0.0, R_K) == pytest.approx(0.5, rel=1e-7)
    assert cauchy.error(0.1, R_K) == np.inf


def test_the_sign_channel_against_its_definition():
    def integrand(xi):
        Z = ndtr(np.sqrt((R_K - 0.3) / 0.4) * xi)
        return 2 * norm.pdf(xi) * Z * np.log(Z)

    assert SignChannel(0.1).psi(0.3, R_K) == pytest.approx(quad(integrand, -9, 9)[0], abs=1e-10)


@pytest.mark.parametrize(
    "channel", [GaussianChannel(0.1), SignChannel(0.1), TWINS["probit"][0], LAPLACE, DOUBLED]
)
def test_samples_have_the_right_mean_and_energy(channel):
    rng = np.random.default_rng(1)
    lam = rng.standard_normal(5000)
    y = channel.sample(rng, lam)
    for excess in (channel.energies(y, lam) - 1, (y - channel.moments(lam, 0.0)[0]) * lam):
        assert abs(excess.mean()) < 4 * excess.std() / np.sqrt(lam.size)


@pytest.mark.parametrize(
    ("likelihood", "labels", "cause"),
    [
        (lambda y, lam: 2 * normal(y, lam), None, "total probability 1"),
        (lambda y, lam: ndtr(y * lam), [0, 1], "total probability 1"),
        (lambda y, lam: np.sqrt(y), None, "NaN"),
        (lambda y: y, None, "two arrays"),
        ("normal", None, "must be a function"),
    ],
)
def test_bad_likelihoods(likelihood, labels, cause):
    with pytest.raises(ValueError, match=cause):
        Channel(likelihood, labels=labels)
