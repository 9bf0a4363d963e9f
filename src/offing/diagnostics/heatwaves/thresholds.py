"""The climatology and the heatwave threshold of each cell, for each day of the year."""

import re
from functools import partial
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray
from scipy.ndimage import uniform_filter1d

from offing.errors import InputError
from offing.executor.disk import for_workers, row_bands
from offing.executor.parallel import batches, cluster_threads, run_jobs, thread_map
from offing.io.dates import DAY, Dates, Period, dates_of, mapped_days
from offing.io.field import as_field, grid_coords, same_grid, sea_cells
from offing.io.quantities import QUANTITIES, Values
from offing.progress import notice

Baseline = tuple[int, int] | str  # years, as (1983, 2012) or "1983-2012"
Thresholds = xr.Dataset | tuple[float, float]

CURVES, CURVE_DIMS = ["climatology", "threshold"], ("dayofyear", "lat", "lon")
LEAP_DAY = 59  # counted from 0

# From Hobday and others (2016).
PERCENTILE = 90
HALF_WINDOW = 5  # days on each side of a day of the year
SMOOTHING_DAYS = 31
DEFAULT_YEARS = 30

# These are chosen by judgement.
MIN_YEARS, MIN_DAYS_PER_YEAR = 10, 300  # of a baseline; the days are those with data, on average
MAX_SHORTFALL = 31 * DAY  # by which the record may miss either end of a baseline that was asked for
MIN_SAMPLES = 30  # in the window of a day of the year, over all the years
BLOCK_CELLS = 32  # that one thread works on at a time


class ShortRecord(InputError):
    """The record is too short for a heatwave baseline."""


def heatwave_thresholds(
    field: xr.DataArray, baseline: Baseline | None = None, *, cold: bool = False
) -> xr.Dataset:
    """Compute each cell's climatology and marine heatwave threshold.

    They are the mean and the 90th percentile of the baseline's days within five days of each day
    of the year, smoothed over 31 days. `find_heatwaves` can apply them to another record.

    Parameters
    ----------
    field : xarray.DataArray
        Daily maps of temperature.
    baseline : (int, int) or str, optional
        The first and last year, as (1983, 2012) or "1983-2012". It needs ten years or more. By
        default it is the first 30 years of the record, or all of it.
    cold : bool
        Whether to give the threshold of cold spells, the 10th percentile, instead.

    Returns
    -------
    xarray.Dataset
        `climatology` and `threshold` as (dayofyear, lat, lon), on the 366 days of a leap year.

    Examples
    --------
    >>> import offing
    >>> field = offing.simulate_sea(shape=(4, 5)).sst
    >>> thresholds = offing.heatwave_thresholds(field, (2009, 2018))
    >>> thresholds["threshold"].shape, thresholds.attrs["baseline"]
    ((366, 4, 5), '2009-2018')
    """
    return compute_thresholds(as_field(field), baseline, cold=cold)


def compute_thresholds(
    field: xr.DataArray, baseline: Baseline | None = None, *, cold: bool = False
) -> xr.Dataset:
    """As `heatwave_thresholds`, for a field that is already valid."""
    check_temperature(field)
    start, end = baseline_period(field, baseline)
    base = field.sel(time=slice(start - HALF_WINDOW * DAY, end + HALF_WINDOW * DAY))
    maps, sea, dates = for_workers(base.variable), sea_cells(field), dates_of(base)
    inside = np.flatnonzero(Period(start, end).holds(dates))
    percentile = 100 - PERCENTILE if cold else PERCENTILE
    compute = partial(_compute_curves, window_days(dates, inside, HALF_WINDOW), percentile)
    bands = row_bands(base.shape, 2 * cluster_threads())
    results = run_jobs(lambda rows: partial(compute, maps[:, rows], sea[rows]), bands)
    climatology, threshold = curves = np.empty((2, 366, *sea.shape), np.float32)
    for rows, result in zip(bands, results, strict=True):
        curves[:, :, rows] = result
    if sparse := (np.isnan(threshold).any(axis=0) & sea).sum():
        notice(
            f"{sparse:,} cells have too few values in the baseline at some time of year. They have "
            "no threshold, and so no events, at that time."
        )
    units = {"units": field.attrs["units"]}
    variables = {
        "climatology": (CURVE_DIMS, climatology, units),
        "threshold": (CURVE_DIMS, threshold, units | {"long_name": f"{percentile}th percentile"}),
    }
    grid = grid_coords(field["lat"].to_numpy(), field["lon"].to_numpy())
    attrs = {"baseline": _describe_period(*dates[inside[[0, -1]]]), "percentile": percentile}
    return xr.Dataset(variables, {"dayofyear": np.arange(1, 367), **grid}, attrs)


