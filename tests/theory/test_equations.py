"""The book's equations: the solver must pass them, and they must be where the free entropy is stationary."""

import numpy as np
import pytest

import ewnn
from ewnn.theory import equations, unified_equations

MODELS = [
    ewnn.Model("relu", 0.5, delta=0.1),
    ewnn.Model("he2", 0.3, delta=1.25, prior="gaussian", readout="uniform"),
    ewnn.Model("he23", 0.5, delta=0.1, prior="ternary", readout="rademacher", channel="sign"),
]


def free_entropy(model, alpha, m, q2_hat, qw=None, qw_hat=None):
    """(85), or with an overlap (98), at any order parameters."""
    sigma = model.activation
    if qw is None:
        gap, cost = sigma.g1, equations.universal_cost(equations.denoising(model), m, q2_hat) / model.gamma
    else:
        gap, cost = sigma.g_gap(1 - qw), equations.weight_cost(model.prior, 1 - qw, qw_hat)
        cost += equations.gaussian_cost(equations.unexplained(qw, 1 - qw), m, q2_hat) / model.gamma
    return equations.free_entropy(model, np.array(alpha), equations.error(sigma, m, gap), cost)


@pytest.mark.parametrize("alpha", [0.4, 1.5, 2])
@pytest.mark.parametrize("model", MODELS, ids=str)
def test_the_solutions_are_where_the_free_entropies_are_stationary(model, alpha):
    def slopes(x, step=1e-6):
        changes = [
            free_entropy(model, alpha, *(x + dx)) - free_entropy(model, alpha, *(x - dx))
            for dx in step * np.diag(x)
        ]
        return np.abs(changes) / (2 * step)

    for s in ewnn.fixed_points(model, alpha, theory="paper"):
        of_weights = [s.qw, s.qw_hat] if s.phase == "specialisation" else []
        point = np.array([model.r2 - s.q2, s.q2_hat, *of_weights])
        if s.qw < 1 - 1e-4:  # beyond, a step would leave the range of q_W
            assert free_entropy(model, alpha, *point) == pytest.approx(s.free_entropy, rel=1e-9)
            assert slopes(point).max() < 1e-6 < 1e-4 < slopes(0.9 * point).max()


@pytest.mark.parametrize(
    ("module", "name", "options"),
    [
        (equations, "label_precision", {"phase": "universal"}),
        (equations, "weight_snr", {"phase": "specialisation"}),
        (unified_equations, "pull", {"theory": "unified"}),
        (unified_equations, "coupling", {"theory": "unified"}),
    ],
)
def test_a_solution_that_fails_its_equations_is_refused(monkeypatch, module, name, options):
    ewnn.solve(MODELS[0], 2, **options)
    right = getattr(module, name)
    monkeypatch.setattr(module, name, lambda *arguments: 1.001 * right(*arguments))
    with pytest.raises(ValueError, match="did not converge.* at 1 values of alpha"):
        ewnn.solve(MODELS[0], 2, **options)


def test_state_evolution_iterates_the_universal_system():
    model = MODELS[0]
    for d in (None, 50):
        last = ewnn.state_evolution(model, 1, d=d, iterations=60).mmse.iloc[-1]
        assert last == pytest.approx(ewnn.solve(model, 1, phase="universal", d=d).mmse, rel=1e-10)
