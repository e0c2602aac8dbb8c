import numpy as np
import pytest
from scipy import stats

import ewnn
from ewnn.model.outputs import covariance, mean_output


def pair(activation, prior, k=4, d=9):
    """Two networks with equal, opposite, close and unrelated rows."""
    rng = np.random.default_rng(0)
    W, other = ewnn.Prior.named(prior).sample(rng, (2, k, d))
    other[0], other[1], other[2, 1:] = W[0], -W[1], W[2, 1:]
    return [ewnn.Network(each, rng.standard_normal(k), activation) for each in (W, other)]


def test_overlaps_by_hand():
    a = ewnn.Network([[1, 1], [1, -1]], [1, -1], "relu")
    b = ewnn.Network([[1, 0], [1, -1]], [2, 1], "relu")  # Ω = [[1/2, 0], [1/2, 1]]
    assert ewnn.overlaps(a, b) == pytest.approx((0.75, 0.5, *[-0.5] * 5))
    assert ewnn.overlaps(b, b) == pytest.approx((0.75, 2.5, *[(8 * 0.5**l + 1) / 2 for l in range(1, 6)]))


@pytest.mark.parametrize("prior", ["rademacher", "ternary", "gaussian"])
@pytest.mark.parametrize("activation", ["he23", "elu", np.sign])
def test_mean_and_covariance_against_monte_carlo(activation, prior):
    a, b = pair(activation, prior)
    X = np.random.default_rng(1).standard_normal((200_000, 9))
    first, second = a(X) - mean_output(a), b(X) - mean_output(b)
    for draws, expected in [(first, 0), (first * second, covariance(a, b)), (first**2, covariance(a, a))]:
        assert abs(draws.mean() - expected) < 4 * stats.sem(draws)


@pytest.mark.parametrize("prior", ["rademacher", "ternary", "gaussian"])
def test_relu_covariance_is_the_arc_cosine_kernel(prior):
    a, b = pair("relu", prior)
    a.W[3] *= prior != "ternary"  # a row of zeros
    scale = np.outer(np.linalg.norm(a.W, axis=1), np.linalg.norm(b.W, axis=1))
    c = np.clip(a.W @ b.W.T / np.maximum(scale, 1e-9), -1, 1)
    kernel = scale / 9 * (np.sqrt(1 - c**2) + c * (np.pi - np.arccos(c)) - 1) / (2 * np.pi)
    assert covariance(a, b) == pytest.approx(a.v @ kernel @ b.v / 4, abs=1e-9)


@pytest.mark.parametrize("activation, parity", [("he2", 1), ("tanh", -1), ("relu", 0)])
def test_matching_undoes_the_symmetries_and_keeps_the_function(activation, parity):
    rng = np.random.default_rng(0)
    a = ewnn.Network(rng.choice([-1, 1], (10, 40)), rng.choice([-1, 1], 10), activation)
    order, signs = rng.permutation(10), rng.choice([-1, 1], 10) ** abs(parity)
    b = ewnn.Network(a.W[order] * signs[:, None], a.v[order] * (signs if parity == -1 else 1), activation)
    assert ewnn.overlaps(a, b).qw < 0.5
    assert ewnn.overlaps(a, b, match=True) == pytest.approx(ewnn.overlaps(a, a))
    pairs = ewnn.unit_overlaps(a, b)
    assert list(order[pairs["partner"]]) == list(range(10))
    assert list(pairs["sign"]) == list(signs[pairs["partner"]])
    assert list(pairs["cosine"]) == pytest.approx([1] * 10) and list(pairs["v"]) == list(a.v)
    assert ewnn.mse(a, b) < 1e-9


@pytest.mark.parametrize("other", ["relu", "he23", np.sign])
def test_the_error_across_widths_and_activations_against_monte_carlo(other):
    a, b = pair("relu", "rademacher")[0], pair(other, "gaussian", k=7)[1]
    X = np.random.default_rng(1).standard_normal((200_000, 9))
    squares = (a(X) - b(X)) ** 2
    assert abs(ewnn.mse(a, b) - squares.mean()) < 4 * stats.sem(squares)
    assert ewnn.mse(b, a) == pytest.approx(ewnn.mse(a, b))


def test_a_student_that_holds_each_unit_twice_is_the_teacher():
    teacher = pair("relu", "rademacher")[0]
    twice = ewnn.Network(np.tile(teacher.W, (2, 1)), np.tile(teacher.v, 2) / np.sqrt(2), "relu")
    assert ewnn.mse(teacher, twice) < 1e-12
    found, own = ewnn.overlaps(teacher, twice, match=True), ewnn.overlaps(teacher, teacher)
    assert (found.qw, *found[2:]) == pytest.approx((1, *own[2:]))


@pytest.mark.parametrize("function", [lambda z: np.clip(z, 0, 20), np.sin, np.tanh])
@pytest.mark.parametrize("norm", [3, 30])
def test_a_row_of_large_norm_against_quadrature(function, norm):
    sigma, z = ewnn.Activation(function), np.linspace(-9, 9, 400_001)
    expected = np.trapezoid(function(norm * z) ** 2 * stats.norm.pdf(z), z)
    a, nothing = ewnn.Network([[norm, norm]], [1], sigma), ewnn.Network([[1, 1]], [0], sigma)
    assert ewnn.mse(a, nothing) == pytest.approx(expected, rel=1e-6)


def test_a_narrow_student_leaves_units_without_a_partner():
    teacher = pair("tanh", "gaussian")[0]
    pairs = ewnn.unit_overlaps(teacher, ewnn.Network(-2 * teacher.W[[3, 1]], [1, 1], "tanh"))
    assert pairs.dropna()[["partner", "sign"]].to_dict("index") == {
        1: {"partner": 1, "sign": -1},
        3: {"partner": 0, "sign": -1},
    }
    assert pairs["cosine"].isna().tolist() == [True, False, True, False]


def test_a_polynomials_far_tail_is_pointed_out():
    softplus = ewnn.Activation(lambda z: np.logaddexp(0, 3 * z - 1) / 3)
    model = ewnn.Model(softplus.hermite(20), 0.5, delta=0.1, prior="gaussian", readout="gaussian")
    data = ewnn.generate(model, 24, 1, seed=157055717033596)
    with pytest.raises(ValueError, match=r"very rare inputs decide.*X="):
        ewnn.GampRie(model).fit(data.X, data.y).mmse(data.teacher)


@pytest.mark.parametrize("compare", [ewnn.overlaps, ewnn.mse, ewnn.unit_overlaps])
def test_what_cannot_be_compared_is_refused(compare):
    with pytest.raises(ValueError, match=r"same d.*\(4, 9\) and \(4, 8\)"):
        compare(pair("relu", "ternary")[0], pair("relu", "ternary", d=8)[0])
    with pytest.raises(ValueError, match="must be Networks"):
        compare(np.ones((2, 2)), None)
