"""What an experiment file leaves out. A folder keeps the defaults that it began with."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass

from ewnn.experiments.learners import LEARNERS, Table
from ewnn.model import Model

# The defaults of formats 1 and 2, which did not record them. A run's name leaves out the options that have
# these values, so the names of all stored runs rest on these tables. They never change, and never grow.
FIRST_MODEL: Table = {"prior": "rademacher", "readout": "ones", "channel": "gaussian"}
FIRST_MODEL_KEYS = ["activation", "gamma", "delta", *FIRST_MODEL]
_CHAINS: Table = {"sweeps": 100, "chains": 1, "init": "random"}
FIRST_OPTIONS: dict[str, Table] = {
    "gamp": {"linear": "joint", "tol": 1e-3, "max_iter": 500, "damping": 0.3},
    "metropolis": _CHAINS | {"swaps": "auto", "sample_readout": False, "estimator": "auto"},
    "hmc": _CHAINS | {"steps": 50, "warmup": 50, "estimator": "auto"},
    "train": {
        "epochs": 600,
        "train_readout": False,
        "weight_decay": 0.0,
        "learning_rate": 0.1,
        "batches": 16,
    },
    "find_teacher": {"epochs": 1000, "without": "nothing"},
}

_SET_BY_THE_RUNNER = {"seed", "workers", "progress", "checkpoint"}


@dataclass(frozen=True)
class Defaults:
    """A value for each key of ``[model]`` and of ``[options]`` that a file may leave out."""

    model: Table
    options: Table

    def overridden_by(self, other: "Defaults") -> "Defaults":
        return Defaults(self.model | other.model, self.options | other.options)


def first(method: object) -> Defaults:
    """A method's defaults in formats 1 and 2."""
    return Defaults(FIRST_MODEL, FIRST_OPTIONS.get(method, {}) if isinstance(method, str) else {})


def todays(method: object) -> Defaults:
    """A method's defaults in a new folder. Those of a user's own method are part of its code."""
    model = _keywords(Model)
    del model["delta"]  # a built-in channel needs it
    options = _keywords(LEARNERS[method].function()) if isinstance(method, str) else {}
    if "estimator" in first(method).options:
        options["estimator"] = "exact"  # what `Posterior.mmse` now means by "auto"
    return Defaults(model, options)


def _keywords(function: Callable) -> Table:
    """The keyword-only arguments that a file can give, with their defaults."""
    return {
        name: argument.default
        for name, argument in inspect.signature(function).parameters.items()
        if argument.kind == argument.KEYWORD_ONLY
        and isinstance(argument.default, str | int | float | None)
        and name not in _SET_BY_THE_RUNNER
    }
