"""The unified theory, against a plain transcription of its potential and against its limits."""

import itertools
import warnings

import numpy as np
import pytest
from scipy.optimize.elementwise import find_root

import ewnn
from ewnn.theory import unified
from ewnn.theory.curves import AlignedCurve, curve

TWO_SIZES = ewnn.Readout(np.array([-3, -1, 1, 3]) / np.sqrt(5), name="two sizes")
HE23 = ewnn.Model("he23", 0.5, delta=1.25, prior="gaussian")
RELU = ewnn.Model("relu", 0.5, delta=0.1, prior="gaussian")
MODELS = {
    "continuous onset": HE23,
    "a jump": RELU.replace(prior="rademacher"),
    "a jump for each class": HE23.replace(readout=TWO_SIZES, prior="rademacher"),
    "ternary weights": HE23.replace(prior="ternary"),
    "no second order": ewnn.Model("he3", 1, delta=0.5, readout=TWO_SIZES),
    "labels": ewnn.Model("he23", 0.5, delta=0.1, channel="sign", readout="rademacher"),
    "a class stops short": ewnn.Model([0, 0, 1, 2], 0.1, delta=1.0, prior="gaussian"),
}
each_model = pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)


def solve(model, alpha, **options):
    return ewnn.solve(model, alpha, theory="unified", **options)


def invert(function, values):
    """Where a decreasing function of the signal-to-noise ratio takes these values."""
    root = find_root(lambda u, y: np.log(function(np.expm1(u)) / y + 1e-300), (-0.0, 60.0), args=(values,))
    return np.where(values < 1, np.expm1(root.x), 0)


def plain(model, alpha, snr, squares, shares):
    """I and V at these Q̂ (classes on the last axis), and the Q̂ that the equations give back."""
    sigma, prior, S = model.activation, model.prior, ewnn.MatrixDenoising(model.gamma, readout=model.readout)
    Q, distance = prior.overlap(snr), prior.mmse(snr)
    b = np.clip(distance * (1 + Q) @ (shares * squares), 1e-20, 1)
    tau, gap = invert(S.mmse, b), sigma.g_gap(distance) @ (shares * squares)

    def excess(V, tau, gap):
        return (
            sigma.mu2**2 / 2 * S.mmse(tau + alpha * sigma.mu2**2 * model.channel.precision(V, model.r_K))
            + gap
            - V
        )

    V = find_root(excess, (0.0, model.r_K * (1 + 1e-12)), args=(tau, gap)).x
    B = alpha * model.channel.precision(V, model.r_K)
    q2_hat = sigma.mu2**2 * B
    m = S.mmse(tau + q2_hat)
    matrix = S.information(tau + q2_hat) - S.information(tau) - q2_hat * m / 4
    I = (prior.information(snr) - snr * distance / 2) @ shares
    I += (alpha * model.channel.information(V, model.r_K) + matrix) / model.gamma
    drive = ((m - b) / S.mmse_slope(tau))[..., None] * Q + B[..., None] * sigma.g_prime(Q)
    return I, V, squares * drive / model.gamma


def check_stationary(model, alpha):
    s, law = solve(model, alpha), model.readout
    snr = invert(model.prior.mmse, 1 - s.Q)
    I, V, returned = plain(model, alpha, snr, law.values**2, law.probabilities)
    assert model.prior.overlap(returned) == pytest.approx(s.Q, abs=1e-6)
    assert (s.mutual_information, s.mmse) == pytest.approx((I, V), rel=1e-7)
    assert s.qw == pytest.approx(s.Q @ law.probabilities)


def check_least(model, alphas, nodes=40):
    squares, index = np.unique(model.readout.values**2, return_inverse=True)
    shares = np.bincount(index, model.readout.probabilities)
    axis = np.append(0, np.geomspace(0.02, 50, nodes if squares.size > 1 else 10 * nodes))
    grid = np.array(list(itertools.product(axis, repeat=squares.size)))
    for alpha, found in zip(alphas, solve(model, alphas).mutual_information, strict=True):
        assert found <= plain(model, alpha, grid, squares, shares)[0].min() + 1e-9, (model, alpha)


def test_the_two_published_settings():
    assert solve(HE23, 4).mmse == pytest.approx(0.176782, abs=5e-7)
    assert solve(RELU, 6).mmse == pytest.approx(0.0107253, abs=5e-8)


