"""What `train` and `find_teacher` return."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from ewnn.model import Data, Model, Network, check_model
from ewnn.model.outputs import mse, mse_of_mean

if TYPE_CHECKING:
    import pandas as pd


class Fit:
    """A trained student: the result of `ewnn.train` or of `ewnn.find_teacher`.

    Attributes
    ----------
    model : Model
        The student's model.
    data : Data
        What it was given.
    network : Network
        Its last state. `find_teacher` predicts with the mean of this and a few earlier ones.
    converged : bool
        Whether the method passed its own check. If not, it has warned.
    """

    def __init__(
        self, model: Model, data: Data, networks: list[Network], rows: list[dict[str, float]], converged: bool
    ) -> None:
        check_model(model)
        self.model, self.data, self.converged = model, data, converged
        self.network = networks[-1]
        self._networks, self._rows = networks, rows

    def __repr__(self) -> str:
        return f"<Fit: {self.network}, {len(self._rows)} epochs, {'' if self.converged else 'not '}converged>"

    @cached_property
    def history(self) -> "pd.DataFrame":
        """A row for each `epoch`, from 1. Each method lists its other columns."""
        import pandas as pd

        return pd.DataFrame(self._rows)

    def predict_latent(self, X: ArrayLike) -> np.ndarray:
        """The student's λ for each row of X."""
        return np.mean([network(X) for network in self._networks], axis=0)

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The mean of y given that λ; for a channel with labels, the most probable one."""
        return self.model.channel.predict(self.predict_latent(X), 0.0)

    def mmse(self) -> float:
        """The exact mean-square error of `predict_latent` on new inputs. It needs the teacher."""
        if (teacher := self.data.teacher) is None:
            raise ValueError(
                "these data have no teacher to compare with; try predict(X) on data that you held out"
            )
        of_last = mse(teacher, self.network)  # this warns, should rare inputs decide the error
        return of_last if len(self._networks) == 1 else mse_of_mean(teacher, self._networks)
