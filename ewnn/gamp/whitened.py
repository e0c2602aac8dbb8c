"""The training inputs in a frame, and the two products with them that every iteration needs."""

import copy

import numpy as np

from ewnn.gamp.frame import Frame, Standardised
from ewnn.gamp.quadratic import UNIT, Quadratic, blocks, weighted_sums

Array = np.ndarray

_FLOAT32_CONDITION = 1e3
_SMALL = 2**19  # bytes that are not worth saving


class Rows:
    """Some rows of X, standardised if there is a frame. A slice of them is made only when it is asked for."""

    def __init__(self, X: Array, rows: Array | None, frame: Frame | None, dtype: type) -> None:
        self.X, self.rows = X, rows
        self.shape = (len(X) if rows is None else rows.size, X.shape[1])
        exact = np.result_type(X, dtype)
        self.scaling = None if frame is None else (frame.centre.astype(exact), frame.size.astype(exact))

    def __getitem__(self, part: slice) -> Array:
        x = self.X[part if self.rows is None else self.rows[part]]
        if self.scaling is None:
            return x
        centre, size = self.scaling
        return (x - centre) / size


class Whitened:
    """X as n whitened inputs z of dimension d. Without a frame it is white already.

    All the z would take as much memory as X. Unless that is little, we transform the matrices instead.
    """

    def __init__(self, X: Array, frame: Frame | None = None) -> None:
        self.X = X
        self.frame = self._implicit = frame
        if frame is not None and 4 * len(X) * frame.c.size <= max(X.nbytes / 2, 8 * frame.T.size, _SMALL):
            Z = np.empty((len(X), frame.c.size), np.float32)
            for rows, x in blocks(X, float):
                Z[rows] = frame.whiten(x)
            X, self._implicit = Z, None
        is_delicate = self._implicit is not None and self._implicit.condition > _FLOAT32_CONDITION
        self._dtype = np.float64 if is_delicate else np.float32
        self._u = Rows(X, None, self._implicit, self._dtype)
        self.n, self.d = len(X), X.shape[1] if frame is None else frame.c.size
        self.c = np.ones(self.d) if frame is None else frame.c

    def take(self, rows: Array) -> "Whitened":
        """Some of the original rows."""
        part = copy.copy(self)
        part._u, part.n = Rows(self._u.X, rows, self._implicit, self._dtype), rows.size
        return part

    def of_u(self, q: Quadratic) -> Quadratic:
        """A function of z, as one of the standardised inputs u."""
        return q if self.frame is None else self.frame.of_u(q)

    def of_x(self, q: Quadratic) -> Quadratic | Standardised:
        """A function of u, as one of x."""
        return q if self.frame is None else Standardised(self.frame.centre, self.frame.size, q)

    def outputs(self, q: Quadratic) -> Array:
        """q(z) for each row."""
        return (q if self._implicit is None else self._implicit.of_u(q))(self._u, self._dtype)

    def sums(self, kappa: Array, *, second: bool = True) -> tuple[Array, Array]:
        """Σ κ z and Σ κ M, where M = (z zᵀ - I)/√d. The latter is left at 0 unless `second`."""
        sum_u, sum_M = weighted_sums(self._u, kappa, second=second, dtype=self._dtype)
        if self._implicit is None:
            return sum_u, sum_M
        T, total = self._implicit.T, kappa.sum()
        if not second:
            return sum_u @ T, np.zeros((self.d, self.d))
        sum_uu = np.sqrt(len(T)) * sum_M + total * np.eye(len(T))
        return sum_u @ T, (T.T @ sum_uu @ T - total * np.eye(self.d)) / np.sqrt(self.d)

    def pass_for_normal(self) -> bool:
        """Whether they are like normal inputs in the two ways that the Onsager term takes for granted."""
        n, d = self.n, self.d
        # All samples have about the same leverage, which goes as |z|⁴.
        excess = self.outputs(Quadratic.of_coefficients(0.0, np.zeros(d), np.eye(d)))  # |z|² - d
        usual_variance = 2 * d * (1 + 5 * np.sqrt((2 + 12 / d) / n))
        if np.mean(excess**2) > usual_variance + 0.03 * d * d or excess.max() > d + 6 * np.sqrt(2 * d) + 20:
            return False

        # The features are uncorrelated. Then pooling a random quadratic's outputs gives it back, with noise.
        S = np.random.default_rng(0).standard_normal((d, d))
        S = (S + S.T) / np.linalg.norm(S + S.T) * np.sqrt(d)
        sum_z, sum_M = self.sums(self.outputs(Quadratic(UNIT, 0.0, np.zeros(d), S)))
        strayed = 2 * np.sum((sum_z / n) ** 2) + np.sum((np.sqrt(d) * sum_M / n - S / np.sqrt(d)) ** 2)
        return bool(strayed < 1.2 * (d + 6) ** 2 / (2 * n) + 0.1)
