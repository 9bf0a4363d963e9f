"""The tracks of drifters in observed and forecast sea level, with cones from the ensemble."""

from collections.abc import Iterable
from numbers import Integral

import numpy as np
import pandas as pd
import xarray as xr

from offing.diagnostics.currents import TOTAL, kind_of_flow, velocities
from offing.diagnostics.drift.advection import LEFT, STATES, STRANDED, Tracks, advect
from offing.diagnostics.ellipses import Ellipses
from offing.diagnostics.timeline import Maps, day_labels, only, sea_levels, validate_maps
from offing.errors import InputError
from offing.executor.disk import BLOCK_VALUES
from offing.executor.parallel import batches
from offing.forecasting.ensemble import Ensemble, has_ensemble
from offing.forecasting.uncertainty.pattern import cell_km
from offing.io.dates import DateLike, dates_of, mapped_days, parse_date
from offing.io.grids.file_slice import provenance, with_cautions
from offing.io.positions import PositionsLike, parse_positions
from offing.io.quantities import Values
from offing.io.regions import describe_grid, edges
from offing.io.sphere import EQUATORIAL, Array
from offing.progress import advance, step

CAUTION = (
    "The drifters follow the geostrophic current alone. Wind, waves and tides are left out, and "
    "can carry a floating object much further. Do not use this for search and rescue."
)
NO_MEAN_FLOW = (
    "A sea level anomaly holds no mean flow, so drifters would not follow the real current. Give "
    "the mean dynamic topography with --mdt, or use absolute sea level (adt)."
)

# Both are judgements, far above what a study releases.
MOST_DRIFTERS, MOST_ROWS = 1_000_000, 50_000_000
CONE_VALUES = 20_000_000  # positions of the ensemble's drifters that are held at once

CONE = "cone"  # starts the names of its columns
UNRESOLVED_CELLS = 0.001  # the least uncertainty of a drifter's position. A judgement


def drift(
    maps: Maps,
    starts: PositionsLike,
    forecast: Maps | None = None,
    *,
    start: DateLike | None = None,
    days: int | None = None,
) -> pd.DataFrame:
    """Carry drifters through the geostrophic currents of observed or forecast sea level.

    Wind, waves and tides are left out. A drifter stops at the coast or at the edge of the maps.

    Parameters
    ----------
    maps : xarray.DataArray or xarray.Dataset
        A field of absolute sea level, or a forecast of it from one issue date. An anomaly must have
        the mean dynamic topography as its coordinate `mdt`.
    starts : dict
        Where each drifter starts, as ``{"Buoy": (lat, lon)}``.
    forecast : xarray.Dataset, optional
        A forecast that continues the field `maps`.
    start : date, optional
        The day of release. By default it is the first day of the maps.
    days : int, optional
        For how many days to drift. By default it is until the maps end.

    Returns
    -------
    pandas.DataFrame
        A row for each drifter and day: `name`, `time`, `lat`, `lon`, and a `state` of `drifting`,
        `stranded` or `left the maps`. A forecast adds `issued`, `lead`, `checked`, the chances
        `probability_stranded` and `probability_left`, and the cone. That is an ellipse on each day
        that holds 90% of the ensemble's drifters: `cone_lat`, `cone_lon`, the half-axes
        `cone_major_km` and `cone_minor_km`, and the major one's `cone_bearing`.

    Examples
    --------
    >>> import offing
    >>> sea_level = offing.simulate_sea(days=10).sla.rename("adt")
    >>> offing.drift(sea_level.assign_attrs(standard_name=""), {"Buoy": (33, -40)}).shape
    (10, 5)
    """
    return carry_drifters(validate_maps(maps), starts, forecast, start, days)


def carry_drifters(
    maps: Maps,
    starts: PositionsLike,
    forecast: Maps | None,
    start: DateLike | None,
    days: int | None,
) -> pd.DataFrame:
    """As `drift`, for maps that are already valid."""
    positions = parse_positions(starts, "drifter", MOST_DRIFTERS)
    timeline = drift_days(only(sea_levels(maps, forecast)), start, days)
    if not 0 < len(positions) * len(timeline) <= MOST_ROWS:
        raise InputError(f"Give one drifter or more, and at most {MOST_ROWS:,} drifters × days.")
    step("Carrying the drifters")
    tracks = carried(timeline, _released(positions, timeline))
    labels = day_labels(timeline)
    table = labels.iloc[np.tile(labels.index, len(positions))].reset_index(drop=True)
    table.insert(0, "name", pd.Index(list(positions)).repeat(len(labels)))
    table.insert(2, "lat", tracks.lat.T.ravel())
    table.insert(3, "lon", tracks.lon.T.ravel())
    table.insert(4, "state", pd.Index(STATES).take(tracks.state.T.ravel()))
    source = maps if forecast is None else forecast
    if has_ensemble(source) and (leads := labels["lead"].to_numpy()).any():
        assert isinstance(source, xr.Dataset)
        ensemble = Ensemble.in_forecast(source)
        table = table.assign(
            **_cone_columns(timeline, leads, tracks, ensemble.maps(ensemble.size)[:, 0])
        )
    table.attrs = with_cautions(provenance(timeline), CAUTION)
    return table


