"""One unit of the unified theory: given B and the coupling c, it minimises γ Γ_W + v² × loss.

That is a function of one variable, for which we take t = ln q̂_W. It is stationary where γ q̂_W = v² × pull,
which is to say where v² × *gain* = 1, for gain = pull/(γ q̂_W). The gain is the same for every unit, so it is
tabulated once, and all the units read their roots off it.

A root is a minimum where the gain falls with t. Such a stretch is a *branch*, and holds at most one root. As
v² grows, a unit's root moves up its branch, until at some v² it jumps to a later branch.

`pull` and `loss` are those of unified_equations.py. Read-outs of one size do not need this file's classes.
"""

import numpy as np

from ewnn._numerics.limits import product
from ewnn._numerics.sampled_curves import falling_stretches, level_crossing
from ewnn.model import Activation, Prior
from ewnn.theory.equations import Array, weight_cost
from ewnn.theory.unified_equations import loss, pull

# The values of t at the table's nodes. The first stands for q_W = 0, and the last for q_W = 1.
T = np.concatenate([np.arange(-18, -6, 0.1), np.arange(-6, 14, 0.02), np.geomspace(14, 680, 130)])
NO_OVERLAP, FULL_OVERLAP = T[0], T[-1]


def qw_hat_at(t: Array) -> Array:
    """q̂_W, which is 0 and infinite at the table's two ends."""
    return np.where(t <= NO_OVERLAP, 0, np.where(t >= FULL_OVERLAP, np.inf, np.exp(t)))


class Unit:
    """What the units of one model share. The gain is linear in c and B, and here are its two parts."""

    def __init__(self, sigma: Activation, prior: Prior, gamma: float) -> None:
        self.sigma, self.prior, self.gamma = sigma, prior, gamma
        qw_hat = np.exp(T)
        qw, miss = prior.scalar_channel.overlap_and_mmse(qw_hat)
        parts = np.array([pull(sigma, qw, miss, c=1, B=0), pull(sigma, qw, miss, c=0, B=1)])
        self.gain_parts = np.minimum(parts / (gamma * qw_hat), 1e300)  # g′(1) is infinite if σ jumps

    def cost_and_loss(self, t: Array, c_over_B: Array) -> tuple[Array, Array]:
        """γ Γ_W, and the loss over B."""
        qw_hat = qw_hat_at(t)
        qw, miss = self.prior.scalar_channel.overlap_and_mmse(qw_hat)
        return self.gamma * weight_cost(self.prior, miss, qw_hat), loss(self.sigma, qw, miss, c_over_B, 1)


class Branches:
    """The branches at some pairs (c, B), in a row for each pair.

    Only c/B shapes them, so we divide the gain by B. A unit then enters through its *drive*, v² B.
    """

    def __init__(self, unit: Unit, c: Array, B: Array) -> None:
        self._unit = unit
        self._c_over_B = (c / B)[:, None]
        self._gain = np.column_stack([c / B, np.ones(B.shape)]) @ unit.gain_parts
        self._first, self._last = falling_stretches(self._gain)  # nodes, in a column for each branch
        self._rows = np.arange(B.size)[:, None]

    def root(self, drive: Array, branch: Array) -> Array:
        """The t at which a unit has least information on this branch: its root, or else the nearer end."""
        first, last = self._first[self._rows, branch], self._last[self._rows, branch]
        with np.errstate(divide="ignore", over="ignore"):  # a unit with v = 0 has no drive
            return level_crossing(T, self._gain, 1 / drive, first, last)

    def best(self, drive: Array, informed: bool) -> Array:
        """Each unit's t: its root of least information, or if it is `informed` its largest."""
        count = self._first.shape[1]
        t = np.array([self.root(drive, np.array([branch])) for branch in range(count)])
        cost, loss = self._unit.cost_and_loss(t, self._c_over_B)
        score = -t if informed else cost + product(drive, loss)
        is_reached = drive > self._drive_at(self._first).T[:, :, None]
        score[1:][~is_reached[1:]] = np.inf
        return np.take_along_axis(t, np.argmin(score, axis=0)[None], axis=0)[0]

    def nearest(self, t: Array) -> Array:
        """The branch that lies nearest to each t."""
        borders = (T[self._last[:, :-1]] + T[self._first[:, 1:]]) / 2
        return np.sum(t[:, :, None] > borders[:, None], axis=2)

    def entries(self, informed: bool) -> Array:
        """The drives at which `best` leaves q_W = 0, and at which it jumps to each later branch or beyond."""
        entries = self._drive_at(self._first)  # an informed unit takes a branch as soon as that has a root
        if not informed:
            for later in range(1, entries.shape[1]):
                ties = [self._tie(earlier, later) for earlier in range(later)]
                entries[:, later] = np.max(ties, axis=0)
        return np.minimum.accumulate(entries[:, ::-1], axis=1)[:, ::-1]

    def drive_for(self, t: Array) -> Array:
        """The drives at which these values of t are stationary, to the nearest node."""
        return self._drive_at(np.searchsorted(T, t))

    def _drive_at(self, nodes: Array) -> Array:
        """The drive whose root lies at these nodes."""
        with np.errstate(divide="ignore", over="ignore"):
            return 1 / self._gain[self._rows, nodes]

    def _tie(self, earlier: int, later: int) -> Array:
        """The drive at which two branches have the same information: Maxwell's construction.

        On each the information is cost + drive × loss. Equating the two is a step of Newton's method.
        """
        least = self._drive_at(self._first)[:, later]  # below it, the later branch has no root
        most = self._drive_at(self._last)[:, earlier]  # above it, the earlier one has none
        drive = least
        for _ in range(30):
            t = self.root(drive[:, None], np.array([earlier, later]))
            cost, loss = self._unit.cost_and_loss(t, self._c_over_B)
            with np.errstate(divide="ignore", invalid="ignore"):  # a row with fewer branches repeats its last
                crossing = (cost[:, 1] - cost[:, 0]) / (loss[:, 0] - loss[:, 1])
            drive, before = np.fmax(np.fmin(crossing, most), least), drive
            if np.allclose(drive, before, rtol=1e-7, atol=0):  # the error is then the square of that
                break
        return np.where(self._first[:, later] > self._first[:, later - 1], drive, np.inf)
