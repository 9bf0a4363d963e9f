"""The commands that download, inspect and convert data."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

import offing
from offing.cli import options as o
from offing.cli.command import command
from offing.cli.printing import print_fetched, print_findings, print_summary
from offing.cli.terminal import reporting
from offing.sources.registry import PRODUCTS

app = typer.Typer()


@command(app)
def fetch(
    product: Annotated[str, typer.Argument(help=f"One of: {', '.join(PRODUCTS)}.")],
    *,
    out: Annotated[
        Path | None, o.option("DIR", "The folder.  [default: the product's name]")
    ] = None,
    region: o.Box = None,
    start: Annotated[str | None, o.option("DATE", "The first day, as YYYY-MM-DD.")] = None,
    end: Annotated[str | None, o.option("DATE", "The last day.  [default: the newest]")] = None,
    server: Annotated[str | None, o.option("URL", "A mirror of the product's server.")] = None,
    ncei: Annotated[str | None, o.option("URL", "A mirror of NCEI's daily OISST files.")] = None,
    datasets: Annotated[str | None, o.option("ID,ID", "Copernicus Marine's dataset ids.")] = None,
    pause: Annotated[float, o.option("SECONDS", "The wait between requests.")] = 2,
    json: o.Json = False,
) -> None:
    """Download a region. Run it again to resume or to update."""
    folder, ids = out or product, datasets.split(",") if datasets else None
    with reporting():
        fetched = offing.fetch(
            product, folder, region, start, end, server=server, ncei=ncei, datasets=ids, pause=pause
        )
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
