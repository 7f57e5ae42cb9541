"""What every reader returns: a title, and blocks of text in reading order."""

from dataclasses import dataclass

MAX_HEADING = 200


@dataclass(frozen=True)
class Block:
    """A paragraph, a run of code, or a table or figure, whose caption and header go with every piece."""

    text: str
    section: str = ""
    page: int | None = None
    caption: str = ""
    header: str = ""


@dataclass(frozen=True)
class Content:
    title: str
    blocks: list[Block]


class Headings:
    """The chain of headings above the place that is being read."""

    def __init__(self) -> None:
        self._by_level: dict[int, str] = {}

    def enter(self, level: int, heading: str) -> None:
        self._by_level = {above: text for above, text in self._by_level.items() if above < level}
        self._by_level[level] = heading[:MAX_HEADING]

    @property
    def section(self) -> str:
        return " > ".join(self._by_level.values())
