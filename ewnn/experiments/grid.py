"""An experiment's runs, each named and seeded by its own parameters and by nothing else.

Stored results are found by these names and were drawn from these seeds, so both belong to the stored format.
Neither depends on today's defaults, nor on an option or a key of the model that is added later.
"""

import hashlib
import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product
from typing import Any

from ewnn.experiments.defaults import FIRST_MODEL_KEYS, Defaults, first
from ewnn.experiments.learners import Learner, Table, learner_for
from ewnn.experiments.own import Fingerprint, own_name
from ewnn.model import Activation, Model, Prior, Readout
from ewnn.model.inputs import Covariance

Method = str | Table  # a learner's name, or {"own": name}
Objects = Mapping[str, Any]  # what each {"own": name} stands for

# The columns that every results.csv has, before and after a learner's own.
LEADING = ("status", "mmse", "estimator")
TRAILING = ("seconds", "warning", "error", "version")


@dataclass(frozen=True)
class Run:
    """One method on one data set. It holds all that a worker needs."""

    method: Method
    seed: int
    model: Table  # the first keys, and any later one that differs from `unnamed`
    d: int
    alpha: float
    instance: int
    options: Table  # only those that differ from `unnamed`
    student: Table  # only the keys that differ from the teacher's model
    unnamed: Defaults = field(compare=False, repr=False)  # the values that its name leaves out
    objects: Objects = field(compare=False, repr=False)
    nudge: int = 0  # moves the inputs by this many of their last digits, to show what rounding can do

    @cached_property
    def name(self) -> str:
        student = [self.student] if self.student else []
        # The letter keeps a spreadsheet from reading a name as a number.
        return "r" + self._digest(self.method, self.options, *student)[:16]

    @property
    def data_seed(self) -> int:
        return int(self._digest("data")[:12], 16)

    @property
    def algorithm_seed(self) -> int:
        return int(self._digest("algorithm", self.method)[:12], 16)

    def _digest(self, *purpose: object) -> str:
        key = [self.seed, self.model, self.d, self.alpha, self.instance, *purpose]
        return hashlib.sha256(json.dumps(key, sort_keys=True).encode()).hexdigest()

    @property
    def belongings(self) -> set[str]:
        """The keys of the user's own objects that it uses."""
        settings = [("method", self.method), *self.model.items(), *self.student.items()]
        return {f"{key} {own_name(value)}" for key, value in settings if own_name(value)}

    @property
    def learner(self) -> Learner:
        return learner_for(self.method, self.objects)

    @cached_property
    def covariance(self) -> Covariance:
        return Covariance.named(self.model.get("covariance"))

    @property
    def all_options(self) -> Table:
        return self.unnamed.options | self.options

    def models(self) -> tuple[Model, Model]:
        """The teacher's and the student's."""
        teacher = self.unnamed.model | self.model
        return build_model(teacher, self.objects), build_model(teacher | self.student, self.objects)

    def __str__(self) -> str:
        settings = self.model | {"d": self.d, "alpha": self.alpha, "instance": self.instance} | self.options
        settings |= {"covariance": self.covariance.name} if "covariance" in settings else {}
        settings |= {f"student's {key}": value for key, value in self.student.items()}
        listed = ", ".join(f"{key} {own_name(value) or value}" for key, value in settings.items())
        return f"{own_name(self.method) or self.method} with seed {self.seed}, {listed}"


