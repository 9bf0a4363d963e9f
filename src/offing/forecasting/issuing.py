"""Issue a forecast: choose the issue dates, check the input, and run the fitted model on it."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from offing.errors import InputError
from offing.executor.tiles import ByCell
from offing.forecasting.distribution import PredictiveDistribution
from offing.forecasting.ensemble import Ensemble
from offing.forecasting.forecaster import STALE_DAYS, Forecaster
from offing.forecasting.notices import gap_notices, input_notices
from offing.forecasting.uncertainty.calibration import extended
from offing.forecasting.uncertainty.intervals import IntervalPass
from offing.forecasting.weather.notices import weather_notices
from offing.io.dates import DAY, DateLike, Dates, dates_of, list_dates, mapped_days, parse_date
from offing.io.field import overlay_on_dates
from offing.io.grids.file_slice import joined_credit, provenance
from offing.io.quantities import Values
from offing.io.regions import Region, describe_grid, same_axis
from offing.preprocessing.anomalies import Days
from offing.preprocessing.data import Data
from offing.preprocessing.record import Record
from offing.progress import notice

Issued = DateLike | Iterable[DateLike] | xr.DataArray

# Past the last lead, an interval widens by this power of the lead. It is a judgement, halfway
# between a random walk's 1/2 and a steady drift's 1.
WIDENING_POWER = 0.75

MISSING_SHARE_DAYS = 30  # over which a forecast's `recent_missing_share` is counted


def issue_forecast(
    forecaster: Forecaster, data: Data, issued: Issued | None
) -> PredictiveDistribution:
    """Forecast valid data from the `issued` dates, or else from its last day with a map."""
    record, issue_dates = record_to_forecast(forecaster, data, issued)
    field, weather, guidance = data.field, record.weather, record.guidance
    issues, history = np.searchsorted(record.dates, issue_dates), forecaster.model.needs.history
    age, notices = _days_since_observed(record, issues, history), []
    if issued is None and issue_dates[0] < dates_of(field)[-1]:
        notices.append(f"The last day with data is {issue_dates[0]}; the forecast starts there.")
    notices += gap_notices(record, issues, age, history)
    notices += input_notices(forecaster, record, issue_dates)
    notices += weather_notices(forecaster, weather, issue_dates)
    if forecaster.guided is not None:
        notices += forecaster.guided.notices(record, issue_dates)
    elif guidance is not None:
        notices.append("The model was fitted without guidance, and does not use it.")
    for text in notices:
        notice(text)

    attrs: dict[str, Any] = {"notices": "", "cautions": ""} | provenance(field, notices)
    month = record.observed[:, max(issues[-1] + 1 - MISSING_SHARE_DAYS, 0) : issues[-1] + 1]
    attrs["recent_missing_share"] = round(1 - float(month.mean()), 4)
    if weather and forecaster.model.needs.weather:
        attrs |= weather.attrs | joined_credit(attrs, weather.attrs)
    if guidance and forecaster.guided:
        attrs |= guidance.attrs | joined_credit(attrs, guidance.attrs)

    return PredictiveDistribution(
        forecaster, field, ensemble_from(forecaster, record, issues), attrs
    )


def ensemble_from(forecaster: Forecaster, record: Record, issues: Days) -> Ensemble:
    """Forecast from some days of a record that has the model's climatology."""
    start = max(issues[0] + 1 - forecaster.lookback, 0)
    record, issues = record[start : issues[-1] + 1], issues - start
    age = _days_since_observed(record, issues, forecaster.model.needs.history)
    last_observed = np.unique((issues[:, None] - age)[age < STALE_DAYS])
    anomaly, scale, floor = forecaster.map_forecasts(
        _forecast_tile, record, last_observed, issues, ByCell(age, 1), axes=(2, 2, 2)
    )
    if forecaster.widening is not None:
        scale *= forecaster.widening[:, None].astype(np.float32)
    issued = record.dates[issues]
    days, at = np.unique(
        issued[:, None] + np.arange(1, forecaster.leads + 1) * DAY, return_inverse=True
    )
    value = np.maximum(anomaly + forecaster.climatology.on(days).T[at], floor)
    pattern = forecaster.calibration.pattern
    return Ensemble(forecaster.grid, issued, value, scale, floor, pattern, forecaster.seed)


def record_to_forecast(
    forecaster: Forecaster, data: Data, issued: Issued | None
) -> tuple[Record, Dates]:
    """The days that the forecasts read, with the model's climatology, and the issue dates.

    Without `issued` the forecast is live, and may use runs that are newer than the last map.
    """
    field, weather, guidance = data.field, data.weather, data.guidance
    check_same_sea(forecaster, field)
    dates, history = dates_of(field), forecaster.model.needs.history
    issues = _last_issue_day(field) if issued is None else issue_days(dates, issued)
    if issues[0] + 1 < history:
        raise InputError(
            f"Too few days: this model reads {history} days up to the issue date, and the data "
            f"has {issues[0] + 1} up to {dates[issues[0]]}."
        )
    if issued is None:
        weather = weather and weather.live_on(dates[issues[0]])
        guidance = guidance and guidance.live_on(dates[issues[0]])
    past = field[max(issues[0] + 1 - forecaster.lookback, 0) : issues[-1] + 1]
    past = _with_last_training_days(forecaster, past)
    guidance = guidance and guidance.between(dates_of(past)[0], dates[issues[-1]])
    record = Record.of(past, forecaster.grid, weather, guidance)
    return record.with_climatology(forecaster.climatology), dates[issues]


