"""The main job on one single-threaded worker, and on two."""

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
    seconds = {}
    with tempfile.TemporaryDirectory() as scratch, dask.config.set(SETTINGS):
        field = offing.open_field(tiled("sst", 8000, 20, Path(scratch, "sea.nc")))
        for count in (1, 2):
            with Client(
                n_workers=count, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
            ):
                started = time.perf_counter()
                offing.fit(field).forecast(field)
                seconds[count] = time.perf_counter() - started
    one, two = seconds.values()
    print(f"One worker {one:.0f} s, two {two:.0f} s: {one / two:.2f} times as fast")
