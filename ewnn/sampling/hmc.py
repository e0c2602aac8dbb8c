"""Hamiltonian Monte Carlo for Gaussian weights. hamiltonian.py has its trajectories."""

import os
import warnings

import numpy as np

from ewnn import _checks
from ewnn.model import Data, Model, Network, Prior
from ewnn.sampling.driver import Job, check_posterior
from ewnn.sampling.hamiltonian import Hamiltonian
from ewnn.sampling.posterior import Posterior
from ewnn.sampling.schedule import Schedule
from ewnn.sampling.start import draw_start, width


def hmc(
    model: Model,
    data: Data,
    *,
    sweeps: int = 100,
    chains: int = 1,
    init: str | Network = "random",
    steps: int = 50,
    warmup: int = 50,
    seed: int | None = None,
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
        The first sweeps, in which the step size is adapted. Estimates leave out the first half of a
        chain, so `sweeps` should be at least twice this.
    chains, init, seed, workers, progress, checkpoint
        As for `metropolis`. The read-outs stay fixed.

    Returns
    -------
    Posterior
        With a `ConvergenceWarning` if the chains fail a diagnostic. The `acceptance` in its trace is
        each trajectory's probability of being accepted.
    """
    schedule = Schedule(
        sweeps=sweeps, chains=chains, seed=seed, workers=workers, progress=progress, checkpoint=checkpoint
    )
    return hmc_job(model, data, schedule, init=init, steps=steps, warmup=warmup).run()


def hmc_job(
    model: Model, data: Data, schedule: Schedule, *, init: str | Network, steps: int, warmup: int
) -> Job:
    """Check the arguments of `hmc`, and draw the starts."""
    check_posterior(model, data)
    if model.prior != Prior.named("gaussian"):
        way_out = "use ewnn.metropolis for that" if model.prior.discrete else "no sampler here takes that"
        raise ValueError(f"hmc needs the built-in gaussian prior, not {model.prior.name!r}; {way_out}")
    steps = _checks.integer("steps", steps, low=1)
    warmup = _checks.integer("warmup", warmup)
    schedule.require_memory(width(model, data, init), data.d)
    copy_of_X = 0 if data.X.dtype == np.float32 else 4 * data.n * data.d
    _checks.require_memory(copy_of_X + 40 * data.n * schedule.threads, "hmc")
    if schedule.sweeps < 2 * warmup:
        warnings.warn(
            f"the estimates include part of the warm-up: sweeps={schedule.sweeps} is below twice "
            f"warmup={warmup}",
            _checks.ConvergenceWarning,
            stacklevel=3,
        )

    start = draw_start(model, data, init, schedule, sample_readout=False)
    settings = {"sampler": "hmc", "steps": steps, "warmup": warmup, "sample_readout": False}
    return Job(model, data, schedule, start, settings, lambda v: Hamiltonian(model, data, v, steps, warmup))
