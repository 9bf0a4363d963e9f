"""The contract of a section of a report."""

from collections.abc import Iterable, Mapping
from typing import ClassVar

from offing.io.writing.folders import Content
from offing.report.blocks import Block
from offing.report.results import Results


class Section:
    """One part of a report, which brings its own words, figures and files.

    Subclass it, set `title`, and override the methods that you need. Add an instance to a report
    with `Report.with_sections`.

    Attributes
    ----------
    title : str
        The heading on the page. A section with no title has no heading.
    optional_files : tuple of str
        Files that the section writes in some runs only. If an earlier run left one of them in the
        folder and this run does not write it, it is removed, so that it cannot pass for new.

    Examples
    --------
    >>> import offing
    >>> class Warmest(offing.Section):
    ...     title = "The warmest water"
    ...     def content(self, report):
    ...         yield f"The warmest cell will reach {float(report.latest.sst.max()):.0f} °C."
    >>> field = offing.simulate_sea(days=90, shape=(4, 5)).sst
    >>> report = offing.fit(field, "damped", days=2).report(field)
    >>> "The warmest cell" in report.with_sections(Warmest()).page.html
    True
    """

    title: ClassVar[str] = ""
    optional_files: ClassVar[tuple[str, ...]] = ()

    def applies(self, report: Results) -> bool:
        """Say whether the section belongs in a report. If not, no other method is called.

        Parameters
        ----------
        report : Report
            The forecast or the backtest that is reported.

        Returns
        -------
        bool
            True, unless this is overridden.
        """
        return True

    def content(self, report: Results) -> Iterable[Block]:
        """Yield what the section shows on the page, in order.

        Parameters
        ----------
        report : Report
            The forecast or the backtest that is reported.

        Returns
        -------
        iterable of str, pandas.DataFrame or Plot
            A string is a paragraph of plain text, a data frame a table, and a `Plot` a figure.
            A section with no content is left off the page.
        """
        return ()

    def files(self, report: Results) -> Mapping[str, Content]:
        """Return the files that the section adds to the folder of results.

        Parameters
        ----------
        report : Report
            The forecast or the backtest that is reported.

        Returns
        -------
        dict
            By file name: a `pandas.DataFrame` for a CSV file, an `xarray.Dataset` for a NetCDF
            file, or a string for a text file.
        """
        return {}

    def remarks(self, report: Results) -> list[str]:
        """Return the section's findings as sentences, for a reader who does not open the page.

        Parameters
        ----------
        report : Report
            The forecast or the backtest that is reported.

        Returns
        -------
        list of str
            They join `Report.remarks()`, which the commands give under "remarks" with `--json`.
        """
        return []
