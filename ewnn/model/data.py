"""A network of finite size, and data drawn from one."""

import dataclasses
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ewnn import _checks
from ewnn.model.activation import Activation
from ewnn.model.model import Model, check_model

Seed = int | np.random.SeedSequence | np.random.Generator | None
_BLOCK = 2**18  # entries handled at a time, so that no temporary is as large as X


def generator(seed: Seed) -> np.random.Generator:
    """The random generator that a user's seed stands for."""
    if seed is not None and not isinstance(seed, np.random.SeedSequence | np.random.Generator):
        seed = _checks.integer("seed", seed)
    return np.random.default_rng(seed)


def _numbers(name: str, values: ArrayLike) -> np.ndarray:
    try:
        values = np.asarray(values)
        if values.dtype.kind not in "biufO":
            raise TypeError(f"it holds {values.dtype.name}")
        values = values if values.dtype in (np.float32, np.float64) else values.astype(float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be a rectangular array of real numbers: {error}") from None
    if values.size and not (np.isfinite(values.min()) and np.isfinite(values.max())):
        where = np.argwhere(~np.isfinite(values))[0].tolist()
        cause = "NaN" if np.isnan(values[tuple(where)]) else "an infinite value"
        raise ValueError(f"{name} holds {cause} at index {where}")
    return values


def inputs(X: ArrayLike, *, d: int | None = None) -> np.ndarray:
    """X as a finite float array with a row for each sample. It is copied only if it has to be."""
    X = _numbers("X", X)
    if X.ndim != 2 or X.shape[1] == 0:
        raise ValueError(f"X must have shape (n, d), with a row for each sample, not {X.shape}")
    if d is not None and X.shape[1] != d:
        hint = "; is it transposed?" if len(X) == d else ""
        raise ValueError(f"X must have d = {d} columns, but has shape {X.shape}{hint}")
    return X


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Network:
    """Inner weights W of shape (k, d) and read-outs v of shape (k,). Calling it on X gives λ of (1)."""

    W: np.ndarray
    v: np.ndarray
    activation: Any

    def __post_init__(self) -> None:
        W, v = _checks.array("W", self.W), _checks.array("v", self.v)
        if W.ndim != 2 or v.shape != W.shape[:1] or not W.size:
            raise ValueError(f"W must have shape (k, d) and v shape (k,), not {W.shape} and {v.shape}")
        vars(self).update(W=W, v=v, activation=Activation.named(self.activation))

    def __repr__(self) -> str:
        return f"<Network: {self.activation.name}, k={self.W.shape[0]}, d={self.W.shape[1]}>"

    def __call__(self, X: ArrayLike) -> np.ndarray:
        k, d = self.W.shape
        X = inputs(X, d=d)
        lam, rows, scaled = np.empty(len(X)), _BLOCK // max(k, d) + 1, self.W.T / np.sqrt(d)
        for start in range(0, len(X), rows):
            lam[start : start + rows] = self.activation(X[start : start + rows] @ scaled) @ self.v
        return lam / np.sqrt(k)


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Data:
    """Inputs X of shape (n, d), their labels y, and the teacher if it is known.

    X may be a list, an array or a DataFrame, and y may be a column. Neither is changed.
    """

    X: np.ndarray
    y: np.ndarray
    teacher: Network | None = None

    def __post_init__(self) -> None:
        X, y = inputs(self.X), _numbers("y", self.y)
        if y.shape not in ((len(X),), (len(X), 1)):
            hint = "; is one of them transposed?" if y.size in X.shape else ""
            raise ValueError(
                f"y needs one label for each row of X, but X is {X.shape} and y is {y.shape}{hint}"
            )
        if self.teacher is not None and self.teacher.W.shape[1] != X.shape[1]:
            raise ValueError(f"the teacher has d = {self.teacher.W.shape[1]}, but X has shape {X.shape}")
        vars(self).update(X=X, y=y.astype(float).ravel())

    def __repr__(self) -> str:
        return f"<Data: n={self.n}, d={self.d}, teacher={self.teacher}>"

    @property
    def n(self) -> int:
        """The number of samples."""
        return self.X.shape[0]

    @property
    def d(self) -> int:
        """The input dimension."""
        return self.X.shape[1]


def generate(model: Model, d: int, alpha: float, *, seed: Seed = None) -> Data:
    """Draw a teacher from the model's laws, and n = round(α d²) samples from it, (1).

    X is float32. With one seed and d, a larger α keeps the teacher and extends the same inputs.
    """
    check_model(model)
    k, n = model.sizes(d, alpha)
    d = int(d)
    _checks.require_memory(4 * n * d + 24 * n + 24 * k * d, f"a data set with n = {n:,} and d = {d}")
    rng = generator(seed)
    teacher = Network(model.prior.sample(rng, (k, d)), model.readout.sample(rng, k), model.activation)
    X = rng.standard_normal((n, d), dtype=np.float32)
    return Data(X, model.channel.sample(rng, teacher(X)), teacher)
