"""How alike two networks are: their overlaps, the covariance of their outputs, and matching their units."""

from typing import NamedTuple

import numpy as np

from ewnn._quadrature import normal_panels
from ewnn.model.activation import Activation
from ewnn.model.data import Network

_ORDER = 64  # Hermite terms that are summed for rows of unequal norms
_CLOSE = 0.75  # up to this correlation the terms left out are below 1e-8; beyond it, quadrature takes over


class Overlaps(NamedTuple):
    """Q_W and Q_v of (16), and Q_1 to Q_5 of (12)."""

    qw: float
    qv: float
    q1: float
    q2: float
    q3: float
    q4: float
    q5: float


def _check_pair(a: Network, b: Network) -> None:
    if not (isinstance(a, Network) and isinstance(b, Network)):
        raise ValueError(f"a and b must be Networks, not {type(a).__name__} and {type(b).__name__}")
    if a.W.shape != b.W.shape:
        raise ValueError(f"a and b must have weights of one shape, not {a.W.shape} and {b.W.shape}")


def overlaps(a: Network, b: Network, *, match: bool = False) -> Overlaps:
    """The overlaps (12) and (16) of two networks.

    Parameters
    ----------
    a, b
        Networks of the same size.
    match
        Whether to first put the hidden units of `b` in the order, and with the signs, that best fit `a`.
        A student that did not start at the teacher can find it only up to these symmetries. Unrelated
        networks then have a `qw` of about √(2 ln k / d), not 0.

    Returns
    -------
    Overlaps
        A named tuple of `qw`, `qv` and `q1` to `q5`.
    """
    _check_pair(a, b)
    if match:
        b = match_units(a, b)
    k, d = a.W.shape
    omega = a.W @ b.W.T / d
    power, forms = np.ones_like(omega), []
    for _ in range(5):
        power *= omega
        forms.append(float(a.v @ power @ b.v / k))
    return Overlaps(float(omega.trace() / k), float(a.v @ b.v / k), *forms)


def match_units(a: Network, b: Network) -> Network:
    """`b`, with its units permuted and negated, where its activation's parity allows, to maximise Q_W."""
    from scipy.optimize import linear_sum_assignment

    omega, parity = a.W @ b.W.T, b.activation.parity
    units, order = linear_sum_assignment(np.abs(omega) if parity else omega, maximize=True)
    negate = (omega[units, order] < 0) & (parity != 0)
    W, v = np.where(negate[:, None], -b.W[order], b.W[order]), np.where(negate, parity, 1) * b.v[order]
    return Network(W, v, b.activation)


def _norms(network: Network) -> np.ndarray:
    """Each unit's standard deviation of the pre-activation."""
    return np.sqrt(np.maximum(np.mean(network.W**2, axis=1), 1e-200))


def _is_standard(network: Network) -> bool:
    return bool(np.abs(_norms(network) - 1).max() < 1e-12)


def amplitudes(network: Network, order: int = _ORDER) -> np.ndarray:
    """The projections of z -> σ(norm z) on He_l/√l!, as (l, unit)."""
    sigma, norms = network.activation, _norms(network)[:, None]
    cuts = sigma._cuts if sigma.coefficients is None else np.zeros(1)
    z, weights = normal_panels(cuts / norms, 12, 32)
    rows, current, previous = [], weights * sigma(norms * z), np.zeros_like(z)
    for l in range(order + 1):
        rows.append(current.sum(axis=1))
        current, previous = (z * current - l**0.5 * previous) / (l + 1) ** 0.5, current
    return np.array(rows)


def _product(first: Activation, second: Activation, a: float, b: float, correlation: float) -> float:
    """E first(a u) second(b u′), with u, u′ = p cos ± q sin for independent p and q, split at the kinks."""
    b = b if correlation > 0 else -b
    cos, sin = np.sqrt((1 + abs(correlation)) / 2), np.sqrt(max(1 - abs(correlation), 1e-30) / 2)
    left, right = first._cuts / a, second._cuts / b
    q, q_weights = normal_panels(np.unique(left[:, None] - right) / (2 * sin))
    shift = sin * q[:, None]
    p, p_weights = normal_panels(np.hstack([left - shift, right + shift]) / cos)
    return q_weights @ (first(a * (cos * p + shift)) * second(b * (cos * p - shift)) * p_weights).sum(axis=1)


def mean_output(network: Network) -> float:
    """E λ over standard normal inputs."""
    means = network.activation.mu0 if _is_standard(network) else amplitudes(network, 0)[0]
    return float(np.sum(network.v * means) / np.sqrt(network.v.size))


def covariance(a: Network, b: Network) -> float:
    """K^{ab} of (45): the covariance of two networks' outputs over standard normal inputs.

    The series is not cut short, and rows of unequal norms enter by (35).
    """
    _check_pair(a, b)
    k, d = a.W.shape
    norms_a, norms_b = _norms(a), _norms(b)
    correlation = np.clip(a.W @ b.W.T / d / np.outer(norms_a, norms_b), -1, 1)
    if a.activation == b.activation and _is_standard(a) and _is_standard(b):
        return float(a.v @ a.activation.kernel(correlation) @ b.v / k)
    degrees = [
        each.coefficients.size - 1 for each in (a.activation, b.activation) if each.coefficients is not None
    ]
    order = min(degrees, default=_ORDER)
    left, right = amplitudes(a, order), amplitudes(b, order)
    kernel = np.zeros((k, k))
    for l in range(order, 0, -1):
        kernel = (kernel + np.outer(left[l], right[l])) * correlation
    if not degrees:
        for i, j in np.argwhere(np.abs(correlation) > _CLOSE):
            product = _product(a.activation, b.activation, norms_a[i], norms_b[j], correlation[i, j])
            kernel[i, j] = product - left[0, i] * right[0, j]
    return float(a.v @ kernel @ b.v / k)
