"""How alike two networks' weights are. The networks may have different widths."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ewnn.model.data import Network
from ewnn.model.inputs import Covariance, CovarianceLike
from ewnn.model.outputs import check_pair, cosines

if TYPE_CHECKING:
    import pandas as pd


class Overlaps(NamedTuple):
    """Q_W and Q_v of (16), and Q_1 to Q_5 of (12)."""

    qw: float
    qv: float
    q1: float
    q2: float
    q3: float
    q4: float
    q5: float


def _best_pairing(likeness: np.ndarray, parity: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Units, their partners of greatest total likeness, and which of those to negate, if σ is even or odd."""
    from scipy.optimize import linear_sum_assignment

    units, partners = linear_sum_assignment(np.abs(likeness) if parity else likeness, maximize=True)
    return units, partners, (likeness[units, partners] < 0) & (parity != 0)


def overlaps(
    a: Network, b: Network, *, match: bool = False, covariance: CovarianceLike = "white"
) -> Overlaps:
    """The overlaps (12) and (16) of two networks.

    If their widths differ, k in (12) is the geometric mean of the two, and `qw` and `qv` are means over as
    many pairs of units as the narrower network has.

    Parameters
    ----------
    a, b
        Networks with the same input dimension.
    match
        Whether to first put the hidden units of `b` in the order, and with the signs, that best fit `a`.
        A student that did not start at the teacher can find it only up to these symmetries. Unrelated
        networks then have a `qw` of about √(2 ln k / d), not 0.
    covariance
        Of the inputs, as for `Model`. It weighs each direction by its variance: Ω = W C Wᵀ/d.

    Returns
    -------
    Overlaps
        A named tuple of `qw`, `qv` and `q1` to `q5`.
    """
    check_pair(a, b)
    omega = Covariance.named(covariance).inner(a.W, b.W) / a.W.shape[1]  # (13)
    v = b.v.copy()
    units = partners = np.arange(min(omega.shape))
    if match:
        units, partners, negated = _best_pairing(omega, b.activation.parity)
        omega[:, partners[negated]] *= -1
        v[partners[negated]] *= b.activation.parity  # so that b computes the same function

    Q_W = omega[units, partners].mean()
    Q_v = a.v[units] @ v[partners] / units.size
    Q = []
    power = np.ones_like(omega)
    for _ in range(5):
        power *= omega
        Q.append(float(a.v @ power @ v / np.sqrt(omega.size)))
    return Overlaps(float(Q_W), float(Q_v), *Q)


def unit_overlaps(
    teacher: Network, student: Network, *, covariance: CovarianceLike = "white"
) -> "pd.DataFrame":
    """Pair each of the teacher's hidden units with one of the student's, so that the cosines are greatest.

    They are those of the pre-activations, on inputs with this `covariance`.

    Returns
    -------
    pandas.DataFrame
        A row for each of the teacher's units. `v` is its read-out, and `partner` the index of the student's
        unit. `sign` is -1 if that unit is to be negated, which is done only if σ is even or odd. `cosine` is
        that of the two rows of weights, after any negation. If the student is too narrow to give a unit a
        partner, the last three are missing.
    """
    import pandas as pd

    check_pair(teacher, student)
    likeness = cosines(teacher, student, Covariance.named(covariance))
    units, partners, negated = _best_pairing(likeness, student.activation.parity)
    sign = np.where(negated, -1, 1)
    found = pd.DataFrame({"partner": partners, "sign": sign}, index=units, dtype="Int64")
    found["cosine"] = sign * likeness[units, partners]
    return pd.DataFrame({"v": teacher.v}).join(found).rename_axis("unit")
