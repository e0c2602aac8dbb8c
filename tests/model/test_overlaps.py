import numpy as np
import pytest
from scipy import stats

import ewnn
from ewnn.model.overlaps import covariance, match_units, mean_output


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
    stranger, X = ewnn.Network(-a.W, a.v, activation), rng.standard_normal((5, 40))
    np.testing.assert_allclose(match_units(a, stranger)(X), stranger(X))


def test_networks_of_different_sizes_are_refused():
    with pytest.raises(ValueError, match=r"\(4, 9\) and \(3, 9\)"):
        ewnn.overlaps(pair("relu", "ternary")[0], pair("relu", "ternary", k=3)[0])
    with pytest.raises(ValueError, match="must be Networks"):
        ewnn.overlaps(np.ones((2, 2)), None)
