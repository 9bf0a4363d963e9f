"""Draws charts and maps with matplotlib, and saves them. None of it needs a display.

The sizes and margins here are in inches or in fractions of a figure, and were chosen by eye.
"""

import io
from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any, cast

import numpy as np
import shapely
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.colors import (
    BoundaryNorm,
    Colormap,
    LinearSegmentedColormap,
    ListedColormap,
    Normalize,
)
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch
from matplotlib.path import Path as Outline
from matplotlib.ticker import MaxNLocator
from PIL import Image

from offing.errors import InputError
from offing.io.regions import edges
from offing.io.writing.folders import MADE_BY
from offing.report.blocks import Drawing
from offing.report.coasts import Rings, land_around
from offing.report.shapes import THIN, Chart, Line, Maps, colours_of
from offing.report.wording import axis_label, degrees

WIDTH, CHART_HEIGHT, STACKED_CHART_HEIGHT = 10, 3.5, 1.9
LAND, COAST, NO_DATA = "#cdc8be", "#4d4a44", "#e9edf0"
PRINT_DPI = 300  # what journals commonly ask for
ANIMATION_DPI, FRAME_MILLISECONDS = 110, 350
MAX_MARKED_POINTS = 15  # a line with no more points than this shows each as a dot

UserAxes = Axes | Sequence[Axes] | np.ndarray | None  # the keyword `ax` of the figure functions


def draw(drawing: Drawing, stamp: str = "", ax: UserAxes = None) -> Figure:
    """Return a drawing as a figure, with `stamp`, such as "SIMULATED", in its corner.

    With `ax`, the first of its panels are drawn on those axes, and their figure is returned.
    """
    if isinstance(drawing, Maps):
        figure = _draw_maps(drawing, ax)
    elif isinstance(drawing, Chart | Sequence):
        charts = [drawing] if isinstance(drawing, Chart) else drawing
        # Time series go one above another, as on the page, and other charts side by side.
        figure = chart_grid(charts, 1 if all(chart.dated for chart in charts) else len(charts), ax)
    elif isinstance(drawing, Figure):
        figure = drawing
    else:
        raise InputError(
            f"A Plot takes a matplotlib Figure, not a {type(drawing).__name__}. "
            "If you have axes, give `axes.figure`."
        )
    return stamped(figure, stamp, ax)


def stamped(figure: Figure, stamp: str, ax: UserAxes = None) -> Figure:
    """Write `stamp` in the corner of a figure or, if a user gave axes, of the first of those."""
    style: dict[str, Any] = {"color": "#a33", "fontsize": 8, "va": "top"}
    if stamp and ax is not None:
        first = given_axes(ax)[0]
        first.text(0.01, 0.99, stamp, transform=first.transAxes, **style)
    elif stamp and all(text.get_text() != stamp for text in figure.texts):
        figure.text(0.003, 0.995, stamp, **style)
    return figure


def panels_of(figure: Figure, ax: UserAxes) -> list[Axes]:
    """The axes on which `map_panels` drew, in order. A colour bar's may follow them."""
    return figure.axes if ax is None else given_axes(ax)


def given_axes(ax: UserAxes) -> list[Axes]:
    """The axes that a user gave as `ax`, in order."""
    axes = list(np.array(ax, object).flat)
    if not axes or not all(isinstance(each, Axes) for each in axes):
        raise InputError("Give ax as matplotlib axes, or as a list or an array of them.")
    return axes


def save_figure(figure: Figure, path: Path) -> None:
    """Save a figure as PNG or SVG, by the suffix of `path`, marked as Offing's."""
    marks = {"Software": MADE_BY} if path.suffix == ".png" else {"Creator": MADE_BY, "Date": None}
    figure.savefig(path, dpi=PRINT_DPI, metadata=marks, bbox_inches="tight")


def save_animation(maps: Maps, stamp: str, path: Path) -> None:
    """Save a GIF with a frame for each map, and with `stamp` before each title."""
    frames = []
    for title, values in zip(maps.titles, maps.layer.values, strict=True):
        layer, image = replace(maps.layer, values=values[None]), io.BytesIO()
        figure = draw(Maps(maps.grid, [f"{stamp} {title}".strip()], layer))
        figure.savefig(image, format="png", dpi=ANIMATION_DPI, bbox_inches="tight")
        frames.append(Image.open(image).convert("RGB"))
    timing = {"duration": FRAME_MILLISECONDS, "loop": 0}
    frames[0].save(path, "GIF", save_all=True, append_images=frames[1:], comment=MADE_BY, **timing)


