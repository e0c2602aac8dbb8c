"""Find the unified theory's stationary points at a given B.

The classes of units feel each other through one number, the coupling c, which depends on β. So the search is
in one dimension: suppose a value, let each class respond to it, and see whether the value comes back.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ewnn._numerics.roots import find_root
from ewnn.theory import equations
from ewnn.theory.curves import Curve
from ewnn.theory.equations import Array
from ewnn.theory.unified_parts import Matrix, Units

_TOLERANCE = 1e-6  # on a trial's mismatch; a root leaves far less, and a jump far more


class Trials(NamedTuple):
    """Overlaps for every class (columns) in each of some trials (rows)."""

    problem: Array  # which of the values of B a trial is for
    supposed: Array  # -ln β, or the coupling
    mismatch: Array  # its relative excess over the value that comes back
    v2: Array
    shares: Array
    log_qw_hat: Array

    @property
    def is_root(self) -> Array:
        """Whether each trial solves the equations."""
        return np.abs(self.mismatch) <= _TOLERANCE

    def take(self, index: Array) -> "Trials":
        """Some of the trials."""
        return Trials(*(field[index] for field in self))


def _sign_changes(trial: Callable[[Array, Array], Trials], grid: Array) -> Trials:
    """The trial(row of the grid, x) at which the mismatch rises through zero, or jumps across it."""
    rows = np.repeat(np.arange(len(grid)), grid.shape[1])
    below = trial(rows, grid.ravel()).mismatch.reshape(grid.shape) < 0
    # So that each row yields something. If it has no root it yields an end, whose mismatch shows that.
    below[:, 0], below[:, -1] = True, False
    rows, nodes = np.nonzero(below[:, :-1] & ~below[:, 1:])
    # The factor makes the search stop before it reaches the rounding of the mismatch.
    x = find_root(lambda x: trial(rows, x).mismatch / 100, grid[rows, nodes], grid[rows, nodes + 1])
    return trial(rows, x)


class Search:
    """The search for one curve. Each class takes its root nearest to `near`, or else of least information."""

    def __init__(self, path: Curve, near: Array | None) -> None:
        self.path, self.near = path, near
        self.matrix = Matrix(path.denoising)
        self.units = Units(path.activation, path.prior, path.readout, path.gamma)

    def candidates(self, B: Array) -> Trials:
        """For each B, the stationary points that may be the best, and any jumps that hide one."""
        if self.path.activation.mu2 == 0:  # no coupling, so nothing to search for
            trials = self._suppose_beta(B, np.arange(B.size), np.zeros(B.size))
            return trials._replace(mismatch=np.zeros(B.size))
        q2_hat = equations.matrix_snr(self.path.activation, B)
        grid = (np.log1p(q2_hat)[:, None] + 2) * np.linspace(0, 1, 32) ** 2  # of -ln β
        grid[:, -1] = 700  # beyond any β
        found = _sign_changes(lambda problem, y: self._suppose_beta(B, problem, y), grid)
        if found.is_root.all() or not self.path.readout.discrete:
            return found
        hidden = self._within_jumps(B, found.take(~found.is_root))
        return Trials(*map(np.concatenate, zip(found, *hidden, strict=True)))

    def _beta(self, v2: Array, shares: Array, log_qw_hat: Array) -> Array:
        qw, miss = self.path.prior.scalar_channel.overlap_and_mmse(np.exp(log_qw_hat))
        return np.sum(shares * v2 * equations.unexplained(qw, miss), axis=1)

    def _coupling(self, beta: Array, B: Array) -> Array:
        return self.matrix.coupling(beta, self.path.activation.mu2**2 * B)

    def _suppose_beta(self, B: Array, problem: Array, y: Array) -> Trials:
        """Suppose that β = exp(-y), and let each class respond to the coupling that this makes."""
        B = B[problem]
        c = self._coupling(np.exp(-y), B)
        v2, shares = self.units.classes(c, B, self.near)
        log_qw_hat = self.units.respond(c, B, v2, self.near)
        y_back = -np.log(np.maximum(self._beta(v2, shares, log_qw_hat), 1e-300))
        return Trials(problem, y, (y - y_back) / (1 + y), v2, shares, log_qw_hat)

    def _within_jumps(self, all_B: Array, jumps: Trials) -> list[Trials]:
        """Look between the two sides of each jump of the mismatch.

        There one class, the *jumper*, switches between two of its roots. But its own overlap weakens the
        coupling, so the solution may have it in between, or at q_W = 0. We therefore set its overlap by hand,
        while each other class keeps to the root that it had.
        """
        path, B = self.path, all_B[jumps.problem]
        sides = [self._suppose_beta(all_B, jumps.problem, jumps.supposed + step) for step in (-1e-9, 1e-9)]
        low, high = np.sort([side.log_qw_hat for side in sides], axis=0)
        leap = path.prior.overlap(np.exp(high)) - path.prior.overlap(np.exp(low))
        jumper = np.argmax(np.where(jumps.v2 > 0, leap, -np.inf), axis=1)

        def suppose_coupling(i: Array, c: Array, jumper_log_qw_hat: Array | float) -> Trials:
            v2, shares = jumps.v2[i], jumps.shares[i]
            log_qw_hat = self.units.respond(np.maximum(c, 0), B[i], v2, near=low[i])
            log_qw_hat[np.arange(i.size), jumper[i]] = jumper_log_qw_hat
            c_back = self._coupling(self._beta(v2, shares, log_qw_hat), B[i])
            return Trials(jumps.problem[i], c, (c - c_back) / (np.abs(c) + c_back), v2, shares, log_qw_hat)

        def jumper_unaligned(i: Array, c: Array) -> Trials:
            return suppose_coupling(i, c, -np.inf)

        def jumper_aligned(i: Array, log_qw_hat: Array) -> Trials:
            """The coupling is the one at which this q̂_W solves the jumper's own equation."""
            qw_hat = np.exp(log_qw_hat)
            qw, miss = path.prior.scalar_channel.overlap_and_mmse(qw_hat)
            g_prime = np.minimum(path.activation.remainder.slope(qw, miss), 1e100)
            c = (path.gamma * qw_hat / jumps.v2[i, jumper[i]] - B[i] * g_prime) / qw
            return suppose_coupling(i, c, log_qw_hat)

        top = np.clip(high[np.arange(jumper.size), jumper, None], 0, 20) + 1
        log_qw_hats = top - (top + 18) * np.linspace(1, 0, 64) ** 2  # from -18, and closer toward the top
        couplings = self._coupling(np.exp(-jumps.supposed), B)[:, None] * np.geomspace(0.01, 100, 41)
        return [_sign_changes(jumper_aligned, log_qw_hats), _sign_changes(jumper_unaligned, couplings)]
