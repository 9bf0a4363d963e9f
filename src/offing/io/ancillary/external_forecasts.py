"""Forecasts made elsewhere, read for a backtest."""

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

ISSUED = ("issued", "forecast_reference_time", "init_time", "init", "reftime", "time")
LEAD = ("lead", "lead_time", "forecast_period", "step")


def read_external_forecasts(
    rivals: ExternalForecasts, field: xr.DataArray, days: int
) -> dict[str, xr.DataArray]:
    """By name, as (issued, lead, lat, lon) on the field's cells and in its units."""
    if isinstance(rivals, xr.DataArray | xr.Dataset):
        rivals = {"given": rivals}
    if not isinstance(rivals, Mapping):
        names = rivals if isinstance(rivals, list | tuple) else [rivals]
        paths = [path for name in names for path in expand(str(name))]
        rivals = {path.stem: path for path in paths}
        if len(rivals) < len(paths):
            raise InputError("Give each file of forecasts a name of its own.")
    found = {}
    for name, own in rivals.items():
        if isinstance(own, xr.DataArray | xr.Dataset):
            found[name] = _aligned(own, field, days)
        else:
            with open_file(Path(own).expanduser()) as dataset:
                found[name] = _aligned(dataset, field, days)
    return found


def _aligned(given: xr.DataArray | xr.Dataset, field: xr.DataArray, days: int) -> xr.DataArray:
    maps = _variable(given, field) if isinstance(given, xr.Dataset) else given
    issued, lead = (
        next((name for name in names if name in maps.dims and name in maps.coords), None)
        for names in (ISSUED, LEAD)
    )
    if not (issued and lead):
        raise InputError("Forecasts need the coordinates `issued`, the last day seen, and `lead`")
    dates, leads = stamps_of(maps[issued]).times.astype("M8[D]"), maps[lead].to_numpy()
    leads = (
        leads / DAY
        if leads.dtype.kind == "m"
        else leads / (24 if "hour" in maps[lead].attrs.get("units", "") else 1)
    )
    if not np.isin(wanted := np.arange(1, days + 1), leads).all():
        raise InputError(
            f"The forecasts' leads run from {leads.min():g} to {leads.max():g} days, and must hold "
            f"each of 1 to {days}. Lead 1 is the day after `issued`. Change them, or --days"
        )
    if np.unique(dates).size < dates.size:
        raise InputError("The forecasts repeat an issue date. Keep one for each day")

    # As one long run of maps, they are put in order and in units like any field.
    ordered = maps.isel({lead: (leads == wanted[:, None]).argmax(axis=1)}).transpose(
        issued, lead, ...
    )
    place = {
        name: own
        for name, own in ordered.coords.items()
        if own.ndim and not {issued, lead} & set(own.dims)
    }
    time = np.datetime64("1700-01-01", "ns") + np.arange(dates.size * days) * DAY
    run = xr.DataArray(
        ordered.to_numpy().reshape(time.size, *ordered.shape[2:]),
        {"time": time, **{name: own.variable for name, own in place.items()}},
        ("time", *ordered.dims[2:]),
        field.name,
        {"units": maps.attrs.get("units", field.attrs["units"])},
    )
    lat, lon = field["lat"].to_numpy(), field["lon"].to_numpy()
    piece = read_slice(run, "", Recipe.of(run, Region.around(lat, lon), None), Period())
    if not (same_axis(piece.lat, lat) and same_axis(piece.lon, lon)):
        theirs, ours = describe_grid(piece.lat, piece.lon), describe_grid(lat, lon)
        raise InputError(f"The forecasts have {theirs}, but the input has {ours}")
    values = piece.values.reshape(dates.size, days, *field.shape[1:])
    return xr.DataArray(
        values, {"issued": dates.astype("M8[ns]")}, ("issued", "lead", "lat", "lon")
    ).sortby("issued")


def _variable(dataset: xr.Dataset, field: xr.DataArray) -> xr.DataArray:
    if field.name in dataset:
        return dataset[field.name]
    maps = [own for own in dataset.values() if own.ndim >= 4]
    maps = [own for own in maps if identify(own) in (None, identify(field))]
    if len(maps) != 1:
        raise InputError(f"Name the forecasts' variable {field.name}, or keep only one")
    return maps[0]
