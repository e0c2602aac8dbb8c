import warnings

import numpy as np
import pytest

import ewnn
from ewnn._numerics.activation_table import tabulate
from ewnn.sampling.chain import Chain, Record, State
from ewnn.sampling.hamiltonian import TARGET_ACCEPTANCE, Hamiltonian, mass_matrix
from ewnn.sampling.outer import Outer

RELU = ewnn.Model("relu", 0.5, delta=0.1, prior="gaussian")


def hmc(*arguments, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ewnn.ConvergenceWarning)
        return ewnn.hmc(*arguments, **options)


def hamiltonian(model, data, steps, warmup, **sampled):
    return Hamiltonian(Outer(model, data, **sampled), steps, warmup)


def finish(generator):
    try:
        while True:
            next(generator)
    except StopIteration as end:
        return end.value


def sweeps(kernel, start, count, **tuning):
    steps = filter(None, kernel.sweeps(State(start, 0, tuning), np.random.default_rng(0)))
    return [next(steps) for _ in range(count)]


def logistic(y, lam):
    return 1 / (1 + np.exp(-y * lam))


@pytest.mark.parametrize(
    "model",
    [
        RELU.replace(activation="he23", readout="gaussian"),
        RELU.replace(activation="elu"),
        RELU.replace(activation="tanh", channel="sign", readout="rademacher"),
        RELU.replace(activation=np.sin, channel=ewnn.Channel(logistic, labels=[-1, 1])),
        RELU,
    ],
    ids=str,
)
def test_gradient_against_finite_differences(model, monkeypatch):
    monkeypatch.setattr("ewnn.model.gradient._BLOCK", 1)  # several blocks, and a short last one
    data = ewnn.generate(model, d=6, alpha=16, seed=0)
    W, v = np.random.default_rng(1).standard_normal((3, 6)), data.teacher.v

    def potential(W):
        return (
            np.sum(W**2) / 2
            - model.channel.log_likelihood(data.y, ewnn.Network(W, v, model.activation)(data.X)).sum()
        )

    expected = [
        (potential(W + step) - potential(W - step)) / 2e-6 for step in 1e-6 * np.eye(18).reshape(18, 3, 6)
    ]
    dynamics = hamiltonian(model, data, steps=1, warmup=0).dynamics(v, 0.0)
    gradient = dynamics.gradient(W, tabulate(model.activation, 0))
    # The table rounds ReLU's kink off over 1/256, which changes σ′ for about one sample in 300.
    tolerance = 1e-2 if model is RELU else 1e-4
    assert np.abs(gradient.ravel() - expected).max() < tolerance * np.abs(expected).max()


def test_a_trajectory_is_reversible():
    data = ewnn.generate(RELU, d=10, alpha=2, seed=0)
    kernel = hamiltonian(RELU, data, steps=10, warmup=0).dynamics(data.teacher.v, 0.0)
    momentum = kernel.mass.momentum(np.random.default_rng(0).standard_normal((5, 10)))
    W, final = finish(kernel.trajectory(data.teacher.W, momentum, 0.2, 10))
    assert np.abs(W - data.teacher.W).max() > 0.3
    assert finish(kernel.trajectory(W, -final, 0.2, 10))[0] == pytest.approx(data.teacher.W, abs=1e-4)


@pytest.mark.parametrize(("assumed", "fits"), [(0.3, True), (0.42, False)], ids=["exact", "wrong noise"])
def test_samples_against_the_exact_linear_posterior(assumed, fits):
    model = ewnn.Model("linear", 0.5, delta=0.3, prior="gaussian", readout="gaussian")
    data, chains = ewnn.generate(model, d=6, alpha=0.5, seed=0), 250
    design = np.kron(data.teacher.v, data.X) / np.sqrt(18)
    curvatures, axes = np.linalg.eigh(np.eye(18) + design.T @ design / 0.3)
    mean = axes @ (axes.T @ design.T @ data.y / 0.3 / curvatures)
    post = hmc(
        model.replace(delta=assumed), data, sweeps=16, warmup=8, steps=3, chains=chains, workers=1, seed=0
    )
    draws = np.array([network.W.ravel() for network in post.networks])  # independent, one from each chain
    white = (draws - mean) @ axes * np.sqrt(curvatures)
    # The data see the last six axes, and leave the others to the prior.
    scores = [*white.mean(axis=0) * np.sqrt(chains)]
    scores += [(np.mean(part**2) - 1) / np.sqrt(2 / part.size) for part in (white[:, :12], white[:, 12:])]
    assert (np.abs(scores).max() < 4) == fits


