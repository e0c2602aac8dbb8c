"""The solver inverts the book's equations. Here its solutions are put back into them."""

import numpy as np
import pytest

import ewnn
from ewnn.model import scalar_channel
from ewnn.theory import equations

MODELS = [
    ewnn.Model("relu", 0.5, delta=0.1),
    ewnn.Model("he2", 0.3, delta=1.25, prior="gaussian", readout="uniform"),
    ewnn.Model("he23", 0.5, delta=0.1, prior="ternary", readout="rademacher", channel="sign"),
]
PHASES = {
    "universal": (
        equations.universal_system,
        equations.universal_free_entropy,
        equations.universal_information,
    ),
    "specialisation": (
        equations.specialisation_system,
        equations.specialisation_free_entropy,
        equations.specialisation_information,
    ),
}
everywhere = pytest.mark.parametrize(
    ("model", "alpha"), [(m, a) for m in MODELS for a in (0.4, 1.5, 2)], ids=str
)


def order_parameters(model, s):
    of_weights = [s.qw, s.qw_hat] if s.phase == "specialisation" else []
    return np.array([*of_weights, model.r2 - s.q2, s.q2_hat])


@everywhere
def test_every_solution_comes_back_unchanged(model, alpha):
    for s in ewnn.fixed_points(model, alpha):
        system, free_entropy, information = PHASES[s.phase]
        point = order_parameters(model, s)
        assert system(model, alpha, *point) == pytest.approx(point, rel=1e-7, abs=1e-13)
        assert free_entropy(model, alpha, *point) == pytest.approx(s.free_entropy, rel=1e-9)
        assert information(model, alpha, *point) == pytest.approx(s.mutual_information, rel=1e-9)


@everywhere
def test_the_systems_are_where_the_free_entropies_are_stationary(model, alpha):
    for s in ewnn.fixed_points(model, alpha):
        point, step = order_parameters(model, s), 1e-6
        if s.qw > 1 - 1e-4:
            continue  # a step would leave the range of q_W

        def slopes(x, f=PHASES[s.phase][1], step=step):
            shifts = step * np.diag(x)
            return [(f(model, alpha, *(x + dx)) - f(model, alpha, *(x - dx))) / (2 * step) for dx in shifts]

        assert np.abs(slopes(point)).max() < 1e-6
        assert np.abs(slopes(0.9 * point)).max() > 1e-4


@pytest.mark.parametrize("prior", ["rademacher", "ternary", {-0.5: 0.8, 2: 0.2}], ids=str)
@pytest.mark.parametrize("snr", [0.01, 1, 6])
def test_a_priors_tables_are_the_plain_scalar_channel(prior, snr):
    prior = ewnn.Prior.named(prior)
    assert prior.psi(snr) == pytest.approx(scalar_channel.psi(prior, snr), abs=1e-10)
    assert prior.overlap(snr) == pytest.approx(scalar_channel.overlap(prior, snr), abs=1e-10)
