"""A backtest's forecasts themselves, for other tools to score."""

from typing import Any
from urllib.parse import quote

import numpy as np
import xarray as xr

from offing.errors import InputError
from offing.executor.limits import MAX_HELD
from offing.forecasting.forecaster import ISSUED_ATTRS, Forecaster, lead_axis
from offing.io.dates import DAY
from offing.preprocessing.record import Record
from offing.verification.targets import Targets


def forecasts_file(model: str) -> str:
    """The name of a model's file. Quoting keeps a slash in a user's name out of the path."""
    return f"forecasts_{quote(model, ' ')}.nc"


def check_room(targets: Targets[Record], leads: int, models: int) -> None:
    """Refuse, before any fitting, to keep more forecasts than fit in memory."""
    if (values := models * targets.issues.size * leads * targets.record.grid.sea.size) > MAX_HELD:
        raise InputError(
            f"The forecasts to keep have {values:,} values, and the limit is {MAX_HELD:,}. Narrow "
            "the --region, or give a later --test-from, fewer --days or fewer --models."
        )


def all_forecasts(
    forecaster: Forecaster, targets: Targets[Record], attrs: dict[str, Any]
) -> xr.Dataset:
    """A model's forecast from every test day, as (issued, lead, lat, lon)."""
    recent = targets.with_lookback(forecaster.lookback)
    record, lead = recent.record, lead_axis(forecaster.leads)
    maps = record.grid.to_maps(forecaster.predict(record, recent.issues))
    issued = record.dates[recent.issues]
    valid = issued[:, None] + np.arange(1, forecaster.leads + 1) * DAY
    lead.attrs["units"] = "days"  # which climpred requires
    coords = {
        "issued": ("issued", issued.astype("M8[ns]"), ISSUED_ATTRS),
        "lead": lead,
        "valid": (("issued", "lead"), valid.astype("M8[ns]"), {"long_name": "date forecast"}),
        **record.grid.coords,
    }
    labels = {key: record.attrs[key] for key in ("units", "long_name") if key in record.attrs}
    variable = ("issued", "lead", "lat", "lon"), maps, labels
    return xr.Dataset({record.variable: variable}, coords, forecaster.description() | attrs)
