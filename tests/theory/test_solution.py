import numpy as np
import pytest
from scipy.optimize import minimize_scalar

import ewnn

RELU, HE2 = ewnn.Model("relu", 0.5, delta=0.1), ewnn.Model("he2", 0.5, delta=1.25)


def test_fields_follow_the_shape_of_alpha():
    one, grid = ewnn.solve(RELU, 1), ewnn.solve(RELU, [[1, 2], [0, 3]])
    assert isinstance(one.mmse, float) and one.phase == "universal"
    assert grid.phase.tolist() == [["universal", "specialisation"]] * 2 and grid.mmse[0, 0] == one.mmse
    assert len(grid.to_frame()) == 4 and ewnn.solve(RELU, []).mmse.shape == (0,)
    assert one.generalisation_error == one.mmse + 0.1


def test_the_free_entropy_and_the_information_agree_by_54():
    s = ewnn.solve(RELU, [0, 0.5, 1.5, 3])
    expected = -s.alpha / 0.5 * (s.free_entropy + np.log(2 * np.pi * np.e * 0.1) / 2)
    assert s.mutual_information == pytest.approx(expected, abs=1e-13)


def test_the_informed_branch_is_the_stable_solution_of_largest_overlap():
    low, between, high = (ewnn.solve(RELU, alpha, phase="informed") for alpha in (0.5, 1.3, 1.45))
    points = ewnn.fixed_points(RELU, 1.45)
    assert [s.stable for s in points] == [True, False, True, False, True]
    assert (low.phase, between.phase) == ("universal", "specialisation")
    assert high.qw == points[-1].qw > 0.9 and ewnn.solve(RELU, 1.45).phase == "universal"


def test_the_potential_is_stationary_at_the_fixed_points():
    for s in ewnn.fixed_points(RELU, 1.45)[2:]:
        sign = 1 if s.stable else -1
        bounds = s.qw - 0.01, s.qw + 0.01
        best = minimize_scalar(lambda q, sign=sign: sign * ewnn.potential(RELU, 1.45, q), bounds=bounds)
        assert best.x == pytest.approx(s.qw, abs=1e-4)
        assert ewnn.potential(RELU, 1.45, s.qw) == pytest.approx(s.mutual_information, abs=1e-12)
    assert ewnn.potential(RELU, 1.45, 1) == pytest.approx(np.log(2))


def test_branches_hold_every_fixed_point():
    frame = ewnn.branches(RELU, alpha_max=2.9)
    here = frame[np.isclose(frame.alpha, 1.45, rtol=1e-12)]
    assert here.mmse.tolist() == pytest.approx([s.mmse for s in ewnn.fixed_points(RELU, 1.45)])
    assert (frame.groupby("piece").stable.nunique() == 1).all() and frame.alpha.max() == 2.9


def test_two_spinodals_are_found_just_before_they_merge():
    low, high = 1.25, 50.0  # noise levels with and without a loop
    for _ in range(30):
        middle = (low + high) / 2
        low, high = (middle, high) if ewnn.spinodals(HE2.replace(delta=middle)).size else (low, middle)
    left, right = ewnn.spinodals(HE2.replace(delta=low))
    assert 0 < right - left < 1e-8


def test_a_tiny_error_keeps_its_relative_accuracy():
    s = ewnn.solve(ewnn.Model("he3", 0.5, delta=1.25), [100, 250, 1e4])
    # Once V is negligible beside Δ, q̂_W = 3α/(γΔ) and V = 3(1 - q_W).
    assert s.mmse == pytest.approx(3 * RELU.prior.mmse(4.8 * s.alpha), rel=1e-10, abs=0)
    assert 0 < s.mmse[1] < 1e-250 and s.mmse[2] == 0


def test_an_odd_activation_stays_universal_on_the_tie():
    model = ewnn.Model("tanh", 0.5, delta=0.1)
    alpha = np.linspace(0, 0.999, 200) * ewnn.transition(model)
    assert set(ewnn.solve(model, alpha).phase) == {"universal"}


