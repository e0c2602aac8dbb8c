"""Checks that can show chains to be out of equilibrium. Passing them does not show the opposite."""

from typing import NamedTuple

import numpy as np

MAX_RHAT = 1.1
MIN_ESS = 20
MAX_DEVIATION = 4  # standard errors between the energy and 1
_MIN_DRAWS = 8


class Diagnostics(NamedTuple):
    """What the later half of the chains says about their convergence.

    Attributes
    ----------
    energy, energy_error
        The mean energy, which is 1 in equilibrium by (36), and its standard error over data sets.
    rhat, ess
        The largest rank-normalised split R-hat and the least bulk effective sample size, among the energy,
        q_2 and q_W (for Gaussian weights q_3, or q_4 if σ is even). They are NaN if the chains are too
        short, or never move.
    passed, problems
        Whether every check passed, and a sentence for each that failed.
    """

    energy: float
    energy_error: float
    rhat: float
    ess: float
    passed: bool
    problems: tuple[str, ...]


def diagnose(series: dict[str, np.ndarray], energy_error: float) -> Diagnostics:
    """Diagnose series of shape (chains, draws), one of them named "energy"."""
    energy, problems, rhat, ess = float(series["energy"].mean()), [], np.nan, np.nan
    if not abs(energy - 1) <= MAX_DEVIATION * energy_error:
        problems.append(
            f"the energy is {energy:.4g} ± {energy_error:.2g}, not 1 (or the model does not fit the data)"
        )
    # A series that is constant, or NaN for want of a teacher, says nothing.
    moving = [draws for draws in series.values() if np.ptp(draws) > 0]
    if series["energy"].shape[1] < _MIN_DRAWS:
        problems.append(f"R-hat needs at least {2 * _MIN_DRAWS} sweeps")
    elif not any(np.ptp(draws, axis=1).any() for draws in moving):
        problems.append("no chain moved in its later half")
    else:
        from arviz_stats.base import array_stats

        half = series["energy"].shape[1] // 2
        with np.errstate(all="ignore"):  # a frozen chain has no variance
            # R-hat wants two chains; the halves of a single one still show a drift.
            split = [x if len(x) > 1 else x[0, -2 * half :].reshape(2, half) for x in moving]
            rhat = float(np.fmax.reduce([array_stats.rhat(draws) for draws in split]))
            ess = float(np.fmin.reduce([array_stats.ess(draws) for draws in moving]))
        if not rhat <= MAX_RHAT:
            problems.append(f"R-hat is {rhat:.3g}, above {MAX_RHAT}")
        if not ess >= MIN_ESS:
            problems.append(f"the effective sample size is {ess:.1f}, below {MIN_ESS}")
    return Diagnostics(energy, energy_error, rhat, ess, not problems, tuple(problems))
