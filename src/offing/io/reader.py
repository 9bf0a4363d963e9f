"""`open_field`: from files as providers publish them to a field."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import netCDF4
import numpy as np
import xarray as xr

from offing.errors import InputError, NotThere
from offing.executor.disk import each_block
from offing.io.ancillary.depth import read_depth, without_shallows
from offing.io.ancillary.topography import with_mdt
from offing.io.dates import DateLike, Dates, Period
from offing.io.field import assemble, cut_to
from offing.io.files.finding import OUTPUT_MARK, Inputs, PathLike, find_files, input_names
from offing.io.files.formats import format_of, naming
from offing.io.files.gathering import TooLarge, gather, whole_globe
from offing.io.files.recent import recent_files
from offing.io.grids.file_slice import FileSlice
from offing.io.regions import RegionLike, parse_region
from offing.io.sphere import circles_globe


def open_field(
    inputs: Inputs,
    var: str | None = None,
    region: RegionLike | None = None,
    start: DateLike | None = None,
    end: DateLike | None = None,
    *,
    units: str | None = None,
    depth: PathLike | None = None,
    min_depth: float | None = None,
    mdt: PathLike | None = None,
    last: int | None = None,
    clean: bool = True,
) -> xr.DataArray:
    """Read NetCDF, GRIB or CSV files, folders, globs or Zarr stores as one field.

    `region` is a name or west, east, south, north; it and the dates include both ends. `var` and
    `units` are needed only where the files leave them in doubt. Cells shallower than `min_depth`
    metres in the file `depth` are left out. A sea level anomaly gets the coordinate `mdt`, its mean
    dynamic topography, from the file `mdt`, or else from any `adt` beside it. With `last`, only
    so many of the last days are read. With `clean=False`, spikes, false zeros and flagged or
    impossible values stay, here and wherever the field is used. A large field is kept in a
    temporary folder.
    """
    if min_depth is not None and depth is None:
        raise InputError("--min-depth needs --depth, a grid of depth or elevation.")
    period = Period.parse(start, end)
    field = _read(_Archive(inputs, var, region, units, clean), period, last)
    if not any(np.isfinite(np.fmax.reduce(maps, axis=None)) for maps in each_block(field)):
        where = f" in region {parse_region(region)}" if region is not None else ""
        raise InputError(
            f"{field.attrs['inputs']} holds no data{where} ({period}): only land or missing values."
        )
    if mdt is not None:
        field = with_mdt(field, mdt)
    if depth is None or min_depth is None:
        return field
    return without_shallows(field, read_depth(depth, field), min_depth)


def read_slices(
    inputs: Inputs, var: str | None, region: RegionLike | None, period: Period, units: str | None
) -> list[FileSlice]:
    archive = _Archive(inputs, var, region, units)
    return archive.pieces(archive.paths, period)


class _Archive:
    def __init__(
        self,
        inputs: Inputs,
        var: str | None,
        region: RegionLike | None,
        units: str | None,
        clean: bool = True,
    ) -> None:
        self.region, names = None if region is None else parse_region(region), input_names(inputs)
        self.label = ", ".join(names[:5]) + (f" and {len(names) - 5:,} more" if names[5:] else "")
        self.paths, self.var, self.units, self.clean = find_files(inputs), var, units, clean

    def pieces(
        self, paths: list[Path], period: Period, *, bounded: bool = False
    ) -> list[FileSlice]:
        pieces = gather(
            paths, self.var, self.region, period, self.units, bounded=bounded, clean=self.clean
        )
        if not pieces:
            raise NotThere(f"{self.label} holds only Offing's own results, not daily maps.")
        return [replace(piece, attrs=piece.attrs | {"inputs": self.label}) for piece in pieces]

    def dates_in(self, paths: list[Path]) -> list[Dates]:
        try:
            return [piece.stored.times for piece in self.pieces(paths, Period.nothing())]
        except NotThere:
            return []


def _read(archive: _Archive, period: Period, last: int | None) -> xr.DataArray:
    """At once if it is small. Otherwise the files' dates come first, and then the days wanted."""
    paths = archive.paths
    if last is None:
        with suppress(TooLarge):
            return assemble(
                archive.pieces(paths, period, bounded=True), period, clean=archive.clean
            )
    elif period.end is None:
        paths = recent_files(paths, last, archive.dates_in)
    outlines = archive.pieces(paths, Period.nothing())
    if last is not None:
        stamps = np.concatenate([piece.stored.times for piece in outlines])
        period = period.last(last, stamps)
    if archive.region is None and circles_globe(ring := outlines[0].lon):
        archive.region = whole_globe(ring)

    def read(part: Period) -> list[FileSlice]:
        holding = [Path(own.label) for own in outlines if part.holds(own.stored.times).any()]
        return archive.pieces(holding, part) if holding else []

    return assemble(outlines, period, read, clean=archive.clean)


def is_forecast_file(name: str) -> bool:
    """Whether a path is a forecast that Offing wrote, under any name. Reads no variable."""
    with naming(path := Path(name).expanduser()):
        if not path.is_file() or format_of(path) != "NetCDF":
            return False
        with netCDF4.Dataset(path) as file:
            return getattr(file, OUTPUT_MARK, None) == "forecast"


def open_forecast(path: PathLike, region: RegionLike | None = None) -> xr.Dataset:
    """Read a `forecast.nc`, or the part of it in a region."""
    forecast = xr.load_dataset(Path(path).expanduser(), decode_timedelta=False)
    return forecast if region is None else cut_to(forecast, parse_region(region))
