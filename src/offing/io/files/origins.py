"""Read where a file's data come from, in its name and its global attributes."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from offing.io.grids.file_slice import Edition, FileSlice
from offing.io.grids.time_axis import not_daily
from offing.io.quantities import SEA_LEVELS

# Altimetry comes in two processing streams. Each pattern matches what providers call one.
DELAYED_TIME, NEAR_REAL_TIME = "delayed time", "near real time"
STREAMS = {
    DELAYED_TIME: r"(?<![a-z])dt(?![a-z])|(ssh|l4)_(my|rep)|delayed.time|reprocess",
    NEAR_REAL_TIME: r"(?<![a-z])nrt(?![a-z])|near.real.time",
}

# The global attributes that may name the stream, those that name the source, and all that are read.
PRODUCT = ("title", "id", "summary", "source_product", "subset:datasetId", "subset:productId")
SOURCE = ("title", "source_product", "institution")
ORIGIN_ATTRIBUTES = {*PRODUCT, *SOURCE, "credit", "stream", "time_coverage_resolution"}

PRODUCTION_DATE = r"_\d{8}_(\d{8})\."  # in a DUACS file's name, it follows the map's date
DAYS_IN_PERIOD = {"P1M": 30, "P1Y": 365}  # by ISO 8601 duration


def with_origin(part: FileSlice, path: Path, attrs: Mapping[str, Any]) -> FileSlice:
    """Add the source, credit, stream and edition of a file, whose global attributes are `attrs`.

    A single map that they declare to be a monthly or yearly mean is marked as not daily.
    """
    origin = {key: str(attrs[key]) for key in ("credit", "stream") if key in attrs}
    if source := "; ".join(str(attrs[key]) for key in SOURCE if attrs.get(key)):
        origin["source"] = source
    if re.search(r"\bsimulated\b", str(attrs.get("title")), re.IGNORECASE):
        origin["simulated"] = "true"
    elif part.name in SEA_LEVELS and "stream" not in origin | part.attrs:
        text = " ".join([path.name, *(str(attrs.get(key, "")) for key in PRODUCT)]).lower()
        if streams := [name for name, pattern in STREAMS.items() if re.search(pattern, text)]:
            origin["stream"] = " and ".join(streams)

    stored, days = part.stored, DAYS_IN_PERIOD.get(str(attrs.get("time_coverage_resolution")))
    if days and stored.times.size == 1:
        stored = stored._replace(faults=(not_daily(days), *stored.faults))
    edition = _edition(path.name, origin.get("stream"))
    return replace(part, attrs=part.attrs | origin, stored=stored, edition=edition)


def _edition(name: str, stream: str | None) -> Edition:
    preliminary = re.search(f"preliminary|{NEAR_REAL_TIME}", f"{name} {stream}".lower())
    produced = stream and re.search(PRODUCTION_DATE, name)
    return Edition(final=not preliminary, produced=produced[1] if produced else "")
