"""The commands that download, inspect and convert data."""

from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

import offing
from offing.cli import options as o
from offing.cli.command import command
from offing.cli.printing import print_checks, print_fetched, print_findings, print_summary
from offing.cli.terminal import asking_first, reporting
from offing.errors import InputError
from offing.sources.registry import PRODUCTS

app = typer.Typer()


@command(app)
def fetch(
    product: Annotated[str | None, typer.Argument(help=f"One of: {', '.join(PRODUCTS)}.")] = None,
    *,
    out: Annotated[
        Path | None, o.option("DIR", "The folder.  [default: the product's name]")
    ] = None,
    region: o.Box = None,
    start: Annotated[str | None, o.option("DATE", "The first day, as YYYY-MM-DD.")] = None,
    end: Annotated[str | None, o.option("DATE", "The last day.  [default: the newest]")] = None,
    station: Annotated[str | None, o.option("ID", "For ndbc: the station, such as 44013.")] = None,
    check: Annotated[
        bool, typer.Option("--check", help="Only try this service, or all, with tiny requests.")
    ] = False,
    yes: o.Yes = False,
    server: o.Server = None,
    ncei: o.Ncei = None,
    datasets: Annotated[str | None, o.option("ID,ID", "Copernicus Marine's dataset ids.")] = None,
    pause: o.Pause = 2,
    json: o.Json = False,
) -> None:
    """Download a region. Run it again to resume or to update."""
    mirrors: Any = {
        "server": server,
        "ncei": ncei,
        "datasets": datasets.split(",") if datasets else None,
    }
    if check:
        from offing.workflows.check_services import check_services

        with reporting():
            checks = list(check_services([product] if product else (), pause, **mirrors))
        print_checks(checks, json)
        raise typer.Exit(int(any(each.result == "failed" for each in checks)))
    with reporting():
        if product is None:
            raise InputError(f"Give the product to fetch: {', '.join(PRODUCTS)}.")
        download = partial(
            offing.fetch, product, out or product, region, start, end, station=station, pause=pause
        )
        fetched = asking_first(lambda large: download(large=large, **mirrors), yes)
    print_fetched(fetched, json)


@command(app)
def inspect(
    inputs: Annotated[
        list[str] | None, typer.Argument(metavar="INPUT...", help="The sea, or weather.")
    ] = None,
    *,
    weather: o.WeatherFiles = None,
    reading: o.Reading,
    json: o.Json = False,
) -> None:
    """Show an input's variable, units, grid, dates and gaps, and how any weather is understood."""
    from offing.workflows.inspection import run_inspect

    with reporting():
        summary = run_inspect(inputs or (), weather or (), asdict(reading))
    print_summary(summary, json)


@command(app)
def convert(
    inputs: o.Inputs,
    *,
    out: Annotated[Path, o.option("FILE", "Ends in .nc or .zarr.")] = Path("field.nc"),
    reading: o.Reading,
    cluster: o.Cluster = None,
    json: o.Json = False,
) -> None:
    """Save any input as one clean NetCDF file or Zarr store."""
    from offing.workflows.convert import run_convert

    with reporting(cluster):
        field, path = run_convert(reading.source(inputs), out)
    print_findings(field.attrs, [], [path], json, variable=field.name, shape=field.shape)
