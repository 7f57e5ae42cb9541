"""Where chunks run: this process, local workers, or a Dask cluster."""

import os
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Executor, Future
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import TypeVar

from testbeam.errors import UserError, require_extra

Item = TypeVar("Item")
Value = TypeVar("Value")

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")


@dataclass(frozen=True)
class Workers:
    executor: Executor | None
    """None runs everything in this process."""
    count: int

    def in_order(self, function: Callable[[Item], Value], items: Iterable[Item]) -> Generator[Value]:
        """Like `map`, but it stays only a few items ahead, so the caller can stop when it has enough."""
        if self.executor is None:
            yield from map(function, items)
            return
        waiting = iter(items)
        running: deque[Future[Value]] = deque()
        # What is left running is not cancelled: loky's shutdown trips over a cancelled future.
        while True:
            # One more than there are workers, so none idles behind a slower chunk.
            room = self.count + 1 - len(running)
            running.extend(self.executor.submit(function, item) for item in islice(waiting, room))
            if not running:
                return
            yield running.popleft().result()


@contextmanager
def open_workers(jobs: int | None = None, scheduler: str | None = None) -> Iterator[Workers]:
    """`jobs` local processes (all cores by default), or the workers of the Dask `scheduler`."""
    if jobs is not None and jobs < 1:
        raise UserError("The number of jobs must be at least 1.")
    if scheduler is not None:
        with _dask_workers(scheduler, jobs) as workers:
            yield workers
        return
    if jobs == 1:
        yield Workers(None, 1)
        return
    # Unlike multiprocessing, loky needs no `__main__` guard in a script, and can send a user's analysis.
    import loky

    count = jobs or loky.cpu_count()
    if count == 1:
        yield Workers(None, 1)
        return
    executor = loky.ProcessPoolExecutor(
        count, env=_ONE_THREAD, initializer=_end_with, initargs=(os.getpid(),)
    )
    try:
        yield Workers(executor, count)
    except loky.BrokenProcessPool as error:
        raise UserError("A worker process died, perhaps for lack of memory. Try fewer --jobs.") from error
    finally:
        executor.shutdown(kill_workers=True)


def _end_with(parent: int) -> None:
    """A parent that is killed cannot stop its workers, so each watches for that itself."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


@contextmanager
def _dask_workers(scheduler: str, jobs: int | None) -> Iterator[Workers]:
    require_extra("cluster", "distributed")
    from distributed import Client

    try:
        client = Client(scheduler, timeout=15, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UserError(f"No Dask scheduler answers at {scheduler}: {error}") from None
    with client:
        yield Workers(client.get_executor(pure=False), jobs or max(sum(client.nthreads().values()), 2))
