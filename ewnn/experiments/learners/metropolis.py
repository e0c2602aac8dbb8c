"""The Metropolis sampler as a learner."""

from functools import partial

from ewnn.experiments.learners import _chains
from ewnn.experiments.learners._record import Learner, Table, options_of
from ewnn.model import Model
from ewnn.sampling.metropolis import metropolis, metropolis_job


def _live_options(model: Model, sweeps: int) -> Table | None:
    return {"sweeps": sweeps, "init": "teacher"} if model.prior.discrete else None


LEARNER = Learner(
    label="Metropolis",
    prepare=partial(_chains.prepare, metropolis_job),
    defaults=options_of(metropolis) | {"estimator": "auto"},
    columns=_chains.COLUMNS,
    floats_per_sample=lambda k, d: 2 * d + k,  # X, its transpose and the pre-activations
    live_options=_live_options,
)
