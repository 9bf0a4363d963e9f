"""What an input holds, at a glance, even if it cannot be forecast."""

from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from offing.errors import NotDaily
from offing.executor.disk import each_block
from offing.io.dates import Period, dates_of, has_map, runs
from offing.io.field import as_field, grid_coords
from offing.io.files.finding import Inputs, find_files
from offing.io.files.formats import format_of, naming
from offing.io.grids.file_slice import FileSlice
from offing.io.grids.values import extremes
from offing.io.reader import open_field, read_slices

# GeoTIFF's tags: a pixel's size, the top left corner, and the value for no data.
PIXEL_SCALE, TIE_POINT, NO_DATA = 33550, 33922, 42113


def inspect(subject: xr.DataArray | Inputs, **reading: Any) -> dict[str, Any]:
    """The variable, units, grid, dates and gaps of a field, or of files, as plain values.

    Keywords are those of `open_field`. `refusal` says why files are no daily record, if so.
    """
    if isinstance(subject, xr.DataArray):
        return _summary(as_field(subject))
    try:
        return _summary(open_field(subject, **reading))
    except NotDaily as refusal:
        if rasters := [path for path in find_files(subject) if format_of(path) == "GeoTIFF"]:
            undated = {"start": None, "end": None, "days": 0}
            return _summary(_raster(rasters[0])) | undated | {"refusal": str(refusal)}
        period = Period.parse(reading.get("start"), reading.get("end"))
        var, region, units = map(reading.get, ("var", "region", "units"))
        pieces = read_slices(subject, var, region, period, units)
        if not any(piece.stamps.size for piece in pieces):
            raise
        return _summary(_stacked(pieces)) | {"refusal": str(refusal)}


def _stacked(pieces: list[FileSlice]) -> xr.DataArray:
    first = pieces[0]
    alike = [piece for piece in pieces if piece.values.shape[1:] == first.values.shape[1:]]
    coords = {"time": np.concatenate([piece.stamps for piece in alike]).astype("M8[s]")}
    values = np.concatenate([piece.values for piece in alike])
    dims, grid = ("time", "lat", "lon"), grid_coords(first.lat, first.lon)
    return xr.DataArray(values, coords | grid, dims, first.name, first.attrs).sortby("time")


def _raster(path: Path) -> xr.DataArray:
    from PIL import Image

    with naming(path), Image.open(path) as image:
        tags, values = (
            image.getexif(),
            np.array(image.getchannel(0) if image.mode[0] == "R" else image, float)[::-1],
        )
    values[values == float(tags.get(NO_DATA, "nan"))] = np.nan
    width, height, *_ = tags.get(PIXEL_SCALE, (1, 1))
    west, north = tags.get(TIE_POINT, (0, 0, 0, 0, len(values)))[3:5]
    coords = {
        "time": [np.datetime64("2000-01-01")],
        "lat": north - height * (np.arange(len(values))[::-1] + 0.5),
        "lon": west + width * (np.arange(values.shape[1]) + 0.5),
    }
    attrs = {"long_name": "a raster's stored numbers", "units": ""}
    return xr.DataArray(values[None], coords, list(coords), "band 1", attrs)


def _summary(field: xr.DataArray) -> dict[str, Any]:
    dates, days_seen = dates_of(field), has_map(field)
    days_per_cell = np.asarray(sum(np.isfinite(maps).sum(axis=0) for maps in each_block(field)))
    sea = days_per_cell > 0
    return {
        "variable": field.name,
        "long_name": field.attrs["long_name"],
        "units": field.attrs["units"],
        "source": field.attrs.get("source", ""),
        "stream": field.attrs.get("stream", ""),
        "simulated": "simulated" in field.attrs,
        "lat": _axis(field["lat"]),
        "lon": _axis(field["lon"]),
        "sea_cells": int(sea.sum()),
        "cells_with_gaps": int((days_per_cell[sea] < days_seen.sum()).sum()),
        "start": str(dates[0]),
        "end": str(dates[-1]),
        "days": dates.size,
        "missing_days": int((~days_seen).sum()),
        "gaps": runs(dates[~days_seen]),
        "range": [float(f"{value:.6g}") for value in extremes(field)],
        "refusal": None,
    }


def _axis(axis: xr.DataArray) -> dict[str, float | None]:
    degrees = axis.to_numpy()
    return {
        "size": degrees.size,
        "first": float(degrees[0]),
        "last": float(degrees[-1]),
        "step": float(np.median(np.diff(degrees))) if degrees.size > 1 else None,
    }
