"""What a widget draws. js/panel.js draws it in a browser, and `png` where there is none."""

import io
import re
from collections.abc import Sequence
from dataclasses import dataclass

import matplotlib as mpl
import matplotlib.figure
import numpy as np
from numpy.typing import ArrayLike

from ewnn.plots._style import STYLE

_LINES = {"solid": "-", "dotted": ":", "dashed": "--", "points": "o", "bounds": "^"}
LABELS = {
    "alpha": "sample rate α",
    "V": "error V",
    "I": "information per weight I",
    "paper": "the paper's theory",
    "unified": "the unified theory",
    "universal": "the universal theory",
    "unaligned": "if no unit were learnt",
}


@dataclass(frozen=True)
class Line:
    """A line, broken wherever it is not finite. `style` is solid, dotted, dashed, points or bounds."""

    label: str
    x: ArrayLike
    y: ArrayLike
    colour: str
    style: str = "solid"


@dataclass(frozen=True)
class Panel:
    """One pair of axes. In any label, "q_W" has a subscript.

    `marks` are vertical lines, as (label, x). The first is solid, and any other is dashed.
    """

    xlabel: str
    ylabel: str
    xlim: tuple[float, float]
    ylim: tuple[float, float]
    curves: Sequence[Line]
    marks: Sequence[tuple[str, float]] = ()
    xlog: bool = False
    ylog: bool = False
    note: str = ""


@dataclass(frozen=True)
class Matrix:
    """A heat map of values from 0 to 1."""

    title: str
    values: np.ndarray


def png(panels: Sequence[Panel | Matrix]) -> bytes:
    """Draw the panels with matplotlib."""

    def typeset(label: str) -> str:
        return re.sub(r"_(sp|W)\b", r"$_\\mathrm{\1}$", label.replace("$", r"\$"))

    with mpl.rc_context(STYLE):
        figure = mpl.figure.Figure(figsize=(8, 3.6))
        for ax, panel in zip(figure.subplots(1, len(panels), squeeze=False)[0], panels, strict=True):
            if isinstance(panel, Matrix):
                ax.imshow(panel.values, cmap="Blues", vmin=0, vmax=1)
                ax.set(title=panel.title, xticks=[], yticks=[])
                continue
            for curve in panel.curves:
                ax.plot(curve.x, curve.y, _LINES[curve.style], color=curve.colour, label=typeset(curve.label))
            for i, (label, x) in enumerate(panel.marks):
                ax.axvline(x, color="grey", linewidth=0.8, linestyle="--" if i else "-", label=typeset(label))
            ax.set(xlim=panel.xlim, xscale="log" if panel.xlog else "linear", xlabel=typeset(panel.xlabel))
            ax.set(ylim=panel.ylim, yscale="log" if panel.ylog else "linear", ylabel=typeset(panel.ylabel))
            ax.legend(title=panel.note)
        figure.savefig(buffer := io.BytesIO(), format="png", dpi=130)
    return buffer.getvalue()


def span(*values: ArrayLike, log: bool = False) -> tuple[float, float]:
    """Return axis limits that hold the finite values, with some room. A log axis has 6 decades at most."""
    shown = np.concatenate([np.ravel(value) for value in values]).astype(float)
    shown = np.log(shown[shown > 0]) if log else shown
    shown = shown[np.isfinite(shown)]
    low, high = (shown.min(), shown.max()) if shown.size else (0.0, 1.0)
    low = max(low, high - np.log(1e6)) if log else low
    room = 0.06 * (high - low) or 0.5
    low, high = np.exp([low - room, high + room]) if log else (low - room, high + room)
    return float(f"{low:.6g}"), float(f"{high:.6g}")
