"""The commands that run many fits: `tune` and `reproduce`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

import offing
from offing.cli import options as o
from offing.cli.command import command
from offing.cli.printing import print_experiment, print_outcome, print_tuning
from offing.cli.terminal import reporting

PAPERS_LEAST_DEPTH = 200  # metres, in the Luzon Strait paper

app = typer.Typer()
papers = typer.Typer(
    help="Run a paper's whole experiment on any sea.", no_args_is_help=True, rich_markup_mode=None
)
app.add_typer(papers, name="reproduce")


@command(app)
def tune(
    inputs: o.Inputs,
    *,
    out: o.Folder = Path("tuned"),
    model: o.Model = None,
    days: o.Days = None,
    minutes: Annotated[float, o.option("N", "Start no trial after this long.")] = 10,
    random_trials: Annotated[int, o.option("N", "Trials before the grid.")] = 10,
    reading: o.Reading,
    fitting: o.Fitting,
    cluster: o.Cluster = None,
    json: o.Json = False,
) -> None:
    """Search a model's settings. Run it again to go on."""
    with reporting(cluster):
        plan = fitting.plan([model], days)
        tuning = offing.tune(
            reading.source(inputs).read().field,
            plan.models[0],
            plan.days,
            plan.seed,
            out=out,
            minutes=minutes,
            random_trials=random_trials,
            test_from=plan.test_from,
            **plan.settings,
        )
    print_tuning(tuning, out, json)


@command(papers)
def cens(
    inputs: o.OptionalInputs = None,
    *,
    out: o.Folder = Path("paper"),
    reading: o.Reading,
    fitting: o.Fitting,
    json: o.Json = False,
) -> None:
    """CENS against GED and the baselines. Takes minutes."""
    from offing.workflows.papers.cens_experiment import MODELS

    with reporting():
        plan = fitting.plan(MODELS)
        field, depth, *_ = reading.source(inputs).read()
        experiment = offing.reproduce_cens(
            field, out, depth=depth, test_from=plan.test_from, seed=plan.seed, **plan.settings
        )
    print_experiment(experiment, out, json)


@command(papers)
def luzon(
    inputs: o.OptionalInputs = None,
    *,
    out: o.Folder = Path("paper"),
    reading: o.Reading,
    fitting: o.Fitting,
    checking: o.Checking,
    json: o.Json = False,
) -> None:
    """EOF-ANN for sea level. With --depth, --min-depth is 200."""
    from offing.workflows.results import Report, result_names
    from offing.workflows.runs import Outcome

    if reading.depth and reading.min_depth is None:
        reading = replace(reading, min_depth=PAPERS_LEAST_DEPTH)
    with reporting():
        plan = fitting.plan(["eof-ann"])
        field, _, truth, storms, _ = reading.source(inputs, checking, "sla").read()
        experiment = offing.reproduce_luzon(
            field,
            out,
            truth=truth,
            storms=storms,
            test_from=plan.test_from,
            seed=plan.seed,
            **plan.settings,
        )
    names = result_names(str(field.name), ["eof-ann"], storms is not None, False)
    print_outcome(Outcome([out / name for name in names], Report(experiment.scorecard)), json)
