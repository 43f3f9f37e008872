"""Another model's predictions, checked against the test rows and put on the board."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from shallows.data.tables import ReadOptions, read_table
from shallows.data.targets import as_targets
from shallows.errors import DataError, SettingError
from shallows.examples import Examples, Outcome, Targets
from shallows.metrics.metric import Metric
from shallows.recipes import presets
from shallows.runtime.progress import log
from shallows.selection.alignment import Predictions, aligned_to
from shallows.selection.answers import LABEL_SEPARATOR, LabelReader, listed, number
from shallows.selection.results import Entry
from shallows.tasks import Label

# These have a meaning of their own on the board or in predictions.csv.
_RESERVED = ("best", "fastest", "source_row", "text", "text_a", "text_b", "label")
_ANSWER_COLUMNS = ("prediction", "predictions", "predicted", "predicted_label", "pred")


def outside_entries(
    sources: Mapping[str, Any], test: Examples, origin: Any, options: ReadOptions, metric: Metric
) -> tuple[list[Entry], tuple[Label, ...]]:
    """The entries, and the test labels followed by every other answer that they give.

    `origin` is the file or frame that the test rows came from, and `options` how it was read.
    """
    entries = []
    for name, source in sources.items():
        _require_name(name)
        if metric.needs_probabilities:
            raise SettingError(f"--metric {metric.name} needs probabilities, which --predictions lacks. Use another.")
        predictions = aligned_to(_read(name, source, test.targets), test, origin, options)
        if test.targets.task == "ranking" and (scores := _ranking_scores(predictions, test)) is not None:
            entries.append(Entry(name, Outcome((scores > 0.5).astype(np.int64), np.stack([1 - scores, scores], 1))))
            continue
        answers = _answers(predictions, test)
        test = test.aligned(answers.labels)
        entries.append(Entry(name, Outcome(answers.values)))
    return entries, test.targets.labels


def _require_name(name: str) -> None:
    if not isinstance(name, str) or not name.strip() or not name.isprintable():
        raise SettingError(f"--predictions: {name!r} is no name for a row. Give NAME=FILE, such as bert=bert.csv.")
    if name in presets() or name in _RESERVED:
        raise SettingError(f"--predictions: the name {name!r} is taken. Choose another, such as my-{name}.")


def _read(name: str, source: Any, truth: Targets) -> Predictions:
    if not isinstance(source, str | os.PathLike) and not hasattr(source, "columns"):
        try:
            column = pa.array(source.tolist() if hasattr(source, "tolist") else source, from_pandas=True)
        except (pa.ArrowException, TypeError) as error:
            raise DataError(f"Predictions {name!r}: {error}. Give a file, a frame or a list of answers.") from error
        return Predictions(f"Predictions {name!r}", pa.table({"prediction": column}), np.arange(1, len(column) + 1))
    where = os.fspath(source) if isinstance(source, str | os.PathLike) else f"Predictions {name!r}"
    table, lines = read_table(source, ReadOptions())
    if table.num_columns == 1 and _is_answer(table.column_names[0], truth):  # A bare list, with no header.
        table, lines = read_table(source, ReadOptions(header=False))
    return Predictions(where, table, lines, name)


def _is_answer(heading: str, truth: Targets) -> bool:
    return heading in map(str, truth.labels) or number(heading) is not None


def _answers(predictions: Predictions, test: Examples) -> Targets:
    """A missing answer, or one that is no label, counts as an error."""
    truth, column = test.targets, _answer_column(predictions, test)
    cells = predictions.table[column].to_pylist()
    if truth.task == "regression":
        return Targets(truth.task, (), _numbers(predictions, column))
    read = LabelReader(truth.labels)
    if truth.exclusive:
        rows: list[Any] = [read((listed(cell, None) or [None])[0]) for cell in cells]
    else:
        own = test.columns.label_separator if test.columns else None
        separator = " " if truth.task == "tagging" else own or LABEL_SEPARATOR
        rows = [[read(item) for item in listed(cell, separator)] for cell in cells]
    answers = as_targets(rows, truth.task).aligned(truth.labels)
    if truth.offsets is not None and answers.offsets is not None:
        for row in np.flatnonzero(np.diff(truth.offsets) != np.diff(answers.offsets))[:1]:
            found, tokens = len(rows[row]), np.diff(truth.offsets)[row]
            raise DataError(f"{predictions.at(row)}: {found} tags for {tokens} tokens. Give one for each.")
    _check_strangers(predictions.where, answers, read)
    return answers


def _check_strangers(where: str, answers: Targets, read: LabelReader) -> None:
    counts, known = answers.counts(), len(read.labels)
    if not (strangers := int(counts[known:].sum())):
        return
    examples = ", ".join(repr(label)[:40] if label else "empty" for label in answers.labels[known:][:3])
    if strangers == counts.sum():
        labels = ", ".join(map(repr, read.labels[:5]))
        raise DataError(f"{where}: no prediction is a label (found {examples}). Use the data's own, such as {labels}.")
    log.warning(f"{where}: {strangers:,} predictions are no label ({examples}), and count as errors.")


def _answer_column(predictions: Predictions, test: Examples) -> str:
    names = predictions.table.column_names
    rest = [name for name in names if name not in (*predictions.text_columns(test), "source_row", "probability")]
    for name in (predictions.name, *_ANSWER_COLUMNS, *(rest if len(rest) == 1 else ())):
        if name in names:
            return name
    raise DataError(f"{predictions.where}: no column is called prediction, among {', '.join(names)}. Rename one.")


def _ranking_scores(predictions: Predictions, test: Examples) -> np.ndarray | None:
    """How likely each candidate is to be correct, if the file says more than a label."""
    names = predictions.table.column_names
    if "score" in names:
        scores = _numbers(predictions, "score")
        return scores if 0 <= scores.min() <= scores.max() <= 1 else 0.5 + np.arctan(scores) / np.pi
    if "probability" not in names:
        return None
    probabilities = np.array([number(cell) for cell in predictions.table["probability"].to_pylist()], np.float64)
    if "prediction" in names:  # As `shallows predict` writes it: the probability of the label predicted.
        probabilities = np.where(_answers(predictions, test).values == 1, probabilities, 1 - probabilities)
    return np.nan_to_num(probabilities)  # type: ignore[no-any-return]


def _numbers(predictions: Predictions, column: str) -> np.ndarray:
    cells = predictions.table[column].to_pylist()
    numbers = np.array([number(cell) for cell in cells], np.float64)
    for row in np.flatnonzero(~np.isfinite(numbers))[:1]:
        raise DataError(f"{predictions.at(row)}: {column} is {cells[row]!r:.40}. Give every row a finite number.")
    return numbers
