"""Read one file's or array's part of a field: cut to the request, in standard units and order."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from offing.io.dates import Dates, Period
from offing.io.grids.axes import grid_axes, is_reduced, top_depth
from offing.io.grids.layout import Layout
from offing.io.grids.time_axis import Stamps, count_days, stamps_of
from offing.io.grids.values import read_values
from offing.io.quality.cleaning import without_faulty_readings
from offing.io.quality.flags import Flag, codes_outside_range, flagged, flags_of
from offing.io.quality.removals import Removal, removals
from offing.io.quality.zeros import BLANK, blank_maps, land_as_zero, zero_and_real
from offing.io.quantities import Quantity, Values, field_labels, identify
from offing.io.regions import Region
from offing.io.sphere import Array

# A top level deeper than this, in metres, gets a notice. A judgement: coarse ocean models have
# theirs at 5 to 10 m.
SURFACE_DEPTH = 12

# The attributes that a field passes on to its forecast and report.
PROVENANCE = (
    "inputs",
    "source",
    "credit",
    "stream",
    "simulated",
    "notices",
    "cautions",
    "cleaning",
)


class StoredVariable(NamedTuple):
    """Access to a variable as its file or array holds it."""

    read: Callable[[str, tuple[Any, ...]], np.ndarray]  # it or one of its flags, by name and index
    attrs: Mapping[Any, Any]  # including its packing


class Edition(NamedTuple):
    """Which version of a product a file is. Where two files hold a day, the greater is used."""

    final: bool  # as opposed to preliminary or near real time
    produced: str  # YYYYMMDD, or empty if it is unknown


FINAL = Edition(final=True, produced="")


@dataclass(frozen=True)
class FileSlice:
    """The values that were read from one file or array, as (time, lat, lon)."""

    label: str  # what messages call the source
    name: str  # the field's
    attrs: dict[str, Any]
    stored: Stamps  # every time in the source
    stamps: Dates  # the times that were read
    lat: Array
    lon: Array
    values: Values
    notices: list[str]
    removed: Sequence[Removal] = ()
    mdt: Values | None = None  # the mean dynamic topography of a sea level anomaly, as (lat, lon)
    edition: Edition = FINAL


@dataclass(frozen=True)
class Recipe:
    """How to read a variable. It also serves for any other file that stores one the same way."""

    layout: Layout
    stored_name: str
    quantity: Quantity | None
    units: str  # as stored
    name: str  # the field's, like the `attrs`
    attrs: dict[str, Any]
    notices: list[str]
    flags: tuple[Flag, ...]
    clean: bool

    @classmethod
    def of(
        cls, variable: xr.DataArray, region: Region | None, units: str | None, clean: bool = True
    ) -> Recipe:
        """Work out how to read a variable in a region. `units` overrides the variable's."""
        layout, notices = Layout.of(variable, region), []
        if (depth := top_depth(variable)) > SURFACE_DEPTH:
            notices.append(f"The level nearest the surface lies at {depth:g}, well below it.")
        if layout.regrid:
            kind = "a reduced one" if is_reduced(variable) else "curvilinear"
            notices.append(f"The grid is {kind}, and was interpolated to a regular one.")
        if layout.versions:
            notices.append("The versions in `expver` were merged. A final value comes first.")
        name, attrs = field_labels(variable, units)
        attrs |= provenance(variable)
        units = units or str(variable.attrs.get("units", "")).strip()
        quantity, flags = identify(variable), flags_of(variable) if clean else ()
        return cls(layout, str(variable.name), quantity, units, name, attrs, notices, flags, clean)

    def read(
        self,
        label: str,
        stored: StoredVariable,
        stamps: Stamps,
        period: Period,
        chunk: int | None = 1,
    ) -> FileSlice:
        """Read the time steps in a period. `chunk` is as in `Layout.read`."""
        steps = np.flatnonzero(period.holds(stamps.times))
        lat, lon, times = self.layout.lat, self.layout.lon, stamps.times[steps]
        part = partial(FileSlice, label, self.name, self.attrs, stamps, times, lat, lon)
        if not steps.size:
            return part(np.empty((0, lat.size, lon.size), np.float32), self.notices)
        raw, removed = self._read_unflagged(stored, steps, times, chunk)
        values, notices = read_values(
            raw, self.stored_name, self.quantity, self.units, clean=self.clean
        )
        if values is not raw:
            removed += removals("cannot be real", times, raw, np.isnan(values) & ~np.isnan(raw))
        # Most cleaning waits for the whole field. This much must come before a daily mean or an
        # interpolation mixes bad values with good ones.
        subdaily = count_days(times) < times.size
        if self.clean and subdaily and values[0].size == 1:
            values, faulty = without_faulty_readings(self.name, times, values)
            removed += faulty
        elif self.clean and (subdaily or self.layout.regrid):
            values = self._without_false_zeros(values, times, notices, removed)
        values = self.layout.regrid(values) if self.layout.regrid else values
        return part(values, self.notices + notices, removed)

    def _read_unflagged(
        self, stored: StoredVariable, steps: NDArray[np.intp], times: Dates, chunk: int | None
    ) -> tuple[Values, list[Removal]]:
        """Read the values, and remove those that the file's flags or valid range mark as bad."""

        def read_flags(index: tuple[Any, ...]) -> np.ndarray:
            return flagged(self.flags, stored.read, dict(zip(self.layout.dims, index, strict=True)))

        values = self.layout.read(partial(stored.read, self.stored_name), steps, chunk)
        masks, removed = {}, list[Removal]()
        if self.flags:
            names = " or ".join(flag.name for flag in self.flags)
            masks[f"are flagged as bad in {names}"] = self.layout.read(read_flags, steps, chunk) > 0
        if self.clean and (codes := codes_outside_range(values, stored.attrs)):
            masks["are codes outside the file's valid range"] = np.isin(values, codes)
        for cause, bad in masks.items():
            removed += removals(cause, times, values, bad & np.isfinite(values))
            values = np.where(bad, np.nan, values)
        return values, removed

    def _without_false_zeros(
        self, values: Values, times: Dates, notices: list[str], removed: list[Removal]
    ) -> Values:
        """Remove blank maps, and land that is stored as zero. Both lists are added to."""
        zero, real = zero_and_real(values)
        if (blank := blank_maps(self.name, zero, real, values.__getitem__)[:, None, None]).any():
            removed += removals(BLANK, times, values, blank & (values == 0))
            values = np.where(blank, np.nan, values)
        if self.layout.regrid:
            low, high = np.fmin.reduce(values, axis=0), np.fmax.reduce(values, axis=0)
            if (land := land_as_zero(self.name, low, high, count_days(times), native=True)).any():
                notices.append("The model's cells that are exactly 0 were read as land.")
                values = np.where(land, np.nan, values)
        return values