def sign_of(thresholds: xr.Dataset) -> int:
    """1 for the thresholds of heatwaves, and -1 for those of cold spells."""
    return 1 if thresholds.attrs["percentile"] > 50 else -1


def check_temperature(field: xr.DataArray) -> None:
    """Refuse a field that is known to hold something other than temperature."""
    if field.name != "sst" and field.name in QUANTITIES:
        quantity = field.attrs["long_name"]
        raise InputError(f"Heatwaves need temperature, but the input holds {quantity}.")


def validate_thresholds(given: Thresholds, field: xr.DataArray, cold: bool) -> xr.Dataset:
    """A user's thresholds in the form that `heatwave_thresholds` gives, on a field's grid."""
    if isinstance(given, tuple | list) and np.shape(given) == (2,) and np.isfinite(given).all():
        curves = [(CURVE_DIMS, np.full((366, *field.shape[1:]), value)) for value in given]
        grid = {"lat": field["lat"], "lon": field["lon"]}
        given = xr.Dataset(dict(zip(CURVES, curves, strict=True)), grid)
    if not (
        isinstance(given, xr.Dataset)
        and all(name in given and set(given[name].dims) == set(CURVE_DIMS) for name in CURVES)
        and given.sizes["dayofyear"] == 366
        and same_grid(given, field)
    ):
        raise InputError(
            "Give thresholds as two numbers, the climatology and the threshold, or as "
            "heatwave_thresholds returns them for this grid."
        )
    is_above = np.nansum(given["threshold"] - given["climatology"]) >= 0
    percentile = given.attrs.get("percentile", PERCENTILE if is_above else 100 - PERCENTILE)
    if cold != (percentile < 50):
        raise InputError("A heatwave's threshold lies above the climatology, a cold spell's below.")
    attrs = {"baseline": "given", "percentile": percentile} | given.attrs
    return given[CURVES].transpose(*CURVE_DIMS).assign_attrs(attrs)


def day_of_year(dates: Dates) -> NDArray[np.intp]:
    """Counted from 0 as in a leap year, so that a date has the same number in every year."""
    years = dates.astype("M8[Y]")
    days = (dates - years) // DAY
    is_common_year = (years + np.timedelta64(1, "Y")).astype("M8[D]") - years == 365 * DAY
    return np.asarray(days + (is_common_year & (days >= LEAP_DAY)))


def window_days(dates: Dates, inside: NDArray[np.intp], half_window: int) -> NDArray[np.intp]:
    """For each day of the year, a row of the positions in `dates` that lie in its window.

    Windows are centred on the positions `inside`. Rows are padded with `dates.size`.
    """
    years = (dates.astype("M8[Y]") - dates[0].astype("M8[Y]")).astype(int)
    centres = np.full((366, years[-1] + 1), -1 - half_window)
    centres[day_of_year(dates[inside]), years[inside]] = inside
    days = (centres[..., None] + np.arange(-half_window, half_window + 1)).reshape(366, -1)
    return np.where((days < 0) | (days >= dates.size), dates.size, days)


