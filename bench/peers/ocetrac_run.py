"""Join a `heatwaves.nc` file's days into regional events with ocetrac.

It prints the first and last day of the largest event, and the seconds that it took.
"""

import sys
import time

import numpy as np
import ocetrac
import xarray as xr

category = xr.load_dataset(sys.argv[1])["category"]
started = time.perf_counter()
sea = (category >= 0).any("time")
options = {"min_area_cells": 10, "xdim": "lon", "ydim": "lat"}
events = ocetrac.Tracker((category > 0) * 1.0, sea, **options).run()
seconds = time.perf_counter() - started
largest = np.bincount(np.nan_to_num(events.values).astype(int).ravel())[1:].argmax() + 1
days = category.time.values[(events == largest).any(["lat", "lon"])].astype("M8[D]")
print(days[0], days[-1], seconds)
