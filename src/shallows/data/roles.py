"""Which columns hold the text and the label: by what the user said, by name, and last by content."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from shallows.base.arrow import numbers
from shallows.base.errors import DataError
from shallows.base.phrases import listed
from shallows.data import names
from shallows.data.cells import decoded, is_list, is_text
from shallows.data.prose import Prose, document_columns, prose_among
from shallows.data.shapes import text_candidates

Names = tuple[str, ...]
TRUTH = {"0": False, "0.0": False, "false": False, "": False, "1": True, "1.0": True, "true": True}

_SAMPLE_ROWS = 2000
_DATE = re.compile(r"\d{4}[-/.]\d\d?[-/.]\d|\d\d?[-/.]\d\d?[-/.]\d\d|\d\d?:\d\d")
_YEAR = re.compile(r"(19|20)\d\d")
# A word, or one character of a script that has no spaces. Ids, numbers and addresses hold none.
_WORD = re.compile(r"[\u0e00-\u0eff\u3040-\u9fff]|(?<!\S)[^\w\s]*[^\W\d_][^\s\d_/@]*(?!\S)")


class _Content(NamedTuple):
    """`words` is the mean number in a cell, and `variety` the share of filled cells that are distinct."""

    words: float
    variety: float
    values: frozenset[str]
    filled: float


def find_text_columns(
    table: pa.Table, source: str, given: Names, remembered: Names, *, count: int | None = None, taken: Names = ()
) -> Names:
    """A document's columns; or with `count`, one text or a pair. None of them is `taken`."""
    count = count or len(remembered) or None
    return _find(table, source, "--text", given, remembered, lambda: _infer_text(table, source, count, taken))


def find_label_columns(
    table: pa.Table,
    source: str,
    given: Names,
    remembered: Names,
    taken: Names,
    in_class_folder: bool = False,
    suggested: Names = (),
) -> Names:
    """One column, or one 0/1 column for each label. `suggested` are where the file's shape keeps labels."""

    def infer() -> Names:
        called_label = any(names.folded(path.rpartition(".")[2]) in names.LABEL for path in suggested)
        rivals = _class_folders(table, taken) if suggested and in_class_folder and not called_label else []
        if len(candidates := [*suggested, *rivals]) > 1:
            raise _several_labels(source, candidates)
        return suggested or _infer_label(table, source, taken, in_class_folder)

    return _find(table, source, "--label", given, remembered, infer)


def find_column(table: pa.Table, source: str, option: str, given: str | None, remembered: str | None) -> str | None:
    """The column for an optional role."""
    found = _find(table, source, option, (given,) if given else (), (remembered,) if remembered else (), tuple)
    return found[0] if found else None


def called(table: pa.Table, choices: Sequence[str], taken: Names = ()) -> Names:
    return tuple(name for name in table.column_names if names.folded(name) in choices and name not in taken)


def _find(table: pa.Table, source: str, option: str, given: Names, remembered: Names, infer: Any) -> Names:
    """A name that training was given is only remembered, since the test file may well use another."""
    if given and (found := _lookup(table, given)):
        return found
    if given and [names.folded(name) for name in given] != [names.folded(name) for name in remembered]:
        missing = next(name for name in given if not _lookup(table, (name,)))
        columns = listed(table.column_names)
        raise DataError(f"{source}: there is no column {missing!r} for {option}. Choose from {columns}.")
    found = _lookup(table, remembered)
    if found and not any(map(names.is_positional, found)):
        return found
    try:  # Files without a header need not agree on the order of their columns.
        return tuple(infer()) or found
    except DataError:
        if not found:
            raise
        return found


def _lookup(table: pa.Table, wanted: Names) -> Names:
    """Each by its name, by its name in another spelling, or by its place; or none, if any is missing."""
    columns, found = table.column_names, []
    for name in map(str, wanted):
        matches = [name] if name in columns else called(table, [names.folded(name)])
        if not matches and name.isdecimal() and 1 <= int(name) <= len(columns):
            matches = [columns[int(name) - 1]]
        if len(matches) != 1:
            return ()
        found.append(matches[0])
    return tuple(found)


