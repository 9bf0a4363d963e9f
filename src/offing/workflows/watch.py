"""What a scheduled forecast watches for: old data, and a high probability at a site."""

from dataclasses import dataclass
from typing import Any

from offing.errors import InputError
from offing.forecasting.products import events_in
from offing.report.results import Results
from offing.report.site_table import alerts_in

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