def daily_statistics(
    series: Values, windows: NDArray[np.intp], percentile: float, min_samples: int
) -> NDArray[np.float64]:
    """The mean and a percentile of (cell, day) values, as (2, cell, day of the year).

    `windows` comes from `window_days`. `np.nanpercentile` takes about 40 times as long as this.
    """
    padded = np.pad(series, ((0, 0), (0, 1)), constant_values=np.inf)
    padded[np.isnan(padded)] = np.inf  # so that missing values sort last
    daily, rows = np.empty((2, len(series), 366)), np.arange(366)
    full_count = np.count_nonzero(windows < series.shape[1], axis=1)
    for cell, values in enumerate(padded):
        pool = values.take(windows, mode="clip")
        pool.sort(axis=1)
        count = full_count if values[:-1].max() < np.inf else np.isfinite(pool).sum(axis=1)
        pool[pool == np.inf] = 0
        rank = np.maximum(count - 1, 0) * percentile / 100
        low, high = pool[rows, np.floor(rank).astype(int)], pool[rows, np.ceil(rank).astype(int)]
        daily[:, cell] = pool.sum(axis=1) / np.maximum(count, 1), low + (high - low) * (rank % 1)
        daily[:, cell, count < min_samples] = np.nan
    daily[..., LEAP_DAY] = daily[..., [LEAP_DAY - 1, LEAP_DAY + 1]].mean(axis=-1)
    return daily


def _compute_curves(
    windows: NDArray[np.intp], percentile: int, maps: xr.Variable[Any, Any], sea: np.ndarray
) -> Values:
    """The smoothed climatology and threshold, as (2, day of the year, lat, lon)."""
    values, (rows, columns) = maps.to_numpy(), np.nonzero(sea)
    curves = np.full((2, 366, *sea.shape), np.nan, np.float32)

    def fill(cells: slice) -> None:
        series = values[:, rows[cells], columns[cells]].T
        daily = daily_statistics(series, windows, percentile, MIN_SAMPLES)
        known = np.isfinite(daily)
        sums, weights = uniform_filter1d([np.nan_to_num(daily), known], SMOOTHING_DAYS, mode="wrap")
        smoothed = sums / np.where(known, weights, np.nan)
        curves[:, :, rows[cells], columns[cells]] = smoothed.swapaxes(1, 2)

    thread_map(fill, batches(rows.size, BLOCK_CELLS))
    return curves


def baseline_period(
    field: xr.DataArray, baseline: Baseline | None
) -> tuple[np.datetime64, np.datetime64]:
    dates = dates_of(field)[mapped_days(field)]
    if not dates.size:
        raise InputError("The input holds no data: only land or missing values.")
    first, last = dates[0], dates[-1]
    if baseline is None:
        month = first.astype("M8[M]")
        later = month + np.timedelta64(DEFAULT_YEARS, "Y") + (first - month)
        start, end = first, min(last, later - DAY)
    else:
        start, end = _parse_baseline(baseline)
        if first > start + MAX_SHORTFALL or last < end - MAX_SHORTFALL:
            raise ShortRecord(
                f"The record, {first} to {last}, is too short for the baseline "
                f"{_describe_period(start, end)}. Choose years within it."
            )
    count = Period(start, end).holds(dates).sum()
    if (end - start) / DAY + 1 < 365 * MIN_YEARS or count < MIN_DAYS_PER_YEAR * MIN_YEARS:
        raise ShortRecord(
            f"Heatwaves need a baseline of {MIN_YEARS} years or more, and "
            f"{_describe_period(start, end)} is too short: it has {count:,} days with data."
        )
    return start, end


def _parse_baseline(baseline: Baseline) -> tuple[np.datetime64, np.datetime64]:
    years = re.fullmatch(r"\W*(\d{4})\W+(\d{4})\W*", " ".join(map(str, np.ravel(baseline))))
    if not years or years[1] > years[2]:
        raise InputError(f"The baseline is a first and last year, as 1983-2012, not {baseline!r}.")
    return np.datetime64(f"{years[1]}-01-01"), np.datetime64(f"{years[2]}-12-31")


def _describe_period(start: np.datetime64, end: np.datetime64) -> str:
    whole_years = str(start).endswith("-01-01") and str(end).endswith("-12-31")
    return f"{str(start)[:4]}-{str(end)[:4]}" if whole_years else f"{start} to {end}"
