"""Each command's steps. What can be refused without reading the data is refused first."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import xarray as xr

from offing.errors import InputError
from offing.fields.reader import open_field
from offing.fields.simulated import TITLE, simulate_sea
from offing.jobs.checked import CheckedModel, fit, load
from offing.jobs.outputs import check_targets, netcdf_writer, write_outputs
from offing.jobs.results import result_files, write_results
from offing.models.registry import create_models
from offing.models.training import check_request
from offing.progress import notice, step
from offing.verify.backtest import backtest
from offing.verify.scorecard import Scorecard

Source = Callable[[], xr.DataArray]  # reads the field when called


@dataclass(frozen=True)
class Plan:
    """What to fit and how to test it. Making one checks it."""

    models: Sequence[str] = ("auto",)
    days: int = 7
    seed: int = 0
    test_from: str | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        check_request(self.days, self.seed)
        create_models(self.models, self.settings)

    def fit(self, field: xr.DataArray) -> CheckedModel:
        (model,) = self.models
        return fit(field, model, self.days, self.seed, test_from=self.test_from, **self.settings)


@dataclass(frozen=True)
class Outcome:
    files: list[Path]
    scorecard: Scorecard
    forecast: xr.Dataset | None = None


def run_forecast(read: Source, plan: Plan, out: Path) -> Outcome:
    """The main job: backtest, refit on all days, forecast, report."""
    check_targets(result_files(out, with_forecast=True))
    field = read()
    return _issue(plan.fit(field), field, plan.days, out)


def run_saved(read: Source, model_file: Path, days: int | None, out: Path) -> Outcome:
    """Forecast with a saved model, by default as far ahead as it goes."""
    check_targets(result_files(out, with_forecast=True))
    model = load(model_file)
    most = model.forecaster.leads
    if days is not None and not 1 <= days <= most:
        raise InputError(f"{model_file} forecasts 1 to {most} days ahead, not {days}.")
    return _issue(model, read(), days or most, out)


def run_train(read: Source, plan: Plan, out: Path) -> Outcome:
    check_targets({out: "model"})
    model = plan.fit(read())
    model.save(out)
    return Outcome([out], model.backtest)


def run_backtest(read: Source, plan: Plan, out: Path) -> Outcome:
    check_targets(result_files(out, with_forecast=False))
    scorecard = backtest(read(), plan.models, plan.days, plan.test_from, plan.seed, **plan.settings)
    if (earlier := out / "forecast.nc").exists():
        notice(f"{earlier} is from an earlier run; the scores beside it are now this backtest's.")
    return Outcome(write_results(out, scorecard), scorecard)


def run_demo(var: str, plan: Plan, out: Path) -> Outcome:
    """Run the main job on a simulated sea, and keep that sea as a file to try other commands on."""
    if var not in ("sst", "sla"):
        raise InputError(f"The simulated sea has sst and sla, not {var!r}.")
    path = out / "simulated_sea.nc"
    check_targets({path: "field"} | result_files(out, with_forecast=True))
    step("Simulating a sea")
    sea = simulate_sea(seed=plan.seed)
    dataset = xr.Dataset({"sst": sea.sst, "sla": sea.sla}, attrs={"title": TITLE})
    write_outputs({path: "field"}, [netcdf_writer("field", dataset)])
    outcome = run_forecast(lambda: open_field(path, var), plan, out)
    return replace(outcome, files=[*outcome.files, path])


def _issue(model: CheckedModel, field: xr.DataArray, days: int, out: Path) -> Outcome:
    step("Forecasting")
    forecast, scorecard = model.forecast(field).isel(lead=slice(days)), model.backtest.up_to(days)
    return Outcome(write_results(out, scorecard, forecast), scorecard, forecast)
