"""The days that a model may learn from, and the split of them into training and validation."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral
from typing import Any, cast

import numpy as np

from offing.errors import InputError
from offing.executor.tiles import Cells
from offing.preprocessing.anomalies import Anomalies
from offing.preprocessing.atlas import has_atlas
from offing.preprocessing.record import Record

MAX_LEADS = 42
MIN_TRAINING_DAYS = 35  # with data; 85% of two months, with a third of them missing

# The last days are held out for validation: this share of them, and at least so many, but never
# more than a third. Both are judgements.
VALIDATION_SHARE, MIN_VALIDATION_DAYS = 0.15, 20

# A model that learns from all its cells at once is given at most so many values (200 MB). On a
# larger record they come from square patches of cells, with this many to a side.
SAMPLED_VALUES, PATCH = 50_000_000, 12

# Without the atlas, a climatology fitted to so many days gets half its full weight. This was chosen
# on two buoys, on days before the test days of the benchmark cases.
HALF_TRUSTED_DAYS = 240


def check_days_and_seed(days: int, seed: int) -> None:
    """Refuse a number of days ahead, or a seed, that is out of range."""
    if not isinstance(days, Integral) or not 1 <= days <= MAX_LEADS:
        raise InputError(f"Days ahead must be a whole number from 1 to {MAX_LEADS}, not {days!r}.")
    if not isinstance(seed, Integral) or not 0 <= seed < 2**31:
        raise InputError(f"The seed must be a whole number from 0 to {2**31 - 1}, not {seed!r}.")


@dataclass(frozen=True)
class TrainingSet:
    """All that a model is given to fit on. It holds no test day, so none can leak into a fit."""

    record: Record  # with the climatology of its own days
    validation: int  # issue days from this position on are held out, to choose and to calibrate
    leads: int
    seed: int

    @classmethod
    def of(cls, record: Record, leads: int, seed: int) -> TrainingSet:
        """Train on all of a record's days, to forecast up to `leads` days ahead."""
        days = np.flatnonzero(record.has_map)
        if days.size < MIN_TRAINING_DAYS:
            raise InputError(
                f"Too few days to learn from: {days.size} with data in {record.dates[0]} to "
                f"{record.dates[-1]}, and {MIN_TRAINING_DAYS} are needed besides the test days. "
                "Give two months or more."
            )
        held = max(round(VALIDATION_SHARE * days.size), min(MIN_VALIDATION_DAYS, days.size // 3))
        record = record[: days[-1] + 1]
        weather, guidance, last = record.weather, record.guidance, record.dates[-1]
        record = replace(
            record,
            weather=weather and weather.until(last),
            guidance=guidance and guidance.between(None, last),
        )
        record = record.with_climatology(record.fit_climatology())
        return cls(record, int(days[-held]), int(leads), int(seed))

    @property
    def sample_size(self) -> int:
        """The number of cells whose whole series may be in memory at once."""
        return min(self.record.grid.size, max(SAMPLED_VALUES // len(self.record), PATCH**2))

    @cached_property
    def sampled_cells(self) -> Cells:
        """All the cells or, of a very large record, patches of them."""
        return self.record.grid.sample(self.sample_size, PATCH)

    @cached_property
    def sampled_anomalies(self) -> Anomalies:
        """The anomalies of the `sampled_cells`, for a model that shares its weights among cells."""
        return self.record.of_cells(self.sampled_cells).anomalies

    def validation_record(self, lookback: int) -> tuple[Record, int]:
        """The validation days with `lookback` days before them, and the first one's position.

        The climatology is refitted without the validation days, so that they do not leak.
        """
        start = max(self.validation - lookback, 0)
        return self._held_out[start:], self.validation - start

    @cached_property
    def trust_in_climatology(self) -> float:
        """A weight from 0 to 1. Without the atlas, it takes about a year to learn a climatology."""
        if has_atlas(self.record.grid, self.record.variable):
            return 1
        return float(1 / (1 + (HALF_TRUSTED_DAYS / self.record.has_map.sum()) ** 3))

    @property
    def early_stopping_end(self) -> int:
        """A model that stops early may use the validation days before this position to do so."""
        days = self.validation + np.flatnonzero(self.record.has_map[self.validation :])
        return int(days[days.size // 2])

    @cached_property
    def after_early_stopping(self) -> TrainingSet:
        """The same days, with only those validation days that early stopping did not use."""
        return replace(self, validation=self.early_stopping_end)

    def once[Result](self, compute: Callable[[TrainingSet], Result]) -> Result:
        """Compute something of this training set once, and share it among all models."""
        if compute not in self._results:
            self._results[compute] = compute(self)
        return cast(Result, self._results[compute])

    @cached_property
    def _results(self) -> dict[Any, Any]:
        return {}

    @cached_property
    def _held_out(self) -> Record:
        return self.record.with_climatology(self.record[: self.validation].fit_climatology())