def test_without_overlap_it_is_the_universal_phase():
    alphas = np.linspace(0, 0.6, 7)
    s, universal = solve(HE23, alphas), ewnn.solve(HE23, alphas, phase="universal")
    assert not s.Q.any() and set(s.phase) == {"universal"}
    for field in ("mmse", "q2", "q2_hat", "mutual_information", "free_entropy"):
        assert getattr(s, field) == pytest.approx(getattr(universal, field), rel=1e-10)
    assert solve(HE23, 4, phase="universal").mmse == ewnn.solve(HE23, 4, phase="universal").mmse


@pytest.mark.parametrize("model", [HE23, RELU.replace(prior="rademacher", readout="rademacher")], ids=str)
def test_with_a_gaussian_matrix_it_is_the_specialisation_system(model):
    class GaussianMatrix:
        mmse = staticmethod(lambda snr: 1 / (1 + snr))
        mmse_slope = staticmethod(lambda snr: -1 / (1 + snr) / (1 + snr))
        equivalent_snr = staticmethod(lambda mmse: 1 / mmse - 1)
        information = staticmethod(lambda snr: np.log1p(snr) / 4)

    path = unified.UnifiedCurve(model.activation, model.prior, model.readout, model.gamma, None)
    vars(path)["denoising"] = GaussianMatrix
    expected = curve(AlignedCurve, model).at(np.log([8.0, 12.0, 20.0]))
    assert np.array(path.given(expected.qw_hat, expected.B)) == pytest.approx(np.array(expected), rel=1e-6)


def test_without_a_second_order_and_equal_readouts_the_theories_agree():
    model, alphas = ewnn.Model("he3", 0.5, delta=1.25), np.linspace(0, 3, 61)
    for phase in ("equilibrium", "informed"):
        paper = ewnn.solve(model, alphas, phase=phase)
        assert np.abs(solve(model, alphas, phase=phase).Q - paper.Q).max() < 1e-6
    assert ewnn.transition(model, theory="unified") == pytest.approx(ewnn.transition(model), rel=1e-6)


def test_silent_units_only_narrow_the_network():
    narrow, alphas = ewnn.Model("he23", 0.5, delta=1.25), [0.3, 1, 2, 100]
    wide = narrow.replace(gamma=1, readout=[0, 2**0.5])
    expected, s = solve(narrow, alphas), solve(wide, alphas)
    assert s.mmse == pytest.approx(expected.mmse, rel=1e-6)
    assert s.mutual_information == pytest.approx(expected.mutual_information / 2, rel=1e-8)
    assert not s.Q[:, 0].any()


@each_model
def test_solutions_are_stationary(model):
    for alpha in (0.1, 0.45, 0.9, 1.7):
        check_stationary(model, alpha)


@each_model
def test_no_overlaps_have_less_information(model):
    s = solve(model, alphas := np.geomspace(0.03, 12, 400))
    steepest = np.argsort(np.diff(s.qw))[-2:]  # the two sides of a jump are where a wrong choice would show
    check_least(model, alphas[np.concatenate([steepest, steepest + 1, np.arange(0, 400, 80)])])


def test_a_minimum_inside_a_jump_whose_ends_both_lose():
    values, shares = np.array([0.517203, 1.77634]), np.array([0.746353, 0.253647])
    readout = ewnn.Readout(values / np.sqrt(values**2 @ shares), shares)
    check_least(ewnn.Model([0, 0, 1, 2.0613], 0.04054, delta=0.1413, readout=readout), [0.0092435], nodes=80)


@pytest.mark.parametrize(
    "model", [*MODELS.values(), HE23.replace(readout="gaussian")], ids=[*MODELS, "gaussian"]
)
def test_information_grows_by_that_of_a_label(model):
    s = solve(model, np.array([0.45, 0.9, 3.0]) + np.array([[-1e-4], [0], [1e-4]]))
    slope = (s.mutual_information[2] - s.mutual_information[0]) / 2e-4
    expected = model.channel.information(s.mmse[1], model.r_K) / model.gamma
    assert slope == pytest.approx(expected, rel=1e-5, abs=1e-9)


