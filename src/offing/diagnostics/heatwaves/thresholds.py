"""What is usual on each day of the year, and what counts as extreme."""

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

PERCENTILE = 90
WINDOW = 5  # days to each side
SMOOTHING = 31  # days
USUAL_YEARS, LEAST_YEARS = 30, 10
LEAST_SAMPLES = 30  # in a day's window, over all the years

LEAP_DAY = 59  # counted from 0


class ShortRecord(InputError):
    """The record cannot say what is usual."""


def heatwave_thresholds(
    field: xr.DataArray, baseline: Baseline | None = None, *, cold: bool = False
) -> xr.Dataset:
    """`climatology` and `threshold` as `(dayofyear, lat, lon)`, on the days of a leap year.

    The `baseline` years are by default the record's first 30, or all of it.
    """
    return compute_thresholds(as_field(field), baseline, cold=cold)


def compute_thresholds(
    field: xr.DataArray, baseline: Baseline | None = None, *, cold: bool = False
) -> xr.Dataset:
    """As `heatwave_thresholds`, for a field that is already valid."""
    check_temperature(field)
    start, end = _period(field, baseline)
    base = field.sel(time=slice(start - WINDOW * DAY, end + WINDOW * DAY))
    sea, dates = sea_cells(field), dates_of(base)
    inside = np.flatnonzero(Period(start, end).holds(dates))
    percentile, bands = (
        100 - PERCENTILE if cold else PERCENTILE,
        row_bands(base.shape, 2 * cluster_threads()),
    )
    maps = for_workers(base.variable)
    curves, samples = np.empty((2, 366, *sea.shape), np.float32), window_days(dates, inside, WINDOW)
    found = run_jobs(
        lambda rows: partial(_curves, maps[:, rows], sea[rows], samples, percentile), bands
    )
    for rows, own in zip(bands, found, strict=True):
        curves[:, :, rows] = own
    if sparse := (np.isnan(curves[1]).any(axis=0) & sea).sum():
        notice(
            f"{sparse:,} cells have too few values in the baseline at some time of year. They have "
            "no threshold, and so no events, at that time."
        )
    dims, units = ("dayofyear", "lat", "lon"), {"units": field.attrs["units"]}
    climatology, threshold = curves
    return xr.Dataset(
        {
            "climatology": (dims, climatology, units),
            "threshold": (dims, threshold, units | {"long_name": f"{percentile}th percentile"}),
        },
        {"dayofyear": np.arange(1, 367), **grid_coords(field["lat"].values, field["lon"].values)},
        {"baseline": _name(*dates[inside[[0, -1]]]), "percentile": percentile},
    )


def check_temperature(field: xr.DataArray) -> None:
    if field.name != "sst" and field.name in QUANTITIES:
        raise InputError(
            f"Heatwaves need temperature, but the input holds {field.attrs['long_name']}."
        )


def checked_thresholds(given: Thresholds, field: xr.DataArray, cold: bool) -> xr.Dataset:
    """A user's thresholds in the form that `heatwave_thresholds` gives, on a field's grid."""
    names, dims = ["climatology", "threshold"], ("dayofyear", "lat", "lon")
    if isinstance(given, tuple | list) and np.shape(given) == (2,) and np.isfinite(given).all():
        curves = {
            n: (dims, np.full((366, *field.shape[1:]), v))
            for n, v in zip(names, given, strict=True)
        }
        given = xr.Dataset(curves, {"lat": field["lat"], "lon": field["lon"]})
    if not (
        isinstance(given, xr.Dataset)
        and all(name in given and set(given[name].dims) == set(dims) for name in names)
        and given.sizes["dayofyear"] == 366
        and same_grid(given, field)
    ):
        raise InputError(
            "Give thresholds as two numbers, the climatology and the threshold, or as "
            "heatwave_thresholds returns them for this grid."
        )
    above = np.nansum(given["threshold"] - given["climatology"]) >= 0
    attrs: dict[str, Any] = {
        "baseline": "given",
        "percentile": PERCENTILE if above else 100 - PERCENTILE,
    } | given.attrs
    if cold != (attrs["percentile"] < 50):
        raise InputError("A heatwave's threshold lies above the climatology, a cold spell's below.")
    return given[names].transpose(*dims).assign_attrs(attrs)


def day_of_year(dates: Dates) -> NDArray[np.intp]:
    """From 0, as in a leap year, so that a date has one number in every year."""
    years = dates.astype("M8[Y]")
    days = (dates - years) // DAY
    common = (years + 1).astype("M8[D]") - years == 365 * DAY
    return np.asarray(days + (common & (days >= LEAP_DAY)))


