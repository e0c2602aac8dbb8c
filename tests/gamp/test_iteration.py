import warnings

import numpy as np
import pytest

import ewnn
from ewnn import GampRie, Model
from ewnn.gamp.quadratic import weighted_sums
from tests.names import ACTIVATIONS, READOUTS


def test_the_sums_are_those_of_the_explicit_tensor():
    rng = np.random.default_rng(0)
    X, r = rng.standard_normal((333, 7)), rng.standard_normal(333)
    for weights in (r, np.abs(r), -np.abs(r), 0 * r):
        vector, matrix = weighted_sums(X, weights)
        assert vector == pytest.approx(weights @ X, abs=1e-4)
        tensor = (X[:, :, None] * X[:, None, :] - np.eye(7)) / np.sqrt(7)
        assert matrix == pytest.approx(np.tensordot(weights, tensor, 1), abs=1e-3)


@pytest.mark.parametrize("d", [None, 150])
@pytest.mark.parametrize(
    "model",
    [
        Model("relu", 0.5, delta=0.1),
        Model("tanh", 2, delta=0),
        Model("he23", 0.5, delta=0.1, readout="gaussian", channel="sign"),
    ],
    ids=str,
)
def test_state_evolution_descends_to_the_universal_phase(model, d):
    V = ewnn.state_evolution(model, 0.7, d=d, iterations=60).mmse
    assert V[0] == pytest.approx(model.r_K - model.activation.mu2**2 * (model.r2 - 1) / 2)
    assert (np.diff(V) <= 1e-15).all()
    assert V.iloc[-1] == pytest.approx(ewnn.solve(model, 0.7, phase="universal", d=d).mmse, rel=1e-7)


def test_state_evolution_at_its_extremes():
    assert ewnn.state_evolution(Model("he2", 0.5, delta=0), 1e4, iterations=500).mmse.iloc[-1] < 1e-150
    assert ewnn.state_evolution(Model("relu", 0.5, delta=0), 0).mmse.nunique() == 1
    with pytest.raises(ValueError, match="alpha"):
        ewnn.state_evolution(Model("he2", 0.5, delta=0), -1)


def test_undamped_iterations_follow_state_evolution():
    model, d, runs = Model("he2", 0.5, delta=0.2, readout="rademacher"), 100, []
    for seed in range(5):
        data = ewnn.generate(model, d=d, alpha=0.8, seed=seed)
        runs.append(GampRie(model, damping=0).fit(data.X, data.y, teacher=data.teacher).history_.mmse[:6])
    theory = ewnn.state_evolution(model, 0.8, d=d, iterations=5).mmse
    error = np.std(runs, axis=0, ddof=1) / np.sqrt(5)
    assert (np.abs(np.mean(runs, axis=0) - theory) < 4 * error + 5 / d * theory).all()


@pytest.mark.validate
def test_nearly_all_ordinary_problems_converge():
    iterations, failures = [], []
    for seed in range(200):
        rng, activation = np.random.default_rng(seed), ewnn.Activation.named(ACTIVATIONS[seed % 14])
        channel = "sign" if rng.random() < 0.25 else "gaussian"
        model = Model(
            activation.centred() if channel == "sign" else activation,
            rng.choice([0.25, 0.5, 1, 2]),
            delta=rng.choice([0, 0.001, 0.01, 0.1, 1.25, 10]),
            prior=rng.choice(["rademacher", "gaussian", "ternary"]),
            readout=READOUTS[seed // 14 % 4],
            channel=channel,
        )
        data = ewnn.generate(model, d=rng.integers(50, 101), alpha=0.05 * 100 ** rng.random(), seed=rng)
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            fit = GampRie(model).fit(data.X, data.y)
        assert [each.category for each in caught] == ([] if fit.converged_ else [ewnn.ConvergenceWarning])
        X = rng.standard_normal((20_000, data.d))
        lam, mean = data.teacher(X), data.y.mean() if model.channel.additive else 0
        assert np.mean((fit.predict_latent(X) - lam) ** 2) < 1.15 * np.mean((mean - lam) ** 2), model
        iterations.append(fit.n_iter_)
        failures += [] if fit.converged_ else [(model, data)]
    print(f"iterations: median and 95% {np.percentile(iterations, [50, 95])}; not converged: {failures}")
    assert len(failures) <= 2


@pytest.mark.validate
def test_perfect_recovery_at_the_papers_size():
    model = Model("he2", 0.5, delta=0)
    data = ewnn.generate(model, d=150, alpha=1.15 * ewnn.perfect_recovery(model), seed=0)
    fit = GampRie(model).fit(data.X, data.y)
    assert fit.converged_ and fit.mmse(data.teacher) < 1e-8


@pytest.mark.validate
@pytest.mark.parametrize("alpha", [0.4, 1])
@pytest.mark.parametrize(
    ("activation", "delta"), [("he2", 1.25), ("he23", 1.25), ("relu", 0.1), ("elu", 0.1)]
)
def test_within_five_per_cent_of_the_theory_at_the_papers_size(activation, delta, alpha):
    model, errors = Model(activation, 0.5, delta=delta), []
    for seed in range(8):
        data = ewnn.generate(model, d=150, alpha=alpha, seed=seed)
        errors.append(GampRie(model).fit(data.X, data.y).mmse(data.teacher))
    assert np.mean(errors) == pytest.approx(ewnn.solve(model, alpha, phase="universal", d=150).mmse, rel=0.05)
