"""A table's columns to labelled examples."""

from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any, cast

import numpy as np
import pyarrow as pa

from shallows.base.errors import DataError, SettingError
from shallows.base.memory import release_free_memory
from shallows.base.phrases import counted, listed
from shallows.base.progress import log
from shallows.base.tasks import TASKS, Columns, Task
from shallows.data import names
from shallows.data.cells import is_list
from shallows.data.examples import Examples
from shallows.data.labels import Answers, read_answers, read_indicators, warn_of_lookalikes
from shallows.data.positive import warn_of_guess
from shallows.data.roles import called, find_column, find_label_columns, find_text_columns
from shallows.data.rows import collect_rows, complete_examples, group_names, naming
from shallows.data.tables import ReadOptions, gather, read_batches, source_name
from shallows.data.texts import sentences_in
from shallows.text.inputs import Sentences

__all__ = ["Reading", "find_text_columns", "load_examples"]

_OPENING_BYTES = 64 << 20  # Columns are chosen on this much of a file, so that its text need not fit in memory.
_FEWEST_ROWS_OF_IDS = 20
_FEWEST_INFERRED_GROUPS = 10


@dataclass(frozen=True)
class Reading:
    """What the user said about a data set. `task` is a task's name, or "pair" for two texts and any target."""

    columns: Columns = field(default_factory=Columns)
    task: str | None = None
    options: ReadOptions = field(default_factory=ReadOptions)

    def __post_init__(self) -> None:
        if self.task not in (None, "pair", *TASKS):
            raise SettingError(f"--task {self.task!r} is unknown. Choose from {', '.join(TASKS)} or pair.")


def load_examples(
    source: Any, reading: Reading, remembered: Columns | None = None, task: Task | None = None
) -> Examples:
    """Read a file or a frame. `remembered` and `task` come from a model, or from the training file.

    Columns that the user named win; then remembered ones that the table has; the rest are inferred.
    """
    examples = _read_examples(source, reading, remembered, task)
    release_free_memory()
    return examples


def _read_examples(source: Any, reading: Reading, remembered: Columns | None, task: Task | None) -> Examples:
    name, given, known = source_name(source), reading.columns, remembered or Columns()
    expected = (*given.text, *given.label, *known.text, *known.label)
    batches = read_batches(source, replace(reading.options, expected=expected, labelled=True))
    opening = gather(batches, source, _OPENING_BYTES)
    task = task or (None if reading.task == "pair" else cast(Task | None, reading.task))
    columns = _find_columns(opening.table, name, reading, known, task)
    if task is None and _holds_tags(opening.table.slice(0, 200), name, columns):
        task = "tagging"
    rows = collect_rows(chain([opening], batches), source, columns, task == "tagging")
    answers = _read_answers(rows.table, name, columns, task)
    if task is None and answers.task == "single-label":
        labels = len(set(answers.rows) - {None})
        _refuse_identifiers(name, columns, labels, len(answers.rows) - answers.rows.count(None))
        if reading.task is None and columns.group and len(columns.text) == labels == 2:
            answers = answers._replace(task="ranking")
    columns = replace(columns, label_separator=answers.separator)
    # A handful of values is a department or a category, which splits must not keep apart.
    optional = answers.task != "ranking" and not (given.group or known.group)
    if optional and columns.group and len(set(group_names(rows.table[columns.group]))) < _FEWEST_INFERRED_GROUPS:
        columns = replace(columns, group=None)
    examples = complete_examples(rows, name, columns, answers)
    log.info(f"{name}: {_summary(examples, columns)}.")
    warn_of_lookalikes(examples.targets.labels, name)
    warn_of_guess(examples.targets, name)
    return examples


def _find_columns(table: pa.Table, name: str, reading: Reading, known: Columns, task: Task | None) -> Columns:
    given = reading.columns
    weight = find_column(table, name, "--weight", given.weight, known.weight)
    group = find_column(table, name, "--group", given.group, known.group)
    taken = tuple(filter(None, (weight, group)))
    label = find_label_columns(table, name, given.label, known.label, taken) if given.label else ()
    count = 2 if reading.task == "pair" or task == "ranking" else 1 if task == "tagging" else None
    text = find_text_columns(table, name, given.text, known.text, count=count, taken=taken + label)
    if count not in (None, len(text)):
        raise DataError(f"{name}: {task or 'pair'} reads {counted(count or 1, 'text column')}. Check --text.")
    label = label or find_label_columns(table, name, (), known.label, taken + text)
    if both := set(text) & set(label):
        raise DataError(f"{name}: {listed(both)} cannot be both text and label. Check --text and --label.")
    inferred = called(table, names.GROUP if len(text) == 2 else names.GROUP[:1], taken + text + label)
    group = group or next(iter(inferred), None)
    if task == "ranking" and not group:
        raise DataError(f"{name}: ranking needs a column that says which rows compete. Name it with --group.")
    return Columns(text, label, group, weight, known.label_separator)


def _holds_tags(table: pa.Table, name: str, columns: Columns) -> bool:
    """Whether most rows have as many labels as tokens, in columns that suggest tagging."""
    (text, *second), (label, *others) = columns.text, columns.label
    tokenised = is_list(table[text].type) or names.folded(text) in names.TOKENS
    if second or others or not (tokenised or names.folded(label) in (*names.TAGS, *names.LABEL[1:])):
        return False
    tags = _read_answers(table, name, columns, "tagging").rows
    with naming(name):
        lengths = np.diff(cast(Sentences, sentences_in(table[text])).bounds)
    matched = [len(row) == length for row, length in zip(tags, lengths, strict=True) if row and length > 1]
    return bool(2 * sum(matched) > len(matched))


def _read_answers(table: pa.Table, name: str, columns: Columns, task: Task | None) -> Answers:
    try:
        if len(columns.label) > 1:
            return read_indicators(table, columns.label, name, task)
        return read_answers(table[columns.label[0]], columns.label[0], name, task, columns.label_separator)
    except (pa.ArrowException, TypeError) as error:
        raise DataError(f"{name}: {listed(columns.label)} holds no labels ({error}). See --label.") from error


def _refuse_identifiers(name: str, columns: Columns, labels: int, rows: int) -> None:
    if rows >= _FEWEST_ROWS_OF_IDS and labels > 0.8 * rows:
        raise DataError(
            f"{name}: {columns.label[0]!r} has {labels:,} different values in {rows:,} rows, so it looks like an id, "
            "not a label. Choose another with --label, or pass --task regression or --task single-label."
        )


def _summary(examples: Examples, columns: Columns) -> str:
    targets = examples.targets
    task = targets.task + (" on pairs" if len(columns.text) == 2 else "")
    task += f" with {counted(len(targets.labels), 'label')}" if targets.labels else ""
    roles = {"text": columns.text, "label": columns.label, "group": [columns.group], "weight": [columns.weight]}
    found = ", ".join(f"{role} in {listed(where, 4)}" for role, where in roles.items() if any(where))
    split = f"; labels split at {columns.label_separator!r}" if columns.label_separator else ""
    return f"{counted(len(examples), 'row')}, {task}; {found}{split}"
