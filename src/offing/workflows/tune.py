"""`offing tune`: a search under a time budget, with a journal that lets it resume."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from numbers import Integral
from pathlib import Path
from typing import Any

import msgspec
import pandas as pd
import xarray as xr

from offing.errors import InputError
from offing.executor.parallel import cluster_threads, run_jobs
from offing.io.dates import DateLike
from offing.io.files.finding import PathLike
from offing.io.weather.reader import WeatherLike
from offing.io.writing.folders import Output, check_folder, write_outputs
from offing.models.protocol import Model
from offing.models.registry import create_models
from offing.preprocessing.data import Data
from offing.progress import step, time_left
from offing.verification.plan import Plan
from offing.verification.tuning import Search, Settings, Trial, best_of

FILES = ("tuning.json", "trials.csv")


@dataclass
class Tuning:
    """A search so far: what `tuning.json` holds."""

    offing_output: str
    model: str
    settings: Settings  # the best found, with those that were held fixed: give them to `fit`
    finished: bool
    simulated: bool
    search: dict[str, Any]  # what was asked, and of which data; a resumed search must match
    trials: list[Trial]

    @property
    def table(self) -> pd.DataFrame:
        """A row for each trial."""
        rows = [{"stage": t.stage, "skill": t.skill, **t.settings} for t in self.trials]
        return pd.DataFrame(rows).assign(simulated=self.simulated).rename_axis("trial")


def tune(
    field: xr.DataArray,
    model: str | Model = "auto",
    days: int = 7,
    seed: int = 0,
    *,
    out: PathLike | None = None,
    minutes: float = 10,
    random_trials: int = 10,
    test_from: DateLike | None = None,
    weather: WeatherLike | None = None,
    **fixed: Any,
) -> Tuning:
    """Search a model's settings on validation days: at random, then on a grid around the best.

    The test days are never read, so a later backtest of the chosen settings is still fair.

    Parameters
    ----------
    field : xarray.DataArray
        Daily maps, from `open_field` or an array of your own.
    model : str or Model, default "auto"
        The name of a built-in model, or an object of your own that lists its `choices`.
    days : int, default 7
        How many days ahead to forecast. The search maximises the mean skill over those days.
    seed : int, default 0
        The seed of every random choice.
    out : str or pathlib.Path, optional
        A folder in which each trial is saved. The same call then resumes from the last trial.
    minutes : float, default 10
        No trial starts after this long.
    random_trials : int, default 10
        How many random trials come before the grid.
    test_from : str or date, optional
        The first test day. By default the last 15% of the days are left for testing.
    weather : path, xarray.Dataset or list of them, optional
        Past weather, and any archive of weather forecasts.
    **fixed
        Settings to hold fixed.

    Returns
    -------
    Tuning
        Its `settings` are the best found, to give to `fit`. Its `table` has a row for each trial,
        and `finished` says whether the search ended within the time.

    Examples
    --------
    >>> import offing
    >>> field = offing.simulate_sea(days=200, shape=(4, 5)).sst
    >>> tuning = offing.tune(field, "local", days=2, minutes=0)  # only the default settings
    >>> tuning.table["stage"].tolist()
    ['default']
    >>> model = offing.fit(field, "local", days=2, **tuning.settings)
    """
    plan = Plan(create_models([model], fixed), days, seed, test_from)
    data = Data.from_arrays(field).with_outside(days, weather, maps=plan.reads_weather_maps)
    return tune_plan(data, plan, list(fixed), out, minutes, random_trials)


def tune_plan(
    data: Data,
    plan: Plan,
    fixed_names: Sequence[str],
    out: PathLike | None,
    minutes: float,
    random_trials: int,
) -> Tuning:
    """The steps of `tune`."""
    started = time.monotonic()
    if not (minutes >= 0 and isinstance(random_trials, Integral) and random_trials >= 0):
        raise InputError("Give zero or more minutes, and a whole number of random trials.")
    if out is not None:
        check_folder(out, "tune", FILES)
    search = Search.of(data, plan, fixed_names)
    fixed = {name: search.model.settings[name] for name in fixed_names}
    asked = {
        "model": search.model.name,
        "days": int(plan.days),
        "seed": int(plan.seed),
        "random_trials": int(random_trials),
        "fixed_settings": fixed,
        "dates": [str(date) for date in search.backtest.data.record.dates[[0, -1]]],
        "data": search.backtest.data.fingerprint,
        "model_code_or_attributes": search.model.digest,
    }
    simulated = "simulated" in data.field.attrs
    tuning = Tuning("tuning", search.model.name, fixed, False, simulated, asked, [])
    if out is not None and (journal := Path(out, FILES[0]).expanduser()).exists():
        tuning = _resume(journal, asked, set(search.choices))

    resumed = len(tuning.trials)
    while pending := search.pending(tuning.trials, random_trials)[: max(cluster_threads(), 1)]:
        elapsed = time.monotonic() - started
        if tuning.trials and elapsed > 60 * minutes:
            return tuning
        if done := len(tuning.trials) - resumed:
            trials_left = search.count_left(tuning.trials, random_trials)
            time_left(min(elapsed / done * trials_left, 60 * minutes - elapsed + elapsed / done))
        stage, settings = pending[0]
        step(f"Trial {len(tuning.trials)}, {stage}: {as_options(settings) or 'nothing to set'}")
        tuning.trials += run_jobs(lambda trial: partial(search.run, *trial), pending)
        best = fixed | best_of(tuning.trials).settings
        tuning.settings = {name: value for name, value in best.items() if value is not None}
        _save(tuning, out)
    tuning.finished = True
    _save(tuning, out)
    return tuning


def as_options(settings: Settings) -> str:
    """Settings as the commands take them."""
    return " ".join(f"--set {k}={msgspec.json.encode(v).decode()}" for k, v in settings.items())


def _resume(journal: Path, asked: dict[str, Any], searched: set[str]) -> Tuning:
    try:
        tuning = msgspec.json.decode(journal.read_bytes(), type=Tuning)
    except msgspec.DecodeError:
        raise InputError(f"{journal} is damaged. Remove it to start again.") from None
    differing = [key.replace("_", " ") for key in asked if tuning.search.get(key) != asked[key]]
    if not differing and any(set(trial.settings) != searched for trial in tuning.trials):
        differing = ["the settings that it tries"]
    if differing:
        raise InputError(
            f"{journal} holds another search, which differs in {', '.join(differing)}. "
            "Repeat that one, or choose another --out."
        )
    return tuning


def _save(tuning: Tuning, out: PathLike | None) -> None:
    if out is not None:
        text = msgspec.json.format(msgspec.json.encode(tuning)).decode()
        table = tuning.table.reset_index()
        write_outputs("tune", Output(out, {"tuning.json": text, "trials.csv": table}))
