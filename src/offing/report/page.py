"""`report.html`: one file that works offline."""

import base64
import io
from typing import Any

import jinja2
import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from offing.fields.regions import describe_grid
from offing.report import figures, levels, verdict
from offing.verify.scorecard import Scorecard

GENERATOR = '<meta name="generator" content="Offing">'

_templates = jinja2.Environment(
    loader=jinja2.PackageLoader("offing.report"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def render(template: str, simulated: bool, **context: Any) -> str:
    """Fill a page's template. Its `picture` embeds a figure, stamped if the data is simulated."""

    def picture(figure: Figure) -> str:
        if simulated:
            figure.text(0.003, 0.995, "SIMULATED", color="#a33", fontsize=8, va="top")
        image = io.BytesIO()
        figure.savefig(image, format="png", dpi=140, metadata={"Software": None})
        return "data:image/png;base64," + base64.b64encode(image.getvalue()).decode()

    return _templates.get_template(template).render(
        generator=GENERATOR,
        picture=picture,
        verdict=verdict,
        figures=figures,
        levels=levels,
        finite=np.isfinite,
        describe_grid=describe_grid,
        **context,
    )


def render_page(scorecard: Scorecard, forecast: xr.Dataset | None = None) -> str:
    """The report on a backtest, and on the forecast that goes with it if there is one."""
    scores = scorecard.scores
    return render(
        "report.html",
        verdict.is_simulated(scorecard, forecast),
        attrs=(scorecard.by_lead if forecast is None else forecast).attrs,
        quantity=scorecard.by_lead.attrs["long_name"],
        units=verdict.units_label(scorecard),
        scorecard=scorecard,
        forecast=forecast,
        issued=None if forecast is None else forecast["issued"].to_numpy()[-1].astype("M8[D]"),
        models=verdict.models_asked(scorecard),
        scores=scores,
        rmse=scores.pivot(index="lead", columns="model", values="rmse")[scores.model.unique()],
    )
