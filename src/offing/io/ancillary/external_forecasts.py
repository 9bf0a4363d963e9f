"""Read forecasts that were made elsewhere, so that a backtest can score them."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import xarray as xr

from offing.errors import InputError
from offing.io.dates import DAY, Period
from offing.io.files.finding import PathLike, expand
from offing.io.files.formats import open_file
from offing.io.grids.file_slice import Recipe, read_slice
from offing.io.grids.time_axis import stamps_of
from offing.io.quantities import identify
from offing.io.regions import Region, describe_grid, same_axis

Forecasts = PathLike | xr.DataArray | xr.Dataset
ExternalForecasts = Mapping[str, Forecasts] | Sequence[PathLike] | PathLike

# The names that the two dimensions may have, in order of preference.
ISSUED_NAMES = ("issued", "forecast_reference_time", "init_time", "init", "reftime", "time")
LEAD_NAMES = ("lead", "lead_time", "forecast_period", "step")

# Where the stand-in dates of `_on_field_grid` start: early, to leave room for many maps.
FIRST_STAND_IN_DATE = np.datetime64("1700-01-01", "ns")


def read_external_forecasts(
    sources: ExternalForecasts, field: xr.DataArray, days: int
) -> dict[str, xr.DataArray]:
    """Return each set of forecasts as (issued, lead, lat, lon), on the field's cells and units.

    Parameters
    ----------
    sources
        Files or arrays by name, or files alone, which are then named after their stems.
    field
        The field that they forecast. They must be on its grid, but may cover more.
    days
        The leads to keep are 1 to `days`.
    """
    if isinstance(sources, xr.DataArray | xr.Dataset):
        sources = {"given": sources}
    if not isinstance(sources, Mapping):
        patterns = sources if isinstance(sources, list | tuple) else [sources]
        paths = [path for pattern in patterns for path in expand(str(pattern))]
        sources = {path.stem: path for path in paths}
        if len(sources) < len(paths):
            raise InputError("Two files of forecasts have the same name. Rename one of them.")
    return {name: _read(source, field, days) for name, source in sources.items()}


def _read(source: Forecasts, field: xr.DataArray, days: int) -> xr.DataArray:
    if not isinstance(source, xr.DataArray | xr.Dataset):
        with open_file(Path(source).expanduser()) as dataset:
            return _read(dataset, field, days)
    maps = _choose_variable(source, field) if isinstance(source, xr.Dataset) else source
    issued, lead = (
        next((name for name in names if name in maps.dims and name in maps.coords), None)
        for names in (ISSUED_NAMES, LEAD_NAMES)
    )
    if not (issued and lead):
        raise InputError("Forecasts need the coordinates `issued`, the last day seen, and `lead`")
    if not maps.size:
        raise InputError("The forecasts hold no maps")
    dates, leads = stamps_of(maps[issued]).times.astype("M8[D]"), _in_days(maps[lead])
    if not np.isin(wanted := np.arange(1, days + 1), leads).all():
        raise InputError(
            f"The forecasts' leads run from {leads.min():g} to {leads.max():g} days, and must hold "
            f"each of 1 to {days}. Lead 1 is the day after `issued`. Change them, or --days"
        )
    if np.unique(dates).size < dates.size:
        raise InputError("The forecasts repeat an issue date. Keep one for each day")
    maps = maps.isel({lead: (leads == wanted[:, None]).argmax(axis=1)})
    values = _on_field_grid(maps.transpose(issued, lead, ...), field)
    dims = ("issued", "lead", "lat", "lon")
    return xr.DataArray(values, {"issued": dates.astype("M8[ns]")}, dims).sortby("issued")


def _in_days(lead: xr.DataArray) -> np.ndarray:
    steps_per_day = 24 if "hour" in lead.attrs.get("units", "") else 1
    return np.asarray(lead.to_numpy() / (DAY if lead.dtype.kind == "m" else steps_per_day))


def _on_field_grid(maps: xr.DataArray, field: xr.DataArray) -> np.ndarray:
    """Cut (issued, lead, ...) maps to the field's region, and convert them to its units.

    They are given stand-in dates as one long series, so that they can be read like any field.
    """
    dates, leads, *map_shape = maps.shape
    time = FIRST_STAND_IN_DATE + np.arange(dates * leads) * DAY
    one_map = maps[0, 0]
    grid = {name: coord.variable for name, coord in one_map.coords.items() if coord.ndim}
    values = maps.to_numpy().reshape(time.size, *map_shape)
    attrs = {"units": maps.attrs.get("units", field.attrs["units"])}
    series = xr.DataArray(values, grid | {"time": time}, ("time", *one_map.dims), field.name, attrs)
    lat, lon = field["lat"].to_numpy(), field["lon"].to_numpy()
    cut = read_slice(series, "", Recipe.of(series, Region.around(lat, lon), None), Period())
    if not (same_axis(cut.lat, lat) and same_axis(cut.lon, lon)):
        raise InputError(
            f"The forecasts have {describe_grid(cut.lat, cut.lon)}, but the input has "
            f"{describe_grid(lat, lon)}. Interpolate them to the input's grid"
        )
    return cut.values.reshape(dates, leads, lat.size, lon.size)


def _choose_variable(dataset: xr.Dataset, field: xr.DataArray) -> xr.DataArray:
    """Take the variable of the field's name, or else the only one that could forecast it."""
    if field.name in dataset:
        return dataset[field.name]
    candidates = [variable for variable in dataset.values() if variable.ndim >= 4]
    candidates = [maps for maps in candidates if identify(maps) in (None, identify(field))]
    if len(candidates) != 1:
        raise InputError(f"Name the forecasts' variable {field.name}, or keep only one")
    return candidates[0]
