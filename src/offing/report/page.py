"""`report.html`: one file that works offline."""

import base64
import io
import re
from dataclasses import dataclass, field, replace
from importlib import import_module
from typing import TYPE_CHECKING, Any

import jinja2
import numpy as np
import xarray as xr

from offing.io.grids.file_slice import credited
from offing.io.regions import describe_grid
from offing.io.writing.folders import GENERATOR
from offing.progress import command
from offing.report import explorers, record, series, verdict
from offing.report import probabilities as chances
from offing.report.packing import pack
from offing.report.shapes import Chart, Explorer, Maps, place_name
from offing.verification.scorecard import Scorecard
from offing.version import __version__

if TYPE_CHECKING:
    from matplotlib.figure import Figure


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
    stamp: str  # what each figure must say of its data
    html: str = ""
    drawings: dict[str, Any] = field(default_factory=dict)  # by name
    explorer: Explorer | None = None

    def figures(self) -> dict[str, "Figure"]:
        """The page's figures by name, drawn with matplotlib."""
        from offing.report.plotting import draw  # slow to import

        drawings: dict[str, Any] = {}
        if own := self.explorer:
            drawings = {
                f"map {layer.name}": explorers.at_key_frames(own, layer) for layer in own.layers
            }
            drawings |= {
                f"site {k} {name}": replace(own.chart.at(*cell), along=f"The cell of {name}")
                for k, (name, *cell) in enumerate(own.sites, 1)
            }
            drawings |= {"eddies and currents": own.flow_figure()} if own.flow_figure else {}
        return {
            re.sub(r"[^\w.]+", "_", name.lower())[:60].strip("_."): draw(drawing, self.stamp)
            for name, drawing in (drawings | self.drawings).items()
        }

    def _place(self, drawing: Any, name: str) -> dict[str, Any]:
        """A drawing as data for the script, or else as a picture."""
        if isinstance(drawing, Explorer):
            self.explorer = drawing
            return pack(drawing)
        self.drawings[name or f"figure {len(self.drawings) + 1}"] = drawing
        if isinstance(drawing, Maps | Chart | list):
            return pack(drawing)
        picture = words_and_figures("plotting").draw(drawing, self.stamp)
        picture.savefig(image := io.BytesIO(), format="png", dpi=130, metadata={"Software": None})
        return {"kind": "picture", "source": base64.b64encode(image.getvalue()).decode()}


def render(template: str, subject: xr.Dataset | xr.DataArray, **context: Any) -> Page:
    """Fill a page about `subject`, which gives it a grid and the attributes of its making."""
    page = Page(verdict.stamp_of(subject))
    page.html = _templates.get_template(template).render(
        generator=GENERATOR,
        place=page._place,
        stamp=page.stamp,
        command=command.get(),
        version=__version__,
        verdict=verdict,
        chances=chances,
        explorers=explorers,
        record=record,
        series=series,
        words_and_figures=words_and_figures,
        place_name=place_name,
        credited=credited,
        subject=subject,
        attrs=subject.attrs,
        finite=np.isfinite,
        describe_grid=describe_grid,
        **context,
    )
    return page


def render_scores(
    template: str, scorecard: Scorecard, forecast: xr.Dataset | None = None, **context: Any
) -> Page:
    subject = scorecard.by_cell if forecast is None else forecast
    units = verdict.units_label(scorecard)
    return render(template, subject, scorecard=scorecard, forecast=forecast, units=units, **context)


def words_and_figures(name: str) -> Any:
    """A module of this folder, imported only for the pages that use it."""
    return import_module(f"offing.report.{name}")
