"""Compute runs in processes on this machine. Workers write no files."""

import os
import threading
from collections import deque
from collections.abc import Iterable
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

from ewnn.experiments.execution import Outcomes, execute, failure
from ewnn.experiments.grid import Run

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

ATTEMPTS = 2  # a run that kills two workers is itself to blame
_FILES_EACH = 7  # the ends of a pool's pipes
ONE_THREAD = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL", "NUMBA")}


def on_this_machine(runs: Iterable[Run], traces: bool, jobs: int) -> Outcomes:
    """Yield each run's outcome as it ends. Each worker is a pool of its own, so its death costs one run."""
    from multiprocessing import Pipe  # here, since a browser has no processes

    from joblib.externals.loky import ProcessPoolExecutor

    waiting = deque((run, 1) for run in runs)
    if waiting and os.name == "posix":
        _require_files(min(jobs, len(waiting)))
    lifeline, our_end = Pipe(duplex=False)  # the system closes our end however we die
    new_pool = partial(ProcessPoolExecutor, 1, initializer=_follow, initargs=(lifeline,), env=ONE_THREAD)
    idle: list[ProcessPoolExecutor] = []
    busy: dict[Future, tuple[ProcessPoolExecutor, Run, int]] = {}
    try:
        while waiting or busy:
            while waiting and len(busy) < jobs:
                pool = idle.pop() if idle else new_pool()
                try:
                    future = pool.submit(execute, waiting[0][0], traces)
                except BrokenExecutor:  # it died between two runs
                    continue
                busy[future] = (pool, *waiting.popleft())
            for future in wait(busy, return_when=FIRST_COMPLETED).done:
                pool, run, attempt = busy.pop(future)
                if not isinstance(future.exception(), BrokenExecutor):
                    idle.append(pool)
                    yield run, future.result()
                elif attempt < ATTEMPTS:
                    waiting.appendleft((run, attempt + 1))
                else:
                    why = "its worker died twice: it crashed, or was killed as when memory runs out"
                    yield run, failure(RuntimeError(why))
    finally:
        for pool, _, _ in busy.values():
            pool.shutdown(kill_workers=True)
        for pool in idle:
            pool.shutdown()
        lifeline.close()
        our_end.close()


def _require_files(workers: int) -> None:
    """Refuse more workers than the limit on open files allows. A pool that meets it fails obscurely."""
    import psutil

    limit = os.sysconf("SC_OPEN_MAX")
    needed = psutil.Process().num_fds() + _FILES_EACH * (workers + 3)  # starting one takes more for a moment
    if 0 < limit < needed:
        raise ValueError(
            f"--jobs {workers} (jobs={workers} in Python) needs about {needed} open files, and ulimit -n "
            f"allows {limit}; choose fewer jobs, or raise that limit"
        )


def _follow(lifeline: "Connection") -> None:
    """End this worker when its parent is gone, which after ``kill -9`` nobody else would do."""

    def watch() -> None:
        with suppress(EOFError, OSError):
            lifeline.recv()  # nothing is ever sent
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
