"""IntervalPass array work over the machine's cores, or over a Dask cluster if one is active."""

import os
import pickle
import sys
import threading
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import ExitStack
from functools import cache, partial
from typing import Any, Generic, TypeVar

from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

# Past this many, threads only queue for the interpreter lock.
MAX_THREADS = 8

# Jobs that one process runs at once. Each holds a tile, so this bounds its memory.
JOBS_AT_ONCE = 2

_blas = cache(ThreadpoolController)
_job = threading.local()  # within a job: its `threads`, and the event that it is `abandoned`


class cached(Generic[Result]):
    """`cached_property`, without the one lock for all instances that it has in Python 3.11."""

    def __init__(self, compute: Callable[[Any], Result]) -> None:
        self.compute, self.__doc__ = compute, compute.__doc__

    def __get__(self, owner: Any, kind: type | None = None) -> Result:
        if owner is None:
            return self  # type: ignore[return-value]
        vars(owner)[self.compute.__name__] = result = self.compute(owner)
        return result


def workers() -> int:
    return getattr(_job, "threads", min(os.cpu_count() or 1, MAX_THREADS))


def cluster() -> Any:
    """The active Dask client, if any. A job has none: it is already where it runs."""
    if "distributed" not in sys.modules or hasattr(_job, "threads"):
        return None
    from distributed import default_client

    try:
        return default_client()
    except ValueError:
        return None


def cluster_threads() -> int:
    """Zero without a cluster."""
    return max(sum(client.nthreads().values()), 1) if (client := cluster()) else 0


def thread_map(work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Apply `work` to each item, in threads, and return the results in order.

    BLAS is held to one thread meanwhile: on matrices this small, its own threads gain nothing.
    """
    if getattr(_job, "abandoned", None) and _job.abandoned.is_set():
        raise CancelledError
    items = list(items)
    threads = min(workers(), len(items))
    if threads < 2:
        return list(map(work, items))
    with _blas().limit(limits=1), ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, items))


def run_jobs(
    work: Callable[[Item], Callable[[], Result]], items: Iterable[Item]
) -> Iterator[Result]:
    """Run the job that `work` makes of each item, a few at a time, and give the results in order.

    A job may travel to a worker, so it must pickle, and change nothing here.
    """
    items, client, threads = list(items), cluster(), workers()
    if len(items) < 2 or not (client or threads > 1):
        yield from (work(item)() for item in items)
        return
    pending: deque[Any] = deque()
    submit: Callable[..., Any]
    with ExitStack() as stack:
        if client:
            ahead, submit = 3 * cluster_threads(), partial(_submit, client)
        else:
            stack.enter_context(_blas().limit(limits=1))
            pool, abandoned = (
                stack.enter_context(ThreadPoolExecutor(JOBS_AT_ONCE)),
                threading.Event(),
            )
            stack.callback(abandoned.set)
            run: Any = partial(_run, threads // JOBS_AT_ONCE, abandoned)
            ahead, submit = JOBS_AT_ONCE, lambda job: pool.submit(run, job)
        stack.callback(lambda: [future.cancel() for future in pending])
        for item in items:
            pending.append(submit(work(item)))
            if len(pending) > ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def batches(stop: int, size: int, start: int = 0) -> list[slice]:
    """Cut `range(start, stop)` into slices of at most `size`."""
    size = max(size, 1)
    return [slice(first, min(first + size, stop)) for first in range(start, stop, size)]


def _submit(client: Any, job: Callable[[], object]) -> Any:
    import cloudpickle

    # Dask would have data scattered, but scattered data is lost with a worker that dies.
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        return client.submit(_run_pickled, cloudpickle.dumps(job), pure=False)


def _run_pickled(job: bytes) -> object:
    """Each job gets a copy of its own, even from a client in the same process."""
    return _run(1, None, pickle.loads(job))


def _run(threads: int, abandoned: threading.Event | None, job: Callable[[], Result]) -> Result:
    _job.threads, _job.abandoned = threads, abandoned
    try:
        return job()
    finally:
        del _job.threads, _job.abandoned
