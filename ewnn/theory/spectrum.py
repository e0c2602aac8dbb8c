"""Compiled kernels for the spectrum of R = S + sqrt(t) Z, parametrised by w = u + ih = 1/G.

The inverse of the Stieltjes transform is z = w + sqrt(gamma) mean(v) + int N(ds)/(w - s), where N has
mass t at 0, and mass v^2 P(dv) at v/sqrt(gamma). The spectrum is the image of the curve
F = int N(ds)/|w - s|^2 = 1, so no polynomial is solved and no branch is chosen. Eigenvalues x are
measured from their mean, sqrt(gamma) mean(v).
"""

from typing import NamedTuple

import numpy as np
from numba import njit

# Reordering sums lets the loops over the poles vectorise; infinities keep their meaning.
_compiled = njit(cache=True, error_model="numpy", fastmath={"reassoc", "contract"})
_inlined = njit(inline="always")  # a call would count references to the arrays, and double the time
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(14)
_TOLERANCE = 1e-10
_MAX_SPLITS = 1000
_FLOOR = 1e-10  # a continuous law's h/|u| is lost in rounding below this, and counts as 0
MAX_SNR = 1e24  # beyond it, snr * mmse is within about 1e-12 of its limit


class Measure(NamedTuple):
    """The measure N: atoms, and for a continuous law a quadrature on a path below the real axis."""

    s: np.ndarray  # the atoms, ascending; one is the noise's, at 0
    mass: np.ndarray
    path: np.ndarray  # rows: Re s, Im s, Re c, Im c, where this part of int N/(w - s) is w sum c/(w - s)


@_compiled
def with_noise(N: Measure, t: float) -> Measure:
    """The same measure with mass t at 0."""
    mass = N.mass.copy()
    for j in range(mass.size):
        mass[j] = t if N.s[j] == 0 else mass[j]
    return Measure(N.s, mass, N.path)


@_inlined
def _sums(N: Measure, u: float, h2: float) -> tuple[float, float, float, float]:
    """The integrals F, E, P, Q of 1/|w-s|^2, (u-s)/|w-s|^2, 1/|w-s|^4 and (u-s)/|w-s|^4 over N."""
    s, mass, path = N
    F = E = P = Q = 0.0
    for j in range(s.size):
        offset = u - s[j]
        inverse = 1 / (offset * offset + h2)
        term = mass[j] * inverse
        F += term
        E += term * offset
        P += term * inverse
        Q += term * inverse * offset
    if path.size:
        h, first, second = np.sqrt(h2), 0j, 0j
        for j in range(path.shape[1]):
            a, b = u - path[0, j], path[1, j] - h
            inverse = 1 / (a * a + b * b)
            pole = complex(a * inverse, b * inverse)
            part = complex(path[2, j], path[3, j]) * pole
            first += part
            second += part * pole
        C, slope = complex(u, h) * first, first - complex(u, h) * second  # int N/(w - s), its derivative
        F, E, Q = F + max(-C.imag / h, 0.0), E + C.real, Q + slope.imag / (2 * h)
        P += max(slope.real - C.imag / h, 0.0) / (2 * h2)
    return F, E, P, Q


@_compiled
def _point(N: Measure, u: float, h2: float) -> tuple[float, float, float]:
    """h^2, x and dx/du at any u, by Newton's method on 1/F from the guess `h2`."""
    floor = (_FLOOR * u) ** 2 if N.path.size else 0.0
    for _ in range(200):
        F, E, P, Q = _sums(N, u, h2)
        if h2 == floor and F <= 1:
            return 0.0, u + E, 1 - F + 2 * h2 * P
        step = F * (F - 1) / P
        rounding = 1e-14 * np.sqrt(1 + u * u / h2) if N.path.size else 1e-15
        if abs(F - 1) < rounding or abs(step) < 1e-13 * h2:
            break
        h2 = max(h2 + step, 1e-4 * h2, floor)
    return h2, u + E, 2 * (h2 * P + Q * Q / P)


@_compiled
def _edge(N: Measure, j: int, side: int) -> float:
    """The u at which the bulk around atom j ends on one side (+1 or -1); NaN if it joins the next.

    F^(-1/2) is concave between atoms, so Newton's method never oversteps a root.
    """
    neighbour = N.s[j + side] if 0 <= j + side < N.s.size else side * np.inf
    u = N.s[j] + side * np.sqrt(N.mass[j])
    for _ in range(200):
        F, _, _, Q = _sums(N, u, 0.0)
        if side * (neighbour - u) <= 0 or side * Q <= 0:
            return np.nan
        step = F * (np.sqrt(F) - 1) / Q
        if F - 1 < 1e-15 or abs(step) < 1e-15 * abs(u):
            break
        u += step
    return u


