"""Forecasts for real stations' sensors, beside the textbook forecast made on each sensor alone."""

import logging
import sys

import numpy as np
import pandas as pd
import xarray as xr

import offing
from bench.cases import SHARED
from bench.textbook import textbook_rmse

STATIONS = {
    "Portland": ("casm1h*", (43.656, -70.246)),
    "Newport": ("nwpr1h*", (41.504, -71.326)),
    "Boston buoy": ("44013_daily.csv", (42.346, -70.651)),  # which the maps themselves take in
}
LEADS = [1, 3, 7]

# The first reading, the first test day and the last day. Settings are chosen on the second set.
TEST = "2018-01-01", "2020-01-01", "2021-12-31"
VALIDATION = "2018-01-01", "2019-01-01", "2019-12-31"

MONTH, MONTH_STARTS, MONTH_TEST = 30, 10, 60  # days of readings, how often, and days tested


def readings(files, position, start, end):
    field = offing.open_field(SHARED / "data/stations" / files, "sst", start=start, end=end)
    return field.assign_coords(lat=[position[0]], lon=[position[1]])


def squared_errors(field, position, sensor, first):
    """Ours, the bare cell's and the textbook's, and our coverage, as (which, lead)."""
    issued = sensor.time[first:-7][sensor[first:-7, 0, 0].notnull()].values
    sites, known = {"site": position}, field.sel(time=slice(sensor.time[first - 1].values))
    model = offing.fit(known, days=7, sites=sites, sensors={"site": sensor[:first]})
    table = model.forecast_sites(field, issued, {"site": sensor})
    cell = {"cell": (table.cell_lat[0], table.cell_lon[0])}
    table["cell"] = model.forecast_sites(field, issued, sites=cell).sst
    table["truth"] = sensor.sel(time=xr.DataArray(table.valid)).values.ravel()
    table = table.dropna(subset="truth").eval("covered = lower <= truth <= upper")
    scores = table.eval("ours = (sst - truth) ** 2").eval("bare = (cell - truth) ** 2")
    means = scores.groupby("lead")[["ours", "bare", "covered"]].mean()
    return means.assign(textbook=textbook_rmse(sensor, first, 7) ** 2).loc[LEADS]


def show(name, means):
    ours, bare, textbook = (np.sqrt(means[key]) for key in ("ours", "bare", "textbook"))
    table = {"RMSE": ours, "over the textbook": ours / textbook, "the cell's RMSE": bare}
    print(name, pd.DataFrame(table).assign(coverage=means.covered).T.round(3), sep="\n", flush=True)


def main(start, test_from, end):
    path = SHARED / "data/sst/us_northeast_shelf.nc"
    for name, (files, (lat, lon)) in STATIONS.items():
        box = lon - 1, lon + 1, lat - 1, lat + 1
        field = offing.open_field(path, region=box, start="2004", end=end)
        sensor = readings(files, (lat, lon), start, end)
        first = int(np.searchsorted(sensor.time, np.datetime64(test_from)))
        show(f"{name}, from {test_from}", squared_errors(field, (lat, lon), sensor, first))
        firsts = np.linspace(first + MONTH, len(sensor) - MONTH_TEST - 7, MONTH_STARTS).astype(int)
        parts = [sensor[day - MONTH : day + MONTH_TEST + 7] for day in firsts]
        months = [
            squared_errors(field, (lat, lon), part, MONTH)
            for part in parts
            if part.count() > 80 and part[:MONTH].count() > 20
        ]
        show(f"{name}, with a month of readings, {len(months)} times", sum(months) / len(months))


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    main(*(VALIDATION if "--validation" in sys.argv else TEST))
