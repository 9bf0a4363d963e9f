"""Observed days and a forecast as one run of maps, so that each feature is found in one way."""

import numpy as np
import pandas as pd
import xarray as xr

from offing.errors import InputError
from offing.io.dates import DAY, Dates, dates_of, list_dates
from offing.io.field import as_field, overlaid, same_grid
from offing.io.grids.file_slice import provenance
from offing.io.quantities import QUANTITIES, SEA_LEVELS
from offing.io.regions import describe_grid
from offing.progress import notice

Maps = xr.DataArray | xr.Dataset  # a field, or a forecast


def is_forecast(maps: Maps) -> bool:
    return isinstance(maps, xr.DataArray | xr.Dataset) and {"issued", "lead"} <= set(maps.coords)


def timelines(maps: Maps, forecast: Maps | None = None) -> list[xr.DataArray]:
    """A field; or one for each issue date of a forecast, alone or after the days up to that date.

    With a forecast they have the coordinates `issued`, `lead`, which is 0 on observed days, and
    `checked`, which is false at leads that no backtest tested. They keep the forecast's cautions.
    """
    if forecast is not None:
        field = as_field(maps)  # type: ignore[arg-type]
        return [_after(field, ahead) for ahead in _issues(forecast)]
    return _issues(maps) if is_forecast(maps) else [as_field(maps)]  # type: ignore[arg-type]


def sea_levels(maps: Maps, forecast: Maps | None = None) -> list[xr.DataArray]:
    """Timelines of sea level in metres. A height under a name of the user's own is an anomaly."""
    return [_as_sea_level(line) for line in timelines(maps, forecast)]


def only(lines: list[xr.DataArray]) -> xr.DataArray:
    if lines[1:]:
        raise InputError("The forecast has several issue dates. Keep one of them.")
    return lines[0]


def observed_part(line: xr.DataArray) -> xr.DataArray:
    return line[: int((line["lead"] == 0).sum())] if "lead" in line.coords else line


def day_labels(line: xr.DataArray) -> pd.DataFrame:
    """A row for each day: its `time`, and with a forecast its `issued`, `lead` and `checked`."""
    names = [name for name in ("time", "issued", "lead", "checked") if name in line.coords]
    return pd.DataFrame({name: np.broadcast_to(line[name].values, len(line)) for name in names})


def unchecked_days(line: xr.DataArray) -> Dates:
    """The forecast days of `line` at leads that no backtest tested."""
    dates = dates_of(line)
    return dates[~line["checked"].to_numpy()] if "checked" in line.coords else dates[:0]


def reach_unchecked_days(events: pd.DataFrame, line: xr.DataArray) -> np.ndarray:
    """For each of the `events`, whether it includes an unchecked day of `line`."""
    days = unchecked_days(line).astype("M8[ns]")
    start, end = (events[name].to_numpy("M8[ns]") for name in ("start", "end"))
    return np.asarray(days.searchsorted(end, "right") > days.searchsorted(start))


def _issues(forecast: Maps) -> list[xr.DataArray]:
    if not is_forecast(forecast):
        raise InputError("Give the forecast as model.forecast returns it, or forecast.nc holds it.")
    if isinstance(forecast, xr.Dataset):
        name = forecast.attrs.get("variable") or next(iter(forecast.data_vars))
        forecast = forecast[name].assign_attrs(provenance(forecast))
    whole = forecast.expand_dims([dim for dim in ("issued", "lead") if dim not in forecast.dims])
    untested = whole["lead"].to_numpy()
    if "checked" in whole.coords:
        untested = untested[
            ~np.broadcast_to(whole["checked"].to_numpy().astype(bool), untested.shape)
        ]
    whole = whole.drop_vars("checked", errors="ignore")
    whole = whole.reindex(lead=np.arange(int(whole["lead"].min()), int(whole["lead"].max()) + 1))
    lines = []
    for one in whole.transpose("issued", "lead", ...):
        issued = one["issued"].to_numpy()
        dated = one.drop_vars(["issued", "valid"], errors="ignore").rename(lead="time")
        line = as_field(
            dated.assign_coords(time=issued + one["lead"].to_numpy() * DAY), clean=False
        )
        del line.attrs["cleaning"]  # a forecast has no spikes, but the days before it may have
        line = _with_leads(line, issued, issued + untested * DAY)
        lines.append(_with_cautions(line, whole.attrs.get("cautions") or _unchecked_caution(line)))
    return lines


def _unchecked_caution(line: xr.DataArray) -> str:
    """For a forecast that does not carry its own cautions."""
    days = unchecked_days(line)
    return f"The forecast is unchecked on {list_dates(days)}." if days.size else ""


def _with_cautions(line: xr.DataArray, cautions: str) -> xr.DataArray:
    lines = dict.fromkeys([*cautions.splitlines(), *line.attrs.get("cautions", "").splitlines()])
    return line.assign_attrs(cautions="\n".join(lines)) if lines else line


def _after(field: xr.DataArray, ahead: xr.DataArray) -> xr.DataArray:
    if field.name != ahead.name:
        raise InputError(f"The forecast is of {ahead.name}, but the input holds {field.name}.")
    if not same_grid(field, ahead):
        theirs, ours = (describe_grid(x["lat"].values, x["lon"].values) for x in (ahead, field))
        raise InputError(f"The forecast has {theirs}, but the input has {ours}.")
    issued, dates = ahead["issued"].to_numpy(), dates_of(field)
    if not dates[0] <= issued <= dates[-1]:
        raise InputError(
            f"The forecast was issued on {issued.astype('M8[D]')}, but the input runs from "
            f"{dates[0]} to {dates[-1]}. Give the days that lead up to it."
        )
    if later := int((dates > issued).sum()):
        notice(f"The forecast takes the place of the {later:,} observed days after its issue date.")
    if "mdt" in ahead.coords and "mdt" not in field.coords:
        field = field.assign_coords(mdt=ahead["mdt"].variable)
    days = np.arange(dates[0], dates_of(ahead)[-1] + DAY)
    line = overlaid(days, field.sel(time=slice(issued)), ahead)
    if "simulated" in ahead.attrs:
        line = line.assign_attrs(simulated=ahead.attrs["simulated"])
    line = _with_leads(line, issued, unchecked_days(ahead))
    return _with_cautions(line, ahead.attrs.get("cautions", ""))


def _with_leads(line: xr.DataArray, issued: np.ndarray, unchecked: Dates) -> xr.DataArray:
    leads = np.maximum((line["time"].to_numpy() - issued) // DAY, 0)
    checked = ~np.isin(dates_of(line), unchecked.astype("M8[D]"))
    return line.assign_coords(issued=issued, lead=("time", leads), checked=("time", checked))


def _as_sea_level(line: xr.DataArray) -> xr.DataArray:
    if line.name in SEA_LEVELS:
        return line
    if line.name in QUANTITIES or not line.attrs["units"]:
        raise InputError(
            f"Currents and eddies need sea level, but the input holds {line.attrs['long_name']}. "
            "Choose it with --var, or name it sla or adt."
        )
    notice(f"{line.name} is taken as a sea level anomaly.")
    plain = line.drop_vars(["issued", "lead", "checked"], errors="ignore").rename("sla")
    return _with_cautions(
        as_field(plain).assign_coords(line.coords), line.attrs.get("cautions", "")
    )
