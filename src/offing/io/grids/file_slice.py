"""One file's or array's part of a field: cut to the request, in standard units and order."""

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
from offing.io.grids.time_axis import Stamps, stamps_of
from offing.io.grids.values import read_values
from offing.io.quality.cleaning import without_faulty_readings
from offing.io.quality.flags import Flag, codes_outside_range, flagged, flags_of
from offing.io.quality.removals import Removal, removals
from offing.io.quality.zeros import BLANK, blank_maps, land_as_zero, zero_and_real
from offing.io.quantities import Quantity, Values, field_labels, identify
from offing.io.regions import Region
from offing.io.sphere import Array

SURFACE_DEPTH = 12  # metres; coarse ocean models have their top level at 5 to 10

# Attributes that follow a field into its forecast and report.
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


class Stored(NamedTuple):
    """A variable as its file or array holds it."""

    read: Callable[[str, tuple[Any, ...]], np.ndarray]  # it or a flag, by name, at an index
    attrs: Mapping[Any, Any]  # with its packing


@dataclass(frozen=True)
class FileSlice:
    label: str  # what messages call it
    name: str
    attrs: dict[str, Any]
    stored: Stamps  # every one in the source
    stamps: Dates  # those that were asked for
    lat: Array
    lon: Array
    values: Values
    notices: list[str]
    mdt: Values | None = None  # (lat, lon): what makes a sea level anomaly a whole height
    edition: tuple[bool, str] = (True, "")  # final or not, and made when; the later holds a day
    removed: Sequence[Removal] = ()


@dataclass(frozen=True)
class Recipe:
    """How to read a variable, and any other that is stored just like it."""

    layout: Layout
    stored_name: str
    quantity: Quantity | None
    units: str
    name: str
    attrs: dict[str, Any]
    notices: list[str]
    flags: tuple[Flag, ...]
    clean: bool

    @classmethod
    def of(
        cls, variable: xr.DataArray, region: Region | None, units: str | None, clean: bool = True
    ) -> "Recipe":
        layout, notices = Layout.of(variable, region), []
        if (depth := top_depth(variable)) > SURFACE_DEPTH:
            notices.append(f"The level nearest the surface lies at {depth:g}, well below it.")
        if layout.regrid:
            kind = "a reduced one" if is_reduced(variable) else "curvilinear"
            notices.append(f"The grid is {kind}, and was interpolated to a regular one.")
        if layout.versions:
            notices.append("The versions in `expver` were merged. A final value comes first.")
        name, attrs = field_labels(variable, units)
        units = units or str(variable.attrs.get("units", "")).strip()
        attrs |= provenance(variable)
        stored_name, flags = str(variable.name), flags_of(variable) if clean else ()
        return cls(
            layout, stored_name, identify(variable), units, name, attrs, notices, flags, clean
        )

    def piece(
        self, label: str, stored: Stored, stamps: Stamps, period: Period, chunk: int | None = 1
    ) -> FileSlice:
        steps = np.flatnonzero(period.holds(stamps.times))
        lat, lon, times = self.layout.lat, self.layout.lon, stamps.times[steps]
        values = np.empty((0, lat.size, lon.size), np.float32)
        piece = FileSlice(
            label, self.name, self.attrs, stamps, times, lat, lon, values, self.notices
        )
        if not steps.size:
            return piece
        raw = self.layout.read(partial(stored.read, self.stored_name), steps, chunk)
        marked, removed = self._without_marked(raw, stored, steps, times, chunk)
        values, notices = read_values(
            marked, self.stored_name, self.quantity, self.units, clean=self.clean
        )
        if values is not marked:
            lost = np.isnan(values) & ~np.isnan(marked)
            removed += removals("cannot be real", times, marked, lost)
        subdaily = np.unique(times.astype("M8[D]")).size < times.size
        if self.clean and subdaily and values[0].size == 1:
            values, faulty = without_faulty_readings(self.name, times, values)
            removed += faulty
        elif self.clean and (subdaily or self.layout.regrid):
            values = self._without_false_zeros(values, times, notices, removed)
        values = self.layout.regrid(values) if self.layout.regrid else values
        return replace(piece, values=values, notices=self.notices + notices, removed=removed)

    def _without_marked(
        self,
        values: Values,
        stored: Stored,
        steps: NDArray[np.intp],
        times: Dates,
        chunk: int | None,
    ) -> tuple[Values, list[Removal]]:
        """Without the values that the file's flags or its valid range mark as bad."""

        def read_flags(at: tuple[Any, ...]) -> np.ndarray:
            return flagged(self.flags, stored.read, dict(zip(self.layout.dims, at, strict=True)))

        marks, removed = {}, list[Removal]()
        if self.flags:
            names = " or ".join(flag.name for flag in self.flags)
            marks[f"are flagged as bad in {names}"] = self.layout.read(read_flags, steps, chunk) > 0
        if self.clean and (codes := codes_outside_range(values, stored.attrs)):
            marks["are codes outside the file's valid range"] = np.isin(values, codes)
        for cause, bad in marks.items():
            removed += removals(cause, times, values, bad & np.isfinite(values))
            values = np.where(bad, np.nan, values)
        return values, removed

    def _without_false_zeros(
        self, values: Values, times: Dates, notices: list[str], removed: list[Removal]
    ) -> Values:
        """Remove these now where interpolation or a daily mean would mix them with real values."""
        zero, real = zero_and_real(values)
        if (blank := blank_maps(self.name, zero, real, values.__getitem__)[:, None, None]).any():
            removed += removals(BLANK, times, values, blank & (values == 0))
            values = np.where(blank, np.nan, values)
        if self.layout.regrid:
            low, high = np.fmin.reduce(values, axis=0), np.fmax.reduce(values, axis=0)
            days = np.unique(times.astype("M8[D]")).size
            if (land := land_as_zero(self.name, low, high, days, native=True)).any():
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
    """Cut a variable to a period, and only then read its values."""

    def read(name: str, at: tuple[Any, ...]) -> np.ndarray:
        own = variable if name == recipe.stored_name else variable.coords[name]
        return own.variable[at].to_numpy()

    time = grid_axes(variable)[0]
    chunks = variable.encoding.get("preferred_chunks", {})
    chunk = chunks.get(recipe.layout.axes[0], 1) if "source" in variable.encoding else None
    stored = Stored(read, variable.encoding | variable.attrs)
    piece = recipe.piece(label, stored, stamps_of(time, bounds), period, chunk)
    if piece.name == "sla" and "mdt" in variable.coords and variable["mdt"].ndim == 2:
        return replace(piece, mdt=recipe.layout.fixed_map(variable["mdt"]))
    return piece


def provenance(source: xr.DataArray | xr.Dataset, notices: Sequence[str] = ()) -> dict[str, str]:
    """The attributes that a result takes from its source, with any further notices."""
    attrs = {key: source.attrs[key] for key in PROVENANCE if key in source.attrs}
    told = "\n".join([*attrs.get("notices", "").splitlines(), *notices])
    return attrs | {"notices": told} if told else attrs


def credited(attrs: Mapping[Any, Any], other: Mapping[Any, Any]) -> dict[str, str]:
    """The attribute `credit` of something made from two sources, if either has one."""
    lines = [line for own in (attrs, other) for line in own.get("credit", "").splitlines()]
    return {"credit": "\n".join(dict.fromkeys(lines))} if lines else {}
