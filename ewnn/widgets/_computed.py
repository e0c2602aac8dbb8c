"""The explorer's curves that no table holds: for a typed activation, or a channel that is not Gaussian.

js/computed.js asks for them: of the notebook's kernel, or on the book's site of the Python in the page.
"""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np

import ewnn
from ewnn.model.builtin_channels import CHANNELS
from ewnn.theory.equilibrium import theory_for
from ewnn.theory.threshold import threshold_or_inf
from ewnn.widgets import _expression

#: The entry in the menu of activations that stands for the typed one.
TYPED = "typed"
_BESIDE_JUMP = 1e-7  # as in js/learning.js


def curve(request: str, own: Mapping[str, Any] | None = None) -> str:
    """Answer a request in JSON with the curve, or with the reason why there is none.

    `own` holds the ingredients that the user gave to the widget, by their names in its menus.
    """
    asked = json.loads(request)
    setting = {key: (own or {}).get(value, value) for key, value in asked["model"].items()}
    try:
        answer = _solved(setting, asked["theory"], np.array(asked["grid"]), asked.get("others", False))
        return json.dumps(answer, allow_nan=False)
    except ValueError as refusal:
        return json.dumps({"refusal": str(refusal)})


def _solved(setting: dict[str, Any], theory: str, grid: np.ndarray, others: bool) -> dict[str, object]:
    expression, sigma = setting.pop("expression"), setting.pop("activation")
    if sigma == TYPED:
        sigma, python = _expression.activation(expression), _expression.as_python(expression)
    else:
        sigma, python = ewnn.Activation.named(sigma), repr(sigma) if isinstance(sigma, str) else "..."
    # A channel that is not additive would see the activation's mean, which the theory leaves out.
    centred = sigma.mu0 != 0 and not CHANNELS[setting["channel"]].additive
    if centred:
        sigma, python = sigma.centred(), f"ewnn.Activation.named({python}).centred()"

    model = ewnn.Model(sigma, **setting)
    theory = theory_for(model, theory)
    alpha_sp = ewnn.transition(model, theory=theory)
    alpha_1 = threshold_or_inf(model)
    sides = [alpha_sp * (1 - _BESIDE_JUMP), alpha_sp * (1 + _BESIDE_JUMP)]
    alpha = np.union1d(grid, sides) if grid[0] < alpha_sp < grid[-1] else grid

    def values(phase: str) -> dict[str, list[float]]:
        solution = ewnn.solve(model, alpha, phase=phase, theory=theory)
        return {"V": np.ravel(solution.mmse).tolist(), "I": np.ravel(solution.mutual_information).tolist()}

    return {
        "theory": theory,
        "alpha_sp": alpha_sp if np.isfinite(alpha_sp) else None,
        "alpha_1": alpha_1 if np.isfinite(alpha_1) else None,
        "alpha": alpha.tolist(),
        "equilibrium": values("equilibrium"),
        "universal": values("universal"),
        "others": _other_branches(model, grid[-1]) if others and theory == "paper" else [],
        "centred": bool(centred),
        "python": python,
    }


def _other_branches(model: ewnn.Model, alpha_max: float) -> list[dict[str, object]]:
    """The paper's metastable and unstable solutions, in the form of `otherSolutions` in js/learning.js."""
    table = ewnn.branches(model, alpha_max=alpha_max, theory="paper").query("stable or qw > 0")
    lines: list[dict[str, object]] = []
    for (phase, _, stable), piece in table.groupby(["phase", "piece", "stable"], sort=False):
        if phase == "specialisation" and model.activation.mu2 == 0 and not piece.qw.any():
            continue  # it only repeats the universal phase
        best = ewnn.solve(model, piece.alpha.to_numpy(), theory="paper")
        wins = stable & (best.phase == phase) & np.isclose(piece.mmse, best.mmse, rtol=1e-4, atol=1e-14)
        columns = {"alpha": piece.alpha, "V": piece.mmse, "I": piece.mutual_information}
        kept = ~wins & (piece.alpha.to_numpy() > 0)
        values = {
            key: [value if keep else None for value, keep in zip(column, kept, strict=True)]
            for key, column in columns.items()
        }
        if kept.any():
            lines.append({"phase": phase, "stable": bool(stable), **values})
    return lines
