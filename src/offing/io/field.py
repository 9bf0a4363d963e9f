"""The field, which is the one form in which Offing takes maps.

A field is a float32 DataArray of (time, lat, lon) with both spatial axes ascending. It has one step
for every day, and NaN on land and on missing days.
"""

from collections.abc import Callable, Hashable, Sequence
from functools import partial, reduce
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from offing.errors import InputError
from offing.executor.disk import build_maps, is_in_memory, map_blocks
from offing.executor.limits import check_size, is_large
from offing.io.dates import DAY, Dates, Period, dates_of
from offing.io.grids.blocks import ReadingJob, read_days
from offing.io.grids.file_slice import FileSlice, Recipe, read_slice
from offing.io.grids.joining import joined_attrs, slices_and_dates, with_notices
from offing.io.quality.cleaning import Cleaning
from offing.io.quality.removals import describe_removals
from offing.io.quantities import Values
from offing.io.regions import Region, same_axis, select_cells

DIMS = ("time", "lat", "lon")

# This key in a large field's encoding says that it is valid, so that it is not read through again.
VALIDATED = "offing_field"

TIME_ATTRS = {"standard_name": "time", "axis": "T"}
LAT_ATTRS = {"standard_name": "latitude", "units": "degrees_north", "axis": "Y"}
LON_ATTRS = {"standard_name": "longitude", "units": "degrees_east", "axis": "X"}
MDT_ATTRS = {"long_name": "mean dynamic topography", "units": "m"}


def as_field(array: xr.DataArray, *, clean: bool | None = None) -> xr.DataArray:
    """Put your own DataArray into the form of a field.

    Every function that takes a field does this first, so call it only to see the result or to turn
    cleaning off. An array that is already a clean field is not copied.

    Parameters
    ----------
    array : xarray.DataArray
        Daily or sub-daily maps, or a series at one point. Its time, latitude and longitude may be
        in any order, and are recognised by their names or their CF attributes.
    clean : bool, optional
        Whether to remove spikes, false zeros, and flagged or impossible values. A field made with
        ``clean=False`` records that in its attribute ``cleaning``. By default, an array is cleaned
        unless it has that attribute.

    Returns
    -------
    xarray.DataArray
        Float32 values of (time, lat, lon), with ascending axes and one step for every day. Land and
        missing days are NaN. Temperature is named ``sst`` and is in °C; sea level is in metres.

    Raises
    ------
    InputError
        If the array is not daily maps, or its units are unclear.

    Examples
    --------
    >>> import offing
    >>> sst = offing.simulate_sea(days=10, shape=(4, 5)).sst
    >>> kelvin = (sst + 273.15).rename("analysed_sst").assign_attrs(units="K")
    >>> field = offing.as_field(kelvin.transpose("lon", "lat", "time"))
    >>> field.name, field.units, field.dims
    ('sst', 'degC', ('time', 'lat', 'lon'))
    """
    return recent_field(array, None, clean)


def recent_field(array: xr.DataArray, days: int | None, clean: bool | None = None) -> xr.DataArray:
    """Do as `as_field`, but read only the last so many `days`. None reads them all."""
    if not isinstance(array, xr.DataArray):
        raise InputError(
            f"Expected an xarray.DataArray, not {type(array).__name__}. Read files with "
            "offing.open_field(path), or take one variable of a Dataset."
        )
    clean_by_default = array.attrs.get("cleaning") != "off"
    clean = clean_by_default if clean is None else clean
    on_disk = is_large(array.size) and not is_in_memory(array.variable)
    if on_disk and clean == clean_by_default and _is_validated(array):
        return array[-(days or 0) :]
    all_days = days is None or max(array.shape, default=0) <= days
    try:
        read = partial(read_slice, array, "the array", Recipe.of(array, None, None, clean))
        if on_disk or not all_days:
            header = read(Period.nothing())
            period = Period() if days is None else Period().last(days, header.stored.times)
            return assemble([header], period, lambda part: partial(list, [read(part)]), clean=clean)
        whole = read(Period())
    except InputError as error:
        raise InputError(f"Cannot use the array: {error}".rstrip(".") + ".") from None
    return assemble([whole], Period(), clean=clean)


