"""What a user asks of a forecast, besides its value and its 90% interval."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any, Literal, NamedTuple

import msgspec
import numpy as np
import xarray as xr

from offing.errors import InputError
from offing.io.dates import DateLike, Period

Numbers = float | Sequence[float] | None

# Values for every site, or by a site's name. Under the name None they are for every site too.
Limits = Numbers | Mapping[str | None, Numbers]
Dated = Sequence[DateLike] | str | None  # a first and a last date

Side = Literal["above", "below"]
SIDES: tuple[Side, Side] = ("above", "below")

MOST_NUMBERS = 99  # quantiles or thresholds in one forecast: every percentile
MOST_PATHS = 10_000  # a judgement, far above the size of any operational ensemble

ANY_DAY = "_any_day"  # ends the name of a probability that is for any day up to the lead
OWNERS = "site_thresholds"  # the attribute of a forecast that holds `Products.owners`


class Threshold(NamedTuple):
    """The event that a value lies above or below a number."""

    side: Side
    value: float

    def __str__(self) -> str:
        return f"{self.side} {self.value:g}"

    @property
    def column(self) -> str:
        """The name of its probability in a table."""
        return f"probability_{self.side}_{self.value:g}"

    def from_above(self, is_above: np.ndarray) -> np.ndarray:
        """Turn whether a value is above the number, or the chance of that, into this event."""
        if self.side == "above":
            return is_above
        return ~is_above if is_above.dtype == bool else 1 - is_above


@dataclass(frozen=True, eq=False)
class Products:
    """A checked request."""

    quantiles: np.ndarray
    thresholds: Sequence[Threshold]
    paths: int
    period: Period  # the days that a chance "on any day" covers
    owners: Mapping[str, list[str]] = field(default_factory=dict)  # of thresholds for some sites

    @classmethod
    def of(
        cls,
        quantiles: Numbers = None,
        above: Limits = None,
        paths: int = 0,
        below: Limits = None,
        period: Dated = None,
    ) -> Products:
        """Check a user's request. The parameters are those of `CheckedModel.forecast`."""
        if not isinstance(paths, Integral) or not 0 <= paths <= MOST_PATHS:
            raise InputError(f"Ask for 0 to {MOST_PATHS:,} paths, not {paths!r}.")
        sites: dict[Threshold, list[str | None]] = {}
        for side, given in zip(SIDES, (above, below), strict=True):
            for site, values in (given if isinstance(given, Mapping) else {None: given}).items():
                for value in _numbers(values, "thresholds"):
                    sites.setdefault(Threshold(side, float(value)), []).append(site)
        owners = {str(k): [str(s).strip() for s in own] for k, own in sites.items() if all(own)}
        return cls(
            _numbers(quantiles, "quantiles", 0, 1), sorted(sites), paths, _period(period), owners
        )

    @classmethod
    def in_forecast(cls, forecast: xr.Dataset) -> Products:
        """The request that a forecast answers, without its paths."""
        quantiles, above, below = (
            np.ravel(forecast.coords.get(name, ())).tolist() for name in ("quantile", *SIDES)
        )
        asked = cls.of(quantiles, above, 0, below, forecast.attrs.get("period"))
        return cls(asked.quantiles, asked.thresholds, 0, asked.period, owners_in(forecast.attrs))

    @property
    def attrs(self) -> dict[str, Any]:
        """What `in_forecast` needs that a forecast's coordinates do not hold."""
        attrs = {OWNERS: msgspec.json.encode(self.owners).decode()} if self.owners else {}
        if self.period.start is not None:
            attrs["period"] = f"{self.period.start},{self.period.end}"
        return attrs

    def on_side(self, side: Side) -> list[Threshold]:
        return [threshold for threshold in self.thresholds if threshold.side == side]

    def check_sites(self, names: Iterable[str]) -> None:
        """Refuse a threshold for a site that is not among the `names`."""
        names = list(names)
        for threshold, owners in self.owners.items():
            if unknown := [owner for owner in owners if owner not in names]:
                raise InputError(
                    f"The threshold {threshold} is for {unknown[0]!r}, which is not a site or an "
                    f"area. Those are: {', '.join(names) or 'none'}."
                )


def events_in(columns: Iterable[Any]) -> dict[str, str]:
    """Map each event, such as "above 18", to the column with its chance on any day so far."""
    return {
        column.removesuffix(ANY_DAY).replace("probability", "").replace("_", " ").strip(): column
        for column in map(str, columns)
        if column.endswith(ANY_DAY)
    }


def owners_in(attrs: Mapping[Any, Any]) -> dict[str, list[str]]:
    """The `Products.owners` of a forecast with these attributes."""
    return msgspec.json.decode(attrs.get(OWNERS, "{}"), type=dict[str, list[str]])


def parse_limits(texts: Sequence[str]) -> dict[str | None, list[float]]:
    """Read thresholds such as "18,20", for every site, and "Farm=17"."""
    limits: dict[str | None, list[float]] = {}
    for text in texts:
        name, _, values = text.rpartition("=")
        try:
            numbers = [float(value.replace("−", "-")) for value in values.split(",")]
        except ValueError:
            raise InputError(f"{values!r} is not numbers joined by commas.") from None
        limits.setdefault(name or None, []).extend(numbers)
    return limits


def any_day_so_far(happens: np.ndarray, counted: np.ndarray) -> np.ndarray:
    """The share of (path, lead, ...) paths with an event on any `counted` lead up to each.

    It is NaN at the leads that are not counted.
    """
    chances = np.full(happens.shape[1:], np.nan, np.float32)
    so_far = np.zeros(happens[:, 0].shape, bool)
    for lead in np.flatnonzero(counted):
        so_far |= happens[:, lead]
        chances[lead] = so_far.mean(axis=0, dtype=np.float32)
    return chances


def at_least_any_one_day(any_day: np.ndarray, daily: np.ndarray) -> np.ndarray:
    """Paths cannot resolve a small (lead, ...) chance, but it is at least that of any one day."""
    return np.asarray(np.maximum(any_day, np.fmax.accumulate(daily + 0 * any_day)))


def _period(given: Dated) -> Period:
    if given is None:
        return Period()
    dates = given.split(",") if isinstance(given, str) else given
    if np.ndim(np.asarray(dates)) != 1 or len(dates) != 2:
        raise InputError(f"Give the period as its first and last date, not {given!r}.")
    return Period.parse(*dates)


def _numbers(given: Numbers, what: str, low: float = -np.inf, high: float = np.inf) -> np.ndarray:
    """The distinct numbers in rising order. They must lie between `low` and `high`."""
    try:
        numbers = np.unique(np.asarray(() if given is None else given, float))
    except TypeError, ValueError:
        numbers = np.array([np.nan])
    if not np.all((low < numbers) & (numbers < high)) or numbers.size > MOST_NUMBERS:
        between = f" between {low} and {high}" if np.isfinite(low) else ""
        raise InputError(f"Give {what} as up to {MOST_NUMBERS} numbers{between}, not {given!r}.")
    return numbers
