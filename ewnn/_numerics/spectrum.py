"""The spectrum of R = S + √t Z, parametrised by w = u + ih = 1/G.

The inverse of the Stieltjes transform is z = w + √γ E v + ∫N(ds)/(w - s). The measure N has mass t at 0, and
mass v² P(dv) at v/√γ. The spectrum is the image of the curve on which ∫N(ds)/|w - s|² = 1, so no polynomial
is solved and no branch is chosen. Eigenvalues x are measured from their mean, √γ E v.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ewnn._numerics.compiling import kernel, subroutine
from ewnn._numerics.entrywise import Entry, entries, everywhere, where

# Reordering sums lets the loops over the poles vectorise; infinities keep their meaning.
_FAST = {"reassoc", "contract"}
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(14)
_TOLERANCE = 1e-10
_MAX_PANELS = 500  # that one integral halves at a time
_FLOOR = 1e-10  # a continuous law's h/|u| is lost in rounding below this, and counts as 0
MAX_SNR = 1e24  # beyond it, snr × mmse is within about 1e-12 of its limit


class Measure(NamedTuple):
    """The measure N: atoms, and for a continuous law a quadrature on a path below the real axis."""

    s: np.ndarray  # the atoms, ascending; one is the noise's, at 0
    mass: np.ndarray
    path: np.ndarray  # rows: Re s, Im s, Re c, Im c, where this part of ∫N/(w - s) is w Σ c/(w - s)
    t: Entry = 0.0  # the noise's mass, which `mass` leaves out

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
        return self._replace(t=t)


# The loops below neither allocate nor keep an array, so they need no reference counts. Those would double
# their running time.
_subroutine = subroutine(fastmath=_FAST, _nrt=False)
_kernel = kernel(fastmath=_FAST, _nrt=False)


def _integrals_in_numpy(N: Measure, u: np.ndarray, h2: np.ndarray) -> tuple[np.ndarray, ...]:
    """Four integrals over N(ds) at w = u + ih, where h2 is h².

    They are those of 1/|w-s|² (`level`, which is 1 on the spectrum), (u-s)/|w-s|² (`shift`, which is x - u),
    1/|w-s|⁴ (`steep_h`, which is -∂level/∂h²) and (u-s)/|w-s|⁴ (`steep_u`, which is -½ ∂level/∂u).
    """
    s, mass = N.s[:, None], N.mass[:, None]
    offset = u - s
    inverse = 1 / (offset * offset + h2)
    term = np.where(s == 0, N.t, mass) * inverse
    sums = np.sum([term, term * offset, term * inverse, term * inverse * offset], axis=1)
    if N.path.size:
        poles = 1 / ((u + 1j * np.sqrt(h2))[:, None] - (N.path[0] + 1j * N.path[1]))
        c = N.path[2] + 1j * N.path[3]
        sums += _of_path(u, h2, poles @ c, (poles * poles) @ c)
    return tuple(sums)


@subroutine(otherwise=_integrals_in_numpy, fastmath=_FAST, _nrt=False)
def _integrals(N: Measure, u: Entry, h2: Entry) -> tuple[Entry, Entry, Entry, Entry]:
    """The same sums as loops, and in real numbers, which vectorise."""
    s, mass, path, t = N
    level = shift = steep_h = steep_u = 0.0
    for j in range(len(s)):
        offset = u - s[j]
        inverse = 1 / (offset * offset + h2)
        term = (t if s[j] == 0 else mass[j]) * inverse
        level += term
        shift += term * offset
        steep_h += term * inverse
        steep_u += term * inverse * offset
    if path.shape[1] == 0:
        return level, shift, steep_h, steep_u
    h = math.sqrt(h2)
    first = second = 0j
    for j in range(path.shape[1]):
        real, imaginary = u - path[0, j], path[1, j] - h
        inverse = 1 / (real * real + imaginary * imaginary)
        pole = complex(real * inverse, imaginary * inverse)
        part = complex(path[2, j], path[3, j]) * pole
        first += part
        second += part * pole
    more = _of_path(u, h2, first, second)
    return level + more[0], shift + more[1], steep_h + more[2], steep_u + more[3]


@_subroutine
def _of_path(u: Entry, h2: Entry, first: Entry, second: Entry) -> tuple[Entry, Entry, Entry, Entry]:
    """A continuous law's part of the four integrals, from its sums of c/(w - s) and of c/(w - s)²."""
    h = np.sqrt(h2)
    w = u + 1j * h
    transform = w * first  # ∫N/(w - s)
    derivative = first - w * second
    level = -transform.imag / h
    steep_h = (derivative.real + level) / (2 * h2)
    return _larger(level, 0.0), transform.real, _larger(steep_h, 0.0), derivative.imag / (2 * h)


