"""Average one source's readings by day, and derive the wind and the net heat flux.

A table has a column for each block. Its rows are indexed by `issued`, `step` and `member` while it
holds time steps, and by date, or by issue date and lead, once it holds days.
"""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from offing.io.grids.coverage import expected_steps, half_covered
from offing.io.weather.readings import Readings

Tables = dict[str, pd.DataFrame]  # by the variable's name

KEYS = ["issued", "step", "member"]
COMPONENTS = ("eastward_wind", "northward_wind")
FLUXES = ("solar_flux", "thermal_flux", "latent_flux", "sensible_flux")
DAY = pd.Timedelta(days=1)


def as_table(readings: Readings, *, is_past: bool) -> pd.DataFrame:
    """The time steps of a variable. Those of the past are keyed by the time that they are for."""
    keys = readings.keys[KEYS]
    if is_past:
        keys = keys.assign(issued=keys["issued"] + keys["step"], step=keys["step"] * 0)
    keys = keys.astype({"issued": "M8[s]", "step": "m8[s]"})
    return pd.DataFrame(readings.values, pd.MultiIndex.from_frame(keys))


def overlaid(*tables: pd.DataFrame) -> pd.DataFrame:
    """The rows of all the tables, in order. A later value replaces an earlier one."""
    joined = pd.concat(tables) if len(tables) > 1 else tables[0]
    if joined.index.is_unique:
        return joined.sort_index()
    return joined.groupby(level=list(range(joined.index.nlevels))).last()


def with_wind(steps: Mapping[str, pd.DataFrame]) -> Tables:
    """Add a speed from the components, or components from a direction, before any averaging."""
    derived, (east, north) = {}, map(steps.get, COMPONENTS)
    if east is not None and north is not None:
        derived["wind_speed"] = (east**2 + north**2) ** 0.5
    if "wind_speed" in steps and "wind_direction" in steps:
        blows_from = steps["wind_direction"] * (np.pi / 180)
        derived["eastward_wind"] = -steps["wind_speed"] * blows_from.apply(np.sin)
        derived["northward_wind"] = -steps["wind_speed"] * blows_from.apply(np.cos)
    both = {name: overlaid(derived[name], steps[name]) for name in derived if name in steps}
    return {**steps, **derived, **both}


def past_days(steps: pd.DataFrame) -> pd.DataFrame:
    """The mean of each day that its readings cover half of."""
    if not steps.index.get_level_values("issued").is_unique:
        steps = steps.groupby(level="issued").mean()
    times = steps.index.get_level_values("issued").to_numpy().astype("M8[m]")
    means = steps.groupby(times.astype("M8[D]")).mean()
    if len(means) == len(steps):
        return means
    days = means.index.to_numpy().astype("M8[D]")
    return means.where(half_covered(times, steps.notna().to_numpy(), expected_steps(times, days)))


def forecast_days(steps: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame | None]:
    """By issue date and lead: the daily means, and their spread if there are several members.

    A day counts if its steps cover half of it. Of several runs on one day, the last is used.
    """
    keys = steps.index.to_frame(index=False)
    date = keys["issued"].dt.floor("D")
    lead = ((keys["issued"] + keys["step"] - date) // DAY).rename("lead")
    distinct = np.unique(keys["step"])
    gaps = np.diff(distinct) / DAY.to_numpy()
    shares = np.minimum(np.append(gaps[:1], gaps), np.append(gaps, gaps[-1:])) if gaps.size else [1]
    share = keys["step"].map(pd.Series(np.minimum(shares, 1), distinct)).to_numpy()[:, None]
    by_day = [keys["issued"], lead, keys["member"]]
    steps = steps.reset_index(drop=True)
    cover = (steps.notna() * share).groupby(by_day).sum()
    daily = ((steps * share).groupby(by_day).sum() / cover).where(cover > 0.49)
    members = daily.groupby(level=["issued", "lead"])

    def by_date(table: pd.DataFrame) -> pd.DataFrame:
        issued, leads = (table.index.get_level_values(name) for name in ("issued", "lead"))
        return table.groupby([pd.DatetimeIndex(issued).floor("D"), leads]).last()

    is_ensemble = keys["member"].nunique() > 1
    return by_date(members.mean()), by_date(members.std()) if is_ensemble else None


def with_heat_flux(days: Mapping[str, pd.DataFrame]) -> Tables:
    """Add the net heat flux, if all its parts are there."""
    if not set(FLUXES) <= days.keys():
        return dict(days)
    solar, thermal, latent, sensible = (days[name] for name in FLUXES)
    return {**days, "heat_flux": solar + thermal + latent + sensible}
