"""The CSV files of a comparison. No cell can run as a formula."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from shallows.examples import Examples
from shallows.selection.answers import spelled
from shallows.selection.audit import Suspects
from shallows.selection.results import Comparison
from shallows.text.inputs import Pairs

_FORMULA = r"^(\s*[=+\-@＝＋－＠]|[\t\r])"
_NUMBER = r"^[+-]?[0-9]*\.?[0-9]+([eE][+-]?[0-9]+)?$"


def predictions_csv(comparison: Comparison) -> bytes:
    """Each test row, and every model's answer to it."""
    truth = comparison.test.targets
    answers = {entry.name: spelled(replace(truth, values=entry.outcome.values)) for entry in comparison.entries}
    return _csv(comparison.test, {"label": spelled(truth), **answers})


def suspects_csv(suspects: Suspects) -> bytes:
    columns = {
        "given_label": spelled(suspects.rows.targets),
        "suggested_label": spelled(suspects.suggested),
        "confidence": pa.nulls(len(suspects.rows)) if suspects.confidence is None else suspects.confidence.round(4),
    }
    return _csv(suspects.rows, columns)


def _csv(examples: Examples, columns: Mapping[str, Sequence[Any]]) -> bytes:
    inputs = examples.inputs
    texts = (
        {"text_a": inputs.first, "text_b": inputs.second} if isinstance(inputs, Pairs) else {"text": inputs.joined()}
    )
    table = pa.table({"source_row": examples.source_rows, **{n: t.array for n, t in texts.items()}, **columns})
    names = _inert(pa.array(table.column_names)).to_pylist()
    sink = pa.BufferOutputStream()
    pyarrow.csv.write_csv(pa.table(list(map(_inert, table.columns)), names=names), sink)
    return sink.getvalue().to_pybytes()  # type: ignore[no-any-return]


def _inert(cells: Any) -> Any:
    """A spreadsheet shows a cell that begins with an apostrophe as text. Plain numbers need none."""
    if cells.type not in (pa.string(), pa.large_string()):
        return cells
    risky = pc.and_not(pc.match_substring_regex(cells, _FORMULA), pc.match_substring_regex(cells, _NUMBER))
    return pc.if_else(risky, pc.binary_replace_slice(cells, 0, 0, "'"), cells)
