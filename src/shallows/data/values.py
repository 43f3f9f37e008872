"""Examples from values in memory: labels, weights and groups as users give them."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from shallows.base.errors import DataError
from shallows.base.memory import require_memory
from shallows.base.ragged import Indices, offsets_of
from shallows.base.tasks import Label, Task
from shallows.data.examples import Examples, Targets
from shallows.data.limits import MOST_LABELS
from shallows.data.soft_labels import probability_matrix, soft_targets
from shallows.text.conversion import as_inputs
from shallows.text.inputs import Sentences

_COLLECTIONS = (list, tuple, set, frozenset, np.ndarray)


def as_targets(values: Any, task: Task | None = None) -> Targets:
    """Without `task`, label lists and 0/1 matrices are multi-label, and plain labels are single-label.

    Mappings from label to probability, and matrices of probabilities, are soft labels.
    """
    if isinstance(values, Targets):
        return values
    if hasattr(values, "toarray"):
        values = values.toarray()
    if len(getattr(values, "shape", ())) == 2 and task != "tagging":
        matrix = np.asarray(values)
        if matrix.shape[1] > 1:
            return _from_matrix(matrix, getattr(values, "columns", None), task)
        values = matrix[:, 0]
    rows = _as_list(values)
    if any(issubclass(kind, Mapping) for kind in set(map(type, rows))):
        return _from_probabilities(*probability_matrix(rows), task)
    if task == "regression":
        return Targets(task, (), _numbers(rows))
    if task == "tagging" or task == "multi-label" or (task is None and rows and isinstance(rows[0], _COLLECTIONS)):
        return _from_lists([row if isinstance(row, _COLLECTIONS) else [row] for row in rows], task or "multi-label")
    return Targets(task or "single-label", *_number_labels(rows))


def as_groups(values: Any) -> Indices:
    return _number_labels(_as_list(values), "Group")[1]


def as_weights(values: Any) -> np.ndarray:
    weights = _numbers(_as_list(values), "Weight").astype(np.float32)
    if (weights < 0).any() or not weights.any():
        raise DataError("Weights must not be negative, and at least one must be above zero.")
    return weights


def _as_list(values: Any) -> list[Any]:
    if isinstance(values, str | bytes) or not isinstance(values, Iterable):
        raise DataError(f"Expected one value for each row, but got {values!r:.40}. Pass a list.")
    convert = getattr(values, "to_pylist", None) or getattr(values, "tolist", None)
    return convert() if convert else values if isinstance(values, list) else list(values)


def _numbers(rows: list[Any], subject: str = "Target") -> np.ndarray:
    try:
        numbers = np.array(rows, np.float64)
    except (TypeError, ValueError) as error:
        raise DataError(f"{subject}s must be numbers: {error}.") from error
    if numbers.ndim != 1:
        raise DataError(f"{subject}s must be one number for each row.")
    if not np.isfinite(numbers).all():
        row = int(np.isfinite(numbers).argmin())
        raise DataError(f"{subject} {row + 1} is {rows[row]!r}. Give every row a finite number.")
    return numbers


def _number_labels(rows: list[Any], subject: str = "Label") -> tuple[tuple[Label, ...], Indices]:
    try:
        distinct = [label.item() if isinstance(label, np.generic) else label for label in set(rows)]
        if unusable := [label for label in distinct if not isinstance(label, Label) or label != label]:
            row = next(
                number for number, label in enumerate(rows, 1) if repr(label) == repr(unusable[0]) or label != label
            )
            raise DataError(f"{subject} {row} is {unusable[0]!r}. Give every row a string or a number.")
        labels = tuple(sorted(distinct))
    except TypeError as error:
        raise DataError(f"{subject}s must be all strings or all numbers: {error}.") from error
    if subject == "Label" and len(labels) > MOST_LABELS:
        raise DataError(
            f"There are {len(labels):,} different labels, past the limit of {MOST_LABELS:,}. "
            "Check that they are not ids, or drop the rare ones."
        )
    places = {label: place for place, label in enumerate(labels)}
    return labels, np.fromiter(map(places.__getitem__, rows), np.int64, len(rows))


def _from_matrix(matrix: np.ndarray, names: Any, task: Task | None) -> Targets:
    places = tuple(range(matrix.shape[1]))
    if np.isin(matrix, (0, 1)).all():
        return Targets("multi-label", places, matrix.astype(np.bool_))
    if matrix.dtype.kind != "f" or task == "regression":
        raise DataError("A matrix of targets must hold only 0 and 1, or probabilities, with one column for each label.")
    labels, columns = (places, places) if names is None else _number_labels(list(names))
    return _from_probabilities(labels, matrix[:, np.argsort(columns)], task)


def _from_probabilities(labels: tuple[Label, ...], matrix: np.ndarray, task: Task | None) -> Targets:
    targets = soft_targets(labels, matrix, task)
    if targets.exclusive and not (answered := matrix.any(axis=1)).all():
        raise DataError(f"Row {answered.argmin() + 1} gives no label any probability. Correct it, or leave it out.")
    return targets


def _from_lists(rows: list[Any], task: Task) -> Targets:
    labels, places = _number_labels([label for row in rows for label in row])
    offsets = offsets_of([len(row) for row in rows])
    if task == "tagging":
        return Targets(task, labels, places, offsets)
    require_memory(len(rows) * len(labels), f"{len(rows):,} rows of {len(labels):,} labels", "Drop rare labels.")
    matrix = np.zeros((len(rows), len(labels)), np.bool_)
    matrix[np.repeat(np.arange(len(rows)), np.diff(offsets)), places] = True
    return Targets(task, labels, matrix)


def as_examples(
    texts: Any, answers: Any, task: Task | None = None, weights: Any = None, groups: Any = None
) -> Examples:
    examples = Examples(
        as_inputs(texts, "tokens" if task == "tagging" else None),
        as_targets(answers, task),
        None if weights is None else as_weights(weights),
        None if groups is None else as_groups(groups),
    )
    targets = examples.targets
    answered = targets.values if targets.offsets is None else targets.offsets[1:]
    for name, column in (("targets", answered), ("weights", examples.weights), ("groups", examples.groups)):
        if column is not None and len(column) != len(examples):
            raise DataError(f"There are {len(examples):,} inputs but {len(column):,} {name}. Give one for each.")
    if isinstance(examples.inputs, Sentences) and targets.offsets is not None:
        tokens, tags = np.diff(examples.inputs.bounds), np.diff(targets.offsets)
        for row in np.flatnonzero(tokens != tags)[:1]:
            raise DataError(f"Sentence {row + 1} has {tokens[row]} tokens but {tags[row]} tags. Give one for each.")
    return examples
