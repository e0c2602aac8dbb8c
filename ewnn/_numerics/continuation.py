"""Follow solutions along a parameter: extrapolate each, and correct it by Newton's method."""

from collections.abc import Callable

import numpy as np

Array = np.ndarray
# Of (the parameter, some states as columns, their indices). It gives Newton's step for each, that step's
# size as a share of the state, and whether the state is of the kind that is wanted.
Improve = Callable[[Array, Array, Array], tuple[Array, Array, Array]]

_NEWTON_STEPS = 6
_SETTLED = 2e-4  # the error after so small a step is its square
_SHORTEST, _LONGEST = 1e-9, 1.5  # of a stride. A longer one may land on a solution of another family


def follow(
    improve: Improve, state: Array, rate: Array, start: float, end: float, what: str
) -> tuple[Array, Array]:
    """Carry states from the parameter `start` to `end`, and return them with their last rate of change.

    Each has a stride of its own, which grows while Newton's method succeeds, and shrinks when it fails.
    """
    state, rate = state.copy(), rate.copy()
    reached = np.full(state.shape[1], start)
    stride = np.full(reached.size, 1.0)
    while (rows := np.flatnonzero(reached != end)).size:
        goal = np.clip(end, reached[rows] - stride[rows], reached[rows] + stride[rows])
        span = goal - reached[rows]
        new, is_solved = _correct(improve, goal, state[:, rows] + rate[:, rows] * span, rows)
        done = rows[is_solved]
        shows_rate = is_solved & (np.abs(span) > 10 * _SETTLED)  # over a shorter span it is mostly rounding
        rate[:, rows[shows_rate]] = (new - state[:, rows])[:, shows_rate] / span[shows_rate]
        state[:, done], reached[done] = new[:, is_solved], goal[is_solved]
        stride[rows] = np.minimum(np.abs(span) * np.where(is_solved, 2, 1 / 3), _LONGEST)
        if not is_solved.all() and np.abs(span[~is_solved]).min() < _SHORTEST:
            raise ValueError(f"{what} could not be computed")
    return state, rate


@np.errstate(all="ignore")  # a stride that is too long may overflow, and then counts as a failure
def _correct(improve: Improve, parameter: Array, state: Array, rows: Array) -> tuple[Array, Array]:
    is_solved = np.full(rows.size, False)
    active = np.arange(rows.size)
    for _ in range(_NEWTON_STEPS):
        step, size, is_wanted = improve(parameter[active], state[:, active], rows[active])
        state[:, active] += step
        is_solved[active] = is_wanted & (size < _SETTLED)
        if not (active := active[(size >= _SETTLED) & (size < 0.5)]).size:
            break
    return state, is_solved
