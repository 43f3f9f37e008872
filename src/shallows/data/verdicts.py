"""A column that accepts or rejects each row's label, as labelling tools write it."""

import re
from typing import NamedTuple

import pyarrow as pa

from shallows.base.arrow import strings
from shallows.data import names
from shallows.data.cells import decoded

_REJECTED, _IGNORED = "whose label was rejected", "that the annotator passed over"
_UNCLEAR = "whose label was neither accepted nor rejected"
# Each verdict's reason to skip its row.
_WORDS = {
    **dict.fromkeys(("accept", "accepted", "approve", "approved"), ""),
    **dict.fromkeys(("reject", "rejected"), _REJECTED),
    **dict.fromkeys(("ignore", "ignored", "skip", "skipped"), _IGNORED),
}
_YES, _NO = ("true", "yes", "1", "1.0"), ("false", "no", "0", "0.0")
_COLUMNS = {
    r"answer|verdict|decision|review|(review|label|annotation)?status": _WORDS,
    r"(is)?accept(ed)?": dict.fromkeys(_YES, "") | dict.fromkeys(_NO, _REJECTED),
    r"(is)?reject(ed)?": dict.fromkeys(_NO, "") | dict.fromkeys(_YES, _REJECTED),
}
_SAMPLE_ROWS = 2000


class Verdicts(NamedTuple):
    """`judged` is the label column that they are about, or None for whichever is the label."""

    column: str
    reasons: dict[str, str]
    judged: str | None

    def bear_on(self, label: tuple[str, ...]) -> bool:
        return self.judged is None or label in ((self.judged,), (self.column,))

    def reasons_to_skip(self, table: pa.Table, label: tuple[str, ...]) -> pa.Array:
        """Empty for a row that is an example. Where the verdict is itself the label, a rejection is one too."""
        cells = _cells(table, self.column) if self.column in table.column_names else [""] * len(table)
        reasons = {cell: self.reasons.get(names.plain(cell), _UNCLEAR) for cell in set(cells) - {""}}
        if self.column in label:
            reasons = {cell: reason for cell, reason in reasons.items() if reason == _IGNORED}
        return strings(reasons.get(cell, "") for cell in cells)


def find_verdicts(table: pa.Table) -> Verdicts | None:
    """Prodigy's `answer` is surely one. A `status` may be the ticket's own, or the label in other words."""
    label = next((name for name in table.column_names if names.folded(name) in names.LABEL), None)
    for name in table.column_names:
        reasons = next((own for pattern, own in _COLUMNS.items() if re.fullmatch(pattern, names.folded(name))), None)
        if reasons is None:
            continue
        cells = _sampled(table, name)
        found = [reasons.get(names.plain(cell[:20])) for cell in cells]
        filled, decided = len(cells) - cells.count(""), found.count("") + found.count(_REJECTED)
        understood = decided + found.count(_IGNORED)
        if names.folded(name) == "answer" and decided and understood > 0.25 * filled:
            return Verdicts(name, reasons, None)
        if label and understood > 0.9 * filled and _goes_both_ways(_sampled(table, label), found):
            return Verdicts(name, reasons, label)
    return None


def judge_one_label(table: pa.Table) -> bool:
    """Then the question was whether it applies, and the verdicts are the classes."""
    return "label" in table.column_names and len(set(_cells(table, "label"))) == 1


def _goes_both_ways(labels: list[str], reasons: list[str | None]) -> bool:
    pairs = set(zip(labels, reasons, strict=True))
    return any((label, "") in pairs for label, reason in pairs if reason == _REJECTED)


def _sampled(table: pa.Table, name: str) -> list[str]:
    column = table.select([name])
    if len(table) > _SAMPLE_ROWS:
        starts = range(0, len(table), len(table) // 20)
        column = pa.concat_tables(column.slice(start, _SAMPLE_ROWS // 20) for start in starts)
    return _cells(column, name)


def _cells(table: pa.Table, name: str) -> list[str]:
    return ["" if cell is None else str(cell).strip() for cell in decoded(table[name]).to_pylist()]
