"""Reading units off the noisy matrix: the energy against the theory, the annealing against enumeration."""

from itertools import product

import numpy as np
import pytest

import ewnn
from ewnn.plots import check, mean
from ewnn.theory.threshold import worth
from ewnn.training.decimation import Decimation, anneal, energies, unit_precision
from ewnn.training.referee import Referee

HE2 = ewnn.Model("he2", 0.5, delta=0.1)


@pytest.mark.parametrize("readout", ["ones", "rademacher"])
def test_a_true_unit_gains_what_the_threshold_says_it_is_worth(readout):
    model, B, d = HE2.replace(readout=readout), 10.0, 400
    q2_hat = model.activation.mu2**2 * B

    def gain(seed):
        teacher = ewnn.generate(model, d, 0, seed=seed).teacher
        W, v = teacher.W, teacher.v
        Z = np.random.default_rng([seed, 1]).standard_normal((d, d))
        R = (W.T * v) @ W / np.sqrt(v.size * d) + (Z + Z.T) / np.sqrt(2 * d * q2_hat)
        precision, typical_gain = unit_precision(R, np.sqrt(d / v.size), q2_hat)
        return (typical_gain + d / 2 - energies(W[v > 0], precision).mean()) / d

    # The blur of the spectrum is of order 1/√d, and costs its square.
    theory = worth(model, np.array([B]))[0]
    check("nats per weight", theory=theory, measured=mean([gain(seed) for seed in range(4)]), atol=2 / d)


def test_annealing_finds_the_least_energy():
    rng = np.random.default_rng(0)
    root = rng.standard_normal((18, 9))
    precision, corners = root @ root.T, np.array(list(product([-1.0, 1.0], repeat=18)))
    ends = energies(anneal(precision, rng), precision)
    assert ends.min() == pytest.approx(energies(corners, precision).min())
    assert np.median(ends) < np.quantile(energies(corners, precision), 0.01)


def decimated(model, over_threshold):
    data = ewnn.generate(model, 60, over_threshold * ewnn.one_unit_threshold(model), seed=0)
    rng = np.random.default_rng(1)
    referee = Referee(model, data, data.originals, rng)
    decimation = Decimation(model, referee.others, referee.gamp, rng)
    decimation.advance()
    return data.teacher, decimation


@pytest.mark.parametrize("readout", ["ones", "rademacher"])
def test_it_reads_off_every_unit_with_its_read_out(readout):
    teacher, decimation = decimated(HE2.replace(readout=readout), 2)
    cosines = np.abs(teacher.W @ decimation.W.T) / 60
    assert cosines.max(axis=1).min() > 0.9
    assert np.array_equal(decimation.v[cosines.argmax(axis=1)], teacher.v)


def test_the_higher_orders_give_the_signs():
    teacher, decimation = decimated(HE2.replace(activation=[0, 0, 1.4, 0.4]), 3)
    assert (teacher.W @ decimation.W.T).max(axis=1).min() > 0.9 * 60


def test_below_the_threshold_the_best_false_units_do_not_pass(monkeypatch):
    monkeypatch.setattr("ewnn.training.decimation._HOPEFUL", 0)  # or it would not even look
    assert decimated(HE2, 0.3)[1].v.size == 0


@pytest.mark.filterwarnings("ignore::ewnn.ConvergenceWarning")
def test_the_search_needs_it_for_a_quadratic_activation():
    data = ewnn.generate(HE2, 90, 1.3 * ewnn.one_unit_threshold(HE2), seed=0)
    assert ewnn.find_teacher(HE2, data, epochs=100, seed=1).converged
    assert not ewnn.find_teacher(HE2, data, epochs=100, without="decimation", seed=1).converged
