"""Where labels are described, a table may have none: whether it does, and how it is read if not."""

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from shallows.base.errors import AmbiguityError, Choice, DataError, SettingError
from shallows.base.phrases import counted, listed
from shallows.base.progress import log
from shallows.base.schema import Names, Schema
from shallows.base.spelling import canonical, folded
from shallows.base.tasks import Label, Task
from shallows.data import names
from shallows.data.binding import bind_table
from shallows.data.examples import Examples, Targets
from shallows.data.exports import export_of
from shallows.data.gathering import OpenSource, gather_rows
from shallows.data.inference import named_columns, with_text
from shallows.data.provenance import Provenance
from shallows.data.roles import free_columns
from shallows.data.samples import Content, Sample

_BETWEEN_LABELS = re.compile("[,;|]")


def label_columns(sample: Sample, given: Schema, described: Sequence[Label]) -> Names:
    """An inbox has many columns whose values recur. So one counts only if it is named, or has the described labels."""
    if not given.label and (export := export_of(sample)) and export.labels:
        return export.labels
    free = free_columns(sample, given.fields + given.optional)
    usual = tuple(name for name in free if folded(name) in names.LABEL)
    if named := sample.columns_named("--label", given.label) or usual:
        return named if any(name not in sample.contents or sample.contents[name].cells for name in named) else ()
    words = {canonical(label) for label in described if any(map(str.isalpha, str(label)))}

    def is_described(content: Content) -> bool:
        firsts = [str(cell[0] if isinstance(cell, list) and cell else cell) for cell in content.cells]
        found = [canonical(cell) in words or canonical(_BETWEEN_LABELS.split(cell)[0]) in words for cell in firsts]
        return 2 * sum(found) > len(found)

    one_for_each = tuple(name for name in free if canonical(name) in words)
    return one_for_each if len(one_for_each) > 1 else tuple(name for name in free if is_described(free[name]))


def read_unlabelled(
    first: OpenSource,
    others: Iterator[OpenSource],
    given: Schema,
    described: Sequence[Label],
    mapping: Mapping[str, str],
    name: str,
) -> Examples:
    """Examples with the described labels and no row. Every text is among their `unlabelled`."""
    if given.task is None and _may_be_scale(described):
        choices = [Choice({"task": "regression"}, "points on a scale"), Choice({"task": "single-label"}, "classes")]
        raise AmbiguityError(f"The described labels are {listed(described, 6)}, which could be scores.", choices)
    schema = _columns(first.sample, given)
    provenance = Provenance(schema=schema, mapping=mapping)

    def bound(opened: OpenSource) -> tuple[OpenSource, Schema]:
        if label_columns(opened.sample, replace(given, label=()), described):
            raise DataError(
                f"{opened.sample.name} has labels, but {first.sample.name} has none. "
                "Give the labelled files as the data, and the others with --unlabelled."
            )
        return opened, bind_table(opened.sample, schema, mapping)

    inputs = gather_rows(chain([(first, schema)], map(bound, others)), schema, provenance, name).inputs
    log.info(f"{name}: {counted(len(inputs), 'row')} and no labels, read as: {shlex.join(schema.options())}")
    targets = _no_targets(schema.task or "single-label", tuple(sorted(described, key=str)))
    schema = replace(schema, label=given.label)
    return Examples(inputs.slice(0, 0), targets, columns=schema, source=name, unlabelled=inputs, provenance=provenance)


def _may_be_scale(described: Sequence[Label]) -> bool:
    """Numbers that skip some between them, as 0, 3 and 5 do. Classes are numbered one after another."""
    try:
        points = np.sort([float(label) for label in described])
    except ValueError:
        return False
    return bool((np.diff(points) != 1).any())


def _columns(sample: Sample, given: Schema) -> Schema:
    if given.task in ("tagging", "ranking"):
        raise SettingError(f"{sample.name}: it has no labels, and {given.task} cannot be learnt from descriptions.")
    if given.optional:
        raise SettingError(
            f"{sample.name}: it has no labels, so --group, --time, --weight and --verdict do not apply. Leave them out."
        )
    schema = with_text(sample, named_columns(sample, given), export_of(sample))
    return replace(schema, label=(), task=schema.task or "single-label")


def _no_targets(task: Task, labels: tuple[Label, ...]) -> Targets:
    if task == "regression":
        return Targets(task, (), np.zeros(0))
    if task == "multi-label":
        return Targets(task, labels, np.zeros((0, len(labels)), np.bool_))
    return Targets(task, labels, np.zeros(0, np.int64))
