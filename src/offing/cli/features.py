"""The commands that derive eddies, currents, drift and heat from a field or a forecast."""

from pathlib import Path
from typing import Annotated

import typer

from offing.cli import options as o
from offing.cli.command import command
from offing.cli.printing import print_findings
from offing.cli.terminal import reporting

app = typer.Typer()

Inputs = Annotated[
    list[str],
    typer.Argument(metavar="INPUT...", help="Observed maps, a forecast or its folder, or both."),
]


@command(app, titled=True)
def eddies(
    inputs: Inputs,
    *,
    out: o.Folder = Path("eddies"),
    figures: o.Figures = None,
    scale: Annotated[float, o.option("KM", "Remove larger scales first; 0 for none.")] = 700,
    contour: Annotated[str | None, o.option("M,M", "Outline eddies at fixed levels.")] = None,
    forecast_contour: Annotated[str | None, o.option("M,M", "The levels on forecast days.")] = None,
    kuroshio_box: Annotated[str | None, o.option("BOX", "[default: 118,121,19,23]")] = None,
    kuroshio_thresholds: Annotated[str | None, o.option("LOW,HIGH", "In m²/s.")] = None,
    temperature: o.Temperature = None,
    reading: o.Reading,
    cluster: o.Cluster = None,
    json: o.Json = False,
) -> None:
    """Find and track eddies, and classify the Kuroshio's path."""
    from offing.report.eddies import describe_survey, describe_tracks
    from offing.workflows.eddies import run_eddies

    with reporting(cluster):
        found, files = run_eddies(
            reading.source(inputs),
            out,
            figures,
            temperature,
            scale_km=scale,
            contour=o.numbers(contour),
            forecast_contour=o.numbers(forecast_contour),
            box=kuroshio_box,
            thresholds=o.numbers(kuroshio_thresholds),
        )
    counts = {"eddies": len(found.eddies), "tracks": found.eddies["track"].nunique()}
    lines = [*describe_survey(found), describe_tracks(found)]
    print_findings(found.line.attrs, lines, files, json, **counts)


@command(app)
def currents(
    inputs: Inputs,
    *,
    out: o.Folder = Path("currents"),
    reading: o.Reading,
    cluster: o.Cluster = None,
    json: o.Json = False,
) -> None:
    """Compute geostrophic currents and their vorticity."""
    from offing.diagnostics.currents import ANOMALY
    from offing.workflows.eddies import run_currents

    with reporting(cluster):
        flow, files = run_currents(reading.source(inputs), out)
    no_mean_flow = "These currents are anomalies. Give --mdt to add the mean flow."
    lines = [no_mean_flow] if flow.attrs["flow"] == ANOMALY else []
    print_findings(flow.attrs, lines, files, json, flow=flow.attrs["flow"])


@command(app, titled=True)
def heatwaves(
    inputs: Inputs,
    *,
    out: o.Folder = Path("heat"),
    figures: o.Figures = None,
    baseline: o.Baseline = None,
    cold: Annotated[bool, typer.Option("--cold", help="Find cold spells instead.")] = False,
    reading: o.Reading,
    cluster: o.Cluster = None,
    json: o.Json = False,
) -> None:
    """Find marine heatwaves, and rank them as regional events."""
    from offing.report.heatwaves import describe_now, describe_record
    from offing.workflows.heatwaves import run_heatwaves

    with reporting(cluster):
        found, regional, files = run_heatwaves(reading.source(inputs), baseline, cold, out, figures)
    attrs, lines = found.maps.attrs, [describe_now(found), describe_record(regional)]
    print_findings(
        attrs,
        lines,
        files,
        json,
        events=len(found.events),
        regional_events=len(regional.events),
        baseline=attrs["baseline"],
    )


@command(app, titled=True)
def heat_stress(
    inputs: o.Inputs,
    *,
    out: o.Folder = Path("stress"),
    figures: o.Figures = None,
    mmm: o.MonthlyMaximum = None,
    reading: o.Reading,
    json: o.Json = False,
) -> None:
    """Find the degree heating weeks and bleaching alerts."""
    from offing.report.heat_stress import describe_stress
    from offing.workflows.heat_stress import run_heat_stress

    with reporting():
        stress, files = run_heat_stress(reading.source(inputs), mmm, out, figures)
    print_findings(stress.attrs, [describe_stress(stress)], files, json)


@command(app, titled=True)
def drift(
    inputs: Inputs,
    *,
    starts: Annotated[list[str], o.option("NAME=LAT,LON", "A drifter. May be repeated.", "--from")],
    release: Annotated[
        str | None, o.option("DATE", "[default: the issue date, or the first map]")
    ] = None,
    days: Annotated[
        int | None, o.option("N", "Days adrift.  [default: until the maps end]")
    ] = None,
    out: o.Folder = Path("drift"),
    figures: o.Figures = None,
    reading: o.Reading,
    json: o.Json = False,
) -> None:
    """Carry drifters through the geostrophic currents."""
    from offing.report.drift import describe_drift
    from offing.workflows.drift import run_drift

    with reporting():
        tracks, files = run_drift(reading.source(inputs), starts, release, days, out, figures)
    print_findings(tracks.attrs, describe_drift(tracks), files, json)
