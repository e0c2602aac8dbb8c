"""The unified theory of Barbier et al. (arXiv:2505.24849): one potential, with an overlap Q(v) for each |v|.

J is concave, so the solution of least information at any α also has the least at its own B = α A(V). These
form one curve against ln B, on which `branch` works as on the paper's. At a given B the classes of units
interact through one number, the coupling c = (m - b)/mmse_S′(τ), so the search is in one dimension.
"""

import warnings
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ewnn._checks import ConvergenceWarning
from ewnn._quadrature import Interpolant
from ewnn.model import Model
from ewnn.theory.branch import alpha_of
from ewnn.theory.curves import LOG_MAX, State, UnalignedCurve, linear_term, product
from ewnn.theory.roots import find_root, safe_log
from ewnn.theory.units import Units

_B_LOW, _B_HIGH = 1e-200, 1e295  # between them nothing overflows
_TOLERANCE = 1e-6  # on a trial's mismatch; a root leaves far less, and a jump far more
_SMALL = 1e-5  # below this q̂2/(1 + τ), differences in τ cancel, and the midpoint rule takes over
_RESOLUTION = 0.004  # the least jump, in q_W - V/V(0), that the curve is sure to be cut at


class Trial(NamedTuple):
    """Overlaps for every class (columns), at each of some values of B (rows)."""

    row: np.ndarray  # which B
    x: np.ndarray  # what was supposed: -ln b, or the coupling
    mismatch: np.ndarray  # its relative excess over what the overlaps then produce
    squares: np.ndarray  # v²
    shares: np.ndarray
    t: np.ndarray  # ln Q̂(v)

    def take(self, index: np.ndarray) -> "Trial":
        return Trial(*(field[index] for field in self))


def _minima(family: Callable[[np.ndarray, np.ndarray], Trial], grid: np.ndarray) -> Trial:
    """The members family(row of the grid, x) at which the mismatch rises or jumps through zero."""
    rows = np.repeat(np.arange(len(grid)), grid.shape[1])
    below = family(rows, grid.ravel()).mismatch.reshape(grid.shape) < 0
    below[:, 0], below[:, -1] = True, False  # a row without a root offers an end, whose mismatch tells
    rows, nodes = np.nonzero(below[:, :-1] & ~below[:, 1:])
    ends = grid[rows, nodes], grid[rows, nodes + 1]
    # Scaled so that the search stops above the rounding of the mismatch.
    return family(rows, find_root(lambda x: family(rows, x).mismatch / 100, *ends))


