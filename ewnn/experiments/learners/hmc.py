"""Hamiltonian Monte Carlo as a learner."""

from functools import partial

from ewnn.experiments.learners import _chains
from ewnn.experiments.learners._record import Learner, Table, options_of
from ewnn.model import Model
from ewnn.sampling.hmc import hmc, hmc_job


def _live_options(model: Model, sweeps: int) -> Table | None:
    return None if model.prior.discrete else {"sweeps": sweeps, "warmup": sweeps // 2, "init": "teacher"}


LEARNER = Learner(
    label="HMC",
    prepare=partial(_chains.prepare, hmc_job),
    defaults=options_of(hmc) | {"estimator": "auto"},
    columns=_chains.COLUMNS,
    floats_per_sample=lambda k, d: d,  # X alone: the pre-activations come a block at a time
    live_options=_live_options,
)
