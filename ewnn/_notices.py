"""Word to someone who is waiting. Setting the environment variable EWNN_QUIET silences all of it."""

import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING, Any

from ewnn._system import has_threads

if TYPE_CHECKING:
    from tqdm import tqdm

PATIENCE = 2.0  # seconds of silence before a slow step says what it is


def in_terminal() -> bool:
    """Whether standard error reaches a terminal, and not a log."""
    return sys.stderr is not None and sys.stderr.isatty()


def say(message: str) -> None:
    """Write a line to standard error."""
    if not os.environ.get("EWNN_QUIET"):
        print(f"ewnn: {message}", file=sys.stderr, flush=True)


@cache
def _say_still(doing: str, minute: float) -> None:
    """The cache keeps a step that is repeated from being announced more than once a minute."""
    say(f"still {doing}")


@contextmanager
def if_slow(doing: str) -> Iterator[None]:
    """Say what the enclosed step is doing, if it turns out to take a while."""
    timer = threading.Timer(PATIENCE, lambda: _say_still(doing, minute=time.monotonic() // 60))
    if has_threads():
        timer.start()
    try:
        yield
    finally:
        timer.cancel()


def progress_bar(progress: bool | None, **options: Any) -> "tqdm":
    """A bar that is shown if `progress` is true or, if that is None, in a terminal. `options` go to tqdm."""
    from tqdm import tqdm

    if not has_threads():
        tqdm.monitor_interval = 0  # or it would try to start one
    shown = in_terminal() if progress is None else progress
    return tqdm(disable=not shown, **options)
