"""Boxes from an ERDDAP server's gridded datasets."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from offing.errors import InputError
from offing.io.dates import Dates, Period
from offing.io.field import grid_coords, same_grid
from offing.io.reader import read_slices
from offing.io.regions import Region, select_cells
from offing.io.sphere import Array
from offing.sources.web import Passing, Web

COASTWATCH_WEST = "https://coastwatch.pfeg.noaa.gov/erddap"


class Box(NamedTuple):
    """The cell centres that a region holds. Longitudes rise from its west bound."""

    lat: Array
    lon: Array

    @classmethod
    def of(cls, region: Region, step: float = 0.25) -> "Box":
        lat, lon = (np.arange(-most + step / 2, most, step) for most in (90, 180))
        rows, columns = select_cells(lat, lon, region)
        return cls(rows.degrees, columns.degrees)

    @property
    def region(self) -> Region:
        return Region.around(self.lat, self.lon)

    def sides(self) -> list["Box"]:
        """The parts either side of the dateline, from -180 to 180. ERDDAP does not wrap around."""
        lon = (self.lon + 180) % 360 - 180
        return [Box(self.lat, part) for part in np.split(lon, np.flatnonzero(np.diff(lon) < 0) + 1)]

    def brackets(self, stride: int = 1) -> str:
        return "".join(f"[({axis[0]:.7g}):{stride}:({axis[-1]:.7g})]" for axis in self)


def address(server: str, dataset: str, suffix: str, query: str) -> str:
    escaped = query.replace("[", "%5B").replace("]", "%5D")
    return f"{server.rstrip('/')}/griddap/{dataset}.{suffix}?{escaped}"


def checked_reply(path: Path, variable: str, box: Box, cut: bool = False) -> xr.DataArray:
    """A reply's maps, on the box's cells. Anything else is worth asking for again."""
    region = box.region if cut else None
    try:
        (piece,) = read_slices(path, variable, region, Period(), None)
    except InputError as error:
        reason = str(error).replace(str(path), "it")
        raise Passing(f"A reply was bad. {reason}") from None
    coords = {
        "time": piece.stamps.astype("M8[D]").astype("M8[ns]"),
        **grid_coords(piece.lat, piece.lon),
    }
    field = xr.DataArray(
        piece.values, coords, list(coords), piece.name, piece.attrs
    ).drop_duplicates("time")
    if not same_grid(field, xr.Dataset(coords={"lat": box.lat, "lon": box.lon})):
        raise Passing("A reply was not on the grid that was asked for.")
    return field


@dataclass
class Griddap:
    """Daily maps of one variable."""

    web: Web
    scratch: Path
    server: str
    dataset: str
    variable: str
    box: Box
    level: str = ""  # the bracket of a vertical axis
    days_at_once: int = 30

    def days(self) -> Dates:
        """What it holds now. It answers for any other day with the nearest of these."""
        self.stamps = self.web.persist(self._axis)
        return self.stamps.astype("M8[D]")

    def maps(self, days: Dates) -> xr.Dataset:
        ends = self.stamps[np.searchsorted(self.stamps, days[[0, -1]])]
        sides = []
        for side in self.box.sides():
            query = f"{self.variable}[({ends[0]}Z):1:({ends[1]}Z)]{self.level}{side.brackets()}"
            self.web.download(address(self.server, self.dataset, "nc", query), self.scratch)
            sides.append(checked_reply(self.scratch, self.variable, side))
        joined = xr.concat(sides, "lon", join="inner") if sides[1:] else sides[0]
        return joined.assign_coords(lat=self.box.lat, lon=self.box.lon).to_dataset()

    def _axis(self) -> Dates:
        self.web.download(address(self.server, self.dataset, "csv", "time"), self.scratch)
        try:
            times = pd.read_csv(self.scratch, skiprows=[1])["time"]
            stamps = pd.to_datetime(times, format="%Y-%m-%dT%H:%M:%SZ").to_numpy("M8[s]")
        except (ValueError, KeyError):
            stamps = np.array([], "M8[s]")
        if not stamps.size:
            raise Passing(f"The list of the dates in {self.dataset} could not be read.")
        return np.unique(stamps)
