"""Whether forecasts are worse near storms than the same places and seasons usually are."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray
from scipy.special import stdtrit

from offing.io.dates import DAY, Dates
from offing.preprocessing.grid import Grid
from offing.preprocessing.record import Record
from offing.progress import notice
from offing.verification.observations import Observations
from offing.verification.significance import CONFIDENCE, ratio
from offing.verification.statistics import INDEX, Array, Sums

RADIUS = 250  # km
WAKE_DAYS = 3  # the day of a passage, and those after it, that count as near
LEAST_WIND = 17  # m/s: a tropical storm. A fix with no wind recorded counts too
LEAST_SPELLS = 3  # for an interval

EARTH_RADIUS = 6371  # km


def passages(
    storms: pd.DataFrame, grid: Grid, dates: Dates
) -> tuple[NDArray[np.bool_], pd.DataFrame]:
    """Which (cell, day) are near a storm, and the tracks of the storms that came near.

    The tracks' longitudes are counted as the grid's are, and `near` marks the fixes in reach.
    """
    rows, columns = np.nonzero(grid.sea)
    cells = _directions(grid.lat[rows], grid.lon[columns])
    stormy, tracks = np.zeros((rows.size, dates.size), bool), [storms[:0].assign(near=False)]
    timely = storms[storms.time.between(dates[0] - WAKE_DAYS * DAY, dates[-1] + DAY, "left")]
    if timely.empty:
        notice(f"The storm tracks have no fix on the test days, {dates[0]} to {dates[-1]}.")
    for _, track in timely.groupby("storm"):
        lon = np.unwrap(track.lon.to_numpy(), period=360)
        lon -= 360 * np.round(
            (lon[np.abs((lon - grid.lon.mean() + 180) % 360 - 180).argmin()] - grid.lon.mean())
            / 360
        )
        # Fixes are hours apart, and a fast storm would skip over cells.
        stamps = (track.time.to_numpy() - dates[0]) / DAY
        hours = np.union1d(np.arange(stamps[0], stamps[-1], 1 / 24), stamps)
        y, x, wind = (np.interp(hours, stamps, own) for own in (track.lat, lon, track.wind_m_s))
        reached = (cells @ _directions(y, x).T > np.cos(RADIUS / EARTH_RADIUS)) & ~(
            wind < LEAST_WIND
        )
        for hour in np.flatnonzero(reached.any(axis=0)):
            day = int(np.floor(hours[hour]))
            stormy[reached[:, hour], max(day, 0) : max(day + WAKE_DAYS, 0)] = True
        if reached.any():
            near = np.interp(stamps, hours, reached.any(axis=0)) > 0
            near[np.abs(stamps - hours[reached.any(axis=0).argmax()]).argmin()] = True
            tracks.append(track.assign(lon=lon, near=near))
    return stormy, pd.concat(tracks, ignore_index=True)


def storm_scores(
    sums: Mapping[str, Sums],
    answers: Observations[Record],
    tracks: pd.DataFrame,
    checked: NDArray[np.bool_],
) -> xr.Dataset:
    """Error near storms and elsewhere, as (model, lead), and their ratio with its interval.

    Storms keep to certain seasons and places, where errors may differ anyway. So the ratio's
    divisor is what those points would give at their cells' and months' error away from storms.
    """
    answers = answers.after(0)
    assert answers.stormy is not None
    record, issues = answers.record, answers.issues
    shape = (len(sums), checked.size)
    near, elsewhere = np.full((2, *shape), np.nan)
    found, expected = np.zeros((2, *shape, len(record)))  # by the day forecast
    for lead in np.flatnonzero(checked).tolist():
        valid, known = answers.at(issues, lead + 1)
        stormy, calm = known & answers.stormy[:, valid], known & ~answers.stormy[:, valid]
        month = np.eye(12)[record.dates[valid].astype("M8[M]").astype(int) % 12]  # (day, month)
        for model, own in enumerate(sums.values()):
            cell, date = (
                part[[INDEX["ee"], INDEX["stormy ee"]], lead] for part in (own.by_cell, own.by_date)
            )
            total, in_storms = date[:, : len(month)]
            usual = record.grid.area * (cell[0] - cell[1]) / np.maximum(calm.sum(axis=1), 1)
            season = ratio((total - in_storms) @ month, usual @ calm @ month)
            found[model, lead, valid] = in_storms
            expected[model, lead, valid] = usual @ stormy * (month @ np.nan_to_num(season, nan=1))
            near[model, lead] = ratio(in_storms.sum(), record.grid.area @ stormy.sum(axis=1))
            elsewhere[model, lead] = ratio(
                (total - in_storms).sum(), record.grid.area @ calm.sum(axis=1)
            )

    # Storms whose days touch make one spell, and spells are taken as independent.
    days = answers.stormy.any(axis=0) & expected.any(axis=(0, 1))
    spell = np.cumsum(days & ~np.roll(days, 1)) * days
    in_spell = spell[:, None] == np.unique(spell[days])
    found, expected = found @ in_spell, expected @ in_spell
    by_lead = _ratio_with_bounds(found, expected)
    scale = np.nan_to_num(ratio(np.ones(1), expected.sum(axis=-1, keepdims=True)))
    overall = _ratio_with_bounds((found * scale).sum(axis=1), (expected * scale).sum(axis=1))

    scores = {
        "rmse_near": np.sqrt(near),
        "rmse_elsewhere": np.sqrt(np.maximum(elsewhere, 0)),
        **by_lead,
    }
    return xr.Dataset(
        {name: (("model", "lead"), array) for name, array in scores.items()}
        | {f"overall_{name}": (("model",), array) for name, array in overall.items()}
        | {
            f"track_{name}": (
                ("fix",),
                np.array(column.to_list()) if name in ("storm", "name") else column.to_numpy(),
            )
            for name, column in tracks.items()
        },
        {"model": list(sums), "lead": np.arange(1, checked.size + 1, dtype=np.int32)},
        {"spells": in_spell.shape[1]},
    )


def _ratio_with_bounds(found: Array, expected: Array) -> dict[str, Array]:
    """The root of a ratio of sums over spells, with Student's interval around its log."""
    spells, squared = found.shape[-1], ratio(found.sum(axis=-1), expected.sum(axis=-1))
    residual = ratio(found, found.sum(axis=-1, keepdims=True)) - ratio(
        expected, expected.sum(axis=-1, keepdims=True)
    )
    reach = np.full_like(squared, np.nan)
    if spells >= LEAST_SPELLS:
        error = np.sqrt((residual**2).sum(axis=-1) * spells / (spells - 1)) / 2
        reach = stdtrit(spells - 1, (1 + CONFIDENCE) / 2) * error
    centre = np.sqrt(np.maximum(squared, 0))
    return {
        "ratio": centre,
        "ratio_low": centre * np.exp(-reach),
        "ratio_high": centre * np.exp(reach),
    }


def _directions(lat: Array, lon: Array) -> Array:
    """Unit vectors from the Earth's centre."""
    lat, lon = np.deg2rad(lat), np.deg2rad(lon)
    return np.stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)], axis=1)
