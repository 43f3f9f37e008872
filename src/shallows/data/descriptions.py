"""The labels that a model should give, and what each means, as `--descriptions` names them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from shallows.base.compression import extension_of
from shallows.base.errors import AmbiguityError, Choice, DataError
from shallows.base.phrases import counted, listed
from shallows.base.progress import log
from shallows.base.spelling import folded, is_positional, spelt_as
from shallows.base.tasks import Label
from shallows.data import names
from shallows.data.places import Place
from shallows.data.records import ReadOptions
from shallows.data.sources import is_name, source_name
from shallows.data.tables import read_table

_KINDS_OF_LABEL = (*names.LABEL, "category", "class", "intent", "topic", "tag", *names.PLURAL_LABEL)
_LABEL_COLUMNS = (*names.LABEL, "name", *(f"{kind}name" for kind in _KINDS_OF_LABEL), *_KINDS_OF_LABEL, "score")
_DESCRIPTION_COLUMNS = ("description", "descriptions", "definition")
_BETWEEN_WORDS = re.compile(r"_+|(?<=[a-z])(?=[A-Z])")

Row = tuple[Any, ...]


@dataclass(frozen=True)
class Descriptions:
    """`meanings` has each label's description, which is empty where its name must do."""

    meanings: Mapping[Label, str]
    source: str = "the descriptions"
    place: Place | None = None

    @property
    def labels(self) -> tuple[Label, ...]:
        return tuple(self.meanings)

    def in_words(self, label: Label) -> str:
        """Its description, or else its name as words: `card arrival` for `card_arrival`."""
        return self.meanings.get(label) or _BETWEEN_WORDS.sub(" ", str(label)).strip()

    def has_words(self, label: Label) -> bool:
        return any(map(str.isalpha, self.in_words(label)))

    def beside(self, known: Sequence[Label]) -> "Descriptions":
        """The labels of some data, spelt as they are there, and then those that only the descriptions have."""
        meant = spelt_as(known)
        own = {meant(label): meaning for label, meaning in self.meanings.items()}
        return replace(self, meanings=dict.fromkeys(known, "") | own)


def read_descriptions(given: Any, has_heading: bool | None = None) -> Descriptions:
    """From a file or a frame, a mapping from label to description, or a list of names."""
    if isinstance(given, list | tuple) and not any(isinstance(item, Mapping) for item in given):
        return _checked([(label, None) for label in given], "descriptions")
    if isinstance(given, Mapping):
        return _checked(list(given.items()), "descriptions")
    name = source_name(given)
    header, rows = _header_and_rows(given, name, has_heading)
    label = 0 if len(header) == 1 else _place(header, _LABEL_COLUMNS)
    description = None if len(header) == 1 else _place(header, _DESCRIPTION_COLUMNS)
    if label is None or (description is None and len(header) > 1):
        raise DataError(
            f"{name}: its first row is {listed(header, 4)}. "
            "Name the columns label and description, or give one name on each line of a .txt file."
        )
    found = _checked([(row[label], None if description is None else row[description]) for row in rows], name)
    log.info(f"{name}: {counted(len(found.labels), 'label')}: {listed(found.labels, 4)}.")
    return replace(found, place=Place.parse(given)) if is_name(given) else found


def _header_and_rows(given: Any, name: str, has_heading: bool | None) -> tuple[Row, list[Row]]:
    """The first row is judged here, since a list of names gives the usual signs of a header nothing to go by."""
    options = ReadOptions(format="text") if extension_of(name) == ".txt" else ReadOptions(header=False)
    table = read_table(given, options).table
    if table.column_names == ["text"] and any("\t" in str(line).strip() for line in table[0].to_pylist()):
        table = read_table(given, ReadOptions(delimiter="\t", header=False)).table  # A spreadsheet's "Text" format.
    rows = [tuple(row.values()) for row in table.to_pylist()]
    if table.column_names != ["text"] and not all(map(is_positional, table.column_names)):
        return tuple(table.column_names), rows
    if table.num_columns > 1:
        return rows[0], rows[1:]
    if has_heading is None:
        is_plain = is_name(given) and extension_of(name) in ("", ".txt")
        has_heading = _is_heading([str(cell).strip() for (cell,) in rows], name, is_plain)
    return ("label",), rows[1:] if has_heading else rows


def _is_heading(cells: list[str], name: str, is_plain: bool) -> bool:
    """A table often has a heading. Plain lines seldom do, so their first is doubted only if it is styled as one."""
    first, *others = list(filter(None, cells)) or [""]
    if folded(first) in _LABEL_COLUMNS:
        return True
    is_styled = first.endswith(":") or (first[:1].isupper() and not any(cell[0].isupper() for cell in others))
    if not others or (is_plain and not is_styled):
        return False
    raise AmbiguityError(
        f"{name}: cannot tell whether {first!r:.60} is a heading or a label.",
        [
            Choice({"descriptions_header": True}, f"a heading, above {listed(others, 4)}"),
            Choice({"descriptions_header": False}, "a label"),
        ],
    )


def _place(header: Sequence[Any], wanted: Sequence[str]) -> int | None:
    cells = [folded(str(cell)) for cell in header]
    return next((cells.index(name) for name in wanted if name in cells), None)


def _checked(rows: Sequence[tuple[Any, Any]], source: str) -> Descriptions:
    meanings: dict[Label, str] = {}
    for label, description in rows:
        label, meaning = label.strip() if isinstance(label, str) else label, " ".join(str(description or "").split())
        if label in (None, ""):
            if meaning:
                raise DataError(f"{source}: the description {meaning!r:.60} has no label. Give it one.")
        elif not isinstance(label, Label):
            raise DataError(f"{source}: {label!r:.60} is no label. Give a name or a number.")
        elif label in meanings:
            raise DataError(f"{source}: the label {label!r:.60} comes twice. Give each label one row.")
        else:
            meanings[label] = meaning
    if not meanings:
        raise DataError(f"{source}: there are no labels in it. Give one on each line.")
    return Descriptions(meanings, source)
