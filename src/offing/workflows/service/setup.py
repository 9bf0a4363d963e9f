"""The steps of `offing init`."""

import json
import math
import shlex
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from offing.errors import InputError
from offing.io.dates import parse_date
from offing.io.positions import parse_positions
from offing.io.regions import Region, parse_region
from offing.io.writing.atomic import check_folder_is_writable, staging
from offing.sources.base import MapSource, download_size, width_in_degrees
from offing.sources.open_meteo import TERMS
from offing.sources.store import Product
from offing.workflows.fetch import create_source, today
from offing.workflows.service.settings import SETTINGS_FILE, STATION, Settings
from offing.workflows.sites import with_sites

# These are judgements. A region that is chosen for some places has so many cells on each side of
# them, or so many degrees. A download goes back so many years, but fewer if that is over so many
# bytes.
MARGIN_CELLS, LEAST_MARGIN = 8, 0.2
MOST_YEARS, FEWEST_YEARS, USUAL_BYTES = 20, 2, 10**9

HEADER = """\
# The settings of `offing run`. Any option that `offing run --help` lists can be set here.
# Paths are relative to this folder. It may be published, so keep no key or password in it.
"""


def chosen_for_download(settings: Settings) -> dict[str, str]:
    """The `region` and the `start` that the user left out, from the sites and the areas."""
    if settings.product is None:
        return {}
    product, cut, chosen = _product(settings), settings.source.cut, {}
    if not cut.get("region"):
        chosen["region"] = str(
            _around_places(settings, max(MARGIN_CELLS * product.step, LEAST_MARGIN))
        )
    if not cut.get("start"):
        a_year = download_size(product, parse_region(cut.get("region") or chosen["region"]), 365)
        years = min(max(USUAL_BYTES // a_year, FEWEST_YEARS), MOST_YEARS)
        first = (today().astype("M8[Y]") - np.timedelta64(years, "Y")).astype("M8[D]")
        chosen["start"] = str(max(first, product.first_day))
    return chosen


def run_init(
    settings: Settings, values: Mapping[str, Any], comments: Mapping[str, str]
) -> list[str]:
    """Check the settings, write their `values` with `comments`, and say what will happen."""
    path = settings.folder / SETTINGS_FILE
    check_folder_is_writable(settings.folder)
    if path.exists():
        raise InputError(f"{path} exists already. Edit it, or choose another folder.")
    settings.products.check_sites([*parse_positions(settings.sites), *settings.plan.outlooks.areas])
    lines = list(
        _check_own_files(settings) if settings.product is None else _check_download(settings)
    )
    lines += ["It will download the weather too. " + TERMS] * ("weather" in settings.fetches)
    lines += ["It will keep Copernicus Marine's forecast of each day."] * (
        "guidance" in settings.fetches
    )
    text = _as_toml(values, comments)
    with staging(settings.folder, {SETTINGS_FILE: lambda file: file.write_text(text, "utf-8")}):
        pass
    program = Path(sys.executable).with_name("offing")
    command = shlex.join(
        [str(program if program.exists() else "offing"), "run", str(settings.folder.resolve())]
    )
    return [
        f"Wrote {path}.",
        *lines,
        f"Start with: {shlex.join(['offing', 'run', str(settings.folder)])}",
        "To run it at seven each morning, add this line with `crontab -e`:",
        "0 7 * * * " + command.replace("%", r"\%"),
    ]


def _product(settings: Settings) -> Product:
    source = create_source(str(settings.product))
    assert isinstance(source, MapSource)
    return source.product


def _around_places(settings: Settings, margin: float) -> Region:
    corners = list(parse_positions(settings.sites).values())
    for shape in settings.plan.outlooks.areas.values():
        west, south, east, north = shape.bounds
        corners += [(south, west), (north, east)]
    if not corners:
        raise InputError("Say where to forecast: give a --region, a --site or an --area.")
    lat, lon = np.array(corners).T
    lon = lon[0] + (lon - lon[0] + 180) % 360 - 180
    low, south = (math.floor(round(10 * (axis.min() - margin), 6)) for axis in (lon, lat))
    high, north = (math.ceil(round(10 * (axis.max() + margin), 6)) for axis in (lon, lat))
    return Region(low / 10, high / 10, max(south / 10, -90), min(north / 10, 90))


def _check_download(settings: Settings) -> Iterator[str]:
    product, region = _product(settings), parse_region(settings.source.cut["region"])
    for name, (lat, lon) in parse_positions(settings.sites).items():
        east = (lon - region.west + product.step) % 360 - product.step
        inside = region.south - product.step <= lat <= region.north + product.step
        if (
            not (inside and east <= width_in_degrees(region) + product.step)
            and name not in settings.source.sensors
        ):
            raise InputError(
                f"The site {name!r} is outside the region {region} (west,east,south,north). "
                "Latitude comes first."
            )
    start = max(parse_date(settings.source.cut["start"]), product.first_day)
    size = download_size(product, region, int((today() - start).astype(int)))
    yield (
        f"The first run will download {product.title} for {region} from {start} on: about "
        f"{max(size / 1e6, 1):,.0f} MB."
    )
    for paths in settings.source.sensors.values():
        yield from (
            f"It will download NDBC's station {path.removeprefix(STATION)}."
            for path in paths
            if path.startswith(STATION)
        )


def _check_own_files(settings: Settings) -> Iterator[str]:
    data = settings.source.without_outside().read(last=30)
    with_sites(
        data,
        {
            k: at
            for k, at in parse_positions(settings.sites).items()
            if k not in settings.source.sensors
        },
    )
    yield f"It will read {data.field.attrs['long_name']} from your own files, and download none."


def _as_toml(values: Mapping[str, Any], comments: Mapping[str, str]) -> str:
    """JSON's strings, numbers and lists are TOML's too. A dict becomes a table, at the end."""

    def text(value: object) -> str:
        return json.dumps(value, ensure_ascii=False).replace("\x7f", r"\u007f")

    blocks = [HEADER]
    for key, value in sorted(values.items(), key=lambda item: isinstance(item[1], dict)):
        lines = [f"{key} = {text(value)}"]
        if isinstance(value, dict):
            lines = [f"[{key}]", *(f"{text(name)} = {text(own)}" for name, own in value.items())]
        blocks.append("\n".join([f"# {comments[key]}", *lines, ""]))
    return "\n".join(blocks)
