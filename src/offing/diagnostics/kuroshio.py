"""The Kuroshio's path through the Luzon Strait, from the vorticity south-west of Taiwan."""

import numpy as np
import pandas as pd
import xarray as xr

from offing.diagnostics.currents import currents_of
from offing.diagnostics.slopes import HALF_WIDTH
from offing.diagnostics.timeline import Maps, day_labels, observed_part, sea_levels, validate_maps
from offing.errors import InputError
from offing.io.field import cut_to, sea_cells
from offing.io.grids.file_slice import provenance
from offing.io.regions import Region, RegionLike, parse_region, select_cells
from offing.io.sphere import KM_PER_DEGREE, Array
from offing.progress import notice

# It is attributed to Nan and others (2011), but has not been checked against that paper.
BOX = Region(118, 121, 19, 23)

MIN_DAYS = 365  # the path varies with the monsoon, so its mean needs a whole year
MIN_COVERAGE = 0.9  # the fraction of the box's sea that a day must have; chosen by judgement

PATHS = np.array(["looping", "leaking", "leaping"])  # from low vorticity to high

Thresholds = tuple[float, float]


def kuroshio_path(
    maps: Maps,
    forecast: Maps | None = None,
    *,
    box: RegionLike = BOX,
    thresholds: Thresholds | None = None,
) -> pd.DataFrame:
    """Classify the Kuroshio's path through the Luzon Strait on each day.

    The index is the geostrophic vorticity integrated over a box south-west of Taiwan. The path is
    looping when the index is low, leaping when it is high, and leaking in between.

    Parameters
    ----------
    maps : xarray.DataArray or xarray.Dataset
        A field of sea level that covers the box, or a forecast of it.
    forecast : xarray.Dataset, optional
        A forecast that continues the field `maps`.
    box : str or four numbers
        West, east, south and north, in degrees.
    thresholds : (float, float), optional
        The index below which the path is looping, and above which it is leaping, in m²/s. By
        default they are one standard deviation either side of the mean of the observed days. That
        needs 365 days; with fewer, the path is left empty.

    Returns
    -------
    pandas.DataFrame
        A row for each day: `time`, `index` in m²/s, `path`, and the thresholds `looping_below` and
        `leaping_above`. A forecast adds `issued`, `lead` and `checked`.

    Examples
    --------
    >>> import offing
    >>> field = offing.simulate_sea(days=400).sla
    >>> field = field.assign_coords(lat=field.lat - 12, lon=field.lon + 161)  # move it to Luzon
    >>> sorted(set(offing.kuroshio_path(field)["path"]))
    ['leaking', 'leaping', 'looping']
    """
    return classify_paths(sea_levels(validate_maps(maps), forecast), box, thresholds)


def classify_paths(
    timelines: list[xr.DataArray], box: RegionLike, thresholds: Thresholds | None
) -> pd.DataFrame:
    """As `kuroshio_path`, for timelines of sea level."""
    is_pair = np.shape(thresholds) == (2,)  # type: ignore[arg-type]
    if thresholds is not None and not (is_pair and thresholds[0] <= thresholds[1]):
        raise InputError(f"Give the Kuroshio's thresholds as low,high, not {thresholds}.")
    tables = []
    for timeline in timelines:
        index = path_index(timeline, parse_region(box))
        observed = index[: len(observed_part(timeline))]
        low, high = usual_range(observed) if thresholds is None else thresholds
        path = pd.Series(PATHS[(index >= low).astype(int) + (index > high)])
        table = day_labels(timeline).assign(index=index, path=path.where(np.isfinite(index + low)))
        tables.append(table.assign(looping_below=low, leaping_above=high))
    if np.isnan(low):
        notice(f"The Kuroshio's path is not classified: that needs {MIN_DAYS} observed days.")
    table = pd.concat(tables, ignore_index=True)
    table.attrs.update(provenance(timelines[0]))
    return table


def covers_box(field: xr.DataArray, box: Region = BOX) -> bool:
    """Whether a field's cells reach to within one cell of each side of the box."""
    try:
        rows, columns = select_cells(field["lat"].to_numpy(), field["lon"].to_numpy(), box)
    except InputError:
        return False
    spans = box.north - box.south, (box.east - box.west) % 360
    return all(
        degrees.size > 2 and (degrees.size + 1) * np.median(np.diff(degrees)) > span + 1e-3
        for (_, degrees), span in zip((rows, columns), spans, strict=True)
    )


def path_index(timeline: xr.DataArray, box: Region = BOX) -> Array:
    """Each day's vorticity integrated over the box, or NaN if too much of its sea is missing."""
    if not covers_box(timeline, box):
        raise InputError(f"The Kuroshio's path needs sea level over all of {box}.")
    # Vorticity is a second derivative, so it reads two stencils' widths around the box.
    margin = 2 * HALF_WIDTH * max(np.diff(timeline[axis]).max() for axis in ("lat", "lon"))
    wider = Region(box.west - margin, box.east + margin, box.south - margin, box.north + margin)
    vorticity = cut_to(currents_of(cut_to(timeline, wider))["vorticity"], box)
    lat, lon = vorticity["lat"].to_numpy(), vorticity["lon"].to_numpy()
    square_degrees = np.outer(np.gradient(lat) * np.cos(np.deg2rad(lat)), np.gradient(lon))
    area = square_degrees * (1000 * KM_PER_DEGREE) ** 2 * sea_cells(vorticity)
    coverage = np.tensordot(np.isfinite(vorticity.to_numpy()), area) / (area.sum() or np.nan)
    total = np.tensordot(np.nan_to_num(vorticity.to_numpy()), area)
    return np.asarray(total / np.where(coverage > MIN_COVERAGE, coverage, np.nan))


def usual_range(index: Array) -> Thresholds:
    """One standard deviation either side of the index's mean, or NaN with under a year of it."""
    known = index[np.isfinite(index)]
    if known.size < MIN_DAYS:
        return np.nan, np.nan
    return float(known.mean() - known.std()), float(known.mean() + known.std())


def mean_flow_index(timeline: xr.DataArray) -> float:
    """What the mean dynamic topography `mdt` of a sea level anomaly adds to each day's index."""
    return float(path_index(0 * timeline[-1:].rename("sla"))[0]) if "mdt" in timeline.coords else 0
