"""The commands."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

import offing
from offing.cli import experiments
from offing.cli import options as o
from offing.cli.printing import print_outcome, print_summary
from offing.cli.terminal import reporting
from offing.errors import InputError

app = typer.Typer(
    help="Checked forecasts of the sea surface, from daily maps of temperature or sea level.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"offing {offing.__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


@app.command()
def forecast(
    inputs: o.Inputs,
    out: o.Folder = Path("run"),
    days: o.Days = None,
    var: o.Var = None,
    region: o.Region = None,
    start: o.Start = None,
    end: o.End = None,
    units: o.Units = None,
    depth: o.Depth = None,
    model: o.Model = None,
    settings: o.Settings = None,
    test_from: o.TestFrom = None,
    seed: o.Seed = None,
    load: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Use a saved model instead of fitting one.")
    ] = None,
    json: o.Json = False,
) -> None:
    """Fit, backtest, forecast and report: the main job."""
    from offing.jobs.runs import Source, run_forecast, run_saved

    source = Source(partial(offing.open_field, inputs, var, region, start, end, units=units), depth)
    with reporting():
        if load is None:
            outcome = run_forecast(
                source, o.make_plan([model], days, seed, test_from, settings), out
            )
        elif settings or (model, test_from, seed) != (None, None, None):
            raise InputError(
                "--load fits nothing: leave out --model, --set, --test-from and --seed."
            )
        else:
            outcome = run_saved(source, load, days, out)
    print_outcome(outcome, json)


@app.command()
def train(
    inputs: o.Inputs,
    out: o.ModelFile = Path("sea.model.nc"),
    days: o.Days = None,
    var: o.Var = None,
    region: o.Region = None,
    start: o.Start = None,
    end: o.End = None,
    units: o.Units = None,
    depth: o.Depth = None,
    model: o.Model = None,
    settings: o.Settings = None,
    test_from: o.TestFrom = None,
    seed: o.Seed = None,
    json: o.Json = False,
) -> None:
    """Fit and backtest a model, and save it for forecast --load."""
    from offing.jobs.runs import Source, run_train

    source = Source(partial(offing.open_field, inputs, var, region, start, end, units=units), depth)
    with reporting():
        outcome = run_train(source, o.make_plan([model], days, seed, test_from, settings), out)
    print_outcome(outcome, json)


@app.command()
def backtest(
    inputs: o.Inputs,
    out: o.Folder = Path("backtest"),
    days: o.Days = None,
    var: o.Var = None,
    region: o.Region = None,
    start: o.Start = None,
    end: o.End = None,
    units: o.Units = None,
    depth: o.Depth = None,
    models: o.Models = "auto",
    settings: o.Settings = None,
    test_from: o.TestFrom = None,
    seed: o.Seed = None,
    json: o.Json = False,
) -> None:
    """Score models against the free baselines on unseen days."""
    from offing.jobs.runs import Source, run_backtest

    source = Source(partial(offing.open_field, inputs, var, region, start, end, units=units), depth)
    with reporting():
        outcome = run_backtest(
            source, o.make_plan(models.split(","), days, seed, test_from, settings), out
        )
    print_outcome(outcome, json)


@app.command()
def inspect(
    inputs: o.Inputs,
    var: o.Var = None,
    region: o.Region = None,
    start: o.Start = None,
    end: o.End = None,
    units: o.Units = None,
    json: o.Json = False,
) -> None:
    """Show an input's variable, units, grid, dates and gaps."""
    with reporting():
        summary = offing.inspect(offing.open_field(inputs, var, region, start, end, units=units))
    print_summary(summary, json)


@app.command()
def demo(
    out: o.Folder = Path("demo"),
    var: Annotated[str, typer.Option(metavar="NAME", help="sst, or sla for sea level.")] = "sst",
    days: o.Days = None,
    seed: o.Seed = None,
    json: o.Json = False,
) -> None:
    """Run the main job on a simulated sea, with no download."""
    from offing.jobs.runs import run_demo

    with reporting():
        outcome = run_demo(var, o.make_plan([None], days, seed, None, None), out)
    print_outcome(outcome, json)


app.add_typer(experiments.app)
