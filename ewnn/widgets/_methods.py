"""The methods that `live_simulation` offers. Each gives its error on λ, for data that have a teacher."""

from collections.abc import Callable
from typing import NamedTuple

import ewnn
from ewnn.model import Data, Model, Prior
from ewnn.training.search import objection


class Method(NamedTuple):
    """`error` takes the model, the data, the length of the run in sweeps or epochs, and a seed."""

    label: str
    error: Callable[[Model, Data, int, int], float]
    suits: Callable[[Model], bool] = lambda model: True
    is_lower_bound: bool = False


def _gamp(model: Model, data: Data, length: int, seed: int) -> float:
    assert data.teacher is not None
    return ewnn.GampRie(model, seed=seed).fit(data.X, data.y).mmse(data.teacher)


def _adam(model: Model, data: Data, length: int, seed: int) -> float:
    return ewnn.train(model, data, epochs=length, seed=seed, progress=False).mmse()


def _search(model: Model, data: Data, length: int, seed: int) -> float:
    return ewnn.find_teacher(model, data, epochs=length, seed=seed, progress=False).mmse()


def _chain(model: Model, data: Data, length: int, seed: int) -> float:
    """Half the squared distance that a chain has gone from the teacher.

    The teacher is itself a draw from the posterior, and two independent draws are 2V apart, by (46). So on
    average this rises from 0 to V as the chain forgets its start, and is a lower bound at any length.
    """
    assert data.teacher is not None
    sampler = ewnn.metropolis if model.prior.discrete else ewnn.hmc
    posterior = sampler(model, data, sweeps=length, chains=1, init="teacher", seed=seed, progress=False)
    return ewnn.mse(data.teacher, posterior.networks[0], covariance=model.covariance) / 2


def _suits_metropolis(model: Model) -> bool:
    return model.prior.discrete and not model.channel.noiseless


def _suits_hmc(model: Model) -> bool:
    return model.prior == Prior.named("gaussian") and not model.channel.noiseless


# Under the names that they have in a table of results.
METHODS = {
    "gamp": Method("GAMP-RIE", _gamp),
    "metropolis": Method("Metropolis", _chain, _suits_metropolis, is_lower_bound=True),
    "hmc": Method("HMC", _chain, _suits_hmc, is_lower_bound=True),
    "train": Method("Adam", _adam),
    "find_teacher": Method("find_teacher", _search, lambda model: not objection(model)),
}
