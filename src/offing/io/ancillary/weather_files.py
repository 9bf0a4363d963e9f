"""`open_weather`: from grids or a station's table to the weather over a field."""

import re
from collections.abc import Iterator, Sequence
from functools import reduce
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from offing.errors import InputError, NoSuchData
from offing.io.ancillary.weather import MAP_DEGREES, MOST_MAP_BLOCKS, Weather, blocks_of
from offing.io.dates import DAY, Dates
from offing.io.files.finding import OUTPUT_MARK, Inputs, expand, find_files, input_names
from offing.io.files.formats import open_file
from offing.io.grids.axes import find_axis, with_axes
from offing.io.grids.coverage import expected_steps, half_covered
from offing.io.grids.file_slice import joined_credit
from offing.io.grids.layout import VERSION
from offing.io.grids.time_axis import stamps_of
from offing.io.grids.values import read_values
from offing.io.quantities import Values, identify
from offing.io.sphere import Array, to_points
from offing.io.tables.reader import NO_POSITION
from offing.progress import notice

WeatherLike = Inputs | xr.Dataset | Weather | Sequence[xr.Dataset]

# Providers' names. Of a grid only these are taken, if it has any; of a table, every column.
ALIASES = {
    "air_temperature": "t2m|2t|tas|air|atmp|temperature_2m(_mean)?|air_temp",
    "wind_speed": "si10|ws10|sfcwind|wspd|wind|wind_speed_10m(_mean)?|wind_?sp(ee)?d",
    "wind_direction": r"wdir|wd|wdir10|10wdir|wind_?(from_)?dir(ection)?(_10m\w*|_deg)?",
    "eastward_wind": "u10|10u|uas|uwnd",
    "northward_wind": "v10|10v|vas|vwnd",
    "pressure": "msl|psl|slp|pres|baro?|pressure_msl|air_pressure",
    "surface_pressure": "sp",
    "solar_flux": "ssr|avg_snswrf|msnswrf|shortwave_radiation",
    "thermal_flux": "str|avg_snlwrf|msnlwrf",
    "latent_flux": "slhf|avg_slhtf|mslhf",
    "sensible_flux": "sshf|avg_ishf|msshf",
    "heat_flux": "qnet|net_heat_flux",
}
FLUXES = ["solar_flux", "thermal_flux", "latent_flux", "sensible_flux"]  # all positive downwards
COMPONENTS = ["eastward_wind", "northward_wind"]

# Columns of a station's table that are left out: the water's temperature and level, a buoy's
# pressure tendency, and any direction but the wind's, since a mean of angles is no direction.
WATER_NAMES = "sst|water|sea|wtmp|otmp"
UNUSED_NAMES = r"tide|ptdy|mwd|gdr|(.*_)?dir(ection)?(_.*)?"

DAY_KEYS = ["issued", "lead", "block"]

# These limits are judgements, set above what users bring. The last is in days.
MOST_VARIABLES, FURTHEST_KM, LONGEST_LEAD = 12, 500, 60

# A mean heat flux above this is in joules for each hour, since no flux reaches it in W/m².
LARGEST_FLUX = 5000


