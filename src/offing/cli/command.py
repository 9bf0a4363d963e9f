"""What typer lacks: groups of options, options of several values, and a settings file."""

import contextvars
import dataclasses
import inspect
import shlex
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from offing import progress
from offing.cli.config import read_config
from offing.cli.options import Title
from offing.cli.terminal import reporting
from offing.io.region_names import REGION_TITLES

MANY_VALUED = (
    "--against",
    "--guidance",
    "--input",
    "--storms",
    "--temperature",
    "--truth",
    "--weather",
)

CONFIG = inspect.Parameter(
    "config",
    inspect.Parameter.KEYWORD_ONLY,
    default=None,
    annotation=Annotated[Path | None, typer.Option(metavar="FILE", help="Options, from TOML.")],
)


TITLE = inspect.Parameter("title", inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Title)


class _Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Read `--storms a b`, as a shell's glob gives it, as `--storms a --storms b`."""
        spread: list[str] = []
        for word in args:
            continues = not word.startswith("-") and len(spread) > 1 and spread[-2] in MANY_VALUED
            spread += [spread[-2], word] if continues else [word]
        given = self.make_parser(ctx).parse_args(list(spread))[0]
        path = given.get("config")
        if (
            self.name == "run"
            and isinstance(given.get("folder"), str)
            and not (path or given.get("help"))
        ):
            path = Path(given["folder"], "offing.toml")
        if path:
            with reporting():
                commands = {str(self.name), *ctx.find_root().command.list_commands(ctx)}
                ctx.default_map = read_config(Path(path), self, commands)
        ctx.meta["line"] = shlex.join(["offing", *ctx.command_path.split()[1:], *args])
        return super().parse_args(ctx, spread)

    def invoke(self, ctx: Any) -> Any:
        context = contextvars.copy_context()
        context.run(progress.command.set, ctx.meta["line"])
        region = REGION_TITLES.get(str(ctx.params.get("region")).strip().lower(), "")
        context.run(progress.place.set, ctx.params.get("title") or region)
        return context.run(super().invoke, ctx)


def command(app: typer.Typer, *, titled: bool = False) -> Callable[[Callable[..., None]], None]:
    """Register a command. A parameter whose type is a dataclass stands for its fields' options.

    A `titled` command also takes `--title`, for its page.
    """

    def register(function: Callable[..., None]) -> None:
        parameters = inspect.signature(function).parameters.values()
        groups: dict[str, Any] = {
            p.name: p.annotation for p in parameters if dataclasses.is_dataclass(p.annotation)
        }
        members = {name: inspect.signature(group).parameters for name, group in groups.items()}

        @wraps(function)
        def run(config: object, **given: Any) -> None:
            built = {
                name: groups[name](**{key: given.pop(key) for key in own})
                for name, own in members.items()
            }
            function(**built, **{key: own for key, own in given.items() if key != TITLE.name})

        flat = [
            member.replace(kind=inspect.Parameter.KEYWORD_ONLY)
            for parameter in parameters
            for member in members.get(parameter.name, {parameter.name: parameter}).values()
        ]
        flat += [TITLE, CONFIG] if titled else [CONFIG]
        run.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in flat}
        app.command(cls=_Command)(run)

    return register
