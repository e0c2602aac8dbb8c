"""Check an experiment as someone typed it, and spell each value in the one way that names its runs."""

import difflib
import inspect
import math
import numbers
import tomllib
from collections.abc import Collection, Mapping
from contextlib import suppress
from os import PathLike
from pathlib import Path

import numpy as np

from ewnn._checks import array, choice, flag, integer, number, shown
from ewnn.experiments.defaults import FIRST_MODEL, FIRST_MODEL_KEYS, FIRST_OPTIONS, Defaults, todays
from ewnn.experiments.grid import Experiment, Method, Objects, build_model, combinations, pairs_of_models
from ewnn.experiments.learners import LEARNERS, Table
from ewnn.experiments.own import Belongings, Fingerprint, Parcel, own_name
from ewnn.model.ingredient import Ingredient
from ewnn.model.inputs import Covariance

MAX_RUNS = 1_000_000
CASE_KEYS = ["instances", "d", "alpha", "model", "student", "options"]
TOP_KEYS = ["method", "seed", "traces", "case", *CASE_KEYS]
REQUIRED_OF_MODEL = ["activation", "gamma", "delta"]
LAW_KEYS = ["values", "probabilities"]
INGREDIENT_KEYS = {"activation": ["name", "hermite", "centred"], "prior": LAW_KEYS, "readout": LAW_KEYS}
HOMES = {
    **{key: "under [options]" for options in FIRST_OPTIONS.values() for key in options},
    **dict.fromkeys([*FIRST_MODEL_KEYS, "covariance"], "under [model]"),
    **dict.fromkeys(TOP_KEYS, "at the top, before any [heading]"),
}


def read_experiment(
    source: str | PathLike | Mapping[str, object], recorded: Experiment | None = None
) -> Experiment:
    """The experiment in a TOML file or a dictionary. If it carries on a recorded one, it has its defaults."""
    try:
        if isinstance(source, Mapping):
            return _checked(source, recorded)
        return _checked(tomllib.loads(Path(source).expanduser().read_text(encoding="utf-8-sig")), recorded)
    except RecursionError:
        where = "the experiment" if isinstance(source, Mapping) else source
        raise ValueError(f"{where} nests its lists or tables too deeply") from None
    except (ValueError, OSError) as error:
        if isinstance(source, Mapping):
            raise
        raise ValueError(_complaint(source, error)) from error


def _complaint(path: str | PathLike, error: Exception) -> str:
    match error:
        case UnicodeDecodeError():
            return f"{path} is not UTF-8 text; save it again as UTF-8"
        case tomllib.TOMLDecodeError():
            hint = 'use straight quotes, as in "relu", decimal points, as in 0.5, and ordinary spaces'
            return f"{path} is not valid TOML: {error}; {hint}"
        case OSError():
            return f"cannot read the experiment file {path}: {error.strerror}"
    return f"{path}: {error}"


def _checked(source: Mapping[str, object], recorded: Experiment | None) -> Experiment:
    own = Belongings()
    table = _plain_table(source, own)
    method = _method(table)
    defaults = Defaults(**_plain_table(vars(todays(method)), own))
    if recorded is not None and recorded.method == method:
        defaults = defaults.overridden_by(recorded.defaults)
    experiment = build_experiment(table, defaults, own.fingerprints, Parcel(own.objects))
    for case in experiment.case:
        for model, student in pairs_of_models(case):
            for settings in (model, model | student):
                built = build_model(settings, own.objects)
                built.sizes(min(case["d"]), 0)
                built.sizes(max(case["d"]), max(case["alpha"]))
        if name := own_name(experiment.method):
            _check_call(name, own.objects[f"method {name}"], next(combinations(case["options"])))
    return experiment


def _check_call(name: str, function: object, options: Table) -> None:
    try:
        inspect.signature(function).bind("model", "data", seed=0, **options)  # type: ignore[arg-type]
    except TypeError as error:
        call = ", ".join(["model", "data", *(f"{key}=..." for key in ["seed", *options])])
        raise ValueError(f"the method cannot be called as {name}({call}): {error}") from None


def _method(table: Table) -> Method:
    _check_keys(table, TOP_KEYS, "the experiment", required=["method"])
    return table["method"] if own_name(table["method"]) else choice("method", table["method"], LEARNERS)


def build_experiment(
    table: Table, defaults: Defaults, fingerprints: dict[str, Fingerprint], objects: Objects
) -> Experiment:
    """The experiment that a plain table describes. No model is built, so a reader needs no objects."""
    method = _method(table)
    cases = [_case(table, case, method, defaults) for case in _axis("case", table.get("case", {}))]
    if (size := sum(_size(case) for case in cases)) > MAX_RUNS:
        raise ValueError(f"the grid has {size:,} runs; at most {MAX_RUNS:,} are allowed")
    seed = integer("seed", table.get("seed", 0))
    traces = flag("traces", table.get("traces", False))
    return Experiment(method, seed, traces, cases, defaults, fingerprints, objects)


