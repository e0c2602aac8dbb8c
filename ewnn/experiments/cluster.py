"""Compute runs on a Dask cluster. Workers write no files."""

import threading
from collections.abc import Iterable
from concurrent.futures import CancelledError
from contextlib import ExitStack, suppress
from typing import TYPE_CHECKING

from ewnn._notices import PATIENCE, say
from ewnn.experiments.execution import execute, failure
from ewnn.experiments.grid import Run
from ewnn.experiments.workers import Outcomes

if TYPE_CHECKING:
    from distributed import Client


def on_cluster(runs: Iterable[Run], traces: bool, scheduler: "str | Client") -> Outcomes:
    """Yield each run's outcome as it ends. Dask computes a dead worker's runs again, finished or not."""
    try:
        from distributed import Client, KilledWorker, as_completed
    except ImportError as error:
        raise ValueError("scheduler needs Dask: install ewnn with its extra 'cluster'") from error

    with ExitStack() as stack:
        if isinstance(scheduler, Client):
            client = scheduler
        else:
            client = stack.enter_context(Client(scheduler, set_as_default=False))
        runs = list(runs)
        pending = dict(zip(client.map(execute, runs, traces=traces, pure=False), runs, strict=True))
        stack.callback(lambda: pending and client.status == "running" and client.cancel(list(pending)))
        done = threading.Event()
        stack.callback(done.set)
        threading.Thread(target=_watch_workers, args=(client, done), daemon=True).start()

        for future in as_completed(pending, loop=client.loop):
            try:
                outcome = future.result()
            except KilledWorker as error:
                outcome = failure(error)
            except CancelledError as error:
                raise ConnectionError(f"the scheduler {scheduler} was lost") from error
            yield pending.pop(future), outcome


def _watch_workers(client: "Client", done: threading.Event) -> None:
    """Say when the runs have no worker to go to, or have workers whose threads they cannot use."""
    last = None
    with suppress(Exception):  # the scheduler has gone, which the main thread reports
        while not done.wait(PATIENCE):
            threads = max(client.nthreads().values(), default=0)
            if threads != last and threads == 0:
                say(
                    f"waiting for workers: {client.scheduler.address} has none. Ctrl-C keeps the finished "
                    "runs"
                )
            elif threads != last and threads > 1:
                say(
                    f"a worker has {threads} threads, but does one run at a time. Give each process one "
                    "thread"
                )
            last = threads
