"""Renders titled lists of blocks as `report.html`, one file that works offline."""

import base64
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import jinja2
import pandas as pd
import xarray as xr

from offing.errors import InputError
from offing.io.dates import dates_of
from offing.io.grids.file_slice import joined_credit
from offing.io.regions import describe_grid, name_of_grid
from offing.io.writing.folders import GENERATOR
from offing.progress import command, place
from offing.report.blocks import Block, Card, Drawing, Heading, Paragraph, Plot, Table
from offing.report.coasts import CREDIT, locate
from offing.report.latex import to_latex
from offing.report.packing import pack_charts, pack_explorer, pack_maps
from offing.report.shapes import Chart, Explorer, Maps, with_on_top
from offing.report.wording import counted, percent, place_name
from offing.version import __version__

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Part = tuple[str, Iterable[Block]]  # a heading, and what goes under it

PICTURE_DPI = 130  # makes a figure ten inches wide a little wider than the page's column
MAX_NAME_LENGTH = 60  # of a figure's file, which may hold a site's name; a judgement

# What a figure is stamped with if its data has the attribute.
STAMPS = {"simulated": "SIMULATED", "hindsight": "HINDSIGHT: AN UPPER BOUND"}

# The attributes that the foot of a page lists, with their labels.
LISTED_ATTRS = {
    "inputs": "Inputs",
    "source": "Data",
    "credit": "Credit",
    "stream": "Stream",
    "weights": "Weights",
    "weather": "Weather",
    "model": "Model",
    "settings": "Settings",
    "seed": "Seed",
}

