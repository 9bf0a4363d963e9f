"""The steps of `offing heatwaves`."""

from pathlib import Path

from offing.diagnostics.heatwaves.events import Heatwaves, detect
from offing.diagnostics.heatwaves.regional import Catalogue, catalogue
from offing.io.writing.folders import Output, check_folder, write_outputs
from offing.progress import step
from offing.report.heatwaves import file_names, heatwave_files, heatwave_page
from offing.workflows.figures import check_figure_folder, figure_output
from offing.workflows.inputs import Source


def run_heatwaves(
    source: Source, baseline: str | None, cold: bool, out: Path, figures: Path | None
) -> tuple[Heatwaves, Catalogue, list[Path]]:
    """Find heatwaves or cold spells, and write their files and report."""
    check_folder(out, "heatwaves", [*file_names(cold=cold), "report.html"])
    check_figure_folder(figures)
    field, forecast = source.read_with_forecast()
    found = detect(field, baseline, forecast, cold, None)
    step("Writing the report")
    page = heatwave_page(found, regional := catalogue(found))
    files = heatwave_files(found, regional) | {"report.html": page.html}
    output = Output(out, files, file_names(cold=not cold))
    return (
        found,
        regional,
        write_outputs("heatwaves", output, figure_output(figures, "heatwaves", page)),
    )
