"""Connect to a Dask cluster for the length of a command, as `--cluster` asks."""

import logging
import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any

from offing.errors import InputError
from offing.progress import step

# These turn off Dask's defaults that slow array work down. It has the allocator return memory to
# the system at once, so that every new array causes page faults, and it profiles every thread a
# hundred times a second.
SETTINGS = {
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None,
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "1s",
}

# Seconds to wait for a scheduler to answer. A judgement.
CONNECT_TIMEOUT = 10


@contextmanager
def on_cluster(address: str) -> Iterator[None]:
    """Run the block's jobs on the scheduler at `address`. "local" starts a worker for each core."""
    if not find_spec("distributed"):
        raise InputError("--cluster needs an extra: pip install 'offing[cluster]'")
    import dask
    from distributed import KilledWorker

    step("Reaching the cluster")
    with dask.config.set(SETTINGS), _start() if address == "local" else _connect(address) as client:
        if not client.nthreads():
            step("Waiting for the cluster's first worker")
            client.wait_for_workers(1)
        try:
            yield
        except KilledWorker:
            raise OSError("The cluster's workers keep dying. Give each 3 GB a thread.") from None


def _connect(address: str) -> Any:
    from distributed import Client

    try:
        return Client(address, timeout=CONNECT_TIMEOUT)
    except ValueError:
        raise InputError(
            f"--cluster takes local or an address such as tcp://host:8786, not {address!r}."
        ) from None


def _start() -> Any:
    """Start local workers that ignore Ctrl-C, so that the client can shut them down in order."""
    from distributed import Client

    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        return Client(
            n_workers=os.cpu_count(),
            threads_per_worker=1,
            memory_limit=0,
            host="127.0.0.1",
            dashboard_address=None,
            silence_logs=logging.CRITICAL,
        )
    finally:
        signal.signal(signal.SIGINT, handler)
