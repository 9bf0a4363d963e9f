"""Packs charts and maps as the JSON that the page's script reads, within a bound on its size."""

import base64
import json
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import xarray as xr

from offing.io.regions import edges
from offing.report.coasts import land_around
from offing.report.shapes import Chart, Explorer, Layer, Line, Maps, Track, colours_of

# The most values in an explorer and in a row of maps. A larger region is thinned. A value takes
# 2.7 bytes, so these keep a page near 6 MB, which is a judgement of what can be sent by email.
MAX_EXPLORER_VALUES, MAX_ROW_VALUES = 2_000_000, 120_000
BYTES_PER_VALUE = 8 / 3

# Maps are stored as 16-bit integers. The least of them marks a missing value, as in maps.js.
MISSING, MAX_RANGE = -32768, 65_000

DECIMALS = {"%": 0, "°C": 2, "psu": 2, "m": 3}  # by units, as such values are commonly quoted
MAX_DECIMALS = 20  # the most that every browser's `toFixed` takes
COORDINATE_DIGITS, SERIES_DIGITS = 7, 4  # significant: single precision, and finer than a pixel


def pack_charts(charts: Sequence[Chart]) -> dict[str, Any]:
    """Pack a row of charts."""
    return {"kind": "charts", "charts": [_pack_chart(chart, _numbers) for chart in charts]}


def pack_maps(maps: Maps) -> dict[str, Any]:
    """Pack a row of maps."""
    store = _MapStore(maps.grid, [maps.layer.values], MAX_ROW_VALUES)
    layer = store.pack_layer(maps.layer)
    drawn = {"titles": list(maps.titles), "layer": layer, "tracks": _pack_tracks(maps.tracks)}
    return {"kind": "maps", **drawn, **store.packed()}


def pack_explorer(explorer: Explorer) -> dict[str, Any]:
    """Pack an interactive map."""
    chart, site_cells = explorer.chart, [(row, column) for _, row, column in explorer.sites]
    arrays = [layer.values for layer in explorer.layers]
    arrays += [maps for line in chart.lines for maps in line.series.values()]
    drawn = {
        "overlay": explorer.overlay and explorer.overlay.data,
        "tracks": _pack_tracks(explorer.tracks),
    }
    room = MAX_EXPLORER_VALUES - len(json.dumps(drawn, separators=(",", ":"))) / BYTES_PER_VALUE
    store = _MapStore(explorer.grid, arrays, max(room, MAX_ROW_VALUES), site_cells)
    decimals = _decimals(chart.lines[0].y, units=chart.ylabel.rpartition(" ")[2])
    return {
        "kind": "explorer",
        "frames": list(explorer.frames),
        "positions": _x_values(explorer.positions),
        "layers": [store.pack_layer(layer) for layer in explorer.layers],
        "chart": _pack_chart(chart, lambda maps: store.add(maps, decimals)),
        "sites": [name for name, _, _ in explorer.sites],
        "episodes": [
            each._asdict()
            | {name: _x_values([getattr(each, name)])[0] for name in ("first", "last", "opens_on")}
            for each in explorer.episodes
        ],
        **drawn,
        **store.packed(),
    }