def assemble(
    slices: Sequence[FileSlice],
    period: Period,
    read: Callable[[Period], ReadingJob] | None = None,
    *,
    clean: bool = True,
) -> xr.DataArray:
    """Join file slices into a field, from their first day in the period to their last.

    Parameters
    ----------
    slices
        What was read from each file.
    period
        The days wanted.
    read
        Makes a job that returns the slices of any period. If it is given, the `slices` need no
        values: those are read by blocks of days, and a large field goes to disk.
    clean
        Whether to remove spikes and false zeros.
    """
    slices, dates = slices_and_dates(slices, period)
    first = slices[0]
    check_size(dates.size, first.lat.size, first.lon.size, held=read is None)
    values, found = read_days(slices, dates, read)
    cleaning = Cleaning(first.name, dates)
    values = cleaning.cleaned(values, found.scan) if clean else values
    notices = [*dict.fromkeys(found.notices), *describe_removals(found.removed)]
    attrs = with_notices(joined_attrs(slices), notices, cleaning)
    if not clean:
        attrs["cleaning"] = "off"
    coords = {"time": _time_coord(dates), **grid_coords(first.lat, first.lon)}
    if found.mdt is not None:
        coords["mdt"] = xr.Variable(("lat", "lon"), found.mdt, MDT_ATTRS)
    return _new_field(values, coords, first.name, attrs)


def with_values(field: xr.DataArray, make: Callable[[slice], Values]) -> xr.DataArray:
    """A field like this one with new values. `make` returns those of any slice of its days."""
    return _new_field(build_maps(make, field.shape), field.coords, field.name, field.attrs)


def overlay_on_dates(dates: Dates, *fields: xr.DataArray) -> xr.DataArray:
    """Put the first field on other consecutive `dates`, with NaN on those that it lacks.

    Each further field replaces the earlier ones on the days that it covers.
    """
    first = fields[0]

    def maps(days: slice) -> Values:
        values = np.full((days.stop - days.start, *first.shape[1:]), np.nan, np.float32)
        for field in fields:
            shift = int((dates[days.start] - dates_of(field)[0]) // DAY)
            overlap = field.variable[max(shift, 0) : max(shift + len(values), 0)].to_numpy()
            values[max(-shift, 0) :][: len(overlap)] = overlap
        return values

    coords = {key: axis.variable for key, axis in first.coords.items() if "time" not in axis.dims}
    coords["time"] = _time_coord(dates)
    return _new_field(
        build_maps(maps, (dates.size, *first.shape[1:])), coords, first.name, first.attrs
    )


def sea_cells(field: xr.DataArray) -> NDArray[np.bool_]:
    """Which of a field's (lat, lon) cells have a value on any day."""
    maxima = map_blocks(np.fmax.reduce, field)
    return np.asarray(np.isfinite(reduce(np.fmax, maxima)))


def same_grid(first: xr.DataArray | xr.Dataset, second: xr.DataArray | xr.Dataset) -> bool:
    """Whether both have the same latitudes and longitudes, to within rounding."""
    return all(same_axis(first[axis].values, second[axis].values) for axis in ("lat", "lon"))


def cut_to[Maps: (xr.DataArray, xr.Dataset)](maps: Maps, region: Region) -> Maps:
    """Keep the cells in a region. Their longitudes count on from its western bound."""
    rows, columns = select_cells(maps["lat"].to_numpy(), maps["lon"].to_numpy(), region)
    cut = maps.isel(lat=rows.positions, lon=columns.positions)
    return cut.assign_coords(grid_coords(rows.degrees, columns.degrees))


def grid_coords(
    lat: NDArray[np.float64], lon: NDArray[np.float64]
) -> dict[str, xr.Variable[Any, Any]]:
    """The coordinates `lat` and `lon`, with their CF attributes."""
    return {"lat": xr.Variable("lat", lat, LAT_ATTRS), "lon": xr.Variable("lon", lon, LON_ATTRS)}


def _time_coord(dates: Dates) -> xr.Variable[Any, Any]:
    return xr.Variable("time", dates.astype("M8[ns]"), TIME_ATTRS)


def _new_field(values: Any, coords: Any, name: Hashable, attrs: dict[str, Any]) -> xr.DataArray:
    field = xr.DataArray(xr.Variable(DIMS, values, attrs), coords, name=name)
    if is_large(field.size):
        field.encoding[VALIDATED] = name, attrs["units"]
    return field


def _is_validated(array: xr.DataArray) -> bool:
    """Whether an array on disk is a field made here, or a part of one that is still a field.

    The mark proves nothing about an array in memory, whose values the user may have replaced.
    """
    return bool(
        array.encoding.get(VALIDATED) == (array.name, array.attrs.get("units"))
        and array.dims == DIMS
        and array.dtype == np.float32
        and np.array_equal(array["time"], dates_of(array)[0] + np.arange(len(array)) * DAY)
        and all(np.all(np.diff(array[axis]) > 0) for axis in ("lat", "lon"))
    )