def check_same_sea(forecaster: Forecaster, field: xr.DataArray) -> None:
    """Refuse a field of another variable or grid than the model's."""
    differences, grid, units = [], forecaster.grid, forecaster.attrs["units"]
    if (field.name, field.attrs["units"]) != (forecaster.variable, units):
        differences.append(
            f"the variable differs (the model has {forecaster.variable} in {units!r}, "
            f"the data {field.name} in {field.attrs['units']!r})"
        )
    lat, lon = field["lat"].to_numpy(), field["lon"].to_numpy()
    if not (same_axis(lat, grid.lat) and same_axis(lon, grid.lon)):
        differences.append(
            f"the grid differs (the model has {describe_grid(grid.lat, grid.lon)}, "
            f"as from --region={Region.around(grid.lat, grid.lon)}; "
            f"the data has {describe_grid(lat, lon)})"
        )
    if differences:
        raise InputError(f"The model does not fit this data: {' and '.join(differences)}.")


def issue_days(dates: Dates, issued: Issued) -> Days:
    """The positions of the dates asked for, in rising order and each once."""
    wanted = np.unique([parse_date(date) for date in np.ravel(np.asarray(issued))])
    if not wanted.size:
        raise InputError("No issue date was given.")
    if (outside := wanted[(wanted < dates[0]) | (wanted > dates[-1])]).size:
        raise InputError(
            f"Cannot issue a forecast on {list_dates(outside)}: "
            f"the data runs from {dates[0]} to {dates[-1]}."
        )
    return np.searchsorted(dates, wanted)


def _last_issue_day(field: xr.DataArray) -> Days:
    """The last day with data. If that is long past, the very last day, which is then refused."""
    start = max(len(field) - STALE_DAYS, 0)
    recent = start + mapped_days(field[start:])
    return recent[-1:] if recent.size else np.array([len(field) - 1])


def _with_last_training_days(forecaster: Forecaster, past: xr.DataArray) -> xr.DataArray:
    """Put the stored days before a short input, so that it gives the whole record's forecast."""
    dates, end = dates_of(past), forecaster.climatology.end
    start = end - (len(forecaster.last_days) - 1) * DAY
    before = np.arange(max(start, dates[-1] + (1 - forecaster.lookback) * DAY), dates[0])
    if not (stored := before[before <= end]).size:
        return past
    maps = forecaster.grid.to_maps(forecaster.last_days[(stored - start) // DAY])
    earlier = xr.DataArray(maps, {"time": stored.astype("M8[ns]")}, past.dims)
    return overlay_on_dates(np.append(before, dates), past, earlier)


def _days_since_observed(record: Record, issues: Days, history: int) -> NDArray[np.intp]:
    """The age of each cell's last value, as (issue, cell). `STALE_DAYS` stands for too old."""
    age = np.full((issues.size, record.grid.size), STALE_DAYS)
    for back in reversed(range(STALE_DAYS)):
        has_history = issues - back + 1 >= history
        age[record.observed[:, np.maximum(issues - back, 0)].T & has_history[:, None]] = back
    if np.all(age == STALE_DAYS):
        with_data = np.flatnonzero(record.observed[:, : issues[-1] + 1].any(axis=0))
        first = record.dates[with_data[-1]] + DAY if with_data.size else record.dates[0]
        last = record.dates[issues[-1]]
        raise InputError(
            f"Cannot forecast from {last}: the days {first} to {last} are missing. "
            "End the data before that gap."
        )
    return age


def _forecast_tile(
    intervals: IntervalPass, last_observed: Days, issues: Days, age: NDArray[np.intp]
) -> list[Values]:
    """The anomalies, their scales and the floor, as (issue, lead, cell).

    A cell that is missing on the issue day takes the forecast from its last observed day, that much
    further ahead. Past the last lead, its anomaly stays the same and its interval widens.
    """
    blocks = list(intervals.blocks(last_observed))
    forecasts = np.concatenate([block.forecasts for block in blocks], axis=2)
    scales = np.concatenate([block.scales for block in blocks], axis=2)
    anomaly, scale = np.full((2, issues.size, intervals.leads, age.shape[1]), np.nan, np.float32)
    for back in np.unique(age[age < STALE_DAYS]):
        issue, cell = np.nonzero(age == back)
        leads = np.arange(1, intervals.leads + 1) + back
        source = np.searchsorted(last_observed, issues[issue] - back)
        anomaly[issue, :, cell] = extended(forecasts[:, cell, source], leads, 0).T
        scale[issue, :, cell] = extended(scales[:, cell, source], leads, WIDENING_POWER).T
    floor = np.full((issues.size, 1, age.shape[1]), -np.inf, np.float32)
    if intervals.floor is not None:
        floor[:, 0] = intervals.floor.on(intervals.history, issues).T
    return [anomaly, scale, floor]
