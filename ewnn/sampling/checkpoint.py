"""Checkpoints: a compressed .npz file of arrays and JSON, which is read without running any of it."""

import hashlib
import io
import json
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from ewnn import _system
from ewnn.model.activation import Activation
from ewnn.model.data import Network
from ewnn.sampling.chain import COLUMNS, Record, State

FORMAT = "ewnn checkpoint"
VERSION = 1


def digest(*arrays: np.ndarray) -> str:
    """A short fingerprint of the arrays' shapes and values."""
    total = hashlib.sha256()
    for array in arrays:
        total.update(str(array.shape).encode())
        total.update(np.ascontiguousarray(array).data)
    return total.hexdigest()[:16]


def save(path: Path, problem: dict[str, Any], records: list[Record]) -> None:
    """Store the chains, and the problem that they belong to."""
    arrays: dict[str, Any] = {}
    chains = []
    for c, record in enumerate(records):
        networks = [record.state.network, *record.kept.values()]
        arrays[f"W{c}"], arrays[f"v{c}"] = [each.W for each in networks], [each.v for each in networks]
        arrays[f"trace{c}"] = record.rows
        chains.append({"tuning": record.state.tuning, "generator": record.generator, "kept": [*record.kept]})
    header = {"format": FORMAT, "version": VERSION, "problem": problem, "chains": chains}
    content = io.BytesIO()
    np.savez_compressed(content, header=json.dumps(header), **arrays)
    _system.replace(path, content.getvalue())


def _read(path: Path, activation: Activation) -> tuple[dict[str, Any], list[Record]]:
    with zipfile.ZipFile(path) as archive:
        if (member := archive.testzip()) is not None:
            raise ValueError(f"{member} fails its checksum")
    with np.load(path, allow_pickle=False) as arrays:
        header = json.loads(arrays["header"].item())
        if (header["format"], header["version"]) != (FORMAT, VERSION):
            raise ValueError(f"it is {header['format']!r} version {header['version']}, not version {VERSION}")
        records = []
        for c, chain in enumerate(header["chains"]):
            pairs = zip(arrays[f"W{c}"], arrays[f"v{c}"], strict=True)
            last, *kept = (Network(W, v, activation) for W, v in pairs)
            rows = arrays[f"trace{c}"].reshape(-1, len(COLUMNS))
            state = State(last, len(rows), chain["tuning"])
            records.append(
                Record(state, chain["generator"], rows, dict(zip(chain["kept"], kept, strict=True)))
            )
    return dict(header["problem"]), records


def _same(stored: Any, wanted: Any) -> bool:
    """Lists hold computed values, whose last digits may differ on another machine."""
    if isinstance(wanted, list):
        return np.shape(stored) == np.shape(wanted) and np.allclose(stored, wanted, rtol=1e-9, atol=1e-12)
    return stored == wanted


def load(path: Path, problem: dict[str, Any], activation: Activation, sweeps: int) -> list[Record]:
    """The chains in a checkpoint of this very problem; anything else is refused."""
    advice = "It is left as it is; remove it or choose another path"
    try:
        stored, records = _read(path, activation)
    except (
        OSError,
        EOFError,
        LookupError,
        TypeError,
        ValueError,
        RuntimeError,
        zipfile.BadZipFile,
        zlib.error,
    ) as error:
        raise ValueError(
            f"checkpoint {path} is damaged, or not one that can be read ({error}). {advice}"
        ) from error
    if differences := [key for key, wanted in problem.items() if not _same(stored.get(key), wanted)]:
        raise ValueError(
            f"checkpoint {path} is from another problem: it differs in {', '.join(differences)}. {advice}"
        )
    if (done := max(record.state.sweep for record in records)) > sweeps:
        raise ValueError(f"sweeps must be at least the {done} that checkpoint {path} holds, not {sweeps}")
    return records
