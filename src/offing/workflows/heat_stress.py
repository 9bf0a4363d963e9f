"""The steps of `offing heat-stress`."""

from pathlib import Path

import xarray as xr

from offing.diagnostics.heat_stress import stress_of
from offing.diagnostics.timeline import is_forecast, only, timelines
from offing.errors import InputError
from offing.io.writing.folders import Output, check_folder, write_outputs
from offing.progress import step
from offing.report.heat_stress import heat_stress_page, stress_by_day
from offing.workflows.figures import check_figure_folder, figure_output
from offing.workflows.inputs import Source

COMMAND = "heat-stress"
FILES = ("heat_stress.nc", "heat_stress_by_day.csv", "report.html")


def run_heat_stress(
    source: Source, mmm: float | None, out: Path, figures: Path | None
) -> tuple[xr.Dataset, list[Path]]:
    """Compute the degree heating weeks and alert levels, and write their files and report."""
    check_folder(out, COMMAND, FILES)
    check_figure_folder(figures)
    field, forecast = source.read_with_forecast()
    if forecast is not None or is_forecast(field):
        raise InputError(
            "A forecast's mean understates heat stress. For the days ahead, run offing forecast "
            "with --outlook heat-stress."
        )
    step("Computing the heat stress")
    stress = stress_of(only(timelines(field)), mmm)
    step("Writing the report")
    by_day = stress_by_day(stress)
    page = heat_stress_page(stress, by_day)
    output = Output(out, dict(zip(FILES, (stress, by_day, page.html), strict=True)))
    return stress, write_outputs(COMMAND, output, figure_output(figures, COMMAND, page))
