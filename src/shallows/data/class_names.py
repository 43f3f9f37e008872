"""Classes that a Hugging Face table stores as numbers, with their names in its metadata. -1 is no label."""

import json
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import pyarrow as pa

from shallows.base.errors import DataError
from shallows.base.tasks import Label, Task
from shallows.data.cells import column_of, decoded, is_list

_NO_LABEL = "-1"


def find_classes(
    table: pa.Table, label: str, remembered: tuple[Label, ...], known: Sequence[Label], task: Task | None
) -> tuple[Label, ...]:
    """What the numbers in the column `label` stand for, if anything. `known` are a model's labels."""
    if declared := _declared_names(table, label):
        keeps_numbers = task == "regression" or _are_class_numbers(known, declared)
        return tuple(range(len(declared))) if keeps_numbers else declared
    return remembered if remembered and _holds_class_numbers(table[label], remembered) else ()


def _declared_names(table: pa.Table, path: str) -> tuple[str, ...]:
    """Empty unless the column is a `ClassLabel`, or a list of them, and still holds numbers."""
    kind = table[path].type
    if not pa.types.is_integer(kind.value_type if is_list(kind) else kind):
        return ()
    with suppress(ValueError, LookupError, TypeError):
        feature = json.loads((table.schema.metadata or {})[b"huggingface"])["info"]["features"]
        for name in [path] if path in feature else path.split("."):
            feature = _item_of(feature[name])
        if feature["_type"] == "ClassLabel":
            return tuple(map(str, feature["names"]))
    return ()


def _item_of(feature: Any) -> Any:
    return feature[0] if isinstance(feature, list) else feature.get("feature", feature)


def _are_class_numbers(labels: Sequence[Label], names: Sequence[Label]) -> bool:
    """Whether the labels count the classes, and do not name them. A class may have a numeral for its name."""
    return set(map(str, labels)) <= {_NO_LABEL, *map(str, range(len(names)))} and not set(labels) <= set(names)


def named(column: pa.ChunkedArray, classes: Sequence[Label], source: str) -> pa.ChunkedArray:
    """Class n becomes `classes[n]`. A list that holds -1 has no labels at all."""
    meanings: dict[str, Any] = {str(number): label for number, label in enumerate(classes)}
    meanings |= {_NO_LABEL: None, "None": None, "": None}
    try:
        if is_list(column.type):
            rows = [row and [meanings[str(item)] for item in row] for row in column.to_pylist()]
            return pa.chunked_array([column_of([None if row and None in row else row for row in rows])])
        encoded = decoded(column).combine_chunks().dictionary_encode(null_encoding="encode")
        labels = [meanings[str(number)] for number in encoded.dictionary.to_pylist()]
    except KeyError as error:
        raise DataError(
            f"{source}: a row has the class {error.args[0]}, but only {len(classes):,} classes are named. Correct it."
        ) from error
    return pa.chunked_array([column_of(labels).take(encoded.indices)])


def _holds_class_numbers(column: pa.ChunkedArray, names: Sequence[Label]) -> bool:
    """Whether a table without the metadata, such as a CSV copy, numbers the classes that a model knows by name."""
    values = decoded(column).combine_chunks()
    values = values.flatten() if is_list(values.type) else values
    if pa.types.is_nested(values.type):
        return False
    labels = [str(label) for label in values.unique().to_pylist() if label not in (None, "")]
    return _are_class_numbers(labels, names)
