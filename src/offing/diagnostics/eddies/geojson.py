"""Eddies' outlines as GeoJSON (RFC 7946)."""

from collections.abc import Iterator
from pathlib import Path

import msgspec
import numpy as np
import pandas as pd
import shapely

from offing.executor.parallel import batches
from offing.io.files.finding import OUTPUT_MARK

WORLD = (-180, -90, 180, 90)


def write_geojson(eddies: pd.DataFrame, path: Path) -> None:
    """A feature for each row, with the other columns as its properties."""
    with path.open("wb") as file:
        file.writelines(_chunks(eddies))


def _chunks(eddies: pd.DataFrame) -> Iterator[bytes]:
    yield b'{"type":"FeatureCollection","%s":"eddies","features":[\n' % OUTPUT_MARK.encode()
    for rows in batches(len(eddies), 20_000):
        part = eddies.iloc[rows]
        table = part.drop(columns="outline").assign(lon=(part["lon"] + 180) % 360 - 180)
        dates = {
            str(name): table[name].dt.strftime("%Y-%m-%d")
            for name in table.select_dtypes("datetime")
        }
        properties = table.assign(**dates).to_json(orient="records", lines=True, double_precision=5)
        yield b",\n" * bool(rows.start) + b",\n".join(
            b'{"type":"Feature","geometry":%s,"properties":%s}' % (shape, own)
            for shape, own in zip(_geometries(part), properties.encode().splitlines(), strict=True)
        )
    yield b"\n]}\n"


def _geometries(eddies: pd.DataFrame) -> Iterator[bytes]:
    """Longitudes run from -180 to 180, and an outline over the dateline is cut there."""
    shapes = eddies["outline"].to_numpy()
    points, owner = shapely.get_coordinates(shapes, return_index=True)
    points[:, 0] -= 360 * np.round(eddies["lon"].to_numpy() / 360)[owner]
    starts = np.searchsorted(owner, np.arange(len(shapes)))
    crossing = np.maximum.reduceat(np.abs(points[:, 0]), starts) > 180
    for ring, crosses in zip(np.split(points.round(5), starts[1:]), crossing, strict=True):
        if crosses:
            copies = (shapely.Polygon(ring + np.array([turn, 0])) for turn in (-360, 0, 360))
            parts = shapely.get_parts([shapely.clip_by_rect(copy, *WORLD) for copy in copies])
            whole = shapely.multipolygons(parts[~shapely.is_empty(parts)])
            yield shapely.to_geojson(shapely.orient_polygons(whole)).encode()
        else:
            yield msgspec.json.encode({"type": "Polygon", "coordinates": [ring.tolist()]})
