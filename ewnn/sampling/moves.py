"""One Metropolis sweep: its random numbers, the cached state that the kernel works on, and read-out moves."""

import warnings
from collections.abc import Iterator

import numpy as np

from ewnn.model.compiled import Forms, compiled_forms
from ewnn.model.data import Data, Network
from ewnn.model.model import Model
from ewnn.sampling.chain import State, Step
from ewnn.sampling.kernel import LANES, Cache, Plan, array_kernel, compiled_kernel

_CHUNK = 256  # samples at a time in a float64 recomputation
_SLAB = 16 * _CHUNK  # ... and between two looks at Ctrl-C


def _aligned(rows: int, n: int) -> np.ndarray:
    """Float32 zeros whose rows start on cache lines, so that no vector load straddles two."""
    width = (-(-n // 16) | 1) * 16  # an odd number of lines spreads the rows over the cache's sets
    buffer = np.zeros(rows * width + 16, np.float32)
    start = -buffer.ctypes.data % 64 // 4
    return buffer[start : start + rows * width].reshape(rows, width)


def swap_classes(model: Model, v: np.ndarray) -> np.ndarray:
    """A key that is equal for units that can swap weights: those of equal v, or |v| if the prior is even."""
    values, chances = model.prior.values, model.prior.probabilities
    return (
        np.abs(v) if np.array_equal(values, -values[::-1]) and np.array_equal(chances, chances[::-1]) else v
    )


def _partners(classes: np.ndarray, units: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """For each of `units` another one of its class, uniformly; itself if it is alone there."""
    order = np.argsort(classes, kind="stable")
    first, end = (np.searchsorted(classes[order], classes, side)[units] for side in ("left", "right"))
    ahead = 1 + (rng.random(units.size) * (end - first - 1)).astype(int)
    return order[first + (np.argsort(order)[units] - first + ahead) % (end - first)]


class Metropolis:
    """The sampler of Sec. 4, with a share of swaps among its single flips."""

    def __init__(self, model: Model, data: Data, swaps: float, sample_readout: bool) -> None:
        self.model, self.data, self.swaps, self.sample_readout = model, data, swaps, sample_readout
        self.settings = {"sampler": "metropolis", "swaps": swaps}
        self.inputs = _aligned(data.d, data.n)
        self.inputs[:, : data.n] = data.X.T
        self.precision: type[np.floating]
        sigma, channel = model.activation, model.channel
        if forms := compiled_forms(sigma, channel, data.y):
            self.kernel = compiled_kernel(forms.change, forms.loss, len(forms.parameters))
            self.precision, self.piece = np.float32, 3e7  # samples times visits, between looks at Ctrl-C
        else:
            message = f"{sigma.name} with the {channel.name} channel has no compiled form, so it is slow"
            warnings.warn(message, UserWarning, stacklevel=3)
            forms = Forms(lambda h, e: sigma(h + e) - sigma(h.copy()), (), 1.0, self._misfit, 0.0, 1.0)
            self.kernel = array_kernel(forms.change, forms.loss)
            self.precision, self.piece = np.float64, 2e5 * data.n / (data.n + 1000)
        self.forms = forms

    def _misfit(self, lam: np.ndarray) -> float:
        """-ln of the likelihood. Impossible labels cost a finite amount, so that a chain can leave them."""
        terms = self.model.channel.log_likelihood(self.data.y, lam)
        return -float(np.where(terms > -np.inf, terms, -1e3).sum())

    def empty_cache(self, network: Network) -> Cache:
        """A cache for this network, whose pre-activations and field are left to `fill`."""
        prior, (k, d), n = self.model.prior, network.W.shape, self.data.n
        levels = np.searchsorted((prior.values[1:] + prior.values[:-1]) / 2, network.W)
        field = _aligned(1, n)[0, :n].astype(self.precision, copy=False)
        y = self.data.y.astype(np.float32)
        values, surprise = prior.values / np.sqrt(d), -np.log(prior.probabilities)
        return Cache(
            self.inputs, y, values, surprise, levels, _aligned(k, n), field, self._coupling(network.v)
        )

    def _coupling(self, v: np.ndarray) -> np.ndarray:
        return (v * self.forms.gain / self.forms.noise / np.sqrt(v.size)).astype(np.float32)

    def fill(self, cache: Cache, v: np.ndarray) -> Iterator[None]:
        """Compute the pre-activations and the field from the weights, in float64."""
        W, lam = cache.values[cache.levels], np.empty(self.data.n)
        for start in range(0, lam.size, _CHUNK):
            part = slice(start, min(start + _CHUNK, lam.size))
            cache.pre[:, part] = pre = W @ self.data.X[part].T.astype(float)
            lam[part] = v @ self.model.activation(pre) / np.sqrt(v.size)
            if start and start % _SLAB == 0:
                yield None
        self._set_output(cache, lam)

    def _set_output(self, cache: Cache, lam: np.ndarray) -> None:
        cache.field[:] = (lam - self.forms.origin) / self.forms.noise

    def output(self, cache: Cache) -> np.ndarray:
        """λ on the training inputs, as the cache has it."""
        return cache.field.astype(float) * self.forms.noise + self.forms.origin

    def plan(self, v: np.ndarray, rng: np.random.Generator) -> Plan:
        """Draw the next sweep's proposals."""
        k, d = v.size, self.data.d
        shape = (k * -(-d // LANES), LANES)
        units = partners = rng.integers(k, size=shape[0])
        if self.swaps:
            others = _partners(swap_classes(self.model, v), units, rng)
            partners = np.where(rng.random(units.size) < self.swaps, others, units)
        allowances = rng.standard_exponential(shape)
        # About one proposal a sweep is declined. If all were accepted, the parity of W would be periodic.
        allowances[rng.random(shape) < 1 / (k * d + 1)] = -np.inf
        shifts = rng.integers(1, self.model.prior.values.size, size=shape)
        return Plan(rng.permutation(d), units, partners, shifts, allowances)

    def _move_readouts(self, cache: Cache, v: np.ndarray, rng: np.random.Generator) -> Iterator[None]:
        """Offer each read-out fresh draws from its law, which leaves the likelihood alone to decide."""
        model, lam = self.model, self.output(cache)
        shape = (v.size, 1 if model.readout.discrete else 4)
        offers, allowances = model.readout.sample(rng, shape), rng.standard_exponential(shape)
        misfit = self._misfit(lam)
        for i in np.flatnonzero((offers != v[:, None]).any(axis=1)):
            hidden = model.activation(cache.pre[i, : lam.size].astype(float)) / np.sqrt(v.size)
            for offer, allowance in zip(offers[i], allowances[i], strict=True):
                moved = lam + (offer - v[i]) * hidden
                if (new := self._misfit(moved)) - misfit < allowance:
                    v[i], lam, misfit = offer, moved, new
            yield None
        cache.coupling[:] = self._coupling(v)
        self._set_output(cache, lam)

    def sweeps(self, state: State, rng: np.random.Generator) -> Iterator[Step | None]:
        """See `Sampler.sweeps`."""
        model, v, cache = self.model, state.network.v.copy(), self.empty_cache(state.network)
        piece = max(int(self.piece / self.data.n), 1)
        yield from self.fill(cache, v)
        while True:
            plan, accepted = self.plan(v, rng), 0
            for start in range(0, plan.units.size, piece):
                accepted += self.kernel(
                    self.forms.parameters, cache, plan, start, min(start + piece, plan.units.size)
                )
                yield None
            if self.sample_readout:
                yield from self._move_readouts(cache, v, rng)
            network = Network(model.prior.values[cache.levels], v.copy(), model.activation)
            energy = model.channel.energies(self.data.y, self.output(cache)).mean()
            yield Step(network, energy, accepted / cache.levels.size, {})
