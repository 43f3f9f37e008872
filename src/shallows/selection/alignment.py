"""Proof that outside predictions are for the test rows, in their order."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

from shallows.base.errors import DataError
from shallows.base.progress import log
from shallows.base.ragged import Indices
from shallows.base.tasks import Form
from shallows.data.class_names import find_classes, named
from shallows.data.examples import Examples
from shallows.data.records import ReadOptions
from shallows.data.tables import read_table
from shallows.selection.cells import LabelReader, items_in, number, spelled

_USUAL_TEXT_COLUMNS: dict[Form, list[tuple[str, ...]]] = {
    "text": [("text",)],
    "pair": [("text_a", "text_b")],
    "tokens": [("tokens",), ("text",)],
}
_ADVICE = "Predict the test rows in their own order."


@dataclass(frozen=True, eq=False)
class Predictions:
    """An outside model's table. `lines` is where each record is in `where`."""

    where: str
    table: pa.Table
    lines: Indices
    name: str = ""

    def at(self, row: int) -> str:
        return f"{self.where}, row {self.lines[row]}"

    def labels_in(self, column: str, test: Examples) -> list[Any]:
        """A model that was trained on numbered classes answers with their numbers."""
        remembered = test.columns.classes if test.columns else ()
        targets = test.targets
        classes = find_classes(self.table, column, remembered, targets.labels, targets.task) if targets.labels else ()
        cells = named(self.table[column], classes, self.where) if classes else self.table[column]
        return list(cells.to_pylist())

    def text_columns(self, test: Examples) -> tuple[str, ...]:
        choices = [test.columns.text if test.columns else (), *_USUAL_TEXT_COLUMNS[test.inputs.form]]
        return next((names for names in choices if names and set(names) <= set(self.table.column_names)), ())


def aligned_to(predictions: Predictions, test: Examples, origin: Any, options: ReadOptions) -> Predictions:
    """One record for each test row. The file may instead have one for each record of `origin`, the rows' source."""
    if len(predictions.table) != len(test):
        assert test.source_rows is not None
        lines = read_table(origin, replace(options, labelled=True, expected=_named(test))).lines
        rows = np.flatnonzero(np.isin(lines, test.source_rows))
        if len(predictions.table) != len(lines) or len(rows) != len(test):
            whole = "" if len(lines) == len(test) else f", or for each of the {len(lines):,} records of {test.source}"
            raise DataError(
                f"{predictions.where}: there are {len(predictions.table):,} predictions. "
                f"Give one for each of the {len(test):,} test rows{whole}, in order."
            )
        log.info(f"{predictions.where}: only the test rows count, which is fair if its model never trained on them.")
        predictions = replace(predictions, table=predictions.table.take(rows), lines=predictions.lines[rows])
    checked = False
    for column, found, expected in _shared_columns(predictions, test):
        checked = True
        for row, (theirs, ours) in enumerate(zip(found, expected, strict=True)):
            if theirs != ours and _loosely(theirs) != _loosely(ours):
                raise DataError(
                    f"{predictions.at(row)}: {column} is {theirs!r:.50}, but test row {row + 1:,} has {ours!r:.50}. "
                    + _ADVICE
                )
    if not checked:
        log.warning(f"{predictions.where}: with no text column, only the number of rows could be checked.")
    return predictions


def _shared_columns(predictions: Predictions, test: Examples) -> Iterator[tuple[str, list[Any], list[Any]]]:
    """Each column that the file repeats from the test rows: its name, its cells and ours."""
    table = predictions.table
    inputs = test.inputs
    texts = predictions.text_columns(test)
    for name, side in zip(texts, inputs.sides if len(texts) > 1 else [inputs.joined()], strict=False):
        cells = table[name].to_pylist()
        if inputs.form == "tokens":
            cells = [" ".join(map(str, items_in(cell, None))) for cell in cells]
        yield name, cells, side.array.to_pylist()
    if "source_row" in table.column_names and test.source_rows is not None and not texts:
        yield "source_row", list(map(number, table["source_row"].to_pylist())), test.source_rows.tolist()
    # Without `prediction` beside it, a label column may be the predictions themselves.
    label = test.columns.label[0] if test.columns and test.columns.label else "label"
    if test.targets.exclusive and not texts and {label, "prediction"} <= set(table.column_names):
        read = LabelReader(test.targets.labels)
        yield label, list(map(read, predictions.labels_in(label, test))), spelled(test.targets)


def _named(test: Examples) -> tuple[str, ...]:
    return (*test.columns.text, *test.columns.label) if test.columns else ()


def _loosely(cell: Any) -> str:
    """Without what a trip through other tools changes: case, spacing, and a spreadsheet's leading apostrophe."""
    return "" if cell is None else "".join(str(cell).lstrip("'").casefold().split())
