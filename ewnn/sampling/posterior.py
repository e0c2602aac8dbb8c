"""What a sampler returns."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from ewnn.model import Data, Model, Network, check_model
from ewnn.model.outputs import mse_of_mean
from ewnn.model.overlaps import overlaps
from ewnn.sampling import estimators
from ewnn.sampling.chain import COLUMNS, Record
from ewnn.sampling.diagnostics import Diagnostics, Run, diagnose

if TYPE_CHECKING:
    import pandas as pd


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

    def __init__(
        self,
        model: Model,
        data: Data,
        records: list[Record],
        *,
        init: Network | None = None,
        samples_v: bool = False,
    ) -> None:
        self.model, self.data = model, data
        self._init, self._samples_v = init, samples_v
        self._rows = np.array([record.rows for record in records])
        sweeps = self._rows.shape[1]
        warmup = max(int(record.state.tuning.get("warmup", 0)) for record in records)
        self._burn_in = min(max(sweeps // 2, warmup), sweeps - 1)  # the last state always counts
        self.networks = [record.state.network for record in records]
        self.samples = [
            [state for sweep, state in each.kept.items() if sweep > self._burn_in] for each in records
        ]
        self._states = [state for chain in self.samples for state in chain]

    def __repr__(self) -> str:
        chains, sweeps, _ = self._rows.shape
        energy, verdict = self.diagnostics.energy, self.diagnostics.verdict
        return f"<Posterior: chains={chains}, sweeps={sweeps}, energy {energy:.3f}, {verdict}>"

    @cached_property
    def trace(self) -> "pd.DataFrame":
        """A row for each chain and sweep (from 1), of energy, acceptance and overlaps with the teacher."""
        import pandas as pd

        chains, sweeps, _ = self._rows.shape
        index = pd.MultiIndex.from_product([range(chains), range(1, sweeps + 1)], names=["chain", "sweep"])
        return pd.DataFrame(self._rows.reshape(chains * sweeps, -1), index, list(COLUMNS)).reset_index()

    @cached_property
    def diagnostics(self) -> Diagnostics:
        """The `verdict` on the chains, their `problems`, and the figures behind them."""
        from_prior = self._init is None
        return diagnose(
            Run(self.model, self.data, self._rows, self._burn_in, self.samples, from_prior, self._samples_v)
        )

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
        channel = self.model.channel
        if channel.labels is None:
            return np.mean([channel.predict(lam, 0.0) for lam in self._outputs(X)], axis=0)
        return channel.labels[np.argmax(self.predict_proba(X), axis=1)]

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """The posterior probability of each label, with a column for each of ``model.channel.labels``."""
        channel = self.model.channel
        labels = channel.classes()
        outputs = self._outputs(X)
        return np.column_stack([channel.likelihood(label, outputs).mean(axis=0) for label in labels])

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
            share of about 1/(independent samples). ``"auto"`` is ``"chains"`` for two chains or more. For
            one it is ``"gibbs"``, or ``"test"`` if the teacher is not from the student's model.
        """
        check_model(self.model)
        teacher = self._teacher()
        name = estimators.resolve(estimator, self.model, self.data, len(self.samples))
        if name == "exact":
            return mse_of_mean(teacher, self._states)
        if name == "test":
            return estimators.by_test(teacher, self.predict_latent)
        if name == "nishimori":
            # Continuous units glide past each other, and lose the teacher's order even if they start in it.
            in_order = self._init is teacher and self.model.prior.discrete
            return estimators.by_nishimori(teacher, self._states, match=not in_order)
        if name == "chains":
            return estimators.by_chains(teacher, self.samples)
        return estimators.by_gibbs(teacher, self._states)

    def _teacher(self) -> Network:
        if self.data.teacher is None:
            raise ValueError(
                "these data have no teacher to compare with; try predict(X) on data that you held out"
            )
        return self.data.teacher
