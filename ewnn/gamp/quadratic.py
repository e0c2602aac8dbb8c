"""Quadratic functions of the inputs, (112)-(115), without ever forming the n matrices x x^T - I."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from ewnn.model.activation import Activation
from ewnn.model.data import Network
from ewnn.model.overlaps import amplitudes, covariance


def _blocks(X: np.ndarray, dtype: type) -> Iterator[tuple[slice, np.ndarray]]:
    """A few rows at a time, so that the temporaries stay in the cache and X is never copied whole."""
    size = max(min(1024, len(X) // 8), 64)
    for start in range(0, len(X), size):
        rows = slice(start, start + size)
        yield rows, np.ascontiguousarray(X[rows], dtype=dtype)


def weighted_sums(X: np.ndarray, r: np.ndarray, *, second: bool = True) -> tuple[np.ndarray, np.ndarray]:
    """The sums over the samples of r x and, unless `second` is false, of r (x x^T - I)."""
    d = X.shape[1]
    vector, matrix = np.zeros(d), np.zeros((d, d))
    for rows, block in _blocks(X, np.float32):
        weights = r[rows].astype(np.float32)
        vector += weights @ block
        if second:  # as a difference of two squares B^T B, each of half the cost of a general product
            order, negative = np.argsort(weights > 0, kind="stable"), np.count_nonzero(weights <= 0)
            B = block.take(order, axis=0)
            B *= np.sqrt(np.abs(weights[order]))[:, None]
            matrix += B[negative:].T @ B[negative:] - B[:negative].T @ B[:negative]
    return vector, matrix - second * r.sum() * np.eye(d)


class Quadratic(NamedTuple):
    """The predictor b + mu1 s.x/sqrt(d) + (mu2/2) Tr[(x x^T - I) S]/sqrt(d) of (120)."""

    activation: Activation
    b: float
    s: np.ndarray
    S: np.ndarray

    def coefficients(self) -> tuple[np.ndarray, np.ndarray]:
        """The vector l and the matrix Q that write it as b + l.x + x^T Q x - Tr Q."""
        root_d = np.sqrt(self.s.size)
        return self.activation.mu1 / root_d * self.s, self.activation.mu2 / (2 * root_d) * self.S

    def __call__(self, X: np.ndarray, dtype: type = np.float32) -> np.ndarray:
        l, Q = self.coefficients()
        l, Q = l.astype(dtype), Q.astype(dtype)
        values, is_quadratic = np.empty(len(X)), Q.any()
        for rows, block in _blocks(X, dtype):
            values[rows] = block @ l
            if is_quadratic:
                values[rows] += np.einsum("ij,ij->i", block @ Q, block)
        return values + (self.b - Q.trace(dtype=float))


def error_against(teacher: Network) -> Callable[[Quadratic], float]:
    """The exact E (lambda - predictor)^2 over standard normal inputs, from the Hermite expansion (111)."""
    mean, first, second = amplitudes(teacher, 2) * teacher.v / np.sqrt(teacher.v.size)
    directions = teacher.W / np.maximum(np.linalg.norm(teacher.W, axis=1, keepdims=True), 1e-100)
    best_l, best_Q = first @ directions, (directions.T * second) @ directions / np.sqrt(2)
    beyond = max(covariance(teacher, teacher) - best_l @ best_l - 2 * np.sum(best_Q**2), 0.0)

    def error(predictor: Quadratic) -> float:
        l, Q = predictor.coefficients()
        missed = (predictor.b - mean.sum()) ** 2 + np.sum((l - best_l) ** 2) + 2 * np.sum((Q - best_Q) ** 2)
        return float(missed + beyond)

    return error
