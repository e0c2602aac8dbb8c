"""From the inputs x to whitened ones z, in which GAMP-RIE's features are uncorrelated."""

from typing import NamedTuple

import numpy as np

from ewnn.gamp.quadratic import Quadratic, blocks
from ewnn.model import Network
from ewnn.model.inputs import NULL, Covariance

Array = np.ndarray

_COLLINEAR = 1e-10  # a direction with a smaller share of the largest variance is rounding


class Frame(NamedTuple):
    """z = u T, where u = (x - centre)/size. It is shorter than x if some columns are constant or collinear.

    `c` is the prior variance of a whitened weight along each axis of z, and has mean 1. `condition` is the
    ratio of u's largest and least variances, by which whitening magnifies rounding.
    """

    centre: Array
    size: Array
    T: Array
    c: Array
    condition: float

    @staticmethod
    def of_law(law: Covariance, d: int) -> "Frame":
        """For inputs with this covariance."""
        c = law.spectrum(d)
        axes, c = law.to_axes(np.eye(d))[:, c >= NULL], c[c >= NULL]
        return Frame(np.zeros(d), np.ones(d), axes / np.sqrt(c), c / c.mean(), c.max() / c.min())

    @staticmethod
    def of_sample(X: Array) -> "Frame | None":
        """By the sample's mean and covariance, with the columns standardised. None if all are constant."""
        low, high = X.min(axis=0).astype(float), X.max(axis=0).astype(float)
        reach = high / 2 - low / 2  # dividing by it first keeps the squares from overflowing
        varies = reach > 2 * np.finfo(X.dtype).eps * np.abs(high)
        if not varies.any():
            return None
        reach[~varies] = np.inf
        centre = np.sum([(x / len(X)).sum(axis=0) for _, x in blocks(X, float)], axis=0).astype(X.dtype)
        gram = np.zeros((X.shape[1], X.shape[1]))
        for _, x in blocks(X, float):
            u = (x - centre) / reach
            gram += u.T @ u / len(X)
        deviation = np.sqrt(np.where(varies, gram.diagonal(), 1))
        c, axes = np.linalg.eigh(gram / np.outer(deviation, deviation))
        axes, c = axes[:, c > _COLLINEAR * c[-1]], c[c > _COLLINEAR * c[-1]]
        return Frame(centre, reach * deviation, axes / np.sqrt(c), c / c.mean(), c[-1] / c[0])

    def weighing(self, sizes: Array) -> tuple["Frame", Array]:
        """From `of_sample`'s frame, that of a network which sees u × `sizes`; and the turn to its axes."""
        to_u = self.T / np.sum(self.T**2, axis=0)  # the pseudo-inverse, as T's columns are orthogonal
        seen = (sizes / sizes.max())[:, None] * to_u
        c, turn = np.linalg.eigh(seen.T @ seen)
        return self._replace(T=self.T @ turn, c=np.maximum(c / c.mean(), NULL)), turn

    def as_given(self) -> tuple["Frame", Array]:
        """`weighing`, for a network that sees the columns in their own units."""
        return self.weighing(np.where(np.isfinite(self.size), self.size, 0))

    def whiten(self, X: Array) -> Array:
        """z for each row."""
        return (X - self.centre.astype(float)) / self.size @ self.T

    def of_u(self, q: Quadratic) -> Quadratic:
        """A function of z, as one of u."""
        l, Q = q.coefficients()
        Q_u = self.T @ Q @ self.T.T
        return Quadratic.of_coefficients(q.b + Q_u.trace() - Q.trace(), self.T @ l, Q_u)


class Standardised(NamedTuple):
    """A quadratic function of u = (x - centre)/size, as a predictor on x. In x it could lose its digits."""

    centre: Array
    size: Array
    quadratic: Quadratic

    def guesses(self, X: Array) -> Array:
        values = np.empty(len(X))
        for rows, x in blocks(X, float):
            values[rows] = self.quadratic((x - self.centre) / self.size, float)
        return values[None]

    @np.errstate(over="ignore", under="ignore")  # in absurd units; the predictions do not use these
    def coefficients(self) -> tuple[Array, Array]:
        """The vector l and the matrix Q of l·x + xᵀ Q x, with x measured from the centre."""
        l, Q = self.quadratic.coefficients()
        return l / self.size, Q / self.size / self.size[:, None]

    def about_zero(self) -> Quadratic:
        """The same function, expanded about x = 0."""
        l, Q = self.coefficients()
        at_zero = self.guesses(np.zeros((1, l.size))).item()
        return Quadratic.of_coefficients(at_zero + Q.trace(), l - 2 * Q @ self.centre, Q)

    def error(self, teacher: Network, shift: float, law: Covariance) -> float:
        return self.about_zero().error(teacher, shift, law)
