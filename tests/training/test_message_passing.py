"""Message passing on the weights: against (102), against test sets, and where it fails."""

from functools import partial

import numpy as np
import pytest

import ewnn
from ewnn import Data, Model, Network, message_passing
from ewnn._numerics import smoothing
from ewnn.passing.messages import Messages
from ewnn.plots import Estimate, check, mean
from ewnn.theory.equations import specialisation_system

HE23 = Model("he23", 0.5, delta=1.25)
RELU = Model("relu", 0.5, delta=0.1)
short = pytest.mark.filterwarnings("ignore::ewnn.ConvergenceWarning")


def extrapolated(measure, d, instances):
    """Without the term in 1/d."""
    small, large = (mean([measure(size, seed) for seed in range(instances)]) for size in (d, 2 * d))
    return Estimate(2 * large.value - small.value, np.hypot(2 * large.error, small.error))


def overlaps(model, alpha, d, seed):
    """q_W after each of three undamped iterations, from a hint with the signal-to-noise ratio 2."""
    data = ewnn.generate(model, d, alpha, seed=seed)
    W, z = data.teacher.W, np.random.default_rng([seed, 1]).standard_normal(data.teacher.W.shape)
    start = Network(np.tanh(2 * W + np.sqrt(2) * z), data.teacher.v, model.activation)
    return message_passing(model, data, init=start, damping=0, max_iter=3).history["qw"][1:]


@short
@pytest.mark.parametrize(
    ("model", "alpha"),
    [
        (HE23.replace(activation="he3"), 1.5),
        (HE23, 2),
        (RELU.replace(activation="tanh"), 3),
        (Model("he3", 0.5, delta=0, channel="sign", readout="rademacher"), 1.2),
    ],
    ids=str,
)
def test_the_overlaps_follow_the_state_evolution(model, alpha):
    overlap = model.prior.scalar_channel.overlap_and_mmse
    qw_hat = np.array(2.0)
    m, predicted = 1 - overlap(qw_hat)[0] ** 2, []
    for _ in range(3):
        _, m, qw_hat = specialisation_system(model, np.array(alpha), m, qw_hat)
        predicted.append(overlap(qw_hat)[0])
    measured = extrapolated(partial(overlaps, model, alpha), 40, instances=12)
    check("q_W", formula=predicted, iteration=measured)
    check("q_W", "!=", start=overlap(np.array(2.0))[0], iteration=Estimate(*np.array(measured)[:, -1]))


@short
def test_the_linear_term_costs_no_overlap():
    """ReLU is z/2 + |z|/2. Both it and |z| lag behind the state evolution here, as the chapter shows."""
    even = RELU.replace(activation="abs", delta=4 * RELU.delta)

    def loss(d, seed):
        return overlaps(even, 2.4, d, seed) - overlaps(RELU, 2.4, d, seed)

    check("loss of q_W", none=0, measured=extrapolated(loss, 40, instances=12))


@pytest.mark.parametrize(
    ("model", "alpha"), [(HE23, 2), (RELU, 1.9), (RELU.replace(activation="tanh"), 3.5)], ids=str
)
def test_from_the_teacher_it_rests_on_the_specialised_branch(model, alpha):
    fits = [
        message_passing(model, ewnn.generate(model, 60, alpha, seed=s), init="teacher") for s in range(10)
    ]
    assert all(fit.converged and len(fit.history) < 300 for fit in fits)
    theory = ewnn.solve(model, alpha, phase="informed", d=60).mmse
    check("error", theory=theory, measured=mean([fit.mmse() for fit in fits]), rtol=1 / 30)
    check("error", "<", measured=mean([fit.mmse() for fit in fits]), universal=model.activation.g1 / 3)


@short
@pytest.mark.parametrize(
    ("truth", "model"),
    [
        (RELU, RELU),
        (HE23.replace(readout="rademacher"),) * 2,
        (RELU.replace(activation=np.sign),) * 2,
        (RELU.replace(activation="gelu"), RELU),
        (HE23.replace(prior="gaussian"), HE23),
        (HE23.replace(covariance=[0.6, 1.4]), HE23),
        (RELU.replace(covariance=[0.6, 1.4]), RELU),
    ],
    ids=["relu", "signed", "jump", "another activation", "other norms", "correlated", "correlated relu"],
)
def test_the_exact_error_is_that_on_a_test_set(truth, model):
    data, X = ewnn.generate(truth, 20, 2, seed=0), truth.covariance.test_set(200_000, 20)
    start = Network(0.8 * data.teacher.W, data.teacher.v, model.activation)
    fit = message_passing(model, data, init=start, max_iter=2)
    check("error", exact=fit.mmse(), test_set=mean((fit.predict_latent(X) - data.teacher(X)) ** 2))


def test_the_onsager_term_keeps_the_noise_of_R_out_of_P():
    def share(seed):
        model = HE23.replace(activation="he2")
        data = ewnn.generate(model, 60, 3, seed=seed)
        W, z = data.teacher.W, np.random.default_rng([seed, 1]).standard_normal((30, 60))
        start = Network(np.tanh(2 * W + np.sqrt(2) * z), data.teacher.v, model.activation)
        messages = Messages(model, data, start, step=1.0, fits_b=False)
        for _ in range(2):
            messages.advance(messages.ask(messages.q))
        low = messages.low
        P = low._new_S - low._new_m / (1 - low._new_m * low._q2_hat) * low._D  # Ŝ = P + β D
        noise, miss = (each - W.T @ W / np.sqrt(30 * 60) for each in (low._R, P))
        return np.vdot(noise, miss) / np.vdot(noise, noise)

    check(
        "its share in P", none=0, measured=mean([share(seed) for seed in range(8)]), atol=1 / 30
    )  # of order 1/k


