"""The steps of `offing heatwaves`."""

from pathlib import Path

from offing.diagnostics.heatwaves.events import Heatwaves, detect
from offing.io.writing.folders import Output, check_folder, write_outputs
from offing.progress import step
from offing.report.heatwaves import heatwave_files, heatwave_page
from offing.workflows.figures import check_figure_folder, figure_output
from offing.workflows.inputs import Source

FILES = ("heatwaves.csv", "heatwaves.nc", "heatwave_years.csv", "report.html")


def run_heatwaves(
    source: Source, baseline: str | None, cold: bool, out: Path, figures: Path | None
) -> tuple[Heatwaves, list[Path]]:
    """Find heatwaves or cold spells, and write their files and report."""
    check_folder(out, "heatwaves", FILES)
    check_figure_folder(figures)
    field, forecast = source.read_with_forecast()
    found = detect(field, baseline, forecast, cold, None)
    step("Writing the report")
    page = heatwave_page(found)
    output = Output(out, heatwave_files(found) | {"report.html": page.html})
    return found, write_outputs("heatwaves", output, figure_output(figures, "heatwaves", page))