def test_an_additive_channel_does_not_see_the_activation_s_mean():
    centred = RELU.replace(activation=RELU.activation.centred())
    assert ewnn.solve(centred, [1, 2]).mmse == pytest.approx(ewnn.solve(RELU, [1, 2]).mmse, rel=1e-10)


def test_a_user_s_function_gives_what_its_name_does():
    assert ewnn.transition(RELU.replace(activation=lambda z: z * (z > 0))) == pytest.approx(
        1.741732, abs=1e-6
    )


def test_no_transition():
    assert ewnn.transition(HE2.replace(prior="gaussian")) == np.inf
    assert ewnn.transition(HE2.replace(activation="linear")) == np.inf


@pytest.mark.parametrize(("gamma", "threshold"), [(0.2, 0.18), (0.5, 0.375), (1, 0.5), (3, 0.5)])
def test_perfect_recovery(gamma, threshold):
    model = ewnn.Model("he2", gamma, delta=0, prior="gaussian")
    assert ewnn.perfect_recovery(model) == pytest.approx(threshold, abs=1e-9)
    before, after = ewnn.solve(model, [0.999 * threshold, 1.001 * threshold]).mmse
    assert before > 0 and after == 0


def test_noise_free_labels():
    model = RELU.replace(delta=0)
    s = ewnn.solve(model, 1e-3)
    assert (s.qw, s.mmse, s.mutual_information, ewnn.transition(model)) == (1, 0, np.log(2), 0)
    assert ewnn.solve(model, 1, phase="universal").mutual_information == np.inf
    assert ewnn.perfect_recovery(model) == ewnn.perfect_recovery(HE2) == np.inf
    gaussian = model.replace(prior="gaussian")
    assert ewnn.transition(gaussian, theory="paper") == pytest.approx(0.5)
    faint = gaussian.replace(delta=1e-40)
    assert ewnn.solve(gaussian, [0.3, 0.7]).mmse == pytest.approx(
        ewnn.solve(faint, [0.3, 0.7]).mmse, abs=1e-12
    )


def test_the_finite_d_curve_solves_its_equations():
    sigma, alpha, d = RELU.activation, 0.2, 150
    s = ewnn.solve(RELU, alpha, d=d)
    B = alpha / (0.1 + s.mmse)
    matrix = ewnn.MatrixDenoising(0.5).mmse(sigma.mu2**2 * B)
    assert s.mmse == pytest.approx(
        sigma.mu1**2 / (1 + d * sigma.mu1**2 * B) + sigma.mu2**2 * matrix / 2 + sigma.g1
    )
    assert ewnn.solve(RELU, [1, 3], d=10**12).mmse == pytest.approx(ewnn.solve(RELU, [1, 3]).mmse)
    assert ewnn.solve(RELU, 20, d=d).mmse < 1e-20  # a student that knows W knows the linear term too


@pytest.mark.parametrize(
    ("model", "arguments", "cause"),
    [
        (RELU, {"alpha": np.nan}, "alpha must be a finite number"),
        (RELU, {"alpha": [1, -1]}, "not -1.0"),
        (RELU, {"alpha": 2e4}, "from 0 to 10000"),
        (RELU, {"alpha": "1"}, "alpha must be a number"),
        (RELU, {"alpha": 1, "phase": "special"}, "did you mean"),
        (RELU, {"alpha": 1, "d": 0.5}, "d must be a whole number"),
        (RELU.replace(gamma=1000), {"alpha": 1}, "gamma must be a finite number from 0.01 to 100"),
        (RELU.replace(delta=1e5), {"alpha": 1}, "delta must be"),
        ("relu", {"alpha": 1}, "ewnn.Model"),
    ],
)
def test_bad_arguments(model, arguments, cause):
    with pytest.raises(ValueError, match=cause):
        ewnn.solve(model, **arguments)
