"""Seas of any size, made by mirroring a real one."""

import netCDF4
import numpy as np
import xarray as xr

import offing
from bench.cases import SHARED

SOURCES = {"sst": "sst/tasman_sea.nc"} | dict.fromkeys(
    ("sla", "adt"), "sea-level/kuroshio_15_modes.nc"
)
STEP = 0.125  # degrees, so that the largest stays off the poles


def mirrored(size, count):
    positions = np.arange(count) % (2 * size)
    return np.minimum(positions, 2 * size - 1 - positions)


def tiled(name, cells, years, path):
    """Write about so many sea cells by so many years, packed by day as providers do."""
    field = offing.open_field(SHARED / "data" / SOURCES[name])
    values, days = field.values, int(365.25 * years)
    side = round(np.sqrt(cells / np.isfinite(values[0]).mean()))
    rows, columns = (mirrored(size, side) for size in values.shape[1:])
    axes = {
        "time": (np.arange(days), f"days since {str(field.time.values[0])[:10]}"),
        "lat": (15 + STEP * np.arange(side), "degrees_north"),
        "lon": (150 + STEP * np.arange(side), "degrees_east"),
    }
    with netCDF4.Dataset(path, "w") as file:
        for axis, (positions, units) in axes.items():
            file.createDimension(axis, positions.size)
            file.createVariable(axis, "f8", axis).units = units
            file[axis][:] = positions
        maps = file.createVariable(name, "i2", tuple(axes), fill_value=-32768)
        maps.setncatts(
            {"units": field.units, "scale_factor": np.float32(0.01 if name == "sst" else 1e-4)}
        )
        for first in range(0, days, 200):
            block = values[np.arange(first, min(first + 200, days)) % len(values)][:, rows][
                ..., columns
            ]
            maps[first : first + len(block)] = np.ma.array(
                np.nan_to_num(block), mask=np.isnan(block)
            )
    return path


def middle(field):
    """The latitude and longitude of a sea cell near the middle."""
    sea = field[0].stack(cell=("lat", "lon")).dropna("cell")
    cell = sea[np.hypot(sea.lat - sea.lat.mean(), sea.lon - sea.lon.mean()).values.argmin()]
    return float(cell.lat), float(cell.lon)


def write_outside_data(field, folder):
    """Write simulated weather, sensor readings and a year of guidance for a sea of temperature."""
    (lat, lon), random = middle(field), np.random.default_rng(0)
    series = field.sel(lat=lat, lon=lon).drop_attrs()
    series = series + random.normal(0, 0.3, len(series))
    series.to_series().rename("Temperature (°C)").to_csv(folder / "sensor.csv")
    air = series.expand_dims(["lat", "lon"]).assign_attrs(units="degC")
    air.rename("t2m").to_netcdf(folder / "weather.nc")
    runs = xr.concat([field[-365:].shift(time=-lead) for lead in range(1, 8)], "lead")
    runs = runs.assign_coords(lead=range(1, 8)).rename(time="issued").drop_attrs()
    runs += random.normal(0, 0.3, runs.shape)
    runs.assign_attrs(units="degC").to_netcdf(folder / "guidance.nc")
