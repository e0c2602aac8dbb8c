"""The widgets that show one stored frame for each setting of their controls."""

from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING

import numpy as np
from numpy.polynomial import hermite_e
from scipy.special import factorial

import ewnn
from ewnn._checks import number
from ewnn.model.activation import ActivationLike
from ewnn.model.functions import FUNCTIONS, POLYNOMIALS
from ewnn.model.laws import LawLike
from ewnn.plots import COLOURS, GREY, PHASE_COLOURS
from ewnn.widgets._figure import Figure, select, shown
from ewnn.widgets._panels import LABELS, Line, Panel, span

if TYPE_CHECKING:
    import pandas as pd

BLUE, RED, GREEN = COLOURS[:3]


def hermite(activation: ActivationLike = "relu") -> Figure:
    """Show an activation beside its Hermite sum (27), and g beside its series (57), both cut at order L.

    The menu starts at `activation`, and also offers the built-in ones.
    """
    first = ewnn.Activation.named(activation)
    z, x = np.linspace(-4, 4, 161), np.linspace(0, 1, 81)

    @cache
    def exact(name: str) -> tuple[ewnn.Activation, np.ndarray]:
        sigma = first if name == first.name else ewnn.Activation.named(name)
        return sigma, sigma.g(x)

    def frame(name: str, order: int) -> list[Panel]:
        sigma, g = exact(name)
        mu, orders = sigma.hermite(order), np.arange(order + 1)
        terms = mu / factorial(orders)
        partial = Line("Hermite sum to order L", z, hermite_e.hermeval(z, terms), RED, "dashed")
        g_to_order = x[:, None] ** orders @ (mu * terms * (orders > 2))
        series = Line("series to order L", x, g_to_order, RED, "dashed")
        return [
            Panel("z", "σ(z)", (-4, 4), span(sigma(z)), [Line("σ", z, sigma(z), BLUE), partial]),
            Panel("correlation c", "g(c)", (0, 1), span(g), [Line("g", x, g, BLUE), series]),
        ]

    names = list(dict.fromkeys([*POLYNOMIALS, *FUNCTIONS, first.name]))
    controls = {
        "activation": select("activation", names, first.name),
        "order": select("order L", [1, 2, 3, 4, 5, 6, 8, 10, 15, 20, 30], 4, slider=True),
    }
    return Figure.of_frames(controls, frame)


def spectrum(readout: LawLike = "ones") -> Figure:
    """Show the eigenvalue density of R = S + Z/√snr, (81), and what the best estimate makes of each one."""

    def frame(gamma: float, snr: float) -> list[Panel]:
        denoising = ewnn.MatrixDenoising(gamma, readout=readout)
        edges = denoising.edges(snr)
        crowded = (1 - np.cos(np.linspace(0, np.pi, 81))) / 2  # the density is steepest at a bulk's edges
        bulks = [low + (high - low) * crowded for low, high in edges]

        def on_bulks(function: Callable[[np.ndarray, float], np.ndarray]) -> np.ndarray:
            return np.concatenate([np.append(function(bulk, snr), np.nan) for bulk in bulks])

        x, density = on_bulks(lambda bulk, _: bulk), on_bulks(denoising.density)
        xlim = span(x[density > 1e-4], [-2, 4])
        shift = on_bulks(denoising.shrink) - x
        moved = Line("estimate", x, shift, RED)
        to_zero = Line("all the way to 0", x, -x, GREY, "dotted")
        xlabel = "eigenvalue ζ of R"
        return [
            Panel(xlabel, "density ρ(ζ)", xlim, (0, span(density)[1]), [Line("ρ", x, density, BLUE)]),
            Panel(xlabel, "shift of the eigenvalue", xlim, span(shift[density > 1e-4]), [moved, to_zero]),
        ]

    controls = {
        "gamma": select("width γ", [0.1, 0.2, 0.35, 0.5, 0.75, 1, 1.5, 2, 4], 0.5, slider=True),
        "snr": select("signal/noise", [0.2, 0.5, 1, 2, 3, 5, 10, 20, 50, 100, 300], 10, slider=True),
    }
    return Figure.of_frames(controls, frame)