@subroutine(otherwise=np.maximum, fastmath=_FAST, _nrt=False)
def _larger(a: Entry, b: Entry) -> Entry:
    """max(a, b), which compiles much faster."""
    return b if b > a else a


@_subroutine
def _point(N: Measure, u: Entry, h2: Entry) -> tuple[Entry, Entry, Entry]:
    """h², x and dx/du at any u, by Newton's method on 1/level from the guess `h2`."""
    continuous = N.path.shape[1] > 0
    floor = (_FLOOR * u) * (_FLOOR * u) if continuous else 0.0
    for _ in range(200):
        level, shift, steep_h, steep_u = _integrals(N, u, h2)
        outside = (h2 == floor) & (level <= 1)  # of the bulks
        step = level * (level - 1) / steep_h
        rounding = 1e-14 * np.sqrt(1 + u * u / h2) if continuous else 1e-15
        done = outside | (abs(level - 1) < rounding) | (abs(step) < 1e-13 * h2)
        if everywhere(done):
            break
        h2 = where(done, h2, _larger(_larger(h2 + step, 1e-4 * h2), floor))
    dx_du = 2 * h2 * steep_h + where(outside, 1 - level, 2 * steep_u * steep_u / steep_h)
    return where(outside, 0.0, h2), u + shift, dx_du


# The ends of the bulks.


@_kernel
def _approach_edges(N: Measure, t: np.ndarray, side: np.ndarray, limit: np.ndarray, edge: np.ndarray) -> None:
    """Move each `edge` toward its `side` until its bulk ends. It becomes NaN if that is not before `limit`.

    1/√level is concave between atoms, so Newton's method never oversteps a root.
    """
    for i in entries(len(t)):
        noisy, u = Measure(N.s, N.mass, N.path, t[i]), edge[i]
        for _ in range(200):
            level, _, _, steep_u = _integrals(noisy, u, 0.0)
            joined = (side[i] * (limit[i] - u) <= 0) | (side[i] * steep_u <= 0)
            step = level * (np.sqrt(level) - 1) / steep_u
            done = joined | (level - 1 < 1e-15) | (abs(step) < 1e-15 * abs(u))
            if everywhere(done):
                break
            u = where(done, u, u + step)
        edge[i] = where(joined, math.nan, u)


def _atom_edges(N: Measure, t: np.ndarray, j: np.ndarray, side: ArrayLike) -> np.ndarray:
    """The u at which the bulk around atom j ends on one side (+1 or -1); NaN if it joins the next."""
    edge = N.s[j] + side * np.sqrt(np.where(N.s[j] == 0, t, N.mass[j]))
    neighbour = np.concatenate([[-np.inf], N.s, [np.inf]])[1 + j + side]
    columns = np.empty((3, *edge.shape))
    columns[0], columns[1], columns[2] = t, side, neighbour
    _approach_edges(N, *columns.reshape(3, -1), edge.reshape(-1))
    return edge


