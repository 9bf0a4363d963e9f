"""Weekly means, and whether they lie below, near or above the normal for the time of year."""

import numpy as np
import xarray as xr

from offing.diagnostics.climatology import FixedClimatology
from offing.diagnostics.outlooks.places import Places
from offing.diagnostics.outlooks.request import WEEK
from offing.executor.disk import BLOCK_VALUES
from offing.executor.parallel import batches
from offing.forecasting.uncertainty.logistic import DEVIATION, HALF_WIDTH
from offing.io.dates import Dates, dates_of, month_of, with_neighbouring_months
from offing.io.quantities import Values

TERCILE = 0.4307  # of a normal distribution, in standard deviations from its mean
CATEGORIES = ("below_normal", "near_normal", "above_normal")

# These are judgements. A week's mean needs so many days. A normal range needs so many weeks, and
# that of the whole year counts as so many in each season.
LEAST_DAYS, LEAST_WEEKS, PRIOR_WEEKS = 4, 100, 20


def by_week(daily: np.ndarray, axis: int) -> np.ndarray:
    """Split an axis of days into whole weeks, and their days as the axis after it."""
    weeks, before = daily.shape[axis] // WEEK, daily.shape[:axis]
    whole = daily[*(slice(None) for _ in before), : weeks * WEEK]
    return whole.reshape(*before, weeks, WEEK, *daily.shape[axis + 1 :])


def weekly_means(daily: np.ndarray, axis: int) -> Values:
    """The mean of each week that has enough days, along an axis of days."""
    days = by_week(daily, axis)
    count = np.isfinite(days).sum(axis=axis + 1, dtype=np.float32)
    return np.asarray(np.nansum(days, axis=axis + 1) / np.where(count >= LEAST_DAYS, count, np.nan))


def interval_of_means(paths: Values) -> tuple[Values, Values, Values]:
    """The centre and the 90% bounds of (path, ...) means.

    A mean over cells or days has nearly their distribution. So its bounds are taken from the spread
    of its paths, which a hundred of them show more exactly than their tails.
    """
    centre, half_width = paths.mean(axis=0), HALF_WIDTH / DEVIATION * paths.std(axis=0)
    return centre, np.maximum(centre - half_width, paths.min(axis=0)), centre + half_width


def tercile_chances(anomalies: Values, deviation: Values) -> Values:
    """The shares of (path, ...) anomalies in each of the `CATEGORIES`, as (category, ...)."""
    below, above = (
        (sign * anomalies > TERCILE * deviation).mean(axis=0, dtype="f4") for sign in (-1, 1)
    )
    return np.asarray(np.stack([below, 1 - below - above, above]) + 0 * (deviation + anomalies[0]))


def usual_deviations(
    field: xr.DataArray, climatology: FixedClimatology, places: Places
) -> xr.Dataset:
    """The standard deviation of a field's weekly anomalies by month, `of_cells` and `of_places`."""
    grid, dates = climatology.grid, dates_of(field)
    sums = np.zeros((2, grid.size + len(places.names), 12))
    for days in batches(dates.size, WEEK * max(BLOCK_VALUES // (4 * WEEK * grid.sea.size), 1)):
        anomalies = (field.variable[days].to_numpy() - climatology.on(dates[days]))[:, grid.sea]
        weeks = weekly_means(np.hstack([anomalies, places.means(anomalies)]), 0).T
        in_month = np.eye(12)[middle_months(dates[days])]
        sums += [np.nan_to_num(weeks**2) @ in_month, np.isfinite(weeks) @ in_month]
    squares, count = sums.sum(axis=2, keepdims=True)
    all_year = squares / np.where(count >= LEAST_WEEKS, count, np.nan)
    squares, count = map(with_neighbouring_months, sums)
    deviations = np.sqrt((squares + PRIOR_WEEKS * all_year) / (count + PRIOR_WEEKS), dtype="f4").T
    variables = {
        "of_cells": (("month", "lat", "lon"), grid.to_maps(deviations[:, : grid.size])),
        "of_places": (("month", "place"), deviations[:, grid.size :]),
    }
    return xr.Dataset(variables, {"place": places.names, **grid.coords})


def middle_months(dates: Dates) -> np.ndarray:
    """The month, from 0, of each whole week along the last axis of some consecutive dates."""
    return month_of(by_week(dates, dates.ndim - 1)[..., WEEK // 2])
