"""Checkpoints: a compressed .npz file of arrays and JSON, which is read without running any of it."""

import hashlib
import io
import json
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ewnn import _system
from ewnn.model import Activation, Data, Model, Network
from ewnn.sampling.chain import COLUMNS, Record, State
from ewnn.sampling.start import Start

FORMAT = "ewnn checkpoint"
VERSION = 1
Problem = dict[str, object]  # all that decides the chains

# A function is known by its values, since names can be reused. The keys that end in _FAR are optional.
_NEAR_PROBES = np.linspace(-4, 4, 33) + 0.01
_FAR_PROBES = np.linspace(-12, 12, 65) + 0.0137
_FAR = " far out"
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


def fingerprint(model: Model, data: Data, start: Start) -> Problem:
    """What the model, the data and the start contribute to a problem."""
    sigma = model.activation

    def of_channel(lam: np.ndarray) -> list[float]:
        return model.channel.log_likelihood(np.resize(data.y, lam.size), lam).tolist()

    def of_network(network: Network | None) -> str | None:
        return None if network is None else _digest(network.W, network.v)

    return {
        "init": of_network(start.given),
        "teacher": of_network(data.teacher),
        "prior": [*model.prior.values, *model.prior.probabilities],
        "readout": [*model.readout.values, *model.readout.probabilities],
        "activation": sigma(_NEAR_PROBES).tolist(),
        # The two integrals also see what lies between the probes.
        f"activation{_FAR}": [*sigma(_FAR_PROBES).tolist(), sigma.nu, sigma.mu1],
        "channel": of_channel(_NEAR_PROBES),
        f"channel{_FAR}": of_channel(_FAR_PROBES),
        "data": _digest(data.X, data.y),
        "k": start.networks[0].v.size,
    }


def _digest(*arrays: np.ndarray) -> str:
    total = hashlib.sha256()
    for array in arrays:
        total.update(str(array.shape).encode())
        total.update(np.ascontiguousarray(array).data)
    return total.hexdigest()[:16]


def save(path: Path, problem: Problem, records: list[Record]) -> None:
    """Store the chains, and the problem that they belong to."""
    arrays: dict[str, Any] = {}
    chains = []
    for c, record in enumerate(records):
        networks = [record.state.network, *record.kept.values()]
        arrays[f"W{c}"] = [network.W for network in networks]
        arrays[f"v{c}"] = [network.v for network in networks]
        arrays[f"trace{c}"] = record.rows
        chains.append({"tuning": record.state.tuning, "generator": record.generator, "kept": [*record.kept]})
    header = {"format": FORMAT, "version": VERSION, "problem": problem, "chains": chains}
    content = io.BytesIO()
    np.savez_compressed(content, header=json.dumps(header), **arrays)
    try:
        _system.remove_drafts(path.parent, path.name)
        _system.replace(path, content.getvalue())
    except OSError as error:
        raise OSError(error.errno, f"cannot write the checkpoint: {error.strerror}", str(path)) from error


def read(path: Path, activation: Activation) -> tuple[Problem, list[Record]]:
    """The problem and the chains in a file."""
    with zipfile.ZipFile(path) as archive:
        if (member := archive.testzip()) is not None:
            raise ValueError(f"{member} fails its checksum")
    with np.load(path, allow_pickle=False) as arrays:
        header = json.loads(arrays["header"].item())
        if (header["format"], header["version"]) != (FORMAT, VERSION):
            raise ValueError(f"it is {header['format']!r} version {header['version']}, not version {VERSION}")
        records = []
        for c, chain in enumerate(header["chains"]):
            weights = zip(arrays[f"W{c}"], arrays[f"v{c}"], strict=True)
            last, *earlier = (Network(W, v, activation) for W, v in weights)
            rows = arrays[f"trace{c}"].reshape(-1, len(COLUMNS))
            kept = dict(zip(chain["kept"], earlier, strict=True))
            records.append(Record(State(last, len(rows), chain["tuning"]), chain["generator"], rows, kept))
    return dict(header["problem"]), records


def load(path: Path, problem: Problem, activation: Activation, sweeps: int) -> list[Record]:
    """The chains in a checkpoint of this very problem; anything else is refused."""
    advice = "It is left as it is; remove it or choose another path"
    try:
        stored, records = read(path, activation)
    except _DAMAGE as error:
        raise ValueError(
            f"checkpoint {path} is damaged, or not one that can be read ({error}). {advice}"
        ) from error
    if differences := ", ".join(_differences(stored, problem)):
        raise ValueError(f"checkpoint {path} is from another problem: it differs in {differences}. {advice}")
    if (done := max(record.state.sweep for record in records)) > sweeps:
        raise ValueError(f"sweeps must be at least the {done} that checkpoint {path} holds, not {sweeps}")
    return records


def _differences(stored: Problem, problem: Problem) -> Iterator[str]:
    """Each key that differs, with its two values, or for a list the first two that do."""
    for key, now in problem.items():
        was = stored.get(key, now if key.endswith(_FAR) else None)
        if not (isinstance(now, list) and isinstance(was, list)):
            if was != now:
                yield f"{key} (stored {was}, now {now})"
        elif len(was) != len(now):  # a law, as values and then probabilities
            yield f"{key} (stored with {len(was) // 2} values, now {len(now) // 2})"
        elif (differs := ~np.isclose(was, now, rtol=1e-9, atol=1e-12)).any():  # machines round differently
            i = int(np.argmax(differs))
            yield f"{key} (a stored value {was[i]:.6g} is now {now[i]:.6g})"
