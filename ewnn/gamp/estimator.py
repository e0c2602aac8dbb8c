"""GAMP-RIE as an estimator that scikit-learn can use. ewnn itself does not need scikit-learn."""

import dataclasses
import sys
import warnings
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ewnn import _checks
from ewnn.gamp import fitting
from ewnn.gamp.conventions import OnlyWithClasses, as_channels_labels, column_names, users_classes
from ewnn.gamp.quadratic import Quadratic, error_against
from ewnn.model import Data, Model, Network, check_model
from ewnn.model.data import Seed, check_data, generator, inputs
from ewnn.model.outputs import refuse_if_tails_decide

if TYPE_CHECKING:
    import pandas as pd
    from sklearn.utils import Tags

_PARAMETERS = ("model", "linear", "tol", "max_iter", "damping", "seed")
_MODEL_PARAMETERS = tuple(f"model__{field.name}" for field in dataclasses.fields(Model))


class GampRie:
    """Learn the teacher's constant, linear and quadratic terms by message passing (App. G).

    For large d its test error is that of the universal phase. The inputs must be close to standard normal,
    and the labels on the model's scale; `fit` warns if they are not.

    Parameters
    ----------
    model : Model
        What the data are taken to come from. Its prior is not used.
    linear : {"joint", "monte_carlo"}
        Estimate the linear term along with the quadratic one, or first and by sampling, as the paper's
        Algorithm 1 does. That needs an additive channel.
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
        The estimate of λ's mean.
    s_ : ndarray of shape (d,)
        The estimate of S_1 = Wᵀv/√k.
    S_ : ndarray of shape (d, d)
        The estimate of S = Wᵀ diag(v) W/√(kd).
    variance_ : float
        The posterior variance of λ at a new input, which is the fit's own estimate of its error. It
        includes the error of `b_`.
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
        model: Model,
        *,
        linear: str = "joint",
        tol: float = 1e-3,
        max_iter: int = 500,
        damping: float = 0.3,
        seed: Seed = None,
    ) -> None:
        # Stored as they were given, which scikit-learn's `clone` insists on.
        self.model = model
        self.linear = linear
        self.tol = tol
        self.max_iter = max_iter
        self.damping = damping
        self.seed = seed
        self._checked_options()

    def _checked_options(self) -> dict[str, Any]:
        check_model(self.model)
        _checks.number("gamma", self.model.gamma, low=0.01, high=100)
        generator(self.seed)  # refuses a bad one
        linear = _checks.choice("linear", self.linear, ["joint", "monte_carlo"])
        if linear == "monte_carlo" and not self.model.channel.additive:
            raise ValueError(
                f"linear='monte_carlo' subtracts the linear term from y, which the {self.model.channel.name} "
                "channel does not allow, as it is not additive; use linear='joint'"
            )
        return {
            "linear": linear,
            "tol": _checks.number("tol", self.tol, low=0, high=1),
            "max_iter": _checks.integer("max_iter", self.max_iter, low=1),
            "damping": _checks.number("damping", self.damping, low=0, high=0.95),
            "seed": self.seed,
        }

    def __repr__(self) -> str:
        return f"GampRie({', '.join(f'{key}={value!r}' for key, value in self.get_params().items())})"

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The constructor's arguments."""
        return {key: getattr(self, key) for key in _PARAMETERS}

    def set_params(self, **changes: Any) -> Self:
        """Change arguments of the constructor, or the model's as in ``model__gamma``. Forget any fit."""
        params, of_model = self.get_params(), {}
        for key, value in changes.items():
            key = _checks.choice("parameter", key, _PARAMETERS + _MODEL_PARAMETERS)
            if key in _PARAMETERS:
                params[key] = value
            else:
                of_model[key.removeprefix("model__")] = value
        if of_model:
            check_model(params["model"])
            params["model"] = params["model"].replace(**of_model)
        fresh = GampRie(**params)  # a refusal leaves this one as it was
        for name in [
            name for name in vars(self) if name.endswith("_") or name in ("_history", "_excess_noise")
        ]:
            delattr(self, name)
        vars(self).update(vars(fresh))
        return self

    def __sklearn_tags__(self) -> "Tags":
        from sklearn.utils import ClassifierTags, RegressorTags, Tags, TargetTags

        # On data that are not from the model, as in scikit-learn's own checks, the score can be poor.
        if self.model.channel.labels is None:
            return Tags("regressor", TargetTags(required=True), regressor_tags=RegressorTags(poor_score=True))
        tags = ClassifierTags(poor_score=True, multi_class=self.model.channel.labels.size > 2)
        return Tags("classifier", TargetTags(required=True), classifier_tags=tags)

    def fit(self, X: ArrayLike, y: ArrayLike, *, teacher: Network | None = None) -> Self:
        """Fit to inputs of shape (n, d) and their labels. A `teacher` only adds its errors to `history_`."""
        options = self._checked_options()
        if y is None:
            raise ValueError("GampRie requires y to be passed, but the target y is None")
        classes = users_classes(self.model, y)
        data = Data(X, as_channels_labels(self.model, classes, y), teacher)
        check_data(self.model, data)
        _checks.require_memory(
            12 * 8 * data.d**2, f"GAMP-RIE with d = {data.d:,}", remedy="use fewer columns"
        )
        with np.errstate(all="ignore"):  # wild data may overflow; the loss then rejects the iterate
            kept, history, failure = fitting.fit(self.model, data, **options)

        _, self.b_, self.s_, self.S_ = kept.predictor
        self.variance_ = kept.variance
        self.converged_ = failure is None
        self.n_iter_ = max(len(history) - 1, 0)
        self.n_features_in_ = data.d
        self.classes_ = classes
        self._history = history
        self._excess_noise = fitting.excess_noise(self.model, kept, data.n)
        vars(self).pop("feature_names_in_", None)
        if (names := column_names(X)) is not None:
            self.feature_names_in_ = names
        if failure:
            advice = "Check that the model suits the data, or raise max_iter"
            warnings.warn(f"GAMP-RIE {failure}. {advice}", _checks.ConvergenceWarning, stacklevel=2)
        return self

    def _predictor(self) -> Quadratic:
        if not hasattr(self, "S_"):
            # scikit-learn's own error is a ValueError too.
            error = getattr(sys.modules.get("sklearn.exceptions"), "NotFittedError", ValueError)
            raise error("this GampRie is not fitted yet; call fit(X, y) first")
        return Quadratic(self.model.activation, self.b_, self.s_, self.S_)

    @property
    def history_(self) -> "pd.DataFrame":
        """A row for each `iteration`, from 0.

        The columns are `variance` (as `variance_`), `loss` (a leave-one-out estimate of the test log-loss),
        `residual` (what `tol` bounds), `step` (1 - damping), the signal-to-noise ratios `q1_hat` and
        `q2_hat`, and the true error `mmse` if `fit` was given the teacher.
        """
        import pandas as pd

        if not hasattr(self, "_history"):
            raise AttributeError("this GampRie is not fitted yet; call fit(X, y) first")
        return pd.DataFrame(self._history).rename_axis("iteration").reset_index()

    def predict_latent(self, X: ArrayLike) -> np.ndarray:
        """The posterior mean of λ at each row of X, (120)."""
        predictor = self._predictor()
        names, known = column_names(X), getattr(self, "feature_names_in_", None)
        if names is not None and known is not None and list(names) != list(known):
            raise ValueError(
                f"X must have the columns that fit was given, in order: {_checks.shown(list(known))}"
            )
        return predictor(inputs(X, d=self.n_features_in_, reader="GampRie"), np.float64)

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The most probable label, or the mean of y if it is continuous."""
        lam = self.predict_latent(X)
        if self.classes_ is None:
            return self.model.channel.predict(lam, self.variance_)
        return self.classes_[np.argmax(self._probabilities(lam), axis=1)]

    def predict_variance(self, X: ArrayLike) -> np.ndarray:
        """The predictive variance of y, in the channel's own labels.

        It includes the channel's noise, and any more that the fit has clearly seen in the labels.
        """
        return self.model.channel.moments(self.predict_latent(X), self.variance_)[1] + self._excess_noise

    @OnlyWithClasses
    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """The probability of each label by (119), with a column for each of `classes_`."""
        return self._probabilities(self.predict_latent(X))

    def _probabilities(self, lam: np.ndarray) -> np.ndarray:
        channel = self.model.channel
        return np.column_stack([channel.evidence(label, lam, self.variance_) for label in channel.classes()])

    def score(self, X: ArrayLike, y: ArrayLike) -> float:
        """The share of right labels, or R² if y is continuous."""
        predicted = self.predict(X)
        data = Data(X, as_channels_labels(self.model, self.classes_, y))
        if self.classes_ is not None:
            return float(np.mean(as_channels_labels(self.model, self.classes_, predicted) == data.y))
        if np.unique(data.y).size < 2:
            raise ValueError("R^2 is undefined unless y takes at least two values")
        return float(1 - np.mean((predicted - data.y) ** 2) / data.y.var())

    def mmse(self, teacher: Network) -> float:
        """The exact mean-square error on λ over standard normal inputs, with no test set."""
        predictor, d = self._predictor(), self.n_features_in_
        if not isinstance(teacher, Network) or teacher.W.shape[1] != d:
            raise ValueError(f"teacher must be a Network with d = {d}, not {_checks.shown(teacher)}")
        error = error_against(teacher)(predictor)
        refuse_if_tails_decide(
            error, lambda X: teacher(X) - predictor(X, np.float64), teacher, self.model.inputs
        )
        return error
