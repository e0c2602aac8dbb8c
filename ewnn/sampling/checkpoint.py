"""Checkpoints: a compressed .npz file of arrays and JSON, which is read without running any of it."""

import io
import json
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ewnn import _files
from ewnn.model import Activation, Network
from ewnn.sampling import format1
from ewnn.sampling.chain import COLUMNS, Record, State
from ewnn.sampling.problem import Problem, agree

FORMAT = "ewnn checkpoint"
VERSION = 2
_DAMAGE = (
    OSError,
    EOFError,
    LookupError,
    TypeError,
    ValueError,
    RuntimeError,
    zipfile.BadZipFile,
    zlib.error,
)


def save(path: Path, problem: Problem, records: list[Record]) -> None:
    """Store the chains, and the problem that they belong to."""
    arrays: dict[str, Any] = dict(problem.fingerprints)
    chains = []
    for c, record in enumerate(records):
        networks = [state.network for state in [record.state, *record.kept]]
        arrays[f"W{c}"] = [network.W for network in networks]
        arrays[f"v{c}"] = [network.v for network in networks]
        arrays[f"trace{c}"] = record.rows
        chains.append(
            {
                "tuning": record.state.tuning,
                "generator": record.generator,
                "kept": [state.sweep for state in record.kept],
                "b": [state.b for state in record.kept],
            }
        )
    header = {"format": FORMAT, "version": VERSION, "problem": problem.options, "chains": chains}
    content = io.BytesIO()
    np.savez_compressed(content, header=json.dumps(header), **arrays)
    try:
        _files.remove_drafts(path.parent, path.name)
        _files.replace(path, content.getvalue())
    except OSError as error:
        raise OSError(error.errno, f"cannot write the checkpoint: {error.strerror}", str(path)) from error


def read(path: Path, activation: Activation) -> tuple[dict[str, Any], list[Record]]:
    """All that a file says of its problem, its version included, and its chains."""
    with zipfile.ZipFile(path) as archive:
        if (member := archive.testzip()) is not None:
            raise ValueError(f"{member} fails its checksum")
    with np.load(path, allow_pickle=False) as file:
        arrays = dict(file)
    header = json.loads(arrays["header"].item())
    if header["format"] != FORMAT or header["version"] not in (1, VERSION):
        raise ValueError(f"it is {header['format']!r} version {header['version']}, not 1 or {VERSION}")
    records = []
    for c, chain in enumerate(header["chains"]):
        weights = zip(arrays[f"W{c}"], arrays[f"v{c}"], strict=True)
        last, *earlier = (Network(W, v, activation) for W, v in weights)
        rows = arrays[f"trace{c}"].reshape(-1, len(COLUMNS))
        constants = chain.get("b", [0.0] * len(earlier))  # format 1 has none
        stored = zip(earlier, chain["kept"], constants, strict=True)
        kept = [State(network, sweep, {"b": b}) for network, sweep, b in stored]
        records.append(Record(State(last, len(rows), chain["tuning"]), chain["generator"], rows, kept))
    return arrays | header["problem"] | {"version": header["version"]}, records


def load(path: Path, problem: Problem, sweeps: int) -> list[Record]:
    """The chains in a checkpoint of this very problem; anything else is refused."""
    advice = "It is left as it is; remove it or choose another path"
    try:
        stored, records = read(path, problem.model.activation)
        differences = list(_differences(stored, records, problem))
    except _DAMAGE as error:
        message = f"checkpoint {path} is damaged, or not one that can be read ({error}). {advice}"
        raise ValueError(message) from error
    if differences:
        listed = ", ".join(differences)
        raise ValueError(f"checkpoint {path} is from another problem: it differs in {listed}. {advice}")
    if (done := max(record.state.sweep for record in records)) > sweeps:
        raise ValueError(f"sweeps must be at least the {done} that checkpoint {path} holds, not {sweeps}")
    return format1.upgraded(stored, records) if stored["version"] == 1 else records


def _differences(stored: dict[str, Any], records: list[Record], problem: Problem) -> Iterator[str]:
    for name, now in problem.options.items():
        if stored.get(name) != now:
            yield f"{name} (stored {stored.get(name)}, now {now})"
    if stored["version"] == 1:
        yield from format1.differences(stored, records, problem)
    else:
        stored = {"covariance": np.ones(problem.data.d)} | stored  # a file that names none has white inputs
        yield from (name for name, now in problem.fingerprints.items() if not agree(stored[name], now))