def window_days(dates: Dates, inside: NDArray[np.intp], window: int) -> NDArray[np.intp]:
    """For each day of the year, the positions around it in the years `inside`.

    Rows are filled up with `dates.size`.
    """
    years = (dates.astype("M8[Y]") - dates[0].astype("M8[Y]")).astype(int)
    centres = np.full((366, years[-1] + 1), -1 - window)
    centres[day_of_year(dates[inside]), years[inside]] = inside
    days = (centres[..., None] + np.arange(-window, window + 1)).reshape(366, -1)
    return np.where((days < 0) | (days >= dates.size), dates.size, days)


def daily_statistics(
    series: Values, samples: NDArray[np.intp], percentile: float, least: int
) -> NDArray[np.float64]:
    """The mean and a percentile of (cell, day) values, as (2, cell, day of the year)."""
    padded = np.pad(series, ((0, 0), (0, 1)), constant_values=np.inf)
    padded[np.isnan(padded)] = np.inf  # these sort last
    daily, rows = np.empty((2, len(series), 366)), np.arange(366)
    usual = np.count_nonzero(samples < series.shape[1], axis=1)
    for cell, values in enumerate(padded):
        pool = values.take(samples, mode="clip")
        pool.sort(axis=1)
        count = usual if values[:-1].max() < np.inf else np.isfinite(pool).sum(axis=1)
        rank = np.maximum(count - 1, 0) * percentile / 100
        pool[pool == np.inf] = 0
        low, high = pool[rows, np.floor(rank).astype(int)], pool[rows, np.ceil(rank).astype(int)]
        divisor = np.where(count >= least, count, np.nan)
        daily[:, cell] = pool.sum(axis=1) / divisor, low + (high - low) * (rank % 1) + 0 * divisor
    daily[..., LEAP_DAY] = daily[..., [LEAP_DAY - 1, LEAP_DAY + 1]].mean(axis=-1)
    return daily


def _curves(
    maps: xr.Variable, sea: np.ndarray, samples: NDArray[np.intp], percentile: int
) -> Values:
    """The climatology and the threshold, as (2, day of the year, lat, lon)."""
    values, (rows, columns) = maps.to_numpy(), np.nonzero(sea)
    curves = np.full((2, 366, *sea.shape), np.nan, np.float32)

    def fill(cells: slice) -> None:
        series = values[:, rows[cells], columns[cells]].T
        daily = daily_statistics(series, samples, percentile, LEAST_SAMPLES)
        curves[:, :, rows[cells], columns[cells]] = _smoothed(daily).swapaxes(1, 2)

    thread_map(fill, batches(rows.size, 32))
    return curves


def _smoothed(daily: NDArray[np.float64]) -> NDArray[np.float64]:
    known = np.isfinite(daily)
    sums, shares = uniform_filter1d([np.nan_to_num(daily), known], SMOOTHING, mode="wrap")
    return np.asarray(sums / np.where(known, shares, np.nan))


def _period(field: xr.DataArray, baseline: Baseline | None) -> tuple[np.datetime64, np.datetime64]:
    mapped = dates_of(field)[mapped_days(field)]
    if not mapped.size:
        raise InputError("The input holds no data: only land or missing values.")
    first, last = mapped[0], mapped[-1]
    if baseline is None:
        later = first.astype("M8[M]") + 12 * USUAL_YEARS + (first - first.astype("M8[M]"))
        start, end = first, min(last, later - DAY)
    else:
        start, end = _years(baseline)
        if first > start + 31 * DAY or last < end - 31 * DAY:
            raise ShortRecord(
                f"The record, {first} to {last}, is too short for the baseline "
                f"{_name(start, end)}. Choose years within it."
            )
    inside = mapped[Period(start, end).holds(mapped)]
    if (end - start) / DAY + 1 < 365 * LEAST_YEARS or inside.size < 300 * LEAST_YEARS:
        raise ShortRecord(
            f"Heatwaves need a baseline of {LEAST_YEARS} years or more, and "
            f"{_name(start, end)} is too short: it has {inside.size:,} days with data."
        )
    return start, end


def _years(baseline: Baseline) -> tuple[np.datetime64, np.datetime64]:
    years = re.fullmatch(r"\W*(\d{4})\W+(\d{4})\W*", " ".join(map(str, np.ravel(baseline))))
    if not years or years[1] > years[2]:
        raise InputError(f"The baseline is a first and last year, as 1983-2012, not {baseline!r}.")
    return np.datetime64(f"{years[1]}-01-01"), np.datetime64(f"{years[2]}-12-31")


def _name(start: np.datetime64, end: np.datetime64) -> str:
    whole = str(start).endswith("-01-01") and str(end).endswith("-12-31")
    return f"{str(start)[:4]}-{str(end)[:4]}" if whole else f"{start} to {end}"
