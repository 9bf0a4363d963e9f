"""The table of `sites.csv`."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
import xarray as xr

from offing.report.sites import Site

ANY_DAY = "_any_day"  # ends the name of a probability that is for any day up to the lead


def site_table(
    sites: Sequence[Site], forecast: xr.Dataset, history: xr.Dataset | None
) -> pd.DataFrame:
    """Tabulate the forecast from the last issue date, with a row for each site and lead.

    `history` gives the heatwave threshold, if it has one.
    """
    latest = forecast.isel(issued=-1)
    return pd.concat([_site_rows(site, latest, history) for site in sites], ignore_index=True)


def site_events(table: pd.DataFrame) -> dict[str, str]:
    """Map each event, such as "above 18", to the column with its probability on any day so far."""
    return {
        column.removesuffix(ANY_DAY).replace("probability", "").replace("_", " ").strip(): column
        for column in map(str, table)
        if column.endswith(ANY_DAY)
    }


def _site_rows(site: Site, latest: xr.Dataset, history: xr.Dataset | None) -> pd.DataFrame:
    variable, cell = latest.attrs["variable"], latest.isel(lat=site.row, lon=site.column)

    def copied(*names: str) -> dict[str, Any]:
        return {name: cell[name].values[()] for name in names if name in cell}

    def split(name: str, dim: str, label: str) -> dict[str, Any]:
        return {label.format(float(part[dim])): part.values for part in cell.get(name, [])}

    columns = {
        "site": site.name,
        "lat": site.lat,
        "lon": site.lon,
        "cell_lat": float(cell["lat"]),
        "cell_lon": float(cell["lon"]),
        "moved_km": round(site.moved_km, 1),
        **copied("issued", "lead", "valid", variable, "lower", "upper"),
        "normal": cell[variable].values - cell[f"{variable}_anomaly"].values,
    }
    if history is not None and "threshold" in history:
        threshold = history["threshold"].isel(lat=site.row, lon=site.column)
        columns["heatwave_threshold"] = threshold.values[-cell.sizes["lead"] :]
    columns |= {
        **copied("heatwave_probability"),
        **split("probability_above", "above", "probability_above_{:g}"),
        **split("quantiles", "quantile", "quantile_{:g}"),
        **copied("checked"),
        "simulated": "simulated" in latest.attrs,
        "source": "cell",
        **copied(f"heatwave_probability{ANY_DAY}"),
        **split(f"probability_above{ANY_DAY}", "above", "probability_above_{:g}" + ANY_DAY),
    }
    return pd.DataFrame(columns)
