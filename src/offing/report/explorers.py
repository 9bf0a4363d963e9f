"""What the interactive maps of several pages have in common."""

import numpy as np
import xarray as xr

from offing.io.dates import dates_of, mapped_days
from offing.report.shapes import DASHED, GREY, INK, ORANGE, THIN, Chart, Explorer, Layer, Line
from offing.report.wording import axis_label, capitalised, name_frame, pretty_units

# The last days of a record that get a map, and that the chart shows. Judgements: a month, a season.
MAPPED_DAYS, CHARTED_DAYS = 30, 90

CURVE_STEP_DAYS = 5  # between the points of a climatology or a threshold, which are smooth


def field_explorer(recent: xr.DataArray) -> Explorer:
    """Make an interactive map of the `recent_days` of a field, and of any forecast after them."""
    mapped, quantity = recent[-MAPPED_DAYS:], recent.attrs["long_name"]
    units, leads, dates = pretty_units(recent.attrs["units"]), leads_of(mapped), dates_of(mapped)
    layer = Layer.scaled(capitalised(quantity), "", mapped, units, palette_of(str(recent.name)))
    marks = [(recent["issued"].values.astype("M8[D]"), "issued")] if leads.any() else []
    line = Line(str(recent.name), dates_of(recent), recent.values, INK)
    chart = Chart(axis_label(quantity, units), "", [line], marks=marks)
    frames = list(map(name_frame, leads, dates, strict=True))
    return Explorer(recent, frames, [layer], chart, dates, first_frame=len(mapped) - 1)


def recent_days(field: xr.DataArray) -> xr.DataArray:
    """Load the days of `field` that an interactive map shows, up to its last map with data."""
    return field[: mapped_days(field)[-1] + 1][-CHARTED_DAYS:].compute()


def leads_of(field: xr.DataArray) -> np.ndarray:
    """Return the lead of each of a field's maps, which is 0 for an observed map."""
    return field["lead"].values if "lead" in field.coords else np.zeros(len(field), int)


def palette_of(variable: str) -> str:
    """Return the name of the palette for maps of a variable."""
    return {"sst": "temperature", "sla": "anomaly", "adt": "sea level"}.get(variable, "sequential")


def reference_lines(climatology: xr.DataArray, threshold: xr.DataArray | None) -> list[Line]:
    """Make the lines of a climatology and of any heatwave threshold, each (time, lat, lon)."""
    days = np.union1d(np.arange(0, len(climatology), CURVE_STEP_DAYS), [len(climatology) - 1])
    dates = dates_of(climatology)[days]
    lines = [Line("climatology", dates, climatology.values[days], GREY, (), THIN)]
    if threshold is not None:
        lines.append(Line("threshold", dates, threshold.values[days], ORANGE, DASHED, THIN))
    return lines
