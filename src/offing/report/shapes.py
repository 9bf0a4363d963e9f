"""Charts and maps as plain data, which both the page's script and matplotlib can draw."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

import numpy as np
import xarray as xr

from offing.models.registry import BASELINES
from offing.report.wording import key_leads

# After Okabe and Ito's colours, which colour-blind readers can tell apart.
BLUE, ORANGE, GREY, INK = "#0b6e99", "#d55e00", "#77848c", "#1c2a33"
MODEL_COLOURS = (BLUE, ORANGE, "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#6a3d9a", "#8c564b")

THRESHOLD_COLOURS = {"above": "#d7263d", "below": "#7b6fd0"}

# The lengths of dashes and gaps, and the widths of lines, in pixels. All were chosen by eye.
DASHED, DOTTED = (5, 3), (1, 2.5)
BASELINE_DASHES = {"persistence": DASHED, "climatology": DOTTED}
THICK, MEDIUM, THIN = 2.2, 1.5, 1.0

LEAD_AXIS = "Days ahead"

# Thermal, by Thyng and others (cmocean); viridis, by van der Walt and Smith; the rest from Brewer's
# ColorBrewer.
PALETTES = {
    "temperature": "042333 19337c 563b9c 83508f b15f82 df7064 f99341 f9c641 e8fa5b",
    "sequential": "440154 472d7b 3b528b 2c728e 21918c 28ae80 5ec962 addc30 fde725",
    "anomaly": "2166ac 4393c3 92c5de d1e5f0 f7f7f7 fddbc7 f4a582 d6604d b2182b",
    "sea level": "4393c3 92c5de d1e5f0 f7f7f7 fddbc7 f4a582 d6604d",  # pale, to draw eddies on
    "skill": "8c510a bf812d dfc27d f6e8c3 f5f5f5 c7eae5 80cdc1 35978f 01665e",
    "error": "f7fcfd e0ecf4 bfd3e6 9ebcda 8c96c6 8c6bb1 88419d 810f7c 4d004b",
    "variability": "ffffe5 f7fcb9 d9f0a3 addd8e 78c679 41ab5d 238443",
    "probability": "fffff0 ffeda0 fed976 feb24c fd8d3c fc4e2a e31a1c bd0026 800026",
    "marine heatwave": "cfe8f7 ffc866 ff6900 9e0000 2d0000 8f7bb8",
    "bleaching": "c8fafa fff000 faaa0a f00000 960000 a05024 f000f0 640064",  # Coral Reef Watch's
    "cold spell": "f7f4ee a8d3e6 5496c4 24508f 0b1433 8f7bb8",
}
CENTRED_PALETTES = ("anomaly", "skill")  # their middle colour stands for zero

# A colour scale spans these percentiles, so that a few outliers do not wash out the map. They are
# estimated from about this many values. Both are judgements.
SCALE_PERCENTILES, SCALE_SAMPLE = (0.3, 99.7), 200_000


@dataclass(frozen=True, eq=False)
class Line:
    """A series in a chart, with a band from `low` to `high` if they are given.

    `x` is numbers or dates. In an explorer's chart, `y`, `low` and `high` are (x, lat, lon).
    """

    label: str
    x: Any
    y: Any
    colour: str = BLUE
    dash: tuple[float, ...] = ()
    width: float = THICK
    low: Any = None
    high: Any = None
    kind: Literal["line", "dots", "bars"] = "line"
    on_top: bool = False  # of the chart's other lines

    @property
    def series(self) -> dict[str, Any]:
        """Those of `y`, `low` and `high` that it has, by name."""
        series = {"y": self.y, "low": self.low, "high": self.high}
        return {name: values for name, values in series.items() if values is not None}


@dataclass(frozen=True, eq=False)
class Chart:
    """Lines on one pair of axes."""

    ylabel: str
    xlabel: str
    lines: Sequence[Line]
    ylim: tuple[float | None, float | None] = (None, None)
    marks: Sequence[tuple[Any, str]] = ()  # the x and the label of each vertical line
    ticks: Sequence[str] = ()  # labels for x = 1, 2, ...

    @property
    def dated(self) -> bool:
        """Whether x is dates."""
        return np.issubdtype(np.asarray(self.lines[0].x).dtype, np.datetime64)


@dataclass(frozen=True, eq=False)
class Layer:
    """Maps as (frame, lat, lon), on one colour scale."""

    name: str
    note: str
    values: np.ndarray
    units: str
    palette: str
    scale: tuple[float, float]
    classes: Sequence[str] = ()  # names for the values 0, 1, ...
    interval: tuple[np.ndarray, np.ndarray] | None = None  # the 90% interval of the values
    model: str = ""  # if the reader chooses between the layers of several models

    @classmethod
    def scaled(cls, name: str, note: str, values: Any, units: str, palette: str) -> Layer:
        """Make a layer whose colour scale holds nearly all of the values."""
        values = np.asarray(values)
        finite = values[np.isfinite(values)]
        sample = finite[:: 1 + finite.size // SCALE_SAMPLE] if finite.size else [0]
        low, high = map(float, np.percentile(sample, SCALE_PERCENTILES))
        if palette in CENTRED_PALETTES:
            low, high = -max(-low, high), max(-low, high)
        constant = np.isclose(low, high, rtol=1e-6, atol=0)
        scale = (low - 1, high + 1) if constant else (low, high)
        return cls(name, note, values, units, palette, scale)


class Track(NamedTuple):
    """A path on a map, with a (lon, lat) point for each of some dates."""

    label: str
    colour: str
    dates: np.ndarray
    points: np.ndarray
    episode: str | None = None  # the key of the episode that it belongs to; None for all
    cones: Sequence[np.ndarray | None] = ()  # around each point, where it may be instead


class Episode(NamedTuple):
    """A period that an interactive map can show, such as one heatwave or one eddy's life."""

    key: str  # in the page's address
    label: str
    first: np.datetime64
    last: np.datetime64
    opens_on: np.datetime64
    place: tuple[float, float] | None = None  # the (lat, lon) of the cell that it opens on


