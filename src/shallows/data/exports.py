"""Other tools' exports. Each is known by its structure, never by one name that any business might use."""

from collections.abc import Callable
from typing import Any, NamedTuple

import pyarrow as pa

from shallows.base.errors import DataError
from shallows.base.schema import Names
from shallows.base.spelling import plain
from shallows.data.cells import column_of, decoded
from shallows.data.nesting import with_column
from shallows.data.samples import Sample
from shallows.text.records import is_span, literal, objects_of

_PRODIGY_HASHES = {"_input_hash", "_task_hash"}
_IGNORED = "that the annotator passed over"
# Each verdict's reason to set its row aside.
_VERDICTS = {
    **dict.fromkeys(("accept", "accepted", "approve", "approved", "yes", "true", "1"), ""),
    **dict.fromkeys(("reject", "rejected", "no", "false", "0"), "whose label was rejected"),
    **dict.fromkeys(("ignore", "ignored", "skip", "skipped"), _IGNORED),
}


def _unchanged(table: pa.Table) -> pa.Table:
    return table


class Export(NamedTuple):
    """Where a tool keeps the text, and the label: in one of `labels`. `unwrapped` simplifies a batch of its records."""

    text: Names = ()
    labels: Names = ()
    verdict: str | None = None
    unwrapped: Callable[[pa.Table], pa.Table] = _unchanged


def export_of(sample: Sample, label_is_named: bool = False) -> Export | None:
    """Where the user names the label, a column of verdicts counts only beside Prodigy's own hashes."""
    signed = not _PRODIGY_HASHES.isdisjoint(sample.table.column_names)
    tools = (_label_studio, _prodigy, _spacy, _zero_shot, _chat)
    export = next(filter(None, (tool(sample) for tool in tools)), None)
    return export._replace(verdict=None) if export and label_is_named and not signed else export


def reasons_to_skip(verdicts: pa.ChunkedArray, are_labels: bool) -> list[str]:
    """Empty for a row that is an example. Where the verdicts are themselves the labels, a rejection is one too."""
    cells = list(map(str, decoded(verdicts).to_pylist()))
    reasons = {cell: _VERDICTS.get(plain(cell), "whose label was neither accepted nor rejected") for cell in set(cells)}
    return ["" if are_labels and reasons[cell] != _IGNORED else reasons[cell] for cell in cells]


def holds_spans(cell: Any) -> bool:
    """Whether it marks a stretch of text, as {"start": 0, "end": 3} or [0, 3, "PER"], at any depth."""
    cell = literal(cell) if isinstance(cell, str) and cell.startswith(("{", "[{", "[[", "[(")) else cell
    if isinstance(cell, dict):
        present = {key: value for key, value in cell.items() if value is not None}
        return is_span(present) or any(map(holds_spans, present.values()))
    items = cell if isinstance(cell, list) else ()
    return any(_is_triple(item) or holds_spans(item) for item in items)


def _is_triple(item: Any) -> bool:
    return isinstance(item, list | tuple) and [str(part).isdecimal() for part in item] == [True, True, False]


def _label_studio(sample: Sample) -> Export | None:
    """Tasks with a list of annotations, each with its `result`. Each question in those could be the label."""
    for name in ("annotations", "completions"):
        if "result" in _keys(sample, name):
            return Export(labels=tuple(path for path in sample.contents if path.rpartition(".")[0] == name))
    return None


def _prodigy(sample: Sample) -> Export | None:
    """An `answer` of accept, reject or ignore, on a `label` or on the options that `accept` lists."""
    answers = [plain(cell) in ("accept", "reject", "ignore") for cell in _cells(sample, "answer")]
    columns = set(sample.table.column_names)
    is_signed = any(answers) and not columns.isdisjoint(_PRODIGY_HASHES)
    if not is_signed and (2 * sum(answers) <= len(answers) or columns.isdisjoint(("label", "accept", "spans"))):
        return None
    if any(map(_list_in, _cells(sample, "accept"))):
        return Export(labels=("accept",), verdict="answer", unwrapped=_with_lone_choices)
    # Of a single label, the question was whether it applies, and the verdicts are the classes.
    asks_whether = "label" in columns and len(sample.contents["label"].values) == 1
    return Export(labels=("answer",) if asks_whether else (), verdict="answer")


def _with_lone_choices(table: pa.Table) -> pa.Table:
    """Prodigy writes a list even where the annotator could pick only one."""
    if "accept" not in table.column_names:
        return table
    choices = [_list_in(cell) for cell in table["accept"].to_pylist()]
    return with_column(table, "accept", column_of([own[0] if own and len(own) == 1 else own for own in choices]))


def _spacy(sample: Sample) -> Export | None:
    """`cats` is an object with a number for each label."""
    scores = [score for cell in _cells(sample, "cats") for cats in objects_of(cell) for score in cats.values()]
    return Export(labels=("cats",)) if scores and all(isinstance(score, int | float) for score in scores) else None


def _zero_shot(sample: Sample) -> Export | None:
    """A classifier's list of `labels`, and as many `scores`."""
    labels, scores = ([_list_in(cell) or [] for cell in _cells(sample, name)] for name in ("labels", "scores"))
    parallel = any(len(own) > 1 for own in labels) and list(map(len, labels)) == list(map(len, scores))
    return Export(labels=("labels",), unwrapped=_with_scored_labels) if parallel else None


def _with_scored_labels(table: pa.Table) -> pa.Table:
    if not {"labels", "scores"} <= set(table.column_names):
        return table
    labels, scores = ([_list_in(cell) or [] for cell in table[name].to_pylist()] for name in ("labels", "scores"))
    if list(map(len, labels)) != list(map(len, scores)):
        raise DataError("a row's labels and scores differ in number. Give each label a score.")
    scored = [dict(zip(map(str, own), row, strict=True)) or None for own, row in zip(labels, scores, strict=True)]
    return with_column(table, "labels", column_of(scored))


def _chat(sample: Sample) -> Export | None:
    """A list of turns, each with its speaker. The assistant's last is one more column that could be the label."""
    for name in sample.table.column_names:
        if _keys(sample, name) & {"role", "from"} and f"{name}.user" in sample.contents:
            return Export(text=(f"{name}.user",))
    return None


def _cells(sample: Sample, name: str) -> list[Any]:
    return sample.contents[name].cells if name in sample.table.column_names else []


def _keys(sample: Sample, name: str) -> set[str]:
    return {key for cell in _cells(sample, name)[:50] for item in objects_of(cell) for key in item}


def _list_in(cell: Any) -> list[Any] | None:
    found = literal(cell) if isinstance(cell, str) and cell.startswith("[") else cell
    return found if isinstance(found, list) else None
