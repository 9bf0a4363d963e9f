"""The table of `sites.csv`."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from offing.forecasting.products import ANY_DAY, events_in, owners_in
from offing.io.grids.run_axes import flattened
from offing.report.sites import Site

FIRST_DAY = "likely_first_day_"  # starts the name of the column with an event's likely first day
LEAST_CHANCE = 0.05  # of an event, for it to be given a first day. A judgement


def site_table(
    sites: Sequence[Site],
    forecasts: Mapping[str, xr.Dataset],
    flows: Mapping[str, xr.Dataset],
    attrs: Mapping[Any, Any],
) -> pd.DataFrame:
    """Tabulate forecasts, with a row for each site, issue date and lead.

    Parameters
    ----------
    sites
        The sites, in order.
    forecasts
        By the site's name, the variables of `forecast.nc` at one place, as (issued, lead). Each may
        have a `heatwave_threshold`, and a sensor's has its `last_reading`.
    flows
        By the site's name, any further columns about the current and the nearest eddy.
    attrs
        Those of the forecast.
    """
    tables = [
        _site_rows(site, forecasts[site.name], flows.get(site.name, {}), attrs) for site in sites
    ]
    columns = max((table.columns for table in tables), key=len)
    return pd.concat(tables, ignore_index=True)[columns]


def _site_rows(
    site: Site, forecast: xr.Dataset, flow: Mapping[Any, Any], attrs: Mapping[Any, Any]
) -> pd.DataFrame:
    variable, owners = attrs["variable"], owners_in(attrs)

    def flat(values: xr.DataArray) -> np.ndarray:
        return flattened(values, {dim: forecast.sizes[dim] for dim in ("issued", "lead")})

    def copied(*names: str) -> dict[str, Any]:
        return {name: flat(forecast[name]) for name in names if name in forecast}

    def split(name: str, dim: str, label: str) -> dict[str, Any]:
        return {label.format(float(part[dim])): flat(part) for part in forecast.get(name, [])}

    columns = {
        "site": site.name,
        "lat": site.lat,
        "lon": site.lon,
        "cell_lat": float(forecast["lat"]),
        "cell_lon": float(forecast["lon"]),
        "moved_km": round(site.moved_km, 1),
        **copied("issued", "lead", "valid", variable, "lower", "upper"),
        "normal": flat(forecast[variable] - forecast[f"{variable}_anomaly"]),
        **copied("heatwave_threshold", "heatwave_probability"),
        **split("probability_above", "above", "probability_above_{:g}"),
        **split("quantiles", "quantile", "quantile_{:g}"),
        **copied("checked"),
        "simulated": "simulated" in attrs,
        "source": "sensor" if "last_reading" in forecast else "cell",
        **copied(f"heatwave_probability{ANY_DAY}"),
        **split(f"probability_above{ANY_DAY}", "above", "probability_above_{:g}" + ANY_DAY),
        **copied("last_reading", "cold_spell_threshold", "cold_spell_probability"),
        **copied(f"cold_spell_probability{ANY_DAY}"),
        **split("probability_below", "below", "probability_below_{:g}"),
        **split(f"probability_below{ANY_DAY}", "below", "probability_below_{:g}" + ANY_DAY),
        **{name: flat(values) for name, values in flow.items()},
    }
    for event, column in events_in(columns).items():
        if site.name not in owners.get(event, [site.name]):
            columns[column] = columns[column.removesuffix(ANY_DAY)] = np.nan * columns[column]
        chances = columns[column].reshape(forecast.sizes["issued"], -1)
        columns[FIRST_DAY + event.replace(" ", "_")] = _likely_first_days(
            chances, flat(forecast["valid"])
        )
    return pd.DataFrame(columns)


def _likely_first_days(so_far: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """On each row of an issue date: the day by which half of the paths with the event have it."""
    total = np.fmax.reduce(so_far, axis=1, keepdims=True)
    lead = np.argmax(so_far >= total / 2, axis=1, keepdims=True)
    first = np.take_along_axis(valid.reshape(so_far.shape), lead, axis=1)
    return np.where(total >= LEAST_CHANCE, first, np.datetime64("NaT", "ns")).repeat(
        so_far.shape[1]
    )


def alerts_in(sites: pd.DataFrame, limit: float) -> list[dict[str, Any]]:
    """List each site and event of `sites.csv` whose chance on any day reaches a limit, and when."""
    return [
        {
            "site": site,
            "source": rows["source"].iloc[0],
            "event": event,
            "first": _date(rows["valid"].min()),
            "likely_first_day": _date(rows[FIRST_DAY + event.replace(" ", "_")].iloc[0]),
            "probability": round(float(rows[column].max()), 3),
        }
        for event, column in events_in(sites).items()
        for site, rows in sites[sites[column] >= limit].groupby("site", sort=False)
    ]


def _date(stamp: Any) -> str | None:
    return None if pd.isna(stamp) else str(stamp)[:10]
