"""The methods that experiments and live widgets can run.

Each public module here defines one `LEARNER`, whose name is the module's. To add a method, add such a file.
"""

import importlib
import pkgutil

from ewnn.experiments.learners._function import from_function
from ewnn.experiments.learners._record import Learner, Table, Work

__all__ = ["LEARNERS", "Learner", "Table", "Work", "from_function"]

LEARNERS: dict[str, Learner] = {
    module.name: importlib.import_module(f"{__name__}.{module.name}").LEARNER
    for module in pkgutil.iter_modules(__path__)
    if not module.name.startswith("_")
}
