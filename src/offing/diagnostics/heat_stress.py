"""Heat stress on corals, after NOAA Coral Reef Watch (Skirving and others, 2020)."""

from numbers import Real

import numpy as np
import xarray as xr

from offing.diagnostics.heatwaves.thresholds import MIN_YEARS, check_temperature
from offing.diagnostics.timeline import Maps, observed_part, only, timelines, validate_maps
from offing.errors import InputError
from offing.executor.disk import build_maps
from offing.io.dates import dates_of
from offing.io.field import DIMS, grid_coords, same_grid
from offing.io.grids.file_slice import provenance, with_cautions
from offing.io.quantities import Values

WINDOW_DAYS = 84
LEAST_HOTSPOT = 1  # °C: a smaller one adds no stress

# A level is a position in this list. From the third on, each needs a HotSpot of 1 °C or more, and
# starts at a number of degree heating weeks.
LEVELS = ("no stress", "watch", "warning", *(f"alert level {n}" for n in range(1, 6)))
ALERT_WEEKS = (4, 8, 12, 16, 20)
FIRST_ALERT = LEVELS.index("alert level 1")

# Each month's means over these years are fitted by a line, which is read at this year. It is the
# middle of 1985–1990 and 1993, the years of their first climatology.
FITTED_YEARS, CENTRE_YEAR = (1985, 2012), 1988.2857

# These are judgements. A line is followed back to the centre only from a record that has so many of
# those years. A month needs so many days for a mean, and a window this share of its days.
LEAST_FITTED_YEARS, LEAST_MONTH_DAYS, LEAST_KNOWN_SHARE = 20, 15, 0.75

MonthlyMaximum = float | xr.DataArray


def heat_stress(
    field: xr.DataArray, forecast: Maps | None = None, *, mmm: MonthlyMaximum | None = None
) -> xr.Dataset:
    """Compute the HotSpot, the degree heating weeks and the bleaching alert level of each day.

    Parameters
    ----------
    field : xarray.DataArray
        Daily maps of temperature.
    forecast : xarray.Dataset, optional
        A forecast that continues the field. Its mean understates the stress, so prefer the
        `heat-stress` outlook of `fit`, which counts over the ensemble.
    mmm : float or xarray.DataArray, optional
        The maximum monthly mean in °C: the climatological mean of the warmest month. By default it
        is found from the field, which then needs ten years or more.

    Returns
    -------
    xarray.Dataset
        `hotspot` in °C, `dhw` in °C-weeks and `alert_level` as (time, lat, lon), and `mmm` as (lat,
        lon). The levels are 0 for no stress, 1 for a watch, 2 for a warning, and 3 to 7 for alert
        levels 1 to 5. The first 83 days have no `dhw` and no level.

    Examples
    --------
    >>> import offing
    >>> field = offing.simulate_sea(days=200, shape=(4, 5)).sst
    >>> list(offing.heat_stress(field, mmm=22))
    ['hotspot', 'dhw', 'alert_level', 'mmm']
    """
    return stress_of(only(timelines(validate_maps(field), forecast)), mmm)


def stress_of(timeline: xr.DataArray, mmm: MonthlyMaximum | None) -> xr.Dataset:
    """As `heat_stress`, for a timeline."""
    warmest = maximum_monthly_mean(observed_part(timeline), mmm)

    def hotspots(days: slice) -> Values:
        return np.asarray(timeline.variable[days].to_numpy() - warmest.to_numpy())

    def weeks(days: slice) -> Values:
        first = max(days.start - WINDOW_DAYS + 1, 0)
        padding = ((WINDOW_DAYS - 1 - days.start + first, 0), (0, 0), (0, 0))
        found = degree_heating_weeks(
            np.pad(hotspots(slice(first, days.stop)), padding, constant_values=np.nan)
        )
        found[: padding[0][0]] = np.nan
        return found

    dhw = xr.Variable(DIMS, build_maps(weeks, timeline.shape), {"units": "degC week"})
    dhw.attrs["long_name"] = "degree heating weeks"
    levels = build_maps(lambda days: alert_levels(hotspots(days), dhw[days].to_numpy()), dhw.shape)
    flags = {"flag_values": np.arange(len(LEVELS), dtype=np.float32)}
    flags |= {"flag_meanings": " ".join(level.replace(" ", "_") for level in LEVELS)}  # type: ignore[dict-item]
    variables = {
        "hotspot": (DIMS, build_maps(hotspots, dhw.shape), {"units": "K", "long_name": "HotSpot"}),
        "dhw": dhw,
        "alert_level": (DIMS, levels, flags),
        "mmm": warmest.variable,
    }
    attrs = with_cautions(provenance(timeline), warmest.attrs["caution"])
    return xr.Dataset(variables, timeline.coords, attrs | {"Conventions": "CF-1.8"})


