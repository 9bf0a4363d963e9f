"""The current at a site, and the eddy that is nearest to it."""

from collections.abc import Sequence

import numpy as np
import xarray as xr

from offing.diagnostics.currents import kind_of_flow, velocities
from offing.diagnostics.eddies.finding import COUNTED_AMPLITUDE, Finder
from offing.diagnostics.ellipses import offsets_km
from offing.diagnostics.slopes import HALF_WIDTH
from offing.forecasting.ensemble import Ensemble, has_ensemble
from offing.forecasting.uncertainty.logistic import BOUNDS

DIMS = ("issued", "lead")


def flow_at(forecast: xr.Dataset, cells: Sequence[tuple[int, int]]) -> list[xr.Dataset]:
    """For the cell at each row and column, the columns of `sites.csv` that are about the flow."""
    heights = forecast[forecast.attrs["variable"]]
    lat, lon, shape = heights["lat"].to_numpy(), heights["lon"].to_numpy(), heights.shape[:2]
    maps = heights.to_numpy().reshape(-1, lat.size, lon.size)
    mdt = heights["mdt"].to_numpy() if "mdt" in heights.coords else np.zeros(maps.shape[1:], "f4")
    eddies = Finder().find(maps, lat, lon).query(f"amplitude_m >= {COUNTED_AMPLITUDE}")
    ensemble, flows = Ensemble.in_forecast(forecast) if has_ensemble(forecast) else None, []
    for row, column in cells:
        box = tuple(slice(max(at - HALF_WIDTH, 0), at + HALF_WIDTH + 1) for at in (row, column))

        def current(
            values: np.ndarray, box: tuple[slice, ...] = box, at: tuple[int, int] = (row, column)
        ) -> np.ndarray:
            """East and north as a complex number, from (..., lat, lon) heights in the box."""
            u, v = velocities(
                (values + mdt[box]).reshape(-1, *values.shape[-2:]), lat[box[0]], lon[box[1]]
            )
            return np.asarray((u + 1j * v)[:, at[0] - box[0].start, at[1] - box[1].start]).reshape(
                -1, *shape
            )

        mean = current(maps[:, *box])[0]
        found = {"current_speed": np.abs(mean), "current_towards": _bearing(mean)}
        if ensemble is not None:
            paths = np.abs(current(ensemble.cut_to(*box).maps(ensemble.size)))
            found["current_speed_lower"], found["current_speed_upper"] = np.quantile(
                paths, BOUNDS, axis=0
            )
        found["flow"] = np.full(shape, kind_of_flow(heights))
        east, north = offsets_km(
            lat[row], lon[column], eddies["lat"].to_numpy(), eddies["lon"].to_numpy()
        )
        near = eddies.assign(km=np.hypot(east, north), bearing=_bearing(east + 1j * north))
        near = (
            near.sort_values("km").drop_duplicates("day").set_index("day").reindex(range(len(maps)))
        )
        for name in ("polarity", "km", "bearing", "amplitude_m", "radius_km"):
            found[f"eddy_{name}"] = near[name].to_numpy().reshape(shape)
        flows.append(xr.Dataset({name: (DIMS, values) for name, values in found.items()}))
    return flows


def _bearing(east_and_north: np.ndarray) -> np.ndarray:
    """In degrees clockwise from north."""
    return np.asarray((90 - np.angle(east_and_north, deg=True)) % 360)
