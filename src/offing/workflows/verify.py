"""The steps of `offing verify`, and the reading of stored forecasts that `offing run` shares."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import netCDF4
import numpy as np
import pandas as pd
import xarray as xr

from offing.errors import InputError
from offing.forecasting.distribution import WIDENING
from offing.io.ancillary.sensors import read_sensors
from offing.io.dates import dates_of
from offing.io.field import same_grid
from offing.io.files.finding import expand
from offing.io.files.formats import errors_naming
from offing.io.grids.file_slice import provenance
from offing.io.quantities import Values
from offing.io.reader import is_forecast_file
from offing.io.regions import Region, describe_grid, edges
from offing.io.writing.folders import Output, check_folder, write_outputs
from offing.models.base.prediction import predict_absolute
from offing.models.base.tiled import TiledModel
from offing.models.base.training_set import MAX_LEADS, MIN_TRAINING_DAYS, TrainingSet
from offing.models.registry import BASELINES, create_models
from offing.preprocessing.record import Record
from offing.progress import notice, step
from offing.report.live import live_record_blocks
from offing.report.page import render_page
from offing.verification.live.record import Issued, Truth, joined, scored
from offing.verification.live.scores import event_scores, live_scores
from offing.workflows.inputs import Source

BASELINE_FILE = "baselines.nc"  # beside a forecast: the free baselines as they were on that day
UPDATES = "updates"  # the folder of a service's second forecasts from one map
FILES = ("verification.csv", "verification_events.csv", "report.html")


def run_verify(
    forecasts: Sequence[str], truth: Source, limit: float, out: Path
) -> tuple[xr.Dataset, pd.DataFrame, list[Path]]:
    """Score every forecast in some files and folders. Return the record, its scores, the files."""
    check_folder(out, "verify", FILES)
    paths = _find_forecasts(forecasts)
    with xr.open_dataset(paths[-1], decode_timedelta=False) as newest:
        like, (south, north), (west, east) = (
            newest[[]].assign_coords(newest.coords).load(),
            *(edges(newest[k].values)[[0, -1]] for k in ("lat", "lon")),
        )
    cut = {
        "var": like.attrs["variable"],
        "region": Region(west, east, max(south, -90), min(north, 90)),
    }
    cut |= {key: value for key, value in truth.cut.items() if value is not None}
    field = replace(truth, cut=cut, sensors={}).read().field
    if not same_grid(field, like) or field.name != like.attrs["variable"]:
        theirs, ours = (
            describe_grid(each["lat"].values, each["lon"].values) for each in (field, like)
        )
        raise InputError(
            f"The truth has {field.name} on {theirs}, but the forecasts have "
            f"{like.attrs['variable']} on {ours}."
        )
    observed, parts = Truth(field, read_sensors(truth.sensors, field)), []
    baselines = _Baselines(field, min(date for path in paths for date in _issue_dates(path)))
    for number, path in enumerate(paths):
        step("Scoring the forecasts", number / len(paths))
        parts += [scored(baselines.added_to(each), observed) for each in read_issued(path, field)]
    record = joined(parts).assign_attrs(
        provenance(field) | provenance(like), model=like.attrs["model"], units=field.attrs["units"]
    )
    if repeated := len(parts) - record.sizes["issued"]:
        notice(f"{repeated:,} forecasts share an issue date with a newer file, and are left out.")
    scores, events = live_scores(record), event_scores(record, limit)
    if scores.empty:
        first, last = dates_of(field)[[0, -1]]
        raise InputError(
            f"The truth, from {first} to {last}, has none of the days that were forecast."
        )
    content = live_record_blocks(scores, events, str(field.attrs["units"]))
    page = render_page("Verification", [("", content)], field.assign_attrs(record.attrs))
    files: dict[str, Any] = dict(zip(FILES, (scores, events, page.html), strict=True))
    return record, scores, write_outputs("verify", Output(out, files))


def read_issued(path: Path, field: xr.DataArray) -> Iterator[Issued]:
    """Each forecast in a file, with the baselines and sites that lie beside it.

    xarray takes several times as long to open these files, and a daily run reads dozens.
    """
    with errors_naming(path), netCDF4.Dataset(path) as file:
        file.set_auto_mask(False)
        grid = xr.Dataset(coords={name: file[name][:] for name in ("lat", "lon")})
        if file.variable != field.name or not same_grid(grid, field):
            raise InputError("it has another variable or grid than the other forecasts")
        leads, dates = file["lead"][:], _dates_in(file)
        maps = np.full(
            (dates.size, 3 + len(BASELINES), leads.max(), *field.shape[1:]), np.nan, "f4"
        )
        for row, name in enumerate((file.variable, "lower", "upper")):
            maps[:, row][:, leads - 1] = file[name][:]
        widening = np.array(json.loads(getattr(file, WIDENING, "null")) or [1] * leads.max())
    if (beside := path.with_name(BASELINE_FILE)).exists():
        with errors_naming(beside), netCDF4.Dataset(beside) as file:
            maps[0, 3:] = [np.ma.filled(file[name][:], np.nan) for name in BASELINES]
    sites = pd.DataFrame({"issued": []})
    if path.name == "forecast.nc" and (table := path.with_name("sites.csv")).exists():
        sites = read_sites(table)
    for date, own in zip(dates, maps, strict=True):
        yield Issued(date, own, widening, sites[sites["issued"] == str(date)])


def read_sites(path: Path) -> pd.DataFrame:
    """A `sites.csv`, with each name as the user gave it. The dates stay text."""
    with errors_naming(path):
        table = pd.read_csv(path, converters={"site": str})
        return table.assign(site=table["site"].str.replace(r"^'(?=[=+\-@\t\r])", "", regex=True))


def fit_baselines(training: TrainingSet) -> dict[str, TiledModel]:
    """The free baselines, by name."""
    return {model.name: model.fit_tiles(training)[0] for model in create_models(BASELINES, {})}


def baseline_maps(
    models: Mapping[str, TiledModel], record: Record, issue: int, leads: int
) -> Values:
    """Their (model, lead, lat, lon) forecasts from one day of a record with their climatology."""
    start = max(issue + 1 - max(model.needs.lookback for model in models.values()), 0)
    past, day = record[start : issue + 1], np.array([issue - start])
    fitted = {name: model.weights.sizes.get("lead", leads) for name, model in models.items()}
    values = [
        predict_absolute(models[name], past, day, fitted[name])[0, :leads] for name in BASELINES
    ]
    return record.grid.to_maps(np.array(values))


class _Baselines:
    """For forecasts that kept none: fitted to the truth up to the first issue date."""

    def __init__(self, field: xr.DataArray, first: np.datetime64) -> None:
        self.record, self.models = Record.of(field), dict[str, TiledModel]()
        before = self.record[: int(np.searchsorted(self.record.dates, first, "right"))]
        if before.has_map.sum() >= MIN_TRAINING_DAYS:
            training = TrainingSet.of(before, MAX_LEADS, 0)
            self.models = fit_baselines(training)
            self.record = self.record.with_climatology(training.record.climatology)

    def added_to(self, forecast: Issued) -> Issued:
        days = np.flatnonzero((self.record.dates == forecast.date) & self.record.has_map)
        if days.size and not np.isfinite(forecast.maps[3:]).any():
            if self.models:
                forecast.maps[3:] = baseline_maps(
                    self.models, self.record, days[0], forecast.maps.shape[1]
                )
            else:
                notice("The truth starts too late to fit the baselines, except for persistence.")
                forecast.maps[3] = self.record.maps[days[0]].to_numpy()
        return forecast


def _find_forecasts(names: Sequence[str]) -> list[Path]:
    """Oldest file first."""
    matches = [match for name in names for match in expand(name)]
    files = [
        path
        for match in matches
        for path in (match.rglob("*.nc") if match.is_dir() else [match])
        if not any(
            part == UPDATES or part.startswith(".") for part in path.relative_to(match).parts
        )
    ]
    if not (found := {path.resolve() for path in files if is_forecast_file(path)}):
        raise InputError(f"There is no forecast that Offing wrote in {', '.join(names)}.")
    return sorted(found, key=lambda path: (path.stat().st_mtime, path))


def _issue_dates(path: Path) -> np.ndarray:
    with errors_naming(path), netCDF4.Dataset(path) as file:
        return _dates_in(file)


def _dates_in(file: netCDF4.Dataset) -> np.ndarray:
    issued = file["issued"]
    dates = netCDF4.num2date(issued[:], issued.units, only_use_cftime_datetimes=False)
    return np.array(dates, "M8[D]")
