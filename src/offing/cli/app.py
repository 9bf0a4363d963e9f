"""The commands."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import offing
from offing.cli import options as o
from offing.cli.printing import print_outcome, print_summary
from offing.cli.terminal import reporting
from offing.errors import InputError

if TYPE_CHECKING:
    from offing.jobs.runs import Plan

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
    from offing.jobs.runs import run_forecast, run_saved

    read = partial(offing.open_field, inputs, var, region, start, end, units=units)
    with reporting():
        if load is None:
            outcome = run_forecast(read, _plan([model], days, seed, test_from, settings), out)
        elif settings or (model, test_from, seed) != (None, None, None):
            raise InputError(
                "--load fits nothing: leave out --model, --set, --test-from and --seed."
            )
        else:
            outcome = run_saved(read, load, days, out)
    print_outcome(outcome, json)


@app.command()
def train(
    inputs: o.Inputs,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The model file.")] = Path(
        "sea.model.nc"
    ),
    days: o.Days = None,
    var: o.Var = None,
    region: o.Region = None,
    start: o.Start = None,
    end: o.End = None,
    units: o.Units = None,
    model: o.Model = None,
    settings: o.Settings = None,
    test_from: o.TestFrom = None,
    seed: o.Seed = None,
    json: o.Json = False,
) -> None:
    """Fit and backtest a model, and save it for forecast --load."""
    from offing.jobs.runs import run_train

    read = partial(offing.open_field, inputs, var, region, start, end, units=units)
    with reporting():
        outcome = run_train(read, _plan([model], days, seed, test_from, settings), out)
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
    models: o.Models = "auto",
    settings: o.Settings = None,
    test_from: o.TestFrom = None,
    seed: o.Seed = None,
    json: o.Json = False,
) -> None:
    """Score models against the free baselines on unseen days."""
    from offing.jobs.runs import run_backtest

    read = partial(offing.open_field, inputs, var, region, start, end, units=units)
    with reporting():
        outcome = run_backtest(read, _plan(models.split(","), days, seed, test_from, settings), out)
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
        outcome = run_demo(var, _plan([None], days, seed, None, None), out)
    print_outcome(outcome, json)


def _plan(
    models: Sequence[str | None],
    days: int | None,
    seed: int | None,
    test_from: str | None,
    settings: list[str] | None,
) -> "Plan":
    from offing.jobs.runs import Plan

    names = ["auto" if name is None else name.strip() for name in models]
    return Plan(
        names, 7 if days is None else days, seed or 0, test_from, o.parse_settings(settings)
    )
