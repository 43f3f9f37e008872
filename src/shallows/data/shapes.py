"""Where other tools' exports keep the text and the label, and which of their rows are no examples."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

import pyarrow as pa

from shallows.base.arrow import strings
from shallows.data import names
from shallows.data.cells import column_of, decoded, is_list, is_text
from shallows.data.nesting import with_paths
from shallows.data.objects import fields_of, label_in

Names = tuple[str, ...]
Sample = dict[str, list[Any]]


class Shape(NamedTuple):
    """Known by a field that matches `mark`. All three are patterns of dotted paths."""

    mark: str
    text: str = ""
    label: str = ""


SHAPES = (
    Shape("messages.user", text="messages.user", label="messages.assistant"),  # Chats, as OpenAI's API has them
    Shape("conversations.user", text="conversations.user", label="conversations.assistant"),  # ShareGPT
    Shape("annotations.*", label="annotations.*"),  # Label Studio
    Shape("cats.*", label="cats"),  # spaCy
    Shape("options.id", label="accept"),  # Prodigy's multiple choice
)
_VERDICT_NAMES = ("answer", "verdict")
_REJECTED, _IGNORED = "whose label was rejected", "that the annotator passed over"
_VERDICTS = {"accept": "", "reject": _REJECTED, "ignore": _IGNORED, "skip": _IGNORED}
_VERDICTS |= {"accepted": "", "rejected": _REJECTED, "ignored": _IGNORED, "skipped": _IGNORED}
_UNCLEAR = "whose label was neither accepted nor rejected"
_GUESSES = ("prediction", "predictions", "drafts")  # These hold labels that nobody has confirmed.
_SLICES, _SLICE_ROWS = 8, 32
_DEEPEST = 4


class Layout(NamedTuple):
    """`paths` are nested fields that may have a role. `labels` are the columns that the shape points to.

    `verdict` is a column that accepts or rejects each row's label.
    """

    paths: Names = ()
    labels: Names = ()
    verdict: str | None = None


def layout_of(table: pa.Table) -> Layout:
    sample = _sample(table)
    nested = _nested(sample)
    shape = _shape_of(nested)
    prose = _texts(sample, nested, shape)
    judged = sample if _called(sample, (*names.LABEL, "accept")) else {}
    verdict = next((name for name, values in judged.items() if _holds_verdicts(name, values)), None)
    others = {path: values for path, values in nested.items() if path not in prose}
    candidates, labels = _labels({name: sample[name] for name in sample if name != verdict}, others, shape)
    if verdict and _has_one_label(table):  # Then the question was whether it applies.
        labels = (verdict,)
    return Layout(prose + candidates, labels, verdict)


def text_candidates(table: pa.Table) -> pa.Table:
    """The table with any prose that lies inside its objects, and without those objects."""
    sample = _sample(table)
    nested = _nested(sample)
    prose = _texts(sample, nested, _shape_of(nested))
    objects = {path.partition(".")[0] for path in nested} | set(nested) if prose else set()
    table = with_paths(table, prose)
    return table.select([name for name in table.column_names if name in prose or name not in objects])


def reasons_to_skip(table: pa.Table, verdict: str, label: Names) -> pa.Array:
    """Empty for a row that is an example. Where the verdict is itself the label, a rejection is one too."""
    cells = table[verdict].to_pylist() if verdict in table.column_names else [None] * len(table)
    reasons = {cell: _VERDICTS.get(names.plain(cell), _UNCLEAR) for cell in set(map(str, cells))}
    if verdict in label:
        reasons = {cell: reason if reason == _IGNORED else "" for cell, reason in reasons.items()}
    return strings("" if cell in (None, "") else reasons[str(cell)] for cell in cells)


def unwrapped(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """A label column, without the objects that some tools put around each label."""
    import pyarrow.compute as pc

    column = decoded(column)
    inner = pc.list_flatten(column) if is_list(column.type) else column
    written = is_text(inner.type) and pc.any(pc.match_substring_regex(inner, r'^\[?\{\s*"')).as_py()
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
    if sure := _matching([*sample, *nested], shape.label):
        sure = _called(sure, names.LABEL) or sure
        return sure, sure
    if _called(sample, (*names.LIKELY_LABEL, *names.TAGS)):
        return (), ()
    if sure := _called(nested, names.LABEL):
        return sure, sure
    familiar = _called(nested, names.LIKELY_LABEL)
    if any(_recurs(values) for name, values in sample.items() if not names.is_identifier(name)):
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


def _holds_verdicts(name: str, values: list[Any]) -> bool:
    if names.folded(name) not in _VERDICT_NAMES:
        return False
    return 4 * sum(names.plain(value) in _VERDICTS for value in values) > len(values)


def _has_one_label(table: pa.Table) -> bool:
    return "label" in table.column_names and len(set(map(str, table["label"].to_pylist()))) == 1
