"""Data that GAMP-RIE's model does not describe. It fits them less well than it could."""

import numpy as np

from ewnn.model import Data, Model


def wrong_scale(model: Model, data: Data) -> str | None:
    """A complaint, if continuous labels are far from the variance that the model gives them."""
    if model.channel.labels is not None or data.n < 2:
        return None
    expected = float(model.channel.moments(0.0, model.r_K)[1])
    # ln of the ratio scatters with the samples, and with the teacher that few units and read-outs make.
    k = model.gamma * data.d
    variance_of_v2 = model.readout.values**4 @ model.readout.probabilities - 1
    scatter = np.sqrt(2 / (data.n - 1) + variance_of_v2 / k + 1 / min(k, data.d) ** 2)
    if np.isinf(expected) or abs(np.log(data.y.var(ddof=1) / expected)) <= max(np.log(3), 5 * scatter):
        return None
    return (
        f"y is not on the model's scale: its variance is {data.y.var(ddof=1):.3g}, and the model expects "
        f"{expected:.3g}. Rescale y or change delta for a better fit"
    )
