"""The gradient that steers Hamiltonian Monte Carlo, in float32.

It need not be exact: any force that depends on the weights alone gives a reversible trajectory that keeps
volume, and the accept step uses the exact energy. So σ is read from a table, which makes every activation
equally fast, and its slope is averaged over the width of a step, which keeps kinks from spoiling the energy.
"""

import numpy as np

from ewnn._numerics.activation_table import tabulate
from ewnn.model import Model
from ewnn.model.gradient import pull


class Gradient:
    """The gradient in W of -ln(prior × likelihood), for Gaussian weights, read-outs v and labels y."""

    def __init__(self, model: Model, X: np.ndarray, y: np.ndarray, v: np.ndarray) -> None:
        self.model, self.X, self.y, self.v = model, X, y, v

    def table(self, width: float) -> np.ndarray:
        """σ, and its mean slope within `width`."""
        return tabulate(self.model.activation, width)

    def __call__(self, W: np.ndarray, table: np.ndarray) -> np.ndarray:
        of_likelihood = pull(table, W, self.v, self.X, self.y, self._score).on_W
        return W - of_likelihood

    def _score(self, y: np.ndarray, lam: np.ndarray) -> np.ndarray:
        return self.model.channel.denoise(y, lam, 0.0)[0]
