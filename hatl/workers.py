"""Runs independent tasks here, in other processes or on a Dask cluster, with the same results."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future
from contextlib import contextmanager
from itertools import starmap
from typing import Any, TypeVar

from hatl.errors import HatlError

Result = TypeVar("Result")


def run_all(
    function: Callable[..., Result],
    tasks: Iterable[tuple[Any, ...]],
    *,
    scheduler: str | None = None,
    processes: int = 1,
) -> Iterator[Result]:
    """`function(*task)` for each task, in order. Tasks are made only as workers need them, to bound memory."""
    if scheduler is None and processes == 1:
        yield from starmap(function, tasks)
        return
    with _cluster(scheduler) if scheduler else _processes(processes) as (executor, workers):
        running: deque[Future[Result]] = deque()
        for task in tasks:
            running.append(executor.submit(function, *task))
            if len(running) > 2 * workers:
                yield running.popleft().result()
        yield from (future.result() for future in running)


@contextmanager
def _processes(count: int) -> Iterator[tuple[Executor, int]]:
    from joblib.externals.loky import ProcessPoolExecutor

    threads = str(max(1, (os.cpu_count() or 1) // count))
    with ProcessPoolExecutor(count, env={"OMP_NUM_THREADS": threads, "OPENBLAS_NUM_THREADS": threads}) as executor:
        yield executor, count


@contextmanager
def _cluster(scheduler: str) -> Iterator[tuple[Executor, int]]:
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise HatlError("--scheduler needs Dask: install hatl with its `cluster` extra") from None
    try:
        client = Client(scheduler, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise HatlError(f"cannot reach a Dask scheduler at {scheduler}: {error}") from error
    with client:
        try:
            client.wait_for_workers(1, timeout=30)
        except TimeoutError:
            raise HatlError(f"the Dask scheduler at {scheduler} has no workers") from None
        try:
            yield client.get_executor(pure=False), sum(client.nthreads().values())
        except KilledWorker as error:
            raise HatlError("a task killed every Dask worker that ran it, perhaps for lack of memory") from error
