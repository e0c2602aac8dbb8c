"""Carry ipywidgets' messages between the browser's Python and js/widgets.js."""

import os
from collections.abc import Callable
from typing import Any

import comm
from comm.base_comm import BaseComm


def connect(send: Callable[[dict[str, Any]], None]) -> None:
    """Make every later widget talk through `send`."""

    class PageComm(BaseComm):
        def publish_msg(
            self, msg_type: str, data: Any = None, metadata: Any = None, buffers: Any = None, **_: Any
        ) -> None:
            message = {"content": {"comm_id": self.comm_id, "data": data}, "metadata": metadata}
            send({"kind": msg_type, **message, "buffers": [list(bytes(each)) for each in buffers or ()]})

    comm.create_comm = PageComm
    os.environ["JUPYTER_WIDGETS_ECHO"] = "0"  # there is no second front end to keep in step


def receive(message: dict[str, Any]) -> None:
    """Hand a message to its widget."""
    comm.get_comm_manager().comm_msg(None, "", message | {"buffers": []})  # type: ignore[arg-type]
