"""GAMP-RIE as an estimator of scikit-learn's. learning.py has the algorithm, which does not need it."""

import dataclasses
import warnings
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import ClassifierTags, RegressorTags, Tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from ewnn import _checks
from ewnn.gamp import fitting
from ewnn.gamp.classes import as_channels_labels, users_classes
from ewnn.gamp.frame import Standardised
from ewnn.gamp.learning import learn
from ewnn.gamp.problem import FREE
from ewnn.gamp.quadratic import Quadratic
from ewnn.model import Data, Model, Network, check_model
from ewnn.model.data import Seed, generator
from ewnn.model.labels import added_noise
from ewnn.model.student import Student, admit

if TYPE_CHECKING:
    import pandas as pd

Array = np.ndarray

_OF_MODEL = tuple(f"model__{field.name}" for field in dataclasses.fields(Model))


class GampRie(Student, BaseEstimator):
    """Learn the teacher's constant, linear and quadratic terms by message passing (App. G).

    On data from its model, its test error at large d is that of the universal phase. But it needs no model,
    and X and y need no preparation: it whitens the inputs, learns the prior that the data show, and measures
    its error on samples that it has left out.

    Parameters
    ----------
    model : Model, optional
        What the data are taken to come from, in any units. Its prior is not used. Without one it is a
        regressor, and all that it misses of y counts as its error.
    linear : {"joint", "monte_carlo"}
        Estimate the linear term along with the quadratic one, or first and by sampling, as the paper's
        Algorithm 1 does. That needs a model with an additive channel, and is done only on white inputs
        and labels in the model's units.
    tol : float
        Stop when an undamped step would move the predictions by less than this share of their error.
    max_iter : int
        If it is reached, `fit` warns and keeps the iterate of least estimated test loss.
    damping : float
        The share of the old estimate that a step keeps at first. It grows when progress stalls.
    seed : int, optional
        For the Monte Carlo draws. The joint estimate draws nothing.

    Attributes
    ----------
    b_ : float
        The constant of the prediction b + μ1 s·x/√d + μ2 (xᵀ S x - Tr S)/(2√d), which for white inputs is λ's
        mean. x is measured from `centre_`. If there is no model, or it lacks an order, that μ counts as 1.
    s_ : ndarray of shape (d,)
        The estimate of S_1 = Wᵀv/√k.
    S_ : ndarray of shape (d, d)
        The estimate of S = Wᵀ diag(v) W/√(kd).
    centre_ : ndarray of shape (d,)
        The mean of X, or 0 if the inputs are the model's.
    denoiser_ : str
        "rie" or "shifted" for the model's own prior, "learnt", "ridge", or "none" for a constant.
        In a blend, it is the largest part.
    variance_ : float
        The fit's own estimate of its error on λ, given the model's noise. It is the theory's posterior
        variance if the labels bear that out, and is otherwise measured. It is NaN if the model's noise
        alone exceeds the measured error on y. Without a model it is the whole error on y.
    converged_ : bool
        Whether the iteration met `tol`. If not, `fit` has warned.
    n_iter_ : int
        The number of iterations.
    n_features_in_ : int
        The input dimension d.
    classes_ : ndarray or None
        The labels, if they are finitely many. A channel with two takes any two, in ascending order.
    """

    def __init__(
        self,
        model: Model | None = None,
        *,
        linear: str = "joint",
        tol: float = 1e-3,
        max_iter: int = 500,
        damping: float = 0.3,
        seed: Seed = None,
    ) -> None:
        # Stored as they were given, which scikit-learn's `clone` insists on.
        self.model: Model | None = model  # type: ignore[assignment]
        self.linear = linear
        self.tol = tol
        self.max_iter = max_iter
        self.damping = damping
        self.seed = seed
        self._checked_options()

    def _checked_options(self) -> fitting.Options:
        check_model(self._assumed)
        _checks.number("gamma", self._assumed.gamma, low=0.01, high=100)
        generator(self.seed)  # refuses a bad one
        linear = _checks.choice("linear", self.linear, ["joint", "monte_carlo"])
        if linear == "monte_carlo" and self.model is None:
            raise ValueError(
                "linear='monte_carlo' samples a model's posterior; give one, or use linear='joint'"
            )
        if linear == "monte_carlo" and not self._assumed.channel.additive:
            raise ValueError(
                "linear='monte_carlo' subtracts the linear term from y, which the channel "
                f"{self._assumed.channel.name} does not allow, as it is not additive; use linear='joint'"
            )
        return fitting.Options(
            linear,
            _checks.number("tol", self.tol, low=0, high=1),
            _checks.integer("max_iter", self.max_iter, low=1),
            _checks.number("damping", self.damping, low=0, high=0.95),
            self.seed,
        )

    def set_params(self, **changes: Any) -> Self:
        """Change arguments of the constructor, or the model's as in ``model__gamma``. Forget any fit."""
        of_model = {key.removeprefix("model__"): changes.pop(key) for key in _OF_MODEL if key in changes}
        if of_model:  # a Model cannot be changed, so it is replaced
            model: Any = changes.get("model", self.model)
            check_model(model)
            changes["model"] = model.replace(**of_model)
        params = self.get_params()
        for key in changes:
            _checks.choice("parameter", key, [*params, *_OF_MODEL])
        GampRie(**params | changes)  # a refusal leaves this one as it was
        self._forget()
        return super().set_params(**changes)

    def _forget(self) -> None:
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)

    def __sklearn_tags__(self) -> Tags:
        tags, labels = super().__sklearn_tags__(), self._assumed.channel.labels
        tags.target_tags.required = True
        if labels is None:
            tags.estimator_type = "regressor"
            tags.regressor_tags = RegressorTags()
        else:
            tags.estimator_type = "classifier"
            tags.classifier_tags = ClassifierTags(multi_class=labels.size > 2)
        return tags

    def fit(self, X: ArrayLike, y: ArrayLike, *, teacher: Network | None = None) -> Self:
        """Fit to inputs of shape (n, d) and their labels. A `teacher` serves only `history_` and `mmse`."""
        model, options = self._assumed, self._checked_options()
        if y is None:
            raise ValueError("GampRie requires y to be passed, but the target y is None")
        classes = users_classes(model, y)
        data = Data(X, as_channels_labels(model, classes, y), teacher)
        data = admit(model, data, takes_any_label=self.model is None)
        outcome = learn(model, data, options)

        self._forget()
        self._data, self._predictor, self._variance = data, outcome.predictor, outcome.variance
        self._unit, self._history = outcome.unit, outcome.history
        self.b_, self.s_, self.S_, self.centre_ = _terms(model, outcome.predictor, data)
        self.variance_ = outcome.variance if outcome.variance >= 0 else np.nan
        self.denoiser_ = outcome.denoiser
        self.converged_ = outcome.failure is None
        self.n_iter_ = max(len(outcome.history) - 1, 0)
        self.n_features_in_ = data.d
        self.classes_ = classes
        if data.columns is not None and all(isinstance(name, str) for name in data.columns):
            self.feature_names_in_ = np.array(data.columns, dtype=object)
        if outcome.failure:
            advice = "Check that the model suits the data, or raise max_iter"
            warnings.warn(f"GAMP-RIE {outcome.failure}. {advice}", _checks.ConvergenceWarning, stacklevel=2)
        return self

    @property
    def _assumed(self) -> Model:
        return FREE if self.model is None else self.model

    @property
    def data(self) -> Data:
        """What it learnt from, in the channel's own labels."""
        check_is_fitted(self)
        return self._data

    @property
    def history_(self) -> "pd.DataFrame":
        """A row for each `iteration`, from 0.

        The columns are `variance` (as `variance_`), `loss` (a leave-one-out estimate of the test log-loss),
        `residual` (what `tol` bounds), `step` (1 - damping), the signal-to-noise ratios `q1_hat` and
        `q2_hat`, and the true error `mmse` if `fit` was given the teacher and the model's inputs. Ridge
        regression has a row for each penalty that it passed, with the held-out error on y as `variance`.
        """
        import pandas as pd

        check_is_fitted(self)
        return pd.DataFrame(self._history).rename_axis("iteration").reset_index()

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The most probable of `classes_`, or the mean of y if it is continuous."""
        check_is_fitted(self)
        if self.classes_ is not None:
            return self.classes_[np.argmax(self.predict_proba(X), axis=1)]
        channel = self._assumed.channel
        if channel.additive:
            return self.predict_latent(X) + self._unit * np.nan_to_num(added_noise(channel)[0])
        return super().predict(X)

    def predict_variance(self, X: ArrayLike) -> np.ndarray:
        """The variance of y at each row of X: the channel's noise, and the fit's own uncertainty."""
        channel = self._assumed.channel
        if channel.additive:
            return np.full_like(
                self.predict_latent(X), self._variance + self._unit**2 * added_noise(channel)[1]
            )
        return super().predict_variance(X)

    @available_if(lambda self: self._assumed.channel.labels is not None)
    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """The probability of each label by (119), with a column for each of `classes_`."""
        return super().predict_proba(X)

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The share of right labels, or R² if y is continuous."""
        from sklearn.metrics import accuracy_score, r2_score

        model, answers = self._assumed, self.predict(X)
        predicted = as_channels_labels(model, self.classes_, answers)
        labels = Data(X, as_channels_labels(model, self.classes_, y)).y
        if self.classes_ is not None:
            is_right = predicted == labels
            return float(accuracy_score(is_right, np.ones_like(is_right), sample_weight=sample_weight))
        if np.unique(labels).size < 2:
            raise ValueError("R^2 is undefined unless y takes at least two values")
        return float(r2_score(labels, predicted, sample_weight=sample_weight))

    def mmse(self, teacher: Network | None = None, *, X: ArrayLike | None = None) -> float:
        """The mean-square error of `predict_latent` against this teacher, or the one that `fit` was given.

        It is the mean over the rows of `X`. Without them it is the exact mean over the model's inputs, which
        is refused if the training inputs are not of that kind. A shift of the labels is allowed for.
        """
        return self._error(self._teacher() if teacher is None else teacher, X)


def _terms(
    model: Model, predictor: Quadratic | Standardised, data: Data
) -> tuple[float, Array, Array, Array]:
    """b, S_1 and S by the model's own μ1 and μ2, and the point from which x is measured."""
    sigma, root_d = model.activation, np.sqrt(data.d)
    if isinstance(predictor, Quadratic) and predictor.activation is sigma:
        return predictor.b, predictor.S1, predictor.S, np.zeros(data.d)
    centre = predictor.centre.astype(float) if isinstance(predictor, Standardised) else np.zeros(data.d)
    l, Q = predictor.coefficients()
    b = predictor.guesses(centre[None]).item() + Q.trace()
    return b, l * root_d / (sigma.mu1 or 1), Q * 2 * root_d / (sigma.mu2 or 1), centre
