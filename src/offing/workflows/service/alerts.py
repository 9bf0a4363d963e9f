"""Alerts that keep their state from one forecast to the next, and their delivery."""

import logging
import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import msgspec
import pandas as pd

from offing.errors import InputError
from offing.io.writing.atomic import write_text_if_changed
from offing.progress import notice
from offing.report.live import Alert, describe_alert
from offing.report.site_table import alerts_in
from offing.workflows.service.archive import Archive

ALERTS_FILE = "alerts.json"
ADDRESSES = "OFFING_NOTIFY"  # the environment variable with apprise's URLs, which hold keys

RAISED_BY = 0.2  # above the chance that was last announced. A judgement


@dataclass
class Alerts:
    """A service's alerts. The file is replaced whole, so a killed run loses none."""

    through: str = ""  # the archive's last entry that has been looked at
    current: list[Alert] = field(default_factory=list)  # in that entry, with those that it ended
    changes: list[Alert] = field(default_factory=list)  # all that were new, raised or ended

    @classmethod
    def stored_in(cls, folder: Path) -> Alerts:
        try:
            return msgspec.json.decode((folder / ALERTS_FILE).read_bytes(), type=cls)
        except FileNotFoundError:
            return cls()
        except msgspec.DecodeError as error:
            raise InputError(
                f"{folder / ALERTS_FILE} is damaged ({error}). Move it away."
            ) from None

    def follow(self, archive: Archive, limit: float) -> None:
        """Look at each entry that is newer than the last one, and store the result."""
        entries = archive.entries()
        start = (
            entries.index(self.through) + 1
            if self.through in entries
            else len(entries) - 1
            if self.through
            else 0
        )
        for entry in entries[start:]:
            self._advance(entry, archive.sites(entry), limit)
        self._save(archive.folder)

    def send(self, folder: Path, title: str, units: str) -> None:
        """Send each change to each address that has not had it, oldest first."""
        for number, address in enumerate(_addresses()):
            for alert in (alert for alert in self.changes if number in alert.unsent):
                if failure := _notify(
                    address, f"{title}: {alert.state} alert", describe_alert(alert, units)
                ):
                    notice(
                        f"An alert was not sent to address {number + 1}: {failure}. "
                        "The next run tries again."
                    )
                    break
                alert.unsent.remove(number)
                self._save(folder)

    def _advance(self, entry: str, sites: pd.DataFrame, limit: float) -> None:
        before = {(each.site, each.event): each for each in self.current if each.state != "ended"}
        self.through, self.current = entry, []
        for found in alerts_in(sites, limit):
            chance, earlier = (
                found["probability"],
                before.pop((found["site"], found["event"]), None),
            )
            state = (
                "new"
                if earlier is None
                else "raised"
                if chance >= earlier.announced + RAISED_BY - 1e-9
                else "continuing"
            )
            announced = earlier.announced if earlier and state == "continuing" else chance
            self.current.append(Alert(entry, state=state, announced=announced, **found))
        self.current += [replace(each, forecast=entry, state="ended") for each in before.values()]
        numbers = range(len(_addresses()))
        self.changes += [
            replace(each, unsent=list(numbers))
            for each in self.current
            if each.state != "continuing"
        ]

    def _save(self, folder: Path) -> None:
        write_text_if_changed(
            folder / ALERTS_FILE, msgspec.json.format(msgspec.json.encode(self)).decode()
        )


def _addresses() -> list[str]:
    return os.environ.get(ADDRESSES, "").split()


def _notify(address: str, title: str, body: str) -> str:
    """Why a message was not sent, or an empty string. The address is never shown."""
    try:
        import apprise
    except ImportError:
        return "that needs an extra, pip install 'offing[alerts]'"
    logging.getLogger("apprise").disabled = True  # it logs addresses
    services: Any = apprise.Apprise()
    if not services.add(address):
        return "apprise does not know that kind of address"
    return (
        "" if services.notify(body, title, body_format=apprise.NotifyFormat.TEXT) else "it failed"
    )
