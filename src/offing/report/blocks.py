"""What a section can put on a page. Every text in a block is escaped, so none can be markup."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from offing.report.shapes import Chart, Explorer, Maps
from offing.report.wording import NO_VALUE, rounded

if TYPE_CHECKING:
    from matplotlib.figure import Figure

type Drawing = "Figure | Maps | Chart | Sequence[Chart]"

TABLE_DIGITS = 4  # significant digits of a data frame's numbers; a judgement


class Paragraph(NamedTuple):
    """A paragraph that stands out as a finding or a caution, or recedes as a footnote."""

    text: str
    style: Literal["plain", "finding", "caution", "alert", "quiet"] = "plain"


class Heading(NamedTuple):
    """A heading inside a section or, at `level` 2, in place of the section's own."""

    text: str
    level: int = 3


class Day(NamedTuple):
    """One day at a site."""

    date: str
    value: str
    interval: str
    chances: Sequence[str]


class Days(NamedTuple):
    """A row of days, and what their numbers are."""

    days: Sequence[Day]
    note: str


class Card(NamedTuple):
    """A titled box of other blocks, which the reader can open and close."""

    title: str
    note: str
    blocks: Sequence["Block"]
    is_open: bool = True


class Links(NamedTuple):
    """A labelled line of links to other pages of the same folder, each as its text and path."""

    label: str
    links: Sequence[tuple[str, str]]


class Slot(NamedTuple):
    """A place on the page that a service fills in later. What lies inside is shown until then."""

    name: str
    closes: bool = False


class Answer(NamedTuple):
    """A card with a question, its answer in brief and in sentences, and the lead it is for."""

    question: str
    headline: str
    text: str
    when: str = ""


class Answers(NamedTuple):
    """A row of cards."""

    cards: Sequence[Answer]


class StaleWarning(NamedTuple):
    """A caution that the browser shows if a forecast is too old when the page is opened."""

    issued: str
    days_ahead: int
    max_age_days: int


class Cell(NamedTuple):
    """A cell of a table that is more than a string. `note` follows the text in grey."""

    text: str
    note: str = ""
    bold: bool = False
    columns: int = 1
    episode: str | None = None  # the key of the interactive map's episode that a click shows
    card: int | None = None  # the number of the page's card that a click opens, from 0


class Table(NamedTuple):
    """A table. Each row's first cell names it. `groups` is an upper row of headings."""

    header: Sequence[str]
    rows: Sequence[Sequence[str | Cell]]
    groups: Sequence[Cell] = ()
    published: bool = False  # whether the figures are quoted from a paper, and not from this run
    sortable: bool = False
    shown: bool = True  # False if the page has the same in another form, and this is for LaTeX

    @classmethod
    def of(cls, frame: pd.DataFrame) -> Table:
        """Lay out a data frame. Its index is shown if it has a name or holds more than numbers."""
        if any(frame.index.names) or frame.index.dtype.kind != "i":
            frame = frame.reset_index(allow_duplicates=True)
        rows = [list(map(_cell_text, row)) for row in frame.itertuples(index=False)]
        return cls(list(map(str, frame.columns)), rows)


@dataclass(frozen=True, eq=False)
class Plot:
    """A figure in a section of a report, with its caption.

    Parameters
    ----------
    drawing : matplotlib.figure.Figure
        The figure. The page holds it as a picture. Offing's own sections may give charts or maps
        as data, which the browser draws.
    caption : str
        Plain text that goes under the figure.
    name : str, optional
        Its key in `Report.figures()`, and the name of its files in `Report.save_figures()`, in
        lower case and with underscores for spaces. By default the figure is numbered.
    half_width : bool, default False
        Whether to set it beside the next such figure, where the page is wide enough.

    Examples
    --------
    >>> import offing
    >>> from matplotlib.figure import Figure
    >>> figure = Figure((10, 3))
    >>> lines = figure.subplots().plot([1, 2, 3], [18.2, 18.4, 18.9])
    >>> offing.Plot(figure, "The temperature by lead.", "temperature").name
    'temperature'
    """

    drawing: Drawing
    caption: str
    name: str = ""
    half_width: bool = False


Block = (
    str
    | pd.DataFrame
    | Paragraph
    | Heading
    | Table
    | Plot
    | Explorer
    | Answers
    | StaleWarning
    | Links
    | Slot
    | Card
    | Days
)


def caution_paragraphs(cautions: Sequence[str]) -> list[Paragraph]:
    """Set each caution in a box."""
    return [Paragraph(caution, "caution") for caution in cautions]


def finding_paragraphs(findings: Sequence[str]) -> list[Paragraph]:
    """Set each finding on a line of its own."""
    return [Paragraph(finding, "finding") for finding in findings]


def notice_paragraphs(attrs: Mapping[Any, Any]) -> list[Paragraph]:
    """List what was filled or assumed in making a result that has the attributes `attrs`."""
    return [Paragraph(f"Note: {line}", "quiet") for line in attrs.get("notices", "").splitlines()]


def _cell_text(value: Any) -> str:
    if pd.isna(value) is True:
        return NO_VALUE
    if isinstance(value, float | np.floating):
        return rounded(float(value), TABLE_DIGITS)
    return str(value).removesuffix(" 00:00:00")
