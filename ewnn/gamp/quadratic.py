"""Quadratic functions of the inputs, (112)-(115), without ever forming the n matrices M = (x xᵀ - I)/√d."""

from collections.abc import Callable, Iterator
from typing import NamedTuple, Protocol

import numpy as np

from ewnn.model import Activation, Network
from ewnn.model.inputs import WHITE, Covariance
from ewnn.model.outputs import amplitudes, covariance

UNIT = Activation.from_hermite([0, 1, 1])  # μ1 = μ2 = 1, for a predictor that no model scales


class Sliceable(Protocol):
    """Inputs as the rows of an array, or of something that makes them on demand."""

    @property
    def shape(self) -> tuple[int, ...]: ...
    def __getitem__(self, rows: slice, /) -> np.ndarray: ...


def blocks(X: Sliceable, dtype: type) -> Iterator[tuple[slice, np.ndarray]]:
    """A few rows at a time, so that the temporaries stay in the cache and X is never copied whole."""
    n, d = X.shape
    size = max(min(1024, n // 8), 64, 2**14 // d)
    for start in range(0, n, size):
        rows = slice(start, start + size)
        yield rows, np.ascontiguousarray(X[rows], dtype=dtype)


def weighted_sums(
    X: Sliceable, kappa: np.ndarray, *, second: bool = True, dtype: type = np.float32
) -> tuple[np.ndarray, np.ndarray]:
    """The sums over the samples of κ x and of κ M. The latter is left at 0 unless `second`."""
    d = X.shape[1]
    sum_kappa_x = np.zeros(d)
    sum_kappa_xx = np.zeros((d, d))
    for rows, block in blocks(X, dtype):
        weights: np.ndarray = kappa[rows].astype(dtype)
        sum_kappa_x += weights @ block
        if second:
            # As a difference of two squares Bᵀ B, each of which costs half of a general product.
            by_sign = np.argsort(weights > 0, kind="stable")
            scaled = block.take(by_sign, axis=0)
            scaled *= np.sqrt(np.abs(weights[by_sign]))[:, None]
            negative, positive = np.split(scaled, [np.count_nonzero(weights <= 0)])
            sum_kappa_xx += positive.T @ positive - negative.T @ negative
    if second:
        sum_kappa_xx -= kappa.sum() * np.eye(d)
    return sum_kappa_x, sum_kappa_xx / np.sqrt(d)


class Quadratic(NamedTuple):
    """The predictor b + μ1 S_1·x/√d + (μ2/2) Tr M S of (120)."""

    activation: Activation
    b: float
    S1: np.ndarray
    S: np.ndarray

    @staticmethod
    def of_coefficients(b: float, l: np.ndarray, Q: np.ndarray) -> "Quadratic":
        """The inverse of `coefficients`."""
        root_d = np.sqrt(l.size)
        return Quadratic(UNIT, b, root_d * l, 2 * root_d * Q)

    @staticmethod
    def blend(members: "list[Quadratic]", weights: np.ndarray) -> "Quadratic":
        """Their weighted sum."""
        terms = zip(*((member.b, *member.coefficients()) for member in members), strict=True)
        b, l, Q = (np.tensordot(weights, term, axes=1) for term in terms)
        return Quadratic.of_coefficients(float(b), l, Q)

    def coefficients(self) -> tuple[np.ndarray, np.ndarray]:
        """The vector l and the matrix Q that write it as b + l·x + xᵀ Q x - Tr Q."""
        root_d = np.sqrt(self.S1.size)
        return self.activation.mu1 / root_d * self.S1, self.activation.mu2 / (2 * root_d) * self.S

    def __call__(self, X: Sliceable, dtype: type = np.float32) -> np.ndarray:
        l, Q = self.coefficients()
        l, Q = l.astype(dtype), Q.astype(dtype)
        is_quadratic = Q.any()
        values = np.empty(X.shape[0])
        for rows, block in blocks(X, dtype):
            values[rows] = block @ l
            if is_quadratic:
                values[rows] += np.einsum("ij,ij->i", block @ Q, block)
        return values + (self.b - Q.trace(dtype=float))

    def times(self, factor: float) -> "Quadratic":
        """The predictor for labels in other units."""
        return Quadratic(self.activation, factor * self.b, factor * self.S1, factor * self.S)

    def about_zero(self) -> "Quadratic":
        """As a function of x itself, which it is already."""
        return self

    def guesses(self, X: np.ndarray) -> np.ndarray:
        return self(X, np.float64)[None]

    def error(self, teacher: Network, shift: float, law: Covariance) -> float:
        return error_against(teacher, shift, law)(self)


def error_against(
    teacher: Network, shift: float = 0.0, law: Covariance = WHITE
) -> Callable[[Quadratic], float]:
    """The exact E (λ + shift - predictor)² over the inputs, from the Hermite expansion (111).

    The orders are orthogonal, so it is the error on each of the first three, plus the variance of the rest.
    """
    k = teacher.v.size

    def variance(l: np.ndarray, Q: np.ndarray) -> float:
        """Of l·x + xᵀ Q x."""
        QC = law.times(Q)
        return float(law.square(l) + 2 * np.sum(QC * QC.T))

    order_0, order_1, order_2 = amplitudes(teacher, 2, law) * teacher.v / np.sqrt(k)  # by unit
    directions = teacher.W / np.sqrt(np.maximum(law.square(teacher.W), 1e-200))[:, None]
    true_b = order_0.sum() + shift
    true_l = order_1 @ directions
    true_Q = (directions.T * order_2) @ directions / np.sqrt(2)
    higher_orders = max(covariance(teacher, teacher, law) - variance(true_l, true_Q), 0.0)

    def error(predictor: Quadratic) -> float:
        l, Q = predictor.coefficients()
        mean = predictor.b + np.trace(law.times(Q) - Q)
        return float((mean - true_b) ** 2 + variance(l - true_l, Q - true_Q) + higher_orders)

    return error
