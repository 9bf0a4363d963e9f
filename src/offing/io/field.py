"""Join pieces into one field: one grid, one map a day, no day left out."""

from collections.abc import Callable, Hashable, Sequence
from functools import partial, reduce
from typing import Any, TypeVar

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from offing.errors import InputError, NotDaily
from offing.executor.disk import built, each_block
from offing.executor.limits import MAX_DAYS, check_size, is_large
from offing.io.dates import DAY, Dates, Period, dates_of
from offing.io.grids.days import onto_days, period_to_read
from offing.io.grids.file_slice import FileSlice, Recipe, read_slice
from offing.io.grids.time_axis import not_daily
from offing.io.quality.cleaning import LAST_DAY_CAUTION, Cleaning
from offing.io.quality.removals import Removal, describe_removals
from offing.io.quantities import Values
from offing.io.regions import Region, describe_grid, same_axis, select_cells
from offing.progress import notice, step

Maps = TypeVar("Maps", xr.DataArray, xr.Dataset)

Reading = Callable[[Period], Sequence[FileSlice]]

DIMS = ("time", "lat", "lon")
KEPT = "offing_field"  # in a large field's encoding, so that it is not read and checked again

LAT_ATTRS = {"standard_name": "latitude", "units": "degrees_north", "axis": "Y"}
LON_ATTRS = {"standard_name": "longitude", "units": "degrees_east", "axis": "X"}
MDT_ATTRS = {"long_name": "mean dynamic topography", "units": "m"}


def as_field(array: xr.DataArray, *, clean: bool | None = None) -> xr.DataArray:
    """Put a user's own DataArray into the form of a field. One in that form is not copied.

    With `clean=False`, spikes, false zeros and flagged or impossible values stay. The field keeps
    that choice in its attribute `cleaning`, which decides wherever `clean` is not given.
    """
    return recent_field(array, None, clean)


def recent_field(array: xr.DataArray, days: int | None, clean: bool | None = None) -> xr.DataArray:
    """As `as_field`, reading only so many of the last days, or all for None."""
    if not isinstance(array, xr.DataArray):
        raise InputError(
            f"Expected an xarray.DataArray, not {type(array).__name__}. Read files with "
            "offing.open_field(path), or take one variable of a Dataset."
        )
    as_marked = array.attrs.get("cleaning") != "off"
    clean = as_marked if clean is None else clean
    if is_large(array.size) and clean == as_marked and _is_kept(array):
        return array[-(days or 0) :]
    days = None if days and max(array.shape, default=0) <= days else days
    try:
        read = partial(read_slice, array, "the array", Recipe.of(array, None, None, clean))
        if days is None and (array.variable._in_memory or not is_large(array.size)):
            piece = read(Period())
        else:
            piece = read(Period.nothing())
            period = Period() if days is None else Period().last(days, piece.stored.times)
            return assemble([piece], period, lambda part: [read(part)], clean=clean)
    except InputError as error:
        raise InputError(f"Cannot use the array: {error}".rstrip(".") + ".") from None
    return assemble([piece], Period(), clean=clean)


