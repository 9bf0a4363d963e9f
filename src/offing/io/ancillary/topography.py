"""Find the mean dynamic topography (MDT) that goes with a sea level anomaly.

The anomaly plus the MDT is the absolute dynamic topography, from which total currents follow.
"""

from dataclasses import replace

import numpy as np
import xarray as xr
from scipy.ndimage import distance_transform_edt

from offing.errors import InputError
from offing.io.ancillary.fixed_maps import read_fixed_map
from offing.io.dates import Period
from offing.io.field import MDT_ATTRS, sea_cells
from offing.io.files.finding import PathLike
from offing.io.grids.axes import with_axes
from offing.io.grids.file_slice import FileSlice, Recipe, read_slice
from offing.io.quantities import QUANTITIES, identify
from offing.io.regions import Region
from offing.progress import notice

PREFERRED_NAMES = ("mdt", "mdot", "zos", "adt")

# Both are judgements.
MAX_METRES = 9  # A map with larger values is something else, such as the geoid or the depth.
MAX_MISSING_FRACTION = 0.1  # of the sea cells, which are then filled from the nearest value


class Topography:
    """Derives the MDT as `adt` - `sla` from files that have both, reading as few days as it can."""

    def __init__(self) -> None:
        self.searched: np.ndarray = np.zeros((0, 0), bool)  # as (lat, lon)

    def wants(self, sla: FileSlice) -> bool:
        """Tell whether a slice has values in a cell for which no file has been searched yet."""
        if sla.name != "sla" or sla.mdt is not None:
            return False
        if self.searched.shape != sla.values.shape[1:]:
            self.searched = np.zeros(sla.values.shape[1:], bool)
        return bool(np.isfinite(sla.values[:, ~self.searched]).any())

    def add_to(self, sla: FileSlice, dataset: xr.Dataset, region: Region | None) -> FileSlice:
        """Add the MDT to a slice of `sla`, if the `dataset` that it was cut from also has `adt`."""
        has_value = np.isfinite(sla.values)
        new_cells = has_value.any(axis=0) & ~self.searched
        self.searched |= new_cells
        adts = [maps for maps in with_axes(dataset).values() if identify(maps) is QUANTITIES["adt"]]
        if len(adts) != 1:
            return sla
        days = sla.stamps[has_value.argmax(axis=0)[new_cells]].astype("M8[D]")
        period = Period(days.min(), days.max())
        adt = read_slice(adts[0], sla.label, Recipe.of(adts[0], region, None), period)
        if adt.values.shape != (anomaly := sla.values[period.holds(sla.stamps)]).shape:
            return sla
        return replace(sla, mdt=np.fmax.reduce(adt.values - anomaly, axis=0))


def with_mdt(field: xr.DataArray, path: PathLike) -> xr.DataArray:
    """Give a sea level anomaly the coordinate `mdt`, from a file on any regular grid."""
    if field.name != "sla":
        raise InputError(f"--mdt is for a sea level anomaly, but the input holds {field.name}.")
    mdt = read_fixed_map(path, field, "mean dynamic topography", PREFERRED_NAMES)
    if np.abs(mdt).max() > MAX_METRES:
        raise InputError(f"{path} is no mean dynamic topography: it exceeds {MAX_METRES} m.")
    holes, sea = np.isnan(mdt.to_numpy()), sea_cells(field)
    if (missing := int((holes & sea).sum())) > MAX_MISSING_FRACTION * sea.sum():
        raise InputError(f"{path} has no value at {missing:,} of the {sea.sum():,} sea cells.")
    if missing:
        notice(f"{missing:,} sea cells have no value in {path}, and take the nearest one.")
    nearest = distance_transform_edt(holes, return_distances=False, return_indices=True)
    filled = np.where(sea, mdt.to_numpy()[tuple(nearest)], np.float32("nan"))
    return field.assign_coords(mdt=(("lat", "lon"), filled, MDT_ATTRS))
