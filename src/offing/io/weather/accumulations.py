"""Turn fluxes that were summed or averaged over a period into their rate in each time step."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from offing.io.weather.readings import Readings
from offing.io.weather.variables import VARIABLES

HOUR, DAY = pd.Timedelta(hours=1), pd.Timedelta(days=1)

# A sum from the start of a run doubles between the run's middle and its end, where sums of single
# steps stay level. This lies between the two.
LEAST_GROWTH = 1.5

# These keep their sign, so a sum of any of them only grows.
ONE_SIGNED = ("solar_flux", "downward_solar_flux", "thermal_flux", "downward_thermal_flux")


def with_periods(sums: Sequence[Readings]) -> list[Readings] | None:
    """Give each of a source's sums, in J/m², the step that it is `since`.

    GRIB states that. Elsewhere it is inferred from the values, and the result is None if they allow
    more than one period.
    """
    if all("since" in each.keys for each in sums):
        return list(sums)
    if sums[0].is_run:
        from_start = _is_from_start(max(sums, key=lambda each: each.name in ONE_SIGNED))
        return [_since(each, each.keys["step"] * 0 if from_start else None) for each in sums]
    if (period := _period_of_series(sums)) is None:
        return None
    return [_since(each, each.keys["step"] - period) for each in sums]


def with_step_periods(means: Readings) -> Readings:
    """Give a forecast's means over single steps the step that each is `since`."""
    return means if "since" in means.keys else _since(means, None)


def as_rates(readings: Readings, *, are_sums: bool) -> Readings:
    """The mean rate in each time step, stamped at its middle. The keys must hold `since`.

    Where several periods start together, each has the one before it taken away.
    """
    keys = readings.keys.sort_values("step", kind="stable")
    seconds = (keys["step"] - keys["since"]).dt.total_seconds().to_numpy()[:, None]
    values = readings.values[keys.index].astype(float)
    totals = pd.DataFrame(values if are_sums else values * seconds, keys.index)
    together = [keys[name] for name in ("issued", "member", "since")]
    start = keys["step"].groupby(together).shift().fillna(keys["since"])
    length = (keys["step"] - start).dt.total_seconds()
    rates = (totals - totals.groupby(together).shift(fill_value=0)).div(length, axis=0)
    # A day's sum in a daily record is stamped on the day itself.
    is_daily_record = not readings.is_run and keys["issued"].dt.floor("D").is_unique
    middle = keys["step"] if is_daily_record else start + (keys["step"] - start) / 2
    keys, kept = keys.assign(step=middle).drop(columns="since"), length > 0
    values = rates[kept].to_numpy(np.float32)
    return replace(readings, keys=keys[kept].reset_index(drop=True), values=values)


def _since(readings: Readings, since: pd.Series[pd.Timedelta] | None) -> Readings:
    """Without `since`, each period starts at the step before."""
    if since is None:
        steps = np.unique(readings.keys["step"])
        first = np.diff(steps[:2]) if steps.size > 1 else [DAY.to_numpy()]
        before = np.append(steps[0] - first[0], steps[:-1])
        since = readings.keys["step"].map(pd.Series(before, steps))
    return replace(readings, keys=readings.keys.assign(since=since))


def _is_from_start(sums: Readings) -> bool:
    """Whether the values grow through each run, as sums from its start do."""
    sizes = (
        pd.DataFrame(np.abs(sums.values)).mean(axis=1).groupby(sums.keys["step"]).mean().dropna()
    )
    if len(sizes) < 2:
        return True
    middle = sizes[sizes.index <= max(sizes.index[-1] / 2, sizes.index[0])].iloc[-1]
    never_falls = bool((sizes.diff().dropna() >= -0.02 * sizes.max()).all())
    return never_falls and bool(sizes.iloc[-1] >= LEAST_GROWTH * middle)


def _period_of_series(sums: Sequence[Readings]) -> pd.Timedelta | None:
    """The time step, or else an hour: ERA5 keeps hourly sums when it is thinned or averaged."""
    times = sums[0].keys["issued"].drop_duplicates().sort_values()
    step = min(times.diff().min(), DAY) if len(times) > 1 else DAY
    if step <= HOUR or "sum" in str(sums[0].attrs.get("cell_methods")):
        return step

    def is_typical(each: Readings, period: pd.Timedelta) -> bool:
        low, high = VARIABLES[each.name].typical
        return bool(low <= np.nanmean(np.abs(each.values)) / period.total_seconds() <= high)

    votes = {p: sum(is_typical(each, p) for each in sums) for p in (HOUR, step)}
    if votes[HOUR] != votes[step]:
        return max(votes, key=votes.__getitem__)
    return HOUR if votes[HOUR] and sums[0].attrs.get("GRIB_centre") == "ecmf" else None
