"""Spread work over threads, over processes, or over a Dask cluster if one is active.

The pools are those of `concurrent.futures`, joblib and Dask. This module chooses among them, and
limits how many jobs are under way, which is what bounds the memory of a large run. Dask's threaded
scheduler holds more results at once, and costs about five times as much for each job.
"""

import os
import pickle
import sys
import threading
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Any, cast

from threadpoolctl import ThreadpoolController

from offing.progress import is_background

# Beyond about this many, threads only wait for the interpreter lock. A judgement.
MAX_THREADS = 8

# The jobs that one process runs at once. Each holds a tile, so this bounds the memory. A judgement.
JOBS_AT_ONCE = 2

# The jobs submitted ahead for each thread of a cluster, so that no worker waits. A judgement.
JOBS_PER_CLUSTER_THREAD = 3

_blas, _limiting = cache(ThreadpoolController), threading.Lock()  # for `one_blas_thread`
_alone = threading.Lock()  # for `one_at_a_time`

# While a thread runs a job, this holds the number of `threads` that the job may use, and an event,
# `abandoned`, which is set once the job's result is no longer wanted.
_job = threading.local()

_kept = threading.local()  # see `_own_pool`


def workers() -> int:
    """The number of threads that the caller may use. A job has only its part of the machine."""
    return getattr(_job, "threads", min(os.cpu_count() or 1, MAX_THREADS))


def cluster() -> Any:
    """The active Dask client, or None. It is None inside a job, which submits no further jobs."""
    if "distributed" not in sys.modules or hasattr(_job, "threads"):
        return None
    from distributed import default_client

    try:
        return default_client()
    except ValueError:
        return None


def cluster_threads() -> int:
    """The number of threads of all the cluster's workers, or zero if there is no cluster."""
    return max(sum(client.nthreads().values()), 1) if (client := cluster()) else 0


def batches(stop: int, size: int, start: int = 0) -> list[slice]:
    """Cut `range(start, stop)` into slices of at most `size`."""
    size = max(size, 1)
    return [slice(first, min(first + size, stop)) for first in range(start, stop, size)]


def even_batches(stop: int, size: int) -> list[slice]:
    """As `batches`, but with no short slice at the end."""
    return batches(stop, -(-stop // max(-(-stop // max(size, 1)), 1)))


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Limit BLAS to one thread, since more gain nothing on small matrices.

    Its other threads also keep a core busy for a while after each product, which slows our own.
    The limit is for the whole process. Of blocks that overlap, only the first sets it, since a
    later one would take one thread for the original number and restore that.
    """
    with ExitStack() as stack:
        if _limiting.acquire(blocking=False):
            stack.callback(_limiting.release)
            stack.enter_context(_blas().limit(limits=1, user_api="blas"))
        yield


def thread_map[Item, Result](work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Apply `work` to each item, in threads, and return the results in order."""
    if hasattr(_job, "abandoned") and _job.abandoned.is_set():
        raise CancelledError
    items = list(items)
    if min(workers(), len(items)) < 2:
        return list(map(work, items))
    with one_blas_thread():
        futures = [_own_pool().submit(work, item) for item in items]
        try:
            return [future.result() for future in futures]
        finally:  # after an error, no work may go on
            wait([future for future in futures if not future.cancel()])


def _own_pool() -> ThreadPoolExecutor:
    """The calling thread's pool. New threads for each call would slow a small fit by a tenth."""
    key = os.getpid(), workers()  # a forked process has none of its parent's threads
    if getattr(_kept, "key", None) != key:
        _kept.key, _kept.pool = key, ThreadPoolExecutor(workers(), initializer=_work_alone)
    return cast(ThreadPoolExecutor, _kept.pool)


def _work_alone() -> None:
    _job.threads = 1


def workers_can_read(path: Path) -> bool:
    """Whether a cluster's workers see a file, and can read it in processes of their own."""
    if not (client := cluster()):
        return False
    is_seen = client.run(os.path.exists, path.absolute(), on_error="ignore").values()
    return bool(is_seen) and all(is_seen) and os.getpid() not in client.run(os.getpid).values()


def one_at_a_time[Item, Result](work: Callable[[Item], Result], item: Item) -> Result:
    """Call `work` in one thread at a time, for a library that is not thread-safe."""
    with _alone:
        return work(item)


def process_map[Item, Result](
    work: Callable[[Item], Result], items: Iterable[Item]
) -> Iterator[Result]:
    """Apply `work` to each item, in other processes, and yield the results in order.

    This is for libraries that are not thread-safe. The processes take about a second to start.
    """
    from joblib import Parallel, delayed  # slow to import

    pool = Parallel(workers(), return_as="generator")
    results: Iterator[Result] = pool(map(delayed(work), items))
    return results


def run_jobs[Item, Result](
    work: Callable[[Item], Callable[[], Result]], items: Iterable[Item]
) -> Iterator[Result]:
    """Run a job for each item, a few at a time, and yield the results in order.

    Parameters
    ----------
    work
        Makes an item's job, which is a function of no arguments. It is called only when that job is
        about to run. A job may be sent to a worker, so it must be picklable and must not rely on
        changing the caller's objects.
    items
        What to make the jobs from, such as tiles or blocks of days.
    """
    items, client = list(items), cluster()
    if len(items) < 2 or not (client or workers() > 1):
        yield from (work(item)() for item in items)
        return
    pending: deque[Any] = deque()
    with ExitStack() as stack:
        submit = (
            partial(_submit_to_cluster, client)
            if client
            else _start_threads(stack, workers() // JOBS_AT_ONCE)
        )
        most_pending = JOBS_PER_CLUSTER_THREAD * cluster_threads() if client else JOBS_AT_ONCE
        stack.callback(lambda: [future.cancel() for future in pending])
        for item in items:
            pending.append(submit(work(item)))
            if len(pending) > most_pending:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


@contextmanager
def in_background(job: Callable[[], object]) -> Iterator[None]:
    """Run a job in another thread during the block, and wait for it at the end.

    It uses the cores that the block leaves idle between its own calls of `thread_map`. BLAS has one
    thread meanwhile, and an error in the job is raised only at the end.
    """

    def quietly() -> None:
        is_background.set(True)
        job()

    with ExitStack() as stack:
        future = _start_threads(stack, workers())(quietly)
        yield
        future.result()


def _start_threads(stack: ExitStack, threads_each: int) -> Callable[[Callable[[], Any]], Any]:
    """Return a function that submits a job to a pool of threads, which closes with the stack."""
    if vars(_kept).pop("key", None):  # idle threads would keep memory that the new ones can reuse
        _kept.pool.shutdown()
    stack.enter_context(one_blas_thread())
    pool, abandoned = stack.enter_context(ThreadPoolExecutor(JOBS_AT_ONCE)), threading.Event()
    stack.callback(abandoned.set)
    return partial(pool.submit, partial(_run, threads_each, abandoned))


def _submit_to_cluster(client: Any, job: Callable[[], object]) -> Any:
    import cloudpickle

    # Dask advises scattering large data, but scattered data is lost if its worker dies.
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        return client.submit(_run_pickled, cloudpickle.dumps(job), pure=False)


def _run_pickled(job: bytes) -> object:
    """Unpickling gives each job a private copy of its data, even on a worker in this process."""
    return _run(1, threading.Event(), pickle.loads(job))


def _run[Result](threads: int, abandoned: threading.Event, job: Callable[[], Result]) -> Result:
    _job.threads, _job.abandoned = threads, abandoned
    try:
        return job()
    finally:
        del _job.threads, _job.abandoned
