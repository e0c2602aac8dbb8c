"""Pack a user's own objects for a worker, which may be unable to import the user's modules."""

import dis
import io
import site
import sys
import sysconfig
from contextlib import ExitStack, suppress
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle


def pack(objects: dict[str, Any]) -> bytes:
    """A pickle of the objects as they are now, with all that they use from the user's own modules."""
    modules = [module for module in list(sys.modules.values()) if _is_users(module)]
    with suppress(Exception):
        return _pickled(objects, modules)
    # A module of helpers may hold a lock or an open file. The worker must then import it.
    homes = {getattr(getattr(each, "func", each), "__module__", "") for each in objects.values()}
    try:
        return _pickled(objects, [module for module in modules if module.__name__ in homes])
    except Exception as error:
        raise ValueError(
            f"your {' or '.join(objects)} cannot be sent to a worker: {error}. Create that object inside "
            "the function that uses it"
        ) from error


def _is_users(module: object) -> bool:
    """Whether a module is a Python file that was not installed."""
    if not isinstance(module, ModuleType) or sys.modules.get(module.__name__) is not module:
        return False
    installed = (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages())
    file = str(vars(module).get("__file__"))
    return file.endswith(".py") and not file.startswith(installed) and module.__name__.split(".")[0] != "ewnn"


def _pickled(objects: dict[str, Any], modules: list[ModuleType]) -> bytes:
    """A pickle that holds the code from these modules, and not just its names."""
    with ExitStack() as stack:
        for module in modules:
            if module.__name__ not in cloudpickle.list_registry_pickle_by_value():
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
