"""The last step of the search for the teacher: from the hunt's state to the posterior's mean."""

import warnings

import numpy as np

from ewnn._checks import ConvergenceWarning
from ewnn.model import Data, Model, Network
from ewnn.model.data import forward
from ewnn.model.labels import added_noise, label_shift
from ewnn.model.outputs import Committee
from ewnn.passing.messages import SUREST, Messages
from ewnn.sampling.metropolis import metropolis
from ewnn.training.hunt import STEP, signs
from ewnn.training.repair import normal_equations

Array = np.ndarray

_MOST_EPOCHS = 30
_SWEEPS = 10  # of Metropolis; the student predicts with the mean of the later half
_DOUBT = 0.5  # a stray's means shrink by it. A true unit grows back from there, and most false ones fade
_AT_REST = 0.15  # a step that is this share of √V changes the error by about 2%
_STEADY = 0.95  # Δ + V is still falling if a step takes it under this share


def at_rest(model: Model, data: Data, means: Network, strays: Array) -> Messages:
    """Mend the signs, weaken the strays, and pass messages with no heat."""
    flips = right_signs(Network(signs(means.W), means.v, means.activation), data.X, data.y)
    W_hat = np.clip(means.W, -SUREST, SUREST) * np.where(strays, _DOUBT, flips)[:, None]
    messages = Messages(model, data, Network(W_hat, means.v, means.activation), STEP, fits_b=True)
    noise, earlier = added_noise(model.channel)[1], np.inf
    for _ in range(_MOST_EPOCHS):
        q = messages.q
        q[~strays] = q[~strays].sum() / max(np.sum(~strays), 1)  # as in `message_passing`, and for its reason
        answers = messages.ask(q)
        total = noise + messages.claimed_variance  # while it falls, the step is small only beside a stale V
        if not messages.residual > _AT_REST and not total < _STEADY * earlier:
            break
        earlier = total
        messages.advance(answers)
    return messages


def sampled(model: Model, data: Data, found: Committee, seed: int) -> Committee:
    """A few sweeps of Metropolis, for inputs that are not white. On those, messages misjudge their errors."""
    (network,) = found.networks
    centred = Data(data.X, data.y - found.constant, network)  # with a teacher, the constant counts as known
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # so short a chain always fails its diagnostics
        posterior = metropolis(model, centred, sweeps=_SWEEPS, init=network, seed=seed, progress=False)
    return with_constants(model, data, posterior.samples[0])


def with_constants(model: Model, data: Data, networks: list[Network]) -> Committee:
    """These networks, each with the shift of the labels if it is their teacher."""
    return Committee(
        networks, np.array([label_shift(model, Data(data.X, data.y, each)) for each in networks])
    )


def right_signs(network: Network, X: Array, y: Array) -> Array:
    """For each row, the sign that all of σ's odd part asks for. For ReLU that part is the linear term."""
    from scipy.optimize import lsq_linear

    sigma, W, v = network.activation, network.W, network.v
    # Where the odd higher orders are a fair share of the nonlinear variance, a negated unit was a stray.
    hunt_saw_them = -sigma.g(-1) > (sigma.mu2**2 / 2 + sigma.g1) / 8
    if sigma.parity == 1 or hunt_saw_them:
        return np.ones(v.size)
    even = forward(lambda h: (sigma(h) + sigma(-h)) / 2, W, v, X, np.float32)
    rest = y - even
    gram, moment = normal_equations(network, lambda h: (sigma(h) - sigma(-h)) / 2, X, rest - rest.mean())
    # Least squares within [-1, 1]. The bounds decide where the rows alone cannot, as for k > d.
    root = np.linalg.cholesky(gram)
    return signs(lsq_linear(root.T, np.linalg.solve(root, moment), bounds=(-1, 1), method="bvls").x)
