"""`--cluster`: a Dask client for the length of a command."""

import logging
import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any

from offing.errors import InputError
from offing.progress import step

# By default Dask has the allocator hand memory back at once, so that each new array faults its
# pages in, and it samples every thread a hundred times a second.
SETTINGS = {
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None,
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "1s",
}


@contextmanager
def on_cluster(address: str) -> Iterator[None]:
    """`local` starts a worker for each core. Anything else is a scheduler's address."""
    if not find_spec("distributed"):
        raise InputError("--cluster needs an extra: pip install 'offing[cluster]'")
    import dask
    from distributed import Client, KilledWorker

    step("Reaching the cluster")
    with dask.config.set(SETTINGS):
        if address == "local":
            client = _local_client()
        else:
            try:
                client = Client(address, timeout=10)
            except ValueError:
                raise InputError(
                    f"--cluster takes local or an address such as tcp://host:8786, not {address!r}."
                ) from None
        with client:
            if not client.nthreads():
                step("Waiting for the cluster's first worker")
                client.wait_for_workers(1)
            try:
                yield
            except KilledWorker:
                raise OSError(
                    "The cluster's workers keep dying. Give each 3 GB a thread."
                ) from None


def _local_client() -> Any:
    """Its workers start deaf to Ctrl-C, which a terminal sends them too. The client stops them."""
    from distributed import Client

    earlier = signal.signal(signal.SIGINT, signal.SIG_IGN)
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
        signal.signal(signal.SIGINT, earlier)
