"""The places on a forecast's page where a daily service adds its own parts."""

from collections.abc import Iterator

from offing.report.blocks import Block, Slot
from offing.report.results import Results
from offing.report.section import Section


class ServiceSlot(Section):
    """An empty slot of a name that `report.live.index_page` fills."""

    def __init__(self, name: str) -> None:
        self.name = name

    def applies(self, report: Results) -> bool:
        return "made_for" in report.attrs

    def content(self, report: Results) -> Iterator[Block]:
        yield from (Slot(self.name), Slot(self.name, closes=True))
