"""What the machine offers. A browser has no numba, no psutil and no threads, and only this file asks."""

import importlib
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent import futures
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import cache
from pathlib import Path
from typing import Any

# Where a container finds its own limit, in versions 2 and 1 of Linux's control groups.
_CONTAINER_LIMITS = [Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes")]
_GLANCE = 0.2  # seconds between two looks at running tasks


@cache
def optional(library: str) -> Any:
    """The library, or None if this machine lacks it."""
    try:
        return importlib.import_module(library)
    except ImportError:
        return None


@cache
def has_threads() -> bool:
    """Whether a thread can be started."""
    try:
        threading.Thread().start()
    except RuntimeError:
        return False
    return True


def cores() -> int:
    """How many this process may use."""
    if not has_threads():
        return 1
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def free_memory() -> int:
    """The bytes that this process can still take: the least that the machine and each limit leave."""
    psutil = optional("psutil")
    if psutil is None:
        return sys.maxsize  # the largest array that can be addressed: 2 GB in a browser
    left = [psutil.virtual_memory().available]
    if psutil.LINUX:
        process = psutil.Process()
        used = process.memory_info()
        for ulimit, taken in [(psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.data)]:
            limit, _ = process.rlimit(ulimit)
            if limit != psutil.RLIM_INFINITY:
                left.append(limit - taken)
        for file in _CONTAINER_LIMITS:
            with suppress(OSError, ValueError):  # no container, or one without a limit
                left.append(int(file.read_text(encoding="utf-8")) - used.rss)
    return max(0, min(left))


def one_blas_thread() -> AbstractContextManager:
    """Within it, matrix products use one thread, and so round alike on any number of cores."""
    threadpoolctl = optional("threadpoolctl")
    return threadpoolctl.threadpool_limits(1) if threadpoolctl and has_threads() else nullcontext()


def run_tasks(tasks: Sequence[Iterator[object]], threads: int, watch: Callable[[], object]) -> None:
    """Run generators to their ends, `threads` at a time, and call `watch` every so often and at the end.

    An error or Ctrl-C stops every task at its next `yield`.
    """
    if has_threads():
        _run_on_threads(tasks, threads, watch)
    else:
        _run_in_turn(tasks, watch)


def _run_on_threads(tasks: Sequence[Iterator[object]], threads: int, watch: Callable[[], object]) -> None:
    stop = threading.Event()

    def run(task: Iterator[object]) -> None:
        with suppress(StopIteration):
            while not stop.is_set():
                next(task)

    with futures.ThreadPoolExecutor(threads) as pool:
        try:
            running = {pool.submit(run, task) for task in tasks}
            while running:
                ended, running = futures.wait(running, _GLANCE, futures.FIRST_EXCEPTION)
                for future in ended:
                    future.result()  # raises a task's error without waiting for the others
                watch()
        finally:
            stop.set()


def _run_in_turn(tasks: Sequence[Iterator[object]], watch: Callable[[], object]) -> None:
    watched_at = time.monotonic()
    for task in tasks:
        for _ in task:
            if time.monotonic() - watched_at > _GLANCE:
                watch()
                watched_at = time.monotonic()
    watch()
