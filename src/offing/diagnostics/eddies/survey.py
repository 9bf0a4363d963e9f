"""All that Offing finds in a run of sea level maps."""

from dataclasses import dataclass
from typing import Any

import pandas as pd
import xarray as xr

from offing.diagnostics.eddies.finding import detect_eddies
from offing.diagnostics.eddies.tracks import track_eddies
from offing.diagnostics.kuroshio import BOX, Thresholds, classify_paths, covers_box
from offing.diagnostics.timeline import Maps, only, sea_levels
from offing.io.dates import mapped_days
from offing.io.regions import RegionLike
from offing.progress import step


@dataclass(frozen=True, eq=False)
class Survey:
    line: xr.DataArray  # the maps
    eddies: pd.DataFrame  # tracked
    kuroshio: pd.DataFrame | None  # if the maps cover its box

    def at_start(self, times: "pd.Series[Any]") -> "pd.Series[bool]":
        """Whether tracks that begin at `times` are on the first map, and so may be older."""
        return times.le(self.line["time"].to_numpy()[mapped_days(self.line)[0]])


def survey(
    maps: Maps,
    forecast: Maps | None = None,
    box: RegionLike | None = None,
    thresholds: Thresholds | None = None,
    **finding: Any,
) -> Survey:
    """`box` and `thresholds` are those of `kuroshio_path`, and the rest those of `find_eddies`."""
    line = only(sea_levels(maps, forecast))
    path = None
    if box is not None or thresholds is not None or covers_box(line):
        path = classify_paths([line], box or BOX, thresholds)
    step("Finding eddies")
    return Survey(line, track_eddies(detect_eddies([line], **finding)), path)