def covariance(model: ewnn.Model, *, alpha_max: float = 4.0) -> Figure:
    """Show the error of denoising and the model's learning curve, for 100 variances that fall as i^(-slope).

    The curve is the equilibrium for Gaussian weights, and the universal phase for any others.
    """
    snr = np.geomspace(0.01, 100, 81)
    alpha = np.linspace(0, number("alpha_max", alpha_max, low=1e-3), 161)[1:]
    phase = "equilibrium" if model.prior == ewnn.Prior.named("gaussian") else "universal"

    @cache
    def errors(slope: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        c = np.arange(1.0, 101) ** -slope
        c /= c.mean()
        variances = np.outer(c, c).reshape(-1, 1)
        linear = np.mean(variances / (1 + snr * variances), axis=0)
        best = ewnn.MatrixDenoising(model.gamma, covariance=c).mmse(snr)
        return linear, best, np.asarray(ewnn.solve(model.replace(covariance=c), alpha, phase=phase).mmse)

    def frame(slope: float) -> list[Panel]:
        (linear, best, V), (_, white_best, white_V) = errors(slope), errors(0.0)
        of_S = [
            Line("white inputs", snr, white_best, GREY, "dotted"),
            Line("best linear estimate", snr, linear, RED, "dashed"),
            Line("shifted estimator", snr, best, BLUE),
        ]
        of_lambda = [Line("white inputs", alpha, white_V, GREY, "dotted"), Line(phase, alpha, V, BLUE)]
        return [
            Panel("signal/noise", "error on the matrix", (0.01, 100), (0, 1), of_S, xlog=True),
            Panel(LABELS["alpha"], LABELS["V"], (0, alpha[-1]), (0, span(white_V)[1]), of_lambda),
        ]

    return Figure.of_frames(
        {"slope": select("slope", [0.0, 0.2, 0.4, 0.6, 0.8, 1.0], 0.6, slider=True)}, frame
    )


def _round_steps(end: float, most: int = 80) -> list[float]:
    """At most `most` multiples of a round number, as far as `end`. They hold what a reader would type."""
    power = 10 ** np.floor(np.log10(end / most))
    step = next(factor * power for factor in (1, 2, 5, 10) if end / (factor * power) < most + 1e-9)
    return [shown(step * i) for i in range(1, int(end / step + 1e-9) + 1)]


def potential(model: ewnn.Model, *, alpha_max: float = 4.0, theory: str = "auto") -> Figure:
    """Show the information (100) against q_W as α moves, with its extrema and the universal level.

    It belongs to the paper's theory, so a model outside the paper's setting needs ``theory="paper"``.
    """
    alphas = _round_steps(number("alpha_max", alpha_max, low=1e-3))
    qw = np.sin(np.linspace(0, np.pi / 2, 151)[:-1])  # crowded toward 1, where the specialised minimum sits

    def frame(alpha: float) -> list[Panel]:
        information = ewnn.potential(model, alpha, qw, theory=theory)
        level = float(ewnn.solve(model, alpha, phase="universal").mutual_information)
        found = [s for s in ewnn.fixed_points(model, alpha, theory=theory) if s.phase == "specialisation"]
        curves = [
            Line("landscape I(q_W)", qw, information, PHASE_COLOURS["specialisation"]),
            Line("universal phase", qw, np.full(qw.size, level), PHASE_COLOURS["universal"], "dashed"),
        ]
        for label, stable, colour in (("minimum", True, GREEN), ("maximum", False, GREY)):
            if points := [(s.qw, s.mutual_information) for s in found if s.stable == stable]:
                x, y = np.array(points).T
                curves.append(Line(label, x, y, colour, "points"))
        # A continuous prior's potential diverges at q_W = 1, which must not flatten the rest.
        ylim = span(information[qw < 0.98], level, *(s.mutual_information for s in found))
        return [Panel("overlap q_W", LABELS["I"], (-0.02, 1.02), ylim, curves)]

    alpha_sp = ewnn.transition(model, theory=theory)
    start = min(alphas, key=lambda alpha: abs(alpha - min(alpha_sp, alpha_max)))
    return Figure.of_frames({"alpha": select("α", alphas, start, slider=True)}, frame)


def phase_diagram(table: "pd.DataFrame") -> Figure:
    """Show the transition (6) and the spinodals against the width γ and against the noise Δ.

    `table` has a row for every combination of its columns activation, prior, gamma and delta, and the
    columns alpha_sp, spinodal_low and spinodal_high, which are nan or inf where there is none. A column
    alpha_1, of `ewnn.one_unit_threshold`, is drawn too.
    """
    keys = ["activation", "prior", "gamma", "delta"]
    lines = {
        "alpha_sp": ("transition α_sp", RED, "solid"),
        "spinodal_low": ("lower spinodal", BLUE, "dashed"),
        "spinodal_high": ("upper spinodal", GREEN, "dotted"),
    }
    if "alpha_1" in table:
        lines["alpha_1"] = ("one-unit threshold α₁", COLOURS[3], "solid")
    if missing := [column for column in [*keys, *lines] if column not in table]:
        raise ValueError(f"table must have the columns {', '.join([*keys, *lines])}, but lacks {missing}")
    axes = {key: table[key].unique().tolist() for key in keys}
    axes |= {key: sorted(axes[key]) for key in ("gamma", "delta")}
    rows = {row[:4]: row[4:] for row in table[[*keys, *lines]].itertuples(index=False, name=None)}
    if not len(table) == len(rows) == np.prod([len(axis) for axis in axes.values()]):
        raise ValueError(f"table must have exactly one row for each combination of {', '.join(keys)}")

    def panel(label: str, x: list, here: float, values: list[tuple], ylim: tuple[float, float]) -> Panel:
        columns = zip(lines.values(), np.array(values, dtype=float).T, strict=True)
        curves = [Line(name, x, y, colour, style) for (name, colour, style), y in columns]
        marks = [(f"{label[-1]} = {here:g}", here)]
        return Panel(label, LABELS["alpha"], span(x, log=True), ylim, curves, marks, xlog=True, ylog=True)

    def frame(activation: str, prior: str, gamma: float, delta: float) -> list[Panel]:
        by_gamma = [rows[activation, prior, other, delta] for other in axes["gamma"]]
        by_delta = [rows[activation, prior, gamma, other] for other in axes["delta"]]
        ylim = span(by_gamma, by_delta, log=True)
        return [
            panel("width γ", axes["gamma"], gamma, by_gamma, ylim),
            panel("noise Δ", axes["delta"], delta, by_delta, ylim),
        ]

    controls = {key: select(key, axes[key], axes[key][0]) for key in ("activation", "prior")}
    for key, label in (("gamma", "width γ"), ("delta", "noise Δ")):
        controls[key] = select(label, axes[key], axes[key][len(axes[key]) // 2], slider=True)
    why = "There is no transition here, at any width or noise of the table: the student never specialises."
    return Figure.of_frames(controls, frame, if_empty=why)
