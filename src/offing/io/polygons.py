"""Polygons from GeoJSON, as a region to read or as a named area to forecast for."""

import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from offing.errors import InputError
from offing.io.quantities import Values
from offing.io.regions import Region, edges
from offing.io.sphere import Array

# A GeoJSON file, its parsed text, or anything with `__geo_interface__`, such as a shapely polygon.
PolygonLike = Any
AreasLike = Mapping[str, PolygonLike] | Sequence[str]  # or texts, as "Reserve=mpa.geojson"

MAX_AREAS = 100  # a judgement: each adds a map to the model and a chart to the report


def read_polygon(given: PolygonLike) -> shapely.Geometry:
    """All the polygons of some GeoJSON as one shape, whose longitudes do not jump at 180°."""
    label = str(given) if isinstance(given, str | Path) else "the polygon"
    try:
        if isinstance(given, str | Path):
            given = json.loads(Path(given).expanduser().read_bytes())
        parts = [
            _polygon(rings) for rings in _polygons_in(getattr(given, "__geo_interface__", given))
        ]
    except OSError as error:
        raise InputError(f"Cannot read {label}: {error.strerror}.") from None
    except InputError as error:
        raise InputError(f"Cannot use {label}: {error}.") from None
    except ValueError, TypeError, KeyError, IndexError, AttributeError:
        raise InputError(f"Cannot use {label}: it is not valid GeoJSON.") from None
    if not (parts := [part for part in parts if part.area > 0]):
        raise InputError(f"Cannot use {label}: it holds no polygon.")
    # Count the longitudes from the end of the widest gap between the parts.
    parts = sorted(
        (_shifted(p, -360 * ((p.bounds[0] + 180) // 360)) for p in parts), key=lambda p: p.bounds[0]
    )
    west, _, east, _ = shapely.bounds(parts).T
    reached = np.maximum.accumulate(east)
    first = int(np.argmax(west - np.append(reached[-1] - 360, reached[:-1])))
    return shapely.union_all([_shifted(part, 360 * (n < first)) for n, part in enumerate(parts)])


def read_areas(areas: AreasLike) -> dict[str, shapely.Geometry]:
    """The shape of each area, by its name."""
    if isinstance(areas, Mapping):
        pairs = list(areas.items())
    else:
        parts = (text.partition("=") for text in ([areas] if isinstance(areas, str) else areas))
        pairs = [
            (name, path) if equals else (Path(name).stem, name) for name, equals, path in parts
        ]
    names = [str(name).strip() for name, _ in pairs]
    if len(names) > MAX_AREAS:
        raise InputError(f"{len(names):,} areas are over the limit of {MAX_AREAS}.")
    if len(set(names)) < len(names) or not all(names):
        raise InputError("Give each area its own name, as in Reserve=reserve.geojson.")
    return {name: read_polygon(given) for name, (_, given) in zip(names, pairs, strict=True)}


def box_around(shape: shapely.Geometry) -> Region:
    """The smallest box that holds a shape from `read_polygon`."""
    west, south, east, north = shape.bounds
    return Region(west, east, south, north)


def holds_centres(shape: shapely.Geometry, lat: Array, lon: Array) -> np.ndarray:
    """Which (lat, lon) cells of a grid have their centre in a shape."""
    return np.asarray(shapely.intersects_xy(_around_globe(shape), lon, lat[:, None]))


def covered_shares(shape: shapely.Geometry, lat: Array, lon: Array) -> Values:
    """The share of each (lat, lon) cell that a shape covers."""
    shape, (south, west) = _around_globe(shape), (edges(lat), edges(lon))
    rows = np.flatnonzero((south[1:] > shape.bounds[1]) & (south[:-1] < shape.bounds[3]))
    cells = shapely.box(west[:-1], south[rows, None], west[1:], south[rows + 1, None])
    inside = shapely.contains_properly(shape, cells).astype(np.float32)
    cut = shapely.intersects(shape, cells) & (inside == 0)
    inside[cut] = shapely.area(shapely.intersection(shape, cells[cut])) / shapely.area(cells[cut])
    shares = np.zeros((lat.size, lon.size), np.float32)
    shares[rows] = inside
    return shares


def _polygons_in(item: Mapping[str, Any] | None) -> Iterator[Sequence[Any]]:
    """The rings of each polygon. Points and lines are passed over."""
    if item is None:
        return
    match item["type"]:
        case "FeatureCollection" | "GeometryCollection":
            for member in item.get("features") or item.get("geometries") or ():
                yield from _polygons_in(member)
        case "Feature":
            yield from _polygons_in(item["geometry"])
        case "Polygon":
            yield item["coordinates"]
        case "MultiPolygon":
            yield from item["coordinates"]


def _polygon(rings: Sequence[Any]) -> shapely.Geometry:
    """An edge goes the short way round, unless it runs from 180°W to 180°E exactly."""
    shell, *holes = (np.array([point[:2] for point in ring], float) for ring in rings)
    for ring in (shell, *holes):
        if not (np.abs(ring) <= (540, 90)).all():
            raise InputError(
                "its positions are not longitude and then latitude, in degrees. Save it in WGS 84"
            )
        if np.abs(ring[:, 0]).min() < 180 and np.isclose(
            np.unwrap(ring[:, 0], period=360)[-1], ring[-1, 0]
        ):
            ring[:, 0] = np.unwrap(ring[:, 0], period=360)
        ring[:, 0] += 360 * np.round((shell[:, 0].mean() - ring[:, 0].mean()) / 360)
    return shapely.make_valid(
        shapely.Polygon(shell, holes), method="structure", keep_collapsed=False
    )


def _shifted(shape: shapely.Geometry, degrees: float) -> shapely.Geometry:
    return shapely.transform(shape, lambda points: points + np.array([degrees, 0]))


def _around_globe(shape: shapely.Geometry) -> shapely.Geometry:
    """A shape with its copies at every other count of longitudes that a grid may use."""
    copies = shapely.union_all([_shifted(shape, turn) for turn in (-720, -360, 0, 360)])
    shapely.prepare(copies)
    return copies
