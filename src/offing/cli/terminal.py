"""Progress, notices and errors, on standard error."""

import logging
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext

import typer
from rich.console import Console
from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

from offing.errors import InputError
from offing.executor.cluster import on_cluster
from offing.progress import logger


class _Display(logging.Handler):
    """Shows progress as a live bar on a terminal, or in a log as a line for each step."""

    def __init__(self, bar: Progress) -> None:
        super().__init__()
        self.bar, self.task, self.step = bar, bar.add_task("Starting", total=1, left=""), ""
        self.shown_notices: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        text = record.getMessage()
        if record.levelno >= logging.WARNING:
            if text not in self.shown_notices:  # the backtest and the final fit give the same
                self.bar.console.out(f"Note: {text}", style="yellow", highlight=False)
                self.shown_notices.add(text)
        elif record.levelno < logging.INFO:
            self.bar.update(self.task, completed=getattr(record, "done", 0))
        elif not self.bar.disable and hasattr(record, "time_left"):
            self.bar.update(self.task, left=text)
        elif not self.bar.disable:
            self.bar.update(self.task, description=text, completed=getattr(record, "done", 0))
        elif text != self.step:
            self.bar.console.out(f"{text}...", highlight=False)
            self.step = text


@contextmanager
def reporting(cluster: str | None = None) -> Iterator[None]:
    """Show a job's progress, and turn a failure into one message and an exit status."""
    console = Console(stderr=True)
    columns = (
        SpinnerColumn(),
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.fields[left]}"),
    )
    bar = Progress(*columns, console=console, transient=True, disable=not console.is_interactive)
    display, level = _Display(bar), logger.level
    logger.addHandler(display)
    logger.setLevel(logging.DEBUG)
    # A scheduler stops a job with this signal. Temporary files are then removed, as for Ctrl-C.
    previous_handler = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with bar, nullcontext() if cluster is None else on_cluster(cluster):
            yield
    except KeyboardInterrupt:
        logging.getLogger("asyncio").disabled = True  # or Zarr logs each read left unfinished
        typer.echo("Stopped. No file was left half written.", err=True)
        raise typer.Exit(130) from None
    except (InputError, OSError, MemoryError) as error:
        cause = "Out of memory. Narrow the --region." if isinstance(error, MemoryError) else error
        typer.echo(f"Error: {cause}", err=True)
        raise typer.Exit(2 if isinstance(error, InputError) else 1) from None
    finally:
        signal.signal(signal.SIGTERM, previous_handler)
        logger.removeHandler(display)
        logger.setLevel(level)


def asking_first[Result](work: Callable[[bool], Result], yes: bool) -> Result:
    """Call `work(large)`. If it meets a large download that is not allowed yet, ask the user."""
    from offing.sources.base import LargeDownload

    try:
        return work(yes)
    except LargeDownload as size:
        if sys.stdin.isatty() and typer.confirm(f"{size} Go on?", err=True):
            return work(True)
        raise InputError(
            f"{size} Give --yes to go on, or narrow it with --region or --start."
        ) from None