def open_weather(inputs: WeatherLike, field: xr.DataArray, *, maps: bool = False) -> Weather:
    """Past weather and weather forecasts, from files or Datasets, as daily means over a field.

    Parameters
    ----------
    inputs
        Files, folders, globs or Datasets. A later one replaces an earlier one's values.
    field
        The sea, of which only the grid is read.
    maps
        Whether to read the weather finely too, for a model that takes weather maps.
    """
    if isinstance(inputs, Weather):
        return inputs
    lat, lon, map_blocks = field["lat"].to_numpy(), field["lon"].to_numpy(), None
    _, *middles = blocks_of(lat, lon)
    if maps:
        blocks, *finer = blocks_of(lat, lon, MAP_DEGREES, MOST_MAP_BLOCKS)
        map_blocks = xr.DataArray(middles[0].size + blocks, {"lat": lat, "lon": lon})
        middles = [np.append(*pair) for pair in zip(middles, finer, strict=True)]
    tables, winds, attrs = list[pd.DataFrame](), list[pd.DataFrame](), dict[str, str]()
    for label, dataset in _datasets(inputs):
        steps = _steps(dataset, *middles)
        tables.append(pd.DataFrame({name: _daily(series) for name, series in steps.items()}))
        if wind := {name: series for name, series in steps.items() if "wind" in name}:
            winds.append(pd.DataFrame(wind))
        attrs |= joined_credit(attrs, dataset.attrs) | {"weather": label}
        if "simulated" in str(dataset.attrs.get("title")).lower():
            attrs["simulated_weather"] = "true"
    if not tables:
        raise InputError("No weather was given.")
    rows = _in_use(_with_heat_flux(_with_wind(_joined(tables), winds)))
    if len(rows.columns) > MOST_VARIABLES:
        raise InputError(
            f"The weather has {len(rows.columns)} variables. Keep {MOST_VARIABLES} or fewer."
        )
    past = np.isinf(rows.index.get_level_values("lead"))
    dates, _, observed = _cube(rows[past], middles[0].size)
    issued, leads, forecasts = _cube(rows[~past], middles[0].size)
    observed = observed.reshape(*observed.shape[:3])
    return Weather(
        tuple(rows.columns),
        dates,
        observed,
        issued,
        leads.astype(int),
        forecasts,
        attrs,
        map_blocks=map_blocks,
    )


def _datasets(inputs: WeatherLike) -> Iterator[tuple[str, xr.Dataset]]:
    items = inputs if isinstance(inputs, list | tuple) else [inputs]
    names = [name for item in items if not isinstance(item, xr.Dataset) for name in _names(item)]
    yield from (
        (", ".join(names) or "a Dataset", item) for item in items if isinstance(item, xr.Dataset)
    )
    for name in names:
        fetched = [file for match in expand(name) for file in sorted(match.glob("weather*.nc"))]
        paths, lacking = fetched or find_files(name), []
        for path in paths:
            try:
                with open_file(Path(path)) as dataset:
                    if dataset.attrs.get(OUTPUT_MARK, "set of weather") == "set of weather":
                        yield ", ".join(names), dataset
            except NoSuchData as error:
                lacking.append(error)
        if lacking and len(lacking) == len(paths):
            raise lacking[0]
        for lack in lacking:
            notice(f"Left out. {lack}")


def _names(item: object) -> list[str]:
    if not isinstance(item, str | Path):
        raise InputError(
            f"Give the weather as paths or an xarray.Dataset, not {type(item).__name__}."
        )
    return input_names(item)


def _steps(dataset: xr.Dataset, lat: Array, lon: Array) -> dict[str, "pd.Series[float]"]:
    """Each variable's readings over the blocks, as `_series` gives them."""
    dataset, columns = with_axes(dataset), {}
    names = {name: _standard_name(str(name)) for name in dataset.data_vars}
    known = [name for name, standard in names.items() if standard in ALIASES]
    is_download = dataset.attrs.get(OUTPUT_MARK) == "set of weather"
    gridded = is_download or any(
        dataset[name].squeeze().ndim > 1 + ("lead" in dataset.dims) for name in known
    )
    for name in known if gridded else names:
        variable = dataset[name]
        time = variable.coords.get("issued", find_axis(variable, "time"))
        if (
            time is None
            or variable.dtype.kind not in "iuf"
            or (identify(variable) and re.search(WATER_NAMES, str(name).lower()))
        ):
            continue
        columns[names[name]] = _series(
            _at_blocks(variable, lat, lon, NO_POSITION in dataset.attrs), time
        )
    if not columns:
        raise InputError("The weather has no variable with dates: a `time`, or `issued` and `lead`")
    return columns


def _daily(steps: "pd.Series[float]") -> "pd.Series[float]":
    return steps.groupby(level=DAY_KEYS).mean()