@pytest.mark.parametrize("readout", ["gaussian", "uniform"])
def test_continuous_readouts_against_a_fine_grid(readout):
    model, alpha = (
        HE23.replace(readout=readout, prior="gaussian" if readout == "gaussian" else "ternary"),
        2.0,
    )
    s, edges = solve(model, alpha), np.linspace(0, min(model.readout.bound, 7), 4001)
    v = (edges[1:] + edges[:-1]) / 2
    shares = model.readout.density(v) / model.readout.density(v).sum()
    # Each unit takes its best overlap on a grid, given the fields that the solution makes.
    S, sigma, snr = (
        ewnn.MatrixDenoising(0.5, readout=readout),
        model.activation,
        np.geomspace(1e-4, 1e3, 1500),
    )
    tau, Q = invert(S.mmse, np.array(model.r2 - s.q2)) - s.q2_hat, model.prior.overlap(snr)
    c = (model.r2 - s.q2 - S.mmse(tau)) / S.mmse_slope(tau)
    reward = c * Q**2 / 4 + s.q2_hat / sigma.mu2**2 * sigma.g(Q) / 2
    best = snr[
        np.argmin(0.5 * (model.prior.information(snr) - snr * (1 - Q) / 2) - v[:, None] ** 2 * reward, 1)
    ]
    I, V, _ = plain(model, alpha, best, v**2, shares)
    assert s.mutual_information == pytest.approx(I, rel=1e-5)
    assert (s.mmse, s.qw) == pytest.approx((V, model.prior.overlap(best) @ shares), rel=1e-3)
    assert np.abs(s.Q - np.interp(np.abs(model.readout.values), v, model.prior.overlap(best))).max() < 0.01


def test_the_error_falls_smoothly_where_a_jump_in_the_readouts_overlap_is_born():
    model = ewnn.Model("gelu", 5.33, delta=26.6, readout="gaussian")
    s = solve(model, np.linspace(2040, 2065, 51))
    smooth = np.polynomial.Polynomial.fit(s.alpha, s.mmse, 2)(s.alpha)
    assert (np.diff(s.mmse) < 0).all()
    assert s.mmse == pytest.approx(smooth, rel=1e-5)  # the quadrature's stated accuracy


def test_a_small_class_jumps_where_it_should():
    values = [0.547562, 0.768371, 1.19056, 1.55075]
    shares = np.array([0.239845, 0.385855, 0.202395, 0.171905])
    readout = ewnn.Readout(values / np.sqrt(np.square(values) @ shares), shares)
    model = ewnn.Model("elu", 2.56555, delta=0.316, prior="gaussian", readout=readout)
    s = solve(model, np.linspace(500, 800, 301))
    # At the right place the information does not jump: it grows by that of the labels alone.
    J = model.channel.information(s.mmse, model.r_K) / model.gamma
    assert (s.Q[0, 0], s.Q[-1, 0]) == (0, pytest.approx(0.7, abs=0.1))
    assert np.diff(s.mutual_information) == pytest.approx((J[1:] + J[:-1]) / 2, rel=0.04)


def test_an_overlap_sets_in_where_having_none_turns_unstable():
    for model in (HE23, HE23.replace(readout=TWO_SIZES)):
        s = solve(model, np.linspace(0.1, 1, 200))
        m = model.r2 - solve(model, s.alpha, phase="universal").q2
        assert ((s.qw > 0) == (model.readout.bound**2 * (1 - m) > model.gamma)).all()
        assert s.qw[0] == 0 < s.qw[-1]


@each_model
def test_the_transition_is_where_half_of_the_higher_orders_is_learnt(model):
    s = solve(model, ewnn.transition(model, theory="unified") * np.array([1 - 1e-6, 1 + 1e-6]))
    law, sigma = model.readout, model.activation
    before, after = sigma.g(s.Q) @ (law.values**2 * law.probabilities)
    assert before < sigma.g1 / 2 < after and s.phase.tolist() == ["universal", "specialisation"]


def test_the_transition_is_the_jump_and_not_the_first_overlap():
    for model, expected in [(MODELS["a jump"], 1.757), (ewnn.Model("he2", 0.5, delta=1.25), 3.065)]:
        alpha_sp = ewnn.transition(model, theory="unified")
        before, after = solve(model, alpha_sp * np.array([1 - 1e-6, 1 + 1e-6])).mmse
        assert alpha_sp == pytest.approx(expected, abs=5e-4) and after < before / 2
        assert solve(model, 0.9 * alpha_sp).qw > 0


def test_discrete_weights_specialise_even_if_the_readouts_smooth_the_jump_out():
    model = ewnn.Model("he2", 0.5, delta=1.25, readout="uniform")
    law, Q = model.readout, solve(model, ewnn.transition(model)).Q
    assert Q @ (law.values**2 * law.probabilities) == pytest.approx(0.5, abs=0.01)  # 32 nodes across a kink


def test_silent_units_do_not_move_the_jump_of_a_quadratic_activation():
    padded = ewnn.Model("he2", 2, delta=1.25, readout={0: 0.75, 2: 0.25})
    assert ewnn.transition(padded) == pytest.approx(3.065, abs=5e-4)