@pytest.mark.parametrize("activation", ["relu", np.sign], ids=["kink", "jump"])
def test_samples_against_quadrature_where_the_force_is_smoothed(activation):
    model = RELU.replace(activation=activation, delta=1.0)
    data = ewnn.generate(model, d=2, alpha=1.5, seed=3)
    grid = np.stack(np.meshgrid(*2 * [np.linspace(-6, 6, 400)]), axis=-1).reshape(-1, 2)
    lam = model.activation(grid @ data.X.T / np.sqrt(2))
    weights = np.exp(model.channel.log_likelihood(data.y, lam).sum(axis=1) - np.sum(grid**2, axis=1) / 2)
    # One long chain, in batches: across a jump it takes tens of sweeps to forget where it was.
    steps = sweeps(hamiltonian(model, data, steps=5, warmup=12), data.teacher, 4200)
    batches = np.reshape([step.network.W for step in steps[200:]], (20, 200, 2))
    for power in (1, 2):
        means = np.mean(batches**power, axis=1)
        expected = np.average(grid**power, axis=0, weights=weights)
        assert np.all(np.abs(means.mean(axis=0) - expected) < 4 * means.std(axis=0, ddof=1) / np.sqrt(20))


def test_a_sampled_outer_layer_against_quadrature():
    model = ewnn.Model("relu", 1, delta=1.0, prior="gaussian", readout="gaussian")
    data = ewnn.generate(model, d=1, alpha=6, seed=0)
    w, v = (axis.ravel() for axis in np.meshgrid(*2 * [np.linspace(-6, 6, 300)]))
    residuals = data.y - v[:, None] * model.activation(w[:, None] * data.X[:, 0])
    weights = np.exp(-(w**2 + v**2 + data.n * residuals.var(axis=1)) / 2)  # the constant is integrated out
    kernel = hamiltonian(model, data, steps=3, warmup=20, samples_v=True, samples_b=True)
    steps = sweeps(kernel, data.teacher, 2100)[100:]
    W, V, b = np.transpose([(s.network.W.item(), s.network.v.item(), s.tuning["b"]) for s in steps])
    mean_b = residuals.mean(axis=1)
    for draws, exact in [(W**2, w**2), (V**2, v**2), (W * V, w * v), (b**2, mean_b**2 + 1 / data.n)]:
        means = draws.reshape(20, -1).mean(axis=1)
        assert abs(means.mean() - np.average(exact, weights=weights)) < 4 * means.std(ddof=1) / np.sqrt(20)


def test_the_mass_is_the_mean_curvature_of_a_linear_network():
    model = ewnn.Model("linear", 0.5, delta=0.3, prior="gaussian", readout="gaussian")
    data = ewnn.generate(model, d=8, alpha=2, seed=0)
    expected = np.eye(4) + 128 / 0.3 * np.outer(data.teacher.v, data.teacher.v) / 32
    assert mass_matrix(model, data, data.teacher.v) == pytest.approx(expected, rel=1e-6)


def test_the_step_adapts_in_the_warm_up_alone():
    data = ewnn.generate(RELU, d=12, alpha=1, seed=0)
    kernel = hamiltonian(RELU, data, steps=8, warmup=100)
    steps = sweeps(kernel, data.teacher, 300, step_size=100.0)  # which diverges
    sizes, chances = np.transpose([(step.tuning["step_size"], step.acceptance) for step in steps])
    assert chances[0] == 0 and np.all(np.diff(sizes[:100]) != 0) and np.all(sizes[99:] == sizes[99])
    assert chances[100:].mean() == pytest.approx(TARGET_ACCEPTANCE, abs=0.15)


def test_a_seed_fixes_the_chains_whatever_the_workers_or_the_breaks(tmp_path):
    data = ewnn.generate(RELU, d=8, alpha=1, seed=0)
    options = {"chains": 2, "steps": 3, "warmup": 30, "seed": 5}
    whole = hmc(RELU, data, sweeps=64, workers=1, **options)
    hmc(RELU, data, sweeps=25, checkpoint=tmp_path / "run.npz", **options)  # stops within the warm-up
    resumed = hmc(RELU, data, sweeps=64, workers=2, checkpoint=tmp_path / "run.npz", **options)
    assert resumed.trace.equals(whole.trace) and np.array_equal(resumed.networks[1].W, whole.networks[1].W)
    assert not hmc(RELU, data, sweeps=64, **options | {"seed": 6}).trace.equals(whole.trace)
    with pytest.raises(ValueError, match="differs in steps"):
        hmc(RELU, data, sweeps=64, checkpoint=tmp_path / "run.npz", **options | {"steps": 4})


