"""Hamiltonian Monte Carlo for Gaussian weights. hamiltonian.py has its trajectories."""

import os

import numpy as np

from ewnn import _checks
from ewnn.model import Data, Model, Network, Prior
from ewnn.model.data import Seed
from ewnn.model.student import admit
from ewnn.sampling.driver import require_noise, sample
from ewnn.sampling.hamiltonian import Hamiltonian
from ewnn.sampling.posterior import Posterior
from ewnn.sampling.schedule import Schedule
from ewnn.sampling.start import draw_start

_WARMUP = 50  # sweeps, which are enough to find the step size


def hmc(
    model: Model,
    data: Data,
    *,
    sweeps: int = 100,
    chains: int = 1,
    init: str | Network = "random",
    steps: int = 50,
    warmup: int | str = "auto",
    seed: Seed = None,
    workers: int | None = None,
    progress: bool | None = None,
    checkpoint: str | os.PathLike | None = None,
) -> Posterior:
    """Sample the posterior of a network with Gaussian weights, by Hamiltonian Monte Carlo.

    Parameters
    ----------
    model, data
        The student's model, whose prior must be Gaussian and whose channel must be noisy, and its data.
    sweeps
        The length of each chain. A sweep is one trajectory, which moves every weight.
    steps
        The leapfrog steps in a trajectory. Each costs one gradient.
    warmup
        The first sweeps, in which the step size is adapted. Estimates leave them out. ``"auto"`` is 50,
        or half of `sweeps` if that is less.
    chains, init, seed, workers, progress, checkpoint
        As for `metropolis`.

    Returns
    -------
    Posterior
        With a `ConvergenceWarning` if the chains fail a diagnostic. The `acceptance` in its trace is
        each trajectory's probability of being accepted.
    """
    schedule = Schedule(sweeps, chains, seed, workers, progress, checkpoint)
    raw, data = data, admit(model, data)
    require_noise(model)
    if model.prior != Prior.named("gaussian"):
        way_out = "use ewnn.metropolis for that" if model.prior.discrete else "no sampler here takes that"
        raise ValueError(f"hmc needs the built-in gaussian prior, not {model.prior.name!r}; {way_out}")
    steps = _checks.integer("steps", steps, low=1)
    if isinstance(warmup, str):
        _checks.choice("warmup", warmup, ["auto"])
        longest, warmup = _WARMUP, min(_WARMUP, schedule.sweeps // 2)
    else:
        longest = warmup = _checks.integer("warmup", warmup)
    copy_of_X = 0 if data.X.dtype == np.float32 else 4 * data.n * data.d
    _checks.require_memory(copy_of_X + 40 * data.n * schedule.threads, "hmc")

    start = draw_start(model, data, init, schedule)
    # What a checkpoint must match does not depend on the sweeps, so that it can go on to more.
    options = {"sampler": "hmc", "steps": steps, "warmup": longest}
    return sample(Hamiltonian(start.outer, steps, warmup), options, raw, start, schedule)
