"""Checks that can show chains to be out of equilibrium. Passing them does not show the opposite."""

from typing import NamedTuple

import numpy as np

from ewnn.model import Channel, Model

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
        q_2 and q_W. For Gaussian weights, q_W gives way to the lowest overlap from q_3 on whose Hermite
        order σ has. They are NaN if the chains are too short, or never move.
    passed, problems
        Whether every check passed, and a sentence for each that failed.
    """

    energy: float
    energy_error: float
    rhat: float
    ess: float
    passed: bool
    problems: tuple[str, ...]


def alignment(model: Model) -> str:
    """The overlap in which to watch the units line up with the teacher's."""
    if model.prior.discrete:
        return "qw"
    # Continuous units change places, and may change sign at no cost to the orders that σ lacks.
    sigma = model.activation
    orders = [l for l in (3, 4, 5) if sigma.hermite(l)[l] != 0]
    return f"q{orders[0]}" if orders else "q4" if sigma.parity > 0 else "q3"


def energy_error(channel: Channel, y: np.ndarray, lam: np.ndarray) -> float:
    """The standard error of the mean energy, over data sets.

    One wild label would widen it enough to excuse itself. So the scatter of the energies counts only up to
    twice that of labels which the model itself draws.
    """
    repeated = np.resize(lam, max(lam.size, 1000))
    drawn = channel.sample(np.random.default_rng(0), repeated)
    with np.errstate(invalid="ignore"):  # a state that the data rule out has infinite energy
        scatter = np.fmin(channel.energies(y, lam).std(), 2 * channel.energies(drawn, repeated).std())
    return float(scatter / np.sqrt(y.size))


def diagnose(series: dict[str, np.ndarray], energy_error: float) -> Diagnostics:
    """Diagnose series of shape (chains, draws), one of them named "energy"."""
    problems = []
    energy = float(series["energy"].mean())
    if not abs(energy - 1) <= MAX_DEVIATION * energy_error:
        problems.append(
            f"the energy is {energy:.4g} ± {energy_error:.2g}, not 1 (or the model does not fit the data)"
        )

    rhat = ess = np.nan
    # A series that is constant, or NaN for want of a teacher, says nothing.
    moving = [draws for draws in series.values() if np.ptp(draws) > 0]
    if series["energy"].shape[1] < _MIN_DRAWS:
        problems.append(f"R-hat needs at least {2 * _MIN_DRAWS} sweeps")
    elif not any(np.ptp(draws, axis=1).any() for draws in moving):
        problems.append("no chain moved in its later half")
    else:
        rhat, ess = _worst_mixing(moving)
        if not rhat <= MAX_RHAT:
            problems.append(f"R-hat is {rhat:.3g}, above {MAX_RHAT}")
        if not ess >= MIN_ESS:
            problems.append(f"the effective sample size is {ess:.1f}, below {MIN_ESS}")
    return Diagnostics(energy, energy_error, rhat, ess, not problems, tuple(problems))


def _worst_mixing(series: list[np.ndarray]) -> tuple[float, float]:
    """The largest R-hat and the least effective sample size."""
    from arviz_stats.base import array_stats

    chains, draws = series[0].shape
    half = draws // 2
    # R-hat wants two chains; the halves of a single one still show a drift.
    split = series if chains > 1 else [x[0, -2 * half :].reshape(2, half) for x in series]
    with np.errstate(all="ignore"):  # a frozen chain has no variance
        rhat = np.fmax.reduce([array_stats.rhat(x) for x in split])
        ess = np.fmin.reduce([array_stats.ess(x) for x in series])
    return float(rhat), float(ess)