def test_without_noise_it_stays_on_the_teacher():
    model = RELU.replace(delta=0)
    fit = message_passing(model, ewnn.generate(model, 30, 2, seed=0), init="teacher")
    assert fit.converged and fit.mmse() < 1e-8
    assert np.array_equal(np.sign(fit.network.W), fit.data.teacher.W)


def test_it_carries_on_from_the_search_without_a_teacher():
    model = HE23.replace(readout="rademacher")
    data = ewnn.generate(model, 30, 6, seed=0)
    blind = Data(data.X, data.y + 5)
    fit = message_passing(model, blind, init=ewnn.find_teacher(model, blind, seed=0).network)
    X = model.covariance.test_set(1000, 30)
    assert fit.converged and "qw" not in fit.history
    assert np.mean((fit.predict(X) - 5 - data.teacher(X)) ** 2) < 0.01
    assert fit.constant == pytest.approx(5, abs=4 * np.sqrt(1.25 / data.n))


@short
@pytest.mark.parametrize(("init", "alpha"), [("teacher", 2), ("random", 0.5), ("random", 2)])
def test_its_variance_is_its_error(init, alpha):
    ratios = []
    for seed in range(6):
        data = ewnn.generate(RELU, 30, alpha, seed=seed)
        fit = message_passing(RELU, data, init=init, seed=seed, max_iter=100)
        ratios.append(fit.predict_variance(data.X[:1])[0] / (0.1 + fit.mmse()))
    check("variance over error", right=1, ratio=mean(ratios), rtol=1 / 15)  # of order 1/k


def test_a_divergence_is_reported_and_gamp_rie_takes_over():
    data = ewnn.generate(RELU, 20, 3, seed=0)
    X = 30 * data.X
    wild = Data(X, RELU.channel.sample(np.random.default_rng(0), data.teacher(X)), data.teacher)
    with pytest.warns(ewnn.ConvergenceWarning, match="diverged.*predicts with GAMP-RIE.*normal inputs"):
        fit = message_passing(RELU, wild, init="teacher")
    assert not fit.converged
    assert fit.predict(X) == pytest.approx(ewnn.GampRie(RELU).fit(X, wild.y).predict(X))


def test_too_few_iterations_are_reported():
    with pytest.warns(ewnn.ConvergenceWarning, match="did not come to rest in 2 iterations"):
        fit = message_passing(HE23, ewnn.generate(HE23, 20, 2, seed=0), init="teacher", max_iter=2)
    assert not fit.converged and list(fit.history["iteration"]) == [0, 1, 2]


def test_a_false_fixed_point_is_reported():
    model = Model("he3", 0.5, delta=0.01)
    data, other = (ewnn.generate(model, 40, 2, seed=seed) for seed in (0, 1))
    with pytest.warns(ewnn.ConvergenceWarning, match="came to rest, but its error"):
        assert not message_passing(model, data, init=other.teacher).converged


def test_it_runs_in_an_experiment(tmp_path):
    model = {"activation": "relu", "gamma": 0.5, "delta": 0.01}
    grid = {"method": "message_passing", "d": 20, "alpha": 3, "traces": True, "model": model}
    (row,) = ewnn.run_experiment(grid | {"options": {"init": "teacher"}}, tmp_path).itertuples()
    assert row.converged and row.qw > 0.99 and row.mmse < 1e-3
    assert len(ewnn.load_traces(tmp_path)) == row.iterations + 1


def test_the_tables_hold_the_mean_the_slope_and_the_variance():
    q, h = np.array([0.0, 0.37, 0.995, 1.0]), np.linspace(-4, 4, 101)
    tables = smoothing.Smoothing(lambda z: z**3).tables(q)
    s2, none = (1 - q)[:, None], np.zeros((1, h.size), np.float32)
    node = np.rint(h * smoothing.CELLS) / smoothing.CELLS  # the variance is read off the nearest one
    expected = [h**3 + 3 * s2 * h, 9 * node**4 * s2 + 36 * node**2 * s2**2 + 15 * s2**3, 3 * h**2 + 3 * s2]
    for look_up in (smoothing.look_up, smoothing._look_up_in_numpy):
        for i in range(q.size):
            slopes, one = h[None].astype(np.float32), np.ones(1, np.float32)
            found = [*look_up(tables[i : i + 1], slopes, one, none, one), slopes[0]]
            assert np.array(found) == pytest.approx(np.array(expected)[:, i], rel=1e-3, abs=1e-3)


@pytest.mark.parametrize(
    ("model", "options", "cause"),
    [
        (HE23.replace(prior="gaussian"), {}, "needs binary weights"),
        (HE23.replace(readout="uniform"), {}, "read-outs of one size"),
        (HE23.replace(covariance=[0.5, 1.5]), {}, "white inputs"),
        (HE23.replace(readout="rademacher"), {}, "needs to know the read-outs"),
        (HE23, {"init": Network(np.ones((3, 6)), [1, 2, 1], "he23")}, "needs to know the read-outs"),
        (HE23, {"init": Network(np.ones((3, 5)), np.ones(3), "he23")}, "must have weights of shape"),
        (HE23, {"init": "teacher"}, "needs data with a teacher"),
        (HE23, {"max_iter": 0}, "max_iter"),
        (HE23, {"damping": 1}, "damping"),
        (HE23, {"tol": -1}, "tol"),
    ],
)
def test_what_it_cannot_do_is_refused(model, options, cause):
    data = ewnn.generate(model, 6, 2, seed=0)
    with pytest.raises(ValueError, match=cause):
        message_passing(model, Data(data.X, data.y), **options)
