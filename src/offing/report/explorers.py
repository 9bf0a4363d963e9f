"""What the interactive maps of several pages have in common."""

from collections.abc import Sequence

import numpy as np
import xarray as xr

from offing.io.dates import dates_of, mapped_days
from offing.report.packing import MAX_EXPLORER_VALUES
from offing.report.shapes import (
    DASHED,
    GREY,
    INK,
    ORANGE,
    THIN,
    Chart,
    Episode,
    Explorer,
    Layer,
    Line,
    evenly_spaced,
)
from offing.report.wording import (
    axis_label,
    capitalised,
    counted,
    name_frame,
    pretty_units,
    unchecked_mark,
)

RECENT_DAYS = 45  # of a record, that are mapped until an episode is picked. A judgement

# A page maps between so many days of a record: the most that fit with every cell. An episode gets
# no fewer maps than the last number, and those for which there is no room are not listed.
FEWEST_MAPS, MOST_MAPS, FEWEST_IN_EPISODE = 150, 350, 10

# The episode of rank n gets this number, divided by n, times as many maps as the last ones.
FIRST_EPISODE_FACTOR = 6

CURVE_STEP_DAYS = 5  # between the points of a climatology or a threshold, which are smooth


def choose_maps(
    field: xr.DataArray, episodes: Sequence[Episode] = (), layers: int = 1
) -> tuple[xr.DataArray, list[Episode]]:
    """Load the maps that show a field's last days and its `episodes`, the greatest first.

    Returns
    -------
    tuple
        The maps, and the episodes that they show. The first of those is the last days.
    """
    dates = dates_of(field)[mapped_days(field)]
    recent = dates[-RECENT_DAYS:]
    cells = int(field.sel(time=dates[-1]).count())
    room = np.clip(MAX_EXPLORER_VALUES // (layers * cells), FEWEST_MAPS, MOST_MAPS)

    def days(shown: Sequence[Episode], each: int) -> np.ndarray:
        chosen = [recent]
        for rank, episode in enumerate(shown, 1):
            own = dates[(dates >= episode.first) & (dates <= episode.last)]
            spread = evenly_spaced(own.size, each * max(1, FIRST_EPISODE_FACTOR // rank))
            chosen += [own[spread], own[own == episode.opens_on]]
        return np.unique(np.concatenate(chosen))

    shown, each = list(episodes), FEWEST_IN_EPISODE
    while days(shown, each).size > room:
        del shown[-1 - len(shown) // 10 :]
    while each < room and days(shown, 3 * each // 2).size <= room:
        each = 3 * each // 2
    label = f"The last {counted(recent.size, 'day')}" if recent.size < dates.size else "All days"
    last_days = Episode("", label, recent[0], recent[-1], recent[-1])
    return field.sel(time=days(shown, each).astype("M8[ns]")).compute(), [last_days, *shown]


def field_explorer(maps: xr.DataArray, episodes: Sequence[Episode]) -> Explorer:
    """Make an interactive map of the result of `choose_maps`."""
    quantity, values = maps.attrs["long_name"], maps.to_numpy()
    units, leads, dates = pretty_units(maps.attrs["units"]), leads_of(maps), dates_of(maps)
    layer = Layer.scaled(capitalised(quantity), "", values, units, palette_of(str(maps.name)))
    marks = [(maps["issued"].values.astype("M8[D]"), "issued")] if leads.any() else []
    line = Line(quantity, dates, values, INK)
    chart = Chart(axis_label(quantity, units), "", [line], marks=marks)
    checked = np.broadcast_to(maps.coords.get("checked", True), leads.shape)
    days = zip(leads, dates, checked, strict=True)
    frames = [name_frame(lead, date) + unchecked_mark(own) for lead, date, own in days]
    return Explorer(maps, frames, [layer], chart, dates, episodes=episodes)


def temperature_layer(
    temperature: xr.DataArray, grid: xr.Dataset | xr.DataArray, dates: np.ndarray
) -> Layer:
    """Map a temperature on another field's `grid` and `dates`, to draw its eddies over.

    A date that the temperature has no map for gets the newest earlier one.
    """
    own = dates_of(temperature)[mapped_days(temperature)]
    used = own[np.maximum(own.searchsorted(dates, "right") - 1, 0)]
    maps = temperature.sel(time=used.astype("M8[ns]")).compute()
    lon = grid["lon"].to_numpy()
    lon = lon + 360 * np.round((float(maps["lon"].mean()) - lon) / 360)
    values = maps.interp(lat=grid["lat"].to_numpy(), lon=lon, method="nearest").to_numpy()
    values[used > dates] = np.nan
    note = "On the grid of the sea level."
    if (used < dates).any():
        note += f" A day with no map of its own shows the one before. The newest is {used[-1]}."
    if not np.isfinite(values).any():
        note = f"The temperature, from {own[0]} to {own[-1]}, has nothing for this place and time."
    return Layer.scaled("Temperature", note, values, "°C", "temperature")


def leads_of(field: xr.DataArray) -> np.ndarray:
    """Return the lead of each of a field's maps, which is 0 for an observed map."""
    return field["lead"].values if "lead" in field.coords else np.zeros(len(field), int)


def palette_of(variable: str) -> str:
    """Return the name of the palette for maps of a variable."""
    return {"sst": "temperature", "sla": "anomaly", "adt": "sea level"}.get(variable, "sequential")


def reference_lines(
    climatology: xr.DataArray, threshold: xr.DataArray | None, step: int = CURVE_STEP_DAYS
) -> list[Line]:
    """Make the lines of a climatology and of any heatwave threshold, each (time, lat, lon)."""
    days = np.union1d(np.arange(0, len(climatology), step), [len(climatology) - 1])
    dates = dates_of(climatology)[days]
    lines = [Line("climatology", dates, climatology.values[days], GREY, (), THIN)]
    if threshold is not None:
        lines.append(Line("threshold", dates, threshold.values[days], ORANGE, DASHED, THIN))
    return lines
