"""Theory and measurements against the sample rate."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

import ewnn
from ewnn._checks import choice, number
from ewnn._numerics.roots import last_true
from ewnn.model import Model
from ewnn.plots._style import GREY, LABELS, PHASE_COLOURS
from ewnn.theory.equilibrium import THEORIES, theory_for


class PhaseLine(NamedTuple):
    """A quantity in one phase, on a grid of α, and where that phase is the equilibrium."""

    phase: str
    alpha: np.ndarray
    y: np.ndarray
    wins: np.ndarray


def phases(
    model: Model, alpha_max: float, quantity: str, *, theory: str = "auto", d: int | None = None
) -> Iterator[PhaseLine]:
    """The universal line and the specialised one. Their grid goes through the transition.

    Only the paper's theory has a system for each. In any other, the first line is the equilibrium up to the
    transition and (89) beyond it, and the second is the equilibrium from the transition on.
    """
    theory = theory_for(model, theory)

    def solved(alpha: np.ndarray, phase: str) -> np.ndarray:
        return getattr(ewnn.solve(model, alpha, phase=phase, theory=theory, d=d), quantity)

    alpha_sp = _change_of_phase(model, theory, d, alpha_max)
    alpha = np.union1d(np.linspace(0, alpha_max, 301), [alpha_sp])
    alpha = alpha[(alpha > 0) & (alpha <= alpha_max)]
    before, after = alpha <= alpha_sp, alpha >= alpha_sp
    if "specialisation" in THEORIES[theory].phases:
        yield PhaseLine("universal", alpha, solved(alpha, "universal"), before)
        yield PhaseLine("specialisation", alpha, solved(alpha, "specialisation"), after)
        return
    either_side = np.where(alpha == alpha_sp, 1e-7, 0)  # of a jump, which lies at the transition itself
    early, late = (alpha * (1 - either_side))[before], (alpha * (1 + either_side))[after]
    first = np.append(solved(early, "equilibrium"), solved(alpha[~before], "universal"))
    yield PhaseLine("universal", alpha, first, before)
    yield PhaseLine("specialisation", alpha[after], solved(late, "equilibrium"), after[after])


def _change_of_phase(model: Model, theory: str, d: int | None, alpha_max: float) -> float:
    """`transition`, moved by the correction for this d."""
    if d is None:
        return ewnn.transition(model, theory=theory)

    def is_universal(alpha: np.ndarray) -> np.ndarray:
        return np.asarray(ewnn.solve(model, alpha, theory=theory, d=d).phase) == "universal"

    if is_universal(np.array(alpha_max)):
        return np.inf
    return last_true(is_universal, 1e-6 * alpha_max, alpha_max)


def learning_curve(
    ax: Axes,
    model: Model,
    *,
    alpha_max: float = 4.0,
    quantity: str = "mmse",
    colour: str | None = None,
    label: str | None = None,
    metastable: bool = True,
    theory: str = "auto",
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
    universal, specialised = phases(model, alpha_max, quantity, theory=theory, d=d)
    as_one = colour is not None or label is not None
    for phase, alpha, y, wins in (universal, specialised):
        name = (label if phase == "universal" else None) if as_one else phase
        (line,) = ax.plot(alpha[wins], y[wins], color=colour if as_one else PHASE_COLOURS[phase], label=name)
        colour = line.get_color() if as_one else None  # type: ignore[assignment]
        if metastable:
            dotted = alpha > 0 if theory_for(model, theory) == "paper" else ~wins
            ax.plot(alpha[dotted], y[dotted], ":", color=line.get_color(), linewidth=1.3)
    if universal.wins.any() and specialised.wins.any():  # the step from the end of one to the other's start
        x = [universal.alpha[universal.wins][-1], specialised.alpha[specialised.wins][0]]
        step = [universal.y[universal.wins][-1], specialised.y[specialised.wins][0]]
        ax.plot(x, step, color=colour or GREY, linewidth=0.8)
    ax.set(xlabel=LABELS["alpha"], ylabel=LABELS[quantity], xlim=(0, alpha_max))


def branches(
    ax: Axes, model: Model, *, alpha_max: float = 4.0, quantity: str = "mmse", theory: str = "auto"
) -> None:
    """Draw every solution of (89) and (102): solid if stable, dashed if not, with the transition marked.

    `quantity` is a column of `ewnn.branches`, and `theory` is as for that function.
    """
    curves = ewnn.branches(model, alpha_max=alpha_max, theory=theory)
    quantity = choice("quantity", quantity, [name for name in LABELS if name in curves])
    named = set()
    for (phase, _, stable), piece in curves.groupby(["phase", "piece", "stable"], sort=False):
        name = phase if stable else "unstable"
        dashes, colour = ("-", PHASE_COLOURS[phase]) if stable else ("--", GREY)
        ax.plot(piece["alpha"], piece[quantity], dashes, color=colour, label=None if name in named else name)
        named.add(name)
    if (alpha_sp := ewnn.transition(model, theory="paper")) < alpha_max:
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
