"""A table's columns to labelled examples."""

from dataclasses import dataclass, field, replace
from typing import Any

import pyarrow as pa

from shallows.data.arrays import as_examples
from shallows.data.tables import ReadOptions, read_table, source_name
from shallows.errors import DataError
from shallows.examples import Examples
from shallows.runtime.progress import log
from shallows.tasks import Columns, Task


@dataclass(frozen=True)
class Reading:
    """What the user said about a data set. `task` is a task's name, or "pair" for two texts and any target."""

    columns: Columns = field(default_factory=Columns)
    task: str | None = None
    options: ReadOptions = field(default_factory=ReadOptions)


def load_examples(
    source: Any, reading: Reading, remembered: Columns | None = None, task: Task | None = None
) -> Examples:
    """Read a file or a frame. `remembered` and `task` come from a model, or from the training file.

    Columns that the user named win; then remembered ones that the table has; the rest are inferred.
    """
    name, (table, lines) = source_name(source), read_table(source, reading.options)
    text = find_text_columns(table, name, reading.columns.text, remembered.text if remembered else ())
    names = (*(remembered.label if remembered else ()), "label", "labels", "tags", "score")
    label = reading.columns.label or next(((n,) for n in names if n in table.column_names), ())
    if not label:
        raise DataError(f"{name}: there is no label column. Name it with --label.")
    group = reading.columns.group or ("group" if "group" in table.column_names else None)
    chosen: Any = task or (None if reading.task == "pair" else reading.task)
    chosen = (
        chosen
        or {"tags": "tagging", "score": "regression"}.get(label[0])
        or ("ranking" if group and len(text) == 2 else None)
    )
    weights = table[reading.columns.weight] if reading.columns.weight else None
    inputs = table[text[0]] if len(text) == 1 else table.select(text)
    examples = as_examples(inputs, table[label[0]], chosen, weights, table[group] if group else None)
    log.info(
        f"{name}: {len(examples):,} rows, {examples.targets.task}; text in {', '.join(text)}, label in {label[0]}."
    )
    return replace(
        examples, source_rows=lines, columns=Columns(text, label, group, reading.columns.weight), source=name
    )


def find_text_columns(
    table: pa.Table, source: str, given: tuple[str, ...], remembered: tuple[str, ...]
) -> tuple[str, ...]:
    """The column or two that a model reads, for labelled and unlabelled tables alike."""
    for names in [given] if given else [remembered, ("text",), ("text_a", "text_b"), ("tokens",)]:
        if names and set(names) <= set(table.column_names):
            return names
    raise DataError(f"{source}: no text column among {', '.join(table.column_names)}. Name it with --text.")
