"""Report progress to the logger `offing`: steps at INFO, and notices at WARNING."""

import logging
from contextvars import ContextVar

logger = logging.getLogger("offing")

command = ContextVar("command", default="")  # the command line under way, for its report


def step(description: str, done: float = 0.0) -> None:
    """Report the step under way, and the fraction of it that is done."""
    logger.info("%s", description, extra={"done": done})


def advance(done: float) -> None:
    """Report the completed fraction of one pass within the current step."""
    logger.debug("%.0f%%", 100 * done, extra={"done": done})


def notice(message: str) -> None:
    """Tell the user of something that was assumed, filled or left out."""
    logger.warning("%s", message)
