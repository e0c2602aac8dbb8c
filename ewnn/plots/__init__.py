"""The book's figures: one style, the drawings that chapters share, and helpers for notebooks."""

from ewnn.plots._check import Estimate, check, mean
from ewnn.plots._curves import branches, learning_curve, points
from ewnn.plots._notebook import diagnostics, quote, stored, table
from ewnn.plots._style import COLOURS, GREY, LABELS, PHASE_COLOURS, use_style

__all__ = [
    "COLOURS",
    "GREY",
    "LABELS",
    "PHASE_COLOURS",
    "Estimate",
    "branches",
    "check",
    "diagnostics",
    "learning_curve",
    "mean",
    "points",
    "quote",
    "stored",
    "table",
    "use_style",
]
