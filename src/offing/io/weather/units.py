"""Bring one source's readings into Offing's units and signs, and say how that was done."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from offing.io.weather.accumulations import as_rates, with_periods, with_step_periods
from offing.io.weather.readings import Readings
from offing.io.weather.variables import (
    ALBEDO,
    POWER,
    VARIABLES,
    Conversion,
    conversion,
    implied_units,
    is_upward,
    joules_per,
)

# The sea loses heat by evaporation and by radiation on average. A mean gain of this much, in W/m²,
# shows that a flux is positive upwards.
UPWARD_MEAN = 10

UNKNOWN_PERIOD = "it is a sum, and neither its file nor its size shows over how long"


class Converted(NamedTuple):
    readings: Readings
    conversion: Conversion  # from the file's values
    remarks: list[str]  # on how they were understood


def in_standard_units(source: Sequence[Readings], left_out: dict[str, str]) -> list[Converted]:
    """Convert each variable. One that cannot be understood is put in `left_out`."""
    converted = [_in_known_units(each) for each in source if np.isfinite(each.values).any()]
    for each in source:
        if not np.isfinite(each.values).any():
            left_out.setdefault(each.stored_name, "it is empty")
    sums = [each for each in converted if each.readings.attrs["units"] == "J m-2"]
    others = [_as_step_means(each) for each in converted if each.readings.attrs["units"] != "J m-2"]
    rates = [*others, *_sums_as_rates(sums, left_out)]
    return list(_downward([each for each in rates if len(each.readings.keys)]))


def _in_known_units(readings: Readings) -> Converted:
    """A flux that is a sum comes out in J/m²."""
    stated = str(readings.attrs.get("units") or "")
    if (variable := VARIABLES.get(readings.name)) is None:
        return _scaled(Converted(readings, (1, 0), []), (1, 0), stated)
    units = stated or implied_units(variable, readings.values)
    remark = f"in {units}" if stated else f"with no units, taken as {units}"
    if variable.conversions is POWER and (joules := joules_per(units)):
        return _scaled(Converted(readings, (1, 0), [remark]), (joules, 0), "J m-2")
    if (known := conversion(variable, units)) is None:
        remark = f"in {units or 'no units'}, which could not be converted"
        return _scaled(Converted(readings, (1, 0), [remark]), (1, 0), units)
    return _scaled(Converted(readings, (1, 0), [remark]), known, variable.units)


def _scaled(given: Converted, by: Conversion, units: str, remark: str = "") -> Converted:
    (readings, (factor, offset), remarks), values = given, given.readings.values
    values = values if by == (1, 0) else (values.astype(float) * by[0] + by[1]).astype(np.float32)
    readings = replace(readings, values=values, attrs=readings.attrs | {"units": units})
    return Converted(
        readings, (factor * by[0], offset * by[0] + by[1]), remarks + [remark] * bool(remark)
    )


def _as_step_means(given: Converted) -> Converted:
    """A forecast's mean over a period is moved from that period's end to its middle."""
    readings = given.readings
    kind = readings.attrs.get("GRIB_stepType", readings.attrs.get("step_type"))
    if not (readings.is_run and kind == "avg"):
        return given
    return given._replace(readings=as_rates(with_step_periods(readings), are_sums=False))


def _sums_as_rates(sums: Sequence[Converted], left_out: dict[str, str]) -> Iterator[Converted]:
    if not sums:
        return
    if (periods := with_periods([each.readings for each in sums])) is None:
        left_out |= {each.readings.stored_name: UNKNOWN_PERIOD for each in sums}
        return
    for (_, (factor, _), remarks), readings in zip(sums, periods, strict=True):
        hours = (readings.keys["step"] - readings.keys["since"]).dt.total_seconds() / 3600
        from_start = readings.is_run and readings.keys["since"].nunique() == 1 < hours.nunique()
        remark = "from the start of each run" if from_start else f"over {hours.median():g} h"
        rates = as_rates(readings, are_sums=True)
        rates = replace(rates, attrs=rates.attrs | {"units": "W m-2"})
        seconds = 3600 * max(hours.median(), 1 / 60)
        yield Converted(rates, (factor / seconds, 0), [*remarks, f"summed {remark}"])


def _downward(source: Sequence[Converted]) -> Iterator[Converted]:
    """Make the fluxes positive downwards, and the sunlight that which the sea absorbs."""
    by_name = {each.readings.name: each.readings for each in source}

    def has_upward_mean(name: str) -> bool:
        values = by_name[name].values if name in by_name else np.zeros(1)
        return bool(np.nansum(values) > UPWARD_MEAN * np.isfinite(values).sum())

    for each in source:
        name, readings = each.readings.name, each.readings
        is_flux = readings.attrs["units"] == "W m-2"
        # Sensible heat goes both ways, but a file gives it the sign convention of latent heat.
        witness = {"sensible_flux": "latent_flux", "latent_flux": name, "thermal_flux": name}
        by_values = has_upward_mean(witness.get(name, "")) and readings.stored_name.lower() == name
        if is_flux and (by_values or is_upward(readings.stored_name, readings.attrs)):
            each = _scaled(each, (-1, 0), "W m-2", "positive upwards")
        if name == "downward_solar_flux" and "solar_flux" not in by_name:
            each = _scaled(each, (1 - ALBEDO, 0), readings.attrs["units"], "before reflection")
            each = each._replace(readings=replace(each.readings, name="solar_flux"))
        yield _without_impossible(each)


def _without_impossible(given: Converted) -> Converted:
    readings, variable = given.readings, VARIABLES.get(given.readings.name)
    if variable is None or readings.attrs["units"] != variable.units:
        return given
    impossible = (readings.values < variable.possible[0]) | (readings.values > variable.possible[1])
    if not impossible.any():
        return given
    remark = f"with impossible values on {impossible.any(axis=1).sum():,} rows, which are left out"
    kept = replace(readings, values=np.where(impossible, np.nan, readings.values))
    return Converted(kept, given.conversion, [*given.remarks, remark])
