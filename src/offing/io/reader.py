"""Open files, as their providers publish them, as one field."""

from contextlib import suppress
from functools import partial
from pathlib import Path

import netCDF4
import numpy as np
import xarray as xr

from offing.errors import InputError
from offing.executor.disk import each_block
from offing.executor.parallel import one_at_a_time, workers_can_read
from offing.io.ancillary.depth import read_depth, without_shallows
from offing.io.ancillary.topography import with_mdt
from offing.io.dates import DateLike, Period
from offing.io.field import assemble, cut_to, with_values
from offing.io.files.finding import OUTPUT_MARK, Inputs, PathLike
from offing.io.files.formats import errors_naming, format_of
from offing.io.files.gathering import Archive, TooLargeError
from offing.io.files.recent import recent_files
from offing.io.grids.blocks import ReadingJob
from offing.io.grids.file_slice import FileSlice
from offing.io.regions import RegionLike, is_polygon_file, parse_region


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
    """Read daily maps from files, as one field.

    Only the cells and days that you ask for are read. A field of over 100 million values is kept
    in a temporary folder, and is loaded a part at a time.

    Parameters
    ----------
    inputs : str, path, or a list of them
        NetCDF, GRIB, CSV or Excel files, Zarr stores, folders (searched at any depth) or globs.
    var : str, optional
        The variable's name in the files, or one of ``sst``, ``sla``, ``adt`` and ``sss``. The
        default is the first of those four that the files hold, or else their only variable.
    region : str or four numbers, optional
        A name such as ``"bohai"``, or west, east, south and north in degrees. The bounds are
        included. A region whose west is greater than its east crosses the dateline.
    start, end : str or date, optional
        The first and last day. ``"2016"`` or ``"2016-02"`` stands for the whole year or month.
    units : str, optional
        The true units of the values, if the files give none or wrong ones.
    depth : str or path, optional
        A grid of depth or elevation, for `min_depth`.
    min_depth : float, optional
        Treat the cells that are shallower than this, in metres, as land.
    mdt : str or path, optional
        A mean dynamic topography, which a sea level anomaly gets as its coordinate ``mdt``. By
        default it is derived from any ``adt`` that the same files hold.
    last : int, optional
        Read only this many of the last days.
    clean : bool, default True
        Whether to remove spikes, false zeros, and flagged or impossible values. If False, they
        also stay wherever the field is used later.

    Returns
    -------
    xarray.DataArray
        A field, as `as_field` describes it. Its attribute ``notices`` says what was assumed or
        removed, if anything was.

    Raises
    ------
    InputError
        If a file cannot be read, or the files do not make up one record of daily maps.

    Examples
    --------
    >>> import offing
    >>> offing.simulate_sea(days=60, shape=(8, 10)).sst.to_netcdf("sst.nc")
    >>> field = offing.open_field("sst.nc", region="-44,-43,30,31", start="2020-09")
    >>> dict(field.sizes)
    {'time': 15, 'lat': 4, 'lon': 4}
    """
    if min_depth is not None and depth is None:
        raise InputError("--min-depth needs --depth, a grid of depth or elevation.")
    period = Period.parse(start, end)
    field = _read_field(Archive.find(inputs, var, region, units, clean), period, last)
    if is_polygon_file(region):
        field = _within_polygon(field, region)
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
    """Read each file as `open_field` does, but do not join them. They need not be daily."""
    return Archive.find(inputs, var, region, units).read(period)


def _read_field(archive: Archive, period: Period, last: int | None) -> xr.DataArray:
    """Read a small input in one pass. Otherwise read the files' times first, and then the maps."""
    if last is None:
        with suppress(TooLargeError):
            return assemble(archive.read(period, only_if_small=True), period, clean=archive.clean)
    elif period.end is None:
        archive = archive.subset(recent_files(archive.paths, last, archive.times_in))
    headers = archive.read(Period.nothing())
    times = np.concatenate([header.stored.times for header in headers])
    if last is not None:
        period = period.last(last, times)
    paths = np.repeat([header.label for header in headers], [h.stored.times.size for h in headers])
    by_workers = workers_can_read(Path(headers[0].label))

    def read(days: Period) -> ReadingJob:
        wanted = [Path(path) for path in dict.fromkeys(paths[days.holds(times)].tolist())]
        if by_workers and wanted:
            part = archive.subset([path.absolute() for path in wanted])
            return partial(one_at_a_time, part.read, days)
        return partial(list, archive.subset(wanted).read(days) if wanted else [])

    return assemble(headers, period, read, clean=archive.clean)


def _within_polygon(field: xr.DataArray, path: object) -> xr.DataArray:
    """The cells whose centres lie outside the polygons of a GeoJSON file become land."""
    from offing.io.polygons import holds_centres, read_polygon  # shapely is slow to import

    inside = holds_centres(read_polygon(path), field["lat"].to_numpy(), field["lon"].to_numpy())
    return with_values(
        field, lambda days: np.where(inside, field.variable[days].to_numpy(), np.nan)
    )


def is_forecast_file(name: PathLike) -> bool:
    """Whether a path is a forecast that Offing wrote, under any name. No variable is read."""
    with errors_naming(path := Path(name).expanduser()):
        if not path.is_file() or format_of(path) != "NetCDF":
            return False
        with netCDF4.Dataset(path) as file:
            return getattr(file, OUTPUT_MARK, None) == "forecast"


def open_forecast(path: PathLike, region: RegionLike | None = None) -> xr.Dataset:
    """Read a `forecast.nc`, or the part of it in a region."""
    forecast = xr.load_dataset(Path(path).expanduser(), decode_timedelta=False)
    return forecast if region is None else cut_to(forecast, parse_region(region))
