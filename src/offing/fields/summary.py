"""What a field holds, at a glance."""

from typing import Any

import numpy as np
import xarray as xr

from offing.fields.assemble import as_field
from offing.fields.dates import dates_of, runs


def inspect(field: xr.DataArray) -> dict[str, Any]:
    """A field's variable, units, grid, dates and gaps, as plain values."""
    field = as_field(field)
    values, dates = field.to_numpy(), dates_of(field)
    seen = np.isfinite(values)
    days_seen, days_per_cell = seen.any(axis=(1, 2)), seen.sum(axis=0)
    sea = days_per_cell > 0
    extremes = (np.fmin.reduce(values, axis=None), np.fmax.reduce(values, axis=None))
    return {
        "variable": field.name,
        "long_name": field.attrs["long_name"],
        "units": field.attrs["units"],
        "source": field.attrs.get("source", ""),
        "simulated": "simulated" in field.attrs,
        "lat": _axis(field["lat"]),
        "lon": _axis(field["lon"]),
        "sea_cells": int(sea.sum()),
        "cells_with_gaps": int((days_per_cell[sea] < days_seen.sum()).sum()),
        "start": str(dates[0]),
        "end": str(dates[-1]),
        "days": dates.size,
        "missing_days": int((~days_seen).sum()),
        "gaps": runs(dates[~days_seen]),
        "range": [float(f"{value:.6g}") for value in extremes],
    }


def _axis(axis: xr.DataArray) -> dict[str, float | None]:
    degrees = axis.to_numpy()
    return {
        "size": degrees.size,
        "first": float(degrees[0]),
        "last": float(degrees[-1]),
        "step": float(np.median(np.diff(degrees))) if degrees.size > 1 else None,
    }
