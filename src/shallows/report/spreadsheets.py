"""The CSV files of a comparison. No cell can run as a formula."""

import codecs
import json
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from shallows.base.schema import Schema
from shallows.data.examples import Examples, Targets
from shallows.data.formats.own_csv import report_escapes, to_csv
from shallows.data.nesting import with_paths
from shallows.data.positive import positive_place
from shallows.data.samples import PICK
from shallows.selection.cells import spelled
from shallows.selection.corrections import CORRECTED, GIVEN
from shallows.selection.results import Comparison, Entry
from shallows.selection.suspects import Suspects
from shallows.selection.teaching import TEACHER
from shallows.selection.to_label import ToLabel
from shallows.text.inputs import Fields, Inputs, Pairs

_BLOCK_BYTES = 8 << 20
_FOR_EXCEL = codecs.BOM_UTF8  # Without it, Excel garbles accents, and then saves them so.


def predictions_csv(comparison: Comparison) -> Iterator[bytes]:
    """Each test row, and every model's answer to it."""
    test = comparison.test
    groups = {"group": test.groups} if test.targets.task == "ranking" and test.groups is not None else {}
    answers = {entry.name: _answers(test.targets, entry) for entry in comparison.entries}
    return _csv(test, {**groups, "label": spelled(test.targets), **answers})


def _answers(truth: Targets, entry: Entry) -> Any:
    """A ranking's scores come from the order of its candidates, which their labels would not give."""
    outcome = entry.outcome
    if truth.task == "ranking" and outcome.probabilities is not None:
        return outcome.probabilities[:, positive_place(truth)]
    answers = spelled(replace(truth, values=outcome.values))
    if entry.name == TEACHER and entry.rows is not None:  # It may not have been asked about the others.
        return pa.array(answers, mask=~np.isin(np.arange(len(answers)), entry.rows))
    return answers


def suspects_csv(suspects: Suspects) -> Iterator[bytes]:
    """Corrections are matched by their text, so it must come back from a spreadsheet as it went."""
    columns = {
        GIVEN: spelled(suspects.rows.targets),
        "suggested_label": spelled(suspects.suggested),
        "confidence": pa.nulls(len(suspects.rows)) if suspects.confidence is None else suspects.confidence.round(4),
        CORRECTED: pa.nulls(len(suspects.rows)),
    }
    yield _FOR_EXCEL
    yield from _csv(suspects.rows, columns)


def to_label_csv(wanted: ToLabel, train: Examples) -> bytes:
    """It has each record's own columns and the training data's, so that it reads back as more of that."""
    columns, inputs = train.columns, wanted.inputs
    assert columns is not None
    hints: dict[str, Any] = {PICK: np.where(wanted.is_hard, "hard", "ordinary").tolist(), "guess": wanted.guesses}
    if wanted.confidence is not None:
        hints["confidence"] = wanted.confidence.round(4)
    fields = inputs.texts + inputs.features if isinstance(inputs, Fields) else (inputs.joined(),)
    read = {name: field.array for name, field in zip(columns.fields, fields, strict=True)}
    cells = _own_columns(wanted.records, columns, read) | read
    cells |= dict.fromkeys(columns.label or ("label",), pa.nulls(len(inputs)))
    for name in filter(None, (columns.group, columns.time)):
        cells.setdefault(name, pa.nulls(len(inputs)))
    if columns.weight and train.weights is not None:
        cells.setdefault(columns.weight, pa.repeat(train.weights.mean(), len(inputs)))
    text = to_csv(pa.table(cells | {name: hints[name] for name in hints if name not in cells}), header=True)
    report_escapes(text.escaped, "to_label.csv")
    return _FOR_EXCEL + text.data.to_pybytes()  # type: ignore[no-any-return]


def model_labelled_csv(inputs: Inputs, answers: Targets, columns: Schema, model: str) -> bytes:
    """A language model's answers, as data to train on. Several labels are a JSON list, which may be empty."""
    cells: Any = spelled(answers)
    if answers.task == "multi-label":
        names = np.array([str(label) for label in answers.labels], object)
        cells = [json.dumps(names[row].tolist(), ensure_ascii=False) for row in answers.values]
    usual = "labels" if answers.task == "multi-label" else "label"
    label = columns.label[0] if len(columns.label) == 1 else usual
    table = pa.table(_field_cells(columns, inputs) | {label: cells, "labelled_by": [model] * len(inputs)})
    text = to_csv(table, header=True)
    report_escapes(text.escaped, "model-labelled.csv")
    return _FOR_EXCEL + text.data.to_pybytes()  # type: ignore[no-any-return]


def _field_cells(columns: Schema, inputs: Inputs) -> dict[str, Any]:
    fields = inputs.texts + inputs.features if isinstance(inputs, Fields) else (inputs.joined(),)
    return {name: field.array for name, field in zip(columns.fields, fields, strict=True)}


def _own_columns(records: pa.Table | None, columns: Schema, read: Mapping[str, pa.Array]) -> dict[str, Any]:
    """Without an earlier round's hints, and without a text that the training data has under another name."""
    if records is None:
        return {}
    records = with_paths(records, (columns.group, columns.time, columns.weight))
    stale = (PICK, "guess", "confidence") if PICK in records.column_names else ()
    renamed = [cells.to_pylist() for name, cells in read.items() if name not in records.column_names]
    kept = [name for name in records.column_names if name not in stale and records[name].to_pylist() not in renamed]
    return {name: records[name] for name in kept}


def _csv(examples: Examples, columns: Mapping[str, Any]) -> Iterator[bytes]:
    """A block at a time, as the texts need not fit in memory."""
    assert examples.source_rows is not None
    ids = examples.provenance.ids_at(examples.source_rows) if examples.provenance else {}
    keys = {"source_row": examples.source_rows} | {name: ids[name] for name in ids if name not in columns}
    rest, start = pa.table({**keys, **columns}), 0
    for block in examples.inputs.blocks(_BLOCK_BYTES):
        texts = (
            {"text_a": block.first, "text_b": block.second} if isinstance(block, Pairs) else {"text": block.joined()}
        )
        table = rest.slice(start, len(block))
        for place, (name, side) in enumerate(texts.items(), len(keys)):
            table = table.add_column(place, name, side.array)
        yield to_csv(table, header=start == 0).data.to_pybytes()
        start += len(block)
