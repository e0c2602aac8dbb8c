"""Compute runs in processes on this machine. Workers write no files."""

import os
import threading
import time
from collections import deque
from collections.abc import Generator, Iterable
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait

from ewnn.experiments.execution import Outcome, execute, failure
from ewnn.experiments.grid import Run

Outcomes = Generator[tuple[Run, Outcome], None, None]
ATTEMPTS = 2  # a run that kills two workers is itself to blame
ONE_THREAD = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL", "NUMBA")}


def on_this_machine(runs: Iterable[Run], traces: bool, jobs: int) -> Outcomes:
    """Yield each run's outcome as it ends. Each worker is a pool of its own, so its death costs one run."""
    from joblib.externals.loky import ProcessPoolExecutor

    waiting = deque((run, 1) for run in runs)
    idle: list[ProcessPoolExecutor] = []
    busy: dict[Future, tuple[ProcessPoolExecutor, Run, int]] = {}
    try:
        while waiting or busy:
            while waiting and len(busy) < jobs:
                if not idle:
                    idle.append(
                        ProcessPoolExecutor(1, initializer=_follow, initargs=(os.getpid(),), env=ONE_THREAD)
                    )
                pool = idle.pop()
                try:
                    future = pool.submit(execute, waiting[0][0], traces)
                except BrokenExecutor:  # it died between two runs
                    continue
                busy[future] = (pool, *waiting.popleft())
            for future in wait(busy, return_when=FIRST_COMPLETED).done:
                pool, run, attempt = busy.pop(future)
                error = future.exception()
                if not isinstance(error, BrokenExecutor):
                    idle.append(pool)
                    # An error here is from sending a user's own object to the worker.
                    yield run, failure(error.__cause__ or error) if error else future.result()
                elif attempt < ATTEMPTS:
                    waiting.appendleft((run, attempt + 1))
                else:
                    yield run, failure(RuntimeError("its worker died twice, perhaps for lack of memory"))
    finally:
        for pool, _, _ in busy.values():
            pool.shutdown(kill_workers=True)
        for pool in idle:
            pool.shutdown()


def _follow(parent: int) -> None:
    """End this worker when its parent is gone, which after ``kill -9`` nobody else would do."""
    import psutil

    def watch(process: psutil.Process) -> None:
        while process.is_running() and os.getppid() == born_to:
            time.sleep(1)
        os._exit(1)

    born_to = os.getppid()
    threading.Thread(target=watch, args=(psutil.Process(parent),), daemon=True).start()
