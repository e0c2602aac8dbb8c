"""What the two trainers share as learners."""

from collections.abc import Callable

from ewnn.experiments.learners._record import Measurement, Table, Work
from ewnn.model import Data, Model, Network
from ewnn.training.adam import Training
from ewnn.training.epochs import share_found
from ewnn.training.search import Search

COLUMNS = ("converged", "epochs_run", "found", "loss")


def prepare(
    make_job: Callable[..., Training | Search], model: Model, data: Data, seed: int, options: Table
) -> Work:
    """See `Learner.prepare`."""
    job = make_job(model, data, **options, seed=seed)

    def work(teacher: Network) -> Measurement:
        fit = job.run(progress=False)
        columns = {
            "converged": fit.converged,
            "epochs_run": len(fit.history),
            "found": share_found(teacher, fit.network),
            "loss": fit.history["loss"].iloc[-1],
        }
        return Measurement(fit.mmse(), "exact", columns, fit.history)

    return work
