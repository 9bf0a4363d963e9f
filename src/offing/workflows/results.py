"""The report on a forecast or a backtest, and the folder of results that it writes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Self

import pandas as pd
import xarray as xr

from offing.diagnostics.heatwaves.events import Heatwaves
from offing.errors import InputError
from offing.io.files.finding import PathLike
from offing.io.quantities import SEA_LEVELS
from offing.io.writing.folders import Content, Output, write_outputs
from offing.progress import step
from offing.report.page import Page, render_page
from offing.report.results import Results
from offing.report.section import Section
from offing.report.sections import SECTIONS
from offing.report.wording import capitalised
from offing.verification.scorecard import Scorecard
from offing.workflows.figures import figure_output

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from offing.diagnostics.eddies.survey import Survey

SCORE_FILES = ("scores.csv", "scores_by_cell.nc", "scores_by_date.nc", "report.html")


@dataclass(frozen=True, eq=False, repr=False)
class Report(Results):
    """A backtest, or a forecast with its backtest, as a page, figures and files.

    `CheckedModel.report` makes one for a forecast, and `Report(scorecard)` for a backtest. In a
    notebook, a report shows as its page.

    Parameters
    ----------
    scorecard : Scorecard
        The backtest.
    forecast : xarray.Dataset, optional
        From `CheckedModel.forecast`. The page shows its last issue date.
    features : optional
        The heatwaves or eddies in the forecast, from `CheckedModel.features`.
    history : xarray.Dataset, optional
        Daily maps around the issue date: `observed`, the climatology as `normal`, and any heatwave
        `threshold`. `CheckedModel.report` supplies it.
    places : sequence, optional
        The sites with their grid cells. `CheckedModel.report` supplies them.
    sensors : dict of xarray.Dataset, optional
        The forecasts for the sites that have a sensor. `CheckedModel.report` supplies them.
    outlooks, flows : dict, optional
        The result of `CheckedModel.outlooks`, and the currents at the sites. `CheckedModel.report`
        supplies them.
    sections : sequence of Section, optional
        The parts of the report, in order. By default they are Offing's own.
    alert : float, optional
        A chance at a site that reaches this gets a banner at the top of the page.
    temperature : xarray.DataArray, optional
        For a forecast of sea level, maps of temperature to draw its eddies and currents over.

    Examples
    --------
    >>> import offing
    >>> field = offing.simulate_sea(days=90, shape=(4, 5)).sst
    >>> report = offing.fit(field, "damped", days=2).report(field, sites={"Farm": (30.4, -44.4)})
    >>> report.sites[["site", "lead"]]
       site  lead
    0  Farm     1
    1  Farm     2
    """

    sections: Sequence[Section] = SECTIONS

    @cached_property
    def page(self) -> Page:
        """The rendered page. Its `html` is the text of `report.html`."""
        parts = [(section.title, section.content(self)) for section in self._applicable]
        title = f"{capitalised(self.quantity)} {self.command}"
        return render_page(
            title, parts, self.subject, self.scorecard.by_lead.attrs, self.best_model
        )

    @property
    def command(self) -> str:
        """The command that writes the same files, and so may replace them."""
        return "backtest" if self.forecast is None else "forecast"

    def with_sections(self, *sections: Section) -> Self:
        """Return a copy of the report with more sections at its end.

        Parameters
        ----------
        *sections : Section
            Instances of subclasses of `offing.Section`.

        Returns
        -------
        Report

        Examples
        --------
        >>> import offing
        >>> class Contact(offing.Section):
        ...     def content(self, report):
        ...         yield "Ask the harbour office."
        >>> field = offing.simulate_sea(days=90, shape=(4, 5)).sst
        >>> report = offing.Report(offing.backtest(field, "damped", 2)).with_sections(Contact())
        >>> "harbour office" in report.page.html
        True
        """
        for section in sections:
            if not isinstance(section, Section):
                raise InputError(
                    f"{section!r} is not a section. Subclass offing.Section, and give an instance "
                    "of your class, as in with_sections(MySection())."
                )
        return replace(self, sections=(*self.sections, *sections))

    def remarks(self) -> list[str]:
        """Return the findings of the sections, as sentences.

        Returns
        -------
        list of str

        Examples
        --------
        >>> import offing
        >>> field = offing.simulate_sea(days=90, shape=(4, 5)).sst
        >>> offing.Report(offing.backtest(field, days=2)).remarks()[0][:22]
        'Ranking over all leads'
        """
        return [remark for section in self._applicable for remark in section.remarks(self)]

    def figures(self) -> dict[str, "Figure"]:
        """Draw the page's figures with matplotlib.

        Returns
        -------
        dict of matplotlib.figure.Figure
            By the names that `save_figures` gives their files.

        Examples
        --------
        >>> import offing
        >>> field = offing.simulate_sea(days=90, shape=(4, 5)).sst
        >>> figure = offing.Report(offing.backtest(field, "damped", 2)).figures()["error_by_lead"]
        """
        return self.page.figures()

    def latex(self) -> str:
        """Write the page's tables as LaTeX, as `save_figures` does in `report_tables.tex`.

        Returns
        -------
        str
            A `table` environment for each table. They need the packages booktabs and graphicx.

        Examples
        --------
        >>> import offing
        >>> field = offing.simulate_sea(days=90, shape=(4, 5)).sst
        >>> "Scores by lead" in offing.Report(offing.backtest(field, "damped", 2)).latex()
        True
        """
        return self.page.latex()

    def save_figures(self, out: PathLike) -> list[Path]:
        """Write each figure as PNG and SVG, the tables as LaTeX, and a forecast as a GIF.

        Parameters
        ----------
        out : str or path
            The folder. Figures that an earlier run wrote there are replaced.

        Returns
        -------
        list of pathlib.Path
            The files that were written.

        Examples
        --------
        >>> import offing
        >>> field = offing.simulate_sea(days=90, shape=(4, 5)).sst
        >>> report = offing.Report(offing.backtest(field, "damped", 2))
        >>> paths = report.save_figures("figures")  # doctest: +SKIP
        """
        return write_outputs(self.command, self.figure_output(out))

    def save(self, out: PathLike) -> list[Path]:
        """Write the page and the files of every section, as `offing forecast` or `backtest` does.

        Parameters
        ----------
        out : str or path
            The folder. Results that an earlier run wrote there are replaced, and no other file.

        Returns
        -------
        list of pathlib.Path
            The files that were written.

        Examples
        --------
        >>> import offing, tempfile
        >>> field = offing.simulate_sea(days=90, shape=(4, 5)).sst
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     paths = offing.Report(offing.backtest(field, "damped", 2)).save(folder)
        >>> [path.name for path in paths][:3]
        ['scores.csv', 'scores_by_cell.nc', 'scores_by_date.nc']
        """
        return write_outputs(self.command, self.output(out))

    def figure_output(self, out: PathLike | None) -> Output | None:
        """Prepare what `save_figures` writes in the folder `out`, unless that is None."""
        return figure_output(out, self.command, self.page, animated=self.forecast is not None)

    def output(self, out: PathLike, page: Page | None = None) -> Output:
        """Prepare what `save` writes in the folder `out`, or the same with another `page`."""
        step("Writing the report")
        files = self._section_files() | {"report.html": (page or self.page).html}
        return Output(out, files, [name for each in self.sections for name in each.optional_files])

    @property
    def _applicable(self) -> list[Section]:
        return [section for section in self.sections if section.applies(self)]

    def _section_files(self) -> dict[str, Content]:
        files: dict[str, Content] = {}
        for section in self._applicable:
            for name, content in section.files(self).items():
                if name in (*files, "report.html") or Path(name).name != name or name[:1] in ".":
                    raise InputError(
                        f"{type(section).__name__} cannot write {name!r}. Give a plain file name, "
                        "with no folder, that no other section of the report uses."
                    )
                if not (isinstance(content, str | pd.DataFrame | xr.Dataset) or callable(content)):
                    raise InputError(
                        f"{name} cannot be written from a {type(content).__name__}. Give a pandas "
                        "DataFrame, an xarray Dataset or a string."
                    )
                files[name] = content
        return files

    def _repr_html_(self) -> str:
        frame = 'iframe sandbox="allow-scripts" width="100%" height="800"'
        return f'<{frame} srcdoc="{escape(self.page.html)}"></iframe>'


def write_results(
    out: PathLike,
    scorecard: Scorecard,
    forecast: xr.Dataset | None = None,
    features: "Heatwaves | Survey | None" = None,
) -> list[Path]:
    """Write the scores, the page, and any forecast and its features into a folder.

    Parameters
    ----------
    out : str or path
        The folder. Results that an earlier run wrote there are replaced, and no other file.
    scorecard : Scorecard
        The backtest.
    forecast : xarray.Dataset, optional
        From `CheckedModel.forecast`.
    features : optional
        The heatwaves or eddies in the forecast, from `CheckedModel.features`.

    Returns
    -------
    list of pathlib.Path
        The files that were written.

    Examples
    --------
    >>> import offing, tempfile
    >>> scorecard = offing.backtest(offing.simulate_sea(days=90, shape=(4, 5)).sst, "damped", 2)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     paths = offing.write_results(folder, scorecard)
    >>> paths[-1].name
    'report.html'
    """
    return Report(scorecard, forecast, features).save(out)


def result_names(
    variable: str, learned: Iterable[str], with_storms: bool, with_forecast: bool
) -> list[str]:
    """List the files that a run may write, so that one in the way is found before any fitting.

    `learned` names the models that describe what they learned.
    """
    names = [*SCORE_FILES, *(f"learned_{name}.nc" for name in learned)]
    if with_storms:
        names.append("storm_scores.csv")
    if variable in SEA_LEVELS:
        names.append("eddy_scores.csv")
    if not with_forecast:
        names += ["pair_scores.csv", "ranking.csv"]
    else:
        names.append("forecast.nc")
        if variable == "sst":
            names += ["heatwaves.csv", "heatwaves.nc"]
        if variable in SEA_LEVELS:
            names += ["eddies.csv", "eddies.geojson", "tracks.csv", "currents.nc"]
    return names
