"""`find_eddies`: a row for each eddy on each map."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
import shapely
import xarray as xr

from offing.diagnostics.eddies.contours import FACTS, Rules, find_peaks
from offing.diagnostics.eddies.filtering import without_large_scales
from offing.diagnostics.slopes import eastward, northward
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

SCALE_KM = 700.0
CONTOUR_STEP = 0.002  # metres
LEAST_AMPLITUDE = 2 * CONTOUR_STEP
SHAPE_ERROR = 0.55
LEAST_CELLS = 5
MOST_CELLS = 2000  # of a quarter degree; a finer grid is allowed the same area

BLOCK_VALUES = 200_000

Levels = float | Sequence[float] | None


def find_eddies(
    maps: Maps,
    forecast: Maps | None = None,
    *,
    scale_km: float = SCALE_KM,
    contour: Levels = None,
    forecast_contour: Levels = None,
) -> pd.DataFrame:
    """The eddies in a sea level field, in a forecast, or in a field and then its forecast.

    Scales above `scale_km` are removed first, unless it is 0. With `contour` (metres, one level
    or several), outlines are instead the map's own closed contours at those levels.
    `forecast_contour` takes its place on forecast days.
    """
    lines = sea_levels(validate_maps(maps), forecast)
    return detect_eddies(lines, scale_km, contour, forecast_contour)


def detect_eddies(
    lines: list[xr.DataArray],
    scale_km: float = SCALE_KM,
    contour: Levels = None,
    forecast_contour: Levels = None,
) -> pd.DataFrame:
    """As `find_eddies`, for timelines of sea level, such as a list of one valid field."""
    ahead = contour if forecast_contour is None else forecast_contour
    finders = Finder.of(scale_km, contour), Finder.of(scale_km, ahead)
    eddies = pd.concat([_on_timeline(line, *finders) for line in lines], ignore_index=True)
    eddies.attrs.update(provenance(lines[0]))
    return eddies


@dataclass(frozen=True)
class Finder:
    scale_km: float = SCALE_KM
    contours: tuple[float, ...] = ()

    @classmethod
    def of(cls, scale_km: float, contour: Levels) -> "Finder":
        levels = tuple(
            pd.to_numeric(np.ravel(() if contour is None else contour), errors="coerce").astype(
                float
            )
        )
        if not 0 <= scale_km < np.inf:
            raise InputError(f"The scale must be a number of kilometres, or 0, not {scale_km}.")
        if not np.all(np.abs(levels) < 9):
            raise InputError(f"Contours are levels in metres, such as 0.15, not {contour}.")
        return cls(0 if levels else scale_km, levels)

    def find(self, maps: Values, lat: Array, lon: Array) -> pd.DataFrame:
        """The eddies in (day, lat, lon) maps. The column `day` is the map's position."""
        if min(lat.size, lon.size) < 3:
            maps = maps[:0]  # too narrow for any closed contour
        blocks = batches(len(maps), BLOCK_VALUES // (lat.size * lon.size))
        found = [(np.empty((0, len(FACTS) + 1)), np.empty((0, 2)))]
        for group in batches(len(blocks), 64):
            if len(blocks) > 64:
                step("Finding eddies", group.start / len(blocks))
            for both in thread_map(lambda days: self._block(maps, days, lat, lon), blocks[group]):
                found += both
        facts, outlines = map(np.concatenate, zip(*found, strict=True))
        table = _table(dict(zip((*FACTS, "sign"), facts.T, strict=True)), outlines, lat, lon)
        return table.sort_values("day", kind="stable", ignore_index=True)

    def _block(
        self, maps: Values, days: slice, lat: Array, lon: Array
    ) -> list[tuple[Array, Array]]:
        level = maps[days]
        slope = np.sqrt(eastward(level, lat, lon) ** 2 + northward(level, lat) ** 2)
        if self.scale_km:
            level = without_large_scales(level, lat, lon, self.scale_km)
        fence = ((0, 0), (1, 1), (0, 0 if circles_globe(lon) else 1))
        level, slope = (
            np.pad(np.ascontiguousarray(part), fence, constant_values=np.nan)
            for part in (level, slope)
        )
        width, height = np.diff(lon).mean(), np.gradient(lat)
        aspect = np.pad(width * np.cos(np.deg2rad(lat)) / height, 1)
        most = int(min(MOST_CELLS * max(1, 0.25**2 / (width * height.mean())), level[0].size))
        if self.contours:
            levels, rules = np.array(self.contours), Rules(1e-6, LEAST_CELLS, most, np.inf, np.inf)
        else:
            levels = CONTOUR_STEP * np.arange(-9000, 9001)
            rules = Rules(LEAST_AMPLITUDE, LEAST_CELLS, most, LEAST_AMPLITUDE, SHAPE_ERROR)
        found = []
        for sign in POLARITIES.values():
            facts, outlines = find_peaks(sign * level, slope, aspect, np.sort(sign * levels), rules)
            facts[:, 0] += days.start
            found.append((np.column_stack([facts, np.full(len(facts), sign)]), outlines))
        return found


def _on_timeline(line: xr.DataArray, observed: Finder, ahead: Finder) -> pd.DataFrame:
    lat, lon, seen = line["lat"].to_numpy(), line["lon"].to_numpy(), len(observed_part(line))
    low, high = extremes(line) if observed.contours or ahead.contours else (0, 0)
    for level in (
        level for level in {*observed.contours, *ahead.contours} if not low < level < high
    ):
        notice(f"The contour {level:g} m lies outside the maps' {low:.2f} to {high:.2f} m.")
    # Small blocks, where there is a cluster to feed.
    size = min(day_blocks(line.shape)[0].stop, -(-seen // max(4 * cluster_threads(), 1)))
    parts = [(observed, days) for days in batches(seen, size)]
    parts += [(ahead, slice(seen, len(line)))] * (seen < len(line))
    found = run_jobs(lambda part: partial(_find_on, line.variable[part[1]], *part, lat, lon), parts)
    eddies = pd.concat(found, ignore_index=True)
    return day_labels(line).iloc[eddies.pop("day")].reset_index(drop=True).join(eddies)


def _find_on(
    maps: xr.Variable, finder: Finder, days: slice, lat: Array, lon: Array
) -> pd.DataFrame:
    eddies = finder.find(np.ascontiguousarray(maps.to_numpy()), lat, lon)
    return eddies.assign(day=eddies["day"] + days.start)


def _table(facts: dict[str, Array], outlines: Array, lat: Array, lon: Array) -> pd.DataFrame:
    """Turn positions on the fenced grid into degrees and kilometres."""
    around = np.concatenate([lon - 360, lon, lon + 360])

    def degrees(columns: Array, rows: Array) -> tuple[Array, Array]:
        east = np.interp(columns + lon.size, np.arange(around.size), around)
        return east, np.interp(rows - 1, np.arange(lat.size), lat)

    east, north = degrees(facts["column"], facts["row"])
    corners = [degrees(facts["column"] + half, facts["row"] + half) for half in (0.5, -0.5)]
    cell = (
        np.subtract(corners[0], corners[1]).prod(axis=0)
        * KM_PER_DEGREE**2
        * np.cos(np.deg2rad(north))
    )
    owner = np.repeat(np.arange(east.size), facts["vertices"].astype(int))
    turn = 360 * np.floor((east - (lon[0] + lon[-1]) / 2 + 180) / 360)  # back over the seam
    ring_east, ring_north = degrees(*outlines.T)
    rings = shapely.linearrings(ring_east - turn[owner], ring_north, indices=owner)
    return pd.DataFrame(
        {
            "day": facts["day"].astype(int),
            "polarity": pd.Series(list(POLARITIES)).array.take((facts["sign"] < 0).astype(int)),
            "lat": north,
            "lon": east - turn,
            "amplitude_m": facts["amplitude"],
            "radius_km": np.sqrt(facts["area"] * cell / np.pi),
            "speed_m_s": facts["slope"] * np.abs(speed_per_slope(north)),
            "speed_radius_km": np.sqrt(facts["core_area"] * cell / np.pi),
            "outline": shapely.polygons(rings) if east.size else np.empty(0, object),
        }
    )
