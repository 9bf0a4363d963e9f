"""What a file's name and global attributes say about where its data comes from."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from offing.io.grids.file_slice import FileSlice
from offing.io.grids.time_axis import not_daily
from offing.io.quantities import SEA_LEVELS

DELAYED_TIME, NEAR_REAL_TIME = "delayed time", "near real time"
STREAMS = {
    DELAYED_TIME: r"(?<![a-z])dt(?![a-z])|(ssh|l4)_(my|rep)|delayed.time|reprocess",
    NEAR_REAL_TIME: r"(?<![a-z])nrt(?![a-z])|near.real.time",
}
NAMING = ("title", "id", "summary", "source_product", "subset:datasetId", "subset:productId")
SOURCE = ("title", "source_product", "institution")
ATTRIBUTES = {*NAMING, *SOURCE, "credit", "stream", "time_coverage_resolution"}


def with_origin(piece: FileSlice, path: Path, attrs: Mapping[str, Any]) -> FileSlice:
    """`attrs` are the file's, of which only `ATTRIBUTES` are read."""
    own = {key: str(attrs[key]) for key in ("credit", "stream") if key in attrs}
    if source := "; ".join(str(attrs[key]) for key in SOURCE if attrs.get(key)):
        own["source"] = source
    if re.search(r"\bsimulated\b", str(attrs.get("title")), re.IGNORECASE):
        own["simulated"] = "true"
    elif piece.name in SEA_LEVELS and "stream" not in own | piece.attrs:
        text = " ".join([path.name, *(str(attrs.get(key, "")) for key in NAMING)]).lower()
        if streams := [stream for stream, marks in STREAMS.items() if re.search(marks, text)]:
            own["stream"] = " and ".join(streams)

    final = not re.search(
        f"preliminary|{NEAR_REAL_TIME}", f"{path.name} {own.get('stream')}".lower()
    )
    made = re.search(r"_\d{8}_(\d{8})\.", path.name) if "stream" in own else None  # as DUACS names
    stored, span = piece.stored, str(attrs.get("time_coverage_resolution"))
    if stored.times.size == 1 and span in ("P1M", "P1Y"):
        stored = stored._replace(faults=(not_daily(365 if span == "P1Y" else 30), *stored.faults))
    edition = final, made[1] if made else ""
    return replace(piece, attrs=piece.attrs | own, stored=stored, edition=edition)
