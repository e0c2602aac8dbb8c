"""A cell's random numbers, which must not depend on which other cells the reader has run.

As an IPython extension, this records how each cell of a built chapter finds its generators. In the browser an
unchanged cell starts from there, and so prints the numbers of the book.
"""

import json
from typing import Any

import numpy as np
from IPython.core.interactiveshell import InteractiveShell
from IPython.display import display


def _generators(names: dict[str, Any]) -> dict[str, Any]:
    return {name: each.bit_generator for name, each in names.items() if isinstance(each, np.random.Generator)}


def load_ipython_extension(shell: InteractiveShell) -> None:
    from ewnn.plots._notebook import RECORD  # here, since in a browser products.py must come first

    def record(_cell: object) -> None:
        if states := {name: each.state for name, each in _generators(shell.user_ns).items()}:
            display({RECORD: {"streams": json.dumps(states)}}, raw=True)  # JavaScript would round a number

    shell.events.register("pre_run_cell", record)


def start(names: dict[str, Any], cell: int, recorded: str | None) -> None:
    """Put each generator where the build found it, or else on a stream that is this cell's alone.

    An edited cell may draw more than it did, and must not run into the numbers of the next one.
    """
    states = json.loads(recorded or "{}")
    for name, generator in _generators(names).items():
        own = type(generator)([*generator.seed_seq.generate_state(4), cell])
        generator.state = states.get(name, own.state)
