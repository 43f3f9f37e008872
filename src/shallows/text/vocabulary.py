"""The entries that have a row in a model's table, and the index from their keys to those rows."""

from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from shallows import core
from shallows.base.memory import aligned_zeros
from shallows.base.parts import Part, map_parts, require, require_shape
from shallows.base.ragged import NO_FLOATS, Indices, Ragged
from shallows.base.threads import computed_once
from shallows.text.features import NO_LENGTHS, Features, Lengths
from shallows.text.inputs import Packed, Texts

KEYS_PER_BUCKET = 3  # Of eight slots, so about one lookup in a hundred needs a second bucket.
Holder = TypeVar("Holder", bound=Part)


@dataclass(frozen=True, eq=False)
class Vocabulary(Part, kind="vocabulary"):
    """Row i belongs to keys[i]. `strings` spells each row on a line of its own while training, and is then emptied."""

    features: Features
    keys: NDArray[np.uint64]
    strings: NDArray[np.uint8] = field(default_factory=lambda: np.empty(0, np.uint8))

    def __post_init__(self) -> None:
        require_shape("keys", self.keys, None)
        require_shape("strings", self.strings, None)
        require(len(self.keys) < 1 << 29, "fewer than 2^29 rows")

    def __len__(self) -> int:
        return len(self.keys)

    @computed_once
    def index(self) -> "core.Index":
        return index_keys(self.keys)

    def for_core(self, unseen_subwords: Lengths | None = None) -> Any:
        """With `unseen_subwords`, a word that has no row counts through its subwords of those lengths."""
        return self.index, self.features.lengths, unseen_subwords or NO_LENGTHS

    def encode(self, block: Texts, *, distinct: bool = False) -> Ragged:
        """Each text's known rows in order, or, if `distinct`, each once with its count."""
        return Ragged(*core.text_rows(self.for_core(), block.packed, distinct))

    def rows_of(self, keys: NDArray[np.uint64]) -> Indices:
        """The row of each key, or -1."""
        found, _, offsets = look_up(self.index, keys, np.arange(len(keys) + 1))
        rows = np.full(len(keys), -1, np.int64)
        rows[np.diff(offsets) > 0] = found
        return rows

    def spell(self, rows: Indices | None = None) -> list[str]:
        """The strings of some rows, or of all; empty strings where they were not kept."""
        chosen = self if rows is None else self.take(rows)
        lines = chosen.strings.tobytes().decode(errors="replace").split("\n")[:-1]
        return lines if len(lines) == len(chosen) else [""] * len(chosen)

    def lines(self) -> Texts:
        """Each row's spelling and its newline; no lines at all where spellings were not kept."""
        return Texts(Packed(self.strings, np.append(0, np.flatnonzero(self.strings == ord("\n")) + 1)))

    def take(self, rows: Indices) -> "Vocabulary":
        lines = self.lines()
        if len(lines) != len(self):
            return Vocabulary(self.features, self.keys[rows])
        return Vocabulary(self.features, self.keys[rows], lines.take(rows).data)

    def union(self, other: "Vocabulary", features: Features) -> "Vocabulary":
        """These rows, then those of `other` that they lack."""
        new = other.take(np.flatnonzero(self.rows_of(other.keys) < 0))
        return Vocabulary(features, np.append(self.keys, new.keys), np.append(self.strings, new.strings))


def without_spellings(holder: Holder) -> Holder:
    """Nothing that is kept may quote its training texts. Predicting needs the keys alone."""

    def unspelled(part: Any) -> Any:
        return Vocabulary(part.features, part.keys) if isinstance(part, Vocabulary) and len(part.strings) else part

    return map_parts(holder, unspelled)  # type: ignore[no-any-return]


def index_keys(keys: NDArray[np.uint64], capacity: int = 0) -> "core.Index":
    """An index of `keys`, with room for `capacity` in all, whose buckets are whole cache lines."""
    buckets = max(len(keys), capacity) // KEYS_PER_BUCKET + 1
    return core.index_keys(keys, aligned_zeros((buckets * core.BUCKET_WORDS,), np.uint32))


def index_distinct(keys: NDArray[np.uint64]) -> tuple["core.Index", NDArray[np.uint32]]:
    """An index that numbers the distinct keys as they first occur, and each key's number."""
    index, rows = index_keys(keys[:0], len(keys) // 2), np.empty(len(keys), np.uint32)
    core.assign_rows(index, keys, rows, np.empty_like(keys))
    return index, rows


def look_up(
    index: "core.Index", keys: NDArray[np.uint64], offsets: Indices, counts: NDArray[np.float32] = NO_FLOATS
) -> Ragged:
    """For lists of keys, the rows of those that the index has. Each counts once, unless `counts` is given."""
    return Ragged(*core.find_rows(index, (keys, offsets), counts))
