"""The Python side of a page. js/worker.js makes one `Kernel`, and calls its methods with JSON.

Each cell runs as it would in a run from the top: among the names that the cells it needs have left.
"""

import json
import os
import pkgutil
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

from IPython.core.displayhook import DisplayHook
from IPython.core.displaypub import DisplayPublisher
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

from book.tools.live import comms, needs, products, streams, tables

Send = Callable[[dict[str, Any]], None]


class _Publisher(DisplayPublisher):
    def publish(
        self, data: dict[str, Any], metadata: dict[str, Any] | None = None, *_: Any, **__: Any
    ) -> None:
        assert isinstance(self.shell, _Shell)
        self.shell.show(data, metadata or {})


class _LastValue(DisplayHook):
    def write_output_prompt(self) -> None:
        """A page has no `Out[1]:`."""

    def write_format_data(self, format_dict: dict[str, Any], md_dict: dict[str, Any] | None = None) -> None:
        assert isinstance(self.shell, _Shell)
        self.shell.show(format_dict, md_dict or {})


class _Shell(InteractiveShell):
    send: Send
    kernel = None  # by this name, libraries know that a shell can show figures

    def show(self, data: dict[str, Any], metadata: dict[str, Any]) -> None:
        sys.stdout.flush()
        if "text/markdown" in data:
            data = {"text/html": tables.html(data["text/markdown"])}
        self.send({"kind": "display", "data": data, "metadata": metadata})

    def _showtraceback(self, kind: Any, error: Any, lines: list[str]) -> None:
        sys.stdout.flush()
        self.send({"kind": "traceback", "text": self.InteractiveTB.stb2text(lines)})

    def enable_gui(self, gui: object = None) -> None:
        """There are no windows."""


class Kernel:
    """`post` takes each output, and each message for a widget, as JSON."""

    def __init__(self, post: Callable[[str], None]) -> None:
        os.environ["MPLBACKEND"] = "module://matplotlib_inline.backend_inline"
        os.environ["EWNN_QUIET"] = "1"  # as in the build. The page itself says that a cell is running
        config = Config(HistoryManager={"enabled": False}, InteractiveShell={"xmode": "Plain"})
        self.shell = _Shell.instance(
            config=config, display_pub_class=_Publisher, displayhook_class=_LastValue, colors="nocolor"
        )
        self.shell.cache_size = 0  # or every shown array would stay in memory
        self.shell.send = lambda message: post(json.dumps(message))
        comms.connect(self.shell.send)
        products.load_ipython_extension(self.shell)
        self._bare = dict(self.shell.user_ns)
        self._left: dict[int, dict[str, Any]] = {}  # by each cell, when it last ran

    def answer(self, request: str) -> str:
        """Call the method that the request names."""
        method, arguments = json.loads(request)
        return json.dumps(getattr(self, method)(**arguments))

    def plan(self, sources: list[str]) -> list[list[int]]:
        """The cells that each cell needs."""
        return needs.needs(sources)

    def run(self, cell: int, source: str, after: list[int], recorded: str | None) -> bool:
        """Run a cell, `after` those that it needs. Return whether it ended without an error."""
        names, parts = self.shell.user_ns, needs.statements(source)
        names.clear()
        for left in [self._bare, *(self._left[earlier] for earlier in after)]:
            names.update(left)
        found = dict(names)
        # What the cell changes in place is copied first, so that a second run finds it as it was.
        for name in set(names) & set().union(*(part.changes for part in parts)):
            if hasattr(names[name], "copy") and not isinstance(names[name], ModuleType | type):
                names[name] = names[name].copy()
        streams.start(names, cell, recorded)

        succeeded = self.shell.run_cell(source, store_history=True).success
        sys.stdout.flush()
        bound = set().union(*(part.binds for part in parts))
        self._left[cell] = {
            name: value for name, value in names.items() if name in bound or value is not found.get(name)
        }
        return succeeded

    def draw_narrow(self) -> None:
        """From now on, draw each figure for a phone too."""
        from book.tools import narrow  # which imports matplotlib

        narrow.load_ipython_extension(self.shell)

    def tell_widget(self, message: dict[str, Any]) -> None:
        """Pass on what the reader did to a widget."""
        comms.receive(message)

    def call(self, function: str, text: str) -> str:
        """Call a function for a widget of the built page, which has no kernel of its own."""
        return pkgutil.resolve_name(function)(text)
