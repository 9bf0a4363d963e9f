"""Draws the clusters that CENS learned, with matplotlib."""

from collections.abc import Mapping

import numpy as np
import xarray as xr
from matplotlib.colors import BoundaryNorm, ListedColormap
from matplotlib.figure import Figure

from offing.report.page import stamp_of
from offing.report.plotting import UserAxes, map_panels, panels_of, stamped
from offing.verification.shelf import SHELF_DEPTH

# Pale, so that the depth contours can be read over them.
COLOURS = ("#9ecae1", "#fdd870", "#7bccb0", "#f4a582", "#d8b5dd", "#c2d86a", "#f7c6d9", "#d9c3a0")
CONTOURS = (50, SHELF_DEPTH, 1000, 3000)  # metres; round depths on the shelf, slope and abyss


def cluster_maps(learned: Mapping[str, xr.Dataset], *, ax: UserAxes = None) -> Figure:
    """Map the level that each cell used most, over depth contours where the depth is known.

    Parameters
    ----------
    learned : dict of xarray.Dataset
        For the title of each panel, the `learned["cens"]` of a backtest.
    ax : matplotlib.axes.Axes or list of them, optional
        Axes of your own. Each takes one panel, in order, and any further panels are left out.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> from offing.report.levels import cluster_maps
    >>> figure = cluster_maps({"Clusters": scorecard.learned["cens"]})  # doctest: +SKIP
    """
    count = max(dataset.sizes["level"] for dataset in learned.values())
    colours = ListedColormap([COLOURS[level % len(COLOURS)] for level in range(count + 1)])
    scale = BoundaryNorm(np.arange(count + 1) + 0.5, count)
    clusters = [dataset["cluster"] for dataset in learned.values()]
    figure = map_panels(clusters[0], clusters, list(learned), colours, scale, "Level", ax=ax)
    for axes, dataset in zip(panels_of(figure, ax), learned.values(), strict=False):
        if (depth := dataset.get("depth")) is None or min(depth.shape) == 1:
            continue
        if levels := [metres for metres in CONTOURS if depth.min() < metres < depth.max()]:
            widths = [1.8 if metres == SHELF_DEPTH else 0.6 for metres in levels]
            lines = axes.contour(
                depth.lon, depth.lat, depth, levels, colors="0.1", linewidths=widths
            )
            axes.clabel(lines, fontsize=7, fmt="%d")
    return stamped(figure, stamp_of(next(iter(learned.values()))), ax)
