"""Another model's predictions, checked against the test rows and put on the board."""

import os
import time
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from shallows.base.clock import clock
from shallows.base.errors import DataError, SettingError
from shallows.base.files import StrPath
from shallows.base.progress import log
from shallows.base.pytorch import on_device
from shallows.base.tasks import Label
from shallows.data.examples import Examples, Outcome, Targets
from shallows.data.other_columns import as_read_by
from shallows.data.positive import positive_place
from shallows.data.records import ReadOptions, Records
from shallows.data.sources import find_sources, source_name
from shallows.data.tables import open_table, read_table
from shallows.data.values import as_targets
from shallows.models.metrics.metric import Metric
from shallows.models.model import Model
from shallows.models.recipes import presets
from shallows.selection.alignment import Predictions, aligned_to
from shallows.selection.cells import LABEL_SEPARATOR, LabelReader, items_in, number
from shallows.selection.evaluation import saved_outcome, unseen_rows
from shallows.selection.hugging_face import is_classifier_folder, open_classifier, weights_bytes
from shallows.selection.results import Entry
from shallows.selection.timing import texts_per_second

# These have a meaning of their own on the board or in predictions.csv.
_RESERVED = ("cascade", "recommended", "best", "fastest", "source_row", "group", "text", "text_a", "text_b", "label")
_ANSWER_COLUMNS = ("prediction", "predictions", "predicted", "predicted_label", "pred")
_OTHER_COLUMNS = ("source_row", "row", "id", "index", "probability", "confidence")


def outside_entries(
    sources: Mapping[str, Any],
    test: Examples,
    origin: Any,
    options: ReadOptions,
    metric: Metric,
    device: str | None = None,
) -> tuple[list[Entry], tuple[Label, ...]]:
    """The entries, and the test labels followed by every other answer that they give.

    `origin` is the file or frame that the test rows came from, and `options` how it was read.
    """
    entries: list[Entry] = []
    for name, source in sources.items():
        _require_name(name)
        if isinstance(source, Model) or is_classifier_folder(source):
            with clock.paused():  # Running it is no part of the search, so the budget does not pay for it.
                entry, labels = _model_entry(name, source, test, device)
            test = test.aligned(labels)
            entries.append(entry)
            continue
        if metric.needs_probabilities:
            raise SettingError(
                f"--metric {metric.name} needs probabilities, which --predictions {name} lacks. "
                "Use another metric, or give a model's file."
            )
        predictions = aligned_to(_read(name, source, test.targets), test, origin, options)
        outcome = _ranking_outcome(predictions, test) if test.targets.task == "ranking" else None
        if outcome is None:
            answers = _answers(predictions, test)
            test, outcome = test.aligned(answers.labels), Outcome(answers.values)
        entries.append(Entry(name, outcome))
    return entries, test.targets.labels


def _model_entry(name: str, source: Any, test: Examples, device: str | None) -> tuple[Entry, tuple[Label, ...]]:
    """It is judged on the test rows that it has not seen. The labels are theirs, followed by any that only it has."""
    if isinstance(source, Model):
        model, size = on_device(source, device), len(source.to_bytes())
    else:
        model, size = open_classifier(source, test, device), weights_bytes(source)
    where, test = f"--predictions {name}", as_read_by(model.columns, test)
    started = time.perf_counter()
    outcome, labels = saved_outcome(where, model, test)
    speed = texts_per_second(model, test.inputs, time.perf_counter() - started)
    rows = unseen_rows(model, test)
    if model.training_rows is None:
        log.warning(f"{where}: that model cannot recognise its training rows. Any among the test rows flatter it.")
    elif not len(rows):
        raise DataError(f"{where}: that model was trained on every test row. Add newer rows, or pass them as --test.")
    judged = rows if len(rows) < len(test) else None
    return Entry(name, outcome, texts_per_second=speed, bytes=size, rows=judged), labels


def over_real_labels(metric: Metric, count: int) -> Metric:
    """Macro F1 over the first `count` labels. A stray answer is one error, not a further label that scores zero."""

    def combine(sums: np.ndarray) -> np.ndarray:
        return metric.combine(np.concatenate([part[..., :count] for part in np.split(sums, 3, axis=-1)], axis=-1))

    return replace(metric, combine=combine) if metric.name == "macro_f1" else metric


def _require_name(name: str) -> None:
    if not isinstance(name, str) or not name.strip() or not name.isprintable():
        raise SettingError(f"--predictions: {name!r} is no name for a row. Give NAME=FILE, such as bert=bert.csv.")
    if name in presets() or name in _RESERVED:
        raise SettingError(f"--predictions: the name {name!r} is taken. Choose another, such as my-{name}.")


def _read(name: str, source: Any, truth: Targets) -> Predictions:
    where = f"Predictions {name!r}"
    if isinstance(source, str | os.PathLike):
        where = source_name(source)
        table, lines = _read_file(source, truth)
    elif hasattr(source, "columns"):
        table, lines = read_table(source, ReadOptions())
    else:
        try:
            column = pa.array(source.tolist() if hasattr(source, "tolist") else source, from_pandas=True)
        except (pa.ArrowException, TypeError) as error:
            raise DataError(f"{where}: {error}. Give a file, a frame or a list of answers.") from error
        table = pa.table({"prediction": column})
        lines = np.arange(1, len(column) + 1)
    if table.num_columns == 1 and table.column_names[0] not in ("score", "probability"):
        table = table.rename_columns(["prediction"])
    return Predictions(where, table, lines, name)


