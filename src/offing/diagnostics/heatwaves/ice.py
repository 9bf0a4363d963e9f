"""Ice is never a heatwave, although its threshold may be the freezing point itself."""

import numpy as np
import xarray as xr

from offing.io.quantities import Values
from offing.preprocessing.floor import WARMEST_ICE

# Water within this many °C of a freezing cell's coldest climatology counts as ice. Analyses vary
# by a tenth or two under ice, with its concentration and the salinity.
ICE_MARGIN = 0.3


def ice_temperature(thresholds: xr.Dataset) -> Values:
    """As (lat, lon): the temperature up to which a cell has ice, or -inf if it never does.

    Cold spells and a user's own fixed thresholds take no account of ice.
    """
    coldest = np.fmin.reduce(thresholds["climatology"].to_numpy(), axis=0)
    applies = thresholds.attrs["percentile"] > 50 and thresholds.attrs["baseline"] != "given"
    return np.where(applies & (coldest <= WARMEST_ICE), coldest + ICE_MARGIN, -np.inf)


def path_thresholds(threshold: Values, ice: Values, today: Values) -> Values:
    """What a forecast must pass to count as a heatwave, as (day, place).

    Parameters
    ----------
    threshold
        The heatwave threshold on the days ahead, as (day, place).
    ice
        Each place's `ice_temperature`.
    today
        The temperature on the issue day. Ice stays on days that had ice in nine years of ten.
    """
    return np.where((today <= ice) & (threshold <= ice), np.inf, np.maximum(threshold, ice))
