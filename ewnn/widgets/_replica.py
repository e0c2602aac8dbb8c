"""The widget of the replica method's second example, a spiked matrix."""

from functools import cache

import numpy as np

import ewnn
from ewnn.plots import COLOURS, GREY
from ewnn.widgets._figure import Figure, select
from ewnn.widgets._panels import Line, Panel, span

BLUE, RED, GREEN = COLOURS[:3]
_SHARES = [0.02, 0.03, 0.05, 0.1, 0.2, 0.5, 1.0]
_SIGNALS = np.arange(1, 201) / 100  # the slider offers every fifth, from 0.2
_OVERLAPS = np.linspace(0, 1, 1001)


def _sparse(share: float) -> ewnn.Prior:
    """Return the prior of variance 1 whose entries are 0, except for a `share` that are ±1/√share."""
    if share == 1:
        return ewnn.Prior.named("rademacher")
    return ewnn.Prior([-(share**-0.5), 0, share**-0.5], [share / 2, 1 - share, share / 2])


def _potentials(share: float) -> np.ndarray:
    """Return φ(q) = ψ_W(κq) - κq²/4, with a row for each signal κ and a column for each overlap q."""
    # ψ_W is the integral of half the overlap. Far finer than the overlaps, the table adds no false maxima.
    coarse = np.linspace(0, np.sqrt(_SIGNALS[-1]), 601) ** 2
    fine = np.linspace(0, _SIGNALS[-1], 400_001)
    slope = np.interp((fine[1:] + fine[:-1]) / 2, coarse, _sparse(share).overlap(coarse)) / 2
    psi = np.append(0, np.cumsum(slope * np.diff(fine)))
    snr = np.outer(_SIGNALS, _OVERLAPS)
    return np.interp(snr, fine, psi) - snr * _OVERLAPS / 4


def _maxima(potential: np.ndarray) -> np.ndarray:
    """Return the places of the local maxima, the two ends included, by rising overlap."""
    padded = np.pad(potential, 1, constant_values=-np.inf)
    return np.flatnonzero((potential > padded[:-2]) & (potential >= padded[2:]))


def _error_line(label: str, overlaps: np.ndarray, colour: str, style: str) -> Line:
    return Line(label, _SIGNALS, 1 - overlaps**2, colour, style)


def spiked() -> Figure:
    """Show the replica potential of a spiked Wigner matrix, and its error against the signal κ.

    The spike's entries are 0, except for a share ρ that are ±1/√ρ. The error is that on their products.
    """
    pca = _error_line("PCA", np.maximum(1 - 1 / _SIGNALS, 0), GREY, "dotted")

    @cache
    def solved(share: float) -> tuple[np.ndarray, list[Line]]:
        potentials = _potentials(share)
        best = _error_line("best possible", _OVERLAPS[potentials.argmax(axis=1)], BLUE, "solid")
        nearest = _OVERLAPS[[_maxima(potential)[0] for potential in potentials]]
        return potentials, [best, _error_line("AMP", nearest, RED, "dashed"), pca]

    def frame(share: float, signal: float) -> list[Panel]:
        potentials, errors = solved(share)
        potential = potentials[np.searchsorted(_SIGNALS, signal)]
        top = potential.argmax()
        curves = [
            Line("φ(q)", _OVERLAPS[::10], potential[::10], BLUE),
            Line("highest maximum", _OVERLAPS[[top]], potential[[top]], GREEN, "points"),
        ]
        if others := [place for place in _maxima(potential) if place != top]:
            curves.append(Line("metastable", _OVERLAPS[others], potential[others], RED, "points"))
        marks = [(f"κ = {signal:g}", signal)]
        return [
            Panel("overlap q", "potential φ", (-0.03, 1.03), span(potential), curves),
            Panel("signal κ", "error 1 − q²", (0, 2), (-0.03, 1.03), errors, marks),
        ]

    controls = {
        "share": select("non-zero ρ", _SHARES, 0.05, slider=True),
        "signal": select("signal κ", _SIGNALS[19::5].tolist(), 0.85, slider=True),
    }
    return Figure.of_frames(controls, frame)
