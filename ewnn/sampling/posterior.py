"""What a sampler returns, and the estimates that are made from it."""

from collections.abc import Callable
from functools import cache, cached_property
from itertools import combinations
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from ewnn import _checks
from ewnn.model.data import Data, Network
from ewnn.model.model import Model
from ewnn.model.overlaps import covariance, mean_output, overlaps
from ewnn.sampling.chain import COLUMNS, Record
from ewnn.sampling.diagnostics import Diagnostics, diagnose

if TYPE_CHECKING:
    import pandas as pd

_TEST_INPUTS = 20_000
_TEST_STREAM = 0x7E57  # keeps the test inputs apart from the training inputs of any seed


class Posterior:
    """The chains of `ewnn.metropolis` or `ewnn.hmc`. Every estimate leaves out their first half.

    Attributes
    ----------
    model : Model
        The student's model.
    data : Data
        What it was given.
    networks : list of Network
        Each chain's last state.
    samples : list of list of Network
        For each chain, up to 17 states spread over its later half, in order. The estimates average over them.
    """

    def __init__(self, model: Model, data: Data, records: list[Record], *, informed: bool) -> None:
        self.model, self.data = model, data
        # Continuous units glide past each other, and so lose the teacher's order even if they start in it.
        self._in_order = informed and model.prior.discrete
        self.networks = [record.state.network for record in records]
        self.samples = [list(record.kept.values()) for record in records]
        self._states = [state for chain in self.samples for state in chain]
        self._rows = np.array([record.rows for record in records])

    def __repr__(self) -> str:
        chains, sweeps, _ = self._rows.shape
        energy, verdict = self.diagnostics.energy, "passed" if self.diagnostics.passed else "failed"
        return f"<Posterior: chains={chains}, sweeps={sweeps}, energy {energy:.3f}, diagnostics {verdict}>"

    @cached_property
    def trace(self) -> "pd.DataFrame":
        """A row for each chain and sweep (from 1), of energy, acceptance and overlaps with the teacher."""
        import pandas as pd

        chains, sweeps, _ = self._rows.shape
        index = pd.MultiIndex.from_product([range(chains), range(1, sweeps + 1)], names=["chain", "sweep"])
        return pd.DataFrame(self._rows.reshape(chains * sweeps, -1), index, list(COLUMNS)).reset_index()

    @cached_property
    def diagnostics(self) -> Diagnostics:
        """A named tuple of `energy`, `energy_error`, `rhat`, `ess`, `passed` and `problems`."""
        later = self._rows[:, self._rows.shape[1] // 2 :]
        energies = self.model.channel.energies(self.data.y, self.networks[0](self.data.X))
        # Continuous units are watched through an overlap that no symmetry of the units changes.
        alignment = "qw" if self.model.prior.discrete else "q4" if self.model.activation.parity > 0 else "q3"
        series = {name: later[..., COLUMNS.index(name)] for name in ("energy", "q2", alignment)}
        with np.errstate(invalid="ignore"):  # a state that the data rule out has infinite energy
            return diagnose(series, float(energies.std() / np.sqrt(energies.size)))

    def overlaps(self, *, match: bool = False) -> "pd.DataFrame":
        """Each chain's mean overlaps with the teacher; see `ewnn.overlaps` for `match`."""
        import pandas as pd

        teacher = self._teacher()
        frames = [
            pd.DataFrame([overlaps(teacher, each, match=match) for each in chain]) for chain in self.samples
        ]
        return pd.DataFrame([frame.mean() for frame in frames]).rename_axis("chain")

    def _outputs(self, X: ArrayLike) -> np.ndarray:
        return np.array([state(X) for state in self._states])

    def predict_latent(self, X: ArrayLike) -> np.ndarray:
        """The posterior mean of λ for each row of X."""
        return self._outputs(X).mean(axis=0)

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The posterior mean of y for each row of X; for a channel with labels, the most probable one."""
        channel, outputs = self.model.channel, self._outputs(X)
        if channel.labels is None:
            return np.mean([channel.predict(lam, 0.0) for lam in outputs], axis=0)
        chances = [np.exp(channel.log_likelihood(label, outputs)).mean(axis=0) for label in channel.labels]
        return channel.labels[np.argmax(chances, axis=0)]

    def mmse(self, *, estimator: str = "auto") -> float:
        """The mean-square error on λ: ε - Δ for Gaussian noise. It needs the teacher.

        Parameters
        ----------
        estimator
            ``"chains"`` is (46), from pairs of chains; it holds out of equilibrium too. ``"gibbs"`` is half
            the error of a single sample, which equals (46) in equilibrium. ``"nishimori"`` is (49), the
            large-d form of that for read-outs of one size; unless the weights are discrete and started
            at the teacher, the units are matched first, which lowers it by up to g(√(2 ln k / d)).
            ``"test"`` is the error of `predict_latent` on 20,000 fresh inputs, which exceeds the others by a
            share of about 1/(independent samples). ``"auto"`` is ``"chains"`` for two chains or more, and
            ``"gibbs"`` for one.
        """
        estimators = {
            "auto": self._by_chains if len(self.samples) > 1 else self._by_gibbs,
            "chains": self._by_chains,
            "gibbs": self._by_gibbs,
            "nishimori": self._by_nishimori,
            "test": self._by_test,
        }
        return estimators[_checks.choice("estimator", estimator, estimators)](self._teacher())

    def _teacher(self) -> Network:
        if self.data.teacher is None:
            raise ValueError(
                "these data have no teacher to compare with; try predict(X) on data that you held out"
            )
        return self.data.teacher

    def _by_chains(self, teacher: Network) -> float:
        if len(self.samples) < 2:
            raise ValueError("estimator 'chains' needs chains >= 2; with one chain use 'gibbs' or 'test'")
        error = _joint_error(teacher)
        moments = zip(*self.samples, strict=True)
        return float(np.mean([error(a, b) for states in moments for a, b in combinations(states, 2)]))

    def _by_gibbs(self, teacher: Network) -> float:
        error = _joint_error(teacher)
        return float(np.mean([error(state, state) for state in self._states])) / 2

    def _by_nishimori(self, teacher: Network) -> float:
        sigma, own, errors = self.model.activation, overlaps(teacher, teacher), []
        for q in (overlaps(teacher, state, match=not self._in_order) for state in self._states):
            low_orders = sigma.mu1**2 * (own.q1 - q.q1) + sigma.mu2**2 / 2 * (own.q2 - q.q2)
            errors.append(low_orders + sigma.g1 - sigma.g(np.clip(q.qw / own.qw, -1, 1)))
        return float(np.mean(errors))

    def _by_test(self, teacher: Network) -> float:
        rng = np.random.default_rng(np.random.SeedSequence(0, spawn_key=[_TEST_STREAM]))
        X = rng.standard_normal((_TEST_INPUTS, self.data.d), dtype=np.float32)
        return float(np.mean((teacher(X) - self.predict_latent(X)) ** 2))


def _joint_error(teacher: Network) -> Callable[[Network, Network], float]:
    """(46): E (λ⁰ - λᵃ)(λ⁰ - λᵇ) as a function of a and b, with the means that (45) leaves out."""
    own, centre = covariance(teacher, teacher), mean_output(teacher)
    against = cache(lambda state: (covariance(teacher, state), mean_output(state) - centre))

    def error(a: Network, b: Network) -> float:
        (shared_a, bias_a), (shared_b, bias_b) = against(a), against(b)
        return own - shared_a - shared_b + covariance(a, b) + bias_a * bias_b

    return error
