"""Time a usual morning of a service on the Gulf of Maine, when it is new and after five years.

The five years of forecasts are made in one call and stored as a service stores them. The first
morning after that verifies them all, and is not timed.
"""

import statistics
import tempfile
from pathlib import Path

import numpy as np

import offing
from bench.cases import load_cases
from bench.speed import OFFING, measure

MORNINGS = np.datetime64("2016-12-01") + np.arange(6)
EARLIER = MORNINGS[0] - np.arange(5 * 365 + 1, 1, -1)


def store_earlier_forecasts(field, folder):
    model = offing.fit(field.sel(time=slice(EARLIER[0])), days=11)
    forecasts = model.forecast(field, EARLIER).load()
    for number, day in enumerate(EARLIER):
        (entry := folder / f"forecasts/{day}").mkdir(parents=True)
        forecasts.isel(issued=[number]).to_netcdf(entry / "forecast.nc")


def main(scratch):
    field = load_cases()["gulf-of-maine"].field()
    field.to_netcdf(maps := scratch / "sst.nc")
    for name in ("new", "five years old"):
        folder = scratch / name
        measure([OFFING, "init", str(folder), f"--input={maps}", "--site=Bank=42.9,-69.1"])
        if name != "new":
            store_earlier_forecasts(field, folder)
        first, *usual = (measure([OFFING, "run", str(folder), f"--as-of={d}"]) for d in MORNINGS)
        seconds = statistics.median(run.seconds for run in usual)
        print(f"A service that is {name}: {seconds:.1f} s, and {first.seconds:.0f} s at first")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
