import numpy as np
import pytest

from ewnn._numerics.chebyshev import Interpolant


@pytest.mark.parametrize("closed", [False, True])
def test_an_interpolant_has_the_slope_and_the_integral_of_its_function(closed):
    table = Interpolant(lambda x: 1 / (1 + 25 * x * x), [0, 3], 1e-12, "Runge's function", closed=closed)
    x = np.array([0, 1e-200, 1e-9, 0.2, 1.5, 2.9, 3])
    assert table.edges.size > 2
    assert table.slope(x) == pytest.approx(-50 * x / (1 + 25 * x * x) ** 2, abs=1e-8)
    assert table.integral(x) == pytest.approx(np.arctan(5 * x) / 5, rel=1e-11, abs=0)
    assert table.integral(np.array(5.0)) == pytest.approx(np.arctan(15) / 5 + 2 / 226)


def test_a_table_closes_in_on_a_singular_end():
    x = np.geomspace(1e-6, 1, 50)
    assert Interpolant(np.log, [0, 1], 1e-10, "ln")(x) == pytest.approx(np.log(x), abs=1e-9)


def test_a_table_settles_for_a_little_noise_and_refuses_more():
    def noisy(size):
        return Interpolant(lambda x: x + size * np.sin(1e9 * x), [0, 1], 1e-10, "the noise")

    assert noisy(1e-7)(np.array([0.3])) == pytest.approx(0.3, abs=1e-6)
    for size in (1e-4, np.nan):
        with pytest.raises(ValueError, match="the noise is too rough"):
            noisy(size)
