"""A folder of downloaded maps: one NetCDF file a month, each of which says what it holds.

A product has two streams. Its final maps come late, and its provisional maps cover the newest days
until the final ones replace them.
"""

from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np
import xarray as xr

from offing.errors import InputError
from offing.io.dates import DAY, Dates, dates_of
from offing.io.field import grid_coords, same_grid
from offing.io.files.finding import OUTPUT_MARK
from offing.io.files.formats import open_file
from offing.io.grids.file_slice import PROVENANCE
from offing.io.writing.atomic import check_file, write_dataset
from offing.progress import notice
from offing.sources.coverage import MIN_COVERAGE, TOLERANCE, MapInfo, incomplete_days

KIND, FORMAT_VERSION = "download", 1
MONTH_FILES = "*_[0-9][0-9][0-9][0-9]-[0-9][0-9].nc"
REQUEST_ATTRS = ("region", "start")  # kept in each file, as the defaults of the next fetch


class Product(NamedTuple):
    """The description of a product of daily maps, which is written into its files."""

    name: str
    title: str
    credit: str  # the acknowledgement that the provider asks for
    final_name: str = "final"  # what the provider calls each stream
    provisional_name: str = "preliminary"
    first_day: np.datetime64 = np.datetime64("1840-01-01")  # by default, before any daily maps
    ice_gaps: bool = False  # whether it has no values under sea ice
    step: float = 0.25  # degrees between its cells

    def stream_name(self, final: bool) -> str:
        """What the provider calls the final stream, or else the provisional one."""
        return self.final_name if final else self.provisional_name


class MapStore:
    """The maps of one product in a folder. A damaged month is set aside, to be fetched again."""

    def __init__(self, folder: Path, product: Product, today: np.datetime64) -> None:
        self.folder, self.product, self.today = folder, product, today
        self.request_attrs: dict[str, str] = {}
        self.maps: dict[np.datetime64, MapInfo] = {}
        for path in sorted(folder.glob(MONTH_FILES)):
            self._read_month(path)
        self.incomplete = incomplete_days(self.maps, product.ice_gaps)
        # The rest describe this fetch alone.
        self.added: set[np.datetime64] = set()
        self.replaced: set[np.datetime64] = set()
        self.empty_maps = self._replies = self._grid_cells = 0

    def is_final(self, day: np.datetime64) -> bool:
        """Whether a stored day's map is complete and from the final stream."""
        return self.maps[day].final_stream and day not in self.incomplete

    def lacking(self, days: Dates, *, final: bool = False) -> Dates:
        """Those of the `days` that have no complete map or, with `final`, no final one."""
        complete = self.maps.keys() - self.incomplete
        good_enough = [day for day in complete if self.maps[day].final_stream or not final]
        return np.setdiff1d(days, np.array(good_enough, "M8[D]"))

    def land_is_unconfirmed(self) -> bool:
        """Whether every map came in one reply, whose missing cells may be land or a fault."""
        if self._replies != 1 or self.added != self.maps.keys() or not self.maps:
            return False
        return max(info.cells for info in self.maps.values()) < (1 - TOLERANCE) * self._grid_cells

    def add(self, maps: xr.Dataset, *, final: bool) -> None:
        """Write each day of `maps` that has values, unless a better map of it is already stored.

        Parameters
        ----------
        maps
            One or more variables as (time, lat, lon), each with its `units`.
        final
            Whether they come from the final stream.
        """
        days, cells = dates_of(maps["time"]), _cells_with_values(maps)
        self._replies += 1
        self._grid_cells = maps.sizes["lat"] * maps.sizes["lon"]
        self.empty_maps += cells.count(0)
        accepted = {}
        for day, count in zip(days, cells, strict=True):
            if self._accepts(day, info := MapInfo(final, count, str(self.today))):
                accepted[day] = info.replacing(self.maps.get(day))
        self.replaced |= (accepted.keys() & self.maps.keys()) - self.added
        self.added |= accepted.keys() - self.maps.keys()
        self.maps |= accepted

        # A fuller map can show that earlier ones were incomplete, which changes their files too.
        incomplete_before = self.incomplete
        self.incomplete = incomplete_days(self.maps, self.product.ice_gaps)
        changed = np.array([*accepted, *(incomplete_before ^ self.incomplete)], "M8[D]")
        is_accepted = np.array([day in accepted for day in days], bool)
        for month in np.unique(changed.astype("M8[M]")):
            self._write_month(month, maps.isel(time=is_accepted & (days.astype("M8[M]") == month)))

    def _accepts(self, day: np.datetime64, new: MapInfo) -> bool:
        if (old := self.maps.get(day)) is None:
            return new.cells > 0
        is_downgrade = old.final_stream and not new.final_stream
        return new.cells >= max(MIN_COVERAGE * old.cells, 1) and not is_downgrade

    def _read_month(self, path: Path) -> None:
        try:
            with open_file(path) as month:
                attrs = month.attrs
                if attrs.get(OUTPUT_MARK) != KIND:
                    return
                is_readable = attrs["format_version"] <= FORMAT_VERSION
                maps = _map_infos(month, self.today) if is_readable else {}
        except InputError:
            if path.name.startswith(f"{self.product.name}_"):
                aside = path.rename(path.with_name(f".{path.name}.damaged"))
                notice(f"{path} was damaged, and counts as not fetched. It is now {aside.name}.")
            return
        if attrs["product"] != self.product.name:
            raise InputError(
                f"{self.folder} holds {attrs['product']}, which must not be mixed with "
                f"{self.product.name}. Choose another --out."
            )
        if not is_readable:
            raise InputError(f"{path} was written by a newer version of Offing. Upgrade Offing.")
        self.request_attrs = self.request_attrs or {key: attrs[key] for key in REQUEST_ATTRS}
        self.maps |= maps

    def _write_month(self, month: np.datetime64, new: xr.Dataset) -> None:
        check_file(path := self.folder / f"{self.product.name}_{month}.nc", KIND)
        old = xr.load_dataset(path).drop_vars("final") if path.exists() else new.isel(time=[])
        if not same_grid(old, new):
            raise InputError(f"The grid has changed since {path} was fetched. Use a new folder.")
        kept = old.drop_sel(time=new["time"], errors="ignore")
        maps = xr.concat([new, kept], "time", join="override").sortby("time")
        write_dataset(path, KIND, self._with_metadata(maps))

    def _with_metadata(self, month: xr.Dataset) -> xr.Dataset:
        for variable in month.values():
            variable.attrs = {k: v for k, v in variable.attrs.items() if k not in PROVENANCE}
        days = dates_of(month["time"])
        meaning = {"long_name": "1 for a final map, 0 for one that will be replaced"}
        month["final"] = ("time", np.array([self.is_final(day) for day in days], np.int8), meaning)
        streams = {self.product.stream_name(self.maps[day].final_stream) for day in days}
        month.attrs = {
            "Conventions": "CF-1.8",
            "format_version": FORMAT_VERSION,
            "product": self.product.name,
            "title": self.product.title,
            "credit": self.product.credit,
            "stream": " and ".join(sorted(streams)),
            "maps": msgspec.json.encode({str(day): self.maps[day] for day in days}).decode(),
            **self.request_attrs,
        }
        return month.assign_coords(grid_coords(month["lat"].to_numpy(), month["lon"].to_numpy()))


