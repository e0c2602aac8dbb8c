"""What must hold for every model, over the whole range. A warning from NumPy fails these tests too."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.integrate import quad

import ewnn
from tests import names

pytestmark = pytest.mark.filterwarnings("error")

ACTIVATIONS = [*map(ewnn.Activation.named, names.ACTIVATIONS), ewnn.Activation(np.sign)]
PRIORS = ["rademacher", "gaussian", "ternary", ewnn.Prior([-0.5, 2], [0.8, 0.2])]
READOUTS = [*names.READOUTS, ewnn.Readout([0, 2], [0.75, 0.25])]
ALPHAS = np.append(0, np.geomspace(1e-4, 1e4, 81))


def decades(low, high):
    return st.integers(8 * low, 8 * high).map(lambda step: 10 ** (step / 8))


@st.composite
def models(draw):
    activation, channel = draw(st.sampled_from(ACTIVATIONS)), draw(st.sampled_from(["gaussian", "sign"]))
    return ewnn.Model(
        activation.centred() if channel == "sign" else activation,
        draw(decades(-2, 2) | st.just(0.5)),
        delta=draw(decades(-8, 4) | decades(-2, 1) | st.just(0.0)),
        prior=draw(st.sampled_from(PRIORS)),
        readout=draw(st.sampled_from(READOUTS)),
        channel=channel,
    )


def check_equilibrium(model, theory="paper"):
    s = ewnn.solve(model, ALPHAS, theory=theory)
    assert not s.to_frame().isna().any(axis=None)
    assert (s.mmse[1:] <= s.mmse[:-1] * (1 + 1e-12)).all()
    assert (s.mutual_information[1:] >= s.mutual_information[:-1] * (1 - 1e-12)).all()
    assert s.mutual_information[0] == 0 and (s.mutual_information <= model.prior.entropy).all()
    alpha_sp = ewnn.transition(model, theory=theory)
    clear = np.abs(ALPHAS - alpha_sp) > 1e-6 * ALPHAS
    assert ((s.phase == "specialisation") == (alpha_sp < ALPHAS))[clear].all()


def check_transition(model, theory="paper"):
    alpha_sp = ewnn.transition(model, theory=theory)
    if 0 < alpha_sp < 9999:
        around = alpha_sp * np.array([0.9, 0.99, 1 - 1e-5, 1 + 1e-5])
        assert ewnn.solve(model, around, theory=theory).phase.tolist() == 3 * ["universal"] + [
            "specialisation"
        ]


def check_finite_d(model, d):
    """The same must hold with the correction, unless it is refused as out of its range."""
    try:
        s = ewnn.solve(model, ALPHAS, d=d)
    except ValueError as refusal:
        assert "the correction for d" in str(refusal)
        assert model.gamma * d <= 1e4 or (model.channel.noiseless and model.channel.additive)
        return
    I = s.mutual_information
    assert not s.to_frame().isna().any(axis=None)
    assert (model.prior.entropy * (1 + 1e-15) >= I).all()
    assert (s.mmse[1:] <= s.mmse[:-1] * (1 + 1e-6)).all() and (I[1:] >= I[:-1] * (1 - 1e-6)).all()


def check_slope(model, alpha):
    for phase in ("universal", "specialisation"):
        s = ewnn.solve(model, alpha * np.array([1 - 1e-5, 1, 1 + 1e-5]), phase=phase, theory="paper")
        I, J = s.mutual_information, model.channel.information(s.mmse, model.r_K)
        if np.isfinite(I).all() and np.ptp(s.qw) < 1e-2:  # not across a jump
            gain = 2e-5 * alpha * J[1] / model.gamma
            assert I[2] - I[0] == pytest.approx(gain, rel=1e-5, abs=1e-12 * I[1] + 1e-15)


def scalar_mmse(prior, snr):
    """1 - q_W by plain quadrature."""
    if not prior.discrete or snr == np.inf:
        return 1 / (1 + snr)
    w, p = prior.values, prior.probabilities

    def square_error(xi):
        exponent = -((np.sqrt(snr) * (w[:, None] - w) + xi) ** 2) / 2
        weights = p * np.exp(exponent - exponent.max(axis=1, keepdims=True))
        return p @ (w - weights @ w / weights.sum(axis=1)) ** 2 * np.exp(-xi * xi / 2) / np.sqrt(2 * np.pi)

    return quad(square_error, -10, 10, epsabs=1e-12, epsrel=1e-11, points=np.arange(-8, 9), limit=200)[0]


def check_fixed_points(model, alpha):
    """Each solution satisfies (89) or (102), and a scan of the potential finds no better one."""
    sigma, points = model.activation, ewnn.fixed_points(model, alpha, theory="paper")
    assert [s.phase for s in points].count("universal") == 1
    for s in points:
        distance = float(model.prior.mmse(s.qw_hat))
        b, m = distance * (1 + s.qw), model.r2 - s.q2
        assert s.mmse == pytest.approx(sigma.mu2**2 * m / 2 + sigma.g_gap(distance), abs=1e-12)
        assert 1 - s.qw == pytest.approx(scalar_mmse(model.prior, s.qw_hat), abs=1e-9)
        B = alpha * float(model.channel.precision(s.mmse, model.r_K))
        if np.isinf(B) or np.isinf(s.qw_hat):
            assert s.mmse == 0
            continue
        assert s.q2_hat == pytest.approx(sigma.mu2**2 * B, rel=1e-9)
        if s.phase == "universal":
            denoising = ewnn.MatrixDenoising(model.gamma, readout=model.readout)
            assert m == pytest.approx(denoising.mmse(s.q2_hat), abs=1e-12)
            continue
        assert m == pytest.approx(b / (1 + s.q2_hat * b), abs=1e-12)
        if distance > 1e-7:  # closer to 1, q_W alone no longer fixes g′
            drive = s.q2_hat * s.qw / (1 + s.q2_hat * b) + B * sigma.g_prime(s.qw)
            assert model.gamma * s.qw_hat == pytest.approx(drive, rel=1e-7)
    least = ewnn.solve(model, alpha, phase="specialisation", theory="paper").mutual_information
    assert least == pytest.approx(min(s.mutual_information for s in points[1:]), rel=1e-9)
    if sigma.mu2 or sigma.g1:
        assert least <= ewnn.potential(model, alpha, np.linspace(0, 1, 41), theory="paper").min() * (1 + 1e-9)


def check_everything(model, alpha):
    check_equilibrium(model)
    check_transition(model)
    check_slope(model, alpha)
    check_fixed_points(model, alpha)


@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(models(), decades(-3, 3) | decades(-1, 1))
def test_properties(model, alpha):
    check_everything(model, alpha)


@pytest.mark.validate
@settings(max_examples=1500, derandomize=True, deadline=None, database=None)
@given(models(), decades(-3, 3) | decades(-1, 1))
def test_properties_on_many_models(model, alpha):
    check_everything(model, alpha)


@settings(max_examples=20, derandomize=True, deadline=None, database=None)
@given(models())
def test_properties_of_the_default_theory(model):
    check_equilibrium(model, "auto")
    check_transition(model, "auto")


@pytest.mark.validate
@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(models())
def test_properties_of_the_default_theory_on_many_models(model):
    check_equilibrium(model, "auto")
    check_transition(model, "auto")


@pytest.mark.parametrize("gamma", [0.01, 0.5, 0.783, 0.79, 1, 100])
@pytest.mark.parametrize("delta", [0, 1e-8, 1e4])
@pytest.mark.parametrize("prior", ["rademacher", "gaussian"])
def test_corners_of_the_range(gamma, delta, prior):
    for activation in ("he2", "relu"):
        model = ewnn.Model(activation, gamma, delta=delta, prior=prior)
        check_equilibrium(model)
        check_fixed_points(model, 1e4)


@settings(max_examples=30, derandomize=True, deadline=None, database=None)
@given(models(), st.sampled_from([10, 150, 10**4, 10**7]))
def test_properties_at_finite_d(model, d):
    check_finite_d(model, d)


@pytest.mark.validate
@settings(max_examples=400, derandomize=True, deadline=None, database=None)
@given(models(), st.sampled_from([10, 150, 10**4, 10**7]))
def test_properties_at_finite_d_on_many_models(model, d):
    check_finite_d(model, d)


def test_the_information_at_finite_d_stops_at_the_entropy():
    s = ewnn.solve(ewnn.Model("tanh", 0.1, delta=0.1), [0.48, 0.6, 2], d=150)
    assert s.mutual_information == pytest.approx(np.log(2), rel=1e-12)


def test_a_correction_that_is_out_of_its_range_is_refused():
    model = ewnn.Model("leaky_relu", 0.01, delta=0.001, prior="gaussian", readout="gaussian")
    with pytest.raises(ValueError, match="out of its range.*k is 1.5"):
        ewnn.solve(model, 0.0128, d=150, theory="paper")


def test_a_curve_that_crosses_twice_has_its_transition_at_the_first_crossing():
    elu = ewnn.Activation.named("elu").centred()
    check_transition(ewnn.Model(elu, 100, delta=1e-3, prior="ternary", readout="rademacher", channel="sign"))


def test_signs_without_noise_have_a_transition_and_a_power_law_with_a_spread_of_read_outs():
    """Exact labels put perfect recovery on the curve at α = 0, but one bit each cannot pay for it."""
    model = ewnn.Model("he2", 0.5, delta=0, readout="uniform", channel="sign")
    assert ewnn.transition(model) > model.gamma / 2
    check_equilibrium(model, "auto")
    check_transition(model, "auto")
    early, middle, late = ewnn.solve(model, [100, 1000, 10000]).mmse
    assert late / middle == pytest.approx(middle / early, rel=0.01)
    assert ewnn.transition(model.replace(channel="gaussian")) == 0


@pytest.mark.parametrize("channel", ["gaussian", "sign"])
def test_idle_units_change_nothing_without_noise_either(channel):
    narrow = ewnn.Model("he2", 0.125, delta=0, channel=channel)
    padded = narrow.replace(gamma=0.5, readout={0: 0.75, 2: 0.25})
    assert ewnn.transition(padded) == pytest.approx(ewnn.transition(narrow, theory="unified"), rel=1e-5)
    solution = ewnn.solve(padded, 1)
    assert (solution.mmse, solution.qw) == (0, 0.25)
    assert solution.mutual_information == pytest.approx(np.log(2) / 4)
