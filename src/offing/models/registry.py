"""The built-in models by name.

Each is imported on first use, and this module imports no numerical library, so that the command
line can list the names at no cost.
"""

import pkgutil
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from offing.errors import InputError

if TYPE_CHECKING:
    from offing.models.base.tiled import TiledModel
    from offing.models.protocol import Model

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
    "convnet": "offing.models.neural.convnet.model:Convnet",
}

BASELINES = ("persistence", "climatology", "damped")


def create_model(name: str, **settings: Any) -> "TiledModel":
    """Create a built-in model as an object, to use inside a model of your own.

    To forecast with a built-in model, give its name to `offing.fit` instead.

    Parameters
    ----------
    name : str
        The name of a built-in model, such as "auto", "local" or "damped".
    **settings
        The model's settings.

    Returns
    -------
    Model
        The model, not yet fitted.

    Examples
    --------
    >>> import offing
    >>> isinstance(offing.create_model("local", ridge=0.001), offing.Model)
    True
    """
    return create_models([name], settings)[0]


def model_list(models: str | Model | Sequence[str | Model]) -> list[str | Model]:
    """One model, several, or names joined by commas, as a list."""
    if isinstance(models, str):
        return [name.strip() for name in models.split(",")]
    return list(models) if isinstance(models, Iterable) else [models]


def create_models(models: Sequence[str | Model], settings: Mapping[str, Any]) -> list["TiledModel"]:
    """Turn names and users' objects into models. Each setting goes to the models that have it."""
    chosen: dict[str, TiledModel] = {}
    for given in models:
        model = _as_model(given)
        is_built_in = isinstance(given, str) or MODELS.get(model.name) == _import_path(given)
        if not isinstance(given, str):
            check_name(model.name, [*chosen, *(() if is_built_in else MODELS)])
        chosen.setdefault(model.name, model)
    known = [key for model in chosen.values() for key in model.settings]
    if unknown := [key for key in settings if key not in known]:
        offer = f"The settings are: {', '.join(known)}." if known else "There are none to set."
        raise InputError(f"Unknown setting {unknown[0]!r} for {', '.join(chosen)}. {offer}")
    return [
        model.with_settings({k: v for k, v in settings.items() if k in model.settings})
        for model in chosen.values()
    ]


def check_name(name: str, taken: Sequence[str]) -> None:
    """Refuse a name for a user's model or forecasts that the results could not tell apart."""
    if name in taken or "," in name:
        problem = "is taken" if name in taken else "has a comma"
        raise InputError(
            f"The name {name!r} {problem}. Choose another. A model's is its attribute `name`."
        )


def _as_model(given: object) -> "TiledModel":
    from offing.models.base.tiled import TiledModel
    from offing.models.base.whole_maps import WholeMaps
    from offing.models.protocol import Model

    if isinstance(given, str):
        if given not in MODELS:
            raise InputError(f"Unknown model {given!r}. The models are: {', '.join(MODELS)}.")
        given = pkgutil.resolve_name(MODELS[given])()
    if isinstance(given, type):
        raise InputError(f"Give an object of the model's class, as in {given.__name__}().")
    if not isinstance(given, Model):
        raise InputError(f"A model is a name, or an object with fit and predict, not {given!r}.")
    return given if isinstance(given, TiledModel) else WholeMaps(given)


def _import_path(model: object) -> str:
    return f"{type(model).__module__}:{type(model).__name__}"
