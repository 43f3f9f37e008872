"""Labels given as probabilities, as a language model or a large classifier answers."""

import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from shallows.base.errors import DataError
from shallows.base.memory import require_memory
from shallows.base.phrases import counted
from shallows.base.tasks import Label, Task
from shallows.data.examples import Targets
from shallows.data.limits import MOST_LABELS

# Rounded figures may add up to a little over one.
_LEAST_TOTAL, _MOST_TOTAL = 0.5, 1.1
_USUAL_ROWS = 0.95


def probability_matrix(rows: Sequence[Any], fewest: int = 2) -> tuple[tuple[Label, ...], np.ndarray]:
    """The labels, and their probabilities in each row: an object, a plain label, which is certain, or None."""
    objects = [{} if row is None else row if isinstance(row, Mapping) else {row: 1} for row in rows]
    given = {label for row in objects for label in row}
    if not fewest <= len(given) <= MOST_LABELS:
        raise DataError(
            f"An object of {counted(len(given), 'field')} holds no labels to choose between. Give a probability "
            f"for each of 2 to {MOST_LABELS:,} labels, or name the field that holds the label, as in --label a.b."
        )
    textual = any(isinstance(label, str) for label in given)  # JSON's keys are strings, even for numbered labels.
    spelled = {label: unicodedata.normalize("NFC", str(label)) if textual else label for label in given}
    if not all(isinstance(label, Label | np.number) for label in given):
        raise DataError("Labels must be strings or numbers.")
    labels = tuple(label.item() if isinstance(label, np.generic) else label for label in sorted(set(spelled.values())))
    places = {label: place for place, label in enumerate(labels)}
    require_memory(8 * len(rows) * len(labels), f"{len(rows):,} rows of {len(labels):,} labels", "Drop rare labels.")
    matrix = np.zeros((len(rows), len(labels)), np.float32)
    with np.errstate(over="ignore"):  # A huge number becomes infinite, which `soft_targets` refuses.
        for number, row in enumerate(objects):
            for label, probability in row.items():
                matrix[number, places[spelled[label]]] = _number(probability, label, number)
    return labels, matrix


def soft_targets(labels: tuple[Label, ...], matrix: np.ndarray, task: Task | None, given: Any = True) -> Targets:
    """Labels exclude each other where the `given` rows look so. `task` overrules that, and admits vote counts.

    With exclusive labels, a row of zeros says nothing, and stays so.
    """
    if task not in (None, "single-label", "ranking", "multi-label"):
        raise DataError(f"The labels are probabilities, which cannot train {task}. Check --task and --label.")
    matrix = np.asarray(matrix, np.float32)
    most = np.finfo(np.float32).max if task in ("single-label", "ranking") else 1.0001
    for row, place in np.argwhere(~((matrix >= 0) & (matrix <= most)))[:1]:
        raise DataError(
            f"Row {row + 1} gives {labels[place]!r} a probability of {matrix[row, place]:g}. "
            "Use numbers from 0 to 1; for counts of votes, pass --task single-label."
        )
    totals = matrix.sum(axis=1)
    if task == "multi-label" or (task is None and not _are_exclusive(matrix, given)):
        return Targets("multi-label", labels, matrix >= 0.5, soft=np.minimum(matrix, 1))
    shares = matrix / np.where(totals > 0, totals, 1)[:, None]
    return Targets(task or "single-label", labels, matrix.argmax(axis=1), soft=shares)


def _are_exclusive(matrix: np.ndarray, given: Any) -> bool:
    """Whether nearly every row adds up to about one, or to less where it leaves out the unlikely labels."""
    totals = matrix.sum(axis=1)
    fits = (totals > 0) & (totals <= _MOST_TOTAL) & ((totals >= _LEAST_TOTAL) | ~matrix.all(axis=1))
    return bool(np.any(given) and np.mean(fits, where=given) >= _USUAL_ROWS)


def _number(value: Any, label: Label, row: int) -> float:
    """Zero where it is missing, as in a table's row that names only some labels."""
    if value is None or (isinstance(value, str) and not value.strip()):
        return 0.0
    try:
        number = float(value.replace(",", ".") if isinstance(value, str) else value)
    except (TypeError, ValueError, OverflowError):
        raise DataError(
            f"Row {row + 1} gives {label!r} the value {value!r:.40}, which is not a probability. "
            "Give each label a number from 0 to 1, or name the one field that holds the label with --label."
        ) from None
    return number if number == number else 0.0