def test_transitions_at_the_ends():
    assert ewnn.transition(ewnn.Model("he23", 0.5, delta=0), theory="unified") == 0
    assert ewnn.transition(HE23.replace(activation="linear"), theory="unified") == np.inf
    assert ewnn.transition(ewnn.Model("linear", 0.5, delta=1, prior="ternary")) == np.inf
    assert ewnn.transition(HE23.replace(activation="he2"), theory="unified") == np.inf


@pytest.mark.parametrize(
    "model",
    [
        HE23.replace(delta=0),
        HE23.replace(delta=0, prior="rademacher"),
        HE23.replace(activation="linear"),
        ewnn.Model(np.sign, 0.5, delta=0.1),
        ewnn.Model("he23", 0.5, delta=0, channel="sign"),
    ],
    ids=str,
)
def test_extremes(model):
    s = solve(model, alphas := np.array([0, 1e-9, 0.3, 0.7, 2, 50, 1e4]))
    assert np.all(np.diff(s.mmse) <= 0) and np.all(np.diff(s.Q, axis=0) >= 0) and np.all(s.mmse >= 0)
    bound = np.minimum(ewnn.solve(model, alphas, phase="universal").mutual_information, model.prior.entropy)
    assert np.all(s.mutual_information <= bound + 1e-12)


def test_the_informed_solution_outlasts_the_equilibrium_one():
    model, alphas = MODELS["a jump"], np.linspace(1, 2.5, 31)
    informed, equilibrium = solve(model, alphas, phase="informed"), solve(model, alphas)
    assert np.all(informed.qw >= equilibrium.qw - 1e-9) and np.any(informed.qw > equilibrium.qw + 0.3)
    assert np.all(informed.mutual_information >= equilibrium.mutual_information - 1e-12)


def test_the_informed_error_has_no_steps_for_continuous_readouts():
    model = ewnn.Model("relu", 0.5, delta=0.1, readout="uniform")
    gains = np.diff(solve(model, np.linspace(2, 3, 41), phase="informed").qw)
    assert (np.abs(np.diff(np.log(gains))) < 0.1).all()


def test_the_correction_for_finite_d_is_the_papers_without_overlap():
    assert solve(RELU, 0.3, d=50).mmse == pytest.approx(
        ewnn.solve(RELU, 0.3, d=50, theory="paper").mmse, rel=1e-10
    )


def test_shapes():
    model = MODELS["a jump for each class"]
    for theory in ("paper", "unified"):
        assert ewnn.solve(model, 2, theory=theory).Q.shape == (4,)
        assert ewnn.solve(model, [], theory=theory).Q.shape == (0, 4)
        s = ewnn.solve(model, np.full((2, 3), 2.0), theory=theory)
        assert s.Q.shape == (2, 3, 4) and len(s.to_frame()) == 6
    assert s.Q[0, 0, 0] == s.Q[0, 0, 3] > s.Q[0, 0, 1] == s.Q[0, 0, 2]


def test_bad_arguments():
    with pytest.raises(ValueError, match="unknown theory 'unifed'.*paper, unified"):
        ewnn.transition(HE23, theory="unifed")
    with pytest.raises(ValueError, match="phase='specialisation' belongs to the paper's theory"):
        solve(HE23, 1, phase="specialisation")


@pytest.mark.validate
@pytest.mark.parametrize("seed", range(24))
def test_random_models_against_brute_force(seed):
    rng = np.random.default_rng(seed)
    values, share = np.array([1, rng.uniform(1.1, 4)]), rng.uniform(0.1, 0.9)
    readout = ewnn.Readout(values / np.sqrt(values**2 @ [share, 1 - share]), [share, 1 - share])
    model = ewnn.Model(
        [[0, 0, 1, rng.uniform(0, 4)], "relu", "elu"][rng.choice(3, p=[0.6, 0.2, 0.2])],
        10 ** rng.uniform(-1.5, 0.5),
        delta=10 ** rng.uniform(-2, 1),
        prior=str(rng.choice(["gaussian", "rademacher", "ternary"])),
        readout=readout if seed % 2 else "ones",
    )
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        s = solve(model, alphas := np.geomspace(0.003, 100, 2000))
    steepest = np.argsort(np.diff(s.qw))[-3:]
    check_least(model, alphas[np.concatenate([steepest, steepest + 1, np.arange(0, 2000, 200)])], nodes=80)
