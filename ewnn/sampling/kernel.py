"""The passes over the samples that rule.py asks for: to price some moves, and to make one.

They come compiled, for the activations and channels of forms.py, and in NumPy for all else.
"""

import functools

import numpy as np
from numpy import float32 as f32

from ewnn._numerics.compiling import kernel, subroutine
from ewnn._numerics.quadrature import Function
from ewnn.sampling.forms import Change, Loss
from ewnn.sampling.rule import Cache, Lanes, Loop, Plan, make_visits, relative_sign
from ewnn.sampling.stamp import stamp

_vectorised = subroutine(_nrt=False, fastmath={"reassoc", "contract", "nsz", "nnan", "ninf"})


@functools.cache
def compiled_loop(change: Change, loss: Loss, parameter_count: int) -> Loop:
    """The loop, compiled for these forms of the activation and the channel."""

    @_vectorised
    def price(cache: Cache, i: int, other: int, lanes: Lanes, out: np.ndarray) -> None:
        # The four lanes are written out, so that each sum stays in a register.
        x, p, c = cache.inputs, cache.parameters, cache.coupling[i]
        j0, j1, j2, j3 = lanes.columns[0], lanes.columns[1], lanes.columns[2], lanes.columns[3]
        e0, e1, e2, e3 = lanes.steps[0], lanes.steps[1], lanes.steps[2], lanes.steps[3]
        s0 = s1 = s2 = s3 = f32(0)
        if other == i:
            for n in range(len(cache.field)):
                h, y, field = cache.pre[i, n], cache.y[n], cache.field[n]
                s0 += loss(y, field, c, change(p, h, e0 * x[j0, n]))
                s1 += loss(y, field, c, change(p, h, e1 * x[j1, n]))
                s2 += loss(y, field, c, change(p, h, e2 * x[j2, n]))
                s3 += loss(y, field, c, change(p, h, e3 * x[j3, n]))
        else:  # the partner's weight makes the move that keeps vᵀW as it is
            sign = f32(relative_sign(cache, i, other))
            for n in range(len(cache.field)):
                h, g, y, field = cache.pre[i, n], cache.pre[other, n], cache.y[n], cache.field[n]
                a0, a1, a2, a3 = e0 * x[j0, n], e1 * x[j1, n], e2 * x[j2, n], e3 * x[j3, n]
                s0 += loss(y, field, c, change(p, h, a0) + sign * change(p, g, -sign * a0))
                s1 += loss(y, field, c, change(p, h, a1) + sign * change(p, g, -sign * a1))
                s2 += loss(y, field, c, change(p, h, a2) + sign * change(p, g, -sign * a2))
                s3 += loss(y, field, c, change(p, h, a3) + sign * change(p, g, -sign * a3))
        scale = 0.5 * c * c
        out[0], out[1], out[2], out[3] = scale * s0, scale * s1, scale * s2, scale * s3

    @_vectorised
    def move(cache: Cache, i: int, j: int, step: f32) -> None:
        h, x, field, c = cache.pre[i], cache.inputs[j], cache.field, cache.coupling[i]
        for n in range(len(field)):
            field[n] += c * change(cache.parameters, h[n], step * x[n])
            h[n] += step * x[n]

    def loop(cache: Cache, plan: Plan, lanes: Lanes) -> int:
        return make_visits(price, move, cache, plan, lanes)

    stamp(loop, f"{change.__name__}{parameter_count}{loss.__name__}")
    return kernel(nogil=True)(loop)


def array_loop(sigma: Function, misfit: Function) -> Loop:
    """The loop in NumPy, for any activation and channel. `misfit` is -ln P(y | field) for each row."""

    def change(cache: Cache, i: int, shift: np.ndarray) -> np.ndarray:
        h = cache.pre[i, : cache.field.size]
        return cache.coupling[i] * (sigma(h + shift) - sigma(h))

    def price(cache: Cache, i: int, other: int, lanes: Lanes, out: np.ndarray) -> None:
        shifts = lanes.steps[:, None] * cache.inputs[lanes.columns, : cache.field.size]
        changes = change(cache, i, shifts)
        if other != i:
            changes += change(cache, other, -relative_sign(cache, i, other) * shifts)
        misfits = misfit(np.vstack([cache.field, cache.field + changes]))
        out[:] = misfits[1:] - misfits[0]

    def move(cache: Cache, i: int, j: int, step: f32) -> None:
        cache.field[:] += change(cache, i, step * cache.inputs[j, : cache.field.size])
        cache.pre[i] += step * cache.inputs[j]

    return functools.partial(make_visits, price, move)
