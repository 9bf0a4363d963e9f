"""Read another model's archive of forecasts of the sea, and put it on a field's grid."""

import re
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from offing.errors import InputError
from offing.executor.limits import check_size
from offing.io.dates import DAY, Period
from offing.io.files.file_dates import file_stamps
from offing.io.files.finding import PathLike, expand, find_files
from offing.io.files.formats import open_file
from offing.io.grids.axes import find_axis, with_axes
from offing.io.grids.file_slice import Recipe, joined_credit, read_slice
from offing.io.grids.resampling import Resampling, region_to_read
from offing.io.grids.run_axes import ISSUED_NAMES, MEMBER_NAMES, flattened, run_axes, times_of
from offing.io.quantities import SEA_LEVELS, Values, identify
from offing.io.runs import LIVE_DAYS, Runs

Forecasts = PathLike | xr.DataArray | xr.Dataset
ForecastsLike = Forecasts | Sequence[Forecasts]

# The mark of the files that `offing fetch` writes for each run, and their folder in a download.
DOWNLOAD, DOWNLOAD_FOLDER = "ocean model forecast", "guidance"

# Where the stand-in dates of `_on_field_grid` start: early, to leave room for many maps.
FIRST_STAND_IN_DATE = np.datetime64("1700-01-01", "ns")

BATCH_VALUES = 20_000_000  # of the other model's grid that are read at once. A judgement

Part = tuple[np.ndarray, np.ndarray, Values]  # each map's issue time and lead, and the maps


def read_runs(
    inputs: ForecastsLike, field: xr.DataArray, days: int, *, any_level: bool = False
) -> Runs:
    """Daily means as (lat, lon, issued, lead), on the field's cells and in its units.

    Parameters
    ----------
    inputs
        Arrays, files or folders.
    field
        The field that they forecast.
    days
        The longest lead that is needed. A live forecast may need some more.
    any_level
        Whether a sea level may stand for its anomaly, or the reverse, as it can if its bias is
        removed afterwards.
    """
    parts, attrs, too_far = list[Part](), dict[str, Any](), (days + LIVE_DAYS + 1) * DAY
    for opened, path in _datasets(inputs):
        with opened as dataset:
            maps = _choose_variable(with_axes(dataset), field, any_level)
            issued, lead = xr.broadcast(*(run_axes(maps) or _from_file(maps, dataset.attrs, path)))
            parts += _on_field_grid(maps, issued, lead.where(lead < too_far), field)
        attrs |= joined_credit(attrs, dataset.attrs)
        labels = dataset.attrs | maps.attrs
        if "simulated" in labels or "simulated" in str(labels.get("title")).lower():
            attrs["simulated_guidance"] = "true"
        check_size(sum(len(part[0]) for part in parts), *field.shape[1:], held=True)
    if not parts:
        raise InputError("The forecasts hold no maps for the days after their issue dates.")
    return _daily_means(parts, field.shape[1:], attrs)


def _datasets(
    inputs: ForecastsLike,
) -> Iterator[tuple[AbstractContextManager[xr.Dataset], Path | None]]:
    items: Sequence[Any] = inputs if isinstance(inputs, list | tuple) else [inputs]
    for item in items:
        if isinstance(item, xr.DataArray):
            yield nullcontext(item.to_dataset(name=item.name or "forecast")), None
        elif isinstance(item, xr.Dataset):
            yield nullcontext(item), None
        elif isinstance(item, str | Path):
            fetched = [match / DOWNLOAD_FOLDER for match in expand(str(item))]
            for path in find_files([f for f in fetched if f.is_dir()] or item):
                yield open_file(path, runs=True), path
        else:
            raise InputError(
                f"Give forecasts as paths or xarray objects, not {type(item).__name__}."
            )


def _choose_variable(dataset: xr.Dataset, field: xr.DataArray, any_level: bool) -> xr.DataArray:
    """Take the variable of the field's name, or else the only one that could forecast it."""
    if field.name in dataset:
        return dataset[field.name]
    maps = [each for each in dataset.values() if find_axis(each, "latitude") is not None]
    kinds = [(quantity := identify(each)) and quantity.name for each in maps]
    levels = SEA_LEVELS if any_level and field.name in SEA_LEVELS else ()
    for wanted in ([field.name], levels, [None]):
        candidates = [each for each, kind in zip(maps, kinds, strict=True) if kind in wanted]
        if len(candidates) == 1:
            return candidates[0]
    names = ", ".join(str(each.name) for each in maps) or "no maps"
    raise InputError(f"The forecasts hold {names}. Name the one to use {field.name}")


