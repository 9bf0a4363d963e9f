"""The folder of results that `forecast` and `backtest` leave."""

from collections.abc import Iterable
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any

import xarray as xr

from offing.diagnostics.heatwaves.events import Heatwaves
from offing.io.files.finding import PathLike
from offing.io.quantities import SEA_LEVELS
from offing.io.writing.folders import Output, write_outputs
from offing.progress import step
from offing.report.results import DESCRIBED, Results
from offing.verification.scorecard import Scorecard
from offing.workflows.figures import figure_output
from offing.workflows.heatwaves import heatwave_files

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from offing.diagnostics.eddies.survey import Survey

SCORE_FILES = ("scores.csv", "scores_by_cell.nc", "scores_by_date.nc", "report.html")
FEATURE_FILES = (
    *("heatwaves.csv", "heatwaves.nc", "eddies.csv", "eddies.geojson", "tracks.csv"),
    *("kuroshio.csv", "currents.nc", "sites.csv"),
)


# Scores that only some runs have.
OPTIONAL_SCORE_FILES = (
    *(f"{kind}_scores.csv" for kind in ("storm", "eddy", "probability")),
    *(f"learned_{name}.nc" for name in DESCRIBED),
)


def result_names(
    variable: str, learned: Iterable[str], with_storms: bool, with_forecast: bool
) -> list[str]:
    """The files that a run may write, so that one in the way is found before any fitting."""
    names = [*SCORE_FILES, *(f"learned_{name}.nc" for name in learned)]
    names += ["storm_scores.csv"] * with_storms + ["eddy_scores.csv"] * (variable in SEA_LEVELS)
    if with_forecast:
        names += ["forecast.nc"] + ["heatwaves.csv", "heatwaves.nc"] * (variable == "sst")
        names += ["eddies.csv", "eddies.geojson", "tracks.csv", "currents.nc"] * (
            variable in SEA_LEVELS
        )
    return names


@dataclass(frozen=True, eq=False, repr=False)
class Report(Results):
    """A backtest, or a forecast with its record, as a page, figures and files."""

    def figures(self) -> dict[str, "Figure"]:
        """The page's figures by name, drawn with matplotlib."""
        return self.page.figures()

    @property
    def command(self) -> str:
        """The command that writes the same files, and so may replace them."""
        return "backtest" if self.forecast is None else "forecast"

    def save_figures(self, out: PathLike) -> list[Path]:
        """Write each figure in `out` as PNG and SVG, and a forecast as `forecast.gif`."""
        return write_outputs(self.command, self.figure_output(out))

    def save(self, out: PathLike) -> list[Path]:
        """Write the scores, the page, any forecast and its features in `out`. Return the paths."""
        return write_outputs(self.command, self.output(out))

    def figure_output(self, out: PathLike | None) -> Output | None:
        """What `save_figures` writes in the folder `out`, or None if that is None."""
        return figure_output(out, self.command, self.page, animated=self.forecast is not None)

    def output(self, out: PathLike) -> Output:
        """What `save` writes in the folder `out`."""
        step("Writing the report")
        forecast, features = self.forecast, self.features
        files: dict[str, Any] = {} if forecast is None else {"forecast.nc": forecast}
        files |= {"sites.csv": self.sites} if self.places else {}
        if isinstance(features, Heatwaves):
            files |= heatwave_files(features, forecast_only=True)
        elif features is not None and forecast is not None:
            from offing.diagnostics.currents import geostrophic_currents
            from offing.workflows.eddies import survey_files

            files |= survey_files(features) | {"currents.nc": geostrophic_currents(forecast)}
        files |= score_files(self.scorecard) | {"report.html": self.page.html}
        return Output(out, files, (*OPTIONAL_SCORE_FILES, *FEATURE_FILES))

    def _repr_html_(self) -> str:
        frame = 'iframe sandbox="allow-scripts" width="100%" height="800"'
        return f'<{frame} srcdoc="{escape(self.page.html)}"></iframe>'


def write_results(
    out: PathLike,
    scorecard: Scorecard,
    forecast: xr.Dataset | None = None,
    features: "Heatwaves | Survey | None" = None,
) -> list[Path]:
    """Write the scores, the report, any forecast and its features. Return the paths."""
    return Report(scorecard, forecast, features).save(out)


def score_files(scorecard: Scorecard) -> dict[str, Any]:
    files = {
        "scores.csv": scorecard.scores,
        "scores_by_cell.nc": scorecard.by_cell,
        "scores_by_date.nc": scorecard.by_date,
        **{f"learned_{name}.nc": own for name, own in scorecard.learned.items()},
    }
    return files | scorecard.tables
