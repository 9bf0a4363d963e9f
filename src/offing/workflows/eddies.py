"""`offing eddies` and `offing currents`."""

from pathlib import Path
from typing import Any

import xarray as xr

from offing.diagnostics.currents import compute_currents, currents_of
from offing.diagnostics.eddies.geojson import write_geojson
from offing.diagnostics.eddies.survey import Survey, survey
from offing.diagnostics.eddies.tracks import list_tracks
from offing.diagnostics.timeline import only, sea_levels
from offing.io.writing.folders import Output, check_folder, write_outputs
from offing.progress import step
from offing.report.page import render
from offing.workflows.figures import check_figure_folder, figure_output
from offing.workflows.inputs import Source

FILES = ("eddies.csv", "eddies.geojson", "tracks.csv", "report.html")
COLUMNS = (
    *("time", "polarity", "lat", "lon", "amplitude_m", "radius_km", "speed_m_s"),
    *("track", "split_from", "merged_into"),
)


def run_eddies(
    source: Source, out: Path, figures: Path | None, **settings: Any
) -> tuple[Survey, list[Path]]:
    check_folder(out, "eddies", FILES)
    check_figure_folder(figures)
    found = survey(*source.read_with_forecast(), **settings)
    step("Writing the report")
    page = render("eddies.html", found.line, found=found)
    output = Output(out, survey_files(found) | {"report.html": page.html}, ["kuroshio.csv"])
    return found, write_outputs("eddies", output, figure_output(figures, "eddies", page))


def run_currents(source: Source, out: Path) -> tuple[xr.Dataset, list[Path]]:
    check_folder(out, "currents", ["currents.nc"])
    maps, forecast = source.read_with_forecast()
    step("Finding the currents")
    if forecast is None:
        flow = compute_currents(maps)
    else:
        flow = currents_of(only(sea_levels(maps, forecast)))
    return flow, write_outputs("currents", Output(out, {"currents.nc": flow}))


def survey_files(found: Survey) -> dict[str, Any]:
    label = {"simulated": "simulated" in found.line.attrs}
    eddies = found.eddies[list(dict.fromkeys([*COLUMNS, *found.eddies.columns]))].assign(**label)
    tracks = list_tracks(eddies)
    tracks["cut_at_start"] = found.at_start(tracks["start"])
    if "checked" in eddies:
        tracks["checked"] = tracks["track"].map(eddies.groupby("track")["checked"].all())
    files = {
        "eddies.csv": eddies.drop(columns="outline"),
        "eddies.geojson": lambda path: write_geojson(eddies, path),
        "tracks.csv": tracks.assign(**label),
    }
    path = found.kuroshio
    return files if path is None else files | {"kuroshio.csv": path.assign(**label)}
