"""Each command's steps. What can be refused without reading the data is refused first."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import xarray as xr

from offing.errors import InputError
from offing.forecasting.products import Products
from offing.io.positions import parse_positions
from offing.io.simulated import TITLE, simulate_sea
from offing.io.writing.atomic import check_file
from offing.io.writing.folders import Output, check_folder, write_outputs
from offing.preprocessing.data import Data
from offing.progress import step
from offing.verification.kept_forecasts import forecasts_file
from offing.verification.plan import Plan
from offing.workflows.checked import load
from offing.workflows.figures import check_figure_folder
from offing.workflows.fitting import backtest_plan, fit_plan
from offing.workflows.inputs import Source
from offing.workflows.results import SCORE_FILES, Report, result_names
from offing.workflows.sites import with_sites


@dataclass(frozen=True)
class Delivery:
    """Where results go, and the sites that they are for."""

    out: Path
    figures: Path | None = None
    sites: Sequence[str] = ()
    check: Callable[[Report], object] | None = None  # may refuse a report before it is written
    alert: float | None = None  # as in `Report`
    temperature: xr.DataArray | None = None

    def __post_init__(self) -> None:
        parse_positions(self.sites)
        check_figure_folder(self.figures)

    def check_folder(self, command: str) -> None:
        """Refuse, before the data is read, a folder that cannot take the results of `command`."""
        check_folder(self.out, command, [*SCORE_FILES, *["sites.csv"] * bool(self.sites)])

    def write(self, command: str, report: Report, *further: Output) -> Outcome:
        """Write `report`, its figures and any `further` files, as the results of `command`."""
        if self.check is not None:
            self.check(report)
        report = replace(report, alert=self.alert, temperature=self.temperature)
        outputs = report.output(self.out), report.figure_output(self.figures), *further
        return Outcome(write_outputs(command, *outputs), report)


class Outcome(NamedTuple):
    files: list[Path]
    report: Report


def run_forecast(source: Source, plan: Plan, to: Delivery) -> Outcome:
    """The main job: backtest, fit again on all days, forecast, and report."""
    return to.write("forecast", _fit_and_report("forecast", source, plan, to))


def run_saved(
    source: Source, model_file: Path, days: int | None, products: Products, to: Delivery
) -> Outcome:
    """Forecast with a saved model, by default as far ahead as it goes."""
    to.check_folder("forecast")
    model = load(model_file)
    most = model.forecaster.leads
    if days is not None and not 1 <= days <= most:
        raise InputError(f"{model_file} forecasts 1 to {most} days ahead, not {days}.")
    data = source.read(model.days_read, model.forecaster)
    model = replace(model, backtest=model.backtest.with_depth(data.depth))
    check_folder(to.out, "forecast", result_names(str(data.field.name), (), False, True))
    step("Forecasting")
    return to.write("forecast", model.issue_report(data, products, days or most, to.sites))


def run_train(source: Source, plan: Plan, out: Path, sites: Sequence[str]) -> Outcome:
    """Backtest, fit again on all days, and save the model with its sites."""
    check_file(out, "model")
    parse_positions(sites)
    model = fit_plan(with_sites(source.read(), sites), plan)
    model.save(out)
    return Outcome([out], Report(model.backtest))


def run_backtest(
    source: Source, plan: Plan, to: Delivery, against: Sequence[str], *, hindsight: bool
) -> Outcome:
    """Score the plan's models, and the forecasts in the files `against`."""
    data = _read("backtest", source, plan, to).with_hindsight(hindsight)
    return to.write("backtest", Report(backtest_plan(data, plan, against)))


def run_demo(var: str, plan: Plan, out: Path) -> Outcome:
    """Run the main job on a simulated sea, and keep that sea as a file to try other commands on."""
    path, to = out / "simulated_sea.nc", Delivery(out)
    check_folder(out, "demo", [*SCORE_FILES, path.name])
    step("Simulating a sea")
    sea = simulate_sea(seed=plan.seed)
    report = _fit_and_report(
        "demo", Source(sea.field(var).assign_attrs(inputs=str(path))), plan, to
    )
    dataset = xr.Dataset({"sst": sea.sst, "sla": sea.sla}, attrs={"title": TITLE})
    return to.write("demo", report, Output(out, {path.name: dataset}))


def _read(command: str, source: Source, plan: Plan, to: Delivery) -> Data:
    """Read the data, and refuse a folder that cannot take the results before any fitting."""
    to.check_folder(command)
    data, with_forecast = source.read(), command != "backtest"
    names = result_names(str(data.field.name), plan.names, bool(source.storms), with_forecast)
    names += ["seed_scores.csv"] if plan.seeds > 1 else []
    names += map(forecasts_file, plan.names if plan.keep_forecasts else ())
    names += ["source_scores.csv"] if source.weather or source.guidance else []
    names += ["site_scores.csv"] if source.sensors else []
    names += plan.outlooks.files(with_forecast=with_forecast)
    check_folder(to.out, command, names)
    return with_sites(data, to.sites)


def _fit_and_report(command: str, source: Source, plan: Plan, to: Delivery) -> Report:
    data = _read(command, source, plan, to)
    model = fit_plan(data, plan)
    step("Forecasting")
    return model.issue_report(data, plan.products, plan.days, ())
