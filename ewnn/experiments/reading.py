"""Check an experiment as someone typed it, and spell each value in the one way that names its runs."""

import difflib
import inspect
import math
import numbers
import tomllib
from collections.abc import Collection, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from ewnn._checks import choice, flag, integer, number
from ewnn.experiments.grid import Experiment, Table, build_model, combinations
from ewnn.experiments.methods import METHODS, option_defaults
from ewnn.model import Model

MAX_RUNS = 1_000_000
CASE_KEYS = ["instances", "d", "alpha", "model", "options"]
TOP_KEYS = ["method", "seed", "traces", "case", *CASE_KEYS]
MODEL_KEYS = ["activation", "gamma", "delta", "prior", "readout", "channel"]
LAW_KEYS = ["values", "probabilities"]
INGREDIENT_KEYS = {"activation": ["name", "hermite", "centred"], "prior": LAW_KEYS, "readout": LAW_KEYS}
HOMES = {key: "under [options]" for method in METHODS for key in option_defaults(method)}
HOMES |= dict.fromkeys(MODEL_KEYS, "under [model]") | dict.fromkeys(
    TOP_KEYS, "at the top, before any [heading]"
)


def read_experiment(source: str | PathLike | Mapping[str, Any]) -> Experiment:
    """The experiment in a TOML file, or in a dictionary of the same shape."""
    if isinstance(source, Mapping):
        return _experiment(_plain(source, "the experiment"))
    try:
        return read_experiment(tomllib.loads(Path(source).read_text(encoding="utf-8-sig")))
    except UnicodeDecodeError as error:
        raise ValueError(f"{source} is not UTF-8 text; save it again as UTF-8") from error
    except tomllib.TOMLDecodeError as error:
        hint = 'use straight quotes, as in "relu", decimal points, as in 0.5, and ordinary spaces'
        raise ValueError(f"{source} is not valid TOML: {error}; {hint}") from error
    except OSError as error:
        raise ValueError(f"cannot read the experiment file {source}: {error.strerror}") from error
    except ValueError as error:
        raise ValueError(f"{source}: {error}") from error


def _experiment(table: Table) -> Experiment:
    _check_keys(table, TOP_KEYS, "the experiment", required=["method"])
    method = choice("method", table["method"], list(METHODS))
    defaults = _plain(option_defaults(method), "options")
    cases = [_case(table, case, defaults) for case in _axis("case", table.get("case", {}))]

    if (size := sum(_size(case) for case in cases)) > MAX_RUNS:
        raise ValueError(f"the grid has {size:,} runs; at most {MAX_RUNS:,} are allowed")
    for case in cases:
        for settings in combinations(case["model"]):
            build_model(settings).sizes(min(case["d"]), 0)
    seed = integer("seed", table.get("seed", 0), low=0)
    return Experiment(method, seed, flag("traces", table.get("traces", False)), cases, defaults)


def _case(top: Table, case: Table, defaults: Table) -> Table:
    """One grid: the top level's settings, overridden by those of a ``[[case]]``."""
    _check_keys(case, CASE_KEYS, "[[case]]")
    signature = inspect.signature(Model).parameters
    model = {key: _plain(p.default, key) for key, p in signature.items() if p.default not in (p.empty, None)}
    options: Table = {}
    for level in (top, case):
        model |= _check_keys(level.get("model", {}), MODEL_KEYS, "[model]")
        options |= _check_keys(level.get("options", {}), defaults, "[options]")
    _check_keys(model, MODEL_KEYS, "[model]", required=["activation", "gamma", "delta"])
    case = _check_keys(top | case, TOP_KEYS, "the experiment", required=["d", "alpha"])
    return {
        "instances": integer("instances", case.get("instances", 1), low=1),
        "d": [integer("d", d, low=1) for d in _axis("d", case["d"])],
        "alpha": [number("alpha", alpha, low=0) for alpha in _axis("alpha", case["alpha"])],
        "model": {key: [_ingredient(key, v) for v in _axis(key, model[key])] for key in MODEL_KEYS},
        "options": {key: _axis(key, values) for key, values in options.items()},
    }


def _size(case: Table) -> int:
    axes = [case["d"], case["alpha"], *case["model"].values(), *case["options"].values()]
    return case["instances"] * math.prod(map(len, axes))


def _ingredient(key: str, value: Any) -> Any:
    if key in ("gamma", "delta"):
        return number(key, value, low=0)
    if not isinstance(value, dict):
        return value
    if key not in INGREDIENT_KEYS:
        raise ValueError(f"{key} must be a name, not {value}")
    _check_keys(
        value, INGREDIENT_KEYS[key], f"{key}'s table", required=[] if key == "activation" else ["values"]
    )
    value = {k: v for k, v in sorted(value.items()) if k != "centred" or flag(k, v)}
    return value["name"] if list(value) == ["name"] else value


def _axis(key: str, value: Any) -> list:
    if value == []:
        raise ValueError(f"{key} is an empty list; give it at least one value")
    return value if isinstance(value, list) else [value]


def _check_keys(table: Any, allowed: Collection[str], where: str, *, required: Collection[str] = ()) -> Table:
    if not isinstance(table, dict):
        raise ValueError(f"{where} must be a table of keys and values, not {table!r}")
    for key in table:
        if key in allowed:
            continue
        if key in HOMES and HOMES[key] != f"under {where}":
            hint = f"it belongs {HOMES[key]}"
        elif close := difflib.get_close_matches(key.lower(), list(allowed), n=1):
            hint = f"did you mean {close[0]!r}?"
        else:
            hint = f"the keys are {', '.join(allowed)}"
        raise ValueError(f"unknown key {key!r} in {where}; {hint}")
    if missing := [key for key in required if key not in table]:
        raise ValueError(f"{where} needs a value for {' and '.join(missing)}")
    return table


def _plain(value: Any, key: str) -> Any:
    """Plain data in one spelling: "ReLU" is "relu", 1.0 is 1, and 0.1 + 0.2 is 0.3."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if value is None or isinstance(value, int):
        return value
    if isinstance(value, str):
        return value.strip().lower()
    if isinstance(value, numbers.Real):
        rounded = float(f"{float(value):.12g}")
        return int(rounded) if rounded.is_integer() else rounded
    if isinstance(value, Mapping):
        return {str(k): _plain(v, k) for k, v in value.items()}
    if isinstance(value, list | tuple | range):
        return [_plain(v, key) for v in value]
    raise ValueError(
        f"{key} must hold only numbers, names, lists and tables, which can be stored, not {value!r}"
    )
