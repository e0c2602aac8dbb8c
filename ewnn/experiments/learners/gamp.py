"""GAMP-RIE as a learner."""

from ewnn.experiments.learners._record import Learner, Measurement, Table, Work, options_of
from ewnn.gamp.estimator import GampRie
from ewnn.model import Data, Model, Network
from ewnn.model.data import check_data


def _prepare(model: Model, data: Data, seed: int, options: Table) -> Work:
    check_data(model, data)
    estimator = GampRie(model, **options, seed=seed)

    def work(teacher: Network) -> Measurement:
        fit = estimator.fit(data.X, data.y, teacher=teacher)
        columns = {"variance": fit.variance_, "converged": fit.converged_, "iterations": fit.n_iter_}
        return Measurement(fit.mmse(teacher), "exact", columns, fit.history_)

    return work


LEARNER = Learner(
    label="GAMP-RIE",
    prepare=_prepare,
    defaults=options_of(GampRie),
    columns=("variance", "converged", "iterations"),
    floats_per_sample=lambda k, d: d,  # X alone
    live_options=lambda model, length: {},
)
