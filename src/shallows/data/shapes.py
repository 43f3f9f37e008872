"""Where other tools' exports keep the text and the label."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

import pyarrow as pa

from shallows.base.errors import DataError
from shallows.data import names
from shallows.data.cells import column_of, decoded, is_list, is_text
from shallows.data.nesting import with_paths
from shallows.data.objects import fields_of, label_in, literal
from shallows.data.verdicts import Verdicts, find_verdicts, judge_one_label

Names = tuple[str, ...]
Sample = dict[str, list[Any]]


class Shape(NamedTuple):
    """Known by a field that matches `mark`. All three are patterns of dotted paths."""

    mark: str
    text: str = ""
    label: str = ""


_CHATS = ("messages", "conversations", "conversation", "chat", "contents", "dialogue", "turns")
SHAPES = (
    *(Shape(f"{chat}.user", text=f"{chat}.user", label=f"{chat}.assistant") for chat in _CHATS),
    Shape("prompt.user", text="prompt.user", label="completion.assistant"),  # TRL
    Shape("annotations.*", label="annotations.*"),  # Label Studio
    Shape("completions.*", label="completions.*"),  # Label Studio before 1.0
    Shape("cats.*", label="cats"),  # spaCy
    Shape("options.id", label="accept"),  # Prodigy's multiple choice
)
_GUESSES = ("prediction", "predictions", "suggestions", "drafts")  # These hold labels that nobody has confirmed.
_SCORES = ("cats", "scores", "probs", "probabilities")
_SLICES, _SLICE_ROWS = 8, 32
_DEEPEST = 4


class Layout(NamedTuple):
    """`paths` are nested fields that may have a role. `labels` are the columns that the shape points to.

    `scores` is a column that has a number for each of a list of labels.
    """

    paths: Names = ()
    labels: Names = ()
    verdicts: Verdicts | None = None
    scores: str | None = None


def layout_of(table: pa.Table) -> Layout:
    sample = _sample(table)
    nested = _nested(sample)
    shape = _shape_of(nested)
    prose = _texts(sample, nested, shape)
    verdicts = find_verdicts(table)
    flat = {name: values for name, values in sample.items() if not verdicts or name != verdicts.column}
    others = {path: values for path, values in nested.items() if path not in prose}
    candidates, labels = _labels(flat, others, shape)
    if verdicts and judge_one_label(table):
        labels = (verdicts.column,)
    return Layout(prose + candidates, labels, verdicts, _parallel_scores(sample))


def text_candidates(table: pa.Table) -> pa.Table:
    """The table with any prose that lies inside its objects, and without those objects."""
    sample = _sample(table)
    nested = _nested(sample)
    prose = _texts(sample, nested, _shape_of(nested))
    objects = {path.partition(".")[0] for path in nested} | set(nested) if prose else set()
    table = with_paths(table, prose)
    return table.select([name for name in table.column_names if name in prose or name not in objects])


def scored(labels: pa.ChunkedArray, scores: pa.ChunkedArray, source: str) -> pa.Array:
    """Two parallel lists as one object of scores."""
    rows = zip(map(_list_in, labels.to_pylist()), map(_list_in, scores.to_pylist()), strict=True)
    try:
        return column_of([dict(zip(map(str, own), numbers, strict=True)) or None for own, numbers in rows])
    except ValueError as error:
        raise DataError(f"{source}: a row's labels and scores differ in number. Give each label a score.") from error


def unwrapped(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """A label column, without the objects that some tools put around each label."""
    import pyarrow.compute as pc

    column = decoded(column)
    inner = pc.list_flatten(column) if is_list(column.type) else column
    written = is_text(inner.type) and pc.any(pc.match_substring_regex(inner, r"^\[?\{\s*[\"']")).as_py()
    if not (written or pa.types.is_struct(inner.type)):
        return column
    cells = column.to_pylist()
    labels = list(map(label_in, cells))
    if labels == cells:
        return column
    return pa.chunked_array([column_of([None if label == "" else label for label in labels])])


def _shape_of(nested: Sample) -> Shape:
    return next((shape for shape in SHAPES if _matching(nested, shape.mark)), Shape(""))


def _texts(sample: Sample, nested: Sample, shape: Shape) -> Names:
    """The nested fields that could be text."""
    familiar = _called(sample, (*names.TEXT, *names.LIKELY_TEXT, *names.TOKENS, *sum(names.PAIRS, ())))
    if any("." not in name and not _matching(nested, f"{name}.*") for name in familiar) or "text" in sample:
        return ()
    if sure := _matching(nested, shape.text):
        return sure
    strings_only = {path: values for path, values in nested.items() if all(isinstance(v, str) for v in values)}
    if len(sure := _called(strings_only, names.TEXT)) == 1:
        return sure
    return tuple(path for path, values in strings_only.items() if _is_prose(values))


def _labels(sample: Sample, nested: Sample, shape: Shape) -> tuple[Names, Names]:
    """The nested fields that could be the label, and those that the shape or their names point to."""
    if _called(sample, names.LABEL):
        return (), ()
    beside = _called(sample, (*names.LIKELY_LABEL, *names.TAGS))
    sure = _matching([*sample, *nested], shape.label)
    if sure and not (beside and all(_is_reply(nested.get(path, [])) for path in sure)):
        sure = _called(sure, names.LABEL) or sure
        return sure, sure
    if beside:
        return (), ()
    if sure := _called(nested, names.LABEL):
        return sure, sure
    scores = tuple(path for path in _called([*sample, *nested], _SCORES) if _matching(nested, f"{path}.*"))
    familiar = scores or _called(nested, names.LIKELY_LABEL)
    if any(_recurs(values) for name, values in sample.items() if name not in scores and not names.is_identifier(name)):
        return familiar, ()
    return familiar or tuple(path for path, values in nested.items() if _recurs(values)), familiar


def _sample(table: pa.Table) -> Sample:
    """The filled cells of rows from all over the table, since the first may be the ones not yet labelled."""
    starts = range(0, len(table), max(_SLICE_ROWS, len(table) // _SLICES))
    sample: Sample = {}
    for name, column in zip(table.column_names, table.columns, strict=True):
        slices = [] if pa.types.is_temporal(column.type) else [column.slice(start, _SLICE_ROWS) for start in starts]
        sample[name] = [cell for part in slices for cell in part.to_pylist() if cell not in (None, "", [], "[]")]
    return sample


def _nested(sample: Sample) -> Sample:
    nested = defaultdict(list)
    for name, cells in sample.items():
        holds_objects = name not in _GUESSES and 2 * sum(fields_of(cell) is not None for cell in cells) > len(cells)
        for cell in cells if holds_objects else ():
            for path, value in _inside(name, cell, _DEEPEST):
                nested[path].append(value)
    return dict(nested)


def _inside(path: str, cell: Any, depth: int) -> Iterator[tuple[str, Any]]:
    for key, value in (fields_of(cell) or {}).items() if depth else ():
        if value is not None:
            yield f"{path}.{key}", value
            yield from _inside(f"{path}.{key}", value, depth - 1)


def _matching(paths: Iterable[str], pattern: str) -> Names:
    return tuple(path for path in paths if fnmatchcase(path, pattern) and path.count(".") == pattern.count("."))


def _called(paths: Iterable[str], choices: Names) -> Names:
    """By the last part of each path."""
    return tuple(path for path in paths if names.folded(path.rpartition(".")[2]) in choices)


def _is_prose(values: list[str]) -> bool:
    """Characters beyond ASCII count as words, for the scripts that have no spaces."""
    words = sum(value.count(" ") + 1 + (len(value.encode(errors="replace")) - len(value)) / 4 for value in values)
    return words >= 3 * len(values) and not _recurs(values)


def _recurs(values: list[Any]) -> bool:
    return not any(isinstance(value, dict) for value in values) and 1 < len(set(map(str, values))) <= len(values) / 2


def _is_reply(values: list[Any]) -> bool:
    return bool(values) and all(isinstance(value, str) for value in values) and _is_prose(values)


def _parallel_scores(sample: Sample) -> str | None:
    """A zero-shot classifier lists every label for every text, so only the scores beside them say anything."""
    labels, scores = _called(sample, names.LABEL), _called(sample, _SCORES)
    if not labels or not scores or not any(map(_list_in, sample[scores[0]])):
        return None
    listed = {frozenset(map(str, _list_in(cell))) for cell in sample[labels[0]]}
    return scores[0] if len(listed) == 1 and len(listed.pop()) > 1 else None


def _list_in(cell: Any) -> list[Any]:
    found = literal(cell) if isinstance(cell, str) and cell.startswith("[") else cell
    return found if isinstance(found, list) else []
