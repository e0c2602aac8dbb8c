"""Both samplers take data as people prepare them."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import ewnn

BINARY = ewnn.Model("relu", 0.5, delta=0.1)
GAUSSIAN = BINARY.replace(prior="gaussian")
pytestmark = pytest.mark.filterwarnings("ignore::ewnn.ConvergenceWarning")


@pytest.fixture(params=["metropolis", "hmc"])
def case(request):
    """A short run as a function of its data, and the data of a teacher."""
    model, options = (BINARY, {}) if request.param == "metropolis" else (GAUSSIAN, {"steps": 10})

    def run(data, **changes):
        return getattr(ewnn, request.param)(model, data, **{"sweeps": 40, "seed": 1} | options | changes)

    return run, ewnn.generate(model, 12, 1, seed=0)


def test_shifted_labels_give_shifted_predictions(case):
    run, data = case
    centred, far = (run(ewnn.Data(data.X, data.y + c), sweeps=4) for c in (-data.y.mean(), 1e4))
    # The labels differ by rounding, which HMC's float32 force blows up to about a part in a thousand.
    np.testing.assert_allclose(far.predict(data.X) - 1e4, centred.predict(data.X) + data.y.mean(), atol=1e-3)


@pytest.mark.parametrize("estimator", ["exact", "gibbs"])
def test_centred_labels_have_the_error_of_the_labels_themselves(case, estimator):
    run, first = case
    model, ratios = run(first, sweeps=1).model, []
    for seed in range(8):
        data = ewnn.generate(model, 12, 0.6, seed=seed)
        centred = ewnn.Data(data.X, data.y - data.y.mean(), data.teacher)
        ratios.append(np.log(run(centred).mmse(estimator=estimator) / run(data).mmse(estimator=estimator)))
    assert (
        abs(np.mean(ratios)) < 4 * stats.sem(ratios) < 0.7
    )  # a constant held at 0 gives ten times the error


def test_a_constant_under_noise_of_ones_own():
    model = BINARY.replace(channel=lambda y, lam: 2 * np.exp(-4 * np.abs(y - lam)))
    data = ewnn.generate(model, 6, 3, seed=0)
    post = ewnn.metropolis(model, ewnn.Data(data.X, data.y - 50), init=data.teacher, sweeps=40, seed=0)
    assert abs(post.constants.mean() + 50) < 4 * post.constants.std() < 0.5


def test_the_form_of_the_numbers_and_copies_of_rows_do_not_matter(case):
    run, data = case
    X, y = data.X, data.y
    expected = run(ewnn.Data(X, y), sweeps=4).predict(X)
    for other in [
        ewnn.Data(np.asfortranarray(X, dtype=float), y),
        ewnn.Data(X.tolist(), y[:, None]),
        ewnn.Data(pd.DataFrame(X), pd.Series(y)),
        ewnn.Data(np.repeat(X, 2, axis=0), np.repeat(y, 2)),
    ]:
        np.testing.assert_array_equal(run(other, sweeps=4).predict(X), expected)


def test_an_outlier_and_columns_in_another_order_are_refused(case):
    run, data = case
    with pytest.raises(ValueError, match="outlier: -999"):
        run(ewnn.Data(data.X, np.append(-999, data.y[1:])))
    frame = pd.DataFrame(data.X).add_prefix("x")
    with pytest.raises(ValueError, match="columns that were fitted"):
        run(ewnn.Data(frame, data.y), sweeps=1).predict(frame.iloc[:, ::-1])


def test_the_error_on_inputs_of_another_scale_needs_such_inputs(case):
    run, data = case
    X, held_out = 3 * data.X, 3 * np.random.default_rng(0).standard_normal((100, 12))
    post = run(ewnn.Data(X, data.y - data.teacher(data.X) + data.teacher(X), data.teacher), chains=2)
    expected = np.mean((post.predict_latent(held_out) - data.teacher(held_out)) ** 2)
    assert post.mmse(X=held_out) == pytest.approx(expected)
    for estimator in ["auto", "test", "chains", "gibbs", "nishimori"]:
        with pytest.raises(ValueError, match=r"mmse\(X="):
            post.mmse(estimator=estimator)


def test_every_kind_of_seed_fixes_the_chains_and_their_checkpoint(case, tmp_path):
    run, data = case
    kinds = [
        np.int64,
        np.random.SeedSequence,
        np.random.default_rng,
        lambda s: np.random.Generator(np.random.Philox(s)),
    ]
    for i, kind in enumerate(kinds):
        first = run(data, sweeps=2, seed=kind(3), checkpoint=tmp_path / str(i))
        assert run(data, sweeps=2, seed=kind(3), checkpoint=tmp_path / str(i)).trace.equals(first.trace)
        with pytest.raises(ValueError, match="differs in seed"):
            run(data, sweeps=2, seed=kind(4), checkpoint=tmp_path / str(i))


def test_a_run_with_a_free_constant_resumes_exactly(case, tmp_path):
    run, data = case
    own = ewnn.Data(data.X, data.y + 3)
    run(own, sweeps=100, checkpoint=tmp_path / "run")
    resumed, whole = run(own, sweeps=120, checkpoint=tmp_path / "run"), run(own, sweeps=120)
    np.testing.assert_array_equal(resumed.predict(data.X), whole.predict(data.X))