def stored_request(folder: Path) -> dict[str, str]:
    """The `region` and `start` of the maps that were fetched into a folder, if any were."""
    if paths := sorted(folder.glob(MONTH_FILES)):
        with open_file(paths[0]) as month:
            if month.attrs.get(OUTPUT_MARK) == KIND:
                return {key: month.attrs[key] for key in REQUEST_ATTRS}
    return {}


def provisional_days(folder: Path, last: np.datetime64) -> list[str]:
    """The days of a date's month and the one before, up to that date, whose maps are not final."""
    days = []
    for month in np.unique(np.array([last - 28 * DAY, last], "M8[M]")):
        for path in folder.glob(f"*_{month}.nc"):
            with open_file(path) as maps:
                infos = _map_infos(maps, last)
            days += [
                str(day) for day, info in infos.items() if day <= last and not info.final_stream
            ]
    return sorted(days)


def _map_infos(month: xr.Dataset, today: np.datetime64) -> dict[np.datetime64, MapInfo]:
    if "maps" in month.attrs:
        infos = msgspec.json.decode(month.attrs["maps"], type=dict[str, MapInfo])
        return {np.datetime64(day): info for day, info in infos.items()}
    maps = xr.decode_cf(month)  # a file without that attribute has its cells counted now
    cells = _cells_with_values(maps.drop_vars("final"))
    rows = zip(dates_of(maps["time"]), maps["final"].to_numpy(), cells, strict=True)
    return {day: MapInfo(bool(final), count, str(today)) for day, final, count in rows}


def _cells_with_values(maps: xr.Dataset) -> list[int]:
    """The count for each day, in the variable that has fewest."""
    return [int(n) for n in maps.count(["lat", "lon"]).to_dataarray().min("variable").to_numpy()]
