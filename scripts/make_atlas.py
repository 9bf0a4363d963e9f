"""Derive the atlas of seasonal cycles from NOAA's COADS monthly climatology.

Run `python -m scripts.make_atlas` in a clone that has `../shared`.
"""

import numpy as np
import xarray as xr
from scipy.spatial import KDTree

from bench.cases import SHARED
from offing.io.sphere import to_points
from offing.preprocessing.atlas import ATLAS_FILE
from offing.preprocessing.climatology import harmonics

# An atlas cell with a missing month takes the mean cycle of this many complete cells nearby.
NEAREST_CELLS = 3

CREDIT = (
    "Derived from the NOAA Comprehensive Ocean-Atmosphere Data Set (COADS) monthly climatology "
    "of sea surface temperature. US government data, public domain."
)


def main():
    monthly = xr.load_dataset(SHARED / "data/atlas/coads_sst_monthly.nc")["sst"]
    complete = monthly.notnull().all("month").to_numpy()
    days = np.arange("2001-01-01", "2002-01-01", dtype="M8[D]")
    month = days.astype("M8[M]").astype(int) % 12
    # Each harmonic is averaged over a month, as the atlas's values are.
    terms = np.array([harmonics(days[month == number]).mean(axis=1) for number in range(12)])
    design = np.column_stack([np.ones(12), terms])
    fitted = np.linalg.lstsq(design, monthly.to_numpy()[:, complete])[0][1:].T

    points = to_points(*np.meshgrid(monthly["lat"], monthly["lon"], indexing="ij"))
    _, nearest = KDTree(points[complete]).query(points, NEAREST_CELLS)
    cycles = fitted[nearest].mean(axis=2)
    cycles[complete] = fitted

    atlas = xr.Dataset(
        {"cycle": (("lat", "lon", "harmonic"), cycles, {"units": "degC"})},
        {"lat": monthly["lat"], "lon": monthly["lon"]},
        {"title": "Annual harmonics of sea surface temperature", "credit": CREDIT},
    )
    packing = {"dtype": "int16", "scale_factor": 0.01, "_FillValue": -32768, "zlib": True}
    atlas.to_netcdf(ATLAS_FILE, encoding={"cycle": packing})


if __name__ == "__main__":
    main()
