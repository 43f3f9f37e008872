"""What a study's report holds."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from markupsafe import Markup

from shallows.report.plots import plot


class Figure(NamedTuple):
    caption: str
    draw: Callable[[Any], object]

    def svg(self) -> Markup:
        return plot(self.caption, self.draw)


class PageTable(NamedTuple):
    """The columns named in `prose` wrap. Rows after the first `shown` are folded away."""

    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    prose: Sequence[str] = ()
    shown: int = 12


class Section(NamedTuple):
    heading: str
    note: str
    figures: Sequence[Figure] = ()
    table: PageTable | None = None


class Page(NamedTuple):
    """The first sentence of `conclusion` answers the question in `title`."""

    title: str
    conclusion: list[str]
    sections: Sequence[Section]