def test_data_without_a_teacher():
    data = ewnn.generate(RELU, d=6, alpha=2, seed=0)
    post = hmc(RELU, ewnn.Data(data.X.tolist(), data.y), sweeps=60, warmup=30, steps=10, seed=0)
    assert np.mean((post.predict(data.X) - data.teacher(data.X)) ** 2) < RELU.delta


@pytest.mark.parametrize(("warmup", "kept"), [("auto", 15), (50, 5), (70, 1)])
def test_estimates_leave_out_the_warm_up(warmup, kept):
    post = hmc(RELU, ewnn.generate(RELU, d=4, alpha=1, seed=0), sweeps=60, steps=2, warmup=warmup, seed=0)
    assert len(post.samples[0]) == kept  # every second sweep
    assert post.diagnostics.energy == pytest.approx(
        post.trace.energy.tail(2 * kept if kept > 1 else 1).mean()
    )


def test_the_default_warm_up_fits_the_sweeps_and_a_checkpoint_goes_on_to_more(tmp_path):
    data, options = ewnn.generate(RELU, d=4, alpha=1, seed=0), {"steps": 2, "seed": 0}
    short = hmc(RELU, data, sweeps=60, checkpoint=tmp_path / "run", **options)
    assert short.trace.equals(hmc(RELU, data, sweeps=60, warmup=30, **options).trace)
    longer = hmc(RELU, data, sweeps=120, checkpoint=tmp_path / "run", **options)
    assert longer.trace[:60].equals(short.trace) and len(longer.trace) == 120
    assert hmc(RELU, data, sweeps=120, **options).trace.equals(
        hmc(RELU, data, sweeps=120, warmup=50, **options).trace
    )


@pytest.mark.parametrize(
    ("changes", "options", "message"),
    [
        ({"prior": "rademacher"}, {}, "use ewnn.metropolis"),
        ({"delta": 0}, {}, "noisy channel"),
        ({}, {"steps": 0}, "steps must be"),
        ({}, {"warmup": "long"}, "unknown warmup"),
        ({}, {"warmup": -1}, "warmup must be"),
    ],
)
def test_refusals(changes, options, message):
    with pytest.raises(ValueError, match=message):
        ewnn.hmc(RELU.replace(**changes), ewnn.generate(RELU, d=4, alpha=1, seed=0), **options)


@pytest.mark.validate
@pytest.mark.parametrize(
    "model", [RELU, RELU.replace(activation="he23", channel="sign", readout="rademacher")], ids=str
)
def test_random_starts_obey_the_nishimori_identity(model):
    """Over data sets, two samples are as close to each other as one is to the teacher."""
    gaps = []
    for seed in range(40):
        data = ewnn.generate(model, d=10, alpha=0.5, seed=seed)
        post = hmc(model, data, sweeps=60, warmup=30, steps=20, chains=2, workers=1, seed=seed)
        gaps.append(
            [post.mmse(estimator="gibbs") - post.mmse(estimator="chains"), post.diagnostics.energy - 1]
        )
    assert np.all(np.abs(np.mean(gaps, axis=0)) < 4 * np.std(gaps, axis=0, ddof=1) / np.sqrt(len(gaps)))


def test_neither_diagnostics_nor_estimates_mind_the_order_of_the_units():
    """Chains that found the teacher in different orders, or drifted out of its order, still agree."""
    model = ewnn.Model("he23", 0.5, delta=1.25, prior="gaussian")
    data = ewnn.generate(model, d=8, alpha=60, seed=0)  # so many samples that each chain keeps its order
    teacher = data.teacher
    reordered = ewnn.Network(np.roll(teacher.W, 1, axis=0), teacher.v, model.activation)
    records = []
    for seed, start in enumerate([teacher, reordered]):
        record = Record(State(start, 0, {}), np.random.default_rng(seed).bit_generator.state)
        chain = Chain(hamiltonian(model, data, 20, 50), teacher, model.covariance, record)
        finish(chain.run(400))
        records.append(chain.record)
    post = ewnn.Posterior(model, data, records, init=teacher)

    labelled = post.overlaps().qw
    assert labelled[0] - labelled[1] > 0.3
    assert post.diagnostics.passed
    matched = ewnn.Posterior(model, data, records)
    assert post.mmse(estimator="nishimori") == matched.mmse(estimator="nishimori")
