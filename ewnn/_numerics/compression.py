"""A few weighted atoms in place of many positive numbers, which may span many decades."""

import numpy as np

from ewnn._numerics.quadrature import Rule

_ATOMS_IN_DECADE = 4


def compressed(values: np.ndarray) -> Rule:
    """Descending atoms, and how many of the values each stands for.

    Each decade gets the Gauss rule of its own values, which keeps their first seven moments.
    """
    decades = np.floor(np.log10(values.max() / values))
    rules = [_gauss_rule(values[decades == decade]) for decade in np.unique(decades)]
    atoms, counts = map(np.concatenate, zip(*rules, strict=True))
    order = np.argsort(-atoms)
    return atoms[order], counts[order]


def _gauss_rule(values: np.ndarray) -> Rule:
    """By Lanczos's method. It ends early if there are few distinct values, and then gives those."""
    basis = np.full((1, values.size), values.size**-0.5)
    while len(basis) < _ATOMS_IN_DECADE:
        new = values * basis[-1]
        for _ in range(2):  # once is not enough to make it orthogonal
            new -= (basis @ new) @ basis
        if np.linalg.norm(new) < 1e-4 * values.max():
            break
        basis = np.vstack([basis, new / np.linalg.norm(new)])
    atoms, vectors = np.linalg.eigh((basis * values) @ basis.T)
    return atoms, values.size * vectors[0] ** 2
