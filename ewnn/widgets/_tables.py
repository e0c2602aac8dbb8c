"""The tables from which js/theory.js solves the theories, at any width and any Gaussian noise."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.integrate import cumulative_simpson

from ewnn.model import Activation, Prior, Readout
from ewnn.theory import equations
from ewnn.theory.denoising import MatrixDenoising

_TINY = 1e-300  # stands in for 0 under a logarithm
_LARGEST_V = 8.0  # of a read-out law that has no bound


@dataclass(frozen=True)
class Grid:
    """Evenly spaced nodes."""

    start: float
    step: float
    size: int

    @classmethod
    def over(cls, low: float, high: float, step: float) -> "Grid":
        """The multiples of `step` that cover this range."""
        first, last = np.floor(low / step), np.ceil(high / step)
        return cls(first * step, step, int(last - first) + 1)

    def exp(self) -> np.ndarray:
        return np.exp(self.start + self.step * np.arange(self.size))


def tables(
    activations: Mapping[str, Activation],
    priors: Mapping[str, Prior],
    readouts: Mapping[str, Readout],
    gammas: tuple[float, float],
    largest_B: float,
) -> dict[str, object]:
    """Return the tables for these ingredients, for this range of widths, and up to this B = α/(Δ + V)."""
    steepest = max(sigma.mu2**2 + min(sigma.g_prime(1.0), 1e3) for sigma in activations.values())
    log_snr = np.log(largest_B * max(steepest, 1))
    grids = {  # each is of a logarithm
        "gamma": Grid.over(np.log(gammas[0]), np.log(gammas[1]), np.log(10) / 20),
        "snr": Grid.over(-13, log_snr, 0.15),
        "B": Grid.over(-30, np.log(largest_B), 0.5),
        "qw_hat": Grid.over(-7, log_snr + np.log(_LARGEST_V**2 / gammas[0]), 0.1),
    }
    qw_hat = grids["qw_hat"].exp()
    overlaps = {name: prior.scalar_channel.overlap_and_mmse(qw_hat) for name, prior in priors.items()}
    return {
        "grids": grids,
        "activations": {name: _of_activation(sigma, overlaps) for name, sigma in activations.items()},
        "priors": {name: _of_prior(prior, qw_hat, overlaps[name][1]) for name, prior in priors.items()},
        "readouts": {name: _of_readout(law, grids["gamma"], grids["snr"]) for name, law in readouts.items()},
    }


def _of_prior(prior: Prior, qw_hat: np.ndarray, miss: np.ndarray) -> dict[str, object]:
    return {
        "log_miss": np.log(np.maximum(miss, _TINY)),
        "cost": equations.weight_cost(prior, miss, qw_hat),
        "has_one_size": bool(prior.has_one_size),
    }


def _of_activation(
    sigma: Activation, overlaps: Mapping[str, tuple[np.ndarray, np.ndarray]]
) -> dict[str, object]:
    by_prior = {}
    for name, (qw, miss) in overlaps.items():
        miss = np.maximum(miss, 1e-100)  # the ratio below has long reached its limit
        by_prior[name] = {
            "log_gap_over_miss": np.log(sigma.remainder.gap(miss) / miss + _TINY),
            "log_slope": np.log(np.maximum(sigma.remainder.slope(qw, miss), _TINY)),
        }
    return {"mu2_squared": sigma.mu2**2, "g1": sigma.g1, "by_prior": by_prior}


def _of_readout(law: Readout, gammas: Grid, snrs: Grid) -> dict[str, object]:
    snr = snrs.exp()
    errors = [MatrixDenoising(gamma, readout=law).mmse(snr) for gamma in gammas.exp().clip(0.01, 100)]
    log_ratio = np.log((1 + snr) * np.array(errors))
    sizes = None if law.discrete else _sizes(law)
    return {"log_ratio": list(log_ratio.T), "sizes": sizes, "has_one_size": bool(law.has_one_size)}


def _sizes(law: Readout) -> dict[str, object]:
    """Against ln v²: the share of the units whose read-outs are smaller, and their share of E v²."""
    top = min(law.bound, _LARGEST_V)
    grid = Grid(2 * np.log(top) - 45, 0.1, 451)
    v = np.sqrt(grid.exp()).clip(max=top)
    density = v * (law.density(v) + law.density(-v))  # of ln v², but for a constant factor
    share, weight = cumulative_simpson([density, v**2 * density], initial=_TINY)
    return {
        "grid": grid,
        "log_share_below": np.log(share / share[-1]),
        "log_weight_below": np.log(weight / weight[-1]),
    }
