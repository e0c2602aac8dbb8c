"""GAMP-RIE as an estimator, with scikit-learn's conventions."""

import warnings
from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ewnn import _checks
from ewnn.gamp.iteration import Iterate, added_noise, iterates, log_loss
from ewnn.gamp.quadratic import Quadratic, error_against, weighted_sums
from ewnn.model import Data, Model, Network, check_model
from ewnn.model.data import Seed, generator, inputs

if TYPE_CHECKING:
    import pandas as pd

_DRAWS = 1000  # of the linear term's posterior; their noise adds 0.1% to its error


def _second_moments(X: np.ndarray) -> np.ndarray:
    """X^T X, with a warning if it is far from n times the identity or the columns are not centred."""
    n, d = X.shape
    total, excess = weighted_sums(X, np.ones(n))
    offset, distortion = np.mean((total / n) ** 2), np.sum((excess / n) ** 2) / d
    chance = 1 + 30 / d  # sampling alone gives 1/n and (d + 1)/n on average
    if not (offset < 0.02 + 2 * chance / n and distortion < 0.05 + 3 * chance * (d + 1) / n):
        warnings.warn(
            "X is not standardised: GAMP-RIE assumes uncorrelated columns of mean 0 and variance 1, but "
            f"their means have size {np.sqrt(offset):.2g}, and a row of X^T X/n is off the identity's by "
            f"{np.sqrt(distortion):.2g}. Centre and whiten X first",
            stacklevel=3,
        )
    return excess + n * np.eye(d)


def _mean_alone(model: Model, data: Data) -> Iterate:
    """The predictor that ignores X."""
    bias, noise = added_noise(model.channel)
    b = float(data.y.mean() - bias) if model.channel.additive else 0.0
    variance = max(model.r_K, data.y.var() - noise)
    predictor = Quadratic(model.activation, b, np.zeros(data.d), np.zeros((data.d, data.d)))
    return Iterate(predictor, variance, log_loss(model.channel, data.y, np.full(data.n, b), variance))


def _sample_linear_term(model: Model, data: Data, gram: np.ndarray, seed: Seed) -> tuple[np.ndarray, float]:
    """The mean of draws of s from the posterior of the linear model (116), and their variance."""
    sigma, d = model.activation, data.d
    noise = float(model.channel.moments(0.0, sigma.nu - sigma.mu0**2 - sigma.mu1**2)[1])
    noise = max(noise, 1e-5 * model.r_K)  # float32 sums resolve no less
    spectrum, axes = np.linalg.eigh(gram)
    precision = 1 + sigma.mu1**2 * np.maximum(spectrum, 0) / (d * noise)
    field = sigma.mu1 * weighted_sums(data.X, data.y - data.y.mean(), second=False)[0] / (np.sqrt(d) * noise)
    draws = (field @ axes + np.sqrt(precision) * generator(seed).standard_normal((_DRAWS, d))) / precision
    return axes @ draws.mean(axis=0), float(draws.var(axis=0).mean())