def drift_days(timeline: xr.DataArray, start: DateLike | None, days: int | None) -> xr.DataArray:
    """The part of a timeline of sea level that drifters pass through."""
    if kind_of_flow(timeline) != TOTAL:
        raise InputError(NO_MEAN_FLOW)
    if min(timeline.shape[1:]) < 3:
        raise InputError("Currents need maps of at least 3×3 cells.")
    if not (days is None or (isinstance(days, Integral) and days > 0)):
        raise InputError(f"Drift for a whole number of days, 1 or more, not {days!r}.")
    dates, mapped = dates_of(timeline), mapped_days(timeline)
    first = mapped[0] if start is None else np.searchsorted(dates, day := parse_date(start))
    if start is not None and (first not in mapped or dates[first] != day):
        raise InputError(f"There is no map on {day}. The maps run from {dates[0]} to {dates[-1]}.")
    mapped = mapped if days is None else mapped[: np.searchsorted(mapped, first + days) + 1]
    return timeline[first : mapped[-1] + 1]


def carried(timeline: xr.DataArray, start: Tracks) -> Tracks:
    """The tracks through a timeline, which is read a part at a time. Missing days are bridged."""
    mapped, parts = mapped_days(timeline), [start]
    for batch in batches(mapped.size - 1, BLOCK_VALUES // (8 * timeline[0].size)):
        days = mapped[batch.start : batch.stop + 1]
        heights = timeline.variable[days[0] : days[-1] + 1].to_numpy()[days - days[0]]
        tracks = through(heights, days, timeline, parts[-1])
        parts.append(tracks.at(np.s_[1:]))
    return Tracks(*map(np.concatenate, zip(*parts, strict=True)))


def through(heights: Values, days: np.ndarray, grid: xr.DataArray, start: Tracks) -> Tracks:
    """As `advect`, for (map, lat, lon) heights on a field's grid and with its mean topography."""
    lat, lon = grid["lat"].to_numpy(), grid["lon"].to_numpy()
    mdt = grid["mdt"].to_numpy() if "mdt" in grid.coords else np.float32(0)
    return advect(*velocities(heights + mdt, lat, lon), days, lat, lon, start)


def cones(
    paths: Iterable[Values], grid: xr.DataArray, start: Tracks
) -> tuple[Ellipses, np.ndarray]:
    """The (day, drifter) ellipses in some paths of daily heights, and the states by path."""
    each = [through(maps, np.arange(len(maps)), grid, start) for maps in paths]
    lat, lon, state = map(np.array, zip(*each, strict=True))
    least_km = UNRESOLVED_CELLS * cell_km(grid["lat"].to_numpy(), grid["lon"].to_numpy())[0]
    return Ellipses.around(lat, lon, least_km), state


def _cone_columns(
    timeline: xr.DataArray, leads: np.ndarray, tracks: Tracks, paths: Values
) -> dict[str, Array]:
    """The paths part from the track on the last day that was observed, or else on the first day."""
    step("Carrying the drifters through the ensemble")
    first = max(int((leads == 0).sum()) - 1, 0)
    observed = timeline[first : first + int(leads[0] == 0)].to_numpy()
    columns: dict[str, Array] = {}
    for drifters in batches(
        tracks.lat.shape[1], CONE_VALUES // (len(paths) * (leads.size - first))
    ):
        start = tracks.at(np.s_[first : first + 1, drifters])
        heights = (np.concatenate([observed, path[leads[leads > 0] - 1]]) for path in paths)
        ellipses, state = cones(heights, timeline, start)
        found = {f"{CONE}_{name}": values for name, values in ellipses._asdict().items()}
        found["probability_stranded"] = (state == STRANDED).mean(axis=0)
        found["probability_left"] = (state == LEFT).mean(axis=0)
        for name, values in found.items():
            column = columns.setdefault(name, np.full(tracks.lat.T.shape, np.nan))
            column[drifters, first + 1 :] = values[1:].T
        advance(drifters.stop / tracks.lat.shape[1])
    return {name: column.ravel() for name, column in columns.items()}


def _released(positions: dict[str, tuple[float, float]], timeline: xr.DataArray) -> Tracks:
    """Refuse a start that is off the maps or has no current."""
    lat, lon = timeline["lat"].to_numpy(), timeline["lon"].to_numpy()
    north, east = np.array(list(positions.values())).T
    east = east + 360 * np.round((lon.mean() - east) / 360)
    rows, columns = (
        np.searchsorted(edges(axis), own) - 1 for axis, own in ((lat, north), (lon, east))
    )
    inside = (rows >= 0) & (rows < lat.size) & (columns >= 0) & (columns < lon.size)
    at_sea = np.isfinite(timeline[0].to_numpy())[rows * inside, columns * inside]
    for is_sound, fault in (
        (inside, f"outside the maps: {describe_grid(lat, lon)}. Latitude comes first"),
        (at_sea, "on land, or where the first map has no value"),
        (
            np.abs(north) >= EQUATORIAL,
            f"within {EQUATORIAL}° of the equator, where geostrophy fails",
        ),
    ):
        if not is_sound.all():
            raise InputError(f"The drifter {list(positions)[is_sound.argmin()]!r} starts {fault}.")
    return Tracks.starting_at(north, east)
