"""Read a region from one of an ERDDAP server's gridded datasets."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from offing.errors import InputError
from offing.io.dates import Dates, Period
from offing.io.field import DIMS, grid_coords, same_grid
from offing.io.reader import read_slices
from offing.io.regions import Region, select_cells
from offing.io.sphere import Array
from offing.sources.web import TransientError, Web

COASTWATCH_WEST = "https://coastwatch.pfeg.noaa.gov/erddap"


class GridBox(NamedTuple):
    """The cell centres in a region. Longitudes increase from its west bound."""

    lat: Array
    lon: Array

    @classmethod
    def of(cls, region: Region, step: float = 0.25, *, centred: bool = False) -> GridBox:
        """The cells of a global grid whose edges, or centres, are multiples of `step` degrees."""
        first = 1 if centred else 0.5
        lat, lon = ((np.arange(round(2 * end / step)) + first) * step - end for end in (90, 180))
        lat, lon = lat[lat < 90 - step / 4].round(6), lon.round(6)
        rows, columns = select_cells(lat, lon, region)
        return cls(rows.degrees, columns.degrees)

    def split_at_dateline(self) -> list[GridBox]:
        """One or two boxes with longitudes from -180 to 180. ERDDAP does not wrap around."""
        lon = 180 - (180 - self.lon) % 360
        parts = np.split(lon, np.flatnonzero(np.diff(lon) < 0) + 1)
        return [GridBox(self.lat, part) for part in parts]

    def query(self, stride: int = 1, *, north_first: bool = False) -> str:
        """The box in ERDDAP's notation, taking every `stride`th point."""
        axes = self.lat[::-1] if north_first else self.lat, self.lon
        return "".join(f"[({axis[0]:.7g}):{stride}:({axis[-1]:.7g})]" for axis in axes)

    def check_grid(self, reply: xr.DataArray) -> None:
        """Raise a `TransientError` unless a reply has exactly these cells."""
        if not same_grid(reply, xr.Dataset(coords={"lat": self.lat, "lon": self.lon})):
            raise TransientError("A reply was not on the grid that was asked for.")


def griddap_url(server: str, dataset: str, suffix: str, query: str) -> str:
    """The URL of a `query` on a dataset, for a file of the type `suffix`, such as ".nc"."""
    escaped = query.replace("[", "%5B").replace("]", "%5D")
    return f"{server.rstrip('/')}/griddap/{dataset}{suffix}?{escaped}"


def read_reply(path: Path, variable: str, box: GridBox, *, cut: bool = False) -> xr.DataArray:
    """A downloaded file's maps in standard units. A bad file raises a `TransientError`.

    The file must have exactly the cells of `box`, unless `cut` says to cut it to them.
    """
    region = Region.around(box.lat, box.lon) if cut else None
    try:
        (reply,) = read_slices(path, variable, region, Period(), None)
    except InputError as error:
        reason = str(error).replace(str(path), "it")
        raise TransientError(f"A reply could not be used. {reason}") from None
    days = reply.stamps.astype("M8[D]").astype("M8[ns]")
    coords = {"time": days, **grid_coords(reply.lat, reply.lon)}
    maps = xr.DataArray(reply.values, coords, DIMS, reply.name, reply.attrs)
    box.check_grid(maps)
    return maps.drop_duplicates("time")


@dataclass
class Griddap:
    """A `Feed` of one variable's daily maps."""

    web: Web
    server: str
    dataset: str
    variable: str
    box: GridBox
    level: str = ""  # the query for a vertical axis, such as "[(0.0)]"
    days_per_request: int = 30  # as ERDDAP's documentation suggests
    north_first: bool = False  # whether its latitudes descend

    def available_days(self) -> Dates:
        """The days on the time axis. ERDDAP answers for any other day with the nearest of these."""
        self._times = self.web.retry(self._read_time_axis)
        return self._times.astype("M8[D]")

    def read(self, days: Dates) -> xr.Dataset:
        """The maps from the first of the `days` to the last."""
        first, last = self._times[np.searchsorted(self._times, days[[0, -1]])]
        parts = []
        for box in self.box.split_at_dateline():
            place = self.level + box.query(north_first=self.north_first)
            query = f"{self.variable}[({first}Z):1:({last}Z)]{place}"
            reply = self.web.download(griddap_url(self.server, self.dataset, ".nc", query))
            parts.append(read_reply(reply.path, self.variable, box))
        maps = xr.concat(parts, "lon", join="inner") if len(parts) > 1 else parts[0]
        return maps.assign_coords(lat=self.box.lat, lon=self.box.lon).to_dataset()

    def _read_time_axis(self) -> Dates:
        reply = self.web.download(griddap_url(self.server, self.dataset, ".csv", "time"), ".csv")
        try:
            column = pd.read_csv(reply.path, skiprows=[1])["time"]  # the second line holds units
            times = pd.to_datetime(column, format="%Y-%m-%dT%H:%M:%SZ").to_numpy("M8[s]")
        except ValueError, KeyError:
            times = np.array([], "M8[s]")
        if not times.size:
            raise TransientError(f"The list of the dates in {self.dataset} could not be read.")
        return np.unique(times)
