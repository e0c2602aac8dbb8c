"""A data set as GAMP-RIE sees it: whitened, in the model's units, and with what may be assumed of it."""

from functools import cached_property

import numpy as np

from ewnn.gamp import fitting
from ewnn.gamp.denoisers import Correlated, Denoiser, Invariant, higher_orders
from ewnn.gamp.frame import Frame
from ewnn.gamp.learnt import Learnt, likeliest_frame
from ewnn.gamp.quadratic import UNIT, error_against
from ewnn.gamp.whitened import Whitened
from ewnn.model import Data, Model
from ewnn.model.labels import added_noise, label_shift, spread
from ewnn.model.student import has_models_inputs, input_law

# Without a model, y is taken for a function of x. All that a quadratic misses of it counts as error.
FREE = Model(UNIT, 1, delta=0, readout="rademacher")
_ROWS_PER_COLUMN = 10  # with fewer, the sample's covariance is too far from the law's


class Problem:
    """`y` is the labels over `unit`, which is a first guess at the model's 1 in their own units."""

    def __init__(self, model: Model, data: Data, options: fitting.Options) -> None:
        self.model, self.data, self.options = model, data, options
        self.has_models_inputs = model is not FREE and has_models_inputs(model, data)
        self.sample_frame = None if self.has_models_inputs else Frame.of_sample(data.X)
        self.spread = spread(model, data)
        self.unit = float(np.sqrt(self.spread.ratio))
        self.y = data.y / self.unit

    @cached_property
    def Z(self) -> Whitened:
        """The inputs, whitened by the model's covariance if they have it, and otherwise by their own."""
        X, law = self.data.X, self.model.covariance
        if self.sample_frame is not None:
            return Whitened(X, likeliest_frame(X, self.y, self.sample_frame, law))
        return Whitened(X, None if law.is_white else Frame.of_law(law, self.data.d))

    @cached_property
    def is_normal(self) -> bool:
        """Whether the rows pass for independent normal draws. Only then does ω leave its own sample out."""
        if self.data.distinct.size < self.data.n:
            return False
        return self.has_models_inputs or (
            self.Z.n >= _ROWS_PER_COLUMN * self.Z.d and self.Z.pass_for_normal()
        )

    @property
    def whitening_penalty(self) -> float:
        """New inputs spread d/n more widely than those that set the frame, which a quadratic feels twice."""
        return 0.0 if self.has_models_inputs else 2 * self.Z.d / self.Z.n

    @cached_property
    def models_denoiser(self) -> Denoiser | None:
        """The optimal one, if there is a model and it is known."""
        model, Z = self.model, self.Z
        if model is FREE or not Correlated.is_known(model, Z.c):
            return None
        if Z.frame is None:
            return Invariant(model)
        return Correlated(model, Z.c, self.data.d, np.inf if self.has_models_inputs else Z.n)

    @cached_property
    def learnt_denoiser(self) -> Learnt:
        return Learnt(self.Z.c, higher_orders(self.model, self.Z.c, self.data.d))

    def run(self, denoiser: Denoiser) -> fitting.Ending:
        """GAMP-RIE on all of `y`."""
        return fitting.fit(self.model, denoiser, self.Z, self.y, self.options.joint, self.judge(self.unit))

    def judge(self, unit: float) -> fitting.Judge | None:
        """The true error of a fit to the labels over `unit`, if the teacher and the inputs' law are known."""
        model, data, Z = self.model, self.data, self.Z
        if data.teacher is None or (law := input_law(model, data)) is None:
            return None
        error = error_against(data.teacher, label_shift(model, data), law)
        return lambda q: error(Z.of_x(Z.of_u(q.times(unit))).about_zero())

    def unit_given(self, scatter: float, leverage: float) -> float:
        """The model's 1 in the labels' units, from the mean square of their leave-one-out residuals.

        A share `leverage` of that is the fit's own error, and the rest is the noise and the higher orders.
        Other units change that rest by the same factor as the variance of y, and another noise by far more.
        """
        ratio, chance = self.spread
        noise, higher = added_noise(self.model.channel)[1], self.learnt_denoiser.higher_orders
        if not 0 < noise < np.inf or not scatter * (1 - leverage) > 0:
            return 1.0 if self.spread.is_plausible else self.unit
        factor = scatter * (1 - leverage) / (noise + higher)
        is_chance = abs(np.log(factor)) < 3 * (chance * higher / (noise + higher) + np.sqrt(2 / self.data.n))
        is_other_noise = abs(np.log(ratio)) < abs(np.log(factor / ratio))
        if self.spread.is_plausible and (is_chance or is_other_noise):
            return 1.0
        return float(np.sqrt(np.clip(factor, ratio * np.exp(-3 * chance), ratio * np.exp(3 * chance))))
