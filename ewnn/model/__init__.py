"""The model's ingredients, and networks and data of finite size."""

from ewnn.model.activation import Activation
from ewnn.model.builtin_channels import GaussianChannel, SignChannel
from ewnn.model.channel import Channel
from ewnn.model.data import Data, Network, generate
from ewnn.model.laws import Readout
from ewnn.model.model import Model, check_model
from ewnn.model.prior import Prior

__all__ = [
    "Activation",
    "Channel",
    "Data",
    "GaussianChannel",
    "Model",
    "Network",
    "Prior",
    "Readout",
    "SignChannel",
    "check_model",
    "generate",
]
