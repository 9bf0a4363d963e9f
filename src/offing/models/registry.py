"""Models by name. Each is imported on first use, so a heavy one costs nothing until then."""

import dataclasses
import pkgutil
from collections.abc import Mapping, Sequence
from typing import Any

import msgspec
import numpy as np

from offing.errors import InputError
from offing.models.base.tiled import Model

MODELS = {
    "auto": "offing.models.blend:Auto",
    "local": "offing.models.ridge.model:Local",
    "persistence": "offing.models.baselines:Persistence",
    "climatology": "offing.models.baselines:ClimatologyForecast",
    "damped": "offing.models.baselines:Damped",
    "ged": "offing.models.neural.ged:Ged",
    "cens": "offing.models.neural.cens.model:Cens",
    "svr": "offing.models.regression.svr:Svr",
    "gbdt": "offing.models.regression.gbdt:Gbdt",
    "cnn-lstm": "offing.models.neural.cnn_lstm:CnnLstm",
    "eof-ann": "offing.models.eof.model:EofAnn",
}

BASELINES = ("persistence", "climatology", "damped")


def create_models(names: Sequence[str], settings: Mapping[str, Any]) -> list[Model]:
    """Build the named models. Each setting, as a value or as text, goes to those that have it."""
    kinds = [_kind(name) for name in names]
    kinds = list(dict.fromkeys(kinds))
    known = [field.name for kind in kinds for field in dataclasses.fields(kind)]
    if unknown := [key for key in settings if key not in known]:
        offer = f"The settings are: {', '.join(known)}." if known else "There are none to set."
        raise InputError(f"Unknown setting {unknown[0]!r} for {', '.join(names)}. {offer}")
    plain = {k: v.item() if isinstance(v, np.generic) else v for k, v in settings.items()}
    try:
        return [msgspec.convert(plain, kind, strict=False) for kind in kinds]
    except msgspec.ValidationError as error:
        raise InputError(f"Bad setting: {str(error).replace('$.', '')}.") from None


def settings_of(model: Any) -> dict[str, Any]:
    """All of a model's settings, so that a saved one keeps its meaning if a default changes."""
    return dataclasses.asdict(model) if model.name in MODELS else {}


def _kind(name: str) -> Any:
    if not isinstance(name, str) or name not in MODELS:
        raise InputError(f"Unknown model {name!r}. The models are: {', '.join(MODELS)}.")
    return pkgutil.resolve_name(MODELS[name])
