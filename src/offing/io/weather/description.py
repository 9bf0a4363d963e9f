"""`open_weather`: show how weather files were understood."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr

from offing.io.dates import Dates
from offing.io.field import recent_field, sea_cells
from offing.io.files.finding import OUTPUT_MARK
from offing.io.quantities import Values
from offing.io.runs import Runs
from offing.io.weather.assembly import announce_left_out, assemble, variables_in_use
from offing.io.weather.blocks import NO_REGION, blocks_of
from offing.io.weather.reader import DailyWeather, WeatherLike, read_daily_weather
from offing.io.weather.readings import SUMMARY
from offing.io.weather.variables import VARIABLES
from offing.io.weather.weather import Weather

DERIVED = {"heat_flux": "the sum of the four fluxes", "wind_speed": "the wind's components"}


def open_weather(inputs: WeatherLike, field: xr.DataArray | None = None) -> xr.Dataset:
    """Read weather files as `fit` and `forecast` do, to see what was understood.

    Parameters
    ----------
    inputs : path, xarray.Dataset or list of them
        Past weather and weather forecasts: tables, NetCDF, GRIB or Zarr, in folders or not.
    field : xarray.DataArray, optional
        The sea. The weather is read at one `point` in each block of about 2°. Without a field, it
        is read at the middle of each file.

    Returns
    -------
    xarray.Dataset
        Daily means in °C, m/s, hPa and W/m², with the fluxes positive downwards. A variable such as
        ``air_temperature`` is the past, as (time, point). ``air_temperature_forecast`` holds its
        forecasts as (issued, lead, point), and ``air_temperature_spread`` the standard deviation of
        an ensemble. With several sources of forecasts, those two have a dimension `source` too.
        Each variable's attribute ``read_from`` says how the files' values were understood, and the
        dataset's ``left_out`` says what was not used, and why.

    Raises
    ------
    InputError
        If a file cannot be read, or the inputs hold no weather.

    Examples
    --------
    >>> import offing, xarray as xr
    >>> field = offing.simulate_sea(days=10, shape=(4, 5)).sst
    >>> past = xr.Dataset({"t2m": ("time", [293.15] * 10)}, {"time": field.time})
    >>> air = offing.open_weather(past, field)["air_temperature"]
    >>> round(float(air.mean())), air.read_from
    (20, 't2m, with no units, taken as K')
    """
    blocks, at_sea, coords = NO_REGION, np.array([0]), dict[str, Any]()
    if field is not None:
        field = recent_field(field, None)
        blocks = blocks_of(
            field["lat"].to_numpy(), field["lon"].to_numpy(), sea := sea_cells(field)
        )
        at_sea = np.unique(blocks.of_cell[sea])
        coords = {"lat": ("point", blocks.lat[at_sea]), "lon": ("point", blocks.lon[at_sea])}
    daily = read_daily_weather(inputs, blocks, blocks.lat.size)
    names = variables_in_use(daily)
    announce_left_out(daily.left_out)
    weather = assemble(daily, names, max(blocks.lat.size, 1), [(1, 0)] * len(names))
    weather = weather.select(names, at_sea)
    parts = _past(weather, daily), _by_source(weather.forecasts, "forecast", weather, daily)
    spreads = _by_source(weather.spreads, "spread", weather, daily)
    left_out = "\n".join(f"{name}: {why}" for name, why in daily.left_out.items())
    dataset = xr.merge([*parts, spreads], join="outer", compat="equals").assign_coords(coords)
    dataset = dataset.squeeze("source") if dataset.sizes.get("source") == 1 else dataset
    return dataset.assign_attrs(weather.attrs | {"left_out": left_out, OUTPUT_MARK: SUMMARY})


def summarise_weather(weather: xr.Dataset) -> dict[str, Any]:
    """A result of `open_weather` as plain values: its variables, and what was left out."""
    rows = []
    for name, variable in weather.items():
        axis = "time" if "time" in variable.dims else "issued"
        has_value = variable.notnull()
        dates = variable[axis][has_value.any([d for d in variable.dims if d != axis])]
        row = {"variable": name, **variable.attrs, "days": dates.size}
        row |= {"start": str(dates.values[0])[:10], "end": str(dates.values[-1])[:10]}
        row["range"] = [float(f"{float(value):.4g}") for value in (variable.min(), variable.max())]
        if axis == "issued":
            leads = variable["lead"][has_value.any([d for d in variable.dims if d != "lead"])]
            row["leads"] = [int(leads[0]), int(leads[-1])]
        rows.append(row)
    sources = np.atleast_1d(weather["source"]).tolist() if "source" in weather.coords else []
    return {"variables": rows, "sources": sources, "left_out": weather.left_out.splitlines()}


def _past(weather: Weather, daily: DailyWeather) -> xr.Dataset:
    variables = _variables(weather, weather.observed, ["time"], "", daily, "")
    return xr.Dataset(variables, {"time": _stamps(weather.dates)} if variables else {})


def _by_source(
    sources: Mapping[str, Runs], kind: str, weather: Weather, daily: DailyWeather
) -> xr.Dataset:
    parts = [
        xr.Dataset(
            _variables(weather, runs.values, ["issued", "lead"], f"_{kind}", daily, source),
            {"issued": _stamps(runs.issued), "lead": ("lead", runs.leads, {"units": "day"})},
        ).expand_dims(source=[source])
        for source, runs in sources.items()
    ]
    return xr.concat(parts, "source", join="outer") if parts else xr.Dataset()


def _variables(
    weather: Weather, values: Values, dims: list[str], suffix: str, daily: DailyWeather, source: str
) -> dict[str, Any]:
    variables = {}
    for name, own in zip(weather.names, np.moveaxis(values, 0, -1), strict=True):
        if not np.isfinite(own).any():
            continue
        if (converted := daily.understood[source].get(name)) is not None:
            units = converted.readings.attrs["units"]
            origin = ", ".join([converted.readings.stored_name, *converted.remarks])
        else:
            units, origin = (
                VARIABLES[name].units,
                DERIVED.get(name, "the wind's speed and direction"),
            )
        variables[name + suffix] = (*dims, "point"), own, {"units": units, "read_from": origin}
    return variables


def _stamps(dates: Dates) -> Dates:
    return dates.astype("M8[ns]")
