"""The Kuroshio's path through the Luzon Strait, from the vorticity south-west of Taiwan."""

import numpy as np
import pandas as pd
import xarray as xr

from offing.diagnostics.currents import currents_of
from offing.diagnostics.slopes import REACH
from offing.diagnostics.timeline import Maps, day_labels, observed_part, sea_levels, validate_maps
from offing.errors import InputError
from offing.io.field import cut_to, sea_cells
from offing.io.grids.file_slice import provenance
from offing.io.regions import Region, RegionLike, parse_region, select_cells
from offing.io.sphere import KM_PER_DEGREE, Array
from offing.progress import notice

BOX = Region(118, 121, 19, 23)

# The paths come and go with the monsoon, so fewer days than a year's cannot say what is usual.
LEAST_DAYS = 365

PATHS = np.array(["looping", "leaking", "leaping"])  # from low vorticity to high

Thresholds = tuple[float, float]


def kuroshio_path(
    maps: Maps,
    forecast: Maps | None = None,
    *,
    box: RegionLike = BOX,
    thresholds: Thresholds | None = None,
) -> pd.DataFrame:
    """A row a day: `index`, the vorticity integrated over the box in m²/s, and `path`.

    The path is looping below the first of the `thresholds`, leaping above the second, and leaking
    between. By default they lie a standard deviation either side of the observed days' mean.
    """
    return classify_paths(sea_levels(validate_maps(maps), forecast), box, thresholds)


def classify_paths(
    lines: list[xr.DataArray], box: RegionLike, thresholds: Thresholds | None
) -> pd.DataFrame:
    """As `kuroshio_path`, for timelines of sea level."""
    if thresholds is not None and not (
        np.shape(thresholds) == (2,) and thresholds[0] <= thresholds[1]
    ):
        raise InputError(f"Give the Kuroshio's thresholds as low,high, not {thresholds}.")
    tables = []
    for line in lines:
        index = path_index(line, parse_region(box))
        low, high = (
            usual_range(index[: len(observed_part(line))]) if thresholds is None else thresholds
        )
        path = pd.Series(PATHS[(index >= low).astype(int) + (index > high)])
        known = path.where(np.isfinite(index + low))
        tables.append(
            day_labels(line).assign(index=index, path=known, looping_below=low, leaping_above=high)
        )
    if np.isnan(low):
        notice(f"The Kuroshio's path is not named: that takes {LEAST_DAYS} observed days.")
    table = pd.concat(tables, ignore_index=True)
    table.attrs.update(provenance(lines[0]))
    return table


def covers_box(field: xr.DataArray, box: Region = BOX) -> bool:
    """Whether a field's cells reach to each side of the box."""
    lat, lon = field["lat"].to_numpy(), field["lon"].to_numpy()
    try:
        rows, columns = select_cells(lat, lon, box)
    except InputError:
        return False
    spans = box.north - box.south, (box.east - box.west) % 360
    return all(
        degrees.size > 2 and (degrees.size + 1) * np.median(np.diff(degrees)) > span + 1e-3
        for (_, degrees), span in zip((rows, columns), spans, strict=True)
    )


def path_index(line: xr.DataArray, box: Region = BOX) -> Array:
    """Each day's integral. It is NaN if a tenth of the box's sea is missing that day."""
    if not covers_box(line, box):
        raise InputError(f"The Kuroshio's path needs sea level over all of {box}.")
    lat, lon = line["lat"].to_numpy(), line["lon"].to_numpy()
    margin = 2 * REACH * max(np.diff(lat).max(), np.diff(lon).max())
    wider = Region(box.west - margin, box.east + margin, box.south - margin, box.north + margin)
    vorticity = cut_to(currents_of(cut_to(line, wider))["vorticity"], box)
    lat, lon = vorticity["lat"].to_numpy(), vorticity["lon"].to_numpy()
    degrees = np.outer(np.gradient(lat) * np.cos(np.deg2rad(lat)), np.gradient(lon))
    area = degrees * (1000 * KM_PER_DEGREE) ** 2 * sea_cells(vorticity)
    seen = np.tensordot(np.isfinite(vorticity.to_numpy()), area)
    total = np.tensordot(np.nan_to_num(vorticity.to_numpy()), area)
    return np.asarray(total * area.sum() / np.where(seen > 0.9 * area.sum(), seen, np.nan))


def usual_range(index: Array) -> Thresholds:
    seen = index[np.isfinite(index)]
    if seen.size < LEAST_DAYS:
        return np.nan, np.nan
    return float(seen.mean() - seen.std()), float(seen.mean() + seen.std())


def mean_flow_index(line: xr.DataArray) -> float:
    """What a sea level anomaly's `mdt` adds to each day's index."""
    return float(path_index(0 * line[-1:].rename("sla"))[0]) if "mdt" in line.coords else 0.0
