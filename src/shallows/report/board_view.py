"""The board and its verdict, on a terminal."""

from rich.console import Console
from rich.table import Table

from shallows.base import wording
from shallows.report.findings import Findings
from shallows.report.sheet import FOR_PAPERS, Row, Sheet, board_sheet
from shallows.report.terminal import NARROWEST, Block, plain, table_of
from shallows.report.verdict import Verdict, verdict
from shallows.selection.results import Entry

_MARKS = {"best": "*", "tied": "=", "outside": "+"}
_MEANINGS = {">": "chosen", "*": "best on dev", "=": "tied with it", "+": "outside"}
_FIRST_TO_GO = ("train", "size", "95% interval")


def board_blocks(findings: Findings, chosen: Entry) -> list[Block]:
    sheet = board_sheet(findings, chosen).without(*FOR_PAPERS, "calibration error")
    for spare in _FIRST_TO_GO:
        if Console(width=3 * NARROWEST).measure(_board_table(sheet)).maximum > NARROWEST:
            sheet = sheet.without(spare)
    key = plain(_marks_key(sheet), sheet.key, style="dim")
    return [_board_table(sheet), key, *verdict_blocks(verdict(findings, chosen))]


def verdict_blocks(said: Verdict) -> list[Block]:
    headline, *rest = said.paragraphs
    blocks: list[Block] = [plain(headline, style="bold"), *map(plain, rest)]
    if said.steps:
        rows = [("" if place else "Next:", "-", step) for place, step in enumerate(said.steps)]
        blocks.append(table_of([], rows, texts=3, gap=1))
    return [*blocks, plain(*said.notes, style="dim")] if said.notes else blocks


def _board_table(sheet: Sheet) -> Table:
    table = table_of(["   model", *(heading.replace(" ", "\n", 1) for heading in sheet.headings)], [], gap=1)
    for row in sheet.rows:
        cells = f"{_marks(row):>2} {wording.clipped(row.name, 24)}", *row.cells.values()
        table.add_row(*map(plain, cells), style="bold" if row.is_chosen else None)
    return table


def _marks(row: Row) -> str:
    return ">" * row.is_chosen + _MARKS.get(row.status, " ")


def _marks_key(sheet: Sheet) -> str:
    """Only the marks that the board has."""
    used = "".join(map(_marks, sheet.rows))
    meanings = [f"{mark} {meaning}" for mark, meaning in _MEANINGS.items() if mark in used]
    return "  ".join(meanings + ["( ) could be chance"] * sheet.has_brackets)
