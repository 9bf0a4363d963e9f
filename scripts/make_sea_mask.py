"""Derive the world's coarse sea mask from NOAA's ETOPO relief.

Run `python -m scripts.make_sea_mask` in a clone that has `../shared`.
"""

import xarray as xr

from bench.cases import SHARED
from offing.sources.weather_points import SEA_MASK_FILE

CREDIT = "Derived from NOAA NGDC ETOPO5, averaged to 20 minutes. US government data, public domain."


def main():
    elevation = xr.load_dataset(SHARED / "data/depth/etopo20_global.nc")["elevation"]
    attrs = {"title": "Cells that lie below sea level", "credit": CREDIT}
    mask = xr.Dataset({"sea": (elevation < 0).astype("i1").drop_attrs()}, attrs=attrs)
    mask.to_netcdf(SEA_MASK_FILE, encoding={"sea": {"zlib": True, "complevel": 9}})


if __name__ == "__main__":
    main()
