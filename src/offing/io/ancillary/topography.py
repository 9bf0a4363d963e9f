"""The mean dynamic topography: what a sea level anomaly lacks for its currents to be whole."""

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


class Topography:
    """Takes `adt` - `sla` from files that have both, and reads no more of them than that needs."""

    def __init__(self) -> None:
        self.asked: np.ndarray = np.zeros((0, 0), bool)  # cells

    def wants(self, piece: FileSlice) -> bool:
        """Whether a piece has a cell that no file so far was asked about."""
        if piece.name != "sla" or piece.mdt is not None:
            return False
        if self.asked.shape != piece.values.shape[1:]:
            self.asked = np.zeros(piece.values.shape[1:], bool)
        return bool(np.isfinite(piece.values[:, ~self.asked]).any())

    def add_to(self, piece: FileSlice, dataset: xr.Dataset, region: Region | None) -> FileSlice:
        seen = np.isfinite(piece.values)
        new = seen.any(axis=0) & ~self.asked
        self.asked |= new
        wholes = [own for own in with_axes(dataset).values() if identify(own) is QUANTITIES["adt"]]
        if len(wholes) != 1:
            return piece
        days = piece.stamps[seen.argmax(axis=0)[new]].astype("M8[D]")
        period = Period(days.min(), days.max())
        whole = read_slice(wholes[0], piece.label, Recipe.of(wholes[0], region, None), period)
        if whole.values.shape != (anomaly := piece.values[period.holds(piece.stamps)]).shape:
            return piece
        return replace(piece, mdt=np.fmax.reduce(whole.values - anomaly, axis=0))


def with_mdt(field: xr.DataArray, path: PathLike) -> xr.DataArray:
    """A sea level anomaly with the coordinate `mdt`, sampled from a file on any regular grid."""
    if field.name != "sla":
        raise InputError(f"--mdt is for a sea level anomaly, but the input holds {field.name}.")
    mdt = read_fixed_map(path, field, "mean dynamic topography", ("mdt", "mdot", "zos", "adt"))
    if np.abs(mdt).max() > 9:
        raise InputError(f"{path} holds no mean dynamic topography: it passes 9 m.")
    holes, sea = np.isnan(mdt.to_numpy()), sea_cells(field)
    if (lacking := int((holes & sea).sum())) > sea.sum() / 10:
        raise InputError(f"{path} has no value at {lacking:,} of the {sea.sum():,} sea cells.")
    if lacking:
        notice(f"{lacking:,} sea cells have no value in {path}, and take the nearest one.")
    nearest = distance_transform_edt(holes, return_distances=False, return_indices=True)
    filled = np.where(sea, mdt.to_numpy()[tuple(nearest)], np.float32("nan"))
    return field.assign_coords(mdt=(("lat", "lon"), filled, MDT_ATTRS))
