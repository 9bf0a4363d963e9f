"""`offing fetch --check`: a tiny download from each service, through the code that fetches it."""

import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from offing.errors import InputError, ServiceError
from offing.io.dates import DAY, Period
from offing.io.regions import Region
from offing.progress import step
from offing.sources.base import Request
from offing.sources.copernicus import import_toolbox
from offing.sources.registry import PRODUCTS
from offing.sources.web import Web
from offing.workflows.fetch import create_source, today

BOX = Region(-68.5, -68.2, 42.5, 42.8)  # open water in the Gulf of Maine
STATION = "44013"  # the buoy off Boston
NEED_ACCOUNT = ("duacs", "ostia", "guidance")

# A day that every product has as final, and the days back to one that each has as its newest.
FINAL_DAY, RECENT_DAYS = np.datetime64("2021-06-01"), 5


class Check(NamedTuple):
    product: str
    result: str  # "ok", "skipped" or "failed"
    detail: str


def check_services(products: Sequence[str], pause: float, **mirrors: Any) -> Iterator[Check]:
    """Try each product once, with no retry and no fallback. `mirrors` are fields of a `Request`."""
    for product in products or PRODUCTS:
        step(f"Checking {product}")
        source = create_source(product)
        try:
            if product in NEED_ACCOUNT:
                import_toolbox()
        except InputError as reason:
            yield Check(product, "skipped", str(reason))
            continue
        with tempfile.TemporaryDirectory() as scratch:
            web = Web(Path(scratch), pause, most_attempts=1)
            request = Request(
                Path(scratch, "data"),
                BOX,
                Period(),
                today(),
                web,
                station=STATION,
                is_check=True,
                **mirrors,
            )
            request.folder.mkdir()
            try:
                with web.client:
                    for period in _periods(product, request.today):
                        source.update(replace(request, period=period))
            except (InputError, ServiceError) as error:
                yield Check(product, "failed", str(error))
            else:
                yield Check(product, "ok", f"Its replies are as expected ({web.requests}).")


def _periods(product: str, today: np.datetime64) -> list[Period]:
    """A recent day and an old one come from different datasets, where a product has two."""
    recent = today - RECENT_DAYS * DAY
    if product in ("guidance", "depth"):
        return [Period()]
    if product in ("weather", "storms"):  # each of Open-Meteo's three services gets a request
        return [Period(today - 8 * DAY)]
    return [Period(FINAL_DAY, FINAL_DAY), Period(recent, recent)]
