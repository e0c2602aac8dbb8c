"""What long jobs ask of the operating system: its cores, its terminal, and writes that survive a kill."""

import os
import sys
import uuid
from pathlib import Path


def cores() -> int:
    """How many this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def watched() -> bool:
    """Whether a progress bar would reach a terminal, and not a log."""
    return sys.stderr is not None and sys.stderr.isatty()


def append(path: Path, content: bytes) -> None:
    """Add to a file, and wait until it is on the disk."""
    with path.open("ab") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def replace(path: Path, content: bytes) -> None:
    """Write beside the file, then rename: a kill or a full disk leaves the old one whole."""
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.part")
    try:
        append(draft, content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
