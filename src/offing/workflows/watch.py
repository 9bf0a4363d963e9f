"""What a scheduled forecast watches for: old data, and a high probability at a site."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from offing.errors import InputError
from offing.forecasting.products import events_in
from offing.report.results import Results
from offing.report.site_table import FIRST_DAY

ALERT, STALE = 3, 4  # exit statuses

NO_SITE = "--alert needs a --site to watch."


@dataclass(frozen=True)
class Watch:
    """The limits of `--alert`, a probability, and of `--max-age`, in days."""

    alert: float | None = None
    max_age: int | None = None

    def __post_init__(self) -> None:
        if self.alert is not None and not 0 < self.alert <= 1:
            raise InputError(f"--alert is a probability, such as 0.5, not {self.alert:g}.")

    def check(self, results: Results) -> None:
        """Refuse results that hold no probability to watch."""
        if self.alert is not None and results.sites.empty:
            raise InputError(NO_SITE)
        if self.alert is not None and not events_in(results.sites):
            raise InputError(
                "--alert needs a chance to watch: give --above or --below, or ten years of sst."
            )

    def alerts(self, results: Results) -> list[dict[str, Any]]:
        """List each site and event whose probability on any day reaches the limit, and when."""
        return [] if self.alert is None else alerts_in(results.sites, self.alert)

    def status(self, results: Results, alerts: list[dict[str, Any]]) -> int:
        """Return the command's exit status. Old data comes before an alert."""
        if self.max_age is not None and results.age_days > self.max_age:
            return STALE
        return ALERT if alerts else 0


def alerts_in(sites: pd.DataFrame, limit: float) -> list[dict[str, Any]]:
    """As `Watch.alerts`, for the table of `sites.csv`."""
    return [
        {
            "site": site,
            "source": rows["source"].iloc[0],
            "event": event,
            "first": _date(rows["valid"].min()),
            "likely_first_day": _date(rows[FIRST_DAY + event.replace(" ", "_")].iloc[0]),
            "probability": round(float(rows[column].max()), 3),
        }
        for event, column in events_in(sites).items()
        for site, rows in sites[sites[column] >= limit].groupby("site", sort=False)
    ]


def _date(stamp: Any) -> str | None:
    return None if pd.isna(stamp) else str(stamp)[:10]
