"""Named places: their cells, and the table of `sites.csv`."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from offing.errors import InputError
from offing.io.regions import describe_grid
from offing.io.sphere import KM_PER_DEGREE, to_points
from offing.report.shapes import edges, place_name
from offing.report.verdict import rounded

SitesLike = Mapping[str, tuple[float, float]] | Sequence[str]  # or texts, as "Farm=43.5,-69.8"

MOST_SITES = 500
OUTSIDE_CELLS = 2  # how far past a region's edge a site may lie, as one on its shore does

# A site on land is moved at most so many cells, or so many km on a finer grid. Further off, the
# cell may be another body of water.
FURTHEST_CELLS, FURTHEST_KM = 1.5, 10

ANY_DAY = "_any_day"  # ends the name of a probability that is for any day up to the lead


class Site(NamedTuple):
    name: str
    lat: float
    lon: float
    row: int
    column: int
    moved_km: float  # 0 if it lies in a sea cell
    note: str


def parse_sites(sites: SitesLike) -> dict[str, tuple[float, float]]:
    given: list[tuple[str, Any]]
    if isinstance(sites, Mapping):
        given = list(sites.items())
    else:
        texts = [sites] if isinstance(sites, str) else sites
        given = [
            (name or place, place.split(","))
            for name, _, place in (own.rpartition("=") for own in texts)
        ]
    places = {}
    for name, place in given:
        try:
            lat, lon = (float(str(own).replace("−", "-")) for own in place)
        except (TypeError, ValueError):
            lat = lon = np.nan
        if not (abs(lat) <= 90 and abs(lon) <= 360):
            raise InputError(
                f"Give the site {name!r} as NAME=LAT,LON in degrees, such as Farm=43.5,-69.8."
            )
        if (name := str(name).strip()) in places:
            raise InputError(f"Two sites are named {name!r}.")
        places[name] = lat, lon
    if len(places) > MOST_SITES:
        raise InputError(f"{len(places):,} sites are over the limit of {MOST_SITES}.")
    return places


def locate(sites: SitesLike, lat: np.ndarray, lon: np.ndarray, sea: np.ndarray) -> list[Site]:
    """Each site's cell, or the nearest sea cell to one on land."""
    found, (rows, columns) = [], np.nonzero(sea)
    for name, (north, east) in parse_sites(sites).items():
        if not (lat.any() or lon.any()) and (north or east):
            raise InputError(
                f"The input gives no position, so the site {name!r} cannot be found in it. If it "
                f"was measured there, add --region={east:g},{east:g},{north:g},{north:g}."
            )
        turned = east + 360 * round((lon.mean() - east) / 360)
        at = [_position(axis, own) for axis, own in ((lat, north), (lon, turned))]
        if not all(
            -OUTSIDE_CELLS <= own <= size + OUTSIDE_CELLS
            for own, size in zip(at, sea.shape, strict=True)
        ):
            raise InputError(
                f"The site {name!r}, at {place_name(north, east)}, is outside the data: "
                f"{describe_grid(lat, lon)}. Latitude comes first."
            )
        row, column = (
            min(int(np.floor(own)), size - (own == size))
            for own, size in zip(at, sea.shape, strict=True)
        )
        moved, note = 0.0, ""
        if not (0 <= row < lat.size and 0 <= column < lon.size and sea[row, column]):
            km = np.linalg.norm(to_points(lat[rows], lon[columns]) - to_points(north, east), axis=1)
            row, column, moved = int(rows[km.argmin()]), int(columns[km.argmin()]), float(km.min())
            if moved > (limit := max(FURTHEST_CELLS * cell_km(lat), FURTHEST_KM)):
                raise InputError(
                    f"The site {name!r} is on land or has no data. The nearest sea cell is "
                    f"{moved:.0f} km away, over the limit of {limit:.0f} km, and may be other "
                    f"water. To use it all the same, put the site at {lat[row]:g},{lon[column]:g}."
                )
            note = (
                f"{name} is on land or has no data, and was moved {moved:.0f} km to the nearest "
                f"sea cell, at {place_name(lat[row], lon[column])}."
                if sea.size > 1
                else f"{name} is {moved:.0f} km from where the input was measured."
            )
        found.append(Site(name, north, east, row, column, moved, note))
    return found


def cell_km(lat: np.ndarray) -> float:
    """A cell's length from south to north."""
    return float(np.diff(edges(lat)).mean() * KM_PER_DEGREE)


def site_cautions(sites: Sequence[Site], lat: np.ndarray, lon: np.ndarray) -> list[str]:
    """What the sites' numbers are about, and which sites were moved."""
    size = f", about {rounded(cell_km(lat), 2)} km across" if lat.size > 1 else ""
    scope = (
        f"A site's forecast, interval and chances describe its grid cell{size}. The water at "
        "the site itself can lie far outside that interval, most of all near the shore."
    )
    if lat.size == lon.size == 1:  # it may be the site's own logger
        scope = (
            f"A site's numbers describe the input's one series, at {place_name(lat[0], lon[0])}. "
            "Unless that was measured at the site, its water can lie far outside the interval."
        )
    return [scope] * bool(sites) + [site.note for site in sites if site.note]


def site_table(
    sites: Sequence[Site], forecast: xr.Dataset, history: xr.Dataset | None
) -> pd.DataFrame:
    """A row for each site and lead of the newest forecast."""
    name, last, tables = forecast.attrs["variable"], forecast.isel(issued=-1), []
    for site in sites:
        cell = {"lat": site.row, "lon": site.column}
        own = last.isel(cell)
        columns: dict[str, Any] = {"site": site.name, "lat": site.lat, "lon": site.lon}
        columns |= {
            "cell_lat": float(own["lat"]),
            "cell_lon": float(own["lon"]),
            "moved_km": round(site.moved_km, 1),
        }
        columns |= {
            key: own[key].values for key in ("issued", "lead", "valid", name, "lower", "upper")
        }
        columns["normal"] = own[name].values - own[f"{name}_anomaly"].values
        if history is not None and "threshold" in history:
            columns["heatwave_threshold"] = (
                history["threshold"].isel(cell).values[-own.sizes["lead"] :]
            )
        if "heatwave_probability" in own:
            columns["heatwave_probability"] = own["heatwave_probability"].values
        for key, dim, label in (
            ("probability_above", "above", "probability_above"),
            ("quantiles", "quantile", "quantile"),
        ):
            columns |= {f"{label}_{float(part[dim]):g}": part.values for part in own.get(key, [])}
        columns |= {"checked": own["checked"].values, "simulated": "simulated" in forecast.attrs}
        columns["source"] = "cell"
        if f"heatwave_probability{ANY_DAY}" in own:
            columns[f"heatwave_probability{ANY_DAY}"] = own[f"heatwave_probability{ANY_DAY}"].values
        for part in own.get(f"probability_above{ANY_DAY}", []):
            columns[f"probability_above_{float(part['above']):g}{ANY_DAY}"] = part.values
        tables.append(
            pd.DataFrame({k: np.broadcast_to(v, own.sizes["lead"]) for k, v in columns.items()})
        )
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()


def _position(centres: np.ndarray, value: float) -> float:
    """In cells from the first edge, going on past the ends."""
    ends = edges(centres)
    beyond = min(value - ends[0], 0) / (ends[1] - ends[0]) + max(value - ends[-1], 0) / (
        ends[-1] - ends[-2]
    )
    return float(np.interp(value, ends, np.arange(ends.size)) + beyond)
