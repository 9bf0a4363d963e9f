"""The steps of `offing run`. Each can be repeated, so a run may be killed at any point."""

import json
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from filelock import FileLock

from offing.errors import InputError
from offing.forecasting.issuing import record_to_forecast
from offing.io.dates import DAY, DateLike, Period, dates_of, has_map, parse_date
from offing.io.writing.atomic import SCRATCH, write_text_if_changed
from offing.io.writing.folders import Content, table_text
from offing.models.registry import BASELINES
from offing.preprocessing.data import Data
from offing.progress import step
from offing.report.live import Alert, Entry, describe_worse, index_page
from offing.sources.store import provisional_days
from offing.verification.live.record import Truth
from offing.verification.live.scores import event_scores, live_scores, live_widening, worse_leads
from offing.version import __version__
from offing.workflows.fetch import today as real_today
from offing.workflows.results import Report
from offing.workflows.service.alerts import Alerts
from offing.workflows.service.archive import FORECASTS, MADE_FROM, Archive
from offing.workflows.service.gathering import Gatherer, known_on
from offing.workflows.service.settings import SPARE_DAYS, Settings
from offing.workflows.service.training import ServiceModel
from offing.workflows.verify import BASELINE_FILE, UPDATES, baseline_maps

MOST_MISSED = 62  # days that are caught up; earlier ones stay without a forecast. A judgement

# A report's files that describe the backtest are the same each day, and the model file has them.
OF_BACKTEST = ("scores_by_", "learned_")


@dataclass
class Morning:
    """What a run did."""

    page: Path
    issued: np.datetime64  # the date of the newest map
    age_days: int
    stored: list[str] = field(default_factory=list)  # the archive's new entries
    report: Report | None = None  # of today's forecast, if this run made it
    alerts: list[Alert] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    units: str = ""


def run_morning(settings: Settings, as_of: DateLike | None, *, large: bool) -> Morning:
    """Update, train, forecast, verify, publish and alert. A second run waits for the first."""
    today = real_today() if as_of is None else parse_date(as_of)
    if today > real_today():
        raise InputError(f"--as-of is {today}, which is in the future.")
    with FileLock(settings.folder / f"{SCRATCH}run.lock"):
        gatherer, archive = Gatherer(settings, today, as_of is not None), Archive(settings.folder)
        archive.remove_leftovers()
        gatherer.download(large=large)
        return _Run(settings, gatherer, archive).finish()


