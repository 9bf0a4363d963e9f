"""`--config`: a command's options from a TOML file."""

import tomllib
from pathlib import Path
from typing import Any

from offing.errors import InputError

# Options that name files. In a settings file, they are relative to its own folder.
PATHS = {
    "inputs",
    "input",
    "out",
    "load",
    "figures",
    "temperature",
    "depth",
    "mdt",
    "truth",
    "storms",
    "weather",
    "against",
    "guidance",
}
NAMED = {"site", "set", "sensor", "area", "from", "above", "below"}  # tables of NAME=VALUE
OF_ONE_RUN = {"out", "load", "figures"}  # a service chooses these itself
NAMED_PATHS = {"sensor", "area"}


def read_config(path: Path, command: Any, commands: set[str]) -> dict[str, Any]:
    """Defaults for a command's parameters: the file's top level, then the table of its name."""
    try:
        table = tomllib.loads(path.expanduser().read_text("utf-8-sig"))
    except (OSError, ValueError) as error:
        if command.name == "run" and not path.exists():
            raise InputError(f"There is no {path}. Make it with offing init.") from None
        raise InputError(f"Cannot read the settings in {path}: {error}") from None
    siblings = {key: own for key, own in table.items() if key in commands and isinstance(own, dict)}
    options = {key: own for key, own in table.items() if key not in siblings}
    parameters = {own.opts[0].removeprefix("--"): own for own in command.params}
    opposites = {
        name.removeprefix("--"): key
        for key, own in parameters.items()
        for name in own.secondary_opts
    }
    defaults = {}
    options |= siblings.get(command.name, {})
    if command.name in ("init", "run"):  # a service does what `train` and `forecast` did by hand
        options = siblings.get("train", {}) | siblings.get("forecast", {}) | options
        options = {
            "input" if k == "inputs" else k: own
            for k, own in options.items()
            if k not in OF_ONE_RUN
        }
    for key, value in options.items():
        if (key := key.replace("_", "-")) in opposites:  # as no-clean is to clean
            if not isinstance(value, bool):
                raise InputError(f"{path} must set {key} to true or false.")
            key, value = opposites[key], not value
        if key not in parameters or key == "config":
            raise InputError(
                f"{path} sets {key}, which `{command.name}` does not take. If it is for another "
                "command, put it under that name, as [forecast]."
            )
        many = parameters[key].multiple or parameters[key].nargs == -1
        if key in NAMED and isinstance(value, dict):
            pairs = list(value.items())
            if key == "sensor":  # which may have several paths
                pairs = [
                    (k, one)
                    for k, own in pairs
                    for one in (own if isinstance(own, list) else [own])
                ]
            value = [f"{name}={_text(own)}" for name, own in pairs]
        texts = list(map(_text, value if many and isinstance(value, list) else [value]))
        if key in PATHS or (key == "region" and texts[0].lower().endswith("json")):
            texts = [_beside(path, text) for text in texts]
        if key in NAMED_PATHS:
            parts = (text.partition("=") if "=" in text else ("", "", text) for text in texts)
            texts = [name + sign + _beside(path, own) for name, sign, own in parts]
        defaults[parameters[key].name] = texts if many else texts[0]
    return defaults


def _beside(settings: Path, text: str) -> str:
    """A path that is relative to the settings file. A station's id is no path."""
    return text if text.startswith("ndbc:") else str(settings.parent / Path(text).expanduser())


def _text(value: object) -> str:
    """As it would be typed on the command line."""
    if isinstance(value, list):
        return ",".join(map(_text, value))
    return str(value).lower() if isinstance(value, bool) else str(value)
