"""Compiled loops for the spectrum of R = S + √t Z, parametrised by w = u + ih = 1/G.

The inverse of the Stieltjes transform is z = w + √γ E v + ∫N(ds)/(w - s). The measure N has mass t at 0, and
mass v² P(dv) at v/√γ. The spectrum is the image of the curve on which ∫N(ds)/|w - s|² = 1, so no polynomial
is solved and no branch is chosen. Eigenvalues x are measured from their mean, √γ E v.
"""

import math
from typing import NamedTuple

import numpy as np

from ewnn._numerics.compiling import kernel, subroutine

# Reordering sums lets the loops over the poles vectorise; infinities keep their meaning.
_FAST = {"reassoc", "contract"}
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(14)
_TOLERANCE = 1e-10
_MAX_SPLITS = 1000  # of the panels of one integral
_FLOOR = 1e-10  # a continuous law's h/|u| is lost in rounding below this, and counts as 0
MAX_SNR = 1e24  # beyond it, snr × mmse is within about 1e-12 of its limit


class Measure(NamedTuple):
    """The measure N: atoms, and for a continuous law a quadrature on a path below the real axis."""

    s: np.ndarray  # the atoms, ascending; one is the noise's, at 0
    mass: np.ndarray
    path: np.ndarray  # rows: Re s, Im s, Re c, Im c, where this part of ∫N/(w - s) is w Σ c/(w - s)

    @staticmethod
    def of_atoms(s: np.ndarray, mass: np.ndarray) -> "Measure":
        """A finite law's measure, without noise."""
        kept = mass > 0
        atoms, index = np.unique(np.append(s[kept], 0), return_inverse=True)
        return Measure(atoms, np.bincount(index, np.append(mass[kept], 0)) / mass.sum(), np.empty((4, 0)))

    @staticmethod
    def of_path(s: np.ndarray, c: np.ndarray) -> "Measure":
        """A continuous law's measure, without noise."""
        return Measure(np.zeros(1), np.zeros(1), np.array([s.real, s.imag, c.real, c.imag]))

    def with_noise(self, t: float) -> "Measure":
        """The same measure with mass t at 0."""
        return Measure(self.s, np.where(self.s == 0, t, self.mass), self.path)


# The loops below neither allocate nor keep an array, so they need no reference counts. Those would double
# their running time.
_subroutine = subroutine(fastmath=_FAST, _nrt=False)
_kernel = kernel(fastmath=_FAST, _nrt=False)


@_subroutine
def _integrals(N: Measure, u: float, h2: float) -> tuple[float, float, float, float]:
    """Four integrals over N(ds) at w = u + ih, where h2 is h².

    They are those of 1/|w-s|² (`level`, which is 1 on the spectrum), (u-s)/|w-s|² (`shift`, which is x - u),
    1/|w-s|⁴ (`steep_h`, which is -∂level/∂h²) and (u-s)/|w-s|⁴ (`steep_u`, which is -½ ∂level/∂u).
    """
    s, mass, path = N
    level = shift = steep_h = steep_u = 0.0
    for j in range(len(s)):
        offset = u - s[j]
        inverse = 1 / (offset * offset + h2)
        term = mass[j] * inverse
        level += term
        shift += term * offset
        steep_h += term * inverse
        steep_u += term * inverse * offset
    if path.shape[1] > 0:
        h = math.sqrt(h2)
        first = second = 0j  # the sums of c/(w - s) and of c/(w - s)²
        for j in range(path.shape[1]):
            real, imaginary = u - path[0, j], path[1, j] - h
            inverse = 1 / (real * real + imaginary * imaginary)
            pole = complex(real * inverse, imaginary * inverse)
            part = complex(path[2, j], path[3, j]) * pole
            first += part
            second += part * pole
        transform = complex(u, h) * first  # ∫N/(w - s)
        derivative = first - complex(u, h) * second
        level += _larger(-transform.imag / h, 0.0)
        shift += transform.real
        steep_h += _larger(derivative.real - transform.imag / h, 0.0) / (2 * h2)
        steep_u += derivative.imag / (2 * h)
    return level, shift, steep_h, steep_u


@_subroutine
def _larger(a: float, b: float) -> float:
    """max(a, b), which compiles much faster."""
    return b if b > a else a


