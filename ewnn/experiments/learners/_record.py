"""What a learner is."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from ewnn.model import Data, Model, Network

if TYPE_CHECKING:
    import pandas as pd

Table = dict[str, Any]  # names and plain values, as in TOML
_SET_BY_THE_RUNNER = {"seed", "workers", "progress", "checkpoint"}


class Measurement(NamedTuple):
    """The error on λ and how it was measured, the learner's own columns, and its course step by step."""

    mmse: float
    estimator: str
    columns: Table
    trace: "pd.DataFrame"


Work = Callable[[Network], Measurement]  # learn, and compare the result with this teacher


@dataclass(frozen=True)
class Learner:
    """A method that takes a model and data.

    Attributes
    ----------
    label
        Its name in menus and legends.
    prepare
        ``prepare(model, data, seed, options)`` refuses what it cannot do, and returns the work, not yet
        begun.
    defaults
        What ``[options]`` may hold. A run's name leaves out the defaults, so these must never change.
    columns
        What it measures besides the error.
    floats_per_sample
        Roughly its peak memory, in float32 numbers for each sample, given k and d.
    live_options
        Its options in a live widget, given the model and the length of run that the reader chose. None keeps
        it off the menu.
    """

    label: str
    prepare: Callable[[Model, Data, int, Table], Work]
    defaults: Table
    columns: tuple[str, ...]
    floats_per_sample: Callable[[float, int], float]
    live_options: Callable[[Model, int], Table | None] = lambda model, length: None


def options_of(function: Callable) -> Table:
    """A function's keyword-only arguments, with their defaults."""
    arguments = inspect.signature(function).parameters.values()
    return {
        a.name: a.default for a in arguments if a.kind == a.KEYWORD_ONLY and a.name not in _SET_BY_THE_RUNNER
    }
