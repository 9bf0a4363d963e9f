"""The report's figures. Each function returns a matplotlib figure, and none needs a display."""

from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from offing.models.registry import BASELINES
from offing.report.verdict import key_leads, pretty_units, units_label
from offing.verify.scorecard import Scorecard

WIDTH = 10  # inches
LAND = "#a6a6a6"
BASELINE_STYLES = {"persistence": "--", "damped": "-", "climatology": ":"}
MODEL_COLOURS = ("#0b6e99", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")


def forecast_maps(forecast: xr.Dataset) -> Figure:
    """The newest forecast at a few leads."""
    name = forecast.attrs["variable"]
    maps = _at_key_leads(forecast[name])
    colours = "magma" if name == "sst" else "viridis"
    return _map_row(maps, colours, Normalize(*np.nanpercentile(maps, [0.2, 99.8])), _units(maps))


def anomaly_maps(forecast: xr.Dataset) -> Figure:
    """The newest forecast's departure from the normal at a few leads."""
    maps = _at_key_leads(forecast[f"{forecast.attrs['variable']}_anomaly"])
    return _map_row(maps, "RdBu_r", _about_zero(maps), _units(maps))


def skill_maps(scorecard: Scorecard, model: str) -> Figure:
    """Where a model beat persistence, at a few of the checked leads."""
    leads = scorecard.by_lead["lead"].to_numpy()[scorecard.by_lead["checked"].to_numpy()[0]]
    maps = 100 * scorecard.by_cell["skill"].sel(model=model, lead=key_leads(leads))
    return _map_row(maps, "BrBG", _about_zero(maps.clip(-100)), "Skill, %")


def error_by_lead(scorecard: Scorecard) -> Figure:
    """RMSE of every model, and skill with its confidence interval."""
    scores = scorecard.by_lead
    figure = Figure((WIDTH, 3.6))
    left, right = figure.subplots(1, 2)
    figure.subplots_adjust(left=0.075, right=0.985, top=0.87, bottom=0.14, wspace=0.2)
    for number, name in enumerate(scores["model"].to_numpy()):
        own, leads = scores.sel(model=name), scores["lead"]
        colour = "0.35" if name in BASELINES else MODEL_COLOURS[number % len(MODEL_COLOURS)]
        style: dict[str, Any] = {
            "color": colour,
            "linestyle": BASELINE_STYLES.get(name, "-"),
            "marker": ".",
        }
        style["linewidth"], style["zorder"] = (1.2, 2) if name in BASELINES else (2.2, 3)
        left.plot(leads, own["rmse"], label=name, **style)
        if name != "climatology":  # its skill at day 1 would squash the rest
            right.plot(leads, 100 * own["skill"], **style)
        if name not in BASELINES:
            low, high = 100 * own["skill_low"], 100 * own["skill_high"]
            right.fill_between(leads, low.clip(-100), high, color=colour, alpha=0.18, linewidth=0)
    left.set_ylabel(f"RMSE {units_label(scorecard)}", parse_math=False)
    left.set_ylim(bottom=0)
    right.set_ylabel("% less error than persistence")
    for axes in (left, right):
        axes.set_xlabel("Days ahead")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(axis="y", color="0.9")
    figure.legend(loc="upper center", ncols=scores.sizes["model"], frameon=False)
    return figure


def _at_key_leads(forecast: xr.DataArray) -> xr.DataArray:
    return forecast.isel(issued=-1).sel(lead=key_leads(forecast["lead"].to_numpy()))


def _units(maps: xr.DataArray) -> str:
    return pretty_units(maps.attrs["units"])


def _about_zero(maps: xr.DataArray) -> Normalize:
    sizes = np.abs(maps.to_numpy()[np.isfinite(maps.to_numpy())])
    limit = np.percentile(sizes, 99) if sizes.size else 0
    return Normalize(-(limit or 1), limit or 1)


def _map_row(maps: xr.DataArray, colours: str, scale: Normalize, label: str) -> Figure:
    """A map for each lead, at true aspect, side by side or stacked if the region is very wide."""
    lat, lon = _edges(maps["lat"].to_numpy()), _edges(maps["lon"].to_numpy())
    stretch = 1 / max(np.cos(np.deg2rad(lat.mean())), 0.1)
    shape = float(np.clip(stretch * np.ptp(lat) / np.ptp(lon), 0.1, 10))  # height over width
    stacked = shape < 0.5
    rows, columns = (len(maps), 1) if stacked else (1, len(maps))
    panel = min(0.75 * WIDTH / columns * shape, 2.4 if stacked else 4)
    height = rows * (panel + 0.45) + 0.3
    figure = Figure((WIDTH, height))
    top, bottom = 1 - 0.35 / height, 0.4 / height
    figure.subplots_adjust(0.07, bottom, 0.88, top, wspace=0.08, hspace=0.45 / panel)
    panels = figure.subplots(rows, columns, squeeze=False).flat
    for axes, one in zip(panels, maps, strict=True):
        mesh = axes.pcolorfast(lon, lat, one.to_numpy(), cmap=colours, norm=scale)
        _dress_map(axes, one, stretch)
    bar = figure.add_axes((0.9, bottom, 0.014, top - bottom))
    figure.colorbar(mesh, cax=bar, extend="both").set_label(label, parse_math=False)
    return figure


def _dress_map(axes: Axes, one: xr.DataArray, stretch: float) -> None:
    date = f", {one['valid'].to_numpy().astype('M8[D]')}" if "valid" in one.coords else ""
    unchecked = " (unchecked)" if "checked" in one.coords and not one["checked"] else ""
    axes.set_title(f"Day {int(one['lead'])}{date}{unchecked}", fontsize=10, y=1)
    axes.set(facecolor=LAND, aspect=stretch)
    axes.locator_params(nbins=4, steps=[1, 2, 5, 10])
    axes.xaxis.set_major_formatter(lambda lon, _: _degrees((lon + 180) % 360 - 180, "WE"))
    axes.yaxis.set_major_formatter(lambda lat, _: _degrees(lat, "SN"))
    axes.tick_params(labelsize=8)
    axes.label_outer()


def _degrees(value: float, sides: str) -> str:
    return f"{abs(round(value, 4)):g}°{sides[int(value > 0)] if round(value, 4) % 180 else ''}"


def _edges(centres: np.ndarray) -> np.ndarray:
    if centres.size == 1:
        return np.array([centres[0] - 0.125, centres[0] + 0.125])
    padded = np.pad(centres, 1, "reflect", reflect_type="odd")
    edges: np.ndarray = (padded[1:] + padded[:-1]) / 2
    return edges
