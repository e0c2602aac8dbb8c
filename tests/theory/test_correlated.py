"""The theory with a covariance of the inputs."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ewnn
from ewnn import MatrixDenoising, Model

TWO = [0.2, 1.8]
RELU = Model("relu", 0.5, delta=0.1, covariance=TWO)
GAUSSIAN = RELU.replace(prior="gaussian")
SNR = np.geomspace(1e-3, 1e12, 31)


def power_law(d, slope):
    c = np.arange(1.0, d + 1) ** -slope
    return c / c.mean()


@pytest.mark.parametrize(
    ("gamma", "snr", "expected"),
    [(0.5, [1, 10, 100], [0.284881, 0.055335, 0.007126]), (2, [1, 10], [0.320438, 0.067093])],
)
def test_denoising_against_a_separate_solver(gamma, snr, expected):
    assert MatrixDenoising(gamma, covariance=TWO).mmse(snr) == pytest.approx(expected, abs=2e-6)


def test_curves_against_a_separate_solver():
    universal = ewnn.solve(RELU, [0.5, 1, 4], phase="universal").mmse
    assert universal == pytest.approx([0.042573, 0.031484, 0.018476], abs=1e-6)
    he3 = GAUSSIAN.replace(activation="he3", delta=1.25)
    assert ewnn.solve(he3, 4, phase="informed").mmse == pytest.approx(0.160590, abs=1e-6)


@pytest.mark.parametrize("gamma", [0.02, 0.25, 0.5, 20])
def test_dead_directions_leave_a_white_problem(gamma):
    dead, white = MatrixDenoising(gamma, covariance=[0, 2]), MatrixDenoising(2 * gamma)
    assert dead.mmse(SNR) == pytest.approx(white.mmse(4 * SNR), rel=3e-5)
    assert dead.information(SNR) == pytest.approx(white.information(4 * SNR) / 4, rel=3e-5)


@pytest.mark.parametrize("d", [None, 200])
def test_so_they_do_for_the_whole_curve(d):
    alpha = np.array([0.1, 0.5, 1, 3])
    dead = ewnn.solve(GAUSSIAN.replace(covariance=[0, 2], gamma=0.25), alpha, d=d)
    white = ewnn.solve(GAUSSIAN.replace(covariance=None), 4 * alpha, d=d and d // 2)
    assert dead.mmse == pytest.approx(white.mmse, rel=2e-3 if d else 1e-4)
    assert dead.qw == pytest.approx(white.qw, abs=1e-3)


@pytest.mark.parametrize("white", [None, "White", [1], [1.0, 1.0], np.eye(7), np.eye(7) * 1.0005])
def test_every_way_to_write_white_inputs_is_the_same_model(white):
    assert RELU.replace(covariance=white) == Model("relu", 0.5, delta=0.1)


def test_only_the_eigenvalues_matter():
    axes = np.linalg.qr(np.random.default_rng(0).standard_normal((20, 20))).Q
    matrix = GAUSSIAN.replace(covariance=(axes * np.repeat(TWO, 10)) @ axes.T)
    assert ewnn.solve(matrix, [1, 5]).mmse == pytest.approx(ewnn.solve(GAUSSIAN, [1, 5]).mmse, rel=1e-9)


@pytest.mark.parametrize("readout", ["ones", [-1], [0, np.sqrt(2)]], ids=str)
def test_the_estimator_has_that_error_on_a_spectrum_of_seven_decades(readout):
    rng, d, snr = np.random.default_rng(0), 120, 30
    c = np.append(power_law(90, 0.7), [*np.geomspace(0.1, 1e-6, 28), 0, 0])
    axes = np.linalg.qr(rng.standard_normal((d, d))).Q
    problem = MatrixDenoising(0.5, readout=readout, covariance=(axes * c / c.mean()) @ axes.T)
    errors = []
    for _ in range(5):
        W = rng.standard_normal((d // 2, d)) * np.sqrt(c / c.mean()) @ axes.T
        S, Z = (
            (W.T * np.resize(problem.readout.values, d // 2)) @ W / np.sqrt(W.size),
            rng.normal(size=(d, d)),
        )
        errors.append(np.sum((problem.rie(S + (Z + Z.T) / np.sqrt(2 * d * snr), snr) - S) ** 2) / d)
    expected = problem.mmse(snr)
    assert abs(np.mean(errors) - expected) < 4 * np.std(errors, ddof=1) / np.sqrt(5) + 2 / d * expected


def test_the_density_and_the_map_give_the_error():
    problem, (x, step) = MatrixDenoising(0.5, covariance=TWO), np.linspace(-6.5, 7, 3000, retstep=True)
    density = problem.density(x, 1)
    assert density.sum() * step == pytest.approx(1, abs=step**1.5)
    assert RELU.r2 - density @ problem.shrink(x, 1) ** 2 * step == pytest.approx(0.284881, abs=step**1.5)


def test_the_other_functions_know_the_covariance():
    V = ewnn.solve(RELU, 0.7, phase="universal", d=80).mmse
    assert ewnn.state_evolution(RELU, 0.7, d=80, iterations=60).mmse.iloc[-1] == pytest.approx(V, rel=1e-7)
    linear = ewnn.linear_regime(RELU, 2)
    assert 1 - linear.q1 == pytest.approx(np.mean(TWO / (1 + linear.q1_hat * np.array(TWO))))
    exact = Model("he2", 0.2, delta=0, covariance=[0, 2])  # γ′ = 0.4 on half of the inputs
    assert ewnn.perfect_recovery(exact) == pytest.approx((0.4 - 0.4**2 / 2) / 4, rel=1e-4)


def test_any_readouts_serve_without_a_quadratic_term():
    model = GAUSSIAN.replace(activation="tanh", readout="gaussian")
    s, g = ewnn.solve(model, 2, phase="informed"), model.activation
    qw_hat = model.readout.values**2 * 2 / (0.1 + s.mmse) * g.g_prime(s.Q) / 0.5
    assert pytest.approx(np.mean([qw_hat * c * c / (1 + qw_hat * c) for c in TWO], axis=0), abs=1e-4) == s.Q


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: ewnn.solve(RELU, 1), "specialised phase of the prior rademacher"),
        (lambda: ewnn.solve(RELU.replace(prior="ternary"), 1, phase="informed"), "prior ternary"),
        (lambda: ewnn.transition(RELU), "specialised phase"),
        (lambda: ewnn.branches(RELU), "specialised phase"),
        (lambda: ewnn.solve(GAUSSIAN, 1, theory="paper"), "white inputs only"),
        (lambda: ewnn.solve(GAUSSIAN.replace(readout="gaussian"), 1), "equal read-outs"),
        (lambda: MatrixDenoising(1, readout="rademacher", covariance=TWO), "equal read-outs"),
        (lambda: ewnn.solve(GAUSSIAN.replace(covariance=power_law(40, 2)), 1), "a few directions dominate"),
        (lambda: ewnn.solve(GAUSSIAN.replace(covariance=0.7 + 0.3 * np.eye(10)), 1), "a few directions"),
        (lambda: ewnn.linear_regime(RELU.replace(covariance=power_law(40, 2)), 1), "a few directions"),
        (lambda: RELU.replace(covariance=[[1, 2], [2, 1]]), "positive semi-definite"),
        (lambda: RELU.replace(covariance=[[1, 0.5], [0, 1]]), "symmetric"),
        (lambda: RELU.replace(covariance=np.ones((2, 3))), "square matrix"),
        (lambda: RELU.replace(covariance=[]), "square matrix or a list"),
        (lambda: RELU.replace(covariance=[-1, 3]), "negative"),
        (lambda: RELU.replace(covariance=[1, np.nan]), "finite"),
        (lambda: RELU.replace(covariance=2 * np.eye(3)), "mean 1"),
        (lambda: RELU.replace(covariance="pink"), "unknown covariance"),
        (lambda: ewnn.generate(RELU.replace(covariance=np.diag(TWO)), 10, 1), "2 × 2 matrix, but d = 10"),
        (lambda: MatrixDenoising(1, covariance=TWO).edges(1), "white inputs only"),
    ],
)
def test_refusals(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()


@pytest.mark.validate
@settings(max_examples=150, derandomize=True, deadline=None)
@given(
    st.lists(st.floats(-14, 0), min_size=2, max_size=60),
    st.sampled_from([0.01, 0.1, 0.5, 1, 2, 100]) | st.floats(0.01, 3),
)
def test_the_error_falls_and_is_below_wieners(logs, gamma):
    c = np.exp(logs) / np.mean(np.exp(logs))
    problem, variances = MatrixDenoising(gamma, covariance=c), np.outer(c, c).reshape(-1, 1)
    assert (problem.mmse_slope(SNR) < 0).all()
    assert (problem.mmse(SNR) < (1 + 1e-4) * np.mean(variances / (1 + SNR * variances), axis=0)).all()


def test_a_rank_beside_a_gap_finds_its_bulk():
    c = power_law(100, 0.8)
    wiener = np.mean(1 / (1 / np.outer(c, c) + 1))
    assert 0.8 * wiener < MatrixDenoising(0.5, covariance=c).mmse(1) < wiener