@dataclass(frozen=True, eq=False)
class Maps:
    """A layer's frames, side by side. `grid` is anything with the coordinates `lat` and `lon`."""

    grid: xr.Dataset | xr.DataArray
    titles: Sequence[str]
    layer: Layer
    tracks: Sequence[Track] = ()


class Overlay(NamedTuple):
    """Eddies and currents over an explorer's map."""

    data: dict[str, Any]  # for the page's script
    caption: str
    draw_still: Callable[[], Any]  # draws the same as a matplotlib figure


@dataclass(frozen=True, eq=False)
class Explorer:
    """An interactive map: layers with a slider over their frames, and a chart for a chosen cell."""

    grid: xr.Dataset | xr.DataArray
    frames: Sequence[str]  # their titles
    layers: Sequence[Layer]
    chart: Chart
    positions: np.ndarray  # of the frames on the chart's x axis
    sites: Sequence[tuple[str, int, int]] = ()  # the name, row and column of each
    overlay: Overlay | None = None
    episodes: Sequence[Episode] = ()  # the page opens on the first; with none, on the first frame
    tracks: Sequence[Track] = ()

    def key_maps(self, layer: Layer, leads: Sequence[int] = ()) -> Maps:
        """Pick a layer's frames at some leads: by default the first, the last and one between."""
        start = self.positions.searchsorted(self.episodes[0].first) if self.episodes else 0
        usual = key_leads(np.arange(len(self.frames) - start) + 1)
        frames = [start + lead - 1 for lead in leads or usual]
        tracks = [track for track in self.tracks if track.episode is None]
        titles = [self.frames[frame] for frame in frames]
        return Maps(self.grid, titles, replace(layer, values=layer.values[frames]), tracks)

    def stills(self) -> dict[str, Any]:
        """Return what it shows as drawings for print, by name: each layer, and any overlay."""
        stills: dict[str, Any] = {f"map {each.name}": self.key_maps(each) for each in self.layers}
        if self.overlay:
            stills["eddies and currents"] = self.overlay.draw_still()
        return stills


def model_lines(
    x: Any, scores: xr.DataArray, band: Sequence[xr.DataArray] = (), skip: str = ""
) -> list[Line]:
    """Make a line for each model but `skip`, from `scores` as (model, x).

    `band` is the lower and the upper bound of the scores. Baselines are grey, and have no band.
    """
    lines = []
    for index, name in enumerate(map(str, scores["model"].values)):
        y, colour = scores[index].values, MODEL_COLOURS[index % len(MODEL_COLOURS)]
        if name in BASELINES:
            lines.append(Line(name, x, y, GREY, BASELINE_DASHES.get(name, ()), MEDIUM))
        else:
            low, high = (bound[index].values for bound in band) if band else (None, None)
            lines.append(Line(name, x, y, colour, low=low, high=high))
    return [line for line in lines if line.label != skip]


def lead_chart(ylabel: str, scores: xr.DataArray, lowest: float | None = None) -> Chart:
    """Chart `scores`, as (model, lead), on a y axis that starts at `lowest` if that is given."""
    return Chart(ylabel, LEAD_AXIS, model_lines(scores["lead"].values, scores), (lowest, None))


def with_on_top(chart: Chart, label: str) -> Chart:
    """Have a chart draw any line of that `label` over the others."""
    lines = [replace(line, on_top=True) if line.label == label else line for line in chart.lines]
    return replace(chart, lines=lines)


def evenly_spaced(size: int, most: int) -> np.ndarray:
    """Return at `most` so many indices of a series of some `size`, with its first and its last."""
    return np.linspace(0, size - 1, min(most, size)).round().astype(int)


def colours_of(palette: str) -> list[str]:
    """Return the colours of one of the `PALETTES`."""
    return [f"#{code}" for code in PALETTES[palette].split()]
