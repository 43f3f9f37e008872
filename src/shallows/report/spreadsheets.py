"""The CSV files of a comparison. No cell can run as a formula."""

import codecs
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from shallows.data.examples import Examples, Outcome, Targets
from shallows.data.formats.own_csv import report_escapes, to_csv
from shallows.data.nesting import with_paths
from shallows.data.positive import positive_place
from shallows.data.samples import PICK
from shallows.selection.alignment import spelled
from shallows.selection.audit import Suspects
from shallows.selection.corrections import CORRECTED, GIVEN
from shallows.selection.results import Comparison
from shallows.selection.to_label import ToLabel
from shallows.text.inputs import Fields, Pairs

_BLOCK_BYTES = 8 << 20


def predictions_csv(comparison: Comparison) -> Iterator[bytes]:
    """Each test row, and every model's answer to it."""
    test = comparison.test
    groups = {"group": test.groups} if test.targets.task == "ranking" and test.groups is not None else {}
    answers = {entry.name: _answers(test.targets, entry.outcome) for entry in comparison.entries}
    return _csv("predictions.csv", test, {**groups, "label": spelled(test.targets), **answers})


def _answers(truth: Targets, outcome: Outcome) -> Any:
    """A ranking's scores come from the order of its candidates, which their labels would not give."""
    if truth.task == "ranking" and outcome.probabilities is not None:
        return outcome.probabilities[:, positive_place(truth)]
    return spelled(replace(truth, values=outcome.values))


def suspects_csv(suspects: Suspects) -> Iterator[bytes]:
    columns = {
        GIVEN: spelled(suspects.rows.targets),
        "suggested_label": spelled(suspects.suggested),
        "confidence": pa.nulls(len(suspects.rows)) if suspects.confidence is None else suspects.confidence.round(4),
        CORRECTED: pa.nulls(len(suspects.rows)),
    }
    return _csv("suspects.csv", suspects.rows, columns)


def to_label_csv(wanted: ToLabel, train: Examples) -> bytes:
    """It has each record's own columns and the training data's, so that it reads back as more of that.

    Without the byte-order mark, Excel would garble accents, and then save them so.
    """
    columns, inputs = train.columns, wanted.inputs
    assert columns is not None
    hints: dict[str, Any] = {PICK: np.where(wanted.is_hard, "hard", "ordinary").tolist(), "guess": wanted.guesses}
    if wanted.confidence is not None:
        hints["confidence"] = wanted.confidence.round(4)
    cells = {}
    if wanted.records is not None:
        records = with_paths(wanted.records, (columns.group, columns.time, columns.weight))
        stale = hints if PICK in records.column_names else ()  # Of a row that an earlier round left unlabelled.
        cells = {name: records[name] for name in records.column_names if name not in stale}
    fields = inputs.texts + inputs.features if isinstance(inputs, Fields) else (inputs.joined(),)
    cells |= {name: field.array for name, field in zip(columns.fields, fields, strict=True)}
    cells |= dict.fromkeys(columns.label, pa.nulls(len(inputs)))
    for name in filter(None, (columns.group, columns.time)):
        cells.setdefault(name, pa.nulls(len(inputs)))
    if columns.weight and train.weights is not None:
        cells.setdefault(columns.weight, pa.repeat(train.weights.mean(), len(inputs)))
    text = to_csv(pa.table(cells | {name: hints[name] for name in hints if name not in cells}), header=True)
    report_escapes(text.escaped, "to_label.csv")
    return codecs.BOM_UTF8 + text.data.to_pybytes()  # type: ignore[no-any-return]


def _csv(file: str, examples: Examples, columns: Mapping[str, Any]) -> Iterator[bytes]:
    """A block at a time, as the texts need not fit in memory."""
    assert examples.source_rows is not None
    ids = examples.intake.ids_at(examples.source_rows) if examples.intake else {}
    keys = {"source_row": examples.source_rows} | {name: ids[name] for name in ids if name not in columns}
    rest, start, escaped = pa.table({**keys, **columns}), 0, 0
    for block in examples.inputs.blocks(_BLOCK_BYTES):
        texts = (
            {"text_a": block.first, "text_b": block.second} if isinstance(block, Pairs) else {"text": block.joined()}
        )
        table = rest.slice(start, len(block))
        for place, (name, side) in enumerate(texts.items(), len(keys)):
            table = table.add_column(place, name, side.array)
        text = to_csv(table, header=start == 0)
        start, escaped = start + len(block), escaped + text.escaped
        yield text.data.to_pybytes()
    report_escapes(escaped, file)
