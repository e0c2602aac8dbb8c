"""Checkpoints of format 1, which know the data and the teacher by hashes that rounding can break.

But their traces are fingerprints too: on the same data, each stored network has its stored energy.
"""

import hashlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from ewnn.model import Network
from ewnn.model.overlaps import overlaps
from ewnn.sampling.chain import Record
from ewnn.sampling.problem import Problem, agree

_PROBES = np.linspace(-4, 4, 33) + 0.01


def differences(stored: dict[str, Any], records: list[Record], problem: Problem) -> Iterator[str]:
    """The parts of a problem that are not the stored ones."""
    model, data = problem.model, problem.data
    listed = {
        "activation": model.activation(_PROBES),
        "prior": problem.fingerprints["prior"][:-1],  # its values and probabilities
        "readout": problem.fingerprints["readout"][:-1],
        "channel or y": model.channel.log_likelihood(np.resize(data.y, _PROBES.size), _PROBES),
    }
    yield from (name for name, now in listed.items() if not agree(stored[name.split()[0]], now))

    if problem.init is not None and problem.init is data.teacher:
        same_start = stored["init"] is not None and stored["init"] == stored["teacher"]
    else:
        same_start = stored["init"] == _digest(problem.init)
    if not same_start:
        yield "init"
    if (stored["teacher"] is None) != (data.teacher is None):
        yield "teacher"
    elif not all(_gives_its_trace(record, problem) for record in records):
        yield "the data or the model, which do not give its trace"


def _gives_its_trace(record: Record, problem: Problem) -> bool:
    model, data = problem.model, problem.data
    # The loop kept its residuals in float32, which shows most where the samples are few and nearly exact.
    rounding = 1e-5 * (1 + (data.n * (model.delta or 1)) ** -0.5)
    if record.state.network.W.shape[1] != data.d:
        return False
    for network, sweep, *_ in record.kept:
        energy, _, *with_teacher = record.rows[sweep - 1]
        if not np.isclose(model.channel.energies(data.y, network(data.X)).mean(), energy, rtol=rounding):
            return False
        if data.teacher is not None and not np.allclose(overlaps(data.teacher, network), with_teacher):
            return False
    return True


def _digest(network: Network | None) -> str | None:
    if network is None:
        return None
    content = b"".join(str(array.shape).encode() + array.tobytes() for array in (network.W, network.v))
    return hashlib.sha256(content).hexdigest()[:16]


def upgraded(stored: dict[str, Any], records: list[Record]) -> list[Record]:
    """The records, with the length of the warm-up that each has had."""
    for record in records:
        record.state.tuning["warmup"] = min(stored.get("warmup", 0), record.state.sweep)
    return records
