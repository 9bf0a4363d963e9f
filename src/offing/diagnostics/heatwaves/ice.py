"""Keep sea ice from counting as a heatwave where the threshold is the freezing point itself."""

import numpy as np
import xarray as xr

from offing.io.quantities import Values
from offing.preprocessing.floor import WARMEST_ICE

# Water within this many °C of a freezing cell's coldest climatology counts as ice. It is chosen by
# judgement: under ice, analyses vary by a tenth or two with its concentration and the salinity.
ICE_MARGIN = 0.3


def ice_temperature(thresholds: xr.Dataset) -> Values:
    """As (lat, lon): the temperature up to which a cell has ice, or -inf if it never does.

    Cold spells and fixed thresholds from the user take no account of ice.
    """
    coldest = np.fmin.reduce(thresholds["climatology"].to_numpy(), axis=0)
    applies = thresholds.attrs["percentile"] > 50 and thresholds.attrs["baseline"] != "given"
    return np.where(applies & (coldest <= WARMEST_ICE), coldest + ICE_MARGIN, -np.inf)


def path_thresholds(threshold: Values, ice: Values, today: Values) -> Values:
    """The temperature that a forecast must exceed to count as a heatwave, as (day, place).

    Parameters
    ----------
    threshold
        The heatwave threshold on the days ahead, as (day, place).
    ice
        Each place's `ice_temperature`.
    today
        The temperature on the issue day. A place that has ice today is taken to keep it on days
        whose threshold is ice too, which had ice in nine years of ten.
    """
    return np.where((today <= ice) & (threshold <= ice), np.inf, np.maximum(threshold, ice))
