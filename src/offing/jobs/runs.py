"""Each command's steps. What can be refused without reading the data is refused first."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import xarray as xr

from offing.errors import InputError
from offing.fields.depth import open_depth
from offing.fields.simulated import TITLE, simulate_sea
from offing.jobs.checked import CheckedModel, fit, load
from offing.jobs.outputs import check_targets, netcdf_writer, write_outputs
from offing.jobs.results import result_files, write_results
from offing.models.contract import Explaining
from offing.models.registry import create_models
from offing.models.training import check_request
from offing.progress import notice, step
from offing.verify.backtest import backtest
from offing.verify.scorecard import Scorecard


@dataclass(frozen=True)
class Source:
    """Where the data comes from. Nothing is read until it is asked for."""

    field: Callable[[], xr.DataArray]
    depth_file: Path | None = None

    def read(self) -> tuple[xr.DataArray, xr.DataArray | None]:
        field = self.field()
        return field, None if self.depth_file is None else open_depth(self.depth_file, field)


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

    def files(self, out: Path, *, with_forecast: bool) -> dict[Path, str]:
        models = create_models(self.models, self.settings)
        learned = [model.name for model in models if isinstance(model, Explaining)]
        return result_files(out, learned, with_forecast=with_forecast)

    def fit(self, field: xr.DataArray, depth: xr.DataArray | None) -> CheckedModel:
        (name,) = self.models
        model = fit(field, name, self.days, self.seed, test_from=self.test_from, **self.settings)
        return replace(model, backtest=_beside(model.backtest, depth))


@dataclass(frozen=True)
class Outcome:
    files: list[Path]
    scorecard: Scorecard
    forecast: xr.Dataset | None = None


def run_forecast(source: Source, plan: Plan, out: Path) -> Outcome:
    """The main job: backtest, refit on all days, forecast, report."""
    check_targets(plan.files(out, with_forecast=True))
    field, depth = source.read()
    return _issue(plan.fit(field, depth), field, plan.days, out)


def run_saved(source: Source, model_file: Path, days: int | None, out: Path) -> Outcome:
    """Forecast with a saved model, by default as far ahead as it goes."""
    model = load(model_file)
    check_targets(result_files(out, model.backtest.learned, with_forecast=True))
    most = model.forecaster.leads
    if days is not None and not 1 <= days <= most:
        raise InputError(f"{model_file} forecasts 1 to {most} days ahead, not {days}.")
    field, depth = source.read()
    return _issue(replace(model, backtest=_beside(model.backtest, depth)), field, days or most, out)


def run_train(source: Source, plan: Plan, out: Path) -> Outcome:
    check_targets({out: "model"})
    model = plan.fit(*source.read())
    model.save(out)
    return Outcome([out], model.backtest)


def run_backtest(source: Source, plan: Plan, out: Path) -> Outcome:
    check_targets(plan.files(out, with_forecast=False))
    field, depth = source.read()
    scorecard = backtest(field, plan.models, plan.days, plan.test_from, plan.seed, **plan.settings)
    scorecard = _beside(scorecard, depth)
    if (earlier := out / "forecast.nc").exists():
        notice(f"{earlier} is from an earlier run; the scores beside it are now this backtest's.")
    return Outcome(write_results(out, scorecard), scorecard)


def run_demo(var: str, plan: Plan, out: Path) -> Outcome:
    """Run the main job on a simulated sea, and keep that sea as a file to try other commands on."""
    path = out / "simulated_sea.nc"
    check_targets({path: "field"} | plan.files(out, with_forecast=True))
    step("Simulating a sea")
    sea = simulate_sea(seed=plan.seed)
    field = sea.field(var).assign_attrs(inputs=str(path))
    outcome = run_forecast(Source(lambda: field), plan, out)
    dataset = xr.Dataset({"sst": sea.sst, "sla": sea.sla}, attrs={"title": TITLE})
    write_outputs({path: "field"}, [netcdf_writer("field", dataset)])
    return replace(outcome, files=[*outcome.files, path])


def _beside(scorecard: Scorecard, depth: xr.DataArray | None) -> Scorecard:
    if depth is not None and not scorecard.learned:
        notice("--depth had no effect: it is drawn under the clusters of cens.")
    return scorecard.with_depth(depth)


def _issue(model: CheckedModel, field: xr.DataArray, days: int, out: Path) -> Outcome:
    step("Forecasting")
    forecast, scorecard = model.forecast(field).isel(lead=slice(days)), model.backtest.up_to(days)
    return Outcome(write_results(out, scorecard, forecast), scorecard, forecast)
