"""The verdict on some chains: whether they stand for the posterior, and if not, what would help."""

import math
from typing import NamedTuple

import numpy as np

from ewnn.model import Data, Model, Network
from ewnn.model.student import has_models_inputs
from ewnn.sampling.chain import COLUMNS
from ewnn.sampling.mixing import Mixing, memory, mixing, readouts_move
from ewnn.sampling.nishimori import energy_error, mismatch

MAX_DEVIATION = 4  # standard errors between the energy and 1
MIN_MIXING = 0.7  # of the posterior variance, to be covered from one sample to the next
MIN_SAMPLES = 8  # in each chain
_AIM = 0.8  # the mixing that advice aims at, which leaves room for chance
_PATIENCE = 64  # chains that would have to be this many times longer are stuck
_USUAL_SWEEPS = 100
_ENERGY = COLUMNS.index("energy")
_OTHER_LEARNERS = "GampRie does not freeze, and find_teacher or train may find the teacher's units"


class Diagnostics(NamedTuple):
    """What the later half of the chains says about their convergence.

    Attributes
    ----------
    energy, energy_error
        The mean energy, which is 1 in equilibrium by (36), and its standard error over data sets.
    rhat, ess
        The largest rank-normalised split R-hat and the least bulk effective sample size, among the energy,
        q_2 and q_W. For Gaussian weights, q_W gives way to the lowest overlap from q_3 on whose Hermite
        order σ has. They are NaN if the chains are too short, or never move. The verdict does not use them.
    passed, problems
        Whether the verdict is "passed". If not, sentences that say why, and what would help.
    verdict
        "passed", "too short", "stuck", or "unconfirmed" if only more chains could tell.
    sweeps_needed
        About how many sweeps would do, if the chains are too short.
    mixing
        The share of the posterior variance of λ that a chain covers from one sample to the next.
    """

    energy: float
    energy_error: float
    rhat: float
    ess: float
    passed: bool
    problems: tuple[str, ...]
    verdict: str
    sweeps_needed: int | None
    mixing: float


class Run(NamedTuple):
    """All that the verdict rests on."""

    model: Model
    data: Data
    rows: np.ndarray  # the traces, as (chain, sweep, column)
    burn_in: int  # the sweeps that are left out
    samples: list[list[Network]]
    b: float  # the labels' constant, in the first chain's last sample
    from_prior: bool  # whether the chains started at independent draws
    samples_v: bool


class Verdict(NamedTuple):
    """A word, the sentences that explain it, and for "too short" a number of sweeps."""

    word: str
    problems: tuple[str, ...] = ()
    sweeps_needed: int | None = None


def diagnose(run: Run) -> Diagnostics:
    """Judge some chains by their traces and their samples."""
    model, data, samples = run.model, run.data, run.samples
    energy = float(run.rows[:, run.burn_in :, _ENERGY].mean())
    error = energy_error(model.channel, data.y - run.b, samples[0][-1](data.X))
    if len(samples[0]) < MIN_SAMPLES:
        rhat = ess = covered = np.nan
        verdict = _too_short(2 * run.rows.shape[1], f"a chain has fewer than {MIN_SAMPLES} samples")
    else:
        rhat, ess = _rhat_and_ess(run.rows[:, run.burn_in :], ["energy", "q2", alignment(model)])
        teacher = None if mismatch(model, data) else data.teacher
        moved = mixing(model, data, samples, teacher)
        covered = moved.near
        verdict = _of_readouts(run, moved) or _of_progress(run, moved, error) or Verdict("passed")
        if teacher is None and verdict.word != "stuck":
            verdict = _of_witnesses(run) or verdict
        elif verdict.word == "passed":
            verdict = _of_phase(run, moved.V) or verdict
    word, problems, sweeps_needed = verdict
    return Diagnostics(energy, error, rhat, ess, not problems, problems, word, sweeps_needed, covered)


def _too_short(needed: float, *reasons: str) -> Verdict:
    doublings = max(math.ceil(math.log2(needed / _USUAL_SWEEPS)), 0)
    sweeps = _USUAL_SWEEPS * 2**doublings
    return Verdict("too short", (*reasons, f"about {sweeps} sweeps would do"), sweeps)


def _stuck(*reasons: str, remedy: str) -> Verdict:
    return Verdict("stuck", (*reasons, f"more sweeps will not help. {remedy}"))


def _of_readouts(run: Run, moved: Mixing) -> Verdict | None:
    """W can mix perfectly under read-outs that have frozen at the wrong values."""
    if not run.samples_v or moved.is_slight or readouts_move(run.samples):
        return None
    remedy = "Give them in init=ewnn.Network(W, v, activation), or choose a continuous law, or use train"
    return _stuck("the read-outs have frozen", remedy=remedy)


