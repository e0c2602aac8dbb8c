"""Step 5 of the search for the teacher: from nearly the right binary network to samples of the posterior."""

import warnings

import numpy as np

from ewnn._checks import ConvergenceWarning
from ewnn._numerics.activation_table import tabulate
from ewnn._numerics.quadrature import Function
from ewnn.model import Activation, Data, Model, Network
from ewnn.model.data import hidden_layer
from ewnn.model.gradient import pull
from ewnn.model.labels import added_noise, label_shift
from ewnn.model.outputs import Committee
from ewnn.sampling.metropolis import metropolis
from ewnn.training.repair import normal_equations

Array = np.ndarray

_PASSES = 8  # the most that `steepest_flips` makes
_SWEEPS = 10  # of Metropolis; the student predicts with the mean of the later half


def polished(model: Model, data: Data, network: Network, seed: int) -> Committee:
    """Mend the signs and the weights that rounding got wrong, and sample the posterior from there."""
    sigma, X = model.activation, data.X
    lam = data.y - added_noise(model.channel)[0]
    network = with_right_signs(network, X, lam - constant(model, data, network))
    lam = lam - constant(model, data, network)
    network = steepest_flips(network, sigma, flip_price(sigma, data.d), X, lam)
    if model.channel.noiseless:
        return with_constants(model, data, [network])
    # With its start for a teacher, the chain takes the constant as known.
    centred = Data(X, data.y - constant(model, data, network), network)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # so short a chain always fails its diagnostics
        posterior = metropolis(model, centred, sweeps=_SWEEPS, init=network, seed=seed, progress=False)
    return with_constants(model, data, posterior.samples[0])


def with_constants(model: Model, data: Data, networks: list[Network]) -> Committee:
    """The predictor that gives each network its own `constant`."""
    return Committee(networks, np.array([constant(model, data, each) for each in networks]))


def constant(model: Model, data: Data, network: Network) -> float:
    """The shift of the labels, if this network is their teacher."""
    return label_shift(model, Data(data.X, data.y, network))


def flip_price(sigma: Activation, d: int) -> float:
    """The mean square by which the flip of one weight changes a unit's output."""
    return 2 * float(sigma.kernel(1) - sigma.kernel(max(1 - 2 / d, -1)))


def steepest_flips(network: Network, unit: Function, price: float, X: Array, y: Array) -> Network:
    """In each column, flip the weight that lowers the loss most, until none does. `unit` stands in for σ.

    Metropolis would mend a wrong sum of a column with the first weight that it tried, and so make two errors
    of one. `price` is the `flip_price` of the unit.
    """
    W, v = network.W.copy(), network.v
    k, d = W.shape
    table = tabulate(unit, 1 / d**0.5)
    for _ in range(_PASSES):
        force = pull(table, W, v, X, y, np.subtract).on_W
        gain = -2 * W * force - y.size * price / (2 * k)  # the fall of half the sum of squares
        columns = np.flatnonzero(gain.max(axis=0) > 0)
        if not columns.size:
            break
        W[gain.argmax(axis=0)[columns], columns] *= -1
    return Network(W, v, network.activation)


def with_right_signs(network: Network, X: Array, y: Array) -> Network:
    """Give each row the sign that all of σ's odd part asks for. For ReLU that part is the linear term."""
    from scipy.optimize import lsq_linear

    sigma, k = network.activation, network.v.size
    if sigma.parity == 1:
        return network
    v = (network.v / k**0.5).astype(np.float32)

    def odd_parts(x: Array) -> Array:
        return v * hidden_layer(lambda h: (sigma(h) - sigma(-h)) / 2, network.W, x)

    even = (network(X) + Network(-network.W, network.v, sigma)(X)) / 2
    gram, moment = normal_equations(odd_parts, X, y - even, np.arange(y.size))
    # Least squares within [-1, 1]. The bounds decide where the rows alone cannot, as for k > d.
    root = np.linalg.cholesky(gram)
    signs = lsq_linear(root.T, np.linalg.solve(root, moment), bounds=(-1, 1), method="bvls").x
    return Network(np.where(signs[:, None] < 0, -network.W, network.W), network.v, sigma)
