"""Named positions, such as sites and the starts of drifters, as users give them."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from offing.errors import InputError

Positions = Mapping[str, tuple[float, float]]
PositionsLike = Positions | Sequence[str]  # or texts, as "Farm=43.5,-69.8"

MAX_SITES = 500  # a judgement: each site adds a card and a figure to the report


def parse_positions(
    given: PositionsLike, noun: str = "site", most: int = MAX_SITES
) -> dict[str, tuple[float, float]]:
    """Check at `most` so many positions, and return each latitude and longitude by its name."""
    pairs: list[tuple[str, Any]]
    if isinstance(given, Mapping):
        pairs = list(given.items())
    else:
        parts = (text.rpartition("=") for text in ([given] if isinstance(given, str) else given))
        pairs = [(name or position, position.split(",")) for name, _, position in parts]
    if len(pairs) > most:
        raise InputError(f"{len(pairs):,} {noun}s are over the limit of {most:,}.")
    positions = {}
    for name, position in pairs:
        try:
            lat, lon = (float(str(angle).replace("−", "-")) for angle in position)
        except TypeError, ValueError:
            lat = lon = np.nan
        if not (abs(lat) <= 90 and abs(lon) <= 360):
            raise InputError(
                f"Give the {noun} {name!r} as NAME=LAT,LON in degrees, such as Farm=43.5,-69.8."
            )
        if (name := str(name).strip()) in positions:
            raise InputError(f"Two {noun}s are named {name!r}. Give each {noun} its own name.")
        positions[name] = lat, lon
    return positions
