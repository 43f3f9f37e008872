"""A score for each label: in a column of its own, or in an object or a list in one cell."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from shallows.base.errors import DataError
from shallows.base.schema import LabelCells
from shallows.base.tasks import Label, Task
from shallows.data.labels.cells import NUMBER, TRUTH, Cells
from shallows.data.soft_labels import probability_matrix

TICKS = TRUTH | {"x": 1.0, "✓": 1.0, "y": 1.0, "n": 0.0}  # As people fill in a sheet.


class Scores(NamedTuple):
    """Each label's score in each row, and whether the row gave any."""

    labels: tuple[Label, ...]
    matrix: np.ndarray
    given: np.ndarray

    @property
    def are_ticks(self) -> bool:
        return bool(np.isin(self.matrix, (0, 1)).all())

    def ticked(self) -> Cells:
        patterns, codes = np.unique(np.packbits(self.matrix > 0, axis=1), axis=0, return_inverse=True)
        ticks = np.unpackbits(patterns, axis=1, count=len(self.labels))
        values = [tuple(self.labels[place] for place in np.flatnonzero(row)) for row in ticks]
        return Cells([*values, None], np.where(self.given, codes.ravel(), len(values)))


def kind_of_cells(columns: Sequence[Cells], task: Task | None) -> LabelCells | None:
    """None for one column of names, which needs no saying."""
    if len(columns) > 1:
        return "scores" if any(map(_is_mostly_scores, columns)) else "names"
    rows = [value for value in columns[0].values if value not in (None, "")]
    lengths = {len(row) if isinstance(row, tuple) else 0 for row in rows}
    # Lists of one length that hold only 0 and 1 have a place for each label, and are not the labels 0 and 1.
    ticks = len(lengths) == 1 and min(lengths) > 1 and all(str(item).lower() in TRUTH for row in rows for item in row)
    return "scores" if columns[0].holds(dict) or (ticks and task != "tagging") else None


def scores_in(columns: Sequence[Cells], names: Sequence[str]) -> Scores:
    if len(columns) == 1:
        objects, codes = list(map(_as_object, columns[0].values)), columns[0].codes
        # A single label is enough if its score varies, as in spaCy's form for yes or no.
        varies = any(own != objects[0] for own in objects)
        labels, matrix = probability_matrix(objects, fewest=1 if varies else 2)
        return Scores(labels, matrix[codes], np.array([own is not None for own in objects])[codes])
    scored = {}
    for name, cells in sorted(zip(names, columns, strict=True), key=lambda column: column[0]):
        if odd := [value for value in cells.values if value not in (None, "") and _score(value) is None]:
            raise DataError(
                f"{name!r} holds {odd[0]!r:.40}, but each column must hold 0 or 1, or a probability. "
                "Correct it, or pass --label-cells names."
            )
        scored[name] = np.array(list(map(_score, cells.values)), np.float32)[cells.codes]
    matrix = np.stack(list(scored.values()), axis=1)
    blank_means_no = (np.nan_to_num(matrix, nan=1) == 1).all()  # As in a sheet that has only ticks.
    return Scores(tuple(scored), np.nan_to_num(matrix), ~np.isnan(matrix).all(axis=1) | blank_means_no)


def _is_mostly_scores(cells: Cells) -> bool:
    if cells.holds(dict):
        return True  # Reading them as scores gives the clearer error.
    counts = cells.counts()
    return 2 * sum(count for value, count in counts.items() if _score(value) is not None) > counts.total()


def _as_object(value: Any) -> Any:
    if not isinstance(value, tuple):
        return None if value in ("", "{}") else value
    are_scores = all(str(item).lower() in TRUTH or NUMBER.fullmatch(str(item)) for item in value)
    return dict(enumerate(map(_score, value))) if are_scores else dict.fromkeys(value, 1)


def _score(value: Any) -> float | None:
    text = str(value).strip().lower()
    return float(text.replace(",", ".")) if NUMBER.fullmatch(text) else TICKS.get(text)
