"""Writes that survive a kill or a full disk."""

import glob
import os
import shutil
import uuid
from contextlib import suppress
from pathlib import Path


def append(path: Path, content: bytes) -> None:
    """Add to a file, and wait until it is on the disk."""
    with path.open("ab") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def replace(path: Path, content: bytes) -> None:
    """Write a draft beside the file, then rename it: a kill or a full disk leaves the old one whole.

    As after an ordinary write, a link still leads to the file, and the file keeps its mode and its group.
    """
    path = Path(os.path.realpath(path))
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.part")
    try:
        with draft.open("xb") as file:
            if path.exists():
                share_like(path, draft)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def share_like(original: Path, new: Path) -> None:
    """Open a new file or folder to the same people as another, as far as the system allows."""
    with suppress(OSError, AttributeError):  # we are not in that group, or this system has no groups
        os.chown(new, -1, original.stat().st_gid)
    with suppress(OSError):
        shutil.copymode(original, new)


def remove_drafts(folder: Path, name: str | None = None) -> None:
    """Remove what a kill during `replace` left in a folder: the drafts of one file, or of all."""
    if name is not None:
        path = Path(os.path.realpath(folder / name))
        folder, name = path.parent, glob.escape(path.name)
    for draft in folder.glob(f".{name or '*'}.{'[0-9a-f]' * 8}.part"):
        draft.unlink(missing_ok=True)