def assemble(
    pieces: Sequence[FileSlice], period: Period, read: Reading | None = None, *, clean: bool = True
) -> xr.DataArray:
    """The field that the pieces make up, from its first stored day in the period to its last.

    With `read`, the pieces have no values yet, and it gives those of any period.
    """
    stored = np.unique(np.concatenate([piece.stored.times for piece in pieces]).astype("M8[D]"))
    _check_daily(pieces, stored)
    pieces = [piece for piece in pieces if period.holds(piece.stored.times).any()]
    if not pieces:
        raise InputError(
            f"The range {period} holds no data. The input runs from {stored[0]} to {stored[-1]}."
        )
    first = pieces[0]
    for piece in pieces[1:]:
        _check_alike(first, piece)
    days = stored[period.holds(stored)]
    if (days[-1] - days[0]) / DAY >= MAX_DAYS or not 1678 < int(str(days[0])[:-6]) <= int(
        str(days[-1])[:-6]
    ) < 2262:
        raise InputError(
            f"The dates run from {days[0]} to {days[-1]}. The limit is {MAX_DAYS:,} days, "
            "within the years 1679 to 2261."
        )
    dates = np.arange(days[0], days[-1] + DAY)
    check_size(dates.size, first.lat.size, first.lon.size, held=read is None)

    shape = (dates.size, first.lat.size, first.lon.size)
    told, means, removed = dict[str, None](), list[Values](), list[Removal]()
    cleaning = Cleaning(first.name, dates, shape[1:])

    def maps(days: slice) -> Values:
        if days.start:
            step("Reading", days.start / dates.size)
        found = read(period_to_read(pieces, dates, days)) if read else pieces
        if not (found := [piece for piece in found if piece.stamps.size]):
            return np.full((dates[days].size, *shape[1:]), np.nan, np.float32)
        values, made = onto_days(found, dates[days])
        told.update(dict.fromkeys([*(text for piece in found for text in piece.notices), *made]))
        means.extend(piece.mdt for piece in found if piece.mdt is not None)
        removed.extend(removal for piece in found for removal in piece.removed)
        if clean:
            cleaning.scan(days, values)
        return values

    values = built(maps, shape) if read else maps(slice(0, dates.size))
    values = cleaning.cleaned(values) if clean else values
    attrs = _joined_attrs(pieces)
    attrs = _with_findings(attrs, [*told, *describe_removals(removed)], cleaning)
    if not clean:
        attrs["cleaning"] = "off"
    coords = {
        "time": ("time", dates.astype("M8[ns]"), {"standard_name": "time", "axis": "T"}),
        **grid_coords(first.lat, first.lon),
    }
    if means:
        mdt = reduce(lambda known, more: np.where(np.isnan(known), more, known), means)
        coords["mdt"] = xr.Variable(("lat", "lon"), mdt, MDT_ATTRS)
    return _kept(values, coords, first.name, attrs)


def with_values(field: xr.DataArray, make: Callable[[slice], Values]) -> xr.DataArray:
    """A field like this one, from a function that gives any run of its days."""
    return _kept(built(make, field.shape), field.coords, field.name, field.attrs)


