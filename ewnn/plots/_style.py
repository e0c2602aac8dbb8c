"""One look for every figure and widget."""

from typing import Any

import matplotlib as mpl
from cycler import cycler

#: Okabe and Ito's colour-blind-safe palette, without its faint yellow.
#: Its orange is darkened, to show in dark mode.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#A87400", "#56B4E9")
#: For guides, bounds and unstable solutions.
GREY = "#777777"
#: The colour of each phase, wherever a figure shows a single model.
PHASE_COLOURS = {"universal": COLOURS[0], "specialisation": COLOURS[1]}
#: The axis label of each field of a solution.
LABELS = {
    "alpha": r"sample rate $\alpha = n/d^2$",
    "mmse": r"error $V$",
    "generalisation_error": r"generalisation error $\varepsilon$",
    "mutual_information": r"information per weight $I$",
    "free_entropy": r"free entropy $f$",
    "qw": r"weight overlap $q_W$",
    "q2": r"overlap $q_2$",
}

STYLE: dict[Any, Any] = {
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 11,
    "errorbar.capsize": 2,
    "figure.constrained_layout.use": True,
    "figure.dpi": 100,
    "figure.figsize": (7, 3.8),
    "font.size": 10.5,
    "grid.color": "#E8E8E8",
    "image.cmap": "cividis",
    "legend.fontsize": 9.5,
    "legend.frameon": False,
    "lines.linewidth": 1.8,
    "lines.markersize": 5,
}


def use_style() -> None:
    """Draw all later figures in the book's style, and sharply if this is a notebook."""
    from IPython import get_ipython

    shell = get_ipython()
    if hasattr(shell, "kernel"):
        from matplotlib_inline.backend_inline import set_matplotlib_formats

        shell.run_line_magic("matplotlib", "inline")
        set_matplotlib_formats("retina")
    mpl.rcParams.update(STYLE)
