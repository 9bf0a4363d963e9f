"""Geostrophic currents and their vorticity, from sea level."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from offing.diagnostics.slopes import eastward_derivative, northward_derivative
from offing.diagnostics.timeline import Maps, is_forecast, sea_levels, validate_maps
from offing.executor.disk import DiskMaps
from offing.executor.limits import is_large
from offing.executor.parallel import batches, run_jobs, thread_map
from offing.io.grids.file_slice import provenance
from offing.io.quantities import Values
from offing.io.sphere import Array, speed_per_slope

BLOCK_VALUES = 500_000  # that one thread works on at a time; chosen by judgement

TOTAL, ANOMALY = "geostrophic current", "geostrophic current anomaly"


def geostrophic_currents(maps: Maps) -> xr.Dataset:
    """Compute geostrophic currents and their vorticity from sea level.

    A sea level anomaly holds no mean flow. That is added if the field has the mean dynamic
    topography as its coordinate `mdt`. Otherwise the results are anomalies.

    Parameters
    ----------
    maps : xarray.DataArray or xarray.Dataset
        A field of sea level, a forecast of it, or that forecast's `paths`.

    Returns
    -------
    xarray.Dataset
        The eastward `u` and northward `v` in m/s, and the relative `vorticity` in 1/s, on the
        dimensions of `maps`. They are NaN within 5° of the equator. The attribute `flow` says
        whether they are anomalies.

    Examples
    --------
    >>> import offing
    >>> currents = offing.geostrophic_currents(offing.simulate_sea(days=10).sla)
    >>> list(currents), currents.attrs["flow"]
    (['u', 'v', 'vorticity'], 'geostrophic current anomaly')
    """
    return compute_currents(validate_maps(maps))


def compute_currents(maps: Maps) -> xr.Dataset:
    """As `geostrophic_currents`, for a forecast or a field that is already valid."""
    if isinstance(maps, xr.DataArray) and "path" in maps.dims:
        return xr.concat(
            map(compute_currents, maps.transpose("path", ...)),
            "path",
            coords="minimal",
            compat="override",
        )
    flows = [currents_of(timeline) for timeline in sea_levels(maps)]
    if not is_forecast(maps):
        return flows[0]
    by_lead = [flow.swap_dims(time="lead").rename(time="valid") for flow in flows]
    joined = xr.concat(by_lead, "issued", coords=["valid"], compat="override", join="exact")
    coords = {name: maps[name] for name in ("issued", "lead") if maps[name].ndim}
    return joined.sel(lead=np.ravel(maps["lead"])).assign_coords(coords)


def currents_of(timeline: xr.DataArray) -> xr.Dataset:
    """As `geostrophic_currents`, for one timeline of sea level."""
    mdt = timeline["mdt"].to_numpy() if "mdt" in timeline.coords else np.float32(0)
    compute = partial(_compute_flow, timeline["lat"].to_numpy(), timeline["lon"].to_numpy(), mdt)
    maps = timeline.variable
    u, v, vorticity = _compute_on_disk(compute, maps) if is_large(maps.size) else compute(maps)
    kind = kind_of_flow(timeline)
    suffix = "" if kind == TOTAL else "_assuming_mean_sea_level_for_geoid"

    def velocity_attrs(direction: str) -> dict[str, str]:
        name = f"surface_geostrophic_{direction}_sea_water_velocity{suffix}"
        return {"standard_name": name, "long_name": f"{direction} {kind}", "units": "m s-1"}

    vorticity_attrs = {"long_name": f"relative vorticity of the {kind}", "units": "s-1"}
    variables = {
        "u": xr.Variable(maps.dims, u, velocity_attrs("eastward")),
        "v": xr.Variable(maps.dims, v, velocity_attrs("northward")),
        "vorticity": xr.Variable(maps.dims, vorticity, vorticity_attrs),
    }
    attrs = {"Conventions": "CF-1.8", "flow": kind, **provenance(timeline)}
    return xr.Dataset(variables, timeline.drop_vars("mdt", errors="ignore").coords, attrs)


def for_particle_trackers(currents: xr.Dataset) -> xr.Dataset:
    """A timeline's currents with the plain axes and names that Parcels and OpenDrift look for."""
    plain = currents[["u", "v"]].reset_coords(drop=True)
    for name, direction in (("u", "eastward"), ("v", "northward")):
        plain[name] = plain[name].assign_attrs(standard_name=f"{direction}_sea_water_velocity")
    return plain


def kind_of_flow(timeline: xr.DataArray) -> str:
    """Whether the currents of this sea level include the mean flow, or are anomalies."""
    return TOTAL if timeline.name == "adt" or "mdt" in timeline.coords else ANOMALY


def velocities(heights: Values, lat: Array, lon: Array) -> tuple[Values, Values]:
    """The eastward and the northward current, from (day, lat, lon) sea level."""
    g_over_f = speed_per_slope(lat).astype(np.float32)[:, None]
    north, east = northward_derivative(heights, lat), eastward_derivative(heights, lat, lon)
    return -g_over_f * north, g_over_f * east


def _compute_flow(lat: Array, lon: Array, mdt: Any, maps: xr.Variable[Any, Any]) -> Values:
    """The u, v and vorticity as one (3, day, lat, lon) array."""
    values, flow = maps.to_numpy(), np.empty((3, *maps.shape), np.float32)
    cos_lat = np.cos(np.deg2rad(lat)).astype(np.float32)[:, None]

    def fill(days: slice) -> None:
        u, v = velocities(np.add(values[days], mdt, order="C"), lat, lon)
        du_dy = northward_derivative(u * cos_lat, lat) / cos_lat
        flow[:, days] = u, v, eastward_derivative(v, lat, lon) - du_dy

    thread_map(fill, batches(len(values), BLOCK_VALUES // values[0].size))
    return flow


def _compute_on_disk(
    compute: Callable[[xr.Variable[Any, Any]], Values], maps: xr.Variable[Any, Any]
) -> list[Any]:
    stores = [DiskMaps(maps.shape, np.float32) for _ in range(3)]
    blocks = stores[0].blocks
    list(run_jobs(lambda days: partial(_store, compute, maps[days], stores, days.start), blocks))
    return [store.lazy() for store in stores]


def _store(
    compute: Callable[[xr.Variable[Any, Any]], Values],
    maps: xr.Variable[Any, Any],
    stores: list[DiskMaps],
    day: int,
) -> None:
    for store, values in zip(stores, compute(maps), strict=True):
        store.write(values, day)
