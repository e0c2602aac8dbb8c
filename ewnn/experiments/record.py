"""experiment.json: which experiment a folder holds, and whether another may go on in it."""

import dataclasses
import json
from functools import cache
from importlib.metadata import version
from pathlib import Path

from ewnn._files import replace
from ewnn.experiments.defaults import Defaults, first
from ewnn.experiments.grid import Experiment
from ewnn.experiments.own import own_name, same
from ewnn.experiments.reading import build_experiment

# Format 2 added students and users' own objects, and format 3 the defaults. Only the last is written.
FORMATS = (1, 2, 3)


@cache
def our_version() -> str:
    """The version of ewnn in this process."""
    return version("ewnn")


def write(path: Path, experiment: Experiment) -> None:
    """Record an experiment."""
    settings = {key: getattr(experiment, key) for key in ("method", "seed", "traces", "case")}
    record = {
        "format": FORMATS[-1],
        "ewnn": our_version(),
        "experiment": settings,
        "defaults": vars(experiment.defaults),
        "fingerprints": experiment.fingerprints,
    }
    replace(path, f"{json.dumps(record, indent=1)}\n".encode())


def read(path: Path) -> Experiment | None:
    """The recorded experiment, if there is one."""
    if not path.exists():
        return None
    try:
        record = json.loads(path.read_bytes())
        if record["format"] in FORMATS:
            settings = dict(record["experiment"])
            defaults = first(settings["method"]) if record["format"] < 3 else Defaults(**record["defaults"])
            defaults = Defaults({"covariance": "white"}, {}).overridden_by(defaults)  # if it names none
            fingerprints = dict(record.get("fingerprints", {}))
            fingerprints.pop(f"method {own_name(settings['method'])}", None)  # format 2 hashed its code
            return build_experiment(settings, defaults, fingerprints, objects={})
    except PermissionError as error:
        raise ValueError(f"cannot read {path}: {error.strerror}") from error
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise ValueError(f"{path} is damaged ({error!r}); restore it, or use another folder") from error
    raise ValueError(
        f"{path} has format {record['format']!r}, and this ewnn reads up to {FORMATS[-1]}; upgrade ewnn"
    )


def widest(path: Path, recorded: Experiment, new: Experiment, kept: list[str]) -> Experiment:
    """What to record: the new experiment if it has every run to be kept, else the old if that covers it."""
    in_use = {key for name in kept for key in recorded.runs[name].belongings}
    for key in in_use & recorded.fingerprints.keys() & new.fingerprints.keys():
        if not same(recorded.fingerprints[key], new.fingerprints[key]):
            raise ValueError(
                f"your {key} has changed since the runs in {path.parent} were made, or something that it "
                "reads has. Give it a new name, or use another folder. If the change cannot affect them, "
                f"remove {key!r} from the fingerprints in {path}"
            )
    if not (strangers := [name for name in kept if name not in new.runs]):
        return new
    if new.runs.keys() <= recorded.runs.keys():
        return dataclasses.replace(recorded, fingerprints=recorded.fingerprints | new.fingerprints)
    raise ValueError(
        f"{path.parent} holds a different experiment: {len(strangers)} of its runs are not in this one, "
        f"such as {recorded.runs[strangers[0]]}. Use another folder, or keep the old values in the grid "
        "beside the new ones"
    )
