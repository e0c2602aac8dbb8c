"""What a sampler returns."""

from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from ewnn._notices import if_slow
from ewnn.model import Data, Model, Network, check_model
from ewnn.model.labels import label_shift
from ewnn.model.outputs import Committee
from ewnn.model.overlaps import overlaps
from ewnn.model.student import Student
from ewnn.sampling import estimators
from ewnn.sampling.chain import COLUMNS, Record
from ewnn.sampling.diagnostics import Diagnostics, Run, diagnose

if TYPE_CHECKING:
    import pandas as pd


class Posterior(Student):
    """The chains of `ewnn.metropolis` or `ewnn.hmc`. Estimates leave out their first half and any warm-up.

    Attributes
    ----------
    model : Model
        The student's model.
    networks : list of Network
        Each chain's last state.
    samples : list of list of Network
        For each chain, up to 17 states spread over its later half, in order. The estimates average over them.
    constants : numpy.ndarray
        For each chain and sample, the constant that is added to the network's λ. It is 0 unless the noise is
        additive and the labels may have been shifted.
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
        self.model, self._data = model, data
        self._init = init
        rows = np.array([record.rows for record in records])
        sweeps = rows.shape[1]
        warmup = max(int(record.state.tuning.get("warmup", 0)) for record in records)
        burn_in = min(max(sweeps // 2, warmup), sweeps - 1)  # the last state always counts

        self._chains = [
            [*(state for state in record.kept if burn_in < state.sweep < sweeps), record.state]
            for record in records
        ]
        self.networks = [record.state.network for record in records]
        self.samples = [[state.network for state in chain] for chain in self._chains]
        self.constants = np.array([[state.b for state in chain] for chain in self._chains])
        members = [network for chain in self.samples for network in chain]
        self._predictor = Committee(members, self.constants.ravel())
        b, from_prior = self.constants[0, -1], init is None
        self._run = Run(model, data, rows, burn_in, self.samples, b, from_prior, samples_v)

    def __repr__(self) -> str:
        chains, sweeps, _ = self._run.rows.shape
        energy, verdict = self.diagnostics.energy, self.diagnostics.verdict
        return f"<Posterior: chains={chains}, sweeps={sweeps}, energy {energy:.3f}, {verdict}>"

    @cached_property
    def trace(self) -> "pd.DataFrame":
        """A row for each chain and sweep (from 1), of energy, acceptance and overlaps with the teacher."""
        import pandas as pd

        chains, sweeps, _ = self._run.rows.shape
        index = pd.MultiIndex.from_product([range(chains), range(1, sweeps + 1)], names=["chain", "sweep"])
        return pd.DataFrame(self._run.rows.reshape(chains * sweeps, -1), index, list(COLUMNS)).reset_index()

    @cached_property
    def diagnostics(self) -> Diagnostics:
        """The `verdict` on the chains, their `problems`, and the figures behind them."""
        return diagnose(self._run)

    def overlaps(self, *, match: bool = False) -> "pd.DataFrame":
        """Each chain's mean overlaps with the teacher; see `ewnn.overlaps` for `match`."""
        import pandas as pd

        with_teacher = partial(overlaps, self._teacher(), match=match, covariance=self.model.covariance)
        frames = [pd.DataFrame(map(with_teacher, chain)) for chain in self.samples]
        return pd.DataFrame([frame.mean() for frame in frames]).rename_axis("chain")

    def mmse(self, *, X: ArrayLike | None = None, estimator: str = "auto") -> float:
        """The mean-square error of `predict_latent`: ε - Δ for Gaussian noise. It needs the teacher.

        Parameters
        ----------
        X
            The inputs to average over. By default they have the model's law, as the training inputs must.
        estimator
            ``"auto"`` is ``"exact"``, and ``"test"`` is the same error on 20,000 fresh inputs. They hold
            whatever state the chains are in. In equilibrium they exceed the optimal error by a share of
            about 1/(independent samples), and the other three estimate that optimum itself. ``"chains"`` is
            (46), from pairs of chains. ``"gibbs"`` is half the error of a single sample. ``"nishimori"`` is
            (49), the large-d form of that for read-outs of one size; unless the weights are discrete and
            started at the teacher, the units are matched first, which lowers it by up to g(√(2 ln k / d)).
        """
        check_model(self.model)
        teacher = self._teacher()
        name = estimators.resolve(estimator, self.model, self.data, len(self.samples))
        if name == "exact":
            with if_slow(f"computing the error of the mean of {self.constants.size} samples"):
                return super().mmse(X=X)
        if X is not None:
            raise estimators.refusal(name, "it takes no X")

        law = self._input_law()
        shift = label_shift(self.model, self.data)
        if name == "test":
            return estimators.by_test(teacher, lambda X: self.predict_latent(X) - shift, law)
        if name == "chains":
            return estimators.by_chains(teacher, self._chains, shift, law)

        if not self._run.samples_v and not np.allclose(np.sort(self.networks[0].v), np.sort(teacher.v)):
            raise estimators.refusal(name, "the chains' fixed read-outs are not the teacher's")
        states = [state for chain in self._chains for state in chain]
        if name == "gibbs":
            return estimators.by_gibbs(teacher, states, shift, law)
        # Continuous units glide past each other, and lose the teacher's order even if they start in it.
        in_order = self._init is teacher and self.model.prior.discrete
        return estimators.by_nishimori(teacher, states, law, match=not in_order)