def _read_file(path: StrPath, truth: Targets) -> Records:
    """The usual guess at a header needs texts beside the labels. Here, a first row with no answer in it is one."""
    with open_table(find_sources(path, ReadOptions())[0]) as table:
        kind = table.format
    bare = read_table(path, ReadOptions(header=False if kind == "csv" else None))
    if kind == "fasttext" and not any(bare.table["text"].to_pylist()):
        return bare._replace(table=bare.table.drop_columns("text"))
    if kind not in ("csv", "text"):
        return bare
    first = [str(column[0].as_py()) for column in bare.table.columns]
    read = LabelReader(truth.labels)
    items = [item for cell in first for item in (cell, *items_in(cell, _separator(truth)))]
    answers = [item for item in items if read(item) in map(str, truth.labels) or number(item) is not None]
    return bare if answers and "prediction" not in first else read_table(path, ReadOptions(header=True))


def _separator(truth: Targets) -> str | None:
    return {"tagging": " ", "multi-label": LABEL_SEPARATOR}.get(truth.task)


def _answers(predictions: Predictions, test: Examples) -> Targets:
    """A missing answer, or one that is no label, counts as an error."""
    truth, column = test.targets, _answer_column(predictions, test)
    cells = predictions.labels_in(column, test)
    if truth.task == "regression":
        return Targets(truth.task, (), _numbers(predictions, column))
    read = LabelReader(truth.labels)
    if truth.exclusive:
        rows: list[Any] = [read((items_in(cell, None) or [None])[0]) for cell in cells]
    else:
        own = test.columns.label_separator if test.columns else None
        separator = own if own and any(own in str(cell) for cell in cells) else _separator(truth)
        rows = [[read(item) for item in items_in(cell, separator)] for cell in cells]
    answers = as_targets(rows, truth.task).aligned(truth.labels)
    if truth.offsets is not None and answers.offsets is not None:
        for row in np.flatnonzero(np.diff(truth.offsets) != np.diff(answers.offsets))[:1]:
            found, tokens = len(rows[row]), np.diff(truth.offsets)[row]
            raise DataError(f"{predictions.at(row)}: {found} tags for {tokens} tokens. Give one for each.")
    _check_unknown(predictions.where, answers, read)
    return answers


def _check_unknown(where: str, answers: Targets, read: LabelReader) -> None:
    counts, known = answers.counts(), len(read.labels)
    if not (unknown := int(counts[known:].sum())):
        return
    examples = ", ".join(repr(label)[:40] if label else "empty" for label in answers.labels[known:][:3])
    if unknown == counts.sum():
        labels = ", ".join(map(repr, read.labels[:5]))
        raise DataError(f"{where}: no prediction is a label (found {examples}). Use the data's own, such as {labels}.")
    advice = "" if all(answers.labels[known:]) else " If its model abstains, predict with --threshold 0."
    log.warning(f"{where}: {unknown:,} predictions are no label ({examples}), and count as errors.{advice}")


def _answer_column(predictions: Predictions, test: Examples) -> str:
    names = predictions.table.column_names
    rest = [name for name in names if name not in (*predictions.text_columns(test), *_OTHER_COLUMNS)]
    renamed = [name for name in names if f"{name}_probability" in names]  # By `shallows predict --as`.
    for name in (predictions.name, *renamed, *_ANSWER_COLUMNS, *(rest if len(rest) == 1 else ())):
        if name in names:
            return name
    raise DataError(f"{predictions.where}: no column is called prediction, among {', '.join(names)}. Rename one.")


def _ranking_outcome(predictions: Predictions, test: Examples) -> Outcome | None:
    """From how likely each candidate is to be correct, if the file says more than a label."""
    names, positive = predictions.table.column_names, positive_place(test.targets)
    if "probability" in names:
        scores = np.array([number(cell) for cell in predictions.table["probability"].to_pylist()], np.float64)
        if "prediction" in names:  # As `shallows predict` writes it: the probability of the label predicted.
            scores = np.where(_answers(predictions, test).values == positive, scores, 1 - scores)
        scores = np.nan_to_num(scores)
    else:
        column = "score" if "score" in names else _answer_column(predictions, test)
        read = LabelReader(test.targets.labels)
        cells = predictions.table[column].to_pylist()
        if all(number(cell) is None or read(cell) in map(str, read.labels) for cell in cells):
            return None
        scores = _numbers(predictions, column)
    if not 0 <= scores.min() <= scores.max() <= 1:
        scores = 0.5 + np.arctan(scores) / np.pi  # Keeps their order, where a sigmoid would round large ones to 1.
    probabilities = np.stack([1 - scores, scores] if positive else [scores, 1 - scores], axis=1)
    return Outcome(probabilities.argmax(axis=1), probabilities)


def _numbers(predictions: Predictions, column: str) -> np.ndarray:
    cells = predictions.table[column].to_pylist()
    numbers = np.array([number(cell) for cell in cells], np.float64)
    for row in np.flatnonzero(~np.isfinite(numbers))[:1]:
        raise DataError(f"{predictions.at(row)}: {column} is {cells[row]!r:.40}. Give every row a finite number.")
    return numbers
