"""Pack a user's own objects for a worker, which may be unable to import the user's modules."""

import dis
import io
import sys
from contextlib import ExitStack, suppress
from importlib.metadata import packages_distributions
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle


def pack(objects: dict[str, Any]) -> bytes:
    """A pickle of the objects as they are now, with all that they use from the user's own modules."""
    installed = {*packages_distributions(), *sys.stdlib_module_names, "ewnn"}
    helpers = {name for name in list(sys.modules) if name.partition(".")[0] not in installed}
    methods = [getattr(each, "func", each) for key, each in objects.items() if key.startswith("method ")]
    homes = {getattr(method, "__module__", "") for method in methods}
    with suppress(Exception):
        return _pickled(objects, homes | helpers)
    try:  # a module of helpers may hold a lock or an open file, and the worker must then import it
        return _pickled(objects, homes)
    except Exception as error:
        raise ValueError(
            f"your {' or '.join(objects)} cannot be sent to a worker: {error}. Create that object inside "
            "the function that uses it"
        ) from error


def _pickled(objects: dict[str, Any], modules: set[str]) -> bytes:
    """A pickle that holds the code from these modules, and not just its names."""
    with ExitStack() as stack:
        for name in modules - cloudpickle.list_registry_pickle_by_value():
            module = sys.modules.get(name)
            is_python = str(getattr(module, "__file__", "")).endswith(".py")
            if isinstance(module, ModuleType) and module.__name__ == name and is_python:
                cloudpickle.register_pickle_by_value(module)
                stack.callback(cloudpickle.unregister_pickle_by_value, module)
        _Pickler(file := io.BytesIO()).dump(objects)
        return file.getvalue()


class _Pickler(cloudpickle.Pickler):
    """cloudpickle overlooks a global that only the body of a class within a function reads."""

    def reducer_override(self, value: object) -> Any:
        recipe = super().reducer_override(value)
        if isinstance(value, FunctionType) and recipe is not NotImplemented:
            _, attributes = recipe[2]
            for name in _read_by_classes(value.__code__) & value.__globals__.keys():
                attributes["__globals__"][name] = value.__globals__[name]
        return recipe


def _read_by_classes(code: CodeType) -> set[str]:
    names = {step.argval for step in dis.get_instructions(code) if step.opname == "LOAD_NAME"}
    return names.union(*(_read_by_classes(each) for each in code.co_consts if isinstance(each, CodeType)))