def map_panels(
    grid: xr.Dataset | xr.DataArray,
    maps: Any,
    titles: Sequence[str],
    colours: str | Colormap,
    scale: Normalize,
    label: str,
    max_columns: int = 4,
    ax: UserAxes = None,
) -> Figure:
    """Draw `maps`, each (lat, lon) on `grid`, at true aspect and with one colour bar, `label`.

    They go in rows, or one above another if the region is wide. The figure's first axes are the
    maps', in order, and its last is the colour bar's. With `ax`, the first maps go on those axes.
    """
    lat, lon = edges(grid["lat"].values), edges(grid["lon"].values)
    stretch = 1 / max(np.cos(np.deg2rad(lat.mean())), 0.1)
    if ax is None:
        aspect = float(np.clip(stretch * np.ptp(lat) / np.ptp(lon), 0.1, 10))
        *panels, bar_axes = _new_map_axes(len(titles), aspect, max_columns)
        place: dict[str, Any] = {"cax": bar_axes}
    else:
        panels = given_axes(ax)[: len(titles)]
        place = {"ax": panels}
    land = land_around(grid, np.asarray(maps))
    for axes, values, title in zip(panels, maps, titles, strict=False):
        mesh = axes.pcolorfast(lon, lat, np.asarray(values), cmap=colours, norm=scale)
        axes.set_title(title, fontsize=10, y=1, parse_math=False)
        axes.set(xlim=lon[[0, -1]], ylim=lat[[0, -1]], facecolor=NO_DATA, aspect=stretch)
        _draw_land(axes, land or [])
        _label_degrees(axes)
        if ax is None:
            axes.label_outer()
    figure = _figure_of(panels[0])
    if isinstance(scale, BoundaryNorm):
        bar = figure.colorbar(mesh, ticks=list(scale.boundaries[1:] - 0.5), format="%d", **place)
        bar.minorticks_off()
    else:
        bar = figure.colorbar(mesh, extend="both", **place)
    bar.set_label(label, parse_math=False)
    return figure


def draw_chart(axes: Axes, chart: Chart) -> dict[str, Any]:
    """Draw a chart on `axes`, and return the artists for a legend, by label."""
    artists = {line.label: _draw_line(axes, line) for line in chart.lines}
    for x, label in chart.marks:
        axes.axvline(x, color="0.6", linewidth=0.8)
        style: dict[str, Any] = {"fontsize": 8, "rotation": 90, "ha": "right", "va": "top"}
        axes.text(x, 1, label, transform=axes.get_xaxis_transform(), parse_math=False, **style)
    axes.set_xlabel(chart.xlabel, parse_math=False)
    axes.set_ylabel(chart.ylabel, parse_math=False)
    axes.set(ylim=chart.ylim, axisbelow=True)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", color="0.9")
    if chart.dated:
        axes.xaxis.set_major_locator(locator := AutoDateLocator(minticks=3, maxticks=8))
        axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))
    elif chart.ticks:
        axes.set_xticks(range(1, len(chart.ticks) + 1), chart.ticks)
    else:
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    return {label: artist for label, artist in artists.items() if label}


def chart_grid(charts: Sequence[Chart], columns: int, ax: UserAxes = None) -> Figure:
    """Draw charts row by row, in so many `columns`, under one legend, or else the first on `ax`."""
    if ax is not None:
        panels = given_axes(ax)
        first, *_ = [draw_chart(*pair) for pair in zip(panels, charts, strict=False)]
        if len(first) > 1:
            for text in (
                panels[0].legend(list(first.values()), list(first), frameon=False).get_texts()
            ):
                text.set_parse_math(False)
        return _figure_of(panels[0])
    rows, legend = len(charts) // columns, dict[str, Any]()
    figure = Figure((WIDTH, max(CHART_HEIGHT, rows * STACKED_CHART_HEIGHT)), layout="constrained")
    for axes, chart in zip(figure.subplots(rows, columns, squeeze=False).flat, charts, strict=True):
        legend |= draw_chart(axes, chart)
    if len(legend) > 1:
        place: dict[str, Any] = {"loc": "outside upper center", "ncols": 6, "frameon": False}
        for text in figure.legend(list(legend.values()), list(legend), **place).get_texts():
            text.set_parse_math(False)
    return figure


