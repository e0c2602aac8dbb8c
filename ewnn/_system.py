"""What long jobs ask of the operating system: its cores, its memory, and writes that survive a kill."""

import glob
import os
import uuid
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

_OWN_GROUPS = Path("/proc/self/cgroup")
_ALL_GROUPS = Path("/sys/fs/cgroup")
# For versions 2 and 1 of Linux's control groups: the file with the limit, and the statistic of what counts
# against it. Cached files are left out, since the system drops them on demand.
_GROUP_FILES = {"": ("memory.max", "anon"), "memory": ("memory.limit_in_bytes", "total_rss")}


def cores() -> int:
    """How many this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def free_memory() -> int:
    """The bytes that this process can still take: the least that the machine and each limit leave."""
    return max(
        0, min(psutil.virtual_memory().available, *_left_by_ulimit(), *_left_by_control_groups(), 2**62)
    )


def _left_by_ulimit() -> Iterator[int]:
    if psutil.LINUX:
        process = psutil.Process()
        used = process.memory_info()
        for kind, taken in [(psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.data)]:
            limit, _ = process.rlimit(kind)
            if limit != psutil.RLIM_INFINITY:
                yield limit - taken


def _left_by_control_groups() -> Iterator[int]:
    """Containers and Slurm set their limits here, on a process's own group or on one above it."""
    for line in _OWN_GROUPS.read_text(encoding="utf-8").splitlines() if _OWN_GROUPS.exists() else []:
        _, controller, group = line.split(":", 2)
        if controller not in _GROUP_FILES:
            continue
        limit_file, statistic = _GROUP_FILES[controller]
        own = Path(group.lstrip("/"))
        for level in (own, *own.parents):
            folder = _ALL_GROUPS / controller / level
            with suppress(OSError, ValueError):  # this level is hidden from us, or has no limit
                limit = int((folder / limit_file).read_text(encoding="utf-8"))
                words = (folder / "memory.stat").read_text(encoding="utf-8").split()
                yield limit - int(words[words.index(statistic) + 1])


def append(path: Path, content: bytes) -> None:
    """Add to a file, and wait until it is on the disk."""
    with path.open("ab") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def replace(path: Path, content: bytes) -> None:
    """Write a draft beside the file, then rename it: a kill or a full disk leaves the old one whole."""
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.part")
    try:
        append(draft, content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def remove_drafts(folder: Path, name: str | None = None) -> None:
    """Remove what a kill during `replace` left in a folder: the drafts of one file, or of all."""
    stem = "*" if name is None else glob.escape(name)
    for draft in folder.glob(f".{stem}.{'[0-9a-f]' * 8}.part"):
        draft.unlink(missing_ok=True)
