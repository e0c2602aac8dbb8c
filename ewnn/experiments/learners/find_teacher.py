"""`ewnn.find_teacher` as a learner."""

from functools import partial

from ewnn.experiments.learners import _trainers
from ewnn.experiments.learners._record import Learner, options_of
from ewnn.training.search import Search, find_teacher, objection

LEARNER = Learner(
    label="find_teacher",
    prepare=partial(_trainers.prepare, Search),
    defaults=options_of(find_teacher),
    columns=_trainers.COLUMNS,
    floats_per_sample=lambda k, d: 2 * d + k,
    live_options=lambda model, length: None if objection(model) else {"epochs": length},
)