class _Run:
    """One morning, once its downloads are done."""

    def __init__(self, settings: Settings, gatherer: Gatherer, archive: Archive) -> None:
        self.settings, self.gatherer, self.archive = settings, gatherer, archive
        self.today, self.earlier = gatherer.today, archive.dates()
        stored = ServiceModel.stored_in(settings.folder)
        stored = stored if stored and stored.digest == settings.digest else None
        sea = gatherer.read_sea(stored.model.days_read + MOST_MISSED if stored else None)
        self.data = gatherer.with_outside(sea, stored.model.forecaster if stored else None)
        self.newest = dates_of(sea.field)[-1]
        self.is_past = bool(self.earlier.size and self.newest < self.earlier[-1])
        self.missed = self._missed_days()
        self.trained = self._model(stored)

    def finish(self) -> Morning:
        settings, archive, field = self.settings, self.archive, self.data.field
        age, truth = int((self.today - self.newest) // DAY), Truth(field, self.data.sensors)
        morning = Morning(
            settings.folder / "index.html",
            self.newest,
            age,
            failures=self.gatherer.failures,
            units=field.attrs["units"],
        )
        attrs = {"model": self.trained.model.forecaster.model.name}
        attrs |= {key: field.attrs[key] for key in ("simulated", "credit") if key in field.attrs}
        record = archive.read_record()
        if not self.is_past:
            record = archive.verified(record, truth, attrs)
        for issued in self.missed:
            self._issue(morning, f"{FORECASTS}/{issued}", issued, issued + DAY, record)
        if entry := self._todays_entry():
            morning.report = self._issue(morning, entry, self.newest, self.today, record)
        if self.is_past:  # the page, the alerts and the record are those of a later morning
            return morning

        record = archive.verified(record, truth, attrs) if morning.stored else record
        assert record is not None
        alerts, limit = Alerts.stored_in(settings.folder), settings.watch.alert or 1
        alerts.follow(archive, limit)
        morning.alerts = alerts.current
        self._publish(morning, live_scores(record), event_scores(record, limit))
        alerts.send(settings.folder, settings.title or "Offing", morning.units)
        if settings.keep_maps is not None:
            archive.thin(self.newest, settings.keep_maps, settings.training_plan.days)
        return morning

    def _missed_days(self) -> np.ndarray:
        """The days with a map between the last forecast's and the newest."""
        if not self.earlier.size:
            return self.earlier
        days = dates_of(self.data.field)[has_map(self.data.field)]
        return np.compress((days > self.earlier[-1]) & (days < self.newest), days)[-MOST_MISSED:]

    def _model(self, stored: ServiceModel | None) -> ServiceModel:
        """No model learns from a day after the first that it is to forecast from."""
        first = self.missed[0] if self.missed.size else self.newest
        if stored and self.is_past and self.newest in self.earlier:
            return stored
        reason = (
            stored.why_outdated(self.settings, self.data, first)
            if stored
            else "there is none for these settings"
        )
        if stored and not reason:
            return stored
        step(f"Training a model, since {reason}")
        if stored:
            self.data = self.gatherer.with_outside(self.gatherer.read_sea(None), None)
        trained = ServiceModel.train(self.settings, _until(self.data, first))
        if not self.is_past:
            trained.save(self.settings.folder)
        self.data = replace(
            self.data, field=self.data.field[-trained.model.days_read - MOST_MISSED :]
        )
        return trained

    def _todays_entry(self) -> str | None:
        """A map that is late gets a second forecast, which reaches as far from today."""
        if self.newest not in self.earlier:
            return f"{FORECASTS}/{self.newest}"
        if self.is_past or self.today > self.newest + SPARE_DAYS * DAY:
            return None
        last = self.archive.made_from(self.archive.entries()[-1])
        return (
            f"{UPDATES}/{self.newest}_for_{self.today}"
            if np.datetime64(last["for"]) < self.today
            else None
        )

    def _issue(
        self,
        morning: Morning,
        entry: str,
        issued: np.datetime64,
        day: np.datetime64,
        record: xr.Dataset | None,
    ) -> Report:
        """Forecast from one map for the morning of a `day`, and store that as an entry."""
        step(f"Forecasting from {issued}")
        settings, model, is_late = self.settings, self.trained.model, issued < self.newest
        data = known_on(_until(self.data, issued, outside=False), day) if is_late else self.data
        data = replace(
            data, sensors={k: own for k, own in data.sensors.items() if k in model.sites.sensors}
        )
        age, most = max(int((day - issued) // DAY), 0), model.forecaster.leads
        leads, cautions = (
            min(age + settings.plan.days, most),
            [] if is_late else list(self.gatherer.failures),
        )
        if is_late:
            cautions.append(
                f"This forecast was made late, on {self.today}. Its maps may have been revised."
            )
        elif age + settings.plan.days > most and age <= most:
            cautions.append(
                f"The newest map is {age} days old, so this forecast ends in {leads - age} days."
            )
        if record is not None:
            model = replace(
                model,
                forecaster=replace(model.forecaster, widening=live_widening(record, issued, most)),
            )
            cautions += describe_worse(worse_leads(record, model.backtest), morning.units)
        products = settings.products
        if 1 < age <= leads:
            products = replace(products, period=Period(day, issued + leads * DAY))
        attrs = {"made_for": str(day), "cautions": "\n".join(cautions)} | (
            {"made_late": "true"} if is_late else {}
        )
        report = model.issue_report(
            data, products, leads, (), attrs | ({"title": settings.title} if settings.title else {})
        )
        report = replace(report, alert=settings.watch.alert)
        files: dict[str, Content] = {
            k: own for k, own in report.output("").contents.items() if not k.startswith(OF_BACKTEST)
        }
        past, _ = record_to_forecast(model.forecaster, data, None)
        maps = baseline_maps(self.trained.baselines, past, len(past) - 1, leads)
        dims, coords = (
            ("lead", "lat", "lon"),
            {k: report.latest[k].variable for k in ("lead", "lat", "lon")},
        )
        files[BASELINE_FILE] = xr.Dataset(
            {name: (dims, own) for name, own in zip(BASELINES, maps, strict=True)}, coords
        )
        files[MADE_FROM] = json.dumps(self._made_from(data, report, day, is_late), indent=2)
        self.archive.store(entry, files)
        morning.stored.append(entry)
        return report

    def _made_from(
        self, data: Data, report: Report, day: np.datetime64, is_late: bool
    ) -> dict[str, Any]:
        def newest(dates: list[np.ndarray]) -> str | None:
            return max((str(each[-1]) for each in dates if each.size), default=None)

        weather, provisional = (
            data.weather,
            provisional_days(self.settings.downloads, report.issued),
        )
        return {
            "issued": str(report.issued),
            "for": str(day),
            "made": f"{np.datetime64('now')}Z",
            "late": bool(is_late),
            "replayed": self.gatherer.is_replay,
            "offing_version": __version__,
            "settings": self.settings.digest,
            **{key: report.attrs[key] for key in ("model", "training_start", "training_end")},
            "provisional_maps": provisional,
            "weather_until": weather and newest([weather.dates]),
            "weather_forecast": weather
            and newest([runs.issued for runs in weather.forecasts.values()]),
            "guidance": data.guidance and newest([data.guidance.issued]),
            "sensors_until": {
                k: newest([own.days_with_readings]) for k, own in data.sensors.items()
            },
            "cautions": report.attrs["cautions"].splitlines(),
        }

    def _publish(self, morning: Morning, scores: pd.DataFrame, events: pd.DataFrame) -> None:
        step("Writing the page")
        folder, entries = self.settings.folder, self.archive.entries()
        write_text_if_changed(folder / "verification.csv", table_text(scores))
        write_text_if_changed(folder / "verification_events.csv", table_text(events))
        last_two = [Entry(each, self.archive.sites(each)) for each in entries[-2:]]
        today = (folder / entries[-1] / "report.html").read_text("utf-8")
        field = self.data.field
        write_text_if_changed(
            morning.page,
            index_page(today, entries, last_two, morning.alerts, scores, events, field),
        )


def _until(data: Data, last: np.datetime64, *, outside: bool = True) -> Data:
    """Without the maps after a day, and without what else came after it if `outside`."""
    data = replace(data, field=data.field.sel(time=slice(last)))
    return data.until(last) if outside else data
