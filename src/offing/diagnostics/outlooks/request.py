"""Which outlooks a user asks for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import xarray as xr

from offing.errors import InputError
from offing.io.quantities import SEA_LEVELS

WEEKLY, HEAT_STRESS, EDDIES, DRIFT = KINDS = ("weekly", "heat-stress", "eddies", "drift")
AREAS = "areas"

FILES = {
    WEEKLY: ("weekly.csv", "weekly.nc"),
    HEAT_STRESS: ("heat_stress.csv", "heat_stress.nc"),
    EDDIES: ("eddy_outlook.csv", "eddy_outlook.geojson"),
    DRIFT: (),
    AREAS: ("areas.csv",),
}

WEEK = 7
DAILY_DAYS = 30  # a longer forecast is of use mainly by the week, and always gets that outlook


@dataclass(frozen=True, eq=False)
class Outlooks:
    """A checked request. A model keeps what each outlook needs, under the outlook's name."""

    kinds: frozenset[str] = frozenset()
    areas: Mapping[str, Any] = field(default_factory=dict)  # their shapes, by name
    cold: bool = False
    mmm: float | xr.DataArray | None = None

    @classmethod
    def of(
        cls,
        days: int,
        kinds: str | Sequence[str] = (),
        areas: Any = (),
        cold: bool = False,
        mmm: float | xr.DataArray | None = None,
    ) -> Outlooks:
        """Check the arguments of `offing.fit`, for a forecast of so many `days`."""
        names = {name.strip() for name in (kinds.split(",") if isinstance(kinds, str) else kinds)}
        if unknown := sorted(names - {*KINDS, ""}):
            raise InputError(f"Unknown outlook {unknown[0]!r}. Choose from: {', '.join(KINDS)}.")
        if WEEKLY in names and days < WEEK:
            raise InputError(f"Weekly means need a forecast of {WEEK} days or more.")
        shapes = {}
        if areas:
            from offing.io.polygons import read_areas  # shapely is slow to import

            shapes = read_areas(areas)
        if days > DAILY_DAYS or (shapes and days >= WEEK):
            names.add(WEEKLY)
        if mmm is not None:
            names.add(HEAT_STRESS)
        return cls(frozenset(names - {""}), shapes, bool(cold), mmm)

    def files(self, *, with_forecast: bool) -> list[str]:
        """The main files that a run writes for them."""
        asked = [*self.kinds, *[AREAS] * bool(self.areas)]
        own = [name for kind in asked for name in FILES[kind]] + ["cold_spells.csv"] * self.cold
        return ["outlook_scores.csv"] * bool(asked) + own * with_forecast

    def check_field(self, field: xr.DataArray) -> None:
        """Refuse an outlook of sea level for another quantity."""
        if (wanted := sorted(self.kinds & {EDDIES, DRIFT})) and field.name not in SEA_LEVELS:
            raise InputError(f"The outlook of {wanted[0]} needs sea level, not {field.long_name}.")
