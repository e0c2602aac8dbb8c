"""How the search judges itself without the teacher."""

import numpy as np

from ewnn.gamp import fitting
from ewnn.gamp.denoisers import Invariant
from ewnn.gamp.iteration import Iterate
from ewnn.gamp.learning import learn
from ewnn.gamp.whitened import Whitened
from ewnn.model import Data, Model
from ewnn.model.inputs import WHITE
from ewnn.model.labels import added_noise
from ewnn.model.student import Predictor
from ewnn.theory.denoising import MIN_SNR
from ewnn.theory.equilibrium import ALPHA_MAX, solve

Array = np.ndarray

SURE = 2.5  # standard errors by which the held-out samples must prefer the search to GAMP-RIE
_ROUGH_FIT = fitting.Options(tol=0.1, max_iter=30)  # the rival's error need only be right to a few percent


class Referee:
    """Held-out samples, on which a student is compared with GAMP-RIE. That attains the universal error.

    `originals` are those of the `Data` that the user gave, which has found them already.
    """

    def __init__(self, model: Model, data: Data, originals: Array, rng: np.random.Generator) -> None:
        distinct = np.unique(originals)
        noise_mean, noise = added_noise(model.channel)
        alpha = min(data.n / data.d**2, ALPHA_MAX)
        V = float(solve(model.replace(covariance="white"), alpha, phase="universal").mmse)
        V = max(V, 1e-4 * model.r_K)  # it is 0 beyond perfect recovery
        # A perfect student gains V on each sample, with variance 4ΔV + 2V². These many make that 10 errors.
        count = min(round(100 * (4 * noise / V + 2)), distinct.size // 5)
        held_out = np.sort(rng.permutation(distinct)[:count])
        self.X, self.y = data.X[held_out], data.y[held_out]
        self.others = data.take(np.flatnonzero(~np.isin(originals, held_out)))  # repeats go together
        self.is_white = WHITE.could_give(data.X, distinct)
        rival: Predictor
        self.gamp: Iterate | None = None  # the rival's last state, if that has a view of S
        if self.is_white:
            white = Whitened(self.others.X)
            kept = fitting.fit(model, Invariant(model), white, self.others.y, _ROUGH_FIT).kept
            rival = kept.predictor
            if kept.q2_hat > MIN_SNR:
                self.gamp = kept
        else:
            rival = learn(model, self.others, _ROUGH_FIT).predictor
        self._noise_mean = noise_mean
        self._rivals_squares = self._squares(rival)

    def omega(self, predictor: Predictor) -> Array:
        """The predictions of λ for the held-out samples."""
        return predictor.guesses(self.X).mean(axis=0)

    def _squares(self, predictor: Predictor) -> Array:
        return (self.y - self._noise_mean - self.omega(predictor)) ** 2

    def lead(self, predictor: Predictor) -> float:
        """By how many standard errors its residuals are smaller than GAMP-RIE's."""
        gains = self._rivals_squares - self._squares(predictor)
        lead = gains.mean() / (gains.std(ddof=1) + 1e-300) * np.sqrt(gains.size)
        return float(np.nan_to_num(lead, nan=-np.inf))
