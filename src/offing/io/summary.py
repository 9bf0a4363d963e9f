"""Describe what an input holds, even if it cannot be forecast."""

from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from offing.errors import NotDaily
from offing.executor.disk import map_blocks
from offing.io.dates import Period, dates_of, has_map, runs
from offing.io.field import DIMS, as_field, grid_coords
from offing.io.files.finding import Inputs, find_files
from offing.io.files.formats import errors_naming, format_of
from offing.io.grids.file_slice import FileSlice
from offing.io.grids.values import extremes
from offing.io.reader import open_field, read_slices

# The numbers of GeoTIFF's tags for a pixel's size, the top left corner and the fill value.
PIXEL_SCALE, TIE_POINT, NO_DATA = 33550, 33922, 42113


def inspect(subject: xr.DataArray | Inputs, **reading: Any) -> dict[str, Any]:
    """Describe the variable, grid, dates and gaps of a field or of files.

    Files that cannot be forecast, such as monthly means, are described too.

    Parameters
    ----------
    subject : xarray.DataArray, str, path, or a list of paths
        A field, or anything that `open_field` reads.
    **reading
        The options of `open_field`, such as ``var``, ``region``, ``start`` and ``end``. They apply
        only to files.

    Returns
    -------
    dict
        Plain values, as ``offing inspect --json`` prints them:

        - ``variable``, ``long_name``, ``units``, and the ``range`` of the values.
        - ``source``, altimetry's processing ``stream``, and whether the data are ``simulated``.
        - ``lat`` and ``lon``, each with its ``size``, ``first``, ``last`` and ``step``.
        - ``sea_cells``, and ``cells_with_gaps``, which lack a value on a day that others have one.
        - ``start``, ``end``, ``days``, ``missing_days``, and the dates of those ``gaps``.
        - ``refusal``, which says why the files are not a daily record, or is None.

    Examples
    --------
    >>> import offing
    >>> summary = offing.inspect(offing.simulate_sea(days=30, shape=(4, 5)).sst)
    >>> summary["variable"], summary["end"], summary["missing_days"]
    ('sst', '2020-09-15', 0)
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
        slices = read_slices(subject, var, region, period, units)
        if not any(part.stamps.size for part in slices):
            raise
        return _summary(_stacked(slices)) | {"refusal": str(refusal)}


def _stacked(slices: list[FileSlice]) -> xr.DataArray:
    """Join the slices that are on the first one's grid, whatever their time step."""
    first = slices[0]
    alike = [part for part in slices if part.values.shape[1:] == first.values.shape[1:]]
    coords = {"time": np.concatenate([part.stamps for part in alike]).astype("M8[s]")}
    values = np.concatenate([part.values for part in alike])
    grid = grid_coords(first.lat, first.lon)
    return xr.DataArray(values, coords | grid, DIMS, first.name, first.attrs).sortby("time")


def _raster(path: Path) -> xr.DataArray:
    """A GeoTIFF's first band, with a placeholder for its date."""
    from PIL import Image

    with errors_naming(path), Image.open(path) as image:
        band = image.getchannel(0) if image.mode.startswith("R") else image
        tags, values = dict(image.getexif()), np.array(band, float)[::-1]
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
    dates, has_data = dates_of(field), has_map(field)
    days_per_cell = np.asarray(sum(map_blocks(lambda maps: np.isfinite(maps).sum(axis=0), field)))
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
        "cells_with_gaps": int((days_per_cell[sea] < has_data.sum()).sum()),
        "start": str(dates[0]),
        "end": str(dates[-1]),
        "days": dates.size,
        "missing_days": int((~has_data).sum()),
        "gaps": runs(dates[~has_data]),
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
