"""JSON objects kept as bytes. Fields are read where they lie, and new ones are spliced in before a closing brace."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from shallows import core
from shallows.base.arrow import Flags, between, numbers, spans, strings
from shallows.base.ragged import Indices, offsets_of
from shallows.data.formats.json_files import parse_object
from shallows.data.nesting import MISSING, field_at, set_field
from shallows.scoring.batches import Added
from shallows.scoring.json_text import Piece, concatenated, either, json_text, to_json
from shallows.text.inputs import Texts

# What the scan notes of each field, or ABSENT: where its value lies in the line, where a string's content was
# copied to, and whether an object has any field. Then what it says of a line in place of where its object closes.
START, STOP, TEXT_START, TEXT_STOP, FILLED = range(5)
NOTES, ABSENT = 5, -1
DOUBTFUL, BLANK = -1, -2

_ROOT = ""
_OPEN_OBJECT, _OPEN_ARRAY, _NULL = b"{[n"
Tree = dict[str, Any]  # Each name holds a field's text for every row, or another tree.


@dataclass(frozen=True, eq=False)
class JsonObjects:
    """`notes` is what the kernel found at each path. Where a row is not `plain`, only the root's notes hold."""

    data: np.ndarray
    contents: np.ndarray
    notes: dict[str, Indices]
    plain: Flags

    @staticmethod
    def scan(lines: bytes, starts: Indices, names: Iterable[str]) -> tuple["JsonObjects", Indices]:
        """With what the kernel made of each line. Pass those that are not plain to `accept`, or leave them out."""
        leaves = [f".{name}" for name in names]
        paths = list(dict.fromkeys([_ROOT, *(parent for leaf in leaves for parent in _parents(leaf)), *leaves]))
        encoded = [path.encode(errors="surrogatepass") for path in paths]
        spelt, bounds = np.frombuffer(b"".join(encoded), np.uint8), offsets_of(list(map(len, encoded)))
        data = np.frombuffer(lines + bytes(core.SCAN_PADDING), np.uint8)
        notes, contents = np.empty((len(starts), len(paths), NOTES), np.int64), np.empty_like(data)
        closes = core.find_fields(data, starts, (spelt, bounds), notes.ravel(), contents)
        notes[:, 0, START] = starts  # Spaces before an object are copied with it.
        found = JsonObjects(data, contents, dict(zip(paths, notes.swapaxes(0, 1), strict=True)), closes >= 0)
        for parent in {parent for leaf in leaves for parent in _parents(leaf)} - {_ROOT}:
            opening = found.notes[parent][:, START]  # A null is replaced, and a string may hold an object.
            found.plain[(opening != ABSENT) & (data[opening] != _OPEN_OBJECT)] = False
        return found, closes

    def accept(self, row: int, start: int, line: bytes) -> None:
        """Note where the object lies in a line that the full parser has read."""
        first, last, root = line.index(b"{"), line.rindex(b"}"), self.notes[_ROOT][row]
        root[START], root[STOP] = start + first, start + last + 1
        root[FILLED] = 1 if line[first + 1 : last].strip() else ABSENT

    def take(self, rows: Indices) -> "JsonObjects":
        return replace(self, notes={path: notes[rows] for path, notes in self.notes.items()}, plain=self.plain[rows])

    def records(self, rows: Flags | slice = slice(None)) -> list[dict[str, Any]]:
        bounds = self.notes[_ROOT][rows][:, [START, STOP]].tolist()
        return [parse_object(self.data[start:stop].tobytes()) for start, stop in bounds]

    def has(self, name: str) -> Flags:
        """Only of the plain rows is it known."""
        return self.plain & (self.notes[f".{name}"][:, START] != ABSENT)

    def has_string(self, name: str) -> Flags:
        return self.plain & (self.notes[f".{name}"][:, TEXT_START] != ABSENT)

    def has_container(self, name: str) -> Flags:
        return self.has(name) & np.isin(self.data[self.notes[f".{name}"][:, START]], (_OPEN_OBJECT, _OPEN_ARRAY))

    def plain_cells(self, name: str) -> pa.Array:
        """For each plain row, its string there, or its number or truth value as written; else an empty string."""
        notes = self.notes[f".{name}"][self.plain]
        quoted = notes[:, TEXT_START] != ABSENT
        if quoted.all():
            return between(self.contents, notes[:, TEXT_START], notes[:, TEXT_STOP])
        bare = ~quoted & (notes[:, START] != ABSENT) & (self.data[notes[:, START]] != _NULL)
        found = between(self.contents, notes[quoted, TEXT_START], notes[quoted, TEXT_STOP])
        written = between(self.data, notes[bare, START], notes[bare, STOP])
        empty = spans(b"", np.zeros(len(notes) - len(found) - len(written) + 1, np.int64))
        return interleaved([found, written, empty], np.where(quoted, 0, np.where(bare, 1, 2)))

    def any_has(self, name: str) -> bool:
        return bool(self.has(name).any()) or any(
            field_at(record, name) is not MISSING for record in self.records(~self.plain)
        )

    def written(self, name: str) -> pa.Array:
        """The field's JSON text in each row, or `null`."""
        found = self.has(name)
        notes = self.notes[f".{name}"][found]
        parsed = (field_at(record, name) for record in self.records(~self.plain))
        others = strings("null" if value is MISSING else _dumped(value) for value in parsed)
        nulls = strings(["null"] * int((self.plain & ~found).sum()))
        kinds = np.where(found, 0, np.where(self.plain, 1, 2))
        return interleaved([between(self.data, notes[:, START], notes[:, STOP]), nulls, others], kinds)

    def only(self, names: Iterable[str], added: Iterable[str]) -> "JsonObjects":
        """Objects of just these fields, none inside another, ready to take the `added` ones."""
        members = _members(_tree({name: self.written(name) for name in names}))
        lines = Texts(concatenated([b"{", *members[1:], b"}\n"]))
        starts, text = lines.offsets[:-1], lines.data[: lines.offsets[-1]].tobytes()
        objects, _ = JsonObjects.scan(text, starts, added)
        for row in np.flatnonzero(~objects.plain).tolist():
            objects.accept(row, starts[row], text[starts[row] : lines.offsets[row + 1]])
        return objects

    def lines_with(self, added: Added) -> pa.Array:
        """Each object with the new fields, and a newline."""
        if self.plain.all() or not any("." in name for name in added):
            return self._spliced(added)
        odd, records = np.flatnonzero(~self.plain), self.records(~self.plain)
        for name, column in added.items():
            for record, value in zip(records, column.take(numbers(odd)).to_pylist(), strict=True):
                set_field(record, name, value)
        usual = {name: column.filter(numbers(self.plain)) for name, column in added.items()}
        spliced = self.take(np.flatnonzero(self.plain))._spliced(usual)
        return interleaved([spliced, strings(_dumped(record) + "\n" for record in records)], ~self.plain)

    def _spliced(self, added: Added) -> pa.Array:
        tree = _tree({name: json_text(column) for name, column in added.items()})
        places, texts = zip(*self._insertions(_ROOT, tree), strict=True)
        order, pieces = np.argsort(places, axis=0), list[Piece]()
        start = self.notes[_ROOT][:, START]
        for stop, chosen in zip(np.sort(places, axis=0), order, strict=True):
            pieces += [between(self.data, start, stop), pc.choose(numbers(chosen), *texts) if texts[1:] else texts[0]]
            start = stop
        return concatenated([*pieces, b"}\n"])

    def _insertions(self, path: str, tree: Tree) -> list[tuple[Indices, pa.Array]]:
        """For the object at `path` and each below it: where in each row its new fields go, and their text."""
        notes, fields, below = self.notes[path], list[Piece](), []
        for name, value in tree.items():
            member = _members({name: value})
            if isinstance(value, dict):  # It is written whole only where the row lacks it.
                member = [either(self.notes[f"{path}.{name}"][:, START] == ABSENT, concatenated(member), b"")]
                below += self._insertions(f"{path}.{name}", value)
            fields += member
        text, present = concatenated(fields), notes[:, START] != ABSENT
        if not (filled := notes[:, FILLED] != ABSENT).all():
            text = either(filled, text, either(present, pc.utf8_slice_codeunits(text, 1), b""))
        return [(np.where(present, notes[:, STOP], self.notes[_ROOT][:, STOP]) - 1, text), *below]


def interleaved(parts: list[pa.Array], kinds: np.ndarray) -> pa.Array:
    """Row i is the next string of parts[kinds[i]]."""
    if not kinds.any():
        return parts[0]
    return pa.concat_arrays(parts).take(numbers(np.argsort(np.argsort(kinds, kind="stable"))))


def _parents(path: str) -> list[str]:
    return [path[:place] for place, character in enumerate(path) if character == "."]


def _tree(fields: Mapping[str, pa.Array]) -> Tree:
    tree: Tree = {}
    for name, text in fields.items():
        set_field(tree, name, text)
    return tree


def _members(tree: Tree) -> list[Piece]:
    """The text of each field, after a comma."""
    pieces: list[Piece] = []
    for name, value in tree.items():
        written = [b"{", *_members(value)[1:], b"}"] if isinstance(value, dict) else [value]
        pieces += [b",", to_json(name) + b":", *written]
    return pieces


def _dumped(value: Any) -> str:
    """Half a surrogate pair becomes its JSON escape."""
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode(errors="backslashreplace").decode()
