"""When the teacher counts as one more sample of the posterior, as the Nishimori identity (36) has it."""

import numpy as np

from ewnn.model import Channel, Data, Model
from ewnn.model.labels import label_shift
from ewnn.sampling.start import has_width_of


def energy_error(channel: Channel, y: np.ndarray, lam: np.ndarray) -> float:
    """The standard error of the mean energy, over data sets.

    One wild label would widen it enough to excuse itself. So the scatter of the energies counts only within
    a factor of 2 of that of labels which the model itself draws.
    """
    repeated = np.resize(lam, max(lam.size, 1000))
    drawn = channel.sample(np.random.default_rng(0), repeated)
    usual = channel.energies(drawn, repeated).std()
    with np.errstate(invalid="ignore"):  # a state that the data rule out has infinite energy
        scatter = max(np.fmin(channel.energies(y, lam).std(), 2 * usual), usual / 2)
    return float(scatter / np.sqrt(y.size))


def mismatch(model: Model, data: Data) -> str | None:
    """The first thing that keeps the data's teacher from being a draw from the model, if anything does."""
    teacher, z = data.teacher, np.linspace(-8, 8, 161)
    if teacher is None:
        return "teacher"
    if not has_width_of(model, teacher):
        return "width"
    if not np.allclose(model.activation(z), teacher.activation(z)):
        return "activation"
    if not model.prior.could_give(teacher.W):
        return "prior"
    if not model.readout.could_give(teacher.v):
        return "read-outs"
    lam = teacher(data.X)

    def gives(y: np.ndarray) -> bool:
        # Over the model's labels the teacher's energy is 1. Few samples give it a long tail, hence the floor.
        allowed = max(6 * energy_error(model.channel, y, lam), 6 * np.sqrt(2 / data.n))
        return bool(abs(model.channel.energies(y, lam).mean() - 1) <= allowed)

    return None if gives(data.y) or gives(data.y - label_shift(model, data)) else "noise"
