"""Find the eddies on each map of sea level."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import shapely
import xarray as xr

from offing.diagnostics.eddies.contours import PROPERTIES, Rules, find_outlines
from offing.diagnostics.eddies.filtering import high_pass
from offing.diagnostics.slopes import eastward_derivative, northward_derivative
from offing.diagnostics.timeline import Maps, day_labels, observed_part, sea_levels, validate_maps
from offing.errors import InputError
from offing.executor.disk import day_blocks
from offing.executor.parallel import batches, cluster_threads, run_jobs, thread_map
from offing.io.grids.file_slice import provenance
from offing.io.grids.values import extremes
from offing.io.quantities import Values
from offing.io.sphere import KM_PER_DEGREE, Array, circles_globe, speed_per_slope
from offing.progress import notice, step

POLARITIES = {"anticyclonic": 1, "cyclonic": -1}  # a high and a low, in either hemisphere

# These follow the published altimetry eddy atlases.
SCALE_KM = 700.0
CONTOUR_STEP = 0.002  # metres
MAX_SHAPE_ERROR = 0.55
MIN_CELLS, MAX_CELLS = 5, 2000
ATLAS_RESOLUTION = 0.25  # degrees; a finer grid is allowed the area of `MAX_CELLS` such cells

# Weaker eddies are not counted. In metres, this is about the error of an altimetry map.
COUNTED_AMPLITUDE = 0.02

# These are chosen by judgement.
MIN_AMPLITUDE = 2 * CONTOUR_STEP
MAX_CONTOUR = 9  # metres; a user's level beyond this is probably in centimetres
BLOCK_VALUES = 200_000  # that one thread works on at a time
BLOCKS_PER_UPDATE = 64  # of the progress bar
JOBS_PER_THREAD = 4  # on a cluster, so that the work is spread evenly

ATLAS_LEVELS = CONTOUR_STEP * np.arange(-9000, 9001)  # ±18 m, which holds any sea level
ATLAS_RULES = Rules(MIN_AMPLITUDE, MIN_CELLS, MAX_CELLS, MIN_AMPLITUDE, MAX_SHAPE_ERROR)
FIXED_LEVEL_RULES = Rules(1e-6, MIN_CELLS, MAX_CELLS, np.inf, np.inf)  # any peaks and any shape

Levels = float | Sequence[float] | None


def find_eddies(
    maps: Maps,
    forecast: Maps | None = None,
    *,
    scale_km: float = SCALE_KM,
    contour: Levels = None,
    forecast_contour: Levels = None,
) -> pd.DataFrame:
    """Find the eddies on each map of sea level.

    An eddy is the outermost closed contour that holds one peak and is roughly circular, as in the
    altimetry eddy atlases.

    Parameters
    ----------
    maps : xarray.DataArray or xarray.Dataset
        A field of sea level, a forecast of it, or that forecast's `paths`.
    forecast : xarray.Dataset or xarray.DataArray, optional
        A forecast that continues the field `maps`, or its `paths`.
    scale_km : float
        Larger scales than this are removed first. With 0, the maps are not filtered.
    contour : float or sequence of float, optional
        Levels in metres. The outlines are then the unfiltered map's closed contours at these
        levels, whatever their shape.
    forecast_contour : float or sequence of float, optional
        The levels to use on forecast days in place of `contour`.

    Returns
    -------
    pandas.DataFrame
        A row for each eddy and day: `time`, `polarity`, the centre's `lat` and `lon`,
        `amplitude_m`, `radius_km`, `speed_m_s`, `speed_radius_km`, and the `outline` as a shapely
        polygon. A forecast adds `issued`, `lead` and `checked`, and its paths add `path`.

    Examples
    --------
    >>> import offing
    >>> field = offing.simulate_sea(days=10).sla
    >>> eddies = offing.find_eddies(field)
    >>> sorted(set(eddies["polarity"]))
    ['anticyclonic', 'cyclonic']
    """
    timelines = sea_levels(validate_maps(maps), forecast)
    return detect_eddies(timelines, scale_km, contour, forecast_contour)


def detect_eddies(
    timelines: list[xr.DataArray],
    scale_km: float = SCALE_KM,
    contour: Levels = None,
    forecast_contour: Levels = None,
) -> pd.DataFrame:
    """As `find_eddies`, for timelines of sea level, such as a list of one valid field."""
    forecast_contour = contour if forecast_contour is None else forecast_contour
    finders = Finder(scale_km, contour), Finder(scale_km, forecast_contour)
    eddies = pd.concat([_find_in(timeline, *finders) for timeline in timelines], ignore_index=True)
    eddies.attrs.update(provenance(timelines[0]))
    return eddies


class Finder:
    """Finds eddies in plain arrays. Its parameters are those of `find_eddies`."""

    def __init__(self, scale_km: float = SCALE_KM, contour: Levels = None) -> None:
        given = np.ravel(() if contour is None else contour)
        self.fixed_levels = pd.to_numeric(given, errors="coerce").astype(float)
        if not 0 <= scale_km < np.inf:
            raise InputError(f"The scale must be a number of kilometres, or 0, not {scale_km}.")
        if not np.all(np.abs(self.fixed_levels) < MAX_CONTOUR):
            raise InputError(f"Contours are levels in metres, such as 0.15, not {contour}.")
        self.scale_km = 0 if given.size else scale_km

    def find(self, maps: Values, lat: Array, lon: Array) -> pd.DataFrame:
        """The eddies in (day, lat, lon) maps. The column `day` is the map's position."""
        if min(lat.size, lon.size) < 3:
            maps = maps[:0]  # too narrow for any closed contour
        blocks = batches(len(maps), BLOCK_VALUES // (lat.size * lon.size))
        found = [(np.empty((0, len(PROPERTIES) + 1)), np.empty((0, 2)))]
        for group in batches(len(blocks), BLOCKS_PER_UPDATE):
            if len(blocks) > BLOCKS_PER_UPDATE:
                step("Finding eddies", group.start / len(blocks))
            for pair in thread_map(partial(self._find_in_block, maps, lat, lon), blocks[group]):
                found += pair
        rows, vertices = map(np.concatenate, zip(*found, strict=True))
        table = _to_table(dict(zip((*PROPERTIES, "sign"), rows.T, strict=True)), vertices, lat, lon)
        return table.sort_values("day", kind="stable", ignore_index=True)

    def _find_in_block(
        self, maps: Values, lat: Array, lon: Array, days: slice
    ) -> list[tuple[Array, Array]]:
        """The properties and vertices of the highs, and then those of the lows."""
        height = maps[days]
        east, north = eastward_derivative(height, lat, lon), northward_derivative(height, lat)
        if self.scale_km:
            height = high_pass(height, lat, lon, self.scale_km)
        padding = ((0, 0), (1, 1), (0, 0 if circles_globe(lon) else 1))
        height = np.pad(np.ascontiguousarray(height), padding, constant_values=np.nan)
        slope = np.pad(np.sqrt(east**2 + north**2), padding, constant_values=np.nan)

        lon_step, lat_steps = np.diff(lon).mean(), np.gradient(lat)
        aspect = np.pad(lon_step * np.cos(np.deg2rad(lat)) / lat_steps, 1)
        max_cells = MAX_CELLS * max(1, ATLAS_RESOLUTION**2 / (lon_step * lat_steps.mean()))
        levels, rules = ATLAS_LEVELS, ATLAS_RULES
        if self.fixed_levels.size:
            levels, rules = self.fixed_levels, FIXED_LEVEL_RULES
        rules = rules._replace(max_cells=int(min(max_cells, height[0].size)))
        found = []
        for sign in POLARITIES.values():  # a low is a high of the negated map
            ascending = np.sort(sign * levels)
            rows, points = find_outlines(sign * height, slope, aspect, ascending, rules)
            rows[:, PROPERTIES.index("day")] += days.start
            found.append((np.column_stack([rows, np.full(len(rows), sign)]), points))
        return found


def _find_in(timeline: xr.DataArray, finder: Finder, forecast_finder: Finder) -> pd.DataFrame:
    lat, lon = timeline["lat"].to_numpy(), timeline["lon"].to_numpy()
    if levels := {*finder.fixed_levels, *forecast_finder.fixed_levels}:
        low, high = extremes(timeline)
        for level in sorted(level for level in levels if not low < level < high):
            notice(f"The contour {level:g} m lies outside the maps' {low:.2f} to {high:.2f} m.")
    observed_days = len(observed_part(timeline))
    min_jobs = max(JOBS_PER_THREAD * cluster_threads(), 1)
    days_per_job = min(day_blocks(timeline.shape)[0].stop, -(-observed_days // min_jobs))
    jobs = [(finder, days) for days in batches(observed_days, days_per_job)]
    if observed_days < len(timeline):
        jobs.append((forecast_finder, slice(observed_days, len(timeline))))
    found = run_jobs(lambda job: partial(_run_job, timeline.variable[job[1]], *job, lat, lon), jobs)
    eddies = pd.concat(found, ignore_index=True)
    return day_labels(timeline).iloc[eddies.pop("day")].reset_index(drop=True).join(eddies)


def _run_job(
    maps: xr.Variable[Any, Any], finder: Finder, days: slice, lat: Array, lon: Array
) -> pd.DataFrame:
    eddies = finder.find(np.ascontiguousarray(maps.to_numpy()), lat, lon)
    return eddies.assign(day=eddies["day"] + days.start)


def _to_table(found: dict[str, Array], vertices: Array, lat: Array, lon: Array) -> pd.DataFrame:
    """Convert positions on the padded grid to degrees, and areas to radii in kilometres."""
    extended_lon = np.concatenate([lon - 360, lon, lon + 360])  # an outline can cross the seam

    def degrees(columns: Array, rows: Array) -> tuple[Array, Array]:
        east = np.interp(columns + lon.size, np.arange(extended_lon.size), extended_lon)
        return east, np.interp(rows - 1, np.arange(lat.size), lat)

    east, north = degrees(found["column"], found["row"])
    corners = [degrees(found["column"] + half, found["row"] + half) for half in (0.5, -0.5)]
    width, height = np.subtract(corners[0], corners[1])
    cell_km2 = width * height * KM_PER_DEGREE**2 * np.cos(np.deg2rad(north))
    shift = 360 * np.floor((east - (lon[0] + lon[-1]) / 2 + 180) / 360)  # into the grid's range
    counts = found["vertices"].astype(int)
    vertex_east, vertex_north = degrees(*vertices.T)
    points = np.column_stack([vertex_east - shift.repeat(counts), vertex_north])
    return pd.DataFrame(
        {
            "day": found["day"].astype(int),
            "polarity": pd.Series(list(POLARITIES)).array.take((found["sign"] < 0).astype(int)),
            "lat": north,
            "lon": east - shift,
            "amplitude_m": found["amplitude"],
            "radius_km": np.sqrt(found["area"] * cell_km2 / np.pi),
            "speed_m_s": found["slope"] * np.abs(speed_per_slope(north)),
            "speed_radius_km": np.sqrt(found["core_area"] * cell_km2 / np.pi),
            "outline": _polygons(points, counts),
        }
    )


def _polygons(points: Array, counts: np.ndarray) -> np.ndarray:
    """A polygon from each run of `counts` points. This is much faster than `shapely.polygons`."""
    offsets = np.append(0, counts.cumsum()), np.arange(counts.size + 1)
    return np.asarray(shapely.from_ragged_array(shapely.GeometryType.POLYGON, points, offsets))
