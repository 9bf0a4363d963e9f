"""The eddies, their tracks and the Kuroshio's path in one timeline of sea level."""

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
    """What was found in a timeline of sea level.

    Attributes
    ----------
    line
        The timeline.
    eddies
        The table of `track_eddies`.
    kuroshio
        The table of `kuroshio_path`, or None if the maps do not cover its box.
    """

    line: xr.DataArray
    eddies: pd.DataFrame
    kuroshio: pd.DataFrame | None

    def at_start(self, times: pd.Series[Any]) -> pd.Series[bool]:
        """Whether tracks that begin at `times` are on the first map, and so may be older."""
        return times.le(self.line["time"].to_numpy()[mapped_days(self.line)[0]])


def survey(
    maps: Maps,
    forecast: Maps | None = None,
    box: RegionLike | None = None,
    thresholds: Thresholds | None = None,
    **options: Any,
) -> Survey:
    """Find and track the eddies in a valid field, and classify the Kuroshio's path if it is there.

    `box` and `thresholds` are as in `kuroshio_path`, and the other `options` as in `find_eddies`.
    """
    timeline = only(sea_levels(maps, forecast))
    paths = None
    if box is not None or thresholds is not None or covers_box(timeline):
        paths = classify_paths([timeline], box or BOX, thresholds)
    step("Finding eddies")
    return Survey(timeline, track_eddies(detect_eddies([timeline], **options)), paths)
