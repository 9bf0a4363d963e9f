"""The steps of `offing eddies` and `offing currents`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import xarray as xr

from offing.diagnostics.currents import compute_currents, currents_of, for_particle_trackers
from offing.diagnostics.eddies.survey import Survey, survey
from offing.diagnostics.timeline import only, sea_levels
from offing.io.writing.folders import Output, check_folder, write_outputs
from offing.progress import step
from offing.report.eddies import eddy_page, survey_files
from offing.workflows.figures import check_figure_folder, figure_output
from offing.workflows.inputs import Source

FILES = ("eddies.csv", "eddies.geojson", "tracks.csv", "report.html")


def run_eddies(
    source: Source,
    out: Path,
    figures: Path | None,
    temperature: Sequence[str] | None,
    **settings: Any,
) -> tuple[Survey, list[Path]]:
    """Find and track eddies, and write their files and report. `settings` are those of `survey`."""
    check_folder(out, "eddies", FILES)
    check_figure_folder(figures)
    background = source.beside(temperature)
    found = survey(*source.read_with_forecast(), **settings)
    step("Writing the report")
    page = eddy_page(found, background)
    output = Output(out, survey_files(found) | {"report.html": page.html}, ["kuroshio.csv"])
    return found, write_outputs("eddies", output, figure_output(figures, "eddies", page))


def run_currents(source: Source, out: Path) -> tuple[xr.Dataset, list[Path]]:
    """Compute the geostrophic currents, and write them to `currents.nc`."""
    check_folder(out, "currents", ["currents.nc"])
    maps, forecast = source.read_with_forecast()
    step("Computing the currents")
    if forecast is None:
        flow = compute_currents(maps)
    else:
        flow = currents_of(only(sea_levels(maps, forecast)))
    files = {"currents.nc": flow}
    if len(each := sea_levels(maps, forecast)) == 1 and "lead" in each[0].coords:
        files["daily_currents.nc"] = for_particle_trackers(currents_of(each[0]))
    return flow, write_outputs("currents", Output(out, files, ["daily_currents.nc"]))