@_kernel
def _symmetric_edges(N: Measure, t: np.ndarray, edge: np.ndarray) -> None:
    """The u at which the one bulk of a continuous law ends, by bisection."""
    for i in entries(len(t)):
        noisy = Measure(N.s, N.mass, N.path, t[i])
        inside, outside = 0.0, N.path[0, -1] + np.sqrt(1 + t[i])
        for _ in range(30):
            u = (inside + outside) / 2
            within = _point(noisy, u, 1e-8 * u * u)[0] > 0
            inside, outside = where(within, u, inside), where(within, outside, u)
        edge[i] = outside


def _bulks(N: Measure, t: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each bulk at each of these noises: the index of its noise, and its two ends in u."""
    if N.path.size:
        edge = np.empty(t.size)
        _symmetric_edges(N, t, edge)
        return np.arange(t.size), -edge, edge
    start, end = _atom_edges(N, t[:, None], np.arange(N.s.size), np.array([[[-1]], [[1]]]))
    gap = np.ones((t.size, N.s.size + 1), bool)  # before each atom, and after the last
    gap[:, 1:-1] = end[:, :-1] < start[:, 1:]  # not so if either is NaN
    return np.nonzero(gap[:, 1:])[0], start[gap[:, :-1]], end[gap[:, 1:]]


def edges(N: Measure) -> np.ndarray:
    """x at both ends of each bulk, in a row for each."""
    _, start, end = _bulks(N, np.array([N.t]))
    u = np.column_stack([start, end])
    _to_real_image(N, u.reshape(-1))
    return u


@_kernel
def _to_real_image(N: Measure, u: np.ndarray) -> None:
    for i in entries(len(u)):
        u[i] += _integrals(N, u[i], (_FLOOR * u[i]) * (_FLOOR * u[i]))[1]


def splittings(N: Measure) -> np.ndarray:
    """The snr at which a gap opens between each two atoms, by bisection; inf if none does."""
    j = np.arange(N.s.size - 1)
    closed, opened = np.full(j.size, 1 / MAX_SNR), np.full(j.size, MAX_SNR)
    for _ in range(40):
        snr = np.sqrt(closed * opened)
        joined = np.isnan(_atom_edges(N, 1 / snr, j, 1))
        closed, opened = np.where(joined, snr, closed), np.where(joined, opened, snr)
    return np.where(opened < MAX_SNR, opened, np.inf)


# The error of denoising.


@_subroutine
def _panel(N: Measure, start: Entry, end: Entry, low: Entry, high: Entry) -> Entry:
    """One bulk's share of 1 - mmse_S (if t > 1) or of 1 - mmse_S/t, between the angles `low` and `high`.

    These are the integrals of ρ η² and of (4π²/3) t ρ³. Each is taken where its complement does not cancel.
    """
    total = h2 = 0.0
    for i in range(len(_NODES)):
        # u = start + (end - start) sin²(angle), which removes the square roots at the edges.
        sine = np.sin((low + high + (high - low) * _NODES[i]) / 2)
        share = sine * sine
        u = start + (end - start) * share
        du = 2 * (end - start) * np.sqrt(share * (1 - share))
        h2, x, dx_du = _point(N, u, where(h2 > 0, h2, (end - start) * (end - start) / 4))
        w2 = u * u + h2  # ρ = h/(π |w|²), and Re G = u/|w|²
        eta = x - 2 * N.t * u / w2
        factor = where(N.t > 1, eta * eta, 4 / 3 * N.t * h2 / (w2 * w2))
        total += _WEIGHTS[i] * factor * np.sqrt(h2) / w2 * dx_du * du
    return total * (high - low) / (2 * math.pi)


@_kernel
def _fill_shares(N: Measure, t: np.ndarray, panels: np.ndarray, shares: np.ndarray) -> None:
    for i in entries(len(t)):
        noisy = Measure(N.s, N.mass, N.path, t[i])
        shares[i] = _panel(noisy, panels[i, 0], panels[i, 1], panels[i, 2], panels[i, 3])


def _integrate(
    N: Measure, t: np.ndarray, noise: np.ndarray, stretches: np.ndarray, tolerance: float
) -> np.ndarray:
    """For each t, the sum of `_panel` over its stretches of u, halving panels until that changes nothing.

    `noise` holds the index in `t` of each stretch, and later of each panel.
    """

    def shares(noise: np.ndarray, panels: np.ndarray) -> np.ndarray:
        values = np.empty(noise.size)
        _fill_shares(N, t[noise], panels, values)
        return values

    panels = np.hstack([stretches, np.tile([0, np.pi / 2], (noise.size, 1))])
    whole = shares(noise, panels)
    allowed = tolerance * np.maximum(np.bincount(noise, whole), 1e-5)
    total = np.zeros(t.size)
    while noise.size:
        left, right = panels.copy(), panels.copy()
        left[:, 3] = right[:, 2] = (panels[:, 2] + panels[:, 3]) / 2
        on_left, on_right = shares(noise, left), shares(noise, right)
        rough = np.abs(on_left + on_right - whole) > allowed[noise]
        total += np.bincount(noise, np.where(rough, 0, on_left + on_right), t.size)
        noise = np.tile(noise[rough], 2)
        panels = np.vstack([left[rough], right[rough]])
        whole = np.append(on_left[rough], on_right[rough])
        if np.bincount(noise, minlength=1).max() > _MAX_PANELS + 2 * N.s.size:
            raise ValueError("the quadrature for mmse_S does not converge with this read-out law and gamma")
    return total


def mmse(N: Measure, gamma: float, snr: ArrayLike) -> np.ndarray:
    """mmse_S at each snr, by quadrature over the spectrum."""
    snr = np.asarray(snr, dtype=float)
    t = 1 / snr[snr > 0]
    noise, start, end = _bulks(N, t)
    copies = 1
    if N.path.size:  # take half of the symmetric bulk, and cut it where the noise's own would end
        cut = np.sqrt(t / max(1 - gamma, 1e-3))
        cuts = np.minimum(np.outer(cut, [0, 1, 10, np.inf]), end[:, None])
        kept = cuts[:, :-1] < cuts[:, 1:]
        noise, start, end = np.nonzero(kept)[0], cuts[:, :-1][kept], cuts[:, 1:][kept]
        copies = 2
    tolerance = _TOLERANCE * min(2 * gamma, 1.0)  # 1 - total can be as small as 2γ
    total = copies * _integrate(N, t, noise, np.column_stack([start, end]), tolerance)
    error = np.ones(snr.shape)
    error[snr > 0] = (1 - total) * np.minimum(t, 1)
    return error[()]


# The Stieltjes transform.


def reciprocal_stieltjes(N: Measure, x: np.ndarray) -> np.ndarray:
    """w = 1/G at each real x."""
    w = np.empty(x.size, complex)
    _invert(N, math.sqrt(2 + N.mass.sum() + N.t), x, w)
    return w


@_kernel
def _invert(N: Measure, reach: float, x: np.ndarray, w: np.ndarray) -> None:
    """Newton's method on the increasing map x(u), kept in a bracket. `reach` bounds h and |x - u|."""
    for i in entries(len(x)):
        low, high = x[i] - reach, x[i] + reach
        u, last_step = x[i], math.inf
        for _ in range(100):
            outside = N.path.shape[1] == 0 and _integrals(N, u, 0.0)[0] <= 1
            h2, image, dx_du = _point(N, u, where(outside, 0.0, reach * reach))
            miss = x[i] - image
            low, high = where(miss > 0, u, low), where(miss > 0, high, u)
            step = miss / dx_du
            rounding = 1e-13 * abs(u)
            done = (abs(miss) < 1e-15 * reach) | (abs(step) < rounding) | (high - low < rounding)
            if everywhere(done):
                break
            safe = (low < u + step) & (u + step < high) & (abs(step) < last_step)
            step = where(safe, step, (low + high) / 2 - u)
            u = where(done, u, u + step)
            last_step = abs(step)
        w[i] = u + 1j * np.sqrt(h2)
