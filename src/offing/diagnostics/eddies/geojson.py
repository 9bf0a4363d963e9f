"""Write the outlines of eddies as GeoJSON (RFC 7946)."""

from collections.abc import Iterator
from pathlib import Path

import msgspec
import numpy as np
import pandas as pd
import shapely

from offing.executor.parallel import batches
from offing.io.files.finding import OUTPUT_MARK

HEADER = b'{"type":"FeatureCollection","%s":"eddies","features":[\n' % OUTPUT_MARK.encode()
FEATURE = b'{"type":"Feature","geometry":%s,"properties":%s}'
WORLD = (-180, -90, 180, 90)
DECIMALS = 5  # about a metre, in degrees
BATCH_ROWS = 20_000  # that are encoded at once, which bounds the memory; chosen by judgement


def write_geojson(eddies: pd.DataFrame, path: Path) -> None:
    """Write a feature for each row, with the columns other than `outline` as its properties."""
    with path.open("wb") as file:
        file.write(HEADER)
        for rows in batches(len(eddies), BATCH_ROWS):
            parts = zip(_geometries(eddies.iloc[rows]), _properties(eddies.iloc[rows]), strict=True)
            features = (FEATURE % pair for pair in parts)
            file.write((b",\n" if rows.start else b"") + b",\n".join(features))
        file.write(b"\n]}\n")


def _properties(eddies: pd.DataFrame) -> list[bytes]:
    table = eddies.drop(columns="outline").assign(lon=(eddies["lon"] + 180) % 360 - 180)
    for name in table.select_dtypes("datetime"):
        table[name] = table[name].dt.strftime("%Y-%m-%d")
    text = table.to_json(orient="records", lines=True, double_precision=DECIMALS)
    return text.encode().splitlines()


def _geometries(eddies: pd.DataFrame) -> Iterator[bytes]:
    """Longitudes run from -180 to 180, and an outline that crosses the dateline is cut there."""
    points, eddy = shapely.get_coordinates(eddies["outline"].to_numpy(), return_index=True)
    points[:, 0] -= 360 * np.round(eddies["lon"].to_numpy() / 360)[eddy]
    starts = np.searchsorted(eddy, np.arange(len(eddies)))
    crossing = np.maximum.reduceat(np.abs(points[:, 0]), starts) > 180
    for ring, crosses in zip(np.split(points.round(DECIMALS), starts[1:]), crossing, strict=True):
        if crosses:
            copies = (shapely.Polygon(ring + np.array([shift, 0])) for shift in (-360, 0, 360))
            parts = shapely.get_parts([shapely.clip_by_rect(copy, *WORLD) for copy in copies])
            whole = shapely.multipolygons(parts[~shapely.is_empty(parts)])
            yield shapely.to_geojson(shapely.orient_polygons(whole)).encode()
        else:  # faster than `shapely.to_geojson`
            yield msgspec.json.encode({"type": "Polygon", "coordinates": [ring.tolist()]})