class _MapStore:
    """Holds maps at the sea cells of every `stride`-th row and column, and at each site's cell."""

    def __init__(
        self,
        grid: xr.Dataset | xr.DataArray,
        arrays: Sequence[np.ndarray],
        max_values: float,
        site_cells: Sequence[tuple[int, int]] = (),
    ) -> None:
        distinct = {id(maps): maps for maps in arrays}.values()
        sea = np.any([np.isfinite(maps).any(axis=0) for maps in distinct], axis=0)
        stride, frames = 1, sum(map(len, distinct))
        while (thinned := sea[::stride, ::stride]).sum() * frames + thinned.size > max_values:
            stride += 1
        self.sea, self.stride, self.site_cells = thinned, stride, site_cells
        self.land = land_around(grid, np.where(sea, 0, np.nan))
        self.lat, self.lon = grid["lat"].values, grid["lon"].values
        cells = np.vstack([np.argwhere(thinned) * stride, np.reshape(site_cells, (-1, 2))])
        self.rows, self.columns = cells.T.astype(int)
        self.arrays: dict[int, dict[str, Any]] = {}  # by `id`, so that each is stored once

    def add(self, maps: np.ndarray, decimals: int) -> int:
        """Store maps as whole multiples of their last decimal, and return their index."""
        if id(maps) not in self.arrays:
            steps = np.round(maps[:, self.rows, self.columns].astype(float) * 10.0**decimals)
            finite = steps[np.isfinite(steps)]
            if finite.size and np.ptp(finite) > MAX_RANGE:
                return self.add(maps, decimals - 1)
            offset = float(np.round((finite.min() + finite.max()) / 2)) if finite.size else 0
            text = base64_of(np.where(np.isfinite(steps), steps - offset, MISSING).astype("<i2"))
            self.arrays[id(maps)] = {"steps": text, "offset": offset, "decimals": decimals}
        return list(self.arrays).index(id(maps))

    def pack_layer(self, layer: Layer) -> dict[str, Any]:
        low, high = layer.scale
        decimals = 0 if layer.classes else _decimals(layer.values, layer.units)
        return vars(layer) | {
            "colours": colours_of(layer.palette),
            "exceeded": [bool((layer.values < low).any()), bool((layer.values > high).any())],
            "values": self.add(layer.values, decimals),
            "interval": [self.add(bound, decimals) for bound in layer.interval or ()],
        }

    def packed(self) -> dict[str, Any]:
        lat, lon = self.lat[:: self.stride], self.lon[:: self.stride]
        return {
            "lat": _numbers(lat, COORDINATE_DIGITS),
            "lon": _numbers(lon, COORDINATE_DIGITS),
            "edges": [_numbers(edges(axis), COORDINATE_DIGITS) for axis in (lat, lon)],
            "sea": base64_of(self.sea.astype(np.uint8)),
            "land": self.land and [points(ring) for ring in self.land],
            "stride": self.stride,
            "siteCentres": [(float(self.lat[i]), float(self.lon[j])) for i, j in self.site_cells],
            "arrays": list(self.arrays.values()),
        }


def points(lon_and_lat: np.ndarray) -> Any:
    """Pack (point, lon and lat) as a list, to about 100 m."""
    return np.round(lon_and_lat.astype(float), 3).tolist()


def _pack_tracks(tracks: Sequence[Track]) -> list[dict[str, Any]]:
    return [
        track._asdict()
        | {"dates": _x_values(track.dates), "points": points(track.points)}
        | {"cones": [None if cone is None else points(cone) for cone in track.cones]}
        for track in tracks
    ]


def _decimals(values: np.ndarray, units: str) -> int:
    """The decimals to show: those of the units, or else about three digits of the values' range."""
    finite = values[np.isfinite(values)]
    span = float(np.ptp(finite) or abs(finite[0]) or 1) if finite.size else 1
    by_range = np.clip(2 - np.floor(np.log10(span)), -MAX_DECIMALS, MAX_DECIMALS)
    return DECIMALS.get(units, int(by_range))


def _pack_chart(chart: Chart, pack_series: Callable[[Any], Any]) -> dict[str, Any]:
    def pack_line(line: Line) -> dict[str, Any]:
        series = {name: pack_series(values) for name, values in line.series.items()}
        return vars(line) | series | {"x": _x_values(line.x)}

    return vars(chart) | {
        "lines": [pack_line(line) for line in chart.lines],
        "dated": chart.dated,
        "marks": [(*_x_values([x]), label) for x, label in chart.marks],
    }


def _x_values(x: Any) -> list[float | None]:
    """Dates become days since 1970."""
    x = np.asarray(x)
    return _numbers(x.astype("M8[D]").astype(int) if x.dtype.kind == "M" else x, COORDINATE_DIGITS)


def _numbers(values: Any, digits: int = SERIES_DIGITS) -> list[float | None]:
    numbers = np.asarray(values, float).tolist()
    return [float(f"{number:.{digits}g}") if np.isfinite(number) else None for number in numbers]


def base64_of(array: np.ndarray) -> str:
    """Pack an array's bytes as text."""
    return base64.b64encode(np.ascontiguousarray(array).data).decode()
