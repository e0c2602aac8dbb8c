"""A network of finite size, and data drawn from one."""

import dataclasses
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from ewnn import _checks
from ewnn._numerics.quadrature import Function
from ewnn.model.activation import Activation, ActivationLike
from ewnn.model.inputs import Covariance
from ewnn.model.model import Model, check_model

Seed = int | np.random.SeedSequence | np.random.Generator | None
_BLOCK = 2**18  # entries handled at a time, so that no temporary is as large as X


def generator(seed: Seed, stream: int | None = None) -> np.random.Generator:
    """The random generator that a user's seed stands for.

    Each learner has its own `stream`, so that the seed of the data does not draw the teacher again.
    A Generator is used as it is, and moves on.
    """
    if isinstance(seed, np.random.Generator):
        return seed
    if not isinstance(seed, np.random.SeedSequence):
        seed = np.random.SeedSequence(None if seed is None else _checks.integer("seed", seed))
    key = seed.spawn_key if stream is None else (*seed.spawn_key, stream)
    return np.random.default_rng(
        np.random.SeedSequence(seed.entropy, spawn_key=key, pool_size=seed.pool_size)
    )


def _numbers(name: str, values: ArrayLike) -> np.ndarray:
    if hasattr(values, "toarray"):
        raise ValueError(f"{name} is sparse, which is not supported; pass {name}.toarray()")
    try:
        values = np.asarray(values)
        if values.dtype.kind not in "biufO":
            raise TypeError(
                "Complex data not supported" if np.iscomplexobj(values) else f"it holds {values.dtype.name}"
            )
        values = values if values.dtype in (np.float32, np.float64) else values.astype(float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be a rectangular array of real numbers: {error}") from None
    if values.size and not (np.isfinite(values.min()) and np.isfinite(values.max())):
        where = np.argwhere(~np.isfinite(values))[0].tolist()
        cause = "NaN" if np.isnan(values[tuple(where)]) else "an infinite value"
        raise ValueError(f"{name} holds {cause} at index {where}")
    return values


def inputs(X: ArrayLike, *, d: int | None = None, reader: str = "the network") -> np.ndarray:
    """X as a finite float array with a row for each sample. It is copied only if it has to be.

    The messages have the wording that users of scikit-learn know.
    """
    X = _numbers("X", X)
    if X.ndim != 2:
        raise ValueError(
            f"X must have shape (n, d), not {X.shape}. Reshape your data to a row for each sample"
        )
    if X.shape[1] == 0:
        raise ValueError(f"X has 0 feature(s) (shape={X.shape}) while a minimum of 1 is required.")
    if d is not None and X.shape[1] != d:
        hint = "; is it transposed?" if len(X) == d else ""
        raise ValueError(
            f"X has {X.shape[1]} features, but {reader} is expecting {d} features as input{hint}"
        )
    return X


def column_names(X: object) -> list | None:
    """Those of a DataFrame."""
    return list(X.columns) if hasattr(X, "columns") else None


def hidden_layer(sigma: Function, W: np.ndarray, X: np.ndarray) -> np.ndarray:
    """σ(W x/√d) as (input, unit), in the precision of X."""
    d = W.shape[1]
    return sigma(X @ (W.T / np.sqrt(d)).astype(X.dtype))


def forward(sigma: Function, W: np.ndarray, v: np.ndarray, X: np.ndarray, dtype: type = float) -> np.ndarray:
    """λ = v·σ(W x/√d)/√k of (1), for each row of X."""
    k, d = W.shape
    lam: np.ndarray = np.empty(len(X), dtype)
    size = _BLOCK // max(k, d) + 1
    for start in range(0, len(X), size):
        rows = slice(start, start + size)
        lam[rows] = hidden_layer(sigma, W, np.ascontiguousarray(X[rows], dtype)) @ v.astype(dtype)
    return lam / k**0.5


@dataclasses.dataclass(frozen=True, eq=False, repr=False, init=False)
class Network:
    """Inner weights W of shape (k, d) and read-outs v of shape (k,). Calling it on X gives λ of (1)."""

    W: np.ndarray
    v: np.ndarray
    activation: Activation

    def __init__(self, W: ArrayLike, v: ArrayLike, activation: ActivationLike) -> None:
        W = _checks.array("W", W)
        v = _checks.array("v", v)
        if W.ndim != 2 or v.shape != W.shape[:1] or not W.size:
            raise ValueError(f"W must have shape (k, d) and v shape (k,), not {W.shape} and {v.shape}")
        vars(self).update(W=W, v=v, activation=Activation.named(activation))

    def __repr__(self) -> str:
        return f"<Network: {self.activation.name}, k={self.W.shape[0]}, d={self.W.shape[1]}>"

    def __call__(self, X: ArrayLike) -> np.ndarray:
        return forward(self.activation, self.W, self.v, inputs(X, d=self.W.shape[1]))


@dataclasses.dataclass(frozen=True, eq=False, repr=False, init=False)
class Data:
    """Inputs X of shape (n, d), their labels y, and the teacher if it is known.

    X may be a list, an array or a DataFrame, and y may be a column. Neither is changed. A DataFrame's
    `columns` are remembered, and a student that learnt from them predicts only from the same.
    """

    X: np.ndarray
    y: np.ndarray
    teacher: Network | None = None

    def __init__(self, X: ArrayLike, y: ArrayLike, teacher: Network | None = None) -> None:
        columns, X = column_names(X), inputs(X)
        y = _numbers("y", y)
        if y.shape not in ((len(X),), (len(X), 1)):
            hint = "; is one of them transposed?" if y.size in X.shape else ""
            raise ValueError(
                f"y needs one label for each row of X, but X is {X.shape} and y is {y.shape}{hint}"
            )
        if not isinstance(teacher, Network | None):
            raise ValueError(f"teacher must be a Network, not {_checks.shown(teacher)}")
        if teacher is not None and teacher.W.shape[1] != X.shape[1]:
            raise ValueError(f"the teacher has d = {teacher.W.shape[1]}, but X has shape {X.shape}")
        vars(self).update(X=X, y=y.astype(float).ravel(), teacher=teacher, _columns=columns)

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

    @property
    def columns(self) -> list | None:
        """The names of the columns, if X was a DataFrame."""
        return vars(self).get("_columns")

    @property
    def covariance(self) -> Covariance | None:
        """That of the inputs' law, if `generate` drew them."""
        return vars(self).get("_covariance")

    @cached_property
    def originals(self) -> np.ndarray:
        """For each row, the first row that has the same input."""
        hashes = np.fromiter((hash(x.tobytes()) for x in self.X), np.int64, self.n)
        _, first, which = np.unique(hashes, return_index=True, return_inverse=True)
        return first[which]

    @property
    def distinct(self) -> np.ndarray:
        """The rows whose input has not come before."""
        return np.flatnonzero(self.originals == np.arange(self.n))

    def take(self, rows: np.ndarray) -> "Data":
        """Some of the samples."""
        part = Data(self.X[rows], self.y[rows], self.teacher)
        vars(part).update(_columns=self.columns, _covariance=self.covariance)
        return part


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
    X = model.covariance.sample(rng, n, d)
    data = Data(X, model.channel.sample(rng, teacher(X)), teacher)
    vars(data).update(_covariance=model.covariance)
    return data
