"""The commands."""

from dataclasses import astuple, replace
from pathlib import Path
from typing import Annotated

import typer

import offing
from offing.cli import data, experiments, features, service
from offing.cli import options as o
from offing.cli.command import command
from offing.cli.printing import print_findings, print_outcome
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


@command(app, titled=True)
def forecast(
    inputs: o.Inputs,
    *,
    out: o.Folder = Path("run"),
    figures: o.Figures = None,
    site: o.Sites = None,
    days: o.Days = None,
    model: o.Model = None,
    baseline: o.Baseline = None,
    load: Annotated[Path | None, o.option("FILE", "Use a saved model, and fit none.")] = None,
    quantiles: o.Quantiles = None,
    alert: Annotated[
        float | None, o.option("P", "Exit with 3 if a site's probability reaches this.")
    ] = None,
    max_age: o.MaxAge = None,
    paths: o.Paths = 0,
    period: Annotated[
        str | None, o.option("DATE,DATE", "The days that any-day chances cover.")
    ] = None,
    temperature: o.Temperature = None,
    asking: o.Asking,
    outside: o.Outside,
    reading: o.Reading,
    fitting: o.Fitting,
    checking: o.Checking,
    cluster: o.Cluster = None,
    json: o.Json = False,
) -> None:
    """Fit, backtest, forecast and report: the main job."""
    from offing.workflows.runs import Delivery, run_forecast, run_saved
    from offing.workflows.watch import NO_SITE, Watch

    with reporting(cluster):
        source = reading.source(inputs, checking, outside=outside)
        products = asking.products(quantiles, paths, period)
        watch = Watch(alert, max_age)
        to = Delivery(out, figures, site or (), watch.check, alert, source.beside(temperature))
        if alert and not (site or load or outside.sensor):
            raise InputError(NO_SITE)
        of_fitting = model, baseline, *astuple(fitting), *astuple(checking)
        of_outlooks = asking.cold or asking.area or asking.outlook or asking.mmm is not None
        if load is None:
            plan = asking.added_to(fitting.plan([model], days, baseline=baseline), products)
            outcome = run_forecast(source, plan, to)
        elif any(option not in (None, []) for option in of_fitting):
            raise InputError(
                "--load fits and tests nothing: leave out --model, --set, --test-from, --seed, "
                "--effort, --baseline, --truth and --storms."
            )
        elif of_outlooks:
            raise InputError(
                "A saved model gives the outlooks that it was trained with. Give --area, "
                "--outlook, --cold and --mmm to offing train."
            )
        else:
            outcome = run_saved(source, load, days, products, to)
        alerts = watch.alerts(outcome.report)
    print_outcome(outcome, json, alerts)
    raise typer.Exit(watch.status(outcome.report, alerts))


@command(app)
def train(
    inputs: o.Inputs,
    *,
    out: Annotated[Path, o.option("FILE", "The model file.")] = Path("sea.model.nc"),
    site: o.Sites = None,
    days: o.Days = None,
    model: o.Model = None,
    baseline: o.Baseline = None,
    asking: o.Asking,
    outside: o.Outside,
    reading: o.Reading,
    fitting: o.Fitting,
    checking: o.Checking,
    cluster: o.Cluster = None,
    json: o.Json = False,
) -> None:
    """Fit and backtest a model, and save it for forecast --load."""
    from offing.workflows.runs import run_train

    with reporting(cluster):
        plan = asking.added_to(fitting.plan([model], days, baseline=baseline))
        outcome = run_train(
            reading.source(inputs, checking, outside=outside), plan, out, site or ()
        )
    print_outcome(outcome, json)


@command(app, titled=True)
def backtest(
    inputs: o.Inputs,
    *,
    out: o.Folder = Path("backtest"),
    figures: o.Figures = None,
    site: o.Sites = None,
    days: o.Days = None,
    models: o.Models = "auto",
    baseline: o.Baseline = None,
    against: Annotated[
        list[str] | None, o.option("FILE...", "Forecasts made elsewhere, to score too.")
    ] = None,
    seeds: Annotated[int, o.option("N", "Fit each model N times, to show the spread.")] = 1,
    keep_forecasts: Annotated[
        bool, typer.Option("--keep-forecasts", help="Write each model's forecasts.")
    ] = False,
    hindsight: Annotated[
        bool, typer.Option("--hindsight", help="Know the weather ahead: an upper bound.")
    ] = False,
    asking: o.Asking,
    outside: o.Outside,
    reading: o.Reading,
    fitting: o.Fitting,
    checking: o.Checking,
    cluster: o.Cluster = None,
    json: o.Json = False,
) -> None:
    """Score models against the free baselines on unseen days."""
    from offing.workflows.runs import Delivery, run_backtest

    with reporting(cluster):
        plan = asking.added_to(fitting.plan(models.split(","), days, baseline=baseline))
        plan = replace(plan, seeds=seeds, keep_forecasts=keep_forecasts)
        source, to = (
            reading.source(inputs, checking, outside=outside),
            Delivery(out, figures, site or ()),
        )
        outcome = run_backtest(source, plan, to, against or (), hindsight=hindsight)
    print_outcome(outcome, json)


@command(app, titled=True)
def eof(
    inputs: o.Inputs,
    *,
    out: o.Folder = Path("modes"),
    figures: o.Figures = None,
    modes: Annotated[int, o.option("N", "How many to find.")] = 35,
    weighted: Annotated[bool, typer.Option("--weighted/--unweighted", help="By area.")] = True,
    anomalies: Annotated[
        bool, typer.Option("--anomalies", help="Remove trend and seasons.")
    ] = False,
    reading: o.Reading,
    cluster: o.Cluster = None,
    json: o.Json = False,
) -> None:
    """Find a field's leading modes (EOFs)."""
    from offing.report.modes import describe_modes
    from offing.workflows.modes import run_eof

    with reporting(cluster):
        eofs, files = run_eof(reading.source(inputs), modes, weighted, anomalies, out, figures)
    print_findings(
        eofs.attrs, [describe_modes(eofs)], files, json, share=eofs["share"].values.tolist()
    )


@command(app)
def demo(
    out: o.Folder = Path("demo"),
    var: Annotated[str, o.option("NAME", "sst, or sla for sea level.")] = "sst",
    days: o.Days = None,
    seed: o.Seed = None,
    json: o.Json = False,
) -> None:
    """Run the main job on a simulated sea, with no download."""
    from offing.workflows.runs import run_demo

    with reporting():
        outcome = run_demo(var, o.Fitting(seed=seed).plan([None], days), out)
    print_outcome(outcome, json)


app.add_typer(service.app)
app.add_typer(data.app)
app.add_typer(features.app)
app.add_typer(experiments.app)
