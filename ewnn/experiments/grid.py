"""An experiment's runs, each named and seeded by its own parameters and by nothing else.

Stored results are found by these names and were drawn from these seeds, so both belong to the stored format.
"""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any

from ewnn.model import Activation, Model, Prior, Readout

Table = dict[str, Any]


@dataclass(frozen=True)
class Run:
    """One method on one data set. It holds plain values only, so it can travel to any worker."""

    method: str
    seed: int
    model: Table
    d: int
    alpha: float
    instance: int
    options: Table  # only those that differ from the method's defaults

    @cached_property
    def name(self) -> str:
        # The letter keeps a spreadsheet from reading a name as a number.
        return "r" + self._digest(self.method, self.options)[:16]

    @property
    def data_seed(self) -> int:
        return int(self._digest("data")[:12], 16)

    @property
    def algorithm_seed(self) -> int:
        return int(self._digest("algorithm", self.method)[:12], 16)

    def _digest(self, *purpose: object) -> str:
        key = [self.seed, self.model, self.d, self.alpha, self.instance, *purpose]
        return hashlib.sha256(json.dumps(key, sort_keys=True).encode()).hexdigest()

    def __str__(self) -> str:
        settings = self.model | {"d": self.d, "alpha": self.alpha, "instance": self.instance} | self.options
        return f"{self.method} with seed {self.seed}, " + ", ".join(f"{k} {v}" for k, v in settings.items())


@dataclass(frozen=True)
class Experiment:
    """A checked experiment file: a union of grids, in each of which every setting is a list of values."""

    method: str
    seed: int
    traces: bool
    case: list[Table]
    defaults: Table  # of the method's options

    @cached_property
    def runs(self) -> dict[str, Run]:
        """Every run by name, instance by instance, so that a part of the work covers the whole grid."""
        runs = [
            Run(self.method, self.seed, model, d, alpha, instance, self._changed(options))
            for case in self.case
            for model, options in product(combinations(case["model"]), combinations(case["options"]))
            for d, alpha, instance in product(case["d"], case["alpha"], range(case["instances"]))
        ]
        return {run.name: run for run in sorted(runs, key=lambda run: run.instance)}

    def parameters(self, run: Run) -> Table:
        """The columns of results.csv that say which run a row is."""
        values = {"run": run.name, "method": run.method, **run.model, "d": run.d, "alpha": run.alpha}
        values |= {"instance": run.instance} | {
            k: run.options.get(k, self.defaults[k]) for k in self._options
        }
        values |= {"data_seed": run.data_seed, "algorithm_seed": run.algorithm_seed}
        return {key: json.dumps(v) if isinstance(v, dict) else v for key, v in values.items()}

    @cached_property
    def _options(self) -> list[str]:
        # The estimator has a column among the measurements, which also shows what the default stood for.
        given = {key for case in self.case for key in case["options"]} - {"estimator"}
        return [key for key in self.defaults if key in given]

    def _changed(self, options: Table) -> Table:
        return {key: value for key, value in options.items() if value != self.defaults[key]}


def combinations(axes: dict[str, list]) -> Iterator[Table]:
    """Every way to pick one value from each axis."""
    return (dict(zip(axes, values, strict=True)) for values in product(*axes.values()))


def build_model(settings: Table) -> Model:
    """The model that a ``[model]`` table describes, with its inline tables turned into ingredients."""
    builders: Table = {"activation": _activation, "prior": Prior, "readout": Readout}
    return Model(**{key: builders[key](**v) if isinstance(v, dict) else v for key, v in settings.items()})


def _activation(name: str | None = None, hermite: list | None = None, centred: bool = False) -> Activation:
    if name is not None and hermite is None:
        activation = Activation.named(name)
    elif hermite is not None and name is None:
        activation = Activation.from_hermite(hermite)
    else:
        raise ValueError("an activation's table needs either name or hermite, and not both")
    return activation.centred() if centred else activation
