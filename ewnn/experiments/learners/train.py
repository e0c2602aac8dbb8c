"""`ewnn.train` as a learner."""

from functools import partial

from ewnn.experiments.learners import _trainers
from ewnn.experiments.learners._record import Learner, options_of
from ewnn.training.adam import Training, train

LEARNER = Learner(
    label="Adam",
    prepare=partial(_trainers.prepare, Training),
    defaults=options_of(train),
    columns=_trainers.COLUMNS,
    floats_per_sample=lambda k, d: d,
    live_options=lambda model, length: {"epochs": length},
)
