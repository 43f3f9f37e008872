"""Results on a terminal of 80 columns. Users' text is never markup, and its control characters are shown escaped."""

import io
import shutil
import sys
import unicodedata
from collections.abc import Iterable, Sequence

from rich.console import Console
from rich.table import Table
from rich.text import Text

Block = Table | Text
NARROWEST, _WIDEST = 80, 100


def show(blocks: Iterable[Block]) -> None:
    width = min(max(shutil.get_terminal_size().columns, NARROWEST), _WIDEST)
    text, encoding = as_text(blocks, width, styled=sys.stdout.isatty()), sys.stdout.encoding or "utf-8"
    print(text.encode(encoding, "replace").decode(encoding))


def as_text(blocks: Iterable[Block], width: int = NARROWEST, *, styled: bool = False) -> str:
    buffer = io.StringIO()
    console = Console(file=buffer, width=width, force_terminal=styled, force_jupyter=False, highlight=False)
    for block in blocks:
        console.print(block)
        console.line()
    return "\n".join(line.rstrip() for line in buffer.getvalue().rstrip().split("\n"))


def plain(*lines: object, style: str = "") -> Text:
    def visible(character: str) -> str:
        return ascii(character)[1:-1] if unicodedata.category(character) in ("Cc", "Cs") else character

    return Text("\n".join("".join(map(visible, str(line))) for line in lines), style)


def table_of(headings: Sequence[str], rows: Iterable[Sequence[object]], texts: int = 1, gap: int = 2) -> Table:
    """The first `texts` columns are text, which may wrap; the others are figures."""
    table = Table(box=None, padding=(0, 0, 0, gap), pad_edge=False, show_header=bool(headings), header_style="dim")
    rows = list(rows)
    for place, heading in enumerate(headings or [""] * (len(rows[0]) if rows else texts)):
        figures = place >= texts
        table.add_column(Text(heading), justify="right" if figures else "left", no_wrap=figures, overflow="fold")
    for row in rows:
        table.add_row(*map(plain, row))
    return table