class GampRie:
    """Learn the teacher's constant, linear and quadratic terms by message passing (App. G).

    For large d its test error is that of the universal phase. The inputs must be close to standard normal.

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
        The estimate of lambda's mean.
    s_ : ndarray of shape (d,)
        The estimate of W^T v/sqrt(k).
    S_ : ndarray of shape (d, d)
        The estimate of W^T diag(v) W/sqrt(kd).
    variance_ : float
        The posterior variance of lambda at a new input, which is the fit's own estimate of its error.
    converged_ : bool
        Whether the iteration met `tol`. If not, `fit` has warned.
    n_iter_ : int
        The number of iterations.
    n_features_in_ : int
        The input dimension d.
    classes_ : ndarray or None
        The channel's labels, if they are finitely many.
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
        check_model(model)
        _checks.number("gamma", model.gamma, low=0.01, high=100)
        generator(seed)  # refuses a bad one now
        self.model, self.seed = model, seed
        self.linear = _checks.choice("linear", linear, ["joint", "monte_carlo"])
        self.tol = _checks.number("tol", tol, low=0, high=1)
        self.max_iter = _checks.integer("max_iter", max_iter, low=1)
        self.damping = _checks.number("damping", damping, low=0, high=0.95)
        if self.linear == "monte_carlo" and not model.channel.additive:
            raise ValueError(
                f"linear='monte_carlo' subtracts the linear term from y, which the {model.channel.name} "
                "channel does not allow, as it is not additive; use linear='joint'"
            )

    def __repr__(self) -> str:
        return f"GampRie({', '.join(f'{key}={value!r}' for key, value in self.get_params().items())})"

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The constructor's arguments."""
        return {key: getattr(self, key) for key in ("model", "linear", "tol", "max_iter", "damping", "seed")}

    def set_params(self, **changes: Any) -> Self:
        """Change some of the constructor's arguments, and forget any fit."""
        params = self.get_params()
        params |= {_checks.choice("parameter", key, params): value for key, value in changes.items()}
        self.__dict__ = vars(GampRie(**params))
        return self

    def fit(self, X: ArrayLike, y: ArrayLike, *, teacher: Network | None = None) -> Self:
        """Fit to inputs of shape (n, d) and their labels. A `teacher` only adds its errors to `history_`."""
        if not isinstance(teacher, Network | None):
            raise ValueError(f"teacher must be a Network, not {teacher!r}")
        data, model = Data(X, y, teacher), self.model  # type: ignore[arg-type]
        if data.n == 0:
            raise ValueError(f"X must have at least one row, but has shape {data.X.shape}")
        model.channel.check_labels(data.y)
        error = None if teacher is None else error_against(teacher)
        with np.errstate(all="ignore"):  # wild data may overflow; the loss then rejects the iterate
            fallback, gram = _mean_alone(model, data), _second_moments(data.X)
            if self.linear == "joint":
                sequence = iterates(model, data.X, data.y, damping=self.damping)
            else:
                sequence = self._algorithm_1(data, gram, fallback.predictor.b)
            history, best, converged = [], fallback, False
            for iterate in islice(sequence, self.max_iter + 1):
                history.append(iterate._asdict() | ({"mmse": error(iterate.predictor)} if error else {}))
                del history[-1]["predictor"]
                converged = iterate.residual <= self.tol
                # A fixed point is kept unless the mean beats it by more than the noise of the losses.
                if iterate.loss <= (fallback.loss + 2 / np.sqrt(data.n) if converged else best.loss):
                    best = iterate
                if converged:
                    break
        self.converged_, self.n_iter_ = converged and best is iterate, max(len(history) - 1, 0)
        self.n_features_in_, self.classes_, self._history = data.d, model.channel.labels, history
        (_, self.b_, self.s_, self.S_), self.variance_ = best.predictor, best.variance
        if not self.converged_:
            warnings.warn(
                f"GAMP-RIE did not converge in {self.n_iter_} iterations to a good fit, and keeps "
                + ("the mean, which no iterate beat" if best is fallback else "its best iterate")
                + ". Check that the model suits the data, or raise max_iter",
                _checks.ConvergenceWarning,
                stacklevel=2,
            )
        return self

    def _algorithm_1(self, data: Data, gram: np.ndarray, b: float) -> Iterator[Iterate]:
        """Subtract the mean and a sampled linear term, and learn S from what is left."""
        sigma = self.model.activation
        s, m1 = _sample_linear_term(self.model, data, gram, self.seed)
        rest = data.y - Quadratic(sigma, b, s, np.zeros_like(gram))(data.X)
        for iterate in iterates(self.model, data.X, rest, damping=self.damping, quadratic_only=True):
            predictor = iterate.predictor._replace(b=b, s=s)
            yield iterate._replace(predictor=predictor, variance=iterate.variance + sigma.mu1**2 * m1)

    def _fitted(self) -> Quadratic:
        if not hasattr(self, "S_"):
            raise ValueError("this GampRie is not fitted yet; call fit(X, y) first")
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
        """The posterior mean of lambda at each row of X, (120)."""
        predictor, X = self._fitted(), inputs(X, d=self._fitted().s.size)
        return predictor(X, np.float64)

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The most probable label, or the mean of y if it is continuous."""
        return self.model.channel.predict(self.predict_latent(X), self.variance_)

    def predict_variance(self, X: ArrayLike) -> np.ndarray:
        """The predictive variance of y, the channel's noise included."""
        return self.model.channel.moments(self.predict_latent(X), self.variance_)[1]

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """The probability of each label by (119), with a column for each of `classes_`."""
        lam, channel = self.predict_latent(X), self.model.channel
        if channel.labels is None:
            raise ValueError(f"the {channel.name} channel has no classes; use predict and predict_variance")
        return np.column_stack([channel.evidence(label, lam, self.variance_) for label in channel.labels])

    def score(self, X: ArrayLike, y: ArrayLike) -> float:
        """The share of right labels, or R^2 if y is continuous."""
        data = Data(X, y)  # type: ignore[arg-type]
        self.model.channel.check_labels(data.y)
        mistakes = self.predict(data.X) - data.y
        if self.classes_ is not None:
            return float(np.mean(mistakes == 0))
        if np.unique(data.y).size < 2:
            raise ValueError("R^2 is undefined unless y takes at least two values")
        return float(1 - np.mean(mistakes**2) / data.y.var())

    def mmse(self, teacher: Network) -> float:
        """The exact mean-square error on lambda over standard normal inputs, with no test set."""
        predictor = self._fitted()
        if not isinstance(teacher, Network) or teacher.W.shape[1] != self.n_features_in_:
            raise ValueError(f"teacher must be a Network with d = {self.n_features_in_}, not {teacher!r}")
        return error_against(teacher)(predictor)