def _draw_line(axes: Axes, line: Line) -> Any:
    if line.low is not None:
        axes.fill_between(line.x, line.low, line.high, color=line.colour, alpha=0.18, linewidth=0)
        if len(line.x) == 1:
            axes.vlines(line.x, line.low, line.high, color=line.colour, alpha=0.3, linewidth=8)
    if line.kind == "bars":
        return axes.bar(line.x, line.y, color=line.colour)
    if line.kind == "dots":
        return axes.plot(line.x, line.y, ".", color=line.colour)[0]
    marker = "." if len(line.x) <= MAX_MARKED_POINTS and line.width > THIN else ""
    style = (0, line.dash) if line.dash else "-"
    look: dict[str, Any] = {"color": line.colour, "lw": line.width, "zorder": 2 + line.on_top}
    return axes.plot(line.x, line.y, ls=style, marker=marker, **look)[0]


def _draw_maps(maps: Maps, ax: UserAxes) -> Figure:
    layer, colours = maps.layer, colours_of(maps.layer.palette)
    panels = maps.grid, layer.values, maps.titles
    if not layer.classes:
        ramp = LinearSegmentedColormap.from_list("", colours)
        label = axis_label(layer.name, layer.units)
        figure = map_panels(*panels, ramp, Normalize(*layer.scale), label, ax=ax)
        for axes, track in product(panels_of(figure, ax)[: len(maps.titles)], maps.tracks):
            axes.plot(*track.points.T, color=track.colour, lw=0.9, marker=".", markevery=[-1])
        return figure
    count = len(layer.classes)
    steps = BoundaryNorm(np.arange(count + 1) - 0.5, count)
    figure = map_panels(*panels, ListedColormap(colours[:count]), steps, "", ax=ax)
    figure.axes[-1].set_yticklabels(layer.classes, fontsize=9)
    return figure


def _draw_land(axes: Axes, land: Rings) -> None:
    """matplotlib leaves a lake empty if its ring runs the other way round than the land's."""
    polygons, outlines = [shapely.Polygon(ring) for ring in land], []
    for ring, polygon in zip(land, polygons, strict=True):
        depth = shapely.contains_xy(polygons, *ring[0]).sum()
        is_turned = polygon.exterior.is_ccw == bool(depth % 2)
        outlines.append(Outline(ring[::-1] if is_turned else ring, closed=True))
    if outlines:
        whole = Outline.make_compound_path(*outlines)
        axes.add_artist(PathPatch(whole, facecolor=LAND, edgecolor=COAST, linewidth=0.4))


def _label_degrees(axes: Axes) -> None:
    axes.locator_params(nbins=4, steps=[1, 2, 5, 10], min_n_ticks=3)
    west, east = axes.get_xlim()
    # A label at the very edge would run into the next panel's.
    axes.set_xticks([lon for lon in axes.get_xticks() if west <= lon < east - 0.04 * (east - west)])
    axes.xaxis.set_major_formatter(lambda lon, _: degrees((lon + 180) % 360 - 180, "WE"))
    axes.yaxis.set_major_formatter(lambda lat, _: degrees(lat, "SN"))
    axes.tick_params(labelsize=8)


def _figure_of(axes: Axes) -> Figure:
    return cast(Figure, axes.get_figure(root=True))


def _new_map_axes(count: int, aspect: float, max_columns: int) -> list[Axes]:
    """A new figure's axes for maps whose height is `aspect` times their width, and for a bar."""
    columns = min(count, max_columns)
    if aspect < 0.5 and count < 8:  # a few maps of a wide region
        columns = 1 if count <= 4 else 2
    rows = -(-count // columns)
    max_height = 2.4 if rows > 1 and max_columns > 2 else 4
    panel_height = min(0.75 * WIDTH / columns * aspect, max_height)
    height = rows * (panel_height + 0.45) + 0.4
    top, bottom = 1 - 0.35 / height, 0.5 / height
    right = min(0.88, 0.07 + 1.08 * columns * max(panel_height / aspect, 1.9) / WIDTH)

    figure = Figure((WIDTH, height))
    figure.subplots_adjust(0.07, bottom, right, top, wspace=0.08, hspace=0.45 / panel_height)
    panels = [figure.add_subplot(rows, columns, number + 1) for number in range(count)]
    return [*panels, figure.add_axes((right + 0.02, bottom, 0.014, top - bottom))]
