"""The Metropolis sampler for weights with finitely many values. rule.py has its rule."""

import os

import numpy as np

from ewnn import _checks
from ewnn.model import Data, Model, Network
from ewnn.model.data import Seed
from ewnn.model.laws import Law
from ewnn.model.student import admit
from ewnn.sampling.driver import require_noise, sample
from ewnn.sampling.moves import Metropolis, swap_classes
from ewnn.sampling.posterior import Posterior
from ewnn.sampling.schedule import Schedule
from ewnn.sampling.start import draw_start


def metropolis(
    model: Model,
    data: Data,
    *,
    sweeps: int = 100,
    chains: int = 1,
    init: str | Network = "random",
    swaps: float | str = "auto",
    sample_readout: bool = False,
    seed: Seed = None,
    workers: int | None = None,
    progress: bool | None = None,
    checkpoint: str | os.PathLike | None = None,
) -> Posterior:
    """Sample the posterior of a network with discrete weights, as in Sec. 4.

    Parameters
    ----------
    model, data
        The student's model, whose prior must be finite and whose channel must be noisy, and its data.
        An activation or a channel that is a function of your own takes a slower path.
    sweeps
        The length of each chain. A sweep is k d proposals.
    chains
        The number of independent chains.
    init
        ``"random"``, ``"teacher"`` or a Network. The width is always the model's. The read-outs come
        from that Network, else from the teacher if they fit the model's law. Unknown ones are sampled if
        that law is continuous, and otherwise need `sample_readout`.
    swaps
        The share of proposals, below 1, that exchange the weights of two units in one column so that vᵀW
        stays as it is. 0 is the paper's sampler. ``"auto"`` chooses from the activation, before sampling.
    sample_readout
        Whether to sample v even if it is known, or if its law is finite.
    seed
        The same seed gives the same chains, whatever the workers, and whether or not the run was resumed.
    workers
        The number of chains that run at once; by default, as many as there are cores.
    progress
        Whether to show a bar; by default, only in a terminal.
    checkpoint
        A file that is written as the chains run. If it exists they go on from it, to `sweeps` in all.

    Returns
    -------
    Posterior
        With a `ConvergenceWarning` if the chains fail a diagnostic.
    """
    schedule = Schedule(sweeps, chains, seed, workers, progress, checkpoint)
    raw, data = data, admit(model, data)
    require_noise(model)
    if not model.prior.discrete:
        raise ValueError(f"metropolis needs a finite prior, not {model.prior.name!r}; use ewnn.hmc for that")
    sample_readout = _checks.flag("sample_readout", sample_readout)

    start = draw_start(model, data, init, schedule, sample_readout=sample_readout)
    first = start.networks[0]
    # In float32: a copy of X, and for each thread its pre-activations and a few vectors.
    _checks.require_memory(4 * data.n * (data.d + schedule.threads * (first.v.size + 16)), "metropolis")
    _check_support("weights", first.W, model.prior)
    if sample_readout:
        _check_support("read-outs", first.v, model.readout)
    share = _swap_share(model, swaps, first.v, sample_readout)
    options = {"sampler": "metropolis", "swaps": share, "sample_readout": sample_readout}
    return sample(Metropolis(start.outer, share), options, raw, start, schedule)


def _check_support(what: str, values: np.ndarray, law: Law) -> None:
    if (strays := law.strays(values)).size:
        allowed = (
            f"among {_checks.shown(law.values.round(6).tolist())}" if law.discrete else f"from {law.name}"
        )
        raise ValueError(f"the {what} of init must be {allowed}, not {strays[0]:.6g}")


def _swap_share(model: Model, swaps: float | str, v: np.ndarray, sample_readout: bool) -> float:
    """The share of swaps that was asked for, or for "auto" one that suits the activation."""
    if sample_readout:
        possible = model.readout.discrete and v.size > 1
    else:
        possible = np.unique(swap_classes(model, v)).size < v.size
    if isinstance(swaps, str):
        if swaps.strip().lower() != "auto":
            raise ValueError(f"swaps must be 'auto' or a number from 0 to below 1, not {swaps!r}")
        # A flip costs in proportion to E σ′², of which μ1² is linear. A swap pays the rest twice over.
        sigma = model.activation
        linear_share = sigma.mu1**2 / (sigma.mu1**2 + sigma.mu2**2 + sigma.g_prime(1.0))
        return 0.8 if possible and linear_share > 0.4 else 0.0
    share = _checks.number("swaps", swaps, low=0, high=1)
    if share == 1:
        raise ValueError(
            "swaps must be below 1: swaps alone never change vᵀW, so they miss most of the posterior"
        )
    if share > 0 and not possible:
        raise ValueError(
            f"swaps must be 0 or 'auto' here, not {swaps!r}: a swap needs two units with the same read-out "
            "(up to its sign, if the prior is symmetric)"
        )
    return share
