"""Write a table with a column of shapes as GeoJSON (RFC 7946)."""

from collections.abc import Iterator
from pathlib import Path

import msgspec
import numpy as np
import pandas as pd
import shapely

from offing.executor.parallel import batches
from offing.io.files.finding import OUTPUT_MARK

HEADER = f'{{"type":"FeatureCollection","{OUTPUT_MARK}":"%s","features":[\n'
FEATURE = b'{"type":"Feature","geometry":%s,"properties":%s}'
WORLD = (-180, -90, 180, 90)
DECIMALS = 5  # about a metre, in degrees
BATCH_ROWS = 20_000  # that are encoded at once, which bounds the memory; chosen by judgement


def write_geojson(table: pd.DataFrame, kind: str, path: Path) -> None:
    """Write a feature for each row. The file's header names the `kind` of result.

    The column `outline` holds lines, or polygons without holes. The others are the properties.
    """
    with path.open("wb") as file:
        file.write((HEADER % kind).encode())
        for rows in batches(len(table), BATCH_ROWS):
            part = table.iloc[rows]
            pairs = zip(_geometries(part["outline"].to_numpy()), _properties(part), strict=True)
            file.write((b",\n" if rows.start else b"") + b",\n".join(FEATURE % p for p in pairs))
        file.write(b"\n]}\n")


def _properties(rows: pd.DataFrame) -> list[bytes]:
    table = rows.drop(columns="outline").assign(lon=(rows["lon"] + 180) % 360 - 180)
    for name in table.select_dtypes("datetime"):
        table[name] = table[name].dt.strftime("%Y-%m-%d")
    text = table.to_json(orient="records", lines=True, double_precision=DECIMALS)
    return text.encode().splitlines()


def _geometries(shapes: np.ndarray) -> Iterator[bytes]:
    """Longitudes run from -180 to 180, and a shape that crosses the dateline is cut there."""
    points, shape = shapely.get_coordinates(shapes, return_index=True)
    starts = np.searchsorted(shape, np.arange(shapes.size))
    points[:, 0] -= 360 * np.round(points[starts, 0] / 360)[shape]
    crossing = np.maximum.reduceat(np.abs(points[:, 0]), starts) > 180
    each = (
        np.split(points.round(DECIMALS), starts[1:]),
        crossing,
        shapely.get_dimensions(shapes) == 2,
    )
    for own, crosses, is_polygon in zip(*each, strict=True):
        if crosses:
            make = shapely.Polygon if is_polygon else shapely.LineString
            copies = (make(own + np.array([shift, 0])) for shift in (-360, 0, 360))
            parts = shapely.get_parts([shapely.clip_by_rect(copy, *WORLD) for copy in copies])
            join = shapely.multipolygons if is_polygon else shapely.multilinestrings
            whole = join(parts[~shapely.is_empty(parts)])
            yield shapely.to_geojson(shapely.orient_polygons(whole)).encode()
        elif is_polygon:  # faster than `shapely.to_geojson`
            yield msgspec.json.encode({"type": "Polygon", "coordinates": [own.tolist()]})
        else:
            yield msgspec.json.encode({"type": "LineString", "coordinates": own.tolist()})
