"""The spiked matrix's widget, against the scalar channel and its fixed points."""

import json

import numpy as np
import pytest

import ewnn
from ewnn import widgets


@pytest.fixture(scope="module")
def figure():
    return widgets.spiked()


@pytest.fixture(scope="module")
def frames(figure):
    """The curves of both panels by their labels, for each (share, signal)."""
    data = json.loads(figure.plot.data)
    shares, signals = ([value for _, value in control.options] for control in figure.controls.values())
    return {
        (share, signal): {
            curve["label"]: np.array([data["arrays"][curve[axis]["array"]] for axis in "xy"])
            for panel in panels
            for curve in panel["curves"]
        }
        for share, row in zip(shares, data["content"]["frames"], strict=True)
        for signal, panels in zip(signals, row, strict=True)
    }


def sparse(share):
    values = {-(share**-0.5): share / 2, 0: 1 - share, share**-0.5: share / 2}
    return ewnn.Prior.named({value: chance for value, chance in values.items() if chance})


def test_the_potential_is_the_replica_formula(frames):
    for share, signal in [(0.02, 0.5), (0.05, 0.85), (0.5, 2), (1, 1.5)]:
        q, potential = frames[share, signal]["φ(q)"]
        assert potential == pytest.approx(sparse(share).psi(signal * q) - signal * q**2 / 4, abs=1e-5)


def test_each_marked_maximum_solves_the_saddle_point_equations(frames):
    priors = {share: sparse(share) for share in {share for share, _ in frames}}
    for (share, signal), curves in frames.items():
        (best,), (height,) = curves["highest maximum"]
        others, heights = curves.get("metastable", [[], []])
        q = np.array([best, *others])
        assert priors[share].overlap(signal * q) == pytest.approx(q, abs=1e-3)  # the step of the overlaps
        assert len(others) <= 1 and all(other <= height for other in heights)
        assert np.interp(signal, *curves["best possible"]) == pytest.approx(1 - best**2, abs=1e-5)


def test_signs_are_learnt_continuously_from_a_signal_of_one(frames):
    signal, error = frames[1, 1]["best possible"]
    assert np.array_equal(error < 1, signal > 1)
    assert abs(np.diff(error)).max() < 0.02
    assert np.array_equal(error, frames[1, 1]["AMP"][1])


def test_the_first_view_lies_between_the_jump_and_the_threshold_of_amp(figure, frames):
    curves = frames[tuple(control.value for control in figure.controls.values())]
    assert curves["metastable"][0] == [0] and curves["highest maximum"][0] > 0.5
    signal, error = curves["AMP"]
    assert np.all(error[signal <= 1] == 1)


def test_no_method_beats_the_best_error(frames):
    for curves in frames.values():
        for method in ("AMP", "PCA"):
            assert np.all(curves["best possible"][1] <= curves[method][1] + 2e-3)  # one step of q, in q²


def test_it_is_small(figure):
    assert len(figure.plot.data) < 1e6
