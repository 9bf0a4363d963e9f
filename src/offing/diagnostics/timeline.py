"""Join observed days and a forecast into one run of daily maps, called a timeline.

Heatwaves, eddies and currents are then found in the same way on observed and forecast days. A
timeline is a field. If it includes a forecast, it also has these coordinates:

- `issued`, the forecast's issue date
- `lead`, the days since that date, which is 0 on every observed day
- `checked`, which is false at leads that no backtest tested
- `path`, if it is one of a forecast's sampled paths

Only the public functions clean their input, through `as_field` or `validate_maps`. Every other
function in this package expects a valid field.
"""

import numpy as np
import pandas as pd
import xarray as xr

from offing.errors import InputError
from offing.io.dates import DAY, Dates, dates_of, list_dates
from offing.io.field import DIMS, as_field, overlay_on_dates, same_grid
from offing.io.grids.file_slice import provenance, with_cautions
from offing.io.quantities import QUANTITIES, SEA_LEVELS
from offing.io.regions import describe_grid
from offing.progress import notice

Maps = xr.DataArray | xr.Dataset  # a field, or a forecast


def is_forecast(maps: Maps) -> bool:
    """Whether the maps have issue dates and leads."""
    return isinstance(maps, xr.DataArray | xr.Dataset) and {"issued", "lead"} <= set(maps.coords)


def validate_maps(maps: Maps) -> Maps:
    """Validate and clean the observed maps given to a public function. A forecast is left alone."""
    return maps if is_forecast(maps) else as_field(maps)  # type: ignore[arg-type]


def timelines(maps: Maps, forecast: Maps | None = None) -> list[xr.DataArray]:
    """One timeline for each issue date and path, or just the field if there is no forecast.

    Parameters
    ----------
    maps
        A valid field, or a forecast by itself.
    forecast
        A forecast that continues the field. The timelines keep its cautions.
    """
    if isinstance(maps, xr.DataArray) and not is_forecast(maps):
        if forecast is None:
            return [maps]
        return [_append_forecast(maps, run) for run in _split_by_issue_date(forecast)]
    if forecast is not None:
        raise InputError("Give the observed maps first, and then the forecast that continues them.")
    return _split_by_issue_date(maps)


def sea_levels(maps: Maps, forecast: Maps | None = None) -> list[xr.DataArray]:
    """As `timelines`, for sea level in metres. A height with an unknown name is an anomaly."""
    return [_as_sea_level(timeline) for timeline in timelines(maps, forecast)]


def only(candidates: list[xr.DataArray]) -> xr.DataArray:
    """The single timeline in a list, for work that cannot take several issue dates or paths."""
    if len(candidates) > 1:
        several = "paths" if candidates[-1].coords.get("path", 0) else "issue dates"
        raise InputError(f"The forecast has several {several}. Keep one of them.")
    return candidates[0]


def observed_part(timeline: xr.DataArray) -> xr.DataArray:
    """The days up to and including the issue date."""
    if "lead" not in timeline.coords:
        return timeline
    return timeline[: int((timeline["lead"] == 0).sum())]


def day_labels(timeline: xr.DataArray) -> pd.DataFrame:
    """A row for each day: its `time`, and with a forecast its `issued`, `lead` and `checked`."""
    names = [
        name for name in ("time", "issued", "lead", "checked", "path") if name in timeline.coords
    ]
    return pd.DataFrame({name: np.broadcast_to(timeline[name], len(timeline)) for name in names})


def reach_unchecked_days(events: pd.DataFrame, timeline: xr.DataArray) -> np.ndarray:
    """For each event, whether a day from its `start` to its `end` is at an untested lead."""
    days = _unchecked_days(timeline).astype("M8[ns]")
    start, end = (events[name].to_numpy("M8[ns]") for name in ("start", "end"))
    return np.asarray(days.searchsorted(end, "right") > days.searchsorted(start))


def _unchecked_days(timeline: xr.DataArray) -> Dates:
    dates = dates_of(timeline)
    return dates[~timeline["checked"].to_numpy()] if "checked" in timeline.coords else dates[:0]


