"""`--figures`: a page's figures and tables as files for a paper."""

from functools import partial
from pathlib import Path

from offing.io.files.finding import PathLike
from offing.io.writing.atomic import check_folder_is_writable
from offing.io.writing.authors import read_authors
from offing.io.writing.folders import FIGURE_SUFFIXES, Content, Output, files_of_others
from offing.progress import notice, step
from offing.report.page import Page
from offing.report.shapes import Maps


def check_figure_folder(out: PathLike | None) -> None:
    """Refuse `out`, the folder for figures or None, if it cannot be written."""
    if out is not None:
        check_folder_is_writable(out)


def figure_output(
    out: PathLike | None, command: str, page: Page, *, animated: bool = False
) -> Output | None:
    """Prepare the figures of `page` for the folder `out`, unless that is None.

    They replace all the earlier figures of `command`. A figure whose name another command has taken
    gets its own command's name first. With `animated`, the page's first layer is also a GIF.
    """
    if out is None:
        return None
    from offing.report.plotting import save_animation, save_figure  # matplotlib is slow to import

    step("Drawing the figures")
    files: dict[str, Content] = {"report_tables.tex": page.latex()} if page.tables else {}
    for name, figure in page.figures().items():
        files |= dict.fromkeys((f"{name}.png", f"{name}.svg"), partial(save_figure, figure))
    if animated and (explorer := page.explorer):
        maps = Maps(explorer.grid, explorer.frames, explorer.layers[0])
        files["forecast.gif"] = partial(save_animation, maps, page.stamp)
    folder = Path(out).expanduser()
    if taken := files_of_others(folder, command, files):
        prefix = f"{command.replace(' ', '_')}_"
        files |= {f"{prefix}{name}": files.pop(name) for name in taken}
        notice(
            f"{folder} holds another command's figures. They are kept, and those of this run that "
            f"have the same names begin with {prefix}."
        )
    earlier = [name for name in read_authors(folder) if name.endswith(FIGURE_SUFFIXES)]
    return Output(out, files, earlier)
