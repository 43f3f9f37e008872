"""Applying a reviewed `suspects.csv` to labelled rows. Rows are matched by their text, so files may move and grow."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from shallows.base.errors import DataError
from shallows.base.phrases import counted, listed
from shallows.base.progress import log
from shallows.base.spelling import spelt_as
from shallows.data.examples import Examples, Targets
from shallows.data.records import ReadOptions, Source
from shallows.data.sources import find_sources, source_name
from shallows.data.tables import read_source
from shallows.selection.cells import LABEL_SEPARATOR, number, spelled
from shallows.selection.copies import text_hashes
from shallows.text.conversion import as_texts

GIVEN, CORRECTED = "given_label", "corrected_label"
_TEXTS = ("text", "text_a", "text_b")
_NO_LABELS = "[]"  # An empty cell is a row that nobody changed.


class Correction(NamedTuple):
    place: str
    text: str
    given: str
    label: str


Corrections = dict[Source, list[Correction]]


def read_corrections(data: Any) -> Corrections:
    if data is None:
        return {}
    sources = find_sources(data, ReadOptions(expected=(CORRECTED,)))
    corrections = {source: list(_corrections_in(source)) for source in sources}
    if not any(corrections.values()):
        raise DataError(f"{source_name(data)}: no row has a {CORRECTED}. Fill it in where the given label is wrong.")
    return corrections


def corrected(corrections: Corrections, train: Examples, dev: Examples | None) -> tuple[Examples, Examples | None]:
    """The rows, with their corrected labels. A later file overrules an earlier."""
    if not corrections:
        return train, dev
    tables = [train] if dev is None else [train, dev.aligned(train.targets.labels)]
    train, *others = _apply(list(chain.from_iterable(corrections.values())), tables)
    return train, next(iter(others), None)


def _corrections_in(source: Source) -> Iterator[Correction]:
    for table, lines in read_source(source):
        texts = [name for name in _TEXTS if name in table.column_names]
        if not texts or CORRECTED not in table.column_names:
            raise DataError(f"{source.name}: --corrections takes a suspects.csv, with its text and its {CORRECTED}.")
        for record, line in zip(table.to_pylist(), lines.tolist(), strict=True):
            if label := _cell(record[CORRECTED]):
                text = " ".join(_cell(record[name]) for name in texts)
                yield Correction(f"{source.name}, line {line}", text, _cell(record.get(GIVEN)), label)


def _cell(value: Any) -> str:
    return "" if value is None else str(value).strip()


def _apply(corrections: Sequence[Correction], tables: Sequence[Examples]) -> list[Examples]:
    """Each correction must find its row in one of the tables, or the user hears of it."""
    wanted = text_hashes(as_texts([own.text for own in corrections]))
    used = set[Correction]()
    results = []
    for examples in tables:
        hashes, changes = text_hashes(examples.inputs), dict[int, Correction]()
        candidates = np.flatnonzero(np.isin(hashes, wanted))
        for correction, key in zip(corrections, wanted, strict=True):
            rows = _meant(correction, candidates[hashes[candidates] == key], examples.targets)
            changes |= dict.fromkeys(rows, correction)
            if rows:
                used.add(correction)
        results.append(replace(examples, targets=_changed(examples.targets, changes)))
    if lost := [own.place for own in corrections if own not in used]:
        if not used:
            raise DataError(f"{lost[0]}: no labelled row has this text, or any other there. Check --corrections.")
        log.warning(f"No labelled row has the text of {counted(len(lost), 'correction')}, such as that at {lost[0]}.")
    log.info(f"Applied {counted(len(used), 'correction')}.")
    return results


def _meant(correction: Correction, copies: np.ndarray, targets: Targets) -> list[int]:
    """Where copies of the text disagree, only those with the label that was doubted."""
    labels = spelled(targets.take(copies))
    if len(set(labels)) <= 1:
        return copies.tolist()  # type: ignore[no-any-return]
    doubted = spelt_as(labels)(correction.given)
    return [row for row, label in zip(copies.tolist(), labels, strict=True) if label == doubted]


def _changed(targets: Targets, changes: dict[int, Correction]) -> Targets:
    values = targets.values.copy()
    soft = None if targets.soft is None else targets.soft.copy()
    for row, correction in changes.items():
        if targets.task == "regression":
            values[row] = _number_in(correction)
        elif targets.offsets is not None:
            start, stop = targets.offsets[row : row + 2]
            if len(tags := correction.label.split()) != stop - start:
                raise DataError(f"{correction.place}: {len(tags)} tags for {stop - start} tokens. Give each token one.")
            values[start:stop] = [_place(tag, targets, correction) for tag in tags]
        else:
            names = [correction.label] if targets.exclusive else _several(correction.label)
            places = [_place(name.strip(), targets, correction) for name in names]
            is_given = np.isin(np.arange(len(targets.labels)), places)
            values[row] = is_given.argmax() if targets.exclusive else is_given
            if soft is not None:
                soft[row] = is_given
    return replace(targets, values=values, soft=soft)


def _several(cell: str) -> list[str]:
    return [] if cell == _NO_LABELS else cell.split(LABEL_SEPARATOR)


def _number_in(correction: Correction) -> float:
    value = number(correction.label)
    if value is None or not np.isfinite(value):
        raise DataError(f"{correction.place}: {correction.label!r} is not a number. Correct it, or empty the cell.")
    return value


def _place(name: str, targets: Targets, correction: Correction) -> int:
    labels = list(map(str, targets.labels))
    meant = spelt_as(labels)(name)  # A spreadsheet saves True as TRUE, and 1.0 as 1.
    if meant not in labels:
        raise DataError(f"{correction.place}: the data has no label {name!r}. Give one of {listed(labels, 20)}.")
    return labels.index(meant)