@dataclass(frozen=True)
class Experiment:
    """A checked experiment file: a union of grids, in each of which every setting is a list of values."""

    method: Method
    seed: int
    traces: bool
    case: list[Table]
    defaults: Defaults  # for what the cases leave out
    fingerprints: dict[str, Fingerprint]
    objects: Objects = field(compare=False, repr=False)

    @cached_property
    def learner(self) -> Learner:
        return learner_for(self.method, self.objects)

    @cached_property
    def runs(self) -> dict[str, Run]:
        """Every run by name, instance by instance, so that a part of the work covers the whole grid."""
        method, seed, unnamed, objects = self.method, self.seed, self._unnamed, self.objects
        runs = [
            Run(method, seed, model, d, alpha, instance, options, student, unnamed, objects)
            for case in self.case
            for model, student, options in self._settings(case)
            for d, alpha, instance in product(case["d"], case["alpha"], range(case["instances"]))
        ]
        return {run.name: run for run in sorted(runs, key=lambda run: run.instance)}

    @cached_property
    def _unnamed(self) -> Defaults:
        """The first defaults. An option or a key that came later is unnamed at the folder's own default."""
        return self.defaults.overridden_by(first(self.method))

    def _settings(self, case: Table) -> Iterator[tuple[Table, Table, Table]]:
        """Each model, student and options of a case, as a run's name spells them."""
        later_keys = {key: value for key, value in self._unnamed.model.items() if key not in FIRST_MODEL_KEYS}
        for model, student in pairs_of_models(case):
            for options in combinations(case["options"]):
                yield (
                    _changes(model, later_keys),
                    _changes(student, later_keys | model),
                    _changes(self.defaults.options | options, self._unnamed.options),
                )

    def parameters(self, run: Run) -> Table:
        """The columns of results.csv that say which run a row is."""
        teacher, options = run.unnamed.model | run.model, run.all_options
        student = teacher | run.student
        values: Table = {"run": run.name, "method": run.method}
        values |= {key: teacher[key] for key in self._given["model"]}
        if "covariance" in values:  # a matrix is too long for a cell
            values["covariance"] = run.covariance.name
        values |= {f"student_{key}": student[key] for key in self._given["student"]}
        values |= {"d": run.d, "alpha": run.alpha, "instance": run.instance}
        seeds = {"data_seed": run.data_seed, "algorithm_seed": run.algorithm_seed}
        taken = {*values, *seeds, *LEADING, *TRAILING, *self.learner.columns}
        for key in self._given["options"]:
            values[f"option_{key}" if key in taken else key] = options.get(key)
        return {key: _cell(value) for key, value in (values | seeds).items()}

    @cached_property
    def parameter_columns(self) -> list[str]:
        return list(self.parameters(next(iter(self.runs.values()))))

    @cached_property
    def _given(self) -> dict[str, list[str]]:
        """The keys of each table that some case gives, which are those that get a column."""

        def keys(table: str, order: Iterable[str]) -> list[str]:
            given = {key for case in self.case for key in case.get(table, {})}
            return [key for key in order if key in given] + sorted(given.difference(order))

        # A sampler's estimator has its column among the measurements.
        usual = first(self.method).options
        options = [key for key in keys("options", usual) if key != "estimator" or key not in usual]
        return {table: keys(table, FIRST_MODEL_KEYS) for table in ("model", "student")} | {"options": options}


def _cell(setting: object) -> object:
    return own_name(setting) or (json.dumps(setting) if isinstance(setting, dict | list) else setting)


def _changes(settings: Table, usual: Table) -> Table:
    return {key: value for key, value in settings.items() if key not in usual or value != usual[key]}


def combinations(axes: dict[str, list]) -> Iterator[Table]:
    """Every way to pick one value from each axis."""
    return (dict(zip(axes, values, strict=True)) for values in product(*axes.values()))


def pairs_of_models(case: Table) -> Iterator[tuple[Table, Table]]:
    """Each of a case's teachers, with each student's changes to it."""
    for model, student in product(combinations(case["model"]), combinations(case.get("student", {}))):
        own_noise = {"delta": None} if own_name(student.get("channel")) else {}
        yield model, own_noise | student


def build_model(settings: Table, objects: Objects) -> Model:
    """The model that a ``[model]`` table describes, with its inline tables turned into ingredients."""
    builders: dict[str, Callable] = {"activation": _activation, "prior": Prior, "readout": Readout}
    arguments = dict(settings)
    for key, value in settings.items():
        if name := own_name(value):
            arguments[key] = objects[f"{key} {name}"]
        elif isinstance(value, dict):
            arguments[key] = builders[key](**value)
    return Model(**arguments)


def _activation(name: str | None = None, hermite: list | None = None, centred: bool = False) -> Activation:
    if name is not None and hermite is None:
        activation = Activation.named(name)
    elif hermite is not None and name is None:
        activation = Activation.from_hermite(hermite)
    else:
        raise ValueError("an activation's table needs either name or hermite, and not both")
    return activation.centred() if centred else activation