class UnifiedCurve(UnalignedCurve):
    """The unified theory's solution of least information at each B. With Q = 0 it is the universal curve."""

    _near = np.nan  # which root each class takes; see Units.respond

    @cached_property
    def _units(self) -> Units:
        return Units(self.activation, self.prior, self.readout, self.gamma)

    @cached_property
    def _inverse(self) -> Interpolant:
        """ln(1 + τ)/y against y = -ln mmse_S(τ)."""

        def ratio(y: np.ndarray) -> np.ndarray:
            return find_root(lambda r: np.log(self._denoising.mmse(np.expm1(r * y))) / y + 1, 0 * y, y / y)

        return Interpolant(ratio, [0, 0.1, 0.3, 1, 2, 4, 8, 16, 40, 120, 700], 1e-10, "the inverse of mmse_S")

    def _tau(self, b: np.ndarray) -> np.ndarray:
        """The τ at which mmse_S(τ) = b."""
        y = -np.log(np.clip(b, 1e-300, 1))
        return np.expm1(y * self._inverse(y))

    def _coupling(self, b: np.ndarray, q2_hat: np.ndarray) -> np.ndarray:
        """c = (m - b)/mmse_S′(τ)."""
        tau, S = self._tau(b), self._denoising
        snr = np.array([tau, tau + q2_hat / 2, tau + q2_hat])
        (before, after), capped = S.mmse(snr[::2]), np.minimum(snr[:2], 1e100)
        slope = -S.mmse_slope(capped) * (1 + capped) ** 2  # scaled, so that it does not underflow
        midpoint = q2_hat * slope[1] * ((1 + tau) / (1 + snr[1])) ** 2
        difference = (before - after) * (1 + tau) * (1 + tau)
        return np.where(q2_hat < _SMALL * (1 + tau), midpoint, difference) / slope[0]

    def _matrix_part(self, b: np.ndarray, q2_hat: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """m = mmse_S(τ + q̂2), and ι(τ + q̂2) - ι(τ) - q̂2 m/4."""
        tau, S = self._tau(b), self._denoising
        snr = np.array([tau, tau + q2_hat])
        (before, after), iota = S.mmse(snr), S.information(snr)
        m = b * (after / before)
        difference = iota[1] - iota[0] - q2_hat * m / 4
        return m, np.where(q2_hat < _SMALL * (1 + tau), q2_hat * (b - m) / 8, difference)

    def _unexplained(self, squares: np.ndarray, shares: np.ndarray, t: np.ndarray) -> np.ndarray:
        """b = 1 - E v² Q²."""
        Q, distance = self.prior._split(np.exp(t))
        return np.sum(shares * squares * distance * (1 + Q), axis=1)

    def _candidates(self, B: np.ndarray) -> Trial:
        """The stationary points that may have the least information, and any jumps that hide one."""
        q2_hat = self.activation.mu2**2 * B

        def free(row: np.ndarray, y: np.ndarray) -> Trial:
            """Suppose that b = exp(-y), and let each class do what is best at that coupling."""
            c = self._coupling(np.exp(-y), q2_hat[row])
            squares, shares = self._units.classes(c, B[row], self._near)
            t = self._units.respond(c, B[row], squares, self._near)
            reached = -np.log(np.maximum(self._unexplained(squares, shares, t), 1e-300))
            return Trial(row, y, (y - reached) / (1 + y), squares, shares, t)

        if self.activation.mu2 == 0:  # no coupling, so nothing to search for
            return free(np.arange(B.size), np.zeros(B.size))._replace(mismatch=np.zeros(B.size))
        grid = (np.log1p(q2_hat)[:, None] + 2) * np.linspace(0, 1, 32) ** 2
        grid[:, -1] = 700  # beyond any b
        found = _minima(free, grid)
        stuck = found.take(np.abs(found.mismatch) > _TOLERANCE)
        if not (self.readout.discrete and stuck.row.size):
            return found
        before, after = np.sort([free(stuck.row, stuck.x + shift).t for shift in (-1e-9, 1e-9)], axis=0)
        hidden = self._within_jump(B[stuck.row], stuck, before, after)
        return Trial(*map(np.concatenate, zip(found, *hidden, strict=True)))

    def _within_jump(self, B: np.ndarray, stuck: Trial, before: np.ndarray, after: np.ndarray) -> list[Trial]:
        """Where overlap weakens the coupling, a class may stop short of its own best root, or stay at Q = 0.

        So that class, the pivot, is led through all its overlaps, and the others keep to their stretches.
        """
        jumps = self.prior.overlap(np.exp(after)) - self.prior.overlap(np.exp(before))
        pivot = np.argmax(np.where(stuck.squares > 0, jumps, -np.inf), axis=1)
        q2_hat = self.activation.mu2**2 * B

        def pinned(i: np.ndarray, c: np.ndarray, pin: np.ndarray | float) -> Trial:
            squares, shares = stuck.squares[i], stuck.shares[i]
            t = self._units.respond(np.maximum(c, 0), B[i], squares, before[i])
            t[np.arange(i.size), pivot[i]] = pin
            produced = self._coupling(self._unexplained(squares, shares, t), q2_hat[i])
            return Trial(stuck.row[i], c, (c - produced) / (np.abs(c) + produced), squares, shares, t)

        def led(i: np.ndarray, t: np.ndarray) -> Trial:
            Q, distance = self.prior._split(np.exp(t))
            slope = np.minimum(self.activation._remainder.slope(Q, distance), 1e100)
            return pinned(i, (self.gamma * np.exp(t) / stuck.squares[i, pivot[i]] - B[i] * slope) / Q, t)

        top = np.clip(after[np.arange(pivot.size), pivot, None], 0, 20) + 1
        couplings = self._coupling(np.exp(-stuck.x), q2_hat)[:, None] * np.geomspace(0.01, 100, 41)
        return [
            _minima(led, top - (top + 18) * np.linspace(1, 0, 64) ** 2),
            _minima(lambda i, c: pinned(i, c, -np.inf), couplings),
        ]

    def _averages(self, B: np.ndarray, trial: Trial, d: int | None) -> State:
        """The state of a trial: the paper's, with the prior's terms averaged over v."""
        sigma, snr = self.activation, np.exp(trial.t)
        Q, distance = self.prior._split(snr)

        def mean(values: np.ndarray) -> np.ndarray:
            return product(trial.shares, values).sum(axis=1)

        m, matrix = self._matrix_part(mean(trial.squares * distance * (1 + Q)), sigma.mu2**2 * B)
        error, linear = linear_term(sigma, B, mean(trial.squares * distance), d)
        V = sigma.mu2**2 * m / 2 + mean(trial.squares * sigma._remainder.gap(distance)) + error
        rest = (matrix + linear) / self.gamma - mean(product(snr, distance)) / 2
        return State(B, mean(snr), mean(Q), mean(distance), m, V, mean(self.prior._information(snr)), rest)

    def _rank(self, state: State, trial: Trial) -> np.ndarray:
        """The information at a given B. A stationary point wins over a jump that rounding alone favours."""
        information = state.prior_part + state.rest + state.B * state.V / (2 * self.gamma)
        return information * (1 + 1e-9 * (np.abs(trial.mismatch) > _TOLERANCE))

    def _best(self, B: np.ndarray) -> Trial:
        found = self._candidates(B)
        order = np.lexsort([self._rank(self._averages(B[found.row], found, None), found), found.row])
        return found.take(order[np.searchsorted(found.row[order], np.arange(B.size))])

    def state(self, B: np.ndarray, qw_hat: np.ndarray | None = None) -> State:
        """The state at B, which decides the overlaps too."""
        inner = np.clip(B, _B_LOW, _B_HIGH)
        learns = self.activation.mu2 != 0 or self.activation.g1 > 0
        snr = np.where((B > 1) & learns, np.inf, 0)
        limits = self._assemble(B, snr, *self.prior._split(snr))  # without data, and with infinitely many
        ends = inner != B
        return State(*np.where(ends, limits, self._averages(inner, self._best(inner), self.d)))

    def __call__(self, t: np.ndarray) -> State:
        return self.state(self._B(t))

    @cached_property
    def table(self) -> tuple[np.ndarray, State]:
        """The curve on nodes that close in on each of its jumps."""
        sparse = [np.arange(-700, -10, 30), np.arange(16, 40), np.linspace(40, LOG_MAX, 21)]
        t = np.sort(np.concatenate([[-np.inf, np.inf], np.arange(-10, 15.9, 0.2), *sparse]))
        fields = np.array(self(t))
        while True:
            state = State(*fields)
            progress = state.qw - state.V / (state.V[0] or 1)
            steep = np.abs(np.diff(progress))[1:-1] > _RESOLUTION
            cells = 1 + np.flatnonzero(steep & (np.diff(t[1:-1]) > 1e-7))
            if not cells.size:
                return t, state
            parts = 4 if cells.size > 16 else 32
            new = np.linspace(t[cells], t[cells + 1], parts + 1)[1:-1].ravel()
            order = np.argsort(np.append(t, new))
            t, fields = np.append(t, new)[order], np.hstack([fields, self(new)])[:, order]


class InformedUnifiedCurve(UnifiedCurve):
    """The unified theory's stable solution of largest overlap at each B."""

    _near = np.inf

    def _rank(self, state: State, trial: Trial) -> np.ndarray:
        return 2 * (np.abs(trial.mismatch) > _TOLERANCE) - state.qw


def overlap_profile(model: Model, path: UnifiedCurve, state: State, alpha: np.ndarray) -> np.ndarray:
    """Q at each of the read-out's values, in a row for each α. It warns of a state that is no solution."""
    B = np.clip(state.B, _B_LOW, _B_HIGH)
    best, inner = path._best(B), B == state.B
    misfit = np.maximum(np.abs(best.mismatch), np.abs(safe_log(alpha_of(model, state)) - safe_log(alpha)))
    if (failed := inner & ~(misfit <= _TOLERANCE)).any():
        message = (
            f"the unified theory did not converge at {failed.sum()} values of alpha, "
            f"from {alpha[failed].min():.6g} to {alpha[failed].max():.6g}: "
            f"its equations are off by up to {misfit[failed].max():.0e}"
        )
        warnings.warn(message, ConvergenceWarning, stacklevel=4)
    return np.where(
        inner[:, None], model.prior.overlap(np.exp(best.t[:, path._units.index])), state.qw[:, None]
    )
