"""A user's own ingredients and methods, in an experiment that is started from Python.

The settings hold only ``{"own": name}``. The folder also keeps a fingerprint of each ingredient, so that
another function under the same name is noticed. For a method, recheck.py does that.
"""

import pickle
from collections import UserDict
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np

from ewnn._checks import shown
from ewnn._user_function import name_of
from ewnn.experiments.learners import LEARNERS
from ewnn.model import Activation, Channel, Prior, Readout
from ewnn.model.builtin_channels import CHANNELS
from ewnn.model.ingredient import Ingredient

Fingerprint = list[float]
_BUILDERS: dict[str, Callable] = {
    "activation": Activation.named,
    "prior": Prior.named,
    "readout": Readout.named,
}


def own_name(setting: object) -> str | None:
    """The name in a setting that stands for something of the user's own."""
    return setting["own"] if isinstance(setting, dict) and list(setting) == ["own"] else None


class Parcel(UserDict[str, Any]):
    """The objects by key. A worker unpacks them within a run, so that a fault there fails only the run."""

    @cached_property
    def data(self) -> dict[str, Any]:  # type: ignore[override]
        return pickle.loads(self._packed)

    @cached_property
    def _packed(self) -> bytes:
        from ewnn.experiments.packing import pack

        return pack(self.data) if self.data else pickle.dumps({})

    def __getstate__(self) -> dict[str, object]:
        return {"_packed": self._packed}


class Belongings:
    """The objects that an experiment was given and their fingerprints, under keys like "activation swish"."""

    def __init__(self) -> None:
        self.objects: dict[str, object] = {}
        self.fingerprints: dict[str, Fingerprint] = {}

    def method(self, function: Callable) -> object:
        """Take in a method, and return the setting that stands for it."""
        name = name_of(function)
        if name == "custom":
            raise ValueError("a method of your own needs a name: write it with def, or set its __name__")
        return self._add("method", name, function, taken=name.lower() in LEARNERS)

    def ingredient(self, key: str, value: object) -> object:
        """Take in an ingredient or its function, and return the setting that stands for it."""
        ingredient = _build(key, value)
        name = ingredient.name
        built_in = _built_in(key, name.removeprefix("centred "))
        if ingredient == built_in:
            return name
        if isinstance(built_in, Activation) and ingredient == built_in.centred():
            return {"centred": True, "name": built_in.name}
        if name.removeprefix("centred ") == "custom":
            raise ValueError(f"your own {key} needs a name, as in ewnn.{key.title()}(function, name='mine')")
        taken = name.lower() in CHANNELS if key == "channel" else _built_in(key, name) is not None
        setting = self._add(key, name, ingredient, taken=taken)
        ingredient.check_unchanged()
        fingerprint = np.concatenate([np.ravel(part) for part in ingredient.fingerprint()]).tolist()
        if not same(self.fingerprints.setdefault(f"{key} {name}", fingerprint), fingerprint):
            raise ValueError(f"two different values of {key} are both named {name!r}; give each its own name")
        return setting

    def _add(self, kind: str, name: str, value: object, *, taken: bool) -> object:
        if taken:
            raise ValueError(
                f"{name!r} is the name of a built-in {kind}. Ask for that one by its name, in quotes, or "
                "give your own another name"
            )
        self.objects.setdefault(f"{kind} {name}", value)
        return {"own": name}


def same(a: Fingerprint, b: Fingerprint) -> bool:
    """Whether two fingerprints agree, up to another machine's rounding, even that of float32."""
    return len(a) == len(b) and np.allclose(a, b, rtol=1e-6, atol=1e-7)


def _build(key: str, value: object) -> Ingredient:
    if key in _BUILDERS:
        return _BUILDERS[key](value)
    if key == "channel" and isinstance(value, Channel):
        return value
    if key == "channel" and callable(value):
        return Channel(value)
    raise ValueError(f"{key} cannot be {shown(value)}")


def _built_in(key: str, name: str) -> Ingredient | None:
    with suppress(KeyError, ValueError):
        return _BUILDERS[key](name)
    return None
