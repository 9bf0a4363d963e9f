"""The commands that run many fits: `tune` and `reproduce`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from offing.cli import options as o
from offing.cli.command import command
from offing.cli.printing import print_experiment, print_outcome, print_tuning
from offing.cli.terminal import reporting

PAPERS_LEAST_DEPTH = 200  # metres, in the Luzon Strait paper

FurtherModels = Annotated[str | None, o.option("A,B", "Further models, for the same tables.")]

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
    """Search a model's settings. Run it again to resume."""
    from offing.workflows.tune import tune_plan

    with reporting(cluster):
        plan, data = fitting.plan([model], days), reading.source(inputs).read()
        tuning = tune_plan(data, plan, list(fitting.model_settings), out, minutes, random_trials)
    print_tuning(tuning, out, json)


@command(papers)
def cens(
    inputs: o.OptionalInputs = None,
    *,
    out: o.Folder = Path("paper"),
    figures: o.Figures = None,
    models: FurtherModels = None,
    reading: o.Reading,
    fitting: o.Fitting,
    json: o.Json = False,
) -> None:
    """CENS against GED and the baselines. Takes minutes."""
    from offing.workflows.papers.cens_experiment import MODELS
    from offing.workflows.papers.reproduce import run_cens

    with reporting():
        plan = fitting.plan([*MODELS, *(models.split(",") if models else ())])
        experiment, files = run_cens(reading.source(inputs).read(), plan, out, figures)
    print_experiment(experiment, files, json)


@command(papers)
def luzon(
    inputs: o.OptionalInputs = None,
    *,
    out: o.Folder = Path("paper"),
    figures: o.Figures = None,
    models: FurtherModels = None,
    reading: o.Reading,
    fitting: o.Fitting,
    checking: o.Checking,
    json: o.Json = False,
) -> None:
    """EOF-ANN for sea level. With --depth, --min-depth is 200."""
    from offing.workflows.papers.luzon_experiment import DAYS, MODELS
    from offing.workflows.papers.reproduce import run_luzon
    from offing.workflows.results import Report
    from offing.workflows.runs import Outcome

    if reading.depth and reading.min_depth is None:
        reading = replace(reading, min_depth=PAPERS_LEAST_DEPTH)
    with reporting():
        plan = fitting.plan([*MODELS, *(models.split(",") if models else ())], DAYS)
        data = reading.source(inputs, checking, "sla").read()
        experiment, files = run_luzon(data, plan, out, figures)
    print_outcome(Outcome(files, Report(experiment.scorecard)), json)
