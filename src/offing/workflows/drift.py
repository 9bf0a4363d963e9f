"""The steps of `offing drift`."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from offing.diagnostics.currents import currents_of, for_particle_trackers
from offing.diagnostics.drift.drifters import MOST_DRIFTERS, carry_drifters, drift_days
from offing.diagnostics.timeline import only, sea_levels
from offing.io.positions import parse_positions
from offing.io.writing.folders import Output, check_folder, write_outputs
from offing.progress import step
from offing.report.drift import drift_files, drift_page
from offing.workflows.figures import check_figure_folder, figure_output
from offing.workflows.inputs import Source

FILES = ("drift.csv", "drift.geojson", "daily_currents.nc", "report.html")


def run_drift(
    source: Source,
    starts: Sequence[str],
    release: str | None,
    days: int | None,
    out: Path,
    figures: Path | None,
) -> tuple[pd.DataFrame, list[Path]]:
    """Carry drifters, and write their tracks, the currents that carried them, and a report."""
    positions = parse_positions(starts, "drifter", MOST_DRIFTERS)
    check_folder(out, "drift", FILES)
    check_figure_folder(figures)
    maps, forecast = source.read_with_forecast()
    if release is None and forecast is not None:
        release = str(forecast["issued"].to_numpy().astype("M8[D]")[-1])
    tracks = carry_drifters(maps, positions, forecast, release, days)
    step("Writing the report")
    timeline = drift_days(only(sea_levels(maps, forecast)), release, days)
    page = drift_page(tracks, timeline)
    currents = for_particle_trackers(currents_of(timeline))
    files = drift_files(tracks)
    files["daily_currents.nc"], files["report.html"] = currents, page.html
    return tracks, write_outputs("drift", Output(out, files), figure_output(figures, "drift", page))
