"""`offing heatwaves`: events, their maps and yearly totals, and a report."""

from pathlib import Path
from typing import Any

from offing.diagnostics.heatwaves.events import Heatwaves, detect, yearly_totals
from offing.diagnostics.timeline import reach_unchecked_days
from offing.io.writing.folders import Output, check_folder, write_outputs
from offing.progress import step
from offing.report.page import render
from offing.workflows.figures import check_figure_folder, figure_output
from offing.workflows.inputs import Source

FILES = ("heatwaves.csv", "heatwaves.nc", "heatwave_years.csv", "report.html")


def run_heatwaves(
    source: Source, baseline: str | None, cold: bool, out: Path, figures: Path | None
) -> tuple[Heatwaves, list[Path]]:
    check_folder(out, "heatwaves", FILES)
    check_figure_folder(figures)
    field, forecast = source.read_with_forecast()
    found = detect(field, baseline, forecast, cold, None)
    step("Writing the report")
    page = render("heatwaves.html", found.maps, found=found)
    output = Output(out, heatwave_files(found) | {"report.html": page.html})
    return found, write_outputs("heatwaves", output, figure_output(figures, "heatwaves", page))


def heatwave_files(found: Heatwaves, *, forecast_only: bool = False) -> dict[str, Any]:
    simulated, maps = "simulated" in found.maps.attrs, found.maps
    events = found.events
    if "checked" in found.line.coords:
        events = events.assign(checked=~reach_unchecked_days(events, found.line))
    files: dict[str, Any] = {"heatwaves.csv": events.assign(simulated=simulated)}
    if forecast_only:
        days = maps[["category"]].sel(time=slice(maps["issued"], None))
        return files | {"heatwaves.nc": days.assign(found.thresholds_on(days["time"]))}
    years = yearly_totals(maps).assign(simulated=simulated)
    return files | {"heatwaves.nc": maps, "heatwave_years.csv": years}
