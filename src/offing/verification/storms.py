"""Whether forecasts are worse near storms than they usually are in the same places and seasons."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import stdtrit

from offing.forecasting.forecaster import lead_axis
from offing.io.dates import DAY, Dates
from offing.io.sphere import RADIUS_KM, to_points
from offing.preprocessing.anomalies import Mask
from offing.preprocessing.grid import Grid
from offing.progress import notice
from offing.verification.significance import CONFIDENCE, Array, ratio

if TYPE_CHECKING:
    from offing.verification.backtest import Backtest

# A cell is near a storm within so many km of its track, on so many days from its passage. Both are
# judgements of the size and the life of a storm's cold wake.
RADIUS, WAKE_DAYS = 250, 3

LEAST_WIND = 17  # m/s, which defines a tropical storm. A fix with no wind recorded counts too
LEAST_SPELLS = 3  # the fewest from which an interval is estimated


def passages(storms: pd.DataFrame, grid: Grid, dates: Dates) -> tuple[Mask, pd.DataFrame]:
    """Which (cell, day) are near a storm, and the tracks of the storms that came near.

    The tracks' longitudes are counted as the grid's are, and `near` marks the fixes within reach.
    """
    rows, columns = grid.positions
    cells, middle = to_points(grid.lat[rows], grid.lon[columns]) / RADIUS_KM, grid.lon.mean()
    near_storm, tracks = np.zeros((grid.size, dates.size), bool), [storms[:0].assign(near=False)]
    timely = storms[storms.time.between(dates[0] - WAKE_DAYS * DAY, dates[-1] + DAY, "left")]
    if timely.empty:
        notice(f"The storm tracks have no fix on the test days, {dates[0]} to {dates[-1]}.")
    for _, track in timely.groupby("storm"):
        lon = np.unwrap(track.lon.to_numpy(), period=360)
        nearest = lon[np.abs((lon - middle + 180) % 360 - 180).argmin()]
        lon -= 360 * np.round((nearest - middle) / 360)
        # Fixes are hours apart, and a fast storm would skip over cells, so use hourly steps.
        fixes = (track.time.to_numpy() - dates[0]) / DAY
        times = np.union1d(np.arange(fixes[0], fixes[-1], 1 / 24), fixes)
        *place, wind = (np.interp(times, fixes, x) for x in (track.lat, lon, track.wind_m_s))
        cosines = cells @ to_points(*place).T / RADIUS_KM
        reached = (cosines > np.cos(RADIUS / RADIUS_KM)) & ~(wind < LEAST_WIND)
        reaches = reached.any(axis=0)
        for hour in np.flatnonzero(reaches):
            day = int(np.floor(times[hour]))
            near_storm[reached[:, hour], max(day, 0) : max(day + WAKE_DAYS, 0)] = True
        if reaches.any():
            near = np.interp(fixes, times, reaches) > 0
            near[np.abs(fixes - times[reaches.argmax()]).argmin()] = True
            tracks.append(track.assign(lon=lon, near=near))
    return near_storm, pd.concat(tracks, ignore_index=True)


def storm_scores(backtest: "Backtest", labels: Sequence[str], checked: Mask) -> xr.Dataset | None:
    """The error near storms and elsewhere, as (model, lead), and their ratio with its interval.

    Storms keep to certain seasons and places, where errors may differ anyway. So the ratio's
    divisor is what those points would give at their cells' and months' error away from storms.
    """
    targets, sums = backtest.targets.with_lookback(0), backtest.sums_with_baselines(labels)
    if targets.near_storm is None or backtest.storm_tracks is None:
        return None
    dates, area, shape = targets.record.dates, targets.record.grid.area, (len(sums), checked.size)
    near, elsewhere = np.full((2, *shape), np.nan)
    found, expected = np.zeros((2, *shape, dates.size))  # squared errors, by the day forecast
    usable = targets.usable(targets.issues)
    for lead in np.flatnonzero(checked).tolist():
        later = slice(targets.issues[0] + lead + 1, targets.issues[-1] + lead + 2)
        is_known = targets.truth.observed[:, later]
        scored = is_known & usable[:, : is_known.shape[1]]
        stormy, calm = scored & targets.near_storm[:, later], scored & ~targets.near_storm[:, later]
        month = np.eye(12)[dates[later].astype("M8[M]").astype(int) % 12]  # (day, month)
        for model, totals in enumerate(sums.values()):
            cell, date = totals.by_cell, totals.by_date
            calm_by_cell = cell.squared_error[lead] - cell.squared_error_near_storms[lead]
            typical = area * calm_by_cell / np.maximum(calm.sum(axis=1), 1)
            in_storms = date.squared_error_near_storms[lead, : len(month)]
            in_calm = date.squared_error[lead, : len(month)] - in_storms
            season = np.nan_to_num(ratio(in_calm @ month, typical @ calm @ month), nan=1)
            found[model, lead, later] = in_storms
            expected[model, lead, later] = typical @ stormy * (month @ season)
            near[model, lead] = ratio(in_storms.sum(), area @ stormy.sum(axis=1))
            elsewhere[model, lead] = ratio(in_calm.sum(), area @ calm.sum(axis=1))

    # Storms whose days touch make one spell, and spells are taken as independent.
    days = targets.near_storm.any(axis=0) & expected.any(axis=(0, 1))
    spell = np.cumsum(days & ~np.roll(days, 1)) * days
    in_spell = spell[:, None] == np.unique(spell[days])
    found, expected = found @ in_spell, expected @ in_spell
    scale = np.nan_to_num(ratio(np.ones(1), expected.sum(axis=-1, keepdims=True)))
    overall = _ratio_with_bounds((found * scale).sum(axis=1), (expected * scale).sum(axis=1))
    by_lead = {"rmse_near": np.sqrt(near), "rmse_elsewhere": np.sqrt(np.maximum(elsewhere, 0))}
    by_lead |= _ratio_with_bounds(found, expected)

    scores = xr.Dataset(coords={"model": list(sums), "lead": lead_axis(checked.size)})
    scores.update({name: (("model", "lead"), array) for name, array in by_lead.items()})
    scores.update({f"overall_{name}": ("model", array) for name, array in overall.items()})
    for name, column in backtest.storm_tracks.items():
        is_text = name in ("storm", "name")
        scores[f"track_{name}"] = (
            "fix",
            np.array(column.to_list()) if is_text else column.to_numpy(),
        )
    return scores.assign_attrs(spells=in_spell.shape[1])


def _ratio_with_bounds(found: Array, expected: Array) -> dict[str, Array]:
    """The root of a ratio of sums over spells, with Student's interval around its logarithm."""
    spells, squared = found.shape[-1], ratio(found.sum(axis=-1), expected.sum(axis=-1))
    margin = np.full_like(squared, np.nan)
    if spells >= LEAST_SPELLS:
        shares = [ratio(sums, sums.sum(axis=-1, keepdims=True)) for sums in (found, expected)]
        variance = np.square(shares[0] - shares[1]).sum(axis=-1) * spells / (spells - 1)
        margin = stdtrit(spells - 1, (1 + CONFIDENCE) / 2) * np.sqrt(variance) / 2
    centre = np.sqrt(np.maximum(squared, 0))
    low, high = centre * np.exp(-margin), centre * np.exp(margin)
    return {"ratio": centre, "ratio_low": low, "ratio_high": high}
