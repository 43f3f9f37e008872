"""Answers as the cells of a file: writing them, and reading them back."""

from contextlib import suppress
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np
import orjson

from shallows.base.ragged import offsets_of
from shallows.base.spelling import spelt_as
from shallows.base.tasks import Label
from shallows.data.examples import Targets

LABEL_SEPARATOR = "|"
SHOWN_DIGITS = 6


def spelled(targets: Targets, digits: int = 15) -> list[str]:
    """One string for each row: a label, a number, labels between bars, or tags between spaces."""
    if targets.task == "regression":
        return [f"{value:.{digits}g}" for value in targets.values.tolist()]
    names = np.array([str(label) for label in targets.labels], object)
    if targets.task == "multi-label":
        places = np.nonzero(targets.values)[1]
        offsets = offsets_of(targets.values.sum(axis=1))
        return _joined(names[places].tolist(), offsets, LABEL_SEPARATOR)
    answers: list[str] = names[targets.values].tolist()
    return answers if targets.offsets is None else _joined(answers, targets.offsets, " ")


def _joined(names: list[str], offsets: np.ndarray, separator: str) -> list[str]:
    return [separator.join(names[start:stop]) for start, stop in pairwise(offsets.tolist())]


def items_in(cell: Any, separator: str | None) -> list[Any]:
    """A list as a file holds it: as such, as JSON in a cell, or between separators."""
    if isinstance(cell, str) and cell.startswith("["):
        with suppress(orjson.JSONDecodeError):
            cell = orjson.loads(cell)
    if isinstance(cell, str) and separator:
        return [item for item in cell.split(separator) if item.strip()]
    if cell is None:
        return []
    return cell if isinstance(cell, list) else [cell]


def number(value: Any) -> float | None:
    with suppress(TypeError, ValueError):
        return float(value)
    return None


class LabelReader:
    """A cell to the spelling of the label that it means. Files change types: 1 can come back as "1" or 1.0."""

    def __init__(self, labels: tuple[Label, ...]) -> None:
        self.labels = labels
        self._meant = cache(spelt_as(labels))
        self._names = set(map(str, labels))
        self._by_number = {number(label): label for label in labels if number(label) is not None}

    def __call__(self, cell: Any) -> str:
        name = str(self._meant("" if cell is None else str(cell)))
        return name if name in self._names else str(self._by_number.get(number(cell), name))
