"""Report progress to the logger `offing`: steps at INFO, and notices at WARNING."""

import logging
import time
from contextvars import ContextVar

logger = logging.getLogger("offing")

command = ContextVar("command", default="")  # the command line under way, for its report
place = ContextVar("place", default="")  # what that command calls its region, if anything
is_background = ContextVar("is_background", default=False)  # such work reports no progress


def step(description: str, done: float = 0.0) -> None:
    """Report the step under way, and the fraction of it that is done."""
    if not is_background.get():
        logger.info("%s", description, extra={"done": done})


def advance(done: float) -> None:
    """Report the completed fraction of one pass within the current step."""
    if not is_background.get():
        logger.debug("%.0f%%", 100 * done, extra={"done": done})


def notice(message: str) -> None:
    """Tell the user of something that was assumed, filled or left out."""
    logger.warning("%s", message)


def time_left(seconds: float) -> None:
    """Report about how long the whole job will still take."""
    minutes = round(seconds / 60)
    text = f"About {minutes:,} minutes left" if minutes > 1 else "About a minute left, or less"
    logger.info("%s", text, extra={"time_left": True})


class TimeLeft:
    """Estimates the time left from the parts of a job that are done. Costs are relative."""

    def __init__(self) -> None:
        self.left, self.done, self.started = 0.0, 0.0, time.monotonic()

    def add(self, cost: float) -> None:
        """Plan a part."""
        self.left += cost

    def skip(self, cost: float) -> None:
        """Drop a part that need not be done."""
        self.left -= cost

    def finish(self, cost: float) -> None:
        """Count a part as done."""
        self.left, self.done = self.left - cost, self.done + cost

    def report(self) -> None:
        """Report the estimate, once some part is done."""
        if self.done:
            time_left((time.monotonic() - self.started) * self.left / self.done)
