"""One Metropolis sweep: its random numbers and the cached state that the loop works on."""

import functools
import itertools
import math
from collections.abc import Iterator

import numpy as np

from ewnn import _notices
from ewnn._numerics.compiling import COMPILED
from ewnn.model import Model, Network
from ewnn.sampling.chain import State
from ewnn.sampling.forms import Parameters, compiled_forms
from ewnn.sampling.kernel import array_loop, compiled_loop
from ewnn.sampling.outer import Outer
from ewnn.sampling.rule import LANES, Cache, Lanes, Plan

_CHUNK = 256  # samples at a time in a float64 recomputation
_CHUNKS_BETWEEN_PAUSES = 16  # a pause lets Ctrl-C through
_say_once = functools.cache(_notices.say)


def _aligned(rows: int, n: int) -> np.ndarray:
    """Float32 zeros whose rows start on cache lines of 16 entries, so that no vector load straddles two."""
    lines = math.ceil(n / 16) | 1  # an odd number of them spreads the rows over the cache's sets
    width = 16 * lines
    buffer = np.zeros(rows * width + 16, np.float32)
    start = -buffer.ctypes.data % 64 // 4
    return buffer[start : start + rows * width].reshape(rows, width)


def swap_classes(model: Model, v: np.ndarray) -> np.ndarray:
    """A key that is equal for units that can swap weights: those of equal v, or |v| if the prior is even."""
    return np.abs(v) if model.prior.is_symmetric else v


def _partners(classes: np.ndarray, units: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """For each of `units` another one of its class, uniformly; itself if it is alone there."""
    # Line the units up by class, and step ahead within the class, cyclically.
    line = np.argsort(classes, kind="stable")
    place = np.argsort(line)[units]
    first = np.searchsorted(classes[line], classes[units], "left")
    size = np.searchsorted(classes[line], classes[units], "right") - first
    ahead = 1 + (rng.random(units.size) * (size - 1)).astype(int)
    return line[first + (place - first + ahead) % size]


class Metropolis:
    """The sampler of Sec. 4, with a share of swaps among its single flips.

    The loop keeps each sample's *field*, (λ + b - origin)/noise. For Gaussian noise that is the scaled
    residual, which float32 holds well however small the noise is.
    """

    def __init__(self, outer: Outer, swaps: float) -> None:
        model, data = outer.model, outer.data
        self.model, self.data = model, data
        self.swaps, self.outer = swaps, outer
        self.inputs = _aligned(data.d, data.n)
        self.inputs[:, : data.n] = data.X.T

        sigma, channel = model.activation, model.channel
        self._parameters: Parameters = ()
        self._origin: np.ndarray | float = 0.0
        self._gain = self._noise = 1.0
        self._field_type: type[np.floating] = np.float64
        if COMPILED and (forms := compiled_forms(sigma, channel)):
            self.loop = compiled_loop(forms.change, forms.loss, len(forms.parameters))
            self._parameters, self._gain = forms.parameters, forms.gain
            self._origin = outer.y if channel.additive else 0.0
            self._noise = math.sqrt(channel.delta or 0)
            self._field_type = np.float32
            self._visits_between_pauses = max(int(3e7 / data.n), 1)  # some tens of milliseconds
        else:
            _say_once(f"no compiled loop for {sigma.name} with the {channel.name} channel; using NumPy")
            self.loop = array_loop(sigma, outer.misfit)
            self._visits_between_pauses = max(int(2e5 / (data.n + 1000)), 1)

    def sweeps(self, state: State, rng: np.random.Generator) -> Iterator[State | None]:
        """See `Sampler.sweeps`."""
        model, outer, n = self.model, self.outer, self.data.n
        v, b = state.network.v, outer.constant(state)
        cache = self.empty_cache(state.network)
        yield from self.fill(cache, v, b)

        def pre(i: int) -> np.ndarray:
            return cache.pre[i, :n].astype(float)

        for sweep in itertools.count(state.sweep + 1):
            plan = self.plan(v, rng)
            accepted = 0
            for start in range(0, plan.units.size, self._visits_between_pauses):
                part = plan.part(slice(start, start + self._visits_between_pauses))
                accepted += self.loop(cache, part, Lanes.empty(v.size))
                yield None
            if outer.moves:
                v, b, output = yield from outer.move(pre, v, b, self.output(cache), rng)
                cache.coupling[:] = self._coupling(v)
                self._set_output(cache, output)
            network = Network(model.prior.values[cache.levels], v, model.activation)
            energy = model.channel.energies(outer.y, self.output(cache)).mean()
            yield State(network, sweep, {"b": b + outer.centre}, energy, accepted / cache.levels.size)

    def plan(self, v: np.ndarray, rng: np.random.Generator) -> Plan:
        """Draw the next sweep's proposals: for each four columns, k visits to random units."""
        k, d = v.size, self.data.d
        offsets = np.repeat(np.arange(0, d, LANES), k)
        shape = (offsets.size, LANES)
        units = partners = rng.integers(k, size=offsets.size)
        if self.swaps:
            others = _partners(swap_classes(self.model, v), units, rng)
            partners = np.where(rng.random(units.size) < self.swaps, others, units)
        allowances = rng.standard_exponential(shape)
        # About one proposal a sweep is declined. If all were accepted, the parity of W would be periodic.
        allowances[rng.random(shape) < 1 / (k * d + 1)] = -np.inf
        shifts = rng.integers(1, self.model.prior.values.size, size=shape)
        return Plan(rng.permutation(d), offsets, units, partners, shifts, allowances)

    def empty_cache(self, network: Network) -> Cache:
        """A cache for this network, whose pre-activations and field are left to `fill`."""
        prior, n = self.model.prior, self.data.n
        k, d = network.W.shape
        return Cache(
            inputs=self.inputs,
            y=self.data.y.astype(np.float32),
            parameters=self._parameters,
            values=prior.values / np.sqrt(d),
            surprise=-np.log(prior.probabilities),
            levels=prior.levels(network.W),
            pre=_aligned(k, n),
            field=_aligned(1, n)[0, :n].astype(self._field_type, copy=False),
            coupling=self._coupling(network.v),
        )

    def fill(self, cache: Cache, v: np.ndarray, b: float = 0.0) -> Iterator[None]:
        """Compute the pre-activations and the field from the weights, in float64."""
        W = cache.values[cache.levels]
        lam = np.empty(self.data.n)
        for chunk, start in enumerate(range(0, lam.size, _CHUNK), 1):
            part = slice(start, min(start + _CHUNK, lam.size))
            cache.pre[:, part] = pre = W @ self.data.X[part].T.astype(float)
            lam[part] = v @ self.model.activation(pre) / np.sqrt(v.size)
            if chunk % _CHUNKS_BETWEEN_PAUSES == 0:
                yield None
        self._set_output(cache, lam + b)

    def output(self, cache: Cache) -> np.ndarray:
        """λ + b on the training inputs, as the cache has it."""
        return cache.field.astype(float) * self._noise + self._origin

    def _set_output(self, cache: Cache, output: np.ndarray) -> None:
        cache.field[:] = (output - self._origin) / self._noise

    def _coupling(self, v: np.ndarray) -> np.ndarray:
        return (v * self._gain / self._noise / np.sqrt(v.size)).astype(np.float32)
