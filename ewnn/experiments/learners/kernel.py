"""Ridge regression with the best quadratic kernel, as a learner."""

import numpy as np

from ewnn import _checks
from ewnn.experiments.learners._record import Learner, Measurement, Table, Work
from ewnn.gamp.quadratic import error_against
from ewnn.gamp.safeguards import added_noise
from ewnn.model import Data, Model, Network
from ewnn.model.data import check_data
from ewnn.training.ridge import ridge


def _prepare(model: Model, data: Data, seed: int, options: Table) -> Work:
    check_data(model, data)
    noise_mean, noise_variance = added_noise(model.channel)
    if not np.isfinite(noise_variance):
        raise ValueError(
            f"the kernel needs additive noise of finite variance, not the {model.channel.name} channel"
        )
    _checks.require_memory(16 * 8 * data.d**2, f"the kernel with d = {data.d:,}")

    def work(teacher: Network) -> Measurement:
        import pandas as pd

        predictor, converged = ridge(model, Data(data.X, data.y - noise_mean), noise_variance)
        mmse = error_against(teacher)(predictor)
        return Measurement(mmse, "exact", {"converged": converged}, pd.DataFrame({"mmse": [mmse]}))

    return work


LEARNER = Learner(
    label="kernel", prepare=_prepare, defaults={}, columns=("converged",), floats_per_sample=lambda k, d: d
)
