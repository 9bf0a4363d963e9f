"""The chances of each path of the Kuroshio, and of its shedding an eddy."""

import numpy as np
import pandas as pd
import xarray as xr

from offing.diagnostics.kuroshio import BOX, PATHS, Thresholds, path_index
from offing.forecasting.uncertainty.logistic import BOUNDS
from offing.io.quantities import Values
from offing.io.sphere import Array

# A shedding is a day on which the path stops looping, while an anticyclone of so many metres lies
# in the box or up to so many degrees west of it. Both are judgements.
SHED_AMPLITUDE, SHED_DEGREES = 0.04, 2

EVENTS = (*PATHS, "shedding")


def kuroshio_events(
    today: xr.DataArray, paths: Values, anticyclones: pd.DataFrame, thresholds: Thresholds
) -> tuple[Array, Array]:
    """The index as (path, lead), and which of the `EVENTS` happen, as (event, path, lead).

    `today` is the issue day's map, as a field of one day. `paths` are (path, lead, lat, lon). A
    shedding counts from its day on. An event is NaN where the index or its thresholds are unknown.
    """
    grid = {name: axis.variable for name, axis in today.coords.items() if "time" not in axis.dims}
    index = np.array(
        [path_index(xr.DataArray(maps, grid, today.dims, today.name)) for maps in paths]
    )
    with_today = np.column_stack([np.repeat(path_index(today), len(index)), index])
    state = (with_today >= thresholds[0]).astype(int) + (with_today > thresholds[1])
    east = (anticyclones["lon"] - BOX.west + SHED_DEGREES) % 360
    near = anticyclones[
        (east <= BOX.east - BOX.west + SHED_DEGREES)
        & anticyclones["lat"].between(BOX.south, BOX.north)
        & (anticyclones["amplitude_m"] >= SHED_AMPLITUDE)
    ]
    sheds = np.zeros(index.shape, bool)
    sheds[near["path"], near["lead"] - 1] = True
    sheds &= (state[:, :-1] == 0) & (state[:, 1:] > 0) & np.isfinite(with_today[:, :-1] + index)
    events = [
        *(state[:, 1:] == n for n in range(PATHS.size)),
        np.logical_or.accumulate(sheds, axis=1),
    ]
    return index, np.where(np.isnan(index + thresholds[0]), np.nan, events)


def kuroshio_table(index: Array, events: Array, forecast: xr.Dataset) -> pd.DataFrame:
    """The table of `kuroshio_outlook.csv`, from the result of `kuroshio_events`."""
    lower, upper = np.quantile(index, BOUNDS, axis=0)
    labels = {name: forecast[name].to_numpy()[()] for name in ("issued", "lead", "valid")}
    chances = {f"probability_{k}": own.mean(axis=0) for k, own in zip(EVENTS, events, strict=True)}
    columns = {"index": index.mean(axis=0), "index_lower": lower, "index_upper": upper}
    table = pd.DataFrame(labels | chances | columns)
    return table.assign(
        checked=forecast["checked"].to_numpy(), simulated="simulated" in forecast.attrs
    )
