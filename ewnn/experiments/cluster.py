"""Compute runs on a Dask cluster. Workers write no files."""

from concurrent.futures import CancelledError
from contextlib import ExitStack, suppress
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING

from ewnn._notices import say
from ewnn.experiments.execution import Outcomes, execute, failure
from ewnn.experiments.grid import Run

if TYPE_CHECKING:
    from distributed import Client, Future

PATIENCE = 2.0  # seconds without a result, after which we look whether any worker is left


def on_cluster(runs: list[Run], traces: bool, scheduler: "str | Client") -> Outcomes:
    """Yield each run's outcome as it ends. Dask computes a dead worker's runs again, finished or not."""
    try:
        from distributed import Client, KilledWorker
    except ImportError as error:
        raise ValueError("scheduler needs Dask: install ewnn with its extra 'cluster'") from error

    with ExitStack() as stack:
        if isinstance(scheduler, Client):
            client = scheduler
        else:
            client = stack.enter_context(Client(scheduler, set_as_default=False))
        pending = dict(zip(client.map(execute, runs, traces=traces, pure=False), runs, strict=True))
        ended: SimpleQueue[Future] = SimpleQueue()
        for future in pending:
            future.add_done_callback(ended.put)
        try:
            while pending:
                future = _next(ended, client)
                try:
                    outcome = future.result()
                except KilledWorker as error:
                    outcome = failure(error)
                except CancelledError as error:
                    raise ConnectionError(f"the scheduler {scheduler} was lost") from error
                yield pending.pop(future), outcome
        finally:
            if pending and client.status == "running":
                client.cancel(list(pending))


def _next(ended: "SimpleQueue[Future]", client: "Client") -> "Future":
    """Wait for a run to end, and say so if there is no worker to end it."""
    said = False
    while True:
        with suppress(Empty):
            return ended.get(timeout=PATIENCE)
        if not said and not client.nthreads():
            say(f"waiting for workers: {client.scheduler.address} has none. Ctrl-C keeps the finished runs")
            said = True
