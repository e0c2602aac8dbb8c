"""Gauss quadrature in panels, which are split wherever the integrand has a kink or a jump: at its *cuts*."""

from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.polynomial import legendre
from numpy.typing import ArrayLike

Function = Callable[[np.ndarray], np.ndarray]
Rule = tuple[np.ndarray, np.ndarray]  # nodes and weights

_MAX_CROSSINGS = 48  # on each side of 0, in `correlated_mean`
_legendre = cache(legendre.leggauss)


def normal_density(z: np.ndarray) -> np.ndarray:
    """The standard normal density."""
    return np.exp(-0.5 * z * z) / np.sqrt(2 * np.pi)


def spread(nodes: np.ndarray, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Map nodes on [-1, 1] to each panel [left, right], exactly at both ends."""
    return left[..., None] * ((1 - nodes) / 2) + right[..., None] * ((1 + nodes) / 2)


def gauss_panels(edges: ArrayLike, order: int = 16) -> Rule:
    """Gauss-Legendre nodes and weights on the panels between `edges` (sorted along the last axis)."""
    edges = np.asarray(edges, dtype=float)
    nodes, weights = _legendre(order)
    shape = (*edges.shape[:-1], (edges.shape[-1] - 1) * order)
    points = spread(nodes, edges[..., :-1], edges[..., 1:])
    return points.reshape(shape), (np.diff(edges)[..., None] / 2 * weights).reshape(shape)


def normal_panels(cuts: ArrayLike, reach: float = 9.0, order: int = 16) -> Rule:
    """Nodes and weights for a standard normal, with panels split at `cuts`; one rule per row of cuts."""
    cuts = np.asarray(cuts, dtype=float)
    # Cuts out of reach are moved to the end of their row, and dropped where every row has them.
    cuts = np.sort(np.where(np.abs(cuts) < reach, cuts, reach))
    cuts = cuts[..., : np.max(np.sum(cuts < reach, axis=-1), initial=0)]
    grid = np.linspace(-reach, reach, int(np.ceil(reach * order / 24)) + 1)
    grid = np.broadcast_to(grid, (*cuts.shape[:-1], grid.size))
    z, weights = gauss_panels(np.sort(np.concatenate([grid, cuts], axis=-1)), order)
    return z, weights * normal_density(z)


def correlated_mean(
    function: Callable[[np.ndarray, np.ndarray], np.ndarray],
    angle: float,
    cuts: np.ndarray,
    other_cuts: np.ndarray | None = None,
    reach: float = 9.0,
) -> float:
    """E function(u, u′) for standard normals of correlation cos(angle), with these cuts in u and in u′.

    It writes u, u′ = a cos(angle/2) ± b sin(angle/2), for independent a and b. Without `other_cuts` the
    function is taken to be symmetric, which halves the work.
    """
    symmetric = other_cuts is None
    other_cuts = cuts if other_cuts is None else other_cuts
    cos, sin = np.cos(angle / 2), np.sin(angle / 2)
    # The integral over a has a kink in b wherever a cut in u crosses one in u′.
    crossings = np.unique(np.round(cuts[:, None] - other_cuts, 12)) / (2 * sin)
    crossings = crossings[(crossings < reach) & (crossings >= (0 if symmetric else -reach))]
    stride = 1 + crossings.size // (_MAX_CROSSINGS if symmetric else 2 * _MAX_CROSSINGS)
    b, b_weights = normal_panels(np.append(crossings[::stride], 0), reach)
    if symmetric:
        b, b_weights = b[b > 0], 2 * b_weights[b > 0]
    shift = sin * b[:, None]
    a, a_weights = normal_panels(np.hstack([cuts - shift, other_cuts + shift]) / cos, reach)
    return b_weights @ (function(cos * a + shift, cos * a - shift) * a_weights).sum(axis=1)


def in_blocks(function: Callable[..., np.ndarray], *arrays: ArrayLike, size: int = 512) -> np.ndarray:
    """Apply a function that spreads each entry over many nodes, to `size` entries at a time."""
    broadcast = np.broadcast_arrays(*(np.asarray(each, dtype=float) for each in arrays))
    flat = [each.ravel() for each in broadcast]
    starts = range(0, max(flat[0].size, 1), size)
    joined = np.concatenate([function(*(each[i : i + size] for each in flat)) for i in starts], axis=-1)
    return joined.reshape(*joined.shape[:-1], *broadcast[0].shape)
