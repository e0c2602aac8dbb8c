"""The law of the inputs: x ~ N(0, C), with Tr C = d. The paper's are white, C = I."""

import hashlib
from functools import cached_property
from typing import TypeAlias

import numpy as np
from numpy.polynomial.hermite_e import hermevander
from numpy.typing import ArrayLike

from ewnn import _checks
from ewnn._numerics.compression import compressed
from ewnn._numerics.quadrature import Rule
from ewnn.model.ingredient import Ingredient

CovarianceLike: TypeAlias = "Covariance | ArrayLike | None"
NULL = 1e-9  # a smaller variance counts as 0
_MEAN_TOLERANCE = 1e-3  # lets a list be rounded to three digits
_ROUNDING = 1e-6  # of a matrix that was computed in float32, as a share of its largest eigenvalue
_TEST_STREAM = 0x7E57  # keeps the test inputs apart from the training inputs of any seed
_ENTRIES = 2**20  # of X that `could_give` looks at; they show a scale that is off by 0.5%
_EXTREME = 5.8  # one standard normal in 10⁸ is larger


class Covariance(Ingredient):
    """C, from a d × d matrix or from equally likely variances, which suit any d.

    `c` holds its eigenvalues. `axes` holds its eigenvectors as columns, or None if there was no matrix.
    """

    def __init__(self, value: ArrayLike) -> None:
        given = _checks.array("covariance", value)
        if given.ndim == 1 and given.size:
            c, self.axes = given, None
        elif given.ndim == 2 and given.shape[0] == given.shape[1] and given.size:
            c, self.axes = _eigenvalues_and_axes(given)
        else:
            raise ValueError(f"covariance must be a square matrix or a list of variances, not {given.shape}")
        if c.min() < 0:
            raise ValueError(f"covariance must have no negative variance, but it has {c.min():.4g}")
        if abs(c.mean() - 1) > _MEAN_TOLERANCE:
            raise ValueError(
                f"the covariance's variances must have mean 1, not {c.mean():.6g}, so that a pre-activation "
                "has variance 1. Divide it by that mean, and any inputs of your own by its root"
            )
        c = np.where(c < NULL, 0, c)
        self.c = c / c.mean()
        self.c.flags.writeable = False
        self.is_white = bool(np.abs(self.c - 1).max() < 1e-12)
        self._key = (given.shape, given.tobytes())
        self.name = _name(given)

    @classmethod
    def named(cls, value: CovarianceLike) -> "Covariance":
        """The covariance that an argument stands for. Every way to write C = I gives `WHITE`."""
        if isinstance(value, str):
            _checks.choice("covariance", value, ["white"])
        if value is None or isinstance(value, str):
            return WHITE
        law = value if isinstance(value, Covariance) else cls(value)
        return WHITE if law.is_white else law

    @property
    def mean_square(self) -> float:
        """E c² = Tr C²/d. The inputs spread over about d/E c² directions."""
        return float(np.mean(self.c**2))

    @cached_property
    def atoms(self) -> Rule:
        """A few variances c > 0, descending, and their shares p. They stand for all in any smooth mean."""
        c, counts = compressed(self.c[self.c > 0])
        return c, counts / self.c.size

    def check_size(self, d: int) -> None:
        """Refuse a dimension that the matrix does not have."""
        if self.axes is not None and d != self.c.size:
            raise ValueError(
                f"the model's covariance is a {self.c.size} × {self.c.size} matrix, but d = {d}. "
                "A list of variances suits any d"
            )

    def spectrum(self, d: int) -> np.ndarray:
        """The d eigenvalues. Each variance of a list gets an equal stretch of the coordinates."""
        self.check_size(d)
        if d % self.c.size == 0:
            return np.repeat(self.c, d // self.c.size)
        # A coordinate that straddles several stretches gets their mean, which keeps Tr C = d.
        sums = np.append(0, np.cumsum(np.sort(self.c))) * d / self.c.size
        return np.diff(np.interp(np.linspace(0, 1, d + 1), np.linspace(0, 1, sums.size), sums))

    def to_axes(self, a: np.ndarray) -> np.ndarray:
        """The rows of `a` in the eigenbasis of C."""
        self.check_size(a.shape[-1])
        return a if self.axes is None else a @ self.axes

    def from_axes(self, a: np.ndarray) -> np.ndarray:
        """The inverse of `to_axes`."""
        return a if self.axes is None else a @ self.axes.T

    def times(self, a: np.ndarray, power: float = 1) -> np.ndarray:
        """a C, or a times a power of C."""
        if self.is_white:
            return a
        return self.from_axes(self.to_axes(a) * self.spectrum(a.shape[-1]) ** power)

    def inner(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """E (a·x)(b·x) = a C bᵀ, for each row of `a` and each row of `b`."""
        return self.times(a) @ b.T

    def square(self, a: np.ndarray) -> np.ndarray:
        """E (a·x)² for each row of `a`: the diagonal of `inner(a, a)`."""
        return np.sum(self.times(a) * a, axis=-1)

    def sample(self, rng: np.random.Generator, n: int, d: int) -> np.ndarray:
        """n inputs, as the rows of a float32 array."""
        self.check_size(d)
        X = rng.standard_normal((n, d), dtype=np.float32)
        if not self.is_white:
            for block in np.array_split(X, n * d // 2**18 + 1):  # so that X is never copied whole
                block[:] = self.times(block, 1 / 2)
        return X

    def test_set(self, n: int, d: int) -> np.ndarray:
        """n inputs that no learner has seen, which are the same each time."""
        return self.sample(np.random.default_rng(np.random.SeedSequence(0, spawn_key=[_TEST_STREAM])), n, d)

    def could_give(self, X: np.ndarray, rows: np.ndarray) -> bool:
        """Whether these rows of X pass for independent draws. True draws fail about once in a million."""
        if self.axes is not None and X.shape[1] != self.c.size:
            return False
        c = self.spectrum(X.shape[1])
        varies = c >= NULL
        d = np.count_nonzero(varies)
        rows = rows[:: rows.size * d // _ENTRIES + 1]
        sum_z, sum_zz, sum_powers = np.zeros(d), np.zeros((d, d)), np.zeros(4)
        with np.errstate(all="ignore"):  # inputs that overflow fail every comparison
            for block in np.array_split(rows, rows.size * d // 2**14 + 1):
                x = self.to_axes(X[block].astype(float))
                if not np.all(x[:, ~varies] ** 2 < 100 * NULL):
                    return False
                z = x[:, varies] / np.sqrt(c[varies])
                z2 = z * z
                sum_z += z.sum(axis=0)
                sum_zz += z.T @ z
                sum_powers += [z.sum(), z2.sum(), np.vdot(z2, z), np.vdot(z2, z2)]
            return _pass_for_standard_normal(rows.size, sum_z, sum_zz, sum_powers)


def _eigenvalues_and_axes(C: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    c, axes = np.linalg.eigh((C + C.T) / 2)
    rounding = _ROUNDING * np.abs(c).max()
    if (asymmetry := np.abs(C - C.T).max()) > rounding:
        raise ValueError(f"covariance must be symmetric, but differs from its transpose by {asymmetry:.3g}")
    if c.min() < -rounding:
        raise ValueError(f"covariance must be positive semi-definite, but has the eigenvalue {c.min():.4g}")
    return np.maximum(c, 0), axes


def _name(given: np.ndarray) -> str:
    """A short list in full. Anything longer gets a digest, by which a table tells two of them apart."""
    if given.ndim == 1 and given.size <= 8:
        return "white" if np.all(given == 1) else "[" + ", ".join(f"{c:.12g}" for c in given) + "]"
    kind = f"{given.size} variances" if given.ndim == 1 else f"{len(given)} x {len(given)} matrix"
    return f"{kind} #{hashlib.sha256(given.tobytes()).hexdigest()[:6]}"


def _pass_for_standard_normal(n: int, sum_z: np.ndarray, sum_zz: np.ndarray, sum_powers: np.ndarray) -> bool:
    """Each bound is a statistic's mean, plus six to eight deviations, plus room for one extreme draw."""
    d = sum_z.size
    offset = sum_z @ sum_z / n
    is_centred = offset < d + 6 * np.sqrt(2 * d) + _EXTREME**2
    distortion = np.sum((sum_zz - n * np.eye(d)) ** 2) / n
    deviation = np.sqrt(4 * d * (d + 1) + 8 * (d + 2) ** 3 / n)
    is_white = distortion < d * (d + 1) + 8 * deviation + 2 * _EXTREME**2 + _EXTREME**4 / n

    # The Hermite polynomials He_l of a normal entry have mean 0 and variance l!.
    m1, m2, m3, m4 = sum_powers / (n * d)
    hermite_means = np.array([m1, m2 - 1, m3 - 3 * m1, m4 - 6 * m2 + 3])
    deviations = np.sqrt(np.array([1, 2, 6, 24]) / (n * d))
    one_extreme = hermevander(_EXTREME, 4)[0, 1:] / (n * d)
    is_normal = np.all(np.abs(hermite_means) < 6 * deviations + one_extreme)
    return bool(is_centred and is_white and is_normal)


WHITE = Covariance([1.0])