@_subroutine
def _point(N: Measure, u: float, h2: float) -> tuple[float, float, float]:
    """h², x and dx/du at any u, by Newton's method on 1/level from the guess `h2`."""
    continuous = N.path.shape[1] > 0
    floor = (_FLOOR * u) * (_FLOOR * u) if continuous else 0.0
    for _ in range(200):
        level, shift, steep_h, steep_u = _integrals(N, u, h2)
        if h2 == floor and level <= 1:  # outside the bulks
            return 0.0, u + shift, 1 - level + 2 * h2 * steep_h
        step = level * (level - 1) / steep_h
        rounding = 1e-14 * math.sqrt(1 + u * u / h2) if continuous else 1e-15
        if abs(level - 1) < rounding or abs(step) < 1e-13 * h2:
            break
        h2 = _larger(_larger(h2 + step, 1e-4 * h2), floor)
    return h2, u + shift, 2 * (h2 * steep_h + steep_u * steep_u / steep_h)


@_subroutine
def _edge(N: Measure, j: int, side: int) -> float:
    """The u at which the bulk around atom j ends on one side (+1 or -1); NaN if it joins the next.

    1/√level is concave between atoms, so Newton's method never oversteps a root.
    """
    neighbour = N.s[j + side] if 0 <= j + side < len(N.s) else side * math.inf
    u = N.s[j] + side * math.sqrt(N.mass[j])
    for _ in range(200):
        level, _, _, steep_u = _integrals(N, u, 0.0)
        if side * (neighbour - u) <= 0 or side * steep_u <= 0:
            return math.nan
        step = level * (math.sqrt(level) - 1) / steep_u
        if level - 1 < 1e-15 or abs(step) < 1e-15 * abs(u):
            break
        u += step
    return u


@_subroutine
def _symmetric_edge(N: Measure) -> float:
    """The u at which the one bulk of a continuous law ends, by bisection."""
    inside, outside = 0.0, N.path[0, -1] + math.sqrt(1 + N.mass[0])
    for _ in range(30):
        u = (inside + outside) / 2
        if _point(N, u, 1e-8 * u * u)[0] > 0:
            inside = u
        else:
            outside = u
    return outside


@_kernel
def _atom_edges(N: Measure, ends: np.ndarray) -> None:
    """Write each atom's two edges into its row of `ends`."""
    if N.path.shape[1] > 0:
        ends[0, 1] = _symmetric_edge(N)
        ends[0, 0] = -ends[0, 1]
        return
    for j in range(len(N.s)):
        for column in range(2):
            ends[j, column] = _edge(N, j, 2 * column - 1)


def bulks(N: Measure) -> list[tuple[float, float]]:
    """The ends of each bulk, in u."""
    ends = np.empty((N.s.size, 2))
    _atom_edges(N, ends)
    (start, end), *others = ends.tolist()
    found = []
    for next_start, next_end in others:
        if end < next_start:  # a gap; not so if either is NaN
            found.append((start, end))
            start = next_start
        end = next_end
    return [*found, (start, end)]


def splittings(N: Measure) -> np.ndarray:
    """The snr at which a gap opens between each two atoms, by bisection; inf if none does."""
    found = np.full(N.s.size - 1, np.inf)
    ends = np.empty((N.s.size, 2))
    for j in range(found.size):
        closed, opened = 1 / MAX_SNR, MAX_SNR
        for _ in range(40):
            snr = math.sqrt(closed * opened)
            _atom_edges(N.with_noise(1 / snr), ends)
            if math.isnan(ends[j, 1]):
                closed = snr
            else:
                opened = found[j] = snr
    return found


@_subroutine
def _panel(N: Measure, t: float, start: float, end: float, low: float, high: float) -> float:
    """One bulk's share of 1 - mmse_S (if t > 1) or of 1 - mmse_S/t, between the angles `low` and `high`.

    These are the integrals of ρ η² and of (4π²/3) t ρ³. Each is taken where its complement does not cancel.
    """
    total = h2 = 0.0
    for i in range(len(_NODES)):
        # u = start + (end - start) sin²(angle), which removes the square roots at the edges.
        sine = math.sin((low + high + (high - low) * _NODES[i]) / 2)
        share = sine * sine
        u = start + (end - start) * share
        du = 2 * (end - start) * math.sqrt(share * (1 - share))
        h2, x, dx_du = _point(N, u, h2 if h2 > 0 else (end - start) * (end - start) / 4)
        w2 = u * u + h2  # ρ = h/(π |w|²), and Re G = u/|w|²
        eta = x - 2 * t * u / w2
        factor = eta * eta if t > 1 else 4 / 3 * t * h2 / (w2 * w2)
        total += _WEIGHTS[i] * factor * math.sqrt(h2) / w2 * dx_du * du
    return total * (high - low) / (2 * math.pi)


