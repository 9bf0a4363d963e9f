"""Each command's steps. What can be refused without reading the data is refused first."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import xarray as xr

from offing.errors import InputError
from offing.forecasting.distribution import Extras
from offing.forecasting.training import check_request
from offing.io.field import sea_cells
from offing.io.simulated import TITLE, simulate_sea
from offing.io.writing.atomic import check_file
from offing.io.writing.folders import Output, check_folder, write_outputs
from offing.models.base.tiled import Explaining
from offing.models.registry import create_models
from offing.progress import step
from offing.report.sites import locate, parse_sites
from offing.verification.backtest import backtest
from offing.verification.scorecard import Scorecard
from offing.workflows.checked import CheckedModel, fit, load
from offing.workflows.figures import check_figure_folder
from offing.workflows.inputs import Data, Source
from offing.workflows.results import SCORE_FILES, Report, result_names


@dataclass(frozen=True)
class Plan:
    """What to fit and how to test it. Making one checks it."""

    models: Sequence[str] = ("auto",)
    days: int = 7
    seed: int = 0
    test_from: str | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    baseline: str | None = None  # of heatwaves
    extras: Extras = field(default_factory=Extras)
    hindsight: bool = False  # for a backtest alone, as is the next
    against: Sequence[str] = ()

    def __post_init__(self) -> None:
        check_request(self.days, self.seed)
        create_models(self.models, self.settings)

    def read_for(self, out: Path, command: str, source: Source) -> Data:
        """Read `source`, and refuse the folder `out` if it cannot take the results of `command`."""
        data, models = source.read(), create_models(self.models, self.settings)
        learned = [model.name for model in models if isinstance(model, Explaining)]
        storms, with_forecast = bool(source.storms), command != "backtest"
        names = result_names(str(data.field.name), learned, storms, with_forecast)
        check_folder(out, command, names)
        return data

    def fit(self, data: Data) -> CheckedModel:
        (name,) = self.models
        model = fit(data.field, name, self.days, baseline=self.baseline, **self._keywords(data))
        return replace(model, backtest=model.backtest.with_depth(data.depth))

    def backtest(self, data: Data) -> Scorecard:
        return backtest(
            data.field,
            self.models,
            self.days,
            baseline=self.baseline,
            hindsight=self.hindsight,
            against=self.against,
            **self._keywords(data),
        ).with_depth(data.depth)

    def _keywords(self, data: Data) -> dict[str, Any]:
        testing = {"test_from": self.test_from, "truth": data.truth, "storms": data.storms}
        return {
            "seed": self.seed,
            "weather": data.weather,
            "above": self.extras.above,
            **testing,
            **self.settings,
        }


@dataclass(frozen=True)
class Delivery:
    """Where results go, and the sites that they are for."""

    out: Path
    figures: Path | None = None
    sites: Sequence[str] = ()
    check: Callable[[Report], object] | None = None  # may refuse a report before it is written

    def __post_init__(self) -> None:
        parse_sites(self.sites)
        check_figure_folder(self.figures)

    def check_folder(self, command: str) -> None:
        """Refuse, before the data is read, a folder that cannot take the results of `command`."""
        check_folder(self.out, command, [*SCORE_FILES, *["sites.csv"] * bool(self.sites)])

    def write(self, command: str, report: Report, *further: Output) -> "Outcome":
        """Write `report`, its figures and any `further` files, as the results of `command`."""
        if self.check is not None:
            self.check(report)
        outputs = report.output(self.out), report.figure_output(self.figures), *further
        return Outcome(write_outputs(command, *outputs), report)


class Outcome(NamedTuple):
    files: list[Path]
    report: Report


def run_forecast(source: Source, plan: Plan, to: Delivery) -> Outcome:
    """The main job: backtest, refit on all days, forecast, report."""
    return to.write("forecast", _fit_and_issue("forecast", source, plan, to))


def run_saved(
    source: Source, model_file: Path, days: int | None, extras: Extras, to: Delivery
) -> Outcome:
    """Forecast with a saved model, by default as far ahead as it goes."""
    to.check_folder("forecast")
    model = load(model_file)
    most = model.forecaster.leads
    if days is not None and not 1 <= days <= most:
        raise InputError(f"{model_file} forecasts 1 to {most} days ahead, not {days}.")
    data = source.read(last=model.days_read)
    model = replace(model, backtest=model.backtest.with_depth(data.depth))
    check_folder(to.out, "forecast", result_names(str(data.field.name), (), False, True))
    return to.write("forecast", _issue(model, data, days or most, extras, to))


def run_train(source: Source, plan: Plan, out: Path) -> Outcome:
    check_file(out, "model")
    model = plan.fit(source.read())
    model.save(out)
    return Outcome([out], Report(model.backtest))


def run_backtest(source: Source, plan: Plan, to: Delivery) -> Outcome:
    to.check_folder("backtest")
    return to.write("backtest", Report(plan.backtest(plan.read_for(to.out, "backtest", source))))


def run_demo(var: str, plan: Plan, out: Path) -> Outcome:
    """Run the main job on a simulated sea, and keep that sea as a file to try other commands on."""
    path, to = out / "simulated_sea.nc", Delivery(out)
    check_folder(out, "demo", [*SCORE_FILES, path.name])
    step("Simulating a sea")
    sea = simulate_sea(seed=plan.seed)
    field = sea.field(var).assign_attrs(inputs=str(path))
    report = _fit_and_issue("demo", Source(field), plan, to)
    dataset = xr.Dataset({"sst": sea.sst, "sla": sea.sla}, attrs={"title": TITLE})
    return to.write("demo", report, Output(out, {path.name: dataset}))


def _fit_and_issue(command: str, source: Source, plan: Plan, to: Delivery) -> Report:
    to.check_folder(command)
    data = plan.read_for(to.out, command, source)
    if to.sites:
        locate(to.sites, data.field["lat"].values, data.field["lon"].values, sea_cells(data.field))
    return _issue(plan.fit(data), data, plan.days, plan.extras, to)


def _issue(model: CheckedModel, data: Data, days: int, extras: Extras, to: Delivery) -> Report:
    step("Forecasting")
    whole = model.forecast(data.field, weather=data.weather, **asdict(extras))
    return model.report(data.field, whole.isel(lead=slice(days)), to.sites)
