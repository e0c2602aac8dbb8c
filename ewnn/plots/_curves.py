"""Theory and measurements against the sample rate."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

import ewnn
from ewnn._checks import choice, number
from ewnn.model import Model
from ewnn.plots._style import GREY, LABELS, PHASE_COLOURS
from ewnn.theory.equilibrium import THEORIES, caveat
from ewnn.theory.thresholds import equilibrium_changes_phase, unified_jumps

_CAVEAT = "paper's theory; for read-outs of unequal size, see the unified theory"


class PhaseLine(NamedTuple):
    """A quantity in one phase, on a grid of α, and where that phase is the equilibrium."""

    phase: str
    alpha: np.ndarray
    y: np.ndarray
    wins: np.ndarray


def phases(
    model: Model, alpha_max: float, quantity: str, *, theory: str = "paper", d: int | None = None
) -> Iterator[PhaseLine]:
    """The universal line and the specialised one. Their grid goes through the transition."""
    alpha_sp = equilibrium_changes_phase(model, theory, d)
    jumps = unified_jumps(model, d) if theory == "unified" else []
    either_side = np.outer(jumps, [1 - 1e-7, 1 + 1e-7])
    alpha = np.union1d(np.linspace(0, alpha_max, 301), np.append(either_side, alpha_sp))
    alpha = alpha[(alpha > 0) & (alpha <= alpha_max)]
    universal = ewnn.solve(model, alpha, phase="universal", theory=theory, d=d)
    yield PhaseLine("universal", alpha, getattr(universal, quantity), alpha <= alpha_sp)
    other_phase = (
        "specialisation" if theory == "paper" else "equilibrium"
    )  # the unified theory has one system
    other = ewnn.solve(model, alpha, phase=other_phase, theory=theory, d=d)
    yield PhaseLine("specialisation", alpha, getattr(other, quantity), alpha >= alpha_sp)


def note_caveat(ax: Axes, model: Model, theory: str) -> None:
    """Say on the axes, once, if this theory does not suit the model."""
    if caveat(model, theory) and not any(text.get_text() == _CAVEAT for text in ax.texts):
        ax.annotate(_CAVEAT, (1, 1), xycoords="axes fraction", ha="right", va="top", color=GREY, fontsize=7)


def learning_curve(
    ax: Axes,
    model: Model,
    *,
    alpha_max: float = 4.0,
    quantity: str = "mmse",
    colour: str | None = None,
    label: str | None = None,
    metastable: bool = True,
    theory: str = "paper",
    d: int | None = None,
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
        One colour for the model, and its one legend entry. With neither, each phase has its own. A `label`
        alone takes the axes' next colour.
    metastable
        Whether to draw the dotted parts. In the unified theory, only the universal curve has one.
    theory, d
        As for `ewnn.solve`.
    """
    quantity = choice("quantity", quantity, list(LABELS))
    alpha_max = number("alpha_max", alpha_max, low=0)
    theory = choice("theory", theory, THEORIES)
    universal, specialised = phases(model, alpha_max, quantity, theory=theory, d=d)
    as_one = colour is not None or label is not None
    for phase, alpha, y, wins in (universal, specialised):
        name = (label if phase == "universal" else None) if as_one else phase
        (line,) = ax.plot(alpha[wins], y[wins], color=colour if as_one else PHASE_COLOURS[phase], label=name)
        colour = line.get_color() if as_one else None  # type: ignore[assignment]
        if metastable:
            ax.plot(alpha, y, ":", color=line.get_color(), linewidth=1.3)
    meet = universal.wins & specialised.wins
    step = [universal.y[meet], specialised.y[meet]]
    ax.plot(np.repeat(universal.alpha[meet], 2), np.ravel(step), color=colour or GREY, linewidth=0.8)
    ax.set(xlabel=LABELS["alpha"], ylabel=LABELS[quantity], xlim=(0, alpha_max))
    note_caveat(ax, model, theory)


def branches(ax: Axes, model: Model, *, alpha_max: float = 4.0, quantity: str = "mmse") -> None:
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
    note_caveat(ax, model, "paper")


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
