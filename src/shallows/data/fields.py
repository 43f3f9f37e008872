"""Which of a table's columns a model reads, for labelled and unlabelled tables alike."""

import pyarrow as pa

from shallows.base.errors import DataError
from shallows.base.phrases import counted, listed
from shallows.base.progress import log
from shallows.base.schema import Schema
from shallows.data import names
from shallows.data.roles import Names, find_column, find_text_columns


def find_fields(
    table: pa.Table, source: str, given: Schema, known: Schema, *, count: int | None = None, taken: Names = ()
) -> Schema:
    """The texts and features. `known` are a model's, and `count` says that the task reads one text, or a pair.

    A known field that the table lacks keeps its name, and reads as empty.
    """
    features = _features(table, source, given, known)
    if len(known.text) > 1 and not known.paired and count is None:
        text = _document(table, source, given.text, known.text, taken + features)
    else:
        text = find_text_columns(table, source, given.text, known.text, count=count, taken=taken + features)
    if both := set(text) & set(features):
        raise DataError(f"{source}: {listed(both)} cannot be both text and a feature. Check --text and --feature.")
    if absent := [name for name in text + features if name not in table.column_names]:
        log.warning(f"{source}: there is no column {listed(absent)}, which the model reads. It counts as empty.")
    paired = count == 2 or bool(given.text) or tuple(map(names.folded, text)) in names.PAIRS
    one_document = known.one_document if len(known.text) == 2 else len(text) == 2 and not paired
    return Schema(text, features=features, one_document=one_document)


def _features(table: pa.Table, source: str, given: Schema, known: Schema) -> Names:
    if known.features and given.features in ((), known.features):
        return tuple(find_column(table, source, "--feature", None, name) or name for name in known.features)
    return tuple(dict.fromkeys(str(find_column(table, source, "--feature", name, None)) for name in given.features))


def _document(table: pa.Table, source: str, given: Names, known: Names, taken: Names) -> Names:
    """One column for each known field. Fewer, under other names, stand for the last ones: the body."""
    own = [find_column(table, source, "--text", None, name) for name in known]
    if given in ((), known) and any(own) and not any(map(names.is_positional, known)):
        return tuple(found or name for found, name in zip(own, known, strict=True))
    named = () if given == known else given
    text = known if all(own) and not named else find_text_columns(table, source, named, (), taken=taken)
    if len(text) > len(known):
        raise DataError(f"{source}: the model reads {counted(len(known), 'text column')}. Name each with --text.")
    unnamed = [name for name in known if name not in text]
    return (*unnamed[: len(known) - len(text)], *text)
