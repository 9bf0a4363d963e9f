"""A page's tables as LaTeX, for a paper."""

from collections.abc import Sequence

from offing.io.writing.folders import MADE_BY
from offing.report.blocks import Cell, Table

# Characters that LaTeX would read as commands, or that pdfLaTeX cannot set as they are.
ESCAPES = str.maketrans(
    {
        **{character: f"\\{character}" for character in "#$%&_{}"},
        **{character: f"{{{character}}}" for character in "[]*"},  # which could follow a row's end
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "°": r"\textdegree{}",
        "−": "$-$",
        "–": "--",
        "\n": " ",
        "\r": " ",
    }
)


def to_latex(tables: Sequence[tuple[str, Table]], stamp: str) -> str:
    """Write each table with its caption. `stamp`, such as "SIMULATED", marks this run's results."""
    parts = [
        f"% {MADE_BY}, which replaces this file on each run. Copy a table before you edit it.\n"
        "% The tables need \\usepackage{booktabs,graphicx}."
    ]
    for caption, table in tables:
        is_stamped = stamp and not table.published
        parts.append(_table(f"{caption} ({stamp})" if is_stamped else caption, table))
    return "\n\n".join(parts) + "\n"


def _table(caption: str, table: Table) -> str:
    lines = [
        r"\begin{table}",
        r"\centering",
        rf"\caption{{{caption.translate(ESCAPES)}}}",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",  # only if too wide
        rf"\begin{{tabular}}{{l{'r' * (len(table.header) - 1)}}}",
        r"\toprule",
        *([_row(table.groups)] if table.groups else []),
        _row(table.header),
        r"\midrule",
        *map(_row, table.rows),
        r"\bottomrule",
        r"\end{tabular}}",
        r"\end{table}",
    ]
    return "\n".join(lines)


def _row(cells: Sequence[str | Cell]) -> str:
    return " & ".join(_cell(Cell(c) if isinstance(c, str) else c) for c in cells) + r" \\"


def _cell(cell: Cell) -> str:
    text = cell.text.translate(ESCAPES)
    text = rf"\textbf{{{text}}}" if cell.bold else text
    text = f"{text} {cell.note.translate(ESCAPES)}".strip()
    return rf"\multicolumn{{{cell.columns}}}{{c}}{{{text}}}" if cell.columns > 1 else text
