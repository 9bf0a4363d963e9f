"""Charts and maps as matplotlib figures and as files. None needs a display."""

import io
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.colors import BoundaryNorm, LinearSegmentedColormap, ListedColormap, Normalize
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from PIL import Image

from offing.io.writing.folders import MADE_BY
from offing.report.maps import WIDTH, map_panels
from offing.report.shapes import Chart, Maps, colours_of

Drawing = Figure | Maps | Chart | Sequence[Chart]


def draw(drawing: Drawing, stamp: str = "") -> Figure:
    if isinstance(drawing, Figure):
        figure = drawing
    elif isinstance(drawing, Maps):
        figure = _maps(drawing)
    else:
        figure = _charts([drawing] if isinstance(drawing, Chart) else drawing)
    if stamp:
        figure.text(0.003, 0.995, stamp, color="#a33", fontsize=8, va="top")
    return figure


def save_figure(figure: Figure, path: Path) -> None:
    metadata = (
        {"Software": MADE_BY} if path.suffix == ".png" else {"Creator": MADE_BY, "Date": None}
    )
    figure.savefig(path, dpi=300, metadata=metadata, bbox_inches="tight")


def save_animation(maps: Maps, stamp: str, path: Path) -> None:
    """A GIF with a frame for each map."""
    frames = []
    for title, values in zip(maps.titles, maps.layer.values, strict=True):
        figure = draw(replace(maps, titles=[title], layer=replace(maps.layer, values=values[None])))
        figure.axes[0].title.set_text(f"{stamp} {title}".strip())
        figure.savefig(image := io.BytesIO(), format="png", dpi=110, bbox_inches="tight")
        frames.append(Image.open(image).convert("RGB"))
    frames[0].save(
        path, save_all=True, append_images=frames[1:], duration=350, loop=0, comment=MADE_BY
    )


def dress_chart(axes: Axes, counted: str) -> None:
    """Style a chart whose x axis counts something."""
    axes.set_xlabel(counted)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", color="0.9")
    axes.set_axisbelow(True)


def dress_dates(axes: Axes) -> None:
    dress_chart(axes, "")
    axes.xaxis.set_major_locator(locator := AutoDateLocator(minticks=3, maxticks=8))
    axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))


def _maps(maps: Maps) -> Figure:
    layer, coords = maps.layer, [("lat", maps.lat), ("lon", maps.lon)]
    panels, colours = [xr.DataArray(own, coords) for own in layer.values], colours_of(layer.palette)
    if not layer.classes:
        scale, label = Normalize(*layer.scale), f"{layer.name}, {layer.units}".strip(", ")
        return map_panels(
            panels, maps.titles, LinearSegmentedColormap.from_list("", colours), scale, label
        )
    count = len(layer.classes)
    steps = BoundaryNorm(np.arange(count + 1) - 0.5, count)
    figure = map_panels(panels, maps.titles, ListedColormap(colours[:count]), steps, "")
    figure.axes[-1].set_yticklabels(layer.classes, fontsize=9)
    return figure


def _charts(charts: Sequence[Chart]) -> Figure:
    figure, legend = Figure((WIDTH, 3.5), layout="constrained"), dict[str, Any]()
    for axes, chart in zip(figure.subplots(1, len(charts), squeeze=False)[0], charts, strict=True):
        for line in chart.lines:
            style = (0, line.dash) if line.dash else "-"
            if line.kind == "bars":
                drawn: object = axes.bar(line.x, line.y, color=line.colour)
            elif line.kind == "dots":
                (drawn,) = axes.plot(line.x, line.y, ".", color=line.colour)
            else:
                marker = "." if len(line.x) < 16 and line.width > 1 else ""
                (drawn,) = axes.plot(
                    line.x,
                    line.y,
                    color=line.colour,
                    linestyle=style,
                    linewidth=line.width,
                    marker=marker,
                )
            if line.low is not None:
                axes.fill_between(line.x, line.low, line.high, color=line.colour, alpha=0.18, lw=0)
            legend |= {line.label: drawn} if line.label else {}
        for x, label in chart.marks:
            axes.axvline(x, color="0.6", linewidth=0.8)
            axes.text(
                x,
                1,
                label,
                transform=axes.get_xaxis_transform(),
                fontsize=8,
                rotation=90,
                ha="right",
                va="top",
                parse_math=False,
            )
        axes.set_ylabel(chart.title, parse_math=False)
        axes.set_ylim(*chart.bounds)
        dress_dates(axes) if np.asarray(chart.lines[0].x).dtype.kind == "M" else dress_chart(
            axes, chart.along
        )
        axes.set_xlabel(chart.along, parse_math=False)
        if chart.ticks:
            axes.set_xticks(range(1, len(chart.ticks) + 1), chart.ticks)
    if len(legend) > 1:
        key = figure.legend(
            list(legend.values()), list(legend), loc="outside upper center", ncols=6, frameon=False
        )
        for text in key.get_texts():
            text.set_parse_math(False)
    return figure
