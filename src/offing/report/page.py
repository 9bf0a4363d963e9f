"""`report.html`: one file that works offline."""

import base64
import io

import jinja2
import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from offing.fields.regions import describe_grid
from offing.report import figures, verdict
from offing.verify.scorecard import Scorecard

GENERATOR = '<meta name="generator" content="Offing">'

_templates = jinja2.Environment(
    loader=jinja2.PackageLoader("offing.report"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def render_page(scorecard: Scorecard, forecast: xr.Dataset | None = None) -> str:
    """The report on a backtest, and on the forecast that goes with it if there is one."""
    scores, models = scorecard.scores, verdict.models_asked(scorecard)
    simulated = verdict.is_simulated(scorecard, forecast)

    def picture(figure: Figure) -> str:
        if simulated:
            figure.text(0.003, 0.995, "SIMULATED", color="#a33", fontsize=8, va="top")
        image = io.BytesIO()
        figure.savefig(image, format="png", dpi=140, metadata={"Software": None})
        return "data:image/png;base64," + base64.b64encode(image.getvalue()).decode()

    return _templates.get_template("report.html").render(
        generator=GENERATOR,
        attrs=(scorecard.by_lead if forecast is None else forecast).attrs,
        quantity=scorecard.by_lead.attrs["long_name"],
        units=verdict.units_label(scorecard),
        grid=describe_grid(
            scorecard.by_cell["lat"].to_numpy(), scorecard.by_cell["lon"].to_numpy()
        ),
        scorecard=scorecard,
        forecast=forecast,
        issued=None if forecast is None else forecast["issued"].to_numpy()[-1].astype("M8[D]"),
        models=models,
        scores=scores,
        rmse=scores.pivot(index="lead", columns="model", values="rmse")[scores.model.unique()],
        verdict=verdict,
        figures=figures,
        picture=picture,
        finite=np.isfinite,
    )