def _case(top: Table, case: Table, method: Method, defaults: Defaults) -> Table:
    """One grid: the top level's settings, overridden by those of a ``[[case]]``."""
    _check_keys(case, CASE_KEYS, "[[case]]")

    def merged(key: str, allowed: Collection[str] | None) -> Table:
        general, particular = (_check_keys(level.get(key, {}), allowed, f"[{key}]") for level in (top, case))
        return general | particular

    model_keys = [*REQUIRED_OF_MODEL, *defaults.model]
    model = {key: defaults.model[key] for key in FIRST_MODEL} | merged("model", model_keys)
    student = merged("student", [key for key in model_keys if key != "covariance"])  # a student sees X
    options = merged("options", defaults.options if isinstance(method, str) else None)
    options = {key: _axis(key, values) for key, values in options.items()}
    if "estimator" in options.keys() & defaults.options.keys():  # "auto" stands for the folder's default
        usual = defaults.options["estimator"]
        options["estimator"] = [usual if name == "auto" else name for name in options["estimator"]]
    if all(map(own_name, _axis("channel", model["channel"]))):
        model.setdefault("delta", None)  # such a channel carries its own noise
    _check_keys(model, model_keys, "[model]", required=REQUIRED_OF_MODEL)
    case = _check_keys(top | case, TOP_KEYS, "the experiment", required=["d", "alpha"])
    return {
        "instances": integer("instances", case.get("instances", 1), low=1, high=1e15),
        "d": [integer("d", d, low=1) for d in _axis("d", case["d"])],
        "alpha": [number("alpha", alpha, low=0) for alpha in _axis("alpha", case["alpha"])],
        "model": _model_axes(model),
        **({"student": _model_axes(student)} if student else {}),
        "options": options,
    }


def _size(case: Table) -> int:
    tables = [case["model"], case.get("student", {}), case["options"]]
    axes = [case["d"], case["alpha"], *(axis for table in tables for axis in table.values())]
    return case["instances"] * math.prod(map(len, axes))


def _model_axes(model: Table) -> Table:
    keys = [key for key in dict.fromkeys([*FIRST_MODEL_KEYS, *model]) if key in model]  # the grid's order
    axes = {key: _axis(key, model[key]) for key in keys}
    if "covariance" in axes and _is_one_covariance(axes["covariance"]):
        axes["covariance"] = [axes["covariance"]]
    return {key: [_setting(key, value) for value in axis] for key, axis in axes.items()}


def _is_one_covariance(values: list) -> bool:
    """A list of numbers is one, and so is a symmetric matrix. Any other list is an axis, as usual."""
    if all(isinstance(row, list) and len(row) == len(values) for row in values):
        with suppress(ValueError):  # rows that hold lists
            matrix = array("covariance", values)
            return matrix.ndim == 2 and len(values) > 1 and np.allclose(matrix, matrix.T, atol=1e-5)
    return all(isinstance(value, int | float) for value in values)


def _setting(key: str, value: object) -> object:
    if key == "gamma" or (key == "delta" and value is not None):
        return number(key, value, low=0)
    if key == "covariance":
        return "white" if Covariance.named(value).is_white else value  # type: ignore[arg-type]
    if not isinstance(value, dict) or own_name(value):
        return value
    if key not in INGREDIENT_KEYS:
        raise ValueError(f"{key} must be a name, not {shown(value)}")
    required = [] if key == "activation" else ["values"]
    _check_keys(value, INGREDIENT_KEYS[key], f"{key}'s table", required=required)
    table = dict(sorted(value.items()))
    if not flag("centred", table.get("centred", False)):
        table.pop("centred", None)
    return table["name"] if list(table) == ["name"] else table


def _axis(key: str, value: object) -> list:
    if value == []:
        raise ValueError(f"{key} is an empty list; give it at least one value")
    return value if isinstance(value, list) else [value]


def _check_keys(
    table: object, allowed: Collection[str] | None, where: str, *, required: Collection[str] = ()
) -> Table:
    """Return a table, which has every required key and only allowed ones. None allows any."""
    if not isinstance(table, dict):
        raise ValueError(f"{where} must be a table of keys and values, not {shown(table)}")
    for key in table:
        if allowed is None or key in allowed:
            continue
        if key in HOMES and HOMES[key] != f"under {where}":
            hint = f"it belongs {HOMES[key]}"
        elif close := difflib.get_close_matches(key.lower(), list(allowed), n=1):
            hint = f"did you mean {close[0]!r}?"
        else:
            hint = f"the keys are {', '.join(allowed)}"
        raise ValueError(f"unknown key {shown(key)} in {where}; {hint}")
    if missing := [key for key in required if key not in table]:
        raise ValueError(f"{where} needs a value for {' and '.join(missing)}")
    return table


def _plain_table(source: Mapping[str, object], own: Belongings) -> Table:
    """Plain data in one spelling: "ReLU" is "relu", 1.0 is 1, and 0.1 + 0.2 is 0.3. Objects go to `own`."""

    def plain(value: object, path: tuple[str, ...]) -> object:
        key, is_option = path[-1], "options" in path
        if isinstance(value, np.ndarray | np.generic):
            value = value.tolist()
        if value is None or isinstance(value, int):
            return value
        if is_option and callable(source.get("method")) and isinstance(value, str | float):
            return value  # what a user's method makes of its options is not ours to know
        if isinstance(value, str):
            return value.strip().lower()
        if isinstance(value, numbers.Real):
            rounded = float(f"{float(value):.12g}")
            return int(rounded) if rounded.is_integer() else rounded
        if isinstance(value, Mapping):
            if own_name(dict(value)) and not is_option:
                raise ValueError(
                    f"for {key}, something of your own can be given only from Python, as the object"
                )
            return {str(inner): plain(item, (*path, str(inner))) for inner, item in value.items()}
        if isinstance(value, list | tuple | range):
            if value[MAX_RUNS:]:
                raise ValueError(f"{key} may hold at most {MAX_RUNS:,} values, not {shown(value)}")
            return [plain(item, path) for item in value]
        if path == ("method",) and callable(value):
            return own.method(value)
        if key in FIRST_MODEL_KEYS and not is_option and (callable(value) or isinstance(value, Ingredient)):
            return own.ingredient(key, value)
        raise ValueError(
            f"{key} must hold only numbers, names, lists and tables, which can be stored, not {shown(value)}"
        )

    return {str(key): plain(value, (str(key),)) for key, value in source.items()}
