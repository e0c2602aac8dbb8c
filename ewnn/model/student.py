"""What all learners share: the door through which their data come, and the fitted student that they give."""

from functools import cached_property
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from ewnn import _checks
from ewnn.model.data import Data, Network, column_names, inputs
from ewnn.model.inputs import Covariance
from ewnn.model.labels import label_shift, refuse_outlier
from ewnn.model.model import Model, check_model
from ewnn.model.outputs import refuse_if_tails_decide


def admit(model: Model, data: Data, *, takes_any_label: bool = False) -> Data:
    """The data to learn from, once they have been checked. A sample that is there twice counts once."""
    check_model(model)
    if not isinstance(data, Data):
        raise ValueError(f"data must be an ewnn.Data(X, y), not {type(data).__name__}")
    if data.n == 0:
        raise ValueError(
            "data must hold at least one sample, and X at least one row; choose a larger d or alpha"
        )
    model.covariance.check_size(data.d)
    model.channel.check_labels(data.y)
    if not takes_any_label:
        refuse_outlier(model, data)
    # An input that comes again with another label is a new measurement, so then every row stays.
    are_copies = data.distinct.size < data.n and np.array_equal(data.y, data.y[data.originals])
    return data.take(data.distinct) if are_copies else data


def has_models_inputs(model: Model, data: Data) -> bool:
    """Whether the inputs pass for draws from the model's law."""
    return model.covariance.could_give(data.X, data.distinct)


def input_law(model: Model, data: Data) -> Covariance | None:
    """The law over which exact errors are averages: the one that drew the data, or else the model's."""
    law = data.covariance or model.covariance
    return law if law.could_give(data.X, data.distinct) else None


class Predictor(Protocol):
    """One or more guesses of the function λ, whose mean is the prediction."""

    def guesses(self, X: np.ndarray) -> np.ndarray:
        """Their outputs, as (guess, input)."""

    def error(self, teacher: Network, shift: float, law: Covariance) -> float:
        """E (the teacher's λ + shift - the mean of the guesses)² over this law of the inputs, exactly."""


class Student:
    """A fitted student. It believes that λ is one of its predictor's guesses, give or take a normal error."""

    model: Model
    _data: Data
    _predictor: Predictor

    @property
    def data(self) -> Data:
        """What it learnt from."""
        return self._data

    @property
    def _assumed(self) -> Model:
        """The model by which it predicts."""
        return self.model

    @cached_property
    def _variance(self) -> float:
        """Of λ about each guess. Samples of the posterior need none: their scatter is the uncertainty.

        One that was measured is negative if the labels have less noise than the model says.
        """
        return 0.0

    def _guesses(self, X: ArrayLike) -> np.ndarray:
        known, names = self.data.columns, column_names(X)
        X = inputs(X, d=self.data.d, reader=type(self).__name__)
        if known is not None and names is not None and names != known:
            raise ValueError(f"X must have the columns that were fitted, in order: {_checks.shown(known)}")
        check_model(self._assumed)
        return self._predictor.guesses(X)

    def predict_latent(self, X: ArrayLike) -> np.ndarray:
        """The estimate of λ at each row of X. It includes any constant that was added to the labels."""
        return self._guesses(X).mean(axis=0)

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The mean of y at each row of X; for a channel with labels, the most probable one."""
        channel = self._assumed.channel
        if channel.labels is not None:
            return channel.labels[np.argmax(self.predict_proba(X), axis=1)]
        return np.mean([channel.predict(lam, max(self._variance, 0)) for lam in self._guesses(X)], axis=0)

    def predict_variance(self, X: ArrayLike) -> np.ndarray:
        """The variance of y at each row of X: the channel's noise, and the student's own uncertainty."""
        guesses, variance = self._guesses(X), self._variance
        moments = [self._assumed.channel.moments(lam, max(variance, 0)) for lam in guesses]
        means, variances = np.swapaxes(moments, 0, 1)
        missing_noise = max(-variance, 0)
        return variances.mean(axis=0) + np.nan_to_num(means).var(axis=0) - missing_noise

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """The probability of each label, (119), with a column for each of the channel's labels."""
        channel = self._assumed.channel
        labels, guesses = channel.classes(), self._guesses(X)
        return np.column_stack([channel.evidence(y, guesses, self._variance).mean(axis=0) for y in labels])

    def mmse(self, *, X: ArrayLike | None = None) -> float:
        """The mean-square error of `predict_latent` against the teacher's λ, plus any shift of the labels.

        It is the mean over the rows of `X`. Without them it is the exact mean over the model's inputs, which
        is refused if the training inputs are not of that kind.
        """
        return self._error(self._teacher(), X)

    def _teacher(self) -> Network:
        if self.data.teacher is None:
            raise ValueError(
                "these data have no teacher to compare with; try predict(X) on data that you held out"
            )
        return self.data.teacher

    def _error(self, teacher: Network, X: ArrayLike | None) -> float:
        model, data = self._assumed, self.data
        check_model(model)
        shift = label_shift(model, Data(data.X, data.y, teacher))

        def miss(X: ArrayLike) -> np.ndarray:
            return self.predict_latent(X) - shift - teacher(X)

        if X is not None:
            if not (misses := miss(X)).size:
                raise ValueError("X must hold at least one row")
            return float(np.mean(misses**2))
        law = self._input_law()
        error = self._predictor.error(teacher, shift, law)
        refuse_if_tails_decide(error, miss, teacher, law)
        return error

    def _input_law(self) -> Covariance:
        if law := input_law(self._assumed, self.data):
            return law
        raise ValueError(
            f"the exact error is a mean over normal inputs with the covariance {self._assumed.covariance}, "
            "but the training inputs have another scale, mean, correlation or law. "
            "Pass inputs like them that were held out, as mmse(X=X_test)"
        )
