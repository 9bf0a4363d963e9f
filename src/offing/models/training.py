"""Fit models to a field's days: the one place that cuts a `Task` and calibrates intervals."""

from collections.abc import Sequence
from numbers import Integral

import xarray as xr

from offing.errors import InputError
from offing.fields.dates import dates_of, mapped_days
from offing.models.anomalies import Anomalies, Grid
from offing.models.contract import Model, Task
from offing.models.forecaster import Forecaster
from offing.models.intervals import calibrate
from offing.progress import step

MAX_LEADS = 30
MIN_TRAINING_DAYS = 35  # with data; 85% of two months, with a third of them missing

VALIDATION_SHARE = 0.15
MIN_VALIDATION_DAYS = 20  # but never over a third of the days


def check_request(days: int, seed: int) -> None:
    if not isinstance(days, Integral) or not 1 <= days <= MAX_LEADS:
        raise InputError(f"Days ahead must be a whole number from 1 to {MAX_LEADS}, not {days!r}.")
    if not isinstance(seed, Integral) or not 0 <= seed < 2**31:
        raise InputError(f"The seed must be a whole number from 0 to {2**31 - 1}, not {seed!r}.")


def train(field: xr.DataArray, models: Sequence[Model], leads: int, seed: int) -> list[Forecaster]:
    """Fit each model to all of a field's days."""
    mapped = mapped_days(field)
    dates = dates_of(field)
    if mapped.size < MIN_TRAINING_DAYS:
        raise InputError(
            f"Too few days to learn from: {mapped.size} with data in {dates[0]} to {dates[-1]}, "
            f"and {MIN_TRAINING_DAYS} are needed besides the test days. Give two months or more."
        )
    held = max(round(VALIDATION_SHARE * mapped.size), min(MIN_VALIDATION_DAYS, mapped.size // 3))
    grid = Grid.of(field)
    task = Task(
        Anomalies.of(field[: mapped[-1] + 1], grid), int(mapped[-held]), int(leads), int(seed)
    )
    forecasters = []
    for number, model in enumerate(models):
        step(f"Fitting on {dates[0]} to {dates[-1]}", number / len(models))
        final, trial = model.fit(task)
        forecasters.append(
            Forecaster(
                model=model,
                weights=final,
                half_width=calibrate(model, trial, task),
                grid=grid,
                normal=task.training.normal,
                variable=str(field.name),
                attrs=dict(field.attrs),
                seed=task.seed,
            )
        )
    return forecasters
