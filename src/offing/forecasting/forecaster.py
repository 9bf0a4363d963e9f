"""A fitted model: it turns a field's recent days into maps of the days ahead."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from offing.errors import InputError
from offing.forecasting.distribution import Extras, PredictiveDistribution
from offing.forecasting.issuing import (
    STALE_DAYS,
    Issued,
    ages,
    check_history,
    gap_notices,
    issue_days,
    last_issue_day,
)
from offing.forecasting.predictor import Predictor
from offing.forecasting.uncertainty.calibration import extended
from offing.forecasting.uncertainty.intervals import (
    MISS_DAYS,
    RECENT_DAYS,
    Calibration,
    IntervalPass,
    region_misses,
)
from offing.forecasting.weather.notices import weather_notices
from offing.io.ancillary.weather import Weather
from offing.io.dates import DAY, Dates, dates_of
from offing.io.field import as_field, overlaid
from offing.io.files.finding import OUTPUT_MARK
from offing.io.grids.file_slice import PROVENANCE, credited, provenance
from offing.io.quantities import Values
from offing.io.regions import Region, describe_grid, same_axis
from offing.models.base.tiled import Days, Model
from offing.models.registry import settings_of
from offing.preprocessing.climatology import Climatology
from offing.preprocessing.floor import WARMEST_ICE
from offing.preprocessing.grid import Grid
from offing.preprocessing.record import ByCell, Record
from offing.progress import notice
from offing.version import __version__

# "day", not "days", which xarray would reopen as a timedelta.
LEAD_ATTRS = {"standard_name": "forecast_period", "units": "day"}
ISSUED_ATTRS = {"standard_name": "forecast_reference_time", "long_name": "last day seen"}

STUCK_DAYS = 7  # open water never keeps exactly one temperature for so long


@dataclass(frozen=True, eq=False)
class Forecaster:
    predictor: Predictor
    calibration: Calibration
    grid: Grid
    climatology: Climatology
    variable: str
    attrs: dict[str, Any]  # of the field that it was fitted on
    seed: int
    last_days: Values  # (day, cell): of its training days, for an input that starts among them

    @property
    def leads(self) -> int:
        return len(self.calibration.usual)

    @property
    def model(self) -> Model:
        return self.predictor.model

    @property
    def weights(self) -> xr.Dataset:
        return self.predictor.weights

    @property
    def memory(self) -> int:
        """The days up to an issue date that can change its forecast or its interval."""
        return self.predictor.memory + MISS_DAYS + RECENT_DAYS + STALE_DAYS

    def gather(
        self,
        work: Callable[..., Sequence[np.ndarray]],
        record: Record,
        issues: Days,
        *arguments: Any,
        axes: Sequence[int | None],
    ) -> list[np.ndarray]:
        """As `Record.gather`, of `work(spread, issues, *arguments)`."""
        fitted, needs = (self.predictor, self.calibration), self.predictor.needs
        alone = len(record.tiles(needs)) == 1 and record.grid.pooled.size == record.grid.size
        misses = None if alone else region_misses(*fitted, record, issues)
        return record.gather(
            _with_spread, work, *fitted, misses, issues, *arguments, axes=axes, reads=needs
        )

    def without_intervals(self) -> "Forecaster":
        unknown = np.full_like(self.calibration.usual, np.nan)
        return replace(self, calibration=replace(self.calibration, usual=unknown))

    def description(self) -> dict[str, Any]:
        """What was fitted, and on what, as NetCDF attributes."""
        return {
            "model": self.model.name,
            "settings": json.dumps(settings_of(self.model)),
            "seed": self.seed,
            "variable": self.variable,
            "normal": "trend and seasons",
            "training_start": str(self.climatology.start),
            "training_end": str(self.climatology.end),
            "offing_version": __version__,
            **(
                {"weather_variables": ", ".join(response["variable"].values)}
                if (response := self.predictor.response)
                else {}
            ),
            **{key: self.attrs[key] for key in PROVENANCE if key in self.attrs},
        }

    def forecast(
        self,
        field: xr.DataArray,
        issued: Issued | None = None,
        weather: Weather | None = None,
        extras: Extras | None = None,
    ) -> xr.Dataset:
        return self.outlook(as_field(field), issued, weather, extras or Extras())[0]

    def outlook(
        self, field: xr.DataArray, issued: Issued | None, weather: Weather | None, extras: Extras
    ) -> tuple[xr.Dataset, PredictiveDistribution]:
        self._check_fits(field)
        dates = dates_of(field)
        issues = last_issue_day(field) if issued is None else issue_days(dates, issued)
        if weather and issued is None:
            weather = weather.live_on(dates[issues[0]])
        check_history(dates, issues, self.predictor.history)
        issued_on = dates[issues]
        past = self._after_last_days(field[max(issues[0] + 1 - self.memory, 0) : issues[-1] + 1])
        issues = np.searchsorted(dates_of(past), issued_on)
        record, history = (
            Record.of(past, self.grid, self.climatology, weather),
            self.predictor.history,
        )
        age, notices = ages(record, issues, history), []
        if issued is None and issued_on[0] < dates[-1]:
            notices.append(f"The last day with data is {issued_on[0]}; the forecast starts there.")
        notices += gap_notices(record, issues, age, history) + self._notices(record, issued_on)
        notices += weather_notices(self.predictor.response, self.calibration, weather, issued_on)
        for text in notices:
            notice(text)
        sources = np.unique((issues[:, None] - age)[age < STALE_DAYS])
        arrays = self.gather(_predict, record, sources, issues, ByCell(age, 1), axes=(2, 2, 2))
        anomaly, scale, floor = arrays
        forecast, outlook = self._dataset(field, issued_on, anomaly, scale, floor, extras)
        attrs: dict[str, Any] = {"notices": "", "cautions": ""} | provenance(field, notices)
        month = record.observed[:, max(issues[-1] - 29, 0) : issues[-1] + 1]
        attrs["recent_missing_share"] = round(1 - float(month.mean()), 4)
        if weather and self.predictor.response:
            attrs |= weather.attrs | credited(attrs, weather.attrs)
        return forecast.assign_attrs(attrs), outlook

    def _after_last_days(self, past: xr.DataArray) -> xr.DataArray:
        """So that recent days alone give the forecast that the whole record would."""
        start, end = self.climatology.end - (len(self.last_days) - 1) * DAY, dates_of(past)[0]
        days = np.arange(max(start, dates_of(past)[-1] + (1 - self.memory) * DAY), end)
        if not (kept := days[days <= self.climatology.end]).size:
            return past
        maps = self.grid.to_maps(self.last_days[(kept - start) // DAY])
        earlier = xr.DataArray(maps, {"time": kept.astype("M8[ns]")}, past.dims)
        return overlaid(np.append(days, dates_of(past)), past, earlier)

    def _check_fits(self, field: xr.DataArray) -> None:
        differences = []
        if (field.name, field.attrs["units"]) != (self.variable, self.attrs["units"]):
            differences.append(
                f"the variable differs (the model has {self.variable} in "
                f"{self.attrs['units']!r}, the data {field.name} in {field.attrs['units']!r})"
            )
        lat, lon = field["lat"].to_numpy(), field["lon"].to_numpy()
        if not (same_axis(lat, self.grid.lat) and same_axis(lon, self.grid.lon)):
            differences.append(
                f"the grid differs (the model has {describe_grid(self.grid.lat, self.grid.lon)}, "
                f"as from --region={Region.around(self.grid.lat, self.grid.lon)}; "
                f"the data has {describe_grid(lat, lon)})"
            )
        if differences:
            raise InputError(f"The model does not fit this data: {' and '.join(differences)}.")

    def _notices(self, past: Record, issued: Dates) -> list[str]:
        notices = []
        if new := np.isfinite(past.maps[-1].to_numpy()[~self.grid.sea]).sum():
            notices.append(f"Not forecast: {new:,} cells that had no value on any training day.")
        if issued[0] < self.climatology.end and issued[0] >= self.climatology.start:
            notices.append(
                f"The model learned from days up to {self.climatology.end}, so a forecast issued on "
                f"{issued[0]} is no test of it."
            )
        unseen = (past.dates > self.climatology.end) & ~past.mapped
        lacking = unseen.sum() + max((past.dates[0] - self.climatology.end) // DAY - 1, 0)
        if lacking > 90 and len(past) - unseen.sum() < self.memory:
            notices.append(
                f"The input lacks {lacking:,} days since the model was fitted. With them, it would "
                "follow the sea's slow changes and its own recent errors better."
            )
        if len(past) < (window := self.predictor.needs.window) < len(self.last_days):
            notices.append(
                f"The input has {len(past)} days. The model does better with the last {window}."
            )
        recent = past.maps[-STUCK_DAYS:].to_numpy()[:, self.grid.sea]
        if (
            self.variable == "sst"
            and len(recent) == STUCK_DAYS
            and ((recent == recent[0]) & (recent > WARMEST_ICE)).all()
        ):
            notices.append(
                f"The temperature has not changed for {len(recent)} days. If the sensor is stuck, "
                "this forecast is wrong."
            )
        if issued[-1] > self.climatology.end + 365 * DAY:
            notices.append(
                f"The model last learned on {self.climatology.end}, over a year before {issued[-1]}. "
                "Train it again, so that it learns from the days since."
            )
        return notices

    def _dataset(
        self,
        field: xr.DataArray,
        issued: Dates,
        anomaly: Values,
        scale: Values,
        floor: Values,
        extras: Extras,
    ) -> tuple[xr.Dataset, PredictiveDistribution]:
        leads = np.arange(1, self.leads + 1, dtype=np.int32)
        valid = issued[:, None] + leads * DAY
        days, positions = np.unique(valid, return_inverse=True)
        value = anomaly + self.climatology.on(days).T[positions]
        labels = {k: v for k, v in field.attrs.items() if k not in PROVENANCE}
        value = np.maximum(value, floor)
        outlook = PredictiveDistribution(
            value,
            scale,
            floor,
            self.predictor.floor,
            self.grid,
            self.calibration.sequences,
            labels["units"],
        )
        variables = {self.variable: outlook.maps(value, **labels)}
        coords = {
            "issued": ("issued", issued.astype("M8[ns]"), ISSUED_ATTRS),
            "lead": ("lead", leads, LEAD_ATTRS),
            "lat": field["lat"].variable,
            "lon": field["lon"].variable,
            "valid": (("issued", "lead"), valid.astype("M8[ns]"), {"standard_name": "time"}),
        }
        coords |= {"mdt": field["mdt"].variable} if "mdt" in field.coords else {}
        attrs = {"Conventions": "CF-1.8", OUTPUT_MARK: "forecast", **self.description()}
        return xr.Dataset(variables, coords, attrs).merge(outlook.uncertainty(extras)), outlook


def _with_spread(
    tile: Record,
    work: Callable[..., Sequence[np.ndarray]],
    predictor: Predictor,
    calibration: Calibration,
    misses: np.ndarray | None,
    *arguments: Any,
) -> Sequence[np.ndarray]:
    return work(IntervalPass(predictor, calibration, tile.anomalies, misses), *arguments)


def _predict(
    spread: IntervalPass, sources: Days, issues: Days, age: NDArray[np.intp]
) -> list[Values]:
    """Anomalies, scales and the floor, as (issue, lead, cell).

    A cell missing on the issue day takes the forecast from its last day seen, that much
    further ahead. Past the last lead its anomaly stays and its interval widens.
    """
    _, *parts = zip(*spread.blocks(sources), strict=True)
    forecasts, scales = (np.concatenate(own, axis=2) for own in parts)
    anomaly, width = np.full((2, issues.size, spread.leads, age.shape[1]), np.nan, np.float32)
    for back in np.unique(age[age < STALE_DAYS]):
        issue, cell = np.nonzero(age == back)
        leads = np.arange(1, spread.leads + 1) + back
        source = np.searchsorted(sources, issues[issue] - back)
        anomaly[issue, :, cell] = extended(forecasts[:, cell, source], leads, 0).T
        # The power lies between a random walk's 1/2 and a steady drift's 1.
        width[issue, :, cell] = extended(scales[:, cell, source], leads, 0.75).T
    lowest = np.full((issues.size, 1, age.shape[1]), -np.inf, np.float32)
    if (floor := spread.predictor.floor) is not None:
        lowest[:, 0] = floor.on(spread.record, issues).T
    return [anomaly, width, lowest]