def _of_progress(run: Run, moved: Mixing, error: float) -> Verdict | None:
    """Chains must have arrived at energy 1, and must move. If not, see how long they would take."""
    energies = run.rows[..., _ENERGY].mean(axis=0)
    earlier, energy = energies[run.burn_in // 2 : run.burn_in].mean(), energies[run.burn_in :].mean()
    allowed = MAX_DEVIATION * error + 1e-9  # under uniform noise the energy has no scatter but rounding
    has_arrived = abs(energy - 1) <= allowed
    reasons, factor = [], 2.0
    if not has_arrived:
        reasons.append(f"the energy is {energy:.4g} ± {error:.2g}, not 1")
        factor = max(factor, _factor_to_arrive(earlier - 1, energy - 1, allowed / 2))
    if moved.near < MIN_MIXING:
        reasons.append(f"between samples a chain covers only {moved.near:.0%} of the posterior variance")
        factor = max(factor, _factor_to_mix(moved.near), moved.lag * _factor_to_mix(moved.far))
    if not reasons:
        return None

    needed, limit = factor * energies.size, _PATIENCE * max(energies.size, _USUAL_SWEEPS)
    if needed <= limit:
        return _too_short(needed, *reasons)
    lead = "This" if has_arrived else "Check that the model and its noise fit the data. If they do, this"
    return _stuck(
        *reasons, remedy=f"{lead} is a glass, which would outlast {limit} sweeps. {_OTHER_LEARNERS}"
    )


def _factor_to_arrive(earlier: float, later: float, goal: float) -> float:
    """By how much to lengthen a chain whose excess energy goes on falling as a power of time."""
    if not 0 < later < 0.99 * earlier < np.inf:
        return np.inf
    doublings = math.log(goal / later) / math.log(later / earlier)
    return 2 ** min(doublings, 100)


def _factor_to_mix(covered: float) -> float:
    """By how much to lengthen a time t in which a chain covers this share of the variance.

    Slow chains forget like exp(-(t/τ)^β), with β near 0.4.
    """
    return (math.log1p(-_AIM) / math.log1p(-min(covered, 0.99))) ** (1 / 0.4)


def _of_witnesses(run: Run) -> Verdict | None:
    """With no teacher, V is known only from independent chains, or from one that forgets its weights."""
    if (run.from_prior and len(run.samples) > 1) or memory(run.model, run.samples) < 0.5:
        return None
    reason = "a chain keeps most of its weights, as it would both at the teacher and in a glass"
    return Verdict("unconfirmed", (reason, "chains=2 with init='random' would tell which"))


def _of_phase(run: Run, V: float) -> Verdict | None:
    """Chains can mix perfectly within the wrong phase. Only the theory shows that."""
    from ewnn.theory.equilibrium import solve

    model, data = run.model, run.data
    if data.d < 16 or not has_models_inputs(model, data):  # a small network has no sharp phases
        return None
    try:
        best, universal = (
            solve(model, data.n / data.d**2, phase=p).mmse for p in ("equilibrium", "universal")
        )
    except ValueError:  # beyond the theory's range
        return None
    if best < universal / 3 and max(4 * best, universal / 4) < V:
        reason = f"the chains have not found the teacher: their variance is {V:.2g}, the theory's {best:.2g}"
        return _stuck(reason, remedy="Start at the teacher, or at what find_teacher or train finds")
    if not run.from_prior and best > 0.9 * universal and best > 4 * V:
        reason = f"the chains stay by their start: their variance is {V:.2g}, the theory's {best:.2g}"
        return _stuck(reason, remedy="Start at random, or use GampRie")
    return None


def alignment(model: Model) -> str:
    """The overlap in which to watch the units line up with the teacher's."""
    if model.prior.discrete:
        return "qw"
    # Continuous units change places, and may change sign at no cost to the orders that σ lacks.
    sigma = model.activation
    orders = [l for l in (3, 4, 5) if sigma.hermite(l)[l] != 0]
    return f"q{orders[0]}" if orders else "q4" if sigma.parity > 0 else "q3"


def _rhat_and_ess(rows: np.ndarray, names: list[str]) -> tuple[float, float]:
    """The largest R-hat and the least effective sample size of these columns."""
    from arviz_stats.base import array_stats

    chains, draws, _ = rows.shape
    series = [rows[..., COLUMNS.index(name)] for name in names]
    with np.errstate(all="ignore"):  # an infinite energy has no range, and a frozen chain no variance
        series = [x for x in series if (np.ptp(x, axis=1) > 0).any()]  # without a teacher, overlaps are NaN
        # R-hat wants two chains; the halves of a single one still show a drift.
        split = series if chains > 1 else [x[0, draws % 2 :].reshape(2, -1) for x in series]
        rhat = np.fmax.reduce([array_stats.rhat(x) for x in split], initial=np.nan)
        ess = np.fmin.reduce([array_stats.ess(x) for x in series], initial=np.nan)
    return float(rhat), float(ess)