def mmse(N: Measure, gamma: float, snr: float) -> float:
    """mmse_S, by Gauss quadrature on panels that are halved until that changes nothing."""
    if snr == 0:
        return 1.0
    t = 1 / snr
    N = N.with_noise(t)
    stretches, copies = bulks(N), 1
    if N.path.size:  # take half of the symmetric bulk, and cut it where the noise's own would end
        edge = stretches[0][1]
        cut = min(math.sqrt(t / max(1 - gamma, 1e-3)), edge)
        cuts = (0.0, cut, min(10 * cut, edge), edge)
        stretches, copies = [(cuts[i], cuts[i + 1]) for i in range(3) if cuts[i] < edge], 2

    tolerance = _TOLERANCE * min(2 * gamma, 1.0)  # 1 - total can be as small as 2γ
    total = _integrate(N, t, np.array(stretches), tolerance, np.empty((len(stretches) + _MAX_SPLITS + 1, 5)))
    return (1 - copies * total) * min(t, 1.0)


@_kernel
def _integrate(N: Measure, t: float, stretches: np.ndarray, tolerance: float, stack: np.ndarray) -> float:
    """The sum of `_panel` over the stretches. A row of the stack holds a panel's arguments, and its value."""
    size = 0.0
    for i in range(len(stretches)):
        size += _push(N, t, stack[i], stretches[i, 0], stretches[i, 1], 0.0, math.pi / 2)
    total, splits, height = 0.0, 0, len(stretches)
    while height > 0:
        top = stack[height - 1]
        start, end, low, high, whole = top[0], top[1], top[2], top[3], top[4]
        middle = (low + high) / 2
        halves = _push(N, t, top, start, end, low, middle) + _push(
            N, t, stack[height], start, end, middle, high
        )
        if abs(halves - whole) > tolerance * _larger(size, 1e-5) and splits < _MAX_SPLITS:
            splits += 1
            height += 1
        else:
            total += halves
            height -= 1
    return total


@_subroutine
def _push(N: Measure, t: float, row: np.ndarray, start: float, end: float, low: float, high: float) -> float:
    row[0], row[1], row[2], row[3] = start, end, low, high
    row[4] = _panel(N, t, start, end, low, high)
    return row[4]


@_kernel
def _real_image(N: Measure, u: float) -> float:
    return u + _integrals(N, u, (_FLOOR * u) * (_FLOOR * u))[1]


def edges(N: Measure) -> np.ndarray:
    """x at both ends of each bulk, in a row for each."""
    return np.array([[_real_image(N, u) for u in ends] for ends in bulks(N)])


def reciprocal_stieltjes(N: Measure, x: np.ndarray) -> np.ndarray:
    """w = 1/G at each real x."""
    w = np.empty(x.size, complex)
    _invert(N, math.sqrt(2 + N.mass.sum()), x, w)
    return w


@_kernel
def _invert(N: Measure, reach: float, x: np.ndarray, w: np.ndarray) -> None:
    """Newton's method on the increasing map x(u), kept in a bracket. `reach` bounds h and |x - u|."""
    for i in range(len(x)):
        low, high = x[i] - reach, x[i] + reach
        u, last_step = x[i], math.inf
        for _ in range(100):
            outside = N.path.shape[1] == 0 and _integrals(N, u, 0.0)[0] <= 1
            h2, image, dx_du = _point(N, u, 0.0 if outside else reach * reach)
            low, high = (u, high) if image < x[i] else (low, u)
            step = (x[i] - image) / dx_du
            if abs(x[i] - image) < 1e-15 * reach or min(abs(step), high - low) < 1e-13 * abs(u):
                break
            if not (low < u + step < high and abs(step) < last_step):
                step = (low + high) / 2 - u
            u += step
            last_step = abs(step)
        w[i] = complex(u, math.sqrt(h2))
