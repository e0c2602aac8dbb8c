"""The recursion that GAMP-RIE's errors follow at large d. It is (89), iterated."""

from typing import TYPE_CHECKING

from ewnn import _checks
from ewnn.model import Model, check_model
from ewnn.theory.equations import denoising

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
    sigma, S = model.activation, denoising(model)
    m1 = m = 1.0  # the errors on S_1 and on S, before any data
    rows = []
    for iteration in range(_checks.integer("iterations", iterations) + 1):
        V = sigma.mu1**2 * m1 + sigma.mu2**2 * m / 2 + sigma.g1
        B = alpha * float(model.channel.precision(max(V, 1e-200), model.r_K))
        q2_hat = sigma.mu2**2 * B
        rows.append((iteration, V, q2_hat))
        m = float(S.mmse(q2_hat))
        if d is not None:
            m1 = 1 / (1 + d * sigma.mu1**2 * B)
        elif B > 0:
            m1 = 0.0
    return pd.DataFrame(rows, columns=["iteration", "mmse", "q2_hat"])
