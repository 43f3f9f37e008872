"""A table's columns to labelled examples."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any, cast

import numpy as np
import pyarrow as pa

from shallows.base.errors import DataError, SettingError
from shallows.base.memory import release_free_memory
from shallows.base.phrases import counted, listed
from shallows.base.progress import log
from shallows.base.schema import Schema
from shallows.base.tasks import TASKS, Label, Task
from shallows.data import names
from shallows.data.cells import is_list
from shallows.data.class_names import find_classes
from shallows.data.examples import Examples
from shallows.data.fields import find_fields
from shallows.data.labels import Answers, read_answers, read_indicators
from shallows.data.openings import Opening, intake_of, names_in, open_each, renamed
from shallows.data.prose import is_heading_and_body
from shallows.data.records import ReadOptions
from shallows.data.roles import called, find_column, find_label_columns
from shallows.data.rows import collect_rows, complete_examples, group_names, naming
from shallows.data.shapes import unwrapped
from shallows.data.sources import find_sources, source_name
from shallows.data.spellings import respelt_answers
from shallows.data.tables import no_records, numbered_on
from shallows.data.texts import sentences_in
from shallows.text.inputs import Sentences

_FEWEST_ROWS_OF_IDS = 20
_FEWEST_INFERRED_GROUPS = 10


@dataclass(frozen=True)
class Reading:
    """What the user said about a data set. `task` is a task's name, or "pair" for two texts and any target.

    `keeps_ids` holds on to the records' own ids, for a report. `timed` reads the rows' times, which only
    rows that may be split need.
    """

    columns: Schema = field(default_factory=Schema)
    task: str | None = None
    options: ReadOptions = field(default_factory=ReadOptions)
    keeps_ids: bool = False
    timed: bool = False

    def __post_init__(self) -> None:
        if self.task not in (None, "pair", *TASKS):
            raise SettingError(f"--task {self.task!r} is unknown. Choose from {', '.join(TASKS)} or pair.")


def load_examples(
    data: Any,
    reading: Reading,
    remembered: Schema | None = None,
    task: Task | None = None,
    labels: Sequence[Label] = (),
) -> Examples:
    """Read all that `data` names as one table. `remembered`, `task` and `labels` are a model's, or training's.

    Columns that the user named win; then remembered ones that the table has; the rest are inferred.
    """
    examples = _read_examples(data, reading, remembered or Schema(), task, labels)
    release_free_memory()
    return examples


def _read_examples(data: Any, reading: Reading, known: Schema, task: Task | None, labels: Sequence[Label]) -> Examples:
    name, given = source_name(data), reading.columns
    expected = (*given.fields, *given.label, *known.fields, *known.label)
    sources = find_sources(data, replace(reading.options, expected=expected, labelled=True))
    task = task or (None if reading.task == "pair" else cast(Task | None, reading.task))
    openings = open_each(sources, (*names_in(given), *names_in(known)))
    first = next(openings, None)
    if first is None:
        raise no_records(name)
    columns = _find_columns(first, reading, known, task, labels)
    if task is None and _holds_tags(first.records.table.slice(0, 200), name, columns):
        task = "tagging"
    intake = intake_of(first, columns, reading.keeps_ids)
    later = ((opening, _find_columns(opening, reading, columns, task, labels)) for opening in openings)
    parts = (renamed(opening, own, columns, intake.id_column) for opening, own in chain([(first, columns)], later))
    batches = intake.screened(numbered_on(parts), name)
    rows = collect_rows(batches, name, columns, task == "tagging")
    answers = _read_answers(rows.table, name, columns, task)
    if task is None and columns.label == first.layout.labels:
        answers = _single_if_all_are(answers)
    if not columns.exact_labels and answers.task != "regression" and len(columns.label) == 1:
        answers = respelt_answers(answers, labels or columns.classes, name)
    if task is None and answers.task == "single-label":
        distinct = len(set(answers.rows) - {None})
        _refuse_identifiers(name, columns, distinct, len(answers.rows) - answers.rows.count(None))
        compared = columns.paired and not is_heading_and_body(columns.text)
        if reading.task is None and columns.group and compared and distinct == 2:
            answers = answers._replace(task="ranking")
    columns = replace(columns, label_separator=answers.separator)
    # A handful of values is a department or a category, which splits must not keep apart.
    optional = answers.task != "ranking" and not (given.group or known.group)
    if optional and columns.group and len(set(group_names(rows.table[columns.group]))) < _FEWEST_INFERRED_GROUPS:
        columns = replace(columns, group=None)
    examples = complete_examples(rows, name, columns, answers)
    textless = int(rows.textless.sum())
    intake.skipped += Counter({"without text": textless, "without a label": len(rows.lines) - len(examples) - textless})
    log.info(f"{name}: {_summary(examples, columns)}.")
    return replace(examples, intake=intake)


def _find_columns(
    opening: Opening, reading: Reading, known: Schema, task: Task | None, labels: Sequence[Label]
) -> Schema:
    table, name, given = opening.records.table, opening.source.name, reading.columns
    weight = find_column(table, name, "--weight", given.weight, known.weight)
    group = find_column(table, name, "--group", given.group, known.group)
    time = find_column(table, name, "--time", given.time, known.time) if reading.timed else None
    taken = tuple(filter(None, (weight, group, time)))
    label = find_label_columns(table, name, given.label, known.label, taken) if given.label else ()
    count = 2 if reading.task == "pair" or task == "ranking" else 1 if task == "tagging" else None
    suggested = opening.layout.labels
    read = find_fields(table, name, given, known, count=count, taken=taken + (label or suggested))
    text, taken = read.text, taken + read.features
    if read.features and task == "tagging":
        raise DataError(f"{name}: a tagger reads tokens alone. Leave out --feature.")
    if count not in (None, len(text)):
        raise DataError(f"{name}: {task or 'pair'} reads {counted(count or 1, 'text column')}. Check --text.")
    label = label or find_label_columns(
        table, name, (), known.label, taken + text, opening.source.in_class_folder, suggested
    )
    if both := set(text) & set(label):
        raise DataError(f"{name}: {listed(both)} cannot be both text and label. Check --text and --label.")
    if both := set(read.features) & set(label):
        raise DataError(f"{name}: {listed(both)} cannot be both a feature and the label. Check --feature.")
    inferred = called(table, names.GROUP if read.paired else names.GROUP[:1], taken + text + label)
    group = group or next(iter(inferred), None)
    if task == "ranking" and not group:
        raise DataError(f"{name}: ranking needs a column that says which rows compete. Name it with --group.")
    classes = find_classes(table, label[0], known.classes, labels, task) if len(label) == 1 else ()
    exact = given.exact_labels or known.exact_labels
    answers = replace(read, label=label, label_separator=known.label_separator, classes=classes, exact_labels=exact)
    return replace(answers, group=group, weight=weight, time=time)


def _holds_tags(table: pa.Table, name: str, columns: Schema) -> bool:
    """Whether most rows have as many labels as tokens, in columns that suggest tagging."""
    if len(columns.fields + columns.label) > 2:
        return False
    (text,), (label,) = columns.text, columns.label
    tokenised = is_list(table[text].type) or names.folded(text) in names.TOKENS
    if not (tokenised or names.folded(label) in (*names.TAGS, *names.LABEL[1:])):
        return False
    tags = _read_answers(table, name, columns, "tagging").rows
    with naming(name):
        lengths = np.diff(cast(Sentences, sentences_in(table[text])).bounds)
    matched = [len(row) == length for row, length in zip(tags, lengths, strict=True) if row and length > 1]
    return bool(2 * sum(matched) > len(matched))


def _read_answers(table: pa.Table, name: str, columns: Schema, task: Task | None) -> Answers:
    try:
        if len(columns.label) > 1:
            return read_indicators(table, columns.label, name, task)
        return read_answers(unwrapped(table[columns.label[0]]), columns.label[0], name, task, columns.label_separator)
    except (pa.ArrowException, TypeError) as error:
        raise DataError(
            f"{name}: {listed(columns.label)} holds no labels that can be read. "
            "Name the field that does with --label; a.b is the field b inside a."
        ) from error


def _single_if_all_are(answers: Answers) -> Answers:
    """A tool that allows several choices writes a list, even where the annotator could pick only one."""
    if answers.task != "multi-label" or answers.soft or any(row is not None and len(row) != 1 for row in answers.rows):
        return answers
    return Answers([row and row[0] for row in answers.rows], "single-label")


def _refuse_identifiers(name: str, columns: Schema, labels: int, rows: int) -> None:
    if rows >= _FEWEST_ROWS_OF_IDS and labels > 0.8 * rows:
        raise DataError(
            f"{name}: {columns.label[0]!r} has {labels:,} different values in {rows:,} rows, so it looks like an id, "
            "not a label. Choose another with --label, or pass --task regression or --task single-label."
        )


def _summary(examples: Examples, columns: Schema) -> str:
    targets = examples.targets
    task = targets.task + (" on pairs" if columns.paired else "")
    task += f" with {counted(len(targets.labels), 'label')}" if targets.labels else ""
    roles = {"text": columns.text, "features": columns.features, "label": columns.label}
    optional = {"group": columns.group, "weight": columns.weight, "time": columns.time}
    roles |= {role: (name,) for role, name in optional.items() if name}
    found = ", ".join(f"{role} in {listed(where, 4)}" for role, where in roles.items() if any(where))
    split = f"; labels split at {columns.label_separator!r}" if columns.label_separator else ""
    return f"{counted(len(examples), 'row')}, {task}; {found}{split}"
