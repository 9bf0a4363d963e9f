"""A folder of downloaded maps: a NetCDF file a month, each of which says what it holds."""

from dataclasses import dataclass, field
from pathlib import Path

import msgspec
import numpy as np
import xarray as xr

from offing.errors import InputError
from offing.io.dates import Dates, dates_of
from offing.io.field import grid_coords, same_grid
from offing.io.files.finding import OUTPUT_MARK
from offing.io.files.formats import open_file
from offing.io.grids.file_slice import PROVENANCE
from offing.io.writing.atomic import check_file, write_dataset
from offing.progress import notice
from offing.sources.coverage import LEAST_COVER, TOLERANCE, HeldMap, incomplete_days

KIND, FORMAT_VERSION = "download", 1
MONTHS = "*_[0-9][0-9][0-9][0-9]-[0-9][0-9].nc"


@dataclass(frozen=True)
class Product:
    name: str
    title: str
    credit: str
    streams: tuple[str, str]  # what its final and its provisional maps are called
    ice_gaps: bool = False  # whether it has no values under sea ice


@dataclass
class Store:
    folder: Path
    product: Product
    today: np.datetime64
    request: dict[str, str] = field(default_factory=dict)  # its `region` and `start`
    held: dict[np.datetime64, HeldMap] = field(default_factory=dict)
    incomplete: set[np.datetime64] = field(default_factory=set)  # held, and to be fetched again
    added: set[np.datetime64] = field(default_factory=set)  # since it was opened, as are the rest
    replaced: set[np.datetime64] = field(default_factory=set)
    empty_maps: int = 0
    replies: int = 0
    grid_cells: int = 0

    @classmethod
    def open(cls, folder: Path, product: Product, today: np.datetime64) -> "Store":
        """What `folder` holds of `product`, for a fetch on the date `today`.

        A damaged month is set aside, to be fetched again.
        """
        store = cls(folder, product, today)
        for path in sorted(folder.glob(MONTHS)):
            try:
                with open_file(path) as month:
                    attrs = month.attrs
                    is_download = attrs.get(OUTPUT_MARK) == KIND
                    readable = is_download and attrs["format_version"] <= FORMAT_VERSION
                    held = _held_in(month, today) if readable else {}
            except InputError:
                if path.name.startswith(f"{product.name}_"):
                    aside = path.rename(path.with_name(f".{path.name}.damaged"))
                    notice(
                        f"{path} was damaged, and counts as not fetched. It is now {aside.name}."
                    )
                continue
            if not is_download:
                continue
            if attrs["product"] != product.name:
                raise InputError(
                    f"{folder} holds {attrs['product']}, which must not be mixed with "
                    f"{product.name}. Choose another --out."
                )
            if not readable:
                raise InputError(f"{path} is in a newer format than this Offing's. Upgrade it.")
            store.request = store.request or {key: attrs[key] for key in ("region", "start")}
            store.held |= held
        store.incomplete = incomplete_days(store.held, product.ice_gaps)
        return store

    def is_final(self, day: np.datetime64) -> bool:
        """Whether the map held for `day` is whole and of the final stream."""
        return self.held[day].final_stream and day not in self.incomplete

    def absent(self, days: Dates) -> Dates:
        """Those of the `days` that it holds no map of."""
        return np.setdiff1d(days, np.array(list(self.held), "M8[D]"))

    def lacking(self, days: Dates, final: bool = False) -> Dates:
        """Those of the `days` that it holds no whole map of; or, with `final`, no final one."""
        whole = self.held.keys() - self.incomplete
        enough = [day for day in whole if self.held[day].final_stream or not final]
        return np.setdiff1d(days, np.array(enough, "M8[D]"))

    def land_is_in_doubt(self) -> bool:
        """Whether all its maps came in one reply, whose missing cells may be land or a fault."""
        if self.replies != 1 or self.added != self.held.keys() or not self.held:
            return False
        return max(own.cells for own in self.held.values()) < (1 - TOLERANCE) * self.grid_cells

    def add(self, maps: xr.Dataset, final: bool) -> None:
        """Keep each day of `maps` that has values, unless the map already held is a better one.

        `final` says whether they are of the final stream.
        """
        self.replies, self.grid_cells = self.replies + 1, maps.sizes["lat"] * maps.sizes["lon"]
        days, cells = dates_of(maps["time"]), _cells_with_values(maps)
        self.empty_maps += int((cells == 0).sum())
        came = {
            day: HeldMap(final, n, str(self.today))
            for day, n in zip(days, cells.tolist(), strict=True)
        }
        new = {
            day: own.after(self.held.get(day))
            for day, own in came.items()
            if self._is_better(day, own)
        }
        self.replaced |= (new.keys() & self.held.keys()) - self.added
        self.added |= new.keys() - self.held.keys()
        self.held |= new
        before, self.incomplete = self.incomplete, incomplete_days(self.held, self.product.ice_gaps)
        kept = maps.isel(time=[day in new for day in days])
        changed = np.array([*new, *(before ^ self.incomplete)], "M8[D]")
        for month in np.unique(changed.astype("M8[M]")):
            self._write_month(
                month, kept.isel(time=dates_of(kept["time"]).astype("M8[M]") == month)
            )

    def _is_better(self, day: np.datetime64, new: HeldMap) -> bool:
        if (old := self.held.get(day)) is None:
            return new.cells > 0
        return new.cells >= max(LEAST_COVER * old.cells, 1) and new.final_stream >= old.final_stream

    def _write_month(self, month: np.datetime64, new: xr.Dataset) -> None:
        check_file(path := self.folder / f"{self.product.name}_{month}.nc", KIND)
        old = xr.load_dataset(path).drop_vars("final") if path.exists() else new.isel(time=[])
        if not same_grid(old, new):
            raise InputError(f"The grid has changed since {path} was fetched. Use a new folder.")
        kept = old.drop_sel(time=new["time"], errors="ignore")
        maps = xr.concat([new, kept], "time", join="override").sortby("time")
        write_dataset(path, KIND, self._described(maps))

    def _described(self, month: xr.Dataset) -> xr.Dataset:
        for variable in month.values():
            variable.attrs = {k: v for k, v in variable.attrs.items() if k not in PROVENANCE}
        held = {str(day): self.held[day] for day in dates_of(month["time"])}
        flags = np.array([self.is_final(day) for day in dates_of(month["time"])], np.int8)
        meaning = {"long_name": "1 for a final map, 0 for one that will be replaced"}
        month["final"] = ("time", flags, meaning)
        streams = {self.product.streams[not own.final_stream] for own in held.values()}
        month.attrs = {
            "Conventions": "CF-1.8",
            "format_version": FORMAT_VERSION,
            "product": self.product.name,
            "title": self.product.title,
            "credit": self.product.credit,
            "stream": " and ".join(sorted(streams)),
            "maps": msgspec.json.encode(held).decode(),
            **self.request,
        }
        return month.assign_coords(grid_coords(month["lat"].to_numpy(), month["lon"].to_numpy()))


def _held_in(month: xr.Dataset, today: np.datetime64) -> dict[np.datetime64, HeldMap]:
    if "maps" in month.attrs:
        recorded = msgspec.json.decode(month.attrs["maps"], type=dict[str, HeldMap])
        return {np.datetime64(day): own for day, own in recorded.items()}
    maps = xr.decode_cf(month)  # an earlier release wrote it, and did not count its cells
    cells = _cells_with_values(maps.drop_vars("final")).tolist()
    rows = zip(dates_of(maps["time"]), maps["final"].to_numpy(), cells, strict=True)
    return {day: HeldMap(bool(final), count, str(today)) for day, final, count in rows}


def _cells_with_values(maps: xr.Dataset) -> np.ndarray:
    """For each day, in the variable that has fewest."""
    return maps.count(["lat", "lon"]).to_dataarray().min("variable").to_numpy()


def request_of_maps(folder: Path) -> dict[str, str]:
    """The `region` and `start` of the maps that were fetched into a folder, if any were."""
    for path in sorted(folder.glob(MONTHS))[:1]:
        with open_file(path) as month:
            if month.attrs.get(OUTPUT_MARK) == KIND:
                return {key: month.attrs[key] for key in ("region", "start")}
    return {}
