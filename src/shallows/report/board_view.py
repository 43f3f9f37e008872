"""The board and its verdict, on a terminal."""

from rich.console import Console
from rich.table import Table

from shallows.base import wording
from shallows.report.findings import Findings
from shallows.report.sheet import Sheet, board_sheet
from shallows.report.terminal import NARROWEST, Block, plain, table_of
from shallows.report.verdict import verdict
from shallows.selection.results import Entry

_MARKS = {"best": "*", "tied": "=", "outside": "+"}
_FOR_WIDER_TABLES = ("log loss", "calibration error", "parameters")
_FIRST_TO_GO = ("train", "size", "95% interval")


def board_blocks(findings: Findings, saved: Entry) -> list[Block]:
    sheet, comparison = board_sheet(findings), findings.comparison
    headings = [heading for heading in sheet.headings if heading not in _FOR_WIDER_TABLES]
    table = _board_table(sheet, headings)
    for spare in _FIRST_TO_GO:
        if Console(width=3 * NARROWEST).measure(table).maximum > NARROWEST:
            headings = [heading for heading in headings if heading != spare]
            table = _board_table(sheet, headings)
    key = ", ".join(
        f"{mark} {status}" for status, mark in _MARKS.items() if any(r.status == status for r in sheet.rows)
    )
    notes = [*comparison.notes, *skipped_notes(comparison.skipped)]
    headline, *rest = verdict(findings, saved)
    return [
        table,
        plain(headline, style="bold"),
        *map(plain, rest),
        plain(f"{key}. {sheet.caption}", *notes, style="dim"),
    ]


def _board_table(sheet: Sheet, headings: list[str]) -> Table:
    table = table_of(["  model", *(heading.replace(" ", "\n", 1) for heading in headings)], [], gap=1)
    for row in sheet.rows:
        cells = f"{_MARKS.get(row.status, ' ')} {wording.clipped(row.name, 24)}", *map(row.cells.get, headings)
        table.add_row(*map(plain, cells), style="bold" if row.status == "best" else None)
    return table


def skipped_notes(skipped: dict[str, str]) -> list[str]:
    reasons = dict.fromkeys(skipped.values())
    names = ([name for name, own in skipped.items() if own == reason] for reason in reasons)
    return [
        f"Skipped {', '.join(own)}. {'Why' if len(own) == 1 else 'For each'}: {reason}"
        for own, reason in zip(names, reasons, strict=True)
    ]
