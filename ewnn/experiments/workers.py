"""Where runs are computed: in processes on this machine, or on a Dask cluster. Workers write no files."""

import os
import threading
import time
from collections import deque
from collections.abc import Generator, Iterable
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import ExitStack
from typing import Any

from ewnn.experiments.grid import Run
from ewnn.experiments.methods import Outcome, execute, failure

Outcomes = Generator[tuple[Run, Outcome], None, None]
ATTEMPTS = 2  # a run that kills two workers is itself to blame
ONE_THREAD = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL", "NUMBA")}


def on_this_machine(runs: Iterable[Run], traces: bool, jobs: int) -> Outcomes:
    """Yield each run's outcome as it ends. Each worker is a pool of its own, so its death costs one run."""
    from joblib.externals.loky import ProcessPoolExecutor

    waiting = deque((run, 1) for run in runs)
    idle: list[Any] = []
    busy: dict[Future, tuple[Any, Run, int]] = {}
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
                if future.exception() is None:
                    idle.append(pool)
                    yield run, future.result()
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


def on_cluster(runs: Iterable[Run], traces: bool, scheduler: Any) -> Outcomes:
    """Yield each run's outcome as it ends. Dask itself hands a dead worker's runs to another."""
    try:
        from distributed import Client, KilledWorker, as_completed
    except ImportError as error:
        raise ValueError("scheduler needs Dask: install ewnn with its extra 'cluster'") from error

    with ExitStack() as stack:
        client = scheduler if isinstance(scheduler, Client) else None
        client = client or stack.enter_context(Client(scheduler, set_as_default=False))
        runs = list(runs)
        pending = dict(zip(client.map(execute, runs, traces=traces, pure=False), runs, strict=True))
        stack.callback(lambda: pending and client.status == "running" and client.cancel(list(pending)))
        for future in as_completed(pending, loop=client.loop):
            run = pending.pop(future)
            if future.status in ("cancelled", "lost"):
                raise ConnectionError(f"the scheduler {scheduler} was lost")
            try:
                outcome = future.result()
            except KilledWorker as error:
                outcome = failure(error)
            yield run, outcome
