"""What a scheduled forecast watches for: old data, and a high chance at a site."""

import datetime
from dataclasses import dataclass
from typing import Any

import numpy as np

from offing.errors import InputError
from offing.report.results import Results

ALERT, STALE = 3, 4  # exit statuses


@dataclass(frozen=True)
class Watch:
    alert: float | None = None  # a probability
    max_age: int | None = None  # days

    def __post_init__(self) -> None:
        if self.alert is not None and not 0 < self.alert <= 1:
            raise InputError(f"--alert is a probability, such as 0.5, not {self.alert:g}.")

    def check(self, results: Results) -> None:
        """Refuse results that hold no chance to watch."""
        if self.alert is not None and not results.site_events:
            raise InputError("--alert needs a chance to watch: give --above, or ten years of sst.")

    def alerts(self, results: Results) -> list[dict[str, Any]]:
        """Each site and event whose chance on any day reaches the limit, and by which day."""
        if self.alert is None:
            return []
        table = results.sites
        return [
            {
                "site": site,
                "event": event,
                "first": f"{rows['valid'].min():%Y-%m-%d}",
                "probability": round(float(rows[column].max()), 3),
            }
            for event, column in results.site_events.items()
            for site, rows in table[table[column] >= self.alert].groupby("site", sort=False)
        ]

    def status(self, results: Results, alerts: list[dict[str, Any]]) -> int:
        if self.max_age is not None and age_days(results) > self.max_age:
            return STALE
        return ALERT if alerts else 0


def age_days(results: Results) -> int:
    """From the forecast's last day seen to today."""
    assert results.forecast is not None
    today = np.datetime64(datetime.datetime.now(datetime.UTC).date())
    return int((today - results.forecast["issued"].to_numpy()[-1].astype("M8[D]")).astype(int))