def _infer_text(table: pa.Table, source: str, count: int | None, taken: Names) -> Names:
    table = text_candidates(table)
    plain, tokens = called(table, names.TEXT, taken), called(table, names.TOKENS, taken)
    tokens = tuple(name for name in tokens if is_list(table[name].type) or called(table, names.TAGS) or not plain)
    if count != 2 and len(tokens) == 1 and (called(table, names.TAGS) or table.num_columns == 1):
        return tokens
    if count == 1 == len(plain):
        return plain
    settled = plain[0] if len(plain) == 1 and count != 2 else None
    for pair in names.PAIRS if count != 1 and not settled else ():
        if len(found := (*called(table, pair[:1], taken), *called(table, pair[1:], taken))) == 2:
            return found
    free = [
        name
        for name in table.column_names
        if name not in taken + called(table, (*names.LABEL, *names.TAGS, names.SUBFOLDER))
    ]
    contents = {name: _content(table, name) for name in free if _may_be_text(table[name].type)}
    worded = {
        name: Prose(c.words, c.words / c.filled, c.variety)
        for name, c in contents.items()
        if c.words and not names.is_identifier(name) and not _holds_labels(name, c)
    }
    if settled and settled not in worded:
        return (settled,)
    if not worded:
        if count != 2 and len(contents) == 1 == len(free):
            return tuple(free)
        raise DataError(f"{source}: there is no text column among {listed(table.column_names)}. Use --text.")
    if count == 2:
        if len(prose := prose_among(worded)) != 2:
            raise DataError(f"{source}: pairs need two of {listed(table.column_names)}. Pass --text twice.")
        return tuple(prose)
    document = document_columns(worded, source, settled)
    return (max(document, key=lambda name: worded[name].weight),) if count == 1 else document


def _holds_labels(name: str, content: _Content) -> bool:
    """Such a column is not the text, even in a table that has lost its own."""
    return names.folded(name) in names.LIKELY_LABEL and content.variety <= 0.5


def _class_folders(table: pa.Table, taken: Names) -> list[str]:
    """Folders that are named for dates hold exports, not classes."""
    return [name for name in called(table, [names.SUBFOLDER], taken) if not _YEAR.search(str(table[name][0]))]


def _infer_label(table: pa.Table, source: str, taken: Names, in_class_folder: bool) -> Names:
    tagged = any(names.folded(name) in names.TOKENS for name in taken)
    folders = _class_folders(table, taken)
    likely = (*names.LIKELY_LABEL, *(folders if in_class_folder else ()))
    familiar: Names = ()
    for choices in (names.TAGS if tagged else (), names.LABEL[:1], names.LABEL, likely):
        found = called(table, choices, taken)
        # Rows may well lack their `label`, but a mostly empty `Tags` is more likely a note beside the real one.
        full = tuple(name for name in found if choices == names.LABEL[:1] or _content(table, name).filled >= 0.5)
        if len(full) == 1:
            return full
        if full:
            raise _several_labels(source, full)
        familiar = familiar or found
    free = [
        name for name in table.column_names if name not in (*taken, names.SUBFOLDER) and not names.is_identifier(name)
    ]
    contents = {name: _content(table, name) for name in free if not pa.types.is_temporal(table[name].type)}
    contents = {name: c for name, c in contents.items() if c.values and not all(map(_DATE.match, c.values))}
    fullest = max((c.filled for c in contents.values()), default=0)
    strays = [name for name, c in contents.items() if names.is_positional(name) and c.filled < 0.25 * fullest]
    contents = {name: c for name, c in contents.items() if name not in strays}
    recurring = [name for name, c in contents.items() if c.variety <= 0.5 or (len(c.values) == 2 and c.filled > 0.1)]
    flags = [name for name in recurring if {value.lower() for value in contents[name].values} <= TRUTH.keys()]
    varying = [name for name in recurring if len(contents[name].values) > 1] + folders
    if familiar:
        if len(rivals := list(dict.fromkeys([*varying, *familiar]))) > 1:
            raise _several_labels(source, rivals)
        return familiar
    if len(flags) > 1 and set(varying) <= set(flags):
        return tuple(flags)
    if len(varying) > 1:
        raise _several_labels(source, varying)
    if len(found := tuple(varying or contents)) == 1 and (varying or contents[found[0]].words < 4):
        return found
    columns = listed(table.column_names)
    raise DataError(f"{source}: there is no label column among {columns}. Add one, or name it with --label.")


def _several_labels(source: str, candidates: Sequence[str]) -> DataError:
    return DataError(
        f"{source}: {listed(candidates)} could each be the label. "
        "Choose with --label; repeat it for one 0/1 column for each label."
    )


def _may_be_text(kind: pa.DataType) -> bool:
    return is_text(kind.value_type if is_list(kind) or pa.types.is_dictionary(kind) else kind)


def _content(table: pa.Table, name: str) -> _Content:
    """Judged on rows from all over the table, since many files are sorted by label."""
    column = decoded(table[name])
    if len(column) > _SAMPLE_ROWS:
        sampled = np.random.default_rng(0).choice(len(column), _SAMPLE_ROWS, replace=False)
        column = column.take(numbers(np.sort(sampled)))
    cells = [" ".join(map(str, v)) if isinstance(v, list) else str(v) for v in column.to_pylist() if v is not None]
    cells = [cell[:1000].strip() for cell in cells if cell and not cell.isspace()]
    words = sum(len(_WORD.findall(cell)) for cell in cells[:: 1 + len(cells) // 200]) * (1 + len(cells) // 200)
    rows = max(len(column), 1)
    return _Content(words / rows, len(set(cells)) / max(len(cells), 1), frozenset(cells), len(cells) / rows)