def _joined(tables: list[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(tables).groupby(level=list(tables[0].index.names)).last()


def _standard_name(name: str) -> str:
    lower = name.lower()
    return next(
        (standard for standard, pattern in ALIASES.items() if re.fullmatch(pattern, lower)), lower
    )


def _at_blocks(
    variable: xr.DataArray, lat: Array, lon: Array, has_no_position: bool
) -> xr.DataArray:
    """The point nearest each block's middle that has values. With no position, the one series."""
    north, east = find_axis(variable, "latitude"), find_axis(variable, "longitude")
    if north is None or east is None or has_no_position:
        return variable.expand_dims(block=lat.size)
    north, east = xr.broadcast(north.reset_coords(drop=True), east.reset_coords(drop=True))
    others = [dim for dim in variable.dims if dim not in north.dims]
    sample = variable.isel({dim: slice(None, None, 1 + variable.sizes[dim] // 4) for dim in others})
    empty = sample.isnull().all(others).transpose(*north.dims).to_numpy().ravel()
    points = to_points(north.to_numpy().ravel(), east.to_numpy().ravel())
    nearest, least = [], np.inf
    for middle in to_points(lat, lon):
        km = np.linalg.norm(points - middle, axis=1)
        nearest.append(np.where(empty, np.inf, km).argmin())
        least = min(least, km.min())
    if least > FURTHEST_KM:
        raise InputError(f"The weather's nearest point lies {least:,.0f} km from the region")
    chosen, block = np.unique(nearest, return_inverse=True)
    places = np.unravel_index(chosen, north.shape or (1,))
    index = {dim: xr.Variable("block", at) for dim, at in zip(north.dims, places, strict=False)}
    picked = variable.isel(index).compute() if index else variable.expand_dims("block")
    return picked.isel(block=block)


def _series(variable: xr.DataArray, time: xr.DataArray) -> "pd.Series[float]":
    """Readings by `DAY_KEYS` and their step, with NaN throughout a day that is under half covered.

    An observed day has its date as `issued`, and an infinite lead.
    """
    if VERSION in variable.dims:  # a final value comes before a preliminary one
        versions = variable.sortby(VERSION).drop_vars(VERSION).transpose(VERSION, ...)
        variable = reduce(xr.DataArray.fillna, versions)
    stamps = stamps_of(time)
    if stamps.faults:
        raise InputError(f"The weather {stamps.faults[0]}")
    times, ahead = stamps.times.ravel(), None
    days, lead, stored_lead = times.astype("M8[D]"), np.array([[np.inf]]), np.zeros(1)
    if "lead" in variable.coords:
        lead = stored_lead = np.atleast_1d(variable["lead"].to_numpy())
        if lead.dtype.kind == "m" or "hour" in str(variable["lead"].attrs.get("units")):
            ahead = (lead if lead.dtype.kind == "m" else 60 * lead).astype("m8[m]")
            lead, stored_lead = (times[:, None] + ahead - days[:, None]) // DAY, ahead
        elif np.abs(lead).max() > LONGEST_LEAD:
            raise InputError(f"The weather's leads reach {lead.max():g}. Give them in days")
    elif time.name == "issued":
        raise InputError("A weather forecast needs `lead`, in days, beside `issued`")
    order = [*time.dims, *(["lead"] if "lead" in variable.dims else []), "block"]
    single = variable.squeeze(
        [dim for dim in variable.dims if dim not in order and variable.sizes[dim] == 1]
    )
    if set(single.dims) != set(order):
        raise InputError(
            f"The weather's {variable.name} has dimensions {single.dims}. Keep one level or member"
        )
    stored = (
        single.transpose(*order)
        .to_numpy()
        .astype(np.float32)
        .reshape(days.size, -1, single.sizes["block"])
    )
    values, notices = read_values(stored, str(variable.name), None, "")
    for text in notices:
        notice(f"The weather's {variable.name}: {text}")
    if "lead" not in variable.coords:
        values = _on_covered_days(times, values)
    elif ahead is not None:
        runs = zip(times, values, strict=True)
        values = np.stack([_on_covered_days(start + ahead, run) for start, run in runs])
    keys = {
        "issued": days[:, None, None],
        "lead": np.floor(lead)[..., None],
        "block": np.arange(values.shape[2]),
        "time": times[:, None, None],
        "stored_lead": stored_lead.astype(float)[:, None],
    }
    columns = [np.broadcast_to(key, values.shape).ravel() for key in keys.values()]
    series = pd.Series(values.ravel(), pd.MultiIndex.from_arrays(columns, names=list(keys)))
    return series if series.index.is_unique else series.groupby(level=list(keys)).mean()


def _on_covered_days(times: Dates, values: Values) -> Values:
    """Values along those times, with NaN on each day that they cover under half of."""
    days, day = np.unique(times.astype("M8[D]"), return_inverse=True)
    if days.size == times.size:
        return values
    order = np.argsort(times)
    valid = np.isfinite(values).reshape(times.size, -1)
    covered = half_covered(times[order], valid[order], expected_steps(times, days))
    return np.where(covered[day].reshape(values.shape), values, np.nan)


def _with_wind(rows: pd.DataFrame, winds: list[pd.DataFrame]) -> pd.DataFrame:
    """A speed from the components, or components from a direction, before any averaging.

    `winds` holds the readings, whose parts may come from different files.
    """
    derived = {}
    if speedless := [wind for wind in winds if "wind_speed" not in wind]:
        steps = _joined(speedless).reindex(columns=COMPONENTS)
        derived["wind_speed"] = (steps[COMPONENTS[0]] ** 2 + steps[COMPONENTS[1]] ** 2) ** 0.5
    if polar := [wind for wind in winds if wind.filter(COMPONENTS).empty]:
        steps = _joined(polar).reindex(columns=["wind_speed", "wind_direction"])
        angle = np.deg2rad(steps["wind_direction"])  # that it blows from
        derived["eastward_wind"] = -steps["wind_speed"] * np.sin(angle)
        derived["northward_wind"] = -steps["wind_speed"] * np.cos(angle)
    for name, readings in derived.items():
        if (means := _daily(readings)).count():
            rows[name] = rows[name].fillna(means) if name in rows else means
    has_components = set(COMPONENTS) <= set(rows)
    return rows.drop(columns="wind_direction", errors="ignore") if has_components else rows


def _with_heat_flux(rows: pd.DataFrame) -> pd.DataFrame:
    """One heat flux in place of its parts."""
    if not set(FLUXES) <= set(rows):
        return rows
    in_joules = rows[FLUXES].abs().mean() > LARGEST_FLUX
    watts = rows[FLUXES].div(np.where(in_joules, 3600, 1))
    return rows.drop(columns=FLUXES).assign(heat_flux=watts.sum(axis=1, min_count=len(FLUXES)))


def _in_use(rows: pd.DataFrame) -> pd.DataFrame:
    """Without the variables that are empty, that repeat another or that have no useful mean."""
    if "pressure" in rows:
        rows = rows.drop(columns="surface_pressure", errors="ignore")
    empty = [name for name in rows.columns if not rows[name].count()]
    unused = [name for name in rows.columns.drop(empty) if re.fullmatch(UNUSED_NAMES, name)]
    for names, why in ((empty, "no day has enough readings"), (unused, "no mean of it is used")):
        if names:
            notice(f"Left out of the weather, since {why}: {', '.join(names)}.")
    if len(empty + unused) == len(rows.columns):
        raise InputError(f"The weather has nothing to use: it holds {', '.join(rows.columns)}.")
    return rows.drop(columns=empty + unused)


def _cube(rows: pd.DataFrame, blocks: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Dates, leads, and values as (block, variable, date, lead)."""
    (dates, date), (leads, lead) = (
        np.unique(rows.index.get_level_values(name), return_inverse=True)
        for name in ("issued", "lead")
    )
    cube = np.full((blocks, len(rows.columns), dates.size, max(leads.size, 1)), np.nan, np.float32)
    cube[rows.index.get_level_values("block"), :, date, lead] = rows.to_numpy()
    return dates.astype("M8[D]"), leads, cube