def overlaid(dates: Dates, *fields: xr.DataArray) -> xr.DataArray:
    """The first field on other consecutive days. Any further one replaces it on its own days."""
    first = fields[0]

    def maps(days: slice) -> Values:
        values = np.full((days.stop - days.start, *first.shape[1:]), np.nan, np.float32)
        for field in fields:
            shift = int((dates[days.start] - dates_of(field)[0]) // DAY)
            part = field.variable[max(shift, 0) : max(shift + len(values), 0)].to_numpy()
            values[max(-shift, 0) :][: len(part)] = part
        return values

    coords = {name: own.variable for name, own in first.coords.items() if "time" not in own.dims}
    coords["time"] = xr.Variable("time", dates.astype("M8[ns]"), first["time"].attrs)
    return _kept(built(maps, (dates.size, *first.shape[1:])), coords, first.name, first.attrs)


def sea_cells(field: xr.DataArray) -> NDArray[np.bool_]:
    """Which of a field's (lat, lon) cells have a value on any day."""
    highest = (np.fmax.reduce(maps, axis=0) for maps in each_block(field))
    return np.asarray(np.isfinite(reduce(np.fmax, highest)))


def same_grid(first: xr.DataArray | xr.Dataset, second: xr.DataArray | xr.Dataset) -> bool:
    return all(same_axis(first[axis].values, second[axis].values) for axis in ("lat", "lon"))


def cut_to(maps: Maps, region: Region) -> Maps:
    rows, columns = select_cells(maps["lat"].to_numpy(), maps["lon"].to_numpy(), region)
    cut = maps.isel(lat=rows.positions, lon=columns.positions)
    return cut.assign_coords(grid_coords(rows.degrees, columns.degrees))


def grid_coords(lat: NDArray[np.float64], lon: NDArray[np.float64]) -> dict[str, xr.Variable]:
    return {"lat": xr.Variable("lat", lat, LAT_ATTRS), "lon": xr.Variable("lon", lon, LON_ATTRS)}


def _joined_attrs(pieces: Sequence[FileSlice]) -> dict[str, Any]:
    attrs = {key: value for piece in reversed(pieces) for key, value in piece.attrs.items()}
    if streams := {
        name for piece in pieces for name in piece.attrs.get("stream", "").split(" and ")
    } - {""}:
        attrs["stream"] = " and ".join(sorted(streams))
    if credits := {line for piece in pieces for line in piece.attrs.get("credit", "").splitlines()}:
        attrs["credit"] = "\n".join(sorted(credits))
    return attrs


def _with_findings(attrs: dict[str, Any], notices: list[str], cleaning: Cleaning) -> dict[str, Any]:
    """Tell what this reading found, and add it to the attributes.

    An earlier reading may have ended on another day, so its caution on the last day is replaced.
    """
    old_notices, old_cautions = (attrs.get(key, "").splitlines() for key in ("notices", "cautions"))
    found = [*cleaning.notices(), *cleaning.cautions()]
    for text in [*notices, *(text for text in found if text not in old_notices + old_cautions)]:
        notice(text)
    lasting = [text for text in old_cautions if not text.startswith(LAST_DAY_CAUTION)]
    lines = {
        "notices": [*old_notices, *notices, *cleaning.notices()],
        "cautions": [*lasting, *cleaning.cautions()],
    }
    kept = {key: value for key, value in attrs.items() if key not in (*lines, "cleaning")}
    return kept | {key: "\n".join(dict.fromkeys(own)) for key, own in lines.items() if own}


def _kept(values: Any, coords: Any, name: Hashable, attrs: dict[str, Any]) -> xr.DataArray:
    field = xr.DataArray(xr.Variable(DIMS, values, attrs), coords, name=name)
    if is_large(field.size):
        field.encoding[KEPT] = name, attrs["units"]
    return field


def _is_kept(array: xr.DataArray) -> bool:
    """Whether it is a field made here, or a part of one that is still in form."""
    return bool(
        array.encoding.get(KEPT) == (array.name, array.attrs.get("units"))
        and not array.variable._in_memory  # its values may have been replaced
        and array.dims == DIMS
        and array.dtype == np.float32
        and np.array_equal(array["time"], dates_of(array)[0] + np.arange(len(array)) * DAY)
        and all(np.all(np.diff(array[axis]) > 0) for axis in DIMS[1:])
    )


def _check_daily(pieces: Sequence[FileSlice], days: Dates) -> None:
    spacing = np.diff(days) / DAY
    for piece in (piece for piece in pieces if pieces[1:] and piece.stored.times.size > 2):
        if (steps := np.diff(piece.stored.times) / DAY).min() >= 28:
            raise NotDaily(f"Cannot use {piece.label}: it {not_daily(float(np.median(steps)))}.")
    faulty = next((piece for piece in pieces if piece.stored.faults), pieces[0])
    faults = faulty.stored.faults
    if spacing.size > 1 and spacing.min() > 1:
        faults = (not_daily(float(np.median(spacing))), *faults)
    if faults:
        subject = faulty.label if faulty.stored.faults or len(pieces) == 1 else "the input"
        told = " and ".join(dict.fromkeys(faults))
        raise NotDaily(f"Cannot use {subject}: it {told}. Offing needs a map for each day.")


def _check_alike(first: FileSlice, other: FileSlice) -> None:
    if (first.name, first.attrs["units"]) != (other.name, other.attrs["units"]):
        raise InputError(
            f"{first.label} holds {first.name} ({first.attrs['units']}) but {other.label} holds "
            f"{other.name} ({other.attrs['units']}). Choose one with --var."
        )
    axes = {"latitude": (first.lat, other.lat), "longitude": (first.lon, other.lon)}
    if differing := [axis for axis, (a, b) in axes.items() if a is not b and not same_axis(a, b)]:
        raise InputError(
            f"The grids differ in {' and '.join(differing)}: "
            f"{first.label} has {describe_grid(first.lat, first.lon)}; "
            f"{other.label} has {describe_grid(other.lat, other.lon)}."
        )
