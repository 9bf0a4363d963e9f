"""The commands that run many fits: `tune` and `reproduce`."""

from pathlib import Path
from typing import Annotated

import typer

import offing
from offing.cli import options as o
from offing.cli.printing import print_experiment, print_tuning
from offing.cli.terminal import reporting
from offing.errors import InputError

app = typer.Typer()
papers = typer.Typer(
    help="Run a paper's whole experiment on any sea.", no_args_is_help=True, rich_markup_mode=None
)
app.add_typer(papers, name="reproduce")


@app.command()
def tune(
    inputs: o.Inputs,
    out: o.Folder = Path("tuned"),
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
    minutes: Annotated[
        float, typer.Option(metavar="N", help="Start no trial after this long.")
    ] = 10,
    random_trials: Annotated[int, typer.Option(metavar="N", help="Trials before the grid.")] = 10,
    json: o.Json = False,
) -> None:
    """Search a model's settings. Run it again to go on."""
    with reporting():
        plan = o.make_plan([model], days, seed, test_from, settings)
        field = offing.open_field(inputs, var, region, start, end, units=units)
        tuning = offing.tune(
            field,
            plan.models[0],
            plan.days,
            plan.seed,
            out=out,
            minutes=minutes,
            random_trials=random_trials,
            test_from=test_from,
            **plan.settings,
        )
    print_tuning(tuning, out, json)


@papers.command()
def cens(
    inputs: Annotated[
        list[str] | None,
        typer.Argument(metavar="[INPUT]...", help="By default, the simulated sea."),
    ] = None,
    out: o.Folder = Path("paper"),
    var: o.Var = None,
    region: o.Region = None,
    start: o.Start = None,
    end: o.End = None,
    units: o.Units = None,
    depth: o.Depth = None,
    settings: o.Settings = None,
    test_from: o.TestFrom = None,
    seed: o.Seed = None,
    json: o.Json = False,
) -> None:
    """CENS against GED and the baselines. Takes minutes."""
    from offing.verify.cens_experiment import MODELS

    with reporting():
        plan = o.make_plan(MODELS, None, seed, test_from, settings)
        if inputs:
            field = offing.open_field(inputs, var, region, start, end, units=units)
        elif (region, start, end, units, depth) != (None,) * 5:
            raise InputError("--region, --start, --end, --units and --depth need an INPUT.")
        else:
            field = offing.simulate_sea().field(var or "sst")
        floor = None if depth is None else offing.open_depth(depth, field)
        experiment = offing.reproduce_cens(
            field, out, depth=floor, test_from=test_from, seed=plan.seed, **plan.settings
        )
    print_experiment(experiment, out, json)
