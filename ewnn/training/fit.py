"""What `train`, `find_teacher` and `message_passing` return."""

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from ewnn.model import Data, Model
from ewnn.model.outputs import Committee
from ewnn.model.student import Predictor, Student

if TYPE_CHECKING:
    import pandas as pd


class Fit(Student):
    """A trained student: the result of `ewnn.train`, `ewnn.find_teacher` or `ewnn.message_passing`.

    Attributes
    ----------
    model : Model
        The student's model.
    network : Network
        Its last state: for `find_teacher` the nearest binary network, and for `message_passing` the means of
        the weights. Those two predict with the posterior's mean, or with GAMP-RIE if they have failed.
    constant : float
        What the network's output lacks of the labels' mean, as when they have been centred.
    converged : bool
        Whether the method passed its own check. If not, it has warned.
    """

    def __init__(
        self,
        model: Model,
        data: Data,
        trained: Committee,
        predictor: Predictor,
        measure_variance: Callable[[], float],
        rows: list[dict[str, float]],
        converged: bool,
    ) -> None:
        self.model, self._data, self._predictor = model, data, predictor
        self.network, self.constant = trained.networks[-1], float(np.ravel(trained.constant)[-1])
        self._measure_variance, self._rows, self.converged = measure_variance, rows, converged

    def __repr__(self) -> str:
        unit, count = next(iter(self._rows[-1].items()))
        return f"<Fit: {self.network}, {count} {unit}s, {'' if self.converged else 'not '}converged>"

    @cached_property
    def history(self) -> "pd.DataFrame":
        """A row for each `epoch` or `iteration`. Each method lists its other columns."""
        import pandas as pd

        return pd.DataFrame(self._rows)

    @cached_property
    def _variance(self) -> float:
        """It may take several more fits, so it waits until it is needed."""
        return self._measure_variance()

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The mean of y given the student's λ; for a channel with labels, the most probable one."""
        return self.model.channel.predict(self.predict_latent(X), 0.0)
