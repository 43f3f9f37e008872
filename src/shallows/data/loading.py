"""Sources to labelled examples: settle the schema, gather its columns, and account for every row."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, pairwise
from typing import Any, cast

import numpy as np
import pyarrow as pa

from shallows.base.arrow import numbers
from shallows.base.errors import DataError, SettingError, naming
from shallows.base.memory import release_free_memory
from shallows.base.phrases import counted, listed
from shallows.base.progress import log
from shallows.base.ragged import Indices
from shallows.base.schema import Schema
from shallows.base.tasks import TASKS, Label, Task
from shallows.data.advice import advice_on
from shallows.data.binding import bind_labelled
from shallows.data.cells import decoded
from shallows.data.class_names import find_classes
from shallows.data.dates import read_times
from shallows.data.examples import Examples
from shallows.data.exports import export_of
from shallows.data.gathering import OpenSource, Rows, gather_rows, open_each
from shallows.data.inference import infer_columns, inherited, with_working_choices
from shallows.data.labels import Answers, read_labels, spellings
from shallows.data.nesting import with_paths
from shallows.data.provenance import Provenance, find_id_column
from shallows.data.records import ReadOptions
from shallows.data.roles import text_fits
from shallows.data.samples import Sample
from shallows.data.sources import find_sources, source_name
from shallows.data.tables import no_records
from shallows.data.unlabelled import label_columns, read_unlabelled
from shallows.data.values import as_examples


@dataclass(frozen=True)
class Reading:
    """What the user said about a data set. `task` is a task's name, or "pair" for two texts and any target.

    `mapping` has other names for a model's columns. `like` is a schema to follow wherever the table allows.
    `keeps_ids` holds on to the records' own ids, for a report. `timed` reads the rows' times, which only
    rows that may be split need. Where some labels are `described`, the table need not have any.
    """

    columns: Schema = field(default_factory=Schema)
    task: str | None = None
    options: ReadOptions = field(default_factory=ReadOptions)
    keeps_ids: bool = False
    timed: bool = False
    mapping: Mapping[str, str] = field(default_factory=dict)
    like: Schema | None = None
    described: Sequence[Label] = ()

    def __post_init__(self) -> None:
        if self.task not in (None, "pair", *TASKS):
            raise SettingError(f"--task {self.task!r} is unknown. Choose from {', '.join(TASKS)} or pair.")
        if self.columns.label_cells not in (None, "names", "scores"):
            raise SettingError(f"--label-cells {self.columns.label_cells!r} is unknown. Choose names or scores.")
        if self.columns.exact_labels and self.columns.merge_labels:
            raise SettingError("--exact-labels and --merge-labels say the opposite. Give one of them.")


def load_examples(
    data: Any,
    reading: Reading,
    remembered: Schema | None = None,
    task: Task | None = None,
    labels: Sequence[Label] = (),
) -> Examples:
    """Read all that `data` names as one table. `remembered`, `task` and `labels` are a model's, or training's.

    A remembered schema is bound to the table by name. Without one, it is inferred from the first source.
    """
    examples = _read_examples(data, reading, remembered, task, labels)
    release_free_memory()
    return examples


def _read_examples(
    data: Any, reading: Reading, known: Schema | None, task: Task | None, labels: Sequence[Label]
) -> Examples:
    name, given = source_name(data), reading.columns
    task = task or (given.task if reading.task in (None, "pair") else cast(Task, reading.task))
    given = replace(given, task=task, time=given.time if reading.timed else None)
    schemas = filter(None, (given, known, reading.like))
    expected = (*(own for schema in schemas for own in schema.fields + schema.label), *reading.mapping.values())
    options = replace(reading.options, expected=expected, labelled=not reading.described)
    sources = open_each(find_sources(data, options))
    if (first := next(sources, None)) is None:
        raise no_records(name)
    if reading.described:
        found = label_columns(first.sample, given, reading.described)
        if not found:
            if like := reading.like or known:
                fields = Schema(like.text, features=like.features, one_document=like.one_document)
                given = replace(inherited(first.sample, given, fields, reading.mapping), task=task or like.task)
            return read_unlabelled(first, sources, given, reading.described, reading.mapping, name)
        if len(found) == 1 and not export_of(first.sample):
            given = replace(given, label=found)

    def bound(opened: OpenSource, schema: Schema) -> Schema:
        own = bind_labelled(opened.sample, replace(schema, task=task or schema.task), given, reading.mapping)
        return _with_classes(opened.sample, own, labels)

    is_inferred = known is None
    if known is None:
        schema = known = _with_classes(first.sample, _inferred(first.sample, given, reading), labels)
    else:
        # How one column is written shows in its cells, and may differ from the file that the model learnt from.
        known = replace(known, time=None, label_cells=known.label_cells if len(known.label) > 1 else None)
        schema = bound(first, known)
    known = known if known.text else schema
    provenance = replace(_provenance(first.sample, schema, reading.keeps_ids), schema=known, mapping=reading.mapping)
    later = ((opened, bound(opened, known)) for opened in sources)
    rows = gather_rows(chain([(first, schema)], later), schema, provenance, name)
    examples = _examples(rows, schema, provenance, name, labels)
    log.info(f"{name}: {_summary(examples, is_inferred)}")
    return examples


def _inferred(sample: Sample, given: Schema, reading: Reading) -> Schema:
    if reading.like:
        given = inherited(sample, given, reading.like, reading.mapping)
    schema = infer_columns(sample, given, paired=reading.task == "pair")
    if not given.text and schema.task != "tagging":
        others = text_fits(sample, (*schema.fields, *schema.label, *schema.optional), surely=True)
        if others:
            log.warning(f"{sample.name}: reading the text in {listed(schema.text)}, not {listed(others)}. See --text.")
    return schema


def _with_classes(sample: Sample, schema: Schema, labels: Sequence[Label]) -> Schema:
    if len(schema.label) > 1:
        return replace(schema, classes=())
    table = with_paths(sample.table, schema.label)
    return replace(schema, classes=find_classes(table, schema.label[0], schema.classes, labels, schema.task))


def _provenance(sample: Sample, schema: Schema, keeps_ids: bool) -> Provenance:
    used = (*schema.fields, *schema.label, *schema.optional)
    parents = {name.partition(".")[0] for name in used}
    left_out = tuple(name for name in sample.table.column_names if name not in (*used, *parents))
    id_column = find_id_column(sample.table, (*schema.fields, *schema.label)) if keeps_ids else None
    return Provenance(left_out, id_column, tuple(advice_on(sample, left_out, schema)))


def _examples(rows: Rows, schema: Schema, provenance: Provenance, name: str, labels: Sequence[Label]) -> Examples:
    for reason in filter(None, rows.reasons.values):
        provenance.set_aside(rows.lines[rows.reasons.equal(reason)], reason, name)
    usable = np.flatnonzero(rows.reasons.equal(""))
    if not len(usable):
        if schema.verdict and set(provenance.skipped) != {"without text"}:
            raise DataError(f"{name}: {schema.verdict!r} accepts no row that has a text. Export the accepted rows too.")
        raise DataError(f"{name}: no row has a text in {listed(schema.text)}. Check --text.")
    # Columns of scores are named for their labels, so those that --column maps keep the model's names.
    own_names = {column: own for own, column in provenance.mapping.items()}
    named = replace(schema, label=tuple(own_names.get(column, column) for column in schema.label))
    answers = _answers(rows, usable, named, provenance, name, labels)
    schema = replace(answers.schema, label=schema.label)
    is_blank, is_empty = answers.cells.equal(None), answers.cells.equal(())
    answered = np.flatnonzero(~is_blank & (~is_empty | (schema.task == "multi-label")))
    if not len(answered) or is_empty[answered].all():
        raise DataError(f"{name}: no row has a label in {listed(schema.label)}. Check --label.")
    provenance.set_aside(rows.lines[usable[is_blank]], "without a label", name)
    if schema.task != "multi-label":
        provenance.set_aside(rows.lines[usable[is_empty]], "to which no label applies", name)
    elif is_empty.any():
        log.warning(f"{name}: no label applies to {counted(int(is_empty.sum()), 'row')}, kept as examples of none.")
    targets = answers.cells.take(answered).rows() if answers.soft is None else answers.soft.take(answered)
    examples = _with_optional_columns(rows, usable[answered], targets, schema, name)
    unlabelled = rows.inputs.take(usable[is_blank]) if is_blank.any() else None
    return replace(examples, unlabelled=unlabelled, provenance=provenance)


def _answers(
    rows: Rows, usable: Indices, schema: Schema, provenance: Provenance, name: str, labels: Sequence[Label]
) -> Answers:
    columns = [_taken(column, usable) for column in rows.labels]
    ends = np.searchsorted(usable, np.cumsum([0, *(count for _, count in provenance.sources)])).tolist()
    files = [slice(start, stop) for start, stop in pairwise(ends)]

    def read(partial: Schema) -> Answers:
        return read_labels(columns, partial, name, labels or schema.classes, files)

    answers = with_working_choices(lambda: read(schema), schema, read)
    if answers.respelt:
        log.warning(f"{name}: {spellings.told(answers.respelt)}")
    return answers


def _with_optional_columns(rows: Rows, kept: Indices, targets: Any, schema: Schema, name: str) -> Examples:
    inputs = rows.inputs if len(kept) == len(rows.inputs) else rows.inputs.take(kept)
    weights = _taken(rows.table["weight"], kept).to_pylist() if schema.weight else None
    groups = None
    if schema.group:  # A row without a group is one of its own.
        named = _taken(rows.table["group"], kept).to_pylist()
        groups = [str(row) if group in (None, "") else f"={group}" for row, group in enumerate(named)]
    with naming(name):
        examples = as_examples(inputs, targets, schema.task, weights, groups)
    if schema.time:
        where = f"{name}: {schema.time!r}"
        times = read_times(_taken(rows.table["time"], kept), rows.lines[kept], where, schema.time_format)
        examples = replace(examples, times=times)
    if "pick" in rows.table.column_names:  # Rows that were picked for being hard would bias any score.
        is_hard = np.array([pick == "hard" for pick in _taken(rows.table["pick"], kept).to_pylist()])
        examples = replace(examples, train_only=is_hard if is_hard.any() else None)
    return replace(examples, source_rows=rows.lines[kept], columns=schema, source=name)


def _taken(column: pa.ChunkedArray, rows: Indices) -> pa.ChunkedArray:
    return decoded(column) if len(rows) == len(column) else decoded(column).take(numbers(rows))


def _summary(examples: Examples, is_inferred: bool) -> str:
    """With the options that would repeat an inferred schema."""
    schema, targets = cast(Schema, examples.columns), examples.targets
    task = targets.task + (" on pairs" if schema.paired else "")
    task += f" with {counted(len(targets.labels), 'label')}" if targets.labels else ""
    if not is_inferred:
        schema = Schema(tuple(filter(None, schema.text)), schema.label, features=tuple(filter(None, schema.features)))
    return f"{counted(len(examples), 'row')}, {task}, read as: {shlex.join(schema.options())}"