def degree_heating_weeks(hotspots: Values) -> Values:
    """From (day, ...) HotSpots, the stress on each day that has a whole window before it.

    A missing day counts as the mean of the others in its window.
    """

    def window_sums(values: np.ndarray) -> np.ndarray:
        totals = np.cumsum(values, axis=0, dtype=float)
        totals[WINDOW_DAYS:] -= totals[:-WINDOW_DAYS].copy()
        return totals[WINDOW_DAYS - 1 :]

    share = window_sums(np.isfinite(hotspots)) / WINDOW_DAYS
    total = window_sums(stress_added(hotspots))
    return np.asarray(total / np.where(share >= LEAST_KNOWN_SHARE, share, np.nan), np.float32)


def stress_added(hotspots: Values) -> Values:
    """What each day adds to the degree heating weeks."""
    return np.where(hotspots >= LEAST_HOTSPOT - 1e-5, hotspots / np.float32(7), np.float32(0))


def alert_levels(hotspots: Values, dhw: Values) -> Values:
    """Positions in `LEVELS`, or NaN where either argument is missing."""
    stressed = FIRST_ALERT - 1 + np.searchsorted(ALERT_WEEKS, dhw + 1e-4)
    levels = np.where(stress_added(hotspots) > 0, stressed, hotspots > 0)
    return np.where(np.isnan(hotspots + dhw), np.nan, levels).astype(np.float32)


def maximum_monthly_mean(field: xr.DataArray, given: MonthlyMaximum | None) -> xr.DataArray:
    """The one that is `given`, as a map, or else the field's own. It may have a `caution`."""
    check_temperature(field)
    coords = grid_coords(field["lat"].to_numpy(), field["lon"].to_numpy())
    if given is None:
        values, caution = _from_record(field)
    elif isinstance(given, Real):
        values, caution = np.full(field.shape[1:], given), ""
    elif (
        isinstance(given, xr.DataArray)
        and set(given.dims) == set(coords)
        and same_grid(given, field)
    ):
        values, caution = given.transpose(*coords).to_numpy(), ""
    else:
        raise InputError("Give the maximum monthly mean as a number, or a map on the field's grid.")
    if not -3 < np.fmax.reduce(values, axis=None) < 45:
        raise InputError("Give the maximum monthly mean in °C, such as 28.5.")
    attrs = {"long_name": "maximum monthly mean", "units": "degC", "caution": caution}
    return xr.DataArray(values.astype(np.float32), coords, tuple(coords), "mmm", attrs)


def _from_record(field: xr.DataArray) -> tuple[np.ndarray, str]:
    months = dates_of(field).astype("M8[M]")
    distinct, starts = np.unique(months, return_index=True)
    year, month = np.divmod(distinct.astype(int), 12)
    year, stops = year + 1970, np.append(starts[1:], months.size)
    used = (FITTED_YEARS[0] <= year) & (year <= FITTED_YEARS[1])
    if not (is_centred := used.sum() >= 12 * LEAST_FITTED_YEARS):
        used = np.arange(year.size) < 12 * LEAST_FITTED_YEARS
    sums = np.zeros((5, 12, *field.shape[1:]), np.float32 if field[0].size > 1e6 else float)
    for at in np.flatnonzero(used):
        maps, x = field.variable[starts[at] : stops[at]].to_numpy(), year[at] - CENTRE_YEAR
        count = np.isfinite(maps).sum(axis=0)
        known = count >= LEAST_MONTH_DAYS
        y = known * np.nansum(maps, axis=0) / np.maximum(count, 1)
        sums[:, month[at]] += [known, known * x, known * x * x, y, x * y]
    count, x, xx, y, xy = sums
    if count.max(axis=(1, 2)).min() < MIN_YEARS - 1:
        raise InputError(
            f"Heat stress needs the warmest month's usual mean, from {MIN_YEARS} years or more. "
            "Give a longer record, or that mean with --mmm."
        )
    count = np.where(count >= MIN_YEARS / 2, count, np.nan)
    slope = (xy - x * y / count) / (xx - x * x / count) if is_centred else 0
    caution = (
        f"The warmest month's mean is that of {year[used][0]}–{year[used][-1]}. Coral Reef Watch's "
        "is centred on 1988, so where the sea has warmed since, it reports more heat stress."
    )
    return np.max((y - slope * x) / count, axis=0), "" if is_centred else caution