def _from_file(
    maps: xr.DataArray, attrs: dict[Any, Any], path: Path | None
) -> tuple[xr.DataArray, xr.DataArray]:
    """For one run with valid times alone: its issue time is in an attribute, or the file's name."""
    time = find_axis(maps, "time")
    stated = [str(v) for k, v in attrs.items() if re.fullmatch(f"{ISSUED_NAMES}|bulletin_date", k)]
    stamps = file_stamps(Path(stated[0]) if stated else path or Path(), {})
    if time is None or stamps is None:
        raise InputError(
            "Forecasts need the coordinates `issued`, the last day that each saw, and `lead`. A "
            "file of one run may have `time`, with the issue date in its name"
        )
    issued = xr.DataArray(stamps.times[0].astype("M8[s]"))
    return issued, times_of(time) - issued


def _on_field_grid(
    maps: xr.DataArray, issued: xr.DataArray, lead: xr.DataArray, field: xr.DataArray
) -> Iterator[Part]:
    """Cut the maps to the field's region, convert their units, and resample them.

    A map whose lead is NaT is left out.

    They are given stand-in dates as one long series, so that they can be read like any field.
    """
    members = [dim for dim in maps.dims if re.fullmatch(MEMBER_NAMES, str(dim).lower())]
    dims = [*issued.dims, *members]
    sizes = {dim: maps.sizes[dim] for dim in dims}
    issue, ahead = (flattened(axis, sizes) for axis in (issued, lead))
    grid = {
        name: c.variable for name, c in maps.coords.items() if c.ndim and not {*c.dims} & {*dims}
    }
    others = [dim for dim in maps.dims if dim not in dims]
    units = {"units": maps.attrs["units"]} if "units" in maps.attrs else {}
    lat, lon = field["lat"].to_numpy(), field["lon"].to_numpy()
    region, stored = region_to_read(maps, lat, lon), maps.variable.transpose(*dims, *others)
    each = int(np.prod(stored.shape[1:] if dims else stored.shape))
    count, rows = max(BATCH_VALUES // max(each, 1), 1), len(stored) if dims else 1
    for start in range(0, rows if issue.size else 0, count):
        values = (stored[start : start + count] if dims else stored).to_numpy()
        at = np.arange(issue.size).reshape(rows, -1)[start : start + count].ravel()
        wanted = ~np.isnat(ahead[at]) & ~np.isnat(issue[at])
        values, at = values.reshape(at.size, *stored.shape[len(dims) :])[wanted], at[wanted]
        if not at.size:
            continue
        coords = grid | {"time": FIRST_STAND_IN_DATE + np.arange(at.size) * DAY}
        known = units or ({} if identify(field) else {"units": field.attrs["units"]})
        series = xr.DataArray(values, coords, ("time", *others), field.name, known)
        cut = read_slice(series, "", Recipe.of(series, region, None), Period())
        yield issue[at], ahead[at], Resampling.between(cut.lat, cut.lon, lat, lon)(cut.values)


def _daily_means(parts: Sequence[Part], shape: Sequence[int], attrs: dict[str, Any]) -> Runs:
    """Average each run's steps and members by day. Of several runs on one day, the last is used."""
    issue, ahead = (np.concatenate([part[axis] for part in parts]) for axis in (0, 1))
    date = issue.astype("M8[D]")
    issued, run = np.unique(date, return_inverse=True)
    leads, step = np.unique((issue + ahead - date) // DAY, return_inverse=True)
    latest = np.full((issued.size, leads.size), issue.min())
    np.maximum.at(latest, (run, step), issue)
    check_size(issued.size * leads.size, *shape, held=True)
    values = np.zeros((issued.size, leads.size, *shape), np.float32)
    counts = np.zeros(values.shape, np.uint16)
    every_map = (one for part in parts for one in part[2])
    for one, at, time in zip(every_map, zip(run, step, strict=True), issue, strict=True):
        if time == latest[at]:
            known = np.isfinite(one)
            np.add(values[at], one, out=values[at], where=known)
            counts[at] += known
    np.divide(values, counts, out=values, where=counts > 0)
    values[counts == 0] = np.nan
    return Runs(issued, leads, values.transpose(2, 3, 0, 1), attrs=attrs)
