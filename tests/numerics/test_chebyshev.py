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
