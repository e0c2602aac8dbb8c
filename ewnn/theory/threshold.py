"""α_1: the sample rate from which one of the teacher's units can be told from all the false ones.

Tell the student a share f of the units. That costs f H for each weight, and leaves a narrower network, which
it learns in the universal phase. α_1 is where the first unit pays for itself: the slope of I in f is 0.
"""

import numpy as np

from ewnn._numerics.limits import LOG_MAX
from ewnn._numerics.roots import find_root
from ewnn.model import Model, check_model
from ewnn.theory import equations
from ewnn.theory.denoising import GAMMA_RANGE, MatrixDenoising
from ewnn.theory.equations import Array

_STEP = 1e-4  # in ln γ, of the difference that stands for ∂ι/∂γ


def one_unit_threshold(model: Model) -> float:
    """α_1: the sample rate from which one true unit explains the data better than all the false ones.

    It has no fitted constant, and `find_teacher` starts to work near it. But it says only that a unit can be
    recognised, and nothing of the time that it takes to find one. It is infinite if no α is enough.

    The model needs binary weights, read-outs of one size and white inputs. Any channel will do.

    Examples
    --------
    >>> round(one_unit_threshold(Model("he23", 0.5, delta=1.25)), 3)
    2.747
    """
    check_model(model)
    if reason := objection(model):
        raise ValueError(f"the one-unit threshold {reason}")

    def profit(log_B: Array) -> Array:
        return worth(model, np.exp(log_B)) / model.prior.entropy - 1

    low, high = np.array([-LOG_MAX / 2]), np.array([LOG_MAX / 2])
    if profit(high)[0] < 0:
        return np.inf
    B = np.exp(find_root(lambda log_B: np.tanh(profit(log_B)), low, high, tolerance=1e-12))
    return float(B[0] / model.channel.precision(_universal_error(model, B), model.r_K)[0])


def threshold_or_inf(model: Model) -> float:
    """α_1 for a drawing, which leaves it out where the model has none."""
    return np.inf if objection(model) else one_unit_threshold(model)


def objection(model: Model) -> str | None:
    """Why the model has no α_1, if it has none."""
    if not model.prior.has_one_size:
        return f"needs binary weights, not the prior {model.prior}"
    if not model.readout.has_one_size:
        return f"needs read-outs of one size, not the law {model.readout}, whose units are not alike"
    if not model.covariance.is_white:
        return "needs white inputs, and this model has a covariance"
    return None


def worth(model: Model, B: Array) -> Array:
    """The nats that knowing one unit saves, for each of its weights, at the precision B = α A(V)."""
    of_labels = B * _universal_error(model, B) / 2
    q2_hat = equations.matrix_snr(model.activation, B)
    widths = np.clip(model.gamma * np.exp([-_STEP, _STEP]), *GAMMA_RANGE)
    narrower, wider = (MatrixDenoising(gamma, readout=model.readout).information(q2_hat) for gamma in widths)
    of_matrix = (wider - narrower) / np.log(widths[1] / widths[0])  # γ ∂ι/∂γ
    return (of_labels + of_matrix) / model.gamma


def _universal_error(model: Model, B: Array) -> Array:
    sigma = model.activation
    m = equations.denoising(model).mmse(equations.matrix_snr(sigma, B))
    return equations.error(sigma, m, sigma.g1)
