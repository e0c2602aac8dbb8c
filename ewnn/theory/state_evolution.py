"""The recursion that GAMP-RIE's errors follow at large d. It is (89), iterated."""

from typing import TYPE_CHECKING

import numpy as np

from ewnn import _checks
from ewnn._numerics.limits import product
from ewnn.model import Model, check_model
from ewnn.theory.correlated import require_spread
from ewnn.theory.equations import error, matrix_snr, universal_system
from ewnn.theory.linear import linear_error

if TYPE_CHECKING:
    import pandas as pd


def state_evolution(
    model: Model, alpha: float, *, d: int | None = None, iterations: int = 30
) -> "pd.DataFrame":
    """The error of undamped GAMP-RIE after each iteration, for large d (Remark G.3).

    Its fixed point is the universal phase, (89).

    Parameters
    ----------
    model : Model
    alpha : float
        The number of samples over d².
    d : int, optional
        Keeps the error on the linear term, (117), which otherwise vanishes at the first iteration.
    iterations : int

    Returns
    -------
    pandas.DataFrame
        A row for each `iteration` from 0, with the error `mmse` on λ and the signal-to-noise ratio
        `q2_hat` of the next denoising step.
    """
    import pandas as pd

    check_model(model)
    alpha = _checks.number("alpha", alpha, low=0)
    d = None if d is None else _checks.integer("d", d, low=1)
    require_spread(model.covariance, d)
    sigma = model.activation
    m1 = m = np.array(1.0)  # the errors on S_1 and on S, before any data
    rows = []
    for iteration in range(_checks.integer("iterations", iterations) + 1):
        V = error(sigma, m, sigma.g1, m1)
        B, m = universal_system(model, np.array(alpha), m, m1)
        q1_hat = product(d or np.inf, product(sigma.mu1**2, B))
        m1 = linear_error(model.covariance, q1_hat)
        rows.append((iteration, float(V), float(matrix_snr(sigma, B))))
    return pd.DataFrame(rows, columns=["iteration", "mmse", "q2_hat"])
