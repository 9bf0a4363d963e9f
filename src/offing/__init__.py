"""Checked forecasts of the sea surface, from daily maps of temperature or sea level."""

from importlib import import_module
from typing import TYPE_CHECKING

from offing.errors import InputError, ServiceError
from offing.version import __version__

if TYPE_CHECKING:
    from offing.diagnostics.currents import geostrophic_currents
    from offing.diagnostics.eddies.finding import find_eddies
    from offing.diagnostics.eddies.tracks import list_tracks, track_eddies
    from offing.diagnostics.heatwaves.events import find_heatwaves, map_heatwaves
    from offing.diagnostics.heatwaves.thresholds import heatwave_thresholds
    from offing.diagnostics.kuroshio import kuroshio_path
    from offing.io.ancillary.depth import open_depth
    from offing.io.ancillary.storms import read_storms
    from offing.io.field import as_field
    from offing.io.reader import open_field
    from offing.io.simulated import simulate_sea
    from offing.io.summary import inspect
    from offing.models.eof.analysis import find_eofs, reconstruct
    from offing.models.protocol import Model
    from offing.models.registry import create_model
    from offing.report import figures
    from offing.report.blocks import Plot
    from offing.report.section import Section
    from offing.verification.scorecard import Scorecard
    from offing.workflows.checked import CheckedModel, load
    from offing.workflows.convert import save_field
    from offing.workflows.fetch import fetch
    from offing.workflows.fitting import backtest, fit
    from offing.workflows.papers.reproduce import reproduce_cens, reproduce_luzon
    from offing.workflows.results import Report, write_results
    from offing.workflows.tune import tune

__all__ = [
    "CheckedModel",
    "InputError",
    "Model",
    "Plot",
    "Report",
    "Scorecard",
    "Section",
    "ServiceError",
    "__version__",
    "as_field",
    "backtest",
    "create_model",
    "fetch",
    "figures",
    "find_eddies",
    "find_eofs",
    "find_heatwaves",
    "fit",
    "geostrophic_currents",
    "heatwave_thresholds",
    "inspect",
    "kuroshio_path",
    "list_tracks",
    "load",
    "map_heatwaves",
    "open_depth",
    "open_field",
    "read_storms",
    "reconstruct",
    "reproduce_cens",
    "reproduce_luzon",
    "save_field",
    "simulate_sea",
    "track_eddies",
    "tune",
    "write_results",
]

# Imported on first use, so that `offing --help` loads no numerical library.
_HOMES = {
    "Plot": "offing.report.blocks",
    "Report": "offing.workflows.results",
    "Section": "offing.report.section",
    "as_field": "offing.io.field",
    "open_field": "offing.io.reader",
    "simulate_sea": "offing.io.simulated",
    "inspect": "offing.io.summary",
    "CheckedModel": "offing.workflows.checked",
    "Model": "offing.models.protocol",
    "create_model": "offing.models.registry",
    "fit": "offing.workflows.fitting",
    "load": "offing.workflows.checked",
    "write_results": "offing.workflows.results",
    "open_depth": "offing.io.ancillary.depth",
    "reproduce_cens": "offing.workflows.papers.reproduce",
    "reproduce_luzon": "offing.workflows.papers.reproduce",
    "find_eofs": "offing.models.eof.analysis",
    "reconstruct": "offing.models.eof.analysis",
    "read_storms": "offing.io.ancillary.storms",
    "tune": "offing.workflows.tune",
    "backtest": "offing.workflows.fitting",
    "Scorecard": "offing.verification.scorecard",
    "save_field": "offing.workflows.convert",
    "fetch": "offing.workflows.fetch",
    "heatwave_thresholds": "offing.diagnostics.heatwaves.thresholds",
    "map_heatwaves": "offing.diagnostics.heatwaves.events",
    "find_heatwaves": "offing.diagnostics.heatwaves.events",
    "kuroshio_path": "offing.diagnostics.kuroshio",
    "list_tracks": "offing.diagnostics.eddies.tracks",
    "track_eddies": "offing.diagnostics.eddies.tracks",
    "find_eddies": "offing.diagnostics.eddies.finding",
    "geostrophic_currents": "offing.diagnostics.currents",
}


def __getattr__(name: str) -> object:
    if name == "figures":
        return import_module("offing.report.figures")
    if name not in _HOMES:
        raise AttributeError(f"module 'offing' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
