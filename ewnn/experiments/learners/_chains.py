"""What the two samplers share as learners: the choice of an estimator, and the summary of their chains."""

from collections.abc import Callable

from ewnn.experiments.learners._record import Measurement, Table, Work
from ewnn.model import Data, Model
from ewnn.sampling import chain, estimators
from ewnn.sampling.driver import Job
from ewnn.sampling.posterior import Posterior
from ewnn.sampling.schedule import Schedule

_DRIFTS = {f"{name}_drift": name for name in ("energy", "qw", "q2")}
COLUMNS = (*chain.COLUMNS, *_DRIFTS, "qw_matched", "converged", "energy_error", "rhat", "ess")


def prepare(make_job: Callable[..., Job], model: Model, data: Data, seed: int, options: Table) -> Work:
    """See `Learner.prepare`. A wrong estimator is refused now, not after hours of sampling."""
    own = dict(options)
    schedule = Schedule(
        sweeps=own.pop("sweeps"), chains=own.pop("chains"), seed=seed, workers=1, progress=False
    )
    estimator = estimators.resolve(own.pop("estimator"), model, data, schedule.chains)
    if estimator == "nishimori" and own["init"] != "teacher":
        raise ValueError(
            f"estimator 'nishimori' needs init 'teacher', not {own['init']!r}; use 'gibbs' or 'chains'"
        )
    job = make_job(model, data, schedule, **own)
    return lambda _teacher: _measure(job.run(), estimator)


def _measure(posterior: Posterior, estimator: str) -> Measurement:
    by_sweep = posterior.trace.drop(columns="chain").groupby("sweep").mean()
    half, three_quarters = len(by_sweep) // 2, 3 * len(by_sweep) // 4
    drift = by_sweep.iloc[three_quarters:].mean() - by_sweep.iloc[half:three_quarters].mean()
    checks = posterior.diagnostics
    columns = {
        **by_sweep.iloc[half:].mean(),
        **{column: drift[name] for column, name in _DRIFTS.items()},
        "qw_matched": posterior.overlaps(match=True)["qw"].mean(),
        "converged": checks.passed,
        "energy_error": checks.energy_error,
        "rhat": checks.rhat,
        "ess": checks.ess,
    }
    return Measurement(posterior.mmse(estimator=estimator), estimator, columns, posterior.trace)
