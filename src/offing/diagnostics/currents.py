"""Geostrophic currents and their vorticity, from sea level."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from offing.diagnostics.slopes import eastward, northward
from offing.diagnostics.timeline import Maps, is_forecast, sea_levels, validate_maps
from offing.executor.disk import DiskMaps
from offing.executor.limits import is_large
from offing.executor.parallel import batches, run_jobs, thread_map
from offing.io.grids.file_slice import provenance
from offing.io.quantities import Values
from offing.io.sphere import Array, speed_per_slope

BLOCK_VALUES = 500_000

TOTAL, ANOMALY = "geostrophic current", "geostrophic current anomaly"


def geostrophic_currents(maps: Maps) -> xr.Dataset:
    """`u`, `v` (m/s) and `vorticity` (1/s) of a sea level field or forecast, on its dimensions.

    A sea level anomaly gets the mean flow where it has an `mdt` coordinate. Without one the results
    are anomalies, and the attribute `flow` says so. They are NaN within 5° of the equator.
    """
    return compute_currents(validate_maps(maps))


def compute_currents(maps: Maps) -> xr.Dataset:
    """As `geostrophic_currents`, for a forecast or a field that is already valid."""
    flows = [currents_of(line) for line in sea_levels(maps)]
    if not is_forecast(maps):
        return flows[0]
    by_lead = [flow.swap_dims(time="lead").rename(time="valid") for flow in flows]
    joined = xr.concat(by_lead, "issued", coords=["valid"], compat="override", join="exact")
    return joined.sel(lead=np.ravel(maps["lead"])).assign_coords(
        {name: maps[name] for name in ("issued", "lead") if maps[name].ndim}
    )


def currents_of(line: xr.DataArray) -> xr.Dataset:
    mean = line["mdt"].to_numpy() if "mdt" in line.coords else np.float32(0)
    work = partial(_flows, line["lat"].to_numpy(), line["lon"].to_numpy(), mean)
    flow: Any = work(line.variable) if not is_large(line.size) else _on_disk(work, line.variable)
    kind = kind_of_flow(line)
    assuming = "" if kind == TOTAL else "_assuming_mean_sea_level_for_geoid"
    attrs = {
        name: {
            "standard_name": f"surface_geostrophic_{way}_sea_water_velocity{assuming}",
            "long_name": f"{way} {kind}",
            "units": "m s-1",
        }
        for name, way in (("u", "eastward"), ("v", "northward"))
    }
    attrs["vorticity"] = {"long_name": f"relative vorticity of the {kind}", "units": "s-1"}
    return xr.Dataset(
        {
            name: xr.Variable(line.dims, part, attrs[name])
            for name, part in zip(attrs, flow, strict=True)
        },
        line.drop_vars("mdt", errors="ignore").coords,
        {"Conventions": "CF-1.8", "flow": kind, **provenance(line)},
    )


def kind_of_flow(line: xr.DataArray) -> str:
    return TOTAL if line.name == "adt" or "mdt" in line.coords else ANOMALY


def _flows(lat: Array, lon: Array, mean: Any, maps: xr.Variable) -> Values:
    level, flow = maps.to_numpy(), np.empty((3, *maps.shape), np.float32)

    def fill(days: slice) -> None:
        flow[:, days] = _flow(np.add(level[days], mean, order="C"), lat, lon)

    thread_map(fill, batches(len(level), BLOCK_VALUES // level[0].size))
    return flow


def _on_disk(work: Callable[[xr.Variable], Values], maps: xr.Variable) -> list[Any]:
    stores = [DiskMaps(maps.shape, np.float32) for _ in range(3)]
    list(
        run_jobs(
            lambda days: partial(_keep, work, maps[days], stores, days.start), stores[0].blocks
        )
    )
    return [store.lazy() for store in stores]


def _keep(
    work: Callable[[xr.Variable], Values], maps: xr.Variable, stores: list[DiskMaps], day: int
) -> None:
    for store, values in zip(stores, work(maps), strict=True):
        store.write(values, day)


def _flow(level: Values, lat: Array, lon: Array) -> tuple[Values, Values, Values]:
    factor = speed_per_slope(lat).astype(np.float32)[:, None]
    shrinking = np.cos(np.deg2rad(lat)).astype(np.float32)[:, None]
    u, v = -factor * northward(level, lat), factor * eastward(level, lat, lon)
    return u, v, eastward(v, lat, lon) - northward(u * shrinking, lat) / shrinking
