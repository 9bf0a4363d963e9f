"""The main job on one single-threaded worker and on two, from an input too large for memory."""

import logging
import tempfile
import time
from pathlib import Path

import dask
from distributed import Client

import offing
from bench.seas import tiled
from offing.executor.cluster import SETTINGS

if __name__ == "__main__":
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as scratch, dask.config.set(SETTINGS):
        path = tiled("sst", 14_000, 20, Path(scratch, "sea.nc"))
        for count in (1, 2):
            with Client(
                n_workers=count, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
            ):
                started, own = time.perf_counter(), time.process_time()
                field = offing.open_field(path)
                read = time.perf_counter()
                offing.fit(field).forecast(field)
                print(
                    f"Workers: {count}. Reading took {read - started:.1f} s and the rest "
                    f"{time.perf_counter() - read:.0f} s. The client and the scheduler used "
                    f"{time.process_time() - own:.1f} s of a core.",
                    flush=True,
                )
