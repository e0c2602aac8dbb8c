"""Theory and measurements against the sample rate."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

import ewnn
from ewnn._checks import choice, number
from ewnn.plots._style import GREY, LABELS, PHASE_COLOURS


def phases(
    model: "ewnn.Model", alpha_max: float, quantity: str
) -> Iterator[tuple[str, np.ndarray, np.ndarray, np.ndarray]]:
    """Yield each phase's name, a grid of α through the transition, `quantity` on it, and where it wins."""
    alpha_sp = ewnn.transition(model)
    alpha = np.linspace(0, alpha_max, 301)[1:]
    if 0 < alpha_sp < alpha_max:
        alpha = np.union1d(alpha, [alpha_sp])
    for phase, wins in (("universal", alpha <= alpha_sp), ("specialisation", alpha >= alpha_sp)):
        yield phase, alpha, getattr(ewnn.solve(model, alpha, phase=phase), quantity), wins


def learning_curve(
    ax: Axes,
    model: "ewnn.Model",
    *,
    alpha_max: float = 4.0,
    quantity: str = "mmse",
    colour: str | None = None,
    label: str | None = None,
    metastable: bool = True,
) -> None:
    """Draw each phase as in the paper's Figure 1: solid where it is the equilibrium, dotted elsewhere.

    Parameters
    ----------
    ax, model
        Where to draw, and what.
    alpha_max
        The curve's right end.
    quantity
        The field of `ewnn.solve`'s result to draw.
    colour, label
        One colour for the model, and its one legend entry. Without `colour`, each phase has its own.
    metastable
        Whether to draw the dotted parts.
    """
    quantity = choice("quantity", quantity, list(LABELS))
    alpha_max = number("alpha_max", alpha_max, low=0)
    alpha_sp = ewnn.transition(model)
    ends = []
    for phase, alpha, y, wins in phases(model, alpha_max, quantity):
        shade = colour or PHASE_COLOURS[phase]
        name = (label if phase == "universal" else None) if colour else phase
        ax.plot(alpha[wins], y[wins], color=shade, label=name)
        if metastable:
            ax.plot(alpha, y, ":", color=shade, linewidth=1.3)
        ends.extend(y[alpha == alpha_sp])
    ax.plot([alpha_sp] * len(ends), ends, color=colour or GREY, linewidth=0.8)
    ax.set(xlabel=LABELS["alpha"], ylabel=LABELS[quantity], xlim=(0, alpha_max))


def branches(ax: Axes, model: "ewnn.Model", *, alpha_max: float = 4.0, quantity: str = "mmse") -> None:
    """Draw every solution of (89) and (102): solid if stable, dashed if not, with the transition marked.

    `quantity` is a column of `ewnn.branches`.
    """
    curves = ewnn.branches(model, alpha_max=alpha_max)
    quantity = choice("quantity", quantity, [name for name in LABELS if name in curves])
    named = set()
    for (phase, _, stable), piece in curves.groupby(["phase", "piece", "stable"], sort=False):
        name = phase if stable else "unstable"
        ax.plot(
            piece["alpha"],
            piece[quantity],
            "-" if stable else "--",
            color=PHASE_COLOURS[phase] if stable else GREY,
            label=None if name in named else name,
        )
        named.add(name)
    if (alpha_sp := ewnn.transition(model)) < alpha_max:
        ax.axvline(alpha_sp, color=GREY, linewidth=0.8, label=r"$\alpha_\mathrm{sp}$")
    ax.set(xlabel=LABELS["alpha"], ylabel=LABELS[quantity], xlim=(0, alpha_max))


def points(ax: Axes, x: ArrayLike, y: ArrayLike, *, hollow: bool = False, **style: Any) -> None:
    """Draw the mean of the measurements `y` at each distinct `x`, with a bar of one standard error.

    `style` goes to `matplotlib.axes.Axes.errorbar`: ``color``, ``marker``, ``label`` and so on.
    """
    import pandas as pd

    groups = pd.Series(np.asarray(y)).groupby(np.asarray(x))
    mean = groups.mean()
    defaults: dict[str, Any] = {"marker": "o", "linestyle": "none", "elinewidth": 1, "zorder": 3}
    if hollow:
        defaults["markerfacecolor"] = "white"
    ax.errorbar(mean.index, mean, yerr=groups.sem().fillna(0), **(defaults | style))