_templates = jinja2.Environment(
    loader=jinja2.PackageLoader("offing.report"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}


@dataclass(eq=False)
class Page:
    """A rendered page, with the figures and the tables on it."""

    stamp: str  # what each figure must say of its data, such as "SIMULATED"
    html: str = ""
    drawings: dict[str, Drawing] = field(default_factory=dict)  # by name
    explorer: Explorer | None = None
    tables: list[tuple[str, Table]] = field(default_factory=list)  # each with its heading
    heading: str = ""  # the last one so far
    winner: str = ""  # the model whose lines are drawn on top

    def latex(self) -> str:
        """Write the page's tables as LaTeX."""
        return to_latex(self.tables, self.stamp)

    def figures(self) -> dict[str, "Figure"]:
        """Draw the page's figures with matplotlib, and return them by the names of their files."""
        from offing.report.plotting import draw  # matplotlib is slow to import

        stills = self.explorer.stills() if self.explorer else {}
        drawings = (stills | self.drawings).items()
        return {_slug(name): draw(drawing, self.stamp) for name, drawing in drawings}


def render_page(
    title: str,
    parts: Iterable[Part],
    subject: xr.Dataset | xr.DataArray,
    backtest_attrs: Mapping[Any, Any] | None = None,
    winner: str = "",
) -> Page:
    """Render a page. A part with no blocks is left out.

    `subject` gives the page its grid, its dates and the attributes that its foot lists.
    `backtest_attrs` are the attributes of the scores, on a page that has any, and `winner`
    is then the best model.
    """
    page = Page(stamp_of(subject), winner=winner)
    shown = _sections(parts, page, title)
    grid = {"Grid": describe_grid(subject["lat"].values, subject["lon"].values)}
    page.html = _templates.get_template("page.html").render(
        generator=GENERATOR,
        title=title,
        place=_place(subject),
        locator=locate(subject) if _is_placed(subject) else None,
        subtitle=_subtitle(subject),
        stamp=page.stamp,
        sections=shown,
        provenance=grid | _provenance(subject.attrs, backtest_attrs or {}),
        command=command.get(),
    )
    return page


def with_slots_filled(html: str, slots: Mapping[str, Iterable[Part]], subject: xr.DataArray) -> str:
    """Put some parts into each named slot of a page that was rendered earlier."""
    page = Page(stamp_of(subject))
    for name, parts in slots.items():
        sections = _templates.get_template("sections.html").render(
            sections=_sections(parts, page, ""), stamp=page.stamp
        )
        before, _, rest = html.partition(f"<!--{name}-->")
        html = before + sections + rest.partition(f"<!--/{name}-->")[2] if rest else html
    return html


def _sections(parts: Iterable[Part], page: Page, title: str) -> list[dict[str, Any]]:
    shown = []
    for heading, content in parts:
        page.heading = heading or title
        if isinstance(content, Block):  # a single paragraph must not be read letter by letter
            content = [content]
        if blocks := [_template_data(block, page) for block in content]:
            shown.append({"title": heading, "id": _slug(heading), "blocks": blocks})
    return shown


def stamp_of(subject: xr.Dataset | xr.DataArray) -> str:
    """Return what each figure of `subject` must say of its data, which is mostly nothing."""
    return ", ".join(stamp for key, stamp in STAMPS.items() if key in subject.attrs)


def _template_data(block: Block, page: Page) -> dict[str, Any]:
    """Turn a block into what the template reads, and note any figure of it in `page`."""
    if isinstance(block, str):
        block = Paragraph(block)
    elif isinstance(block, pd.DataFrame):
        block = Table.of(block)
    elif not isinstance(block, Block):
        raise InputError(
            f"A section cannot show a {type(block).__name__}. Its content must be strings, "
            "pandas DataFrames, or figures as offing.Plot(figure, caption)."
        )
    data: dict[str, Any] = {"kind": type(block).__name__, "block": block}
    if isinstance(block, Heading):
        page.heading = block.text
    elif isinstance(block, Table):
        page.tables.append((page.heading, block))
    elif isinstance(block, Card):
        data["inside"] = [_template_data(inner, page) for inner in block.blocks]
    elif isinstance(block, Explorer):
        block = replace(block, chart=with_on_top(block.chart, page.winner))
        page.explorer, data["packed"] = block, pack_explorer(block)
    elif isinstance(block, Plot):
        name = _slug(block.name) or f"figure_{len(page.drawings) + 1}"
        if name in page.drawings:
            raise InputError(f"Two figures are named {name!r}. Give each Plot its own name.")
        drawing = [block.drawing] if isinstance(block.drawing, Chart) else block.drawing
        if isinstance(drawing, Sequence):
            drawing = [with_on_top(chart, page.winner) for chart in drawing]
        page.drawings[name], data["packed"] = drawing, _pack(drawing, page.stamp)
    return data


def _pack(drawing: Drawing, stamp: str) -> dict[str, Any]:
    """Pack maps and charts as data for the page's script, and any other figure as a picture."""
    if isinstance(drawing, Maps):
        return pack_maps(drawing)
    if isinstance(drawing, Sequence):
        return pack_charts(drawing)
    from offing.report.plotting import draw  # matplotlib is slow to import

    image = io.BytesIO()
    draw(drawing, stamp).savefig(image, format="png", dpi=PICTURE_DPI, metadata={"Software": None})
    return {"kind": "picture", "source": base64.b64encode(image.getvalue()).decode()}


def _slug(name: str) -> str:
    return re.sub(r"[^\w.]+", "_", name.lower())[:MAX_NAME_LENGTH].strip("_.")


def _is_placed(subject: xr.Dataset | xr.DataArray) -> bool:
    """An input with no position is at 0°N 0°E."""
    return bool(subject["lat"].values.any() or subject["lon"].values.any())


def _place(subject: xr.Dataset | xr.DataArray) -> str:
    """The user's title, or the name of the region, or else where its middle is."""
    lat, lon = subject["lat"].values, subject["lon"].values
    if name := place.get() or subject.attrs.get("title") or name_of_grid(lat, lon):
        return str(name)
    middle = place_name(round(lat.mean(), 1), round(lon.mean(), 1))
    return f"Around {middle}" if _is_placed(subject) else ""


def _subtitle(subject: xr.Dataset | xr.DataArray) -> str:
    if "time" in subject.dims:
        first, last = dates_of(subject["time"])[[0, -1]]
        return f"{first} to {last}"
    if "issued" in subject.dims:
        issued = subject["issued"].values.astype("M8[D]")[-1]
        return f"{counted(subject.sizes['lead'], 'day')} from {issued}"
    return ""


def _provenance(attrs: Mapping[Any, Any], backtest: Mapping[Any, Any]) -> dict[str, Any]:
    """List where a result comes from, by label."""
    attrs = {**attrs, **joined_credit(attrs, backtest)}
    facts = {label: attrs[key] for key, label in LISTED_ATTRS.items() if key in attrs}
    if "Settings" in facts:  # JSON, shown without its outer braces and its quotes
        facts["Settings"] = facts["Settings"][1:-1].replace('"', "") or "None"
    if "training_start" in attrs:
        facts["Fitted on"] = f"{attrs['training_start']} to {attrs['training_end']}"
    if backtest:
        missing, days = backtest["missing_share"], backtest["missing_days"]
        gaps = f"{percent(missing)} of the values, with {counted(days, 'whole day')}"
        facts["Tested on"] = f"{backtest['test_start']} to {backtest['test_end']}"
        facts["Gaps"] = gaps if missing or days else "None"
    return facts | {"Coasts": CREDIT, "Offing": __version__}
