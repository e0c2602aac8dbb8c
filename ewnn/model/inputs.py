"""The law of the inputs x. The paper's are white: standard normal, with covariance C = I."""

import numpy as np
from numpy.polynomial.hermite_e import hermevander

from ewnn.model.ingredient import Ingredient

_TEST_STREAM = 0x7E57  # keeps the test inputs apart from the training inputs of any seed
_ENTRIES = 2**20  # of X that `could_give` looks at; they show a scale that is off by 0.5%
_EXTREME = 5.8  # one standard normal in 10⁸ is larger


class WhiteInputs(Ingredient):
    """Independent standard normal entries."""

    name = _key = "white"

    def sample(self, rng: np.random.Generator, n: int, d: int) -> np.ndarray:
        """n inputs, as the rows of a float32 array."""
        return rng.standard_normal((n, d), dtype=np.float32)

    def test_set(self, n: int, d: int) -> np.ndarray:
        """n inputs that no learner has seen, which are the same each time."""
        return self.sample(np.random.default_rng(np.random.SeedSequence(0, spawn_key=[_TEST_STREAM])), n, d)

    def inner(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """E (a·x)(b·x) = a C bᵀ, for each row of `a` and each row of `b`."""
        return a @ b.T

    def square(self, a: np.ndarray) -> np.ndarray:
        """E (a·x)² for each row of `a`: the diagonal of `inner(a, a)`."""
        return np.sum(a**2, axis=-1)

    def spectrum(self, d: int) -> np.ndarray:
        """The eigenvalues of C."""
        return np.ones(d)

    def could_give(self, X: np.ndarray, rows: np.ndarray) -> bool:
        """Whether these rows of X pass for independent draws. True draws fail about once in a million."""
        d = X.shape[1]
        rows = rows[:: rows.size * d // _ENTRIES + 1]
        n = rows.size
        sum_x, sum_xx, sum_powers = np.zeros(d), np.zeros((d, d)), np.zeros(4)
        with np.errstate(all="ignore"):  # inputs that overflow fail every comparison below
            for block in np.array_split(rows, n * d // 2**14 + 1):
                x = X[block].astype(float)
                x2 = x * x
                sum_x += x.sum(axis=0)
                sum_xx += x.T @ x
                sum_powers += [x.sum(), x2.sum(), np.vdot(x2, x), np.vdot(x2, x2)]

            # Each bound is a statistic's mean, plus six to eight deviations, plus room for one extreme draw.
            offset = sum_x @ sum_x / n
            is_centred = offset < d + 6 * np.sqrt(2 * d) + _EXTREME**2
            distortion = np.sum((sum_xx - n * np.diag(self.spectrum(d))) ** 2) / n
            deviation = np.sqrt(4 * d * (d + 1) + 8 * (d + 2) ** 3 / n)
            is_white = distortion < d * (d + 1) + 8 * deviation + 2 * _EXTREME**2 + _EXTREME**4 / n

            # The Hermite polynomials He_l of a normal entry have mean 0 and variance l!.
            m1, m2, m3, m4 = sum_powers / (n * d)
            hermite_means = np.array([m1, m2 - 1, m3 - 3 * m1, m4 - 6 * m2 + 3])
            deviations = np.sqrt(np.array([1, 2, 6, 24]) / (n * d))
            one_extreme = hermevander(_EXTREME, 4)[0, 1:] / (n * d)
            is_normal = np.all(np.abs(hermite_means) < 6 * deviations + one_extreme)
        return bool(is_centred and is_white and is_normal)


WHITE = WhiteInputs()
