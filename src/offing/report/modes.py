"""EOFs and their principal components, in words and figures, and the page of `offing eof`.

`eofs` is always what `offing.find_eofs` returns. `ax` is axes of your own to draw on, or a list of
them. Each takes one panel, in order, and any further panels are left out.
"""

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from offing.report.blocks import Block, Paragraph, Plot, caution_paragraphs, notice_paragraphs
from offing.report.page import Page, render_page, stamp_of
from offing.report.plotting import UserAxes, chart_grid, draw, stamped
from offing.report.shapes import BLUE, GREY, MEDIUM, ORANGE, THIN, Chart, Layer, Line, Maps
from offing.report.verdict import cautions_in
from offing.report.wording import axis_label, pretty_units

SHOWN_PATTERNS, SHOWN_SERIES = 8, 4  # as many as fit on a screen

DEFINITION = (
    "A mode, or empirical orthogonal function (EOF), is a fixed pattern in which the maps vary. "
    "Its principal component says how strong that pattern is on each day."
)


def mode_page(eofs: xr.Dataset) -> Page:
    """Render the page of `offing eof`."""
    caption = "The first patterns. Each has a mean square of one, so its component has the units."
    blocks: list[Block] = [
        *caution_paragraphs(cautions_in(eofs.attrs)),
        Paragraph(describe_modes(eofs), "finding"),
        Paragraph(DEFINITION, "quiet"),
        *notice_paragraphs(eofs.attrs),
        Plot(pattern_maps(eofs), caption, "modes"),
        Plot(_component_charts(eofs), "The first principal components.", "components"),
        Plot(_variance_chart(eofs), "The variance that the modes explain.", "variance"),
    ]
    return render_page(f"Modes of {eofs.attrs['long_name']}", [("", blocks)], eofs)


def describe_modes(eofs: xr.Dataset) -> str:
    """Say how much of the variance the modes explain."""
    count, share = eofs.sizes["mode"], eofs["share"].to_numpy()
    if count == 1:
        return f"The first mode holds {share[0]:.1%} of the variance."
    return f"{count} modes hold {share.sum():.1%} of the variance, and the first {share[0]:.1%}."


def mode_maps(eofs: xr.Dataset, *, ax: UserAxes = None) -> Figure:
    """Draw the first patterns."""
    return draw(pattern_maps(eofs), stamp_of(eofs), ax)


def pattern_maps(eofs: xr.Dataset) -> Maps:
    """Return the first patterns as maps for a page."""
    leading = eofs.isel(mode=slice(SHOWN_PATTERNS))
    titles = [f"Mode {mode}: {share:.1%}" for mode, share in leading["share"].to_series().items()]
    return Maps(leading, titles, Layer.scaled("Pattern", "", leading["eof"], "", "anomaly"))


def component_series(eofs: xr.Dataset, *, ax: UserAxes = None) -> Figure:
    """Draw the first principal components through time."""
    return draw(_component_charts(eofs), stamp_of(eofs), ax)


def variance_shares(eofs: xr.Dataset, *, ax: UserAxes = None) -> Figure:
    """Draw the variance that each mode explains, and the running total."""
    return draw(_variance_chart(eofs), stamp_of(eofs), ax)


def _component_charts(eofs: xr.Dataset) -> list[Chart]:
    time, units = eofs["time"].values, pretty_units(eofs["pc"].attrs["units"])
    components = eofs["pc"].isel(mode=slice(SHOWN_SERIES)).T.values
    return [
        Chart(axis_label(f"component {mode}", units), "", [Line("", time, component, width=THIN)])
        for mode, component in zip(eofs["mode"].values, components, strict=False)
    ]


def _variance_chart(eofs: xr.Dataset) -> Chart:
    modes, explained = eofs["mode"].values, 100 * eofs["share"].values
    bars = Line("each mode", modes, explained, kind="bars")
    total = Line("cumulative", modes, explained.cumsum(), ORANGE, width=MEDIUM)
    return Chart("Explained variance, %", "Mode", [bars, total], (0, 102))


def predicted_components(learned: xr.Dataset, leads: list[int], *, ax: UserAxes = None) -> Figure:
    """Draw the first components as forecast and as observed, with a column for each of `leads`.

    `learned` is a `backtest.learned["eof-ann"]`.
    """
    charts = predicted_charts(learned, leads)
    return stamped(chart_grid(charts, len(leads), ax), stamp_of(learned), ax)


def predicted_charts(learned: xr.Dataset, leads: list[int]) -> list[Chart]:
    """Return the panels of `predicted_components`, row by row."""
    charts = []
    for index, column in np.ndindex(learned.sizes["component"], len(leads)):
        component = learned.isel(component=index).sel(lead=(lead := leads[column]))
        observed, predicted = component["observed"], component["predicted"]
        valid = component["issued"].values + np.timedelta64(lead, "D")
        label = f"Day {lead}"
        if observed.std() > 0 and predicted.std() > 0:
            label += f", correlation {float(xr.corr(observed, predicted)):.3f}"
        lines = [
            Line("observed", valid, observed.values, GREY),
            Line("predicted", valid, predicted.values, BLUE, width=THIN),
        ]
        charts.append(Chart(f"Component {index + 1}", label, lines))
    return charts
