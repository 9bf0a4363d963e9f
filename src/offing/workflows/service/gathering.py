"""Bring a service's downloads up to date, and read all that is known on one morning."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from offing.errors import InputError, ServiceError
from offing.forecasting.forecaster import Forecaster
from offing.io.ancillary.model_runs import DOWNLOAD_FOLDER
from offing.io.dates import DAY, mapped_days
from offing.models.base.training_set import MAX_LEADS
from offing.preprocessing.data import Data
from offing.progress import notice
from offing.sources.ndbc import file_name
from offing.sources.store import MONTH_FILES
from offing.workflows.fetch import fetch
from offing.workflows.service.settings import STATION, Settings

STATION_YEARS = 3  # of a station's readings that are fetched; more add little. A judgement


@dataclass(eq=False)
class Gatherer:
    """The inputs of one morning. What could not be had is noted in `failures`."""

    settings: Settings
    today: np.datetime64
    is_replay: bool
    failures: list[str] = field(default_factory=list)

    def download(self, *, large: bool) -> None:
        """Only a first download of the sea must succeed. `large` allows one of any size."""
        settings, cut, options = (
            self.settings,
            self.settings.source.cut,
            dict(self.settings.fetching),
        )
        folder, end = settings.downloads, self.today - DAY if self.is_replay else None
        weather_server, common = options.pop("weather_server", None), {"pause": options["pause"]}
        if settings.product is not None:
            has_maps = any(folder.glob(MONTH_FILES))
            with self._optional("The maps could not be updated", ServiceError if has_maps else ()):
                fetch(
                    settings.product,
                    folder,
                    cut["region"],
                    cut["start"],
                    end,
                    large=large,
                    **options,
                )
        if settings.fetches:
            region, start = self._extent()
        if "weather" in settings.fetches:
            with self._optional("The weather could not be updated"):
                fetch(
                    "weather",
                    folder,
                    region,
                    start,
                    end and self.today,
                    server=weather_server,
                    **common,
                )
        if "guidance" in settings.fetches and not self.is_replay:
            with self._optional("The ocean model's forecast could not be fetched"):
                fetch("guidance", folder, region, **common)
        first = str((self.today - 365 * STATION_YEARS * DAY).astype("M8[Y]"))
        for path in (path for paths in settings.source.sensors.values() for path in paths):
            if (station := path.removeprefix(STATION)) != path:
                with self._optional(f"The station {station} could not be updated"):
                    fetch(
                        "ndbc",
                        self._stations,
                        None,
                        first,
                        end,
                        station=station,
                        server=options.get("server"),
                        **common,
                    )

    def read_sea(self, last: int | None) -> Data:
        """So many of the last days, up to the newest map."""
        source = self.settings.source.without_outside()
        if self.settings.product is not None:
            source = replace(source, inputs=[str(self.settings.downloads / MONTH_FILES)])
        if last is not None:  # a second field and storms serve only the backtest
            source = replace(source, truth=(), storms=())
        if self.is_replay:
            source = replace(source, cut={**source.cut, "end": str(self.today - DAY)})
        data = source.read(last)
        return replace(data, field=data.field[: mapped_days(data.field)[-1] + 1])

    def with_outside(self, data: Data, fitted: Forecaster | None) -> Data:
        """Add the weather, the guidance and the sensors, as far as each can be read."""
        source, folder = self.settings.source, self.settings.downloads
        fetched = {"weather": "weather*.nc", "guidance": f"{DOWNLOAD_FOLDER}/*.nc"}
        options: dict[str, Any] = {"sampling": fitted and fitted.weather_sampling}
        for kind, pattern in fetched.items():
            paths = [str(folder)] * (kind in self.settings.fetches and any(folder.glob(pattern)))
            if paths := [*paths, *getattr(source, kind)]:
                with self._optional(f"The {kind} could not be read"):
                    given: dict[str, Any] = {kind: paths}
                    data = data.with_outside(MAX_LEADS, **given, **options)
        sensors: dict[str, Any] = {}
        for name, own in source.sensors.items():
            paths = [
                str(self._stations / file_name(p.removeprefix(STATION)))
                if p.startswith(STATION)
                else p
                for p in own
            ]
            with self._optional(f"The sensor of {name} could not be read"):
                sensors |= data.with_outside(MAX_LEADS, sensors={name: paths}).sensors
        data = replace(data, sensors=sensors)
        return known_on(data, self.today) if self.is_replay else data

    @property
    def _stations(self) -> Path:
        return self.settings.folder / "stations"

    def _extent(self) -> tuple[Any, str | None]:
        """The region and the start of the optional downloads. By default they are the maps'."""
        if self.settings.product is not None or any(self.settings.downloads.glob("weather*.nc")):
            return None, None
        field = self.read_sea(None).field
        lat, lon = field["lat"].to_numpy(), field["lon"].to_numpy()
        return (lon[0], lon[-1], lat[0], lat[-1]), str(field["time"].to_numpy()[0].astype("M8[D]"))

    @contextmanager
    def _optional(self, what: str, kinds: Any = (InputError, ServiceError)) -> Iterator[None]:
        try:
            yield
        except kinds as error:
            notice(f"{what}. {error}")
            if (
                text := f"{what} on {self.today}, so this forecast went without its newest data."
            ) not in self.failures:
                self.failures.append(text)


def known_on(data: Data, morning: np.datetime64) -> Data:
    """With that day's runs of other models, and the readings of the days before it."""
    return replace(data.until(morning), sensors=data.until(morning - DAY).sensors)
