"""The water temperature at one of NDBC's buoys or shore stations, from NOAA's ERDDAP server."""

import re
from functools import partial
from urllib.parse import quote

import numpy as np
import pandas as pd
import xarray as xr

from offing.errors import InputError
from offing.io.dates import DAY, dates_of
from offing.io.field import DIMS, grid_coords
from offing.io.writing.atomic import check_file, write_dataset
from offing.progress import step
from offing.sources.base import Fetched, Request
from offing.sources.erddap import COASTWATCH_WEST
from offing.sources.web import NotFound, TransientError, Web

CREDIT = "NOAA National Data Buoy Center, through NOAA CoastWatch."
KIND, DATASET = "set of readings", "cwwcNDBCMet"

REVISED_DAYS = (
    45  # NDBC's newest readings have had only automatic checks, so they are fetched again
)
REQUEST_DAYS = 366


class Ndbc:
    """Writes `ndbc_ID.nc`, with hourly means, which serves as a sensor."""

    def update(self, request: Request) -> Fetched:
        if not re.fullmatch(r"[A-Za-z0-9]{4,8}", station := request.station or ""):
            raise InputError("Give --station: one of NDBC's ids, such as 44013.")
        check_file(path := request.folder / file_name(station), KIND)
        stored = xr.load_dataset(path) if path.exists() else None
        days_before = 0 if stored is None else np.unique(dates_of(stored["time"])).size
        starts = [request.period.start, *([] if stored is None else [stored.attrs["start"]])]
        if not (given := [np.datetime64(day) for day in starts if day is not None]):
            raise InputError("Give --start: the first day of readings to fetch.")
        days = request.days_from(start := min(given))
        if stored is not None and str(start) == stored.attrs["start"]:
            days = days[days >= np.datetime64(stored.attrs["fetched"]) - REVISED_DAYS * DAY]
        for number, first in enumerate(days[::REQUEST_DAYS]):
            step(f"Fetching the readings of {station}", number * REQUEST_DAYS / days.size)
            stop = min(first + REQUEST_DAYS * DAY, days[-1] + DAY)
            url = _url(request.server or COASTWATCH_WEST, station, first, stop)
            if (new := request.web.retry(partial(_read, request.web, url))) is not None:
                new = new if stored is None else xr.concat([stored, new], "time", join="override")
                stored = new.drop_duplicates("time", keep="last").sortby("time")
                stored.attrs = {"credit": CREDIT, "start": str(start), "fetched": str(stop - DAY)}
                write_dataset(path, KIND, stored)
        if stored is None:
            raise InputError(f"NDBC has no water temperature from {station} since {start}.")
        held = np.unique(dates_of(stored["time"]))
        added = held.size - days_before
        return Fetched(
            str(path), CREDIT, request.web.requests, added, 0, str(held[0]), str(held[-1])
        )


def file_name(station: str) -> str:
    return f"ndbc_{station.upper()}.nc"


def _url(server: str, station: str, first: np.datetime64, stop: np.datetime64) -> str:
    query = f'time,latitude,longitude,wtmp&station="{station.upper()}"&time>={first}&time<{stop}'
    return f"{server.rstrip('/')}/tabledap/{DATASET}.csv?{quote(query, safe=',&=')}"


def _read(web: Web, url: str) -> xr.Dataset | None:
    """None if there is no reading, which ERDDAP answers with "not found"."""
    try:
        table = pd.read_csv(web.download(url, ".csv").path, header=[0, 1])
        readings = table["wtmp", "degree_C"].astype(np.float32)
        table = table.droplevel(1, axis=1)
        times = pd.to_datetime(table["time"], format="%Y-%m-%dT%H:%M:%SZ")
        lat, lon = (np.array([table[name].median()], float) for name in ("latitude", "longitude"))
    except NotFound:
        return None
    except ValueError, KeyError, TypeError:
        raise TransientError("A reply was not a table of water temperature in °C.") from None
    if (hourly := readings.groupby(times.dt.floor("h")).mean().dropna()).empty:
        return None
    variable = DIMS, hourly.to_numpy()[:, None, None], {"units": "degC"}
    return xr.Dataset(
        {"sst": variable}, {"time": hourly.index.to_numpy("M8[ns]"), **grid_coords(lat, lon)}
    )
