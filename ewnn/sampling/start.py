"""Where chains start. The student is always the model's: its width, its activation and its read-outs."""

from typing import NamedTuple

import numpy as np

from ewnn import _checks
from ewnn.model import Data, Model, Network
from ewnn.model.labels import constant_is_free
from ewnn.sampling.outer import Outer
from ewnn.sampling.schedule import Schedule


class Start(NamedTuple):
    """Each chain's first state and its generator. `given` is the network that `init` named, if any."""

    networks: list[Network]
    generators: list[np.random.Generator]
    given: Network | None
    outer: Outer


def has_width_of(model: Model, network: Network) -> bool:
    """Whether the network's width is γd, rounded. A half may go either way."""
    k, d = network.W.shape
    return abs(k - model.gamma * d) <= 0.5 + 1e-9


def width(model: Model, data: Data, given: Network | None = None) -> int:
    """The student's number of hidden units."""
    for network in (given, data.teacher):
        if network is not None and has_width_of(model, network):
            return network.v.size
    return model.sizes(data.d, 0)[0]


def draw_start(
    model: Model, data: Data, init: str | Network, schedule: Schedule, *, sample_readout: bool = False
) -> Start:
    """The start of each chain."""
    given = given_start(model, data, init)
    k = width(model, data, given)
    schedule.require_memory(k, data.d)
    shared, *generators = schedule.rng.spawn(schedule.chains + 1)

    v = known_readouts(model, data, init, k, shared)
    resumed = schedule.checkpoint is not None and schedule.checkpoint.exists()
    if v is None and model.readout.discrete and not (sample_readout or resumed):
        raise ValueError(
            "the read-outs are unknown, and a chain can seldom change them under the finite law "
            f"{model.readout}. If you know them, give init=ewnn.Network(W, v, activation). A continuous law, "
            "such as readout='gaussian', is learnt, and GampRie needs no read-outs. "
            "For a small network, try ewnn.metropolis with sample_readout=True"
        )

    def first_state(rng: np.random.Generator) -> Network:
        W = model.prior.sample(rng, (k, data.d)) if given is None else given.W
        if v is None or (sample_readout and given is None):
            return Network(W, model.readout.sample(rng, k), model.activation)
        return Network(W, v, model.activation)

    outer = Outer(model, data, samples_v=sample_readout or v is None, samples_b=constant_is_free(model, data))
    return Start([first_state(rng) for rng in generators], generators, given, outer)


def known_readouts(
    model: Model, data: Data, init: str | Network, k: int, rng: np.random.Generator
) -> np.ndarray | None:
    """Those of `init`, or else the teacher's, or else a draw if all draws are as good."""
    v = init.v if isinstance(init, Network) else teachers_readouts(model, data, k)
    return model.readout.sample(rng, k) if v is None and _has_one_outer_layer(model) else v


def teachers_readouts(model: Model, data: Data, k: int) -> np.ndarray | None:
    """The theory takes the read-outs as known. So we use the teacher's, if they fit the student's law."""
    teacher = data.teacher
    if teacher is not None and teacher.v.size == k and model.readout.could_give(teacher.v):
        return teacher.v
    return None


def _has_one_outer_layer(model: Model) -> bool:
    """Whether all draws of v are as good: there is one, or they differ in signs that W can take over."""
    signs_are_free = model.activation.parity < 0 and model.prior.is_symmetric
    return model.readout.values.size == 1 or (signs_are_free and model.readout.has_one_size)


def given_start(model: Model, data: Data, init: str | Network) -> Network | None:
    """The network that `init` names, or None for a random start."""
    if isinstance(init, Network):
        network, what = init, "init"
    elif _checks.choice("init", init, ["random", "teacher"]) == "random":
        return None
    elif data.teacher is None:
        raise ValueError("init='teacher' needs data with a teacher; use 'random' or a Network")
    else:
        network, what = data.teacher, "for init='teacher', the teacher"
    if network.W.shape[1] != data.d or not has_width_of(model, network):
        raise ValueError(
            f"{what} must have weights of shape {(model.sizes(data.d, 0)[0], data.d)}, for the student's "
            f"gamma = {model.gamma:g} and these data, not {network.W.shape}"
        )
    return network