@_compiled
def bulks(N: Measure) -> list[tuple[float, float]]:
    """The ends of each bulk in u. A continuous law, which is symmetric, has one bulk."""
    if N.path.size:
        low, high = 0.0, N.path[0, -1] + np.sqrt(1 + N.mass[0])
        for _ in range(30):
            u = (low + high) / 2
            low, high = (u, high) if _point(N, u, 1e-8 * u * u)[0] > 0 else (low, u)
        return [(-high, high)]
    ends, start = [], _edge(N, 0, -1)
    for j in range(N.s.size - 1):
        end, next_start = _edge(N, j, 1), _edge(N, j + 1, -1)
        if end < next_start:
            ends.append((start, end))
            start = next_start
    ends.append((start, _edge(N, N.s.size - 1, 1)))
    return ends


@_compiled
def splittings(N: Measure) -> np.ndarray:
    """The snr at which a gap opens between each two atoms; inf if none does."""
    found = np.full(N.s.size - 1, np.inf)
    for j in range(found.size):
        closed, opened = 1 / MAX_SNR, MAX_SNR
        for _ in range(40):
            snr = np.sqrt(closed * opened)
            if np.isnan(_edge(with_noise(N, 1 / snr), j, 1)):
                closed = snr
            else:
                opened = found[j] = snr
    return found


@_compiled
def _panel(N: Measure, t: float, start: float, end: float, low: float, high: float) -> float:
    """The integral of rho eta^2 (if t > 1) or of (4 pi^2/3) t rho^3, over some angles of one bulk."""
    total = h2 = 0.0
    for i in range(_NODES.size):
        share = np.sin((low + high + (high - low) * _NODES[i]) / 2) ** 2  # removes the edges' square roots
        u, du = start + (end - start) * share, 2 * (end - start) * np.sqrt(share * (1 - share))
        h2, x, slope = _point(N, u, h2 if h2 > 0 else (end - start) ** 2 / 4)
        w2 = u * u + h2
        factor = (x - 2 * t * u / w2) ** 2 if t > 1 else 4 / 3 * t * h2 / (w2 * w2)
        total += _WEIGHTS[i] * factor * np.sqrt(h2) / w2 * slope * du
    return total * (high - low) / (2 * np.pi)


@_compiled
def mmse(N: Measure, gamma: float, snr: float) -> float:
    """mmse_S by adaptive Gauss quadrature of each bulk, in the form that does not cancel at this snr."""
    if snr == 0:
        return 1.0
    t = 1 / snr
    N = with_noise(N, t)
    ranges, copies = bulks(N), 1
    if N.path.size:  # take half of the symmetric bulk, and cut it where the noise's own would end
        edge = ranges[0][1]
        cut = min(np.sqrt(t / max(1 - gamma, 1e-3)), edge)
        cuts = (0.0, cut, min(10 * cut, edge), edge)
        ranges, copies = [(cuts[i], cuts[i + 1]) for i in range(3) if cuts[i] < edge], 2
    panels = [(a, b, 0.0, np.pi / 2, _panel(N, t, a, b, 0.0, np.pi / 2)) for a, b in ranges]
    size = max(sum([panel[4] for panel in panels]), 1e-5)
    total, splits, tolerance = 0.0, 0, _TOLERANCE * size * min(2 * gamma, 1.0)  # 1 - total can be 2 gamma
    while panels:
        a, b, low, high, whole = panels.pop()
        middle = (low + high) / 2
        left, right = _panel(N, t, a, b, low, middle), _panel(N, t, a, b, middle, high)
        if abs(left + right - whole) > tolerance and splits < _MAX_SPLITS:
            splits += 1
            panels.append((a, b, low, middle, left))
            panels.append((a, b, middle, high, right))
        else:
            total += left + right
    return (1 - copies * total) * min(t, 1.0)


@_compiled
def edges(N: Measure) -> list[float]:
    """x at both ends of each bulk."""
    return [u + _sums(N, u, (_FLOOR * u) ** 2)[1] for ends in bulks(N) for u in ends]


@_compiled
def reciprocal_stieltjes(N: Measure, x: np.ndarray) -> np.ndarray:
    """w = 1/G at each real x, by Newton's method on the increasing map x(u), kept in a bracket."""
    w = np.empty(x.size, np.complex128)
    reach = np.sqrt(2 + N.mass.sum())  # bounds h and |x - u|, by Cauchy-Schwarz
    for i in range(x.size):
        low, high, u, last_step = x[i] - reach, x[i] + reach, x[i], np.inf
        for _ in range(100):
            outside = N.path.size == 0 and _sums(N, u, 0.0)[0] <= 1
            h2, image, slope = _point(N, u, 0.0 if outside else reach * reach)
            low, high = (u, high) if image < x[i] else (low, u)
            step = (x[i] - image) / slope
            if abs(x[i] - image) < 1e-15 * reach or min(abs(step), high - low) < 1e-13 * abs(u):
                break
            if not (low < u + step < high and abs(step) < last_step):
                step = (low + high) / 2 - u
            u, last_step = u + step, abs(step)
        w[i] = complex(u, np.sqrt(h2))
    return w
