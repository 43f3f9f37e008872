"""The entries that have a row in a model's table."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from shallows.arrow import numbers, spans
from shallows.ragged import Indices, Ragged
from shallows.runtime.once import computed_once
from shallows.storage.parts import Part, require, require_shape
from shallows.text.features import Features
from shallows.text.index import index_keys, look_up
from shallows.text.inputs import Texts


@dataclass(frozen=True, eq=False)
class Vocabulary(Part, kind="vocabulary"):
    """Row i belongs to keys[i]. `strings` spells each row on a line of its own, or is empty to save space."""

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
    def index(self) -> NDArray[np.uint32]:
        return index_keys(self.keys)

    def encode(self, block: Texts, *, distinct: bool = False) -> Ragged:
        """Each text's known rows in order, or, if `distinct`, each once with its count."""
        entries = self.features.entries(block, distinct=distinct)
        return look_up(self.index, entries.keys, entries.offsets, entries.counts)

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
        return Texts(spans(self.strings, np.append(0, np.flatnonzero(self.strings == ord("\n")) + 1)))

    def take(self, rows: Indices) -> "Vocabulary":
        lines = self.lines()
        if len(lines) != len(self):
            return Vocabulary(self.features, self.keys[rows])
        return Vocabulary(self.features, self.keys[rows], Texts(lines.array.take(numbers(rows))).data)

    def union(self, other: "Vocabulary", features: Features) -> "Vocabulary":
        """These rows, then those of `other` that they lack."""
        new = other.take(np.flatnonzero(self.rows_of(other.keys) < 0))
        return Vocabulary(features, np.append(self.keys, new.keys), np.append(self.strings, new.strings))