def read_slice(
    variable: xr.DataArray,
    label: str,
    recipe: Recipe,
    period: Period,
    bounds: xr.DataArray | None = None,
) -> FileSlice:
    """Read a period of a variable, which may be lazy. `bounds` are those of its time steps."""

    def read(name: str, index: tuple[Any, ...]) -> np.ndarray:
        array = variable if name == recipe.stored_name else variable.coords[name]
        return array.variable[index].to_numpy()

    chunks = variable.encoding.get("preferred_chunks", {})
    chunk = chunks.get(recipe.layout.axes[0], 1) if "source" in variable.encoding else None
    stored = StoredVariable(read, variable.encoding | variable.attrs)
    part = recipe.read(label, stored, stamps_of(grid_axes(variable)[0], bounds), period, chunk)
    if part.name == "sla" and "mdt" in variable.coords and variable["mdt"].ndim == 2:
        return replace(part, mdt=recipe.layout.fixed_map(variable["mdt"]))
    return part


def provenance(source: xr.DataArray | xr.Dataset, notices: Sequence[str] = ()) -> dict[str, str]:
    """The attributes that a result takes from its source, with any further notices."""
    attrs = {key: source.attrs[key] for key in PROVENANCE if key in source.attrs}
    text = "\n".join([*attrs.get("notices", "").splitlines(), *notices])
    return attrs | {"notices": text} if text else attrs


def with_cautions(attrs: Mapping[Any, Any], cautions: str) -> dict[Any, Any]:
    """Put some lines of cautions before those that the attributes hold already."""
    lines = dict.fromkeys([*cautions.splitlines(), *attrs.get("cautions", "").splitlines()])
    return {**attrs, "cautions": "\n".join(lines)} if lines else dict(attrs)


def joined_credit(first: Mapping[Any, Any], second: Mapping[Any, Any]) -> dict[str, str]:
    """The attribute `credit` of a result made from two sources, given their attributes."""
    lines = [line for attrs in (first, second) for line in attrs.get("credit", "").splitlines()]
    return {"credit": "\n".join(dict.fromkeys(lines))} if lines else {}