def _split_by_issue_date(forecast: Maps) -> list[xr.DataArray]:
    if not is_forecast(forecast):
        raise InputError("Give the forecast as model.forecast returns it, or forecast.nc holds it.")
    from_offing = "variable" in forecast.attrs
    if isinstance(forecast, xr.Dataset):
        name = forecast.attrs.get("variable") or next(iter(forecast.data_vars))
        attrs = {key: text for key, text in provenance(forecast).items() if text}
        forecast = forecast[name].assign_attrs(attrs)
    if forecast.name == "paths":
        forecast = forecast.rename(forecast.attrs.get("variable"))
    if "path" in forecast.dims:
        numbered = forecast.assign_coords(path=forecast["path"].to_numpy())
        return [
            run for path in numbered.transpose("path", ...) for run in _split_by_issue_date(path)
        ]
    runs = forecast.expand_dims([dim for dim in ("issued", "lead") if dim not in forecast.dims])
    leads = runs["lead"].to_numpy()
    checked = np.asarray(runs.coords.get("checked", False), bool)
    unchecked_leads = leads[~np.broadcast_to(checked, leads.shape)]
    runs = runs.drop_vars(["checked", "valid"], errors="ignore")
    runs = runs.reindex(lead=np.arange(int(leads.min()), int(leads.max()) + 1))

    by_issue_date = []
    for run in runs.transpose("issued", "lead", ...):
        issued = run["issued"].to_numpy()
        dates = (issued + run["lead"].to_numpy() * DAY).astype("M8[ns]")
        timeline = run.drop_vars("issued").rename(lead="time").assign_coords(time=dates)
        if from_offing and _has_field_layout(timeline):
            timeline["time"].attrs.update(standard_name="time", axis="T")
        else:
            path = {"path": timeline["path"].variable} if "path" in timeline.coords else {}
            timeline = as_field(timeline.drop_vars(path), clean=False).assign_coords(path)
        timeline.attrs.pop("cleaning", None)  # that describes the observed days, not a forecast
        timeline = _with_leads(timeline, issued, issued + unchecked_leads * DAY)
        cautions = runs.attrs.get("cautions") or _caution_on_unchecked_days(timeline)
        by_issue_date.append(_with_cautions(timeline, cautions))
    return by_issue_date


def _has_field_layout(maps: xr.DataArray) -> bool:
    """False for a forecast that a user has since reordered or converted, which needs validating."""
    quantity = QUANTITIES.get(str(maps.name))
    return (
        maps.dims == DIMS
        and maps.dtype == np.float32
        and (quantity is None or maps.attrs.get("units") == quantity.units)
        and all(maps.indexes[axis].is_monotonic_increasing for axis in DIMS)
    )


def _caution_on_unchecked_days(timeline: xr.DataArray) -> str:
    days = _unchecked_days(timeline)
    return f"The forecast is unchecked on {list_dates(days)}." if days.size else ""


def _with_cautions(timeline: xr.DataArray, cautions: str) -> xr.DataArray:
    return timeline.assign_attrs(with_cautions(timeline.attrs, cautions))


def _append_forecast(field: xr.DataArray, forecast: xr.DataArray) -> xr.DataArray:
    if field.name != forecast.name:
        raise InputError(f"The forecast is of {forecast.name}, but the input holds {field.name}.")
    if not same_grid(field, forecast):
        raise InputError(
            f"The forecast has {describe_grid(forecast['lat'].values, forecast['lon'].values)}, "
            f"but the input has {describe_grid(field['lat'].values, field['lon'].values)}."
        )
    issued, dates = forecast["issued"].to_numpy(), dates_of(field)
    if not dates[0] <= issued <= dates[-1]:
        raise InputError(
            f"The forecast was issued on {issued.astype('M8[D]')}, but the input runs from "
            f"{dates[0]} to {dates[-1]}. Give the days that lead up to it."
        )
    if later := int((dates > issued).sum()):
        notice(f"The forecast takes the place of the {later:,} observed days after its issue date.")
    if "mdt" in forecast.coords and "mdt" not in field.coords:
        field = field.assign_coords(mdt=forecast["mdt"].variable)
    days = np.arange(dates[0], dates_of(forecast)[-1] + DAY)
    timeline = overlay_on_dates(days, field.sel(time=slice(issued)), forecast)
    if "simulated" in forecast.attrs:
        timeline = timeline.assign_attrs(simulated=forecast.attrs["simulated"])
    if "path" in forecast.coords:
        timeline = timeline.assign_coords(path=forecast["path"].variable)
    timeline = _with_leads(timeline, issued, _unchecked_days(forecast))
    return _with_cautions(timeline, forecast.attrs.get("cautions", ""))


def _with_leads(timeline: xr.DataArray, issued: np.ndarray, unchecked: Dates) -> xr.DataArray:
    leads = np.maximum((timeline["time"].to_numpy() - issued) // DAY, 0)
    checked = ~np.isin(dates_of(timeline), unchecked.astype("M8[D]"))
    return timeline.assign_coords(issued=issued, lead=("time", leads), checked=("time", checked))


def _as_sea_level(timeline: xr.DataArray) -> xr.DataArray:
    if timeline.name in SEA_LEVELS:
        return timeline
    if timeline.name in QUANTITIES or not timeline.attrs.get("units"):
        raise InputError(
            "Currents and eddies need sea level, but the input holds "
            f"{timeline.attrs['long_name']}. Choose it with --var, or name it sla or adt."
        )
    notice(f"{timeline.name} is taken as a sea level anomaly.")
    # The reader did not know this quantity, so it has yet to convert it and check it as sea level.
    heights = timeline.drop_vars(["issued", "lead", "checked"], errors="ignore").rename("sla")
    in_metres = as_field(heights).assign_coords(timeline.coords)
    return _with_cautions(in_metres, timeline.attrs.get("cautions", ""))
