"""A vocabulary that grows as training texts are read."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from shallows import core
from shallows.base.memory import require_memory
from shallows.base.ragged import Indices, Ragged, join_offsets
from shallows.text.features import Features
from shallows.text.vocabulary import KEYS_PER_BUCKET, Vocabulary, index_keys

Scalar = TypeVar("Scalar", bound=np.generic)
_FULL_BUCKET = 5.5  # Mean keys in a bucket at which a growing index is rebuilt.


class Pruned(NamedTuple):
    """`new_rows` takes a builder's ids to the vocabulary's rows, and is None if they are the same."""

    vocabulary: Vocabulary
    frequencies: NDArray[np.uint32]
    new_rows: NDArray[np.uint32] | None

    def renumbered(self, entries: Ragged) -> Ragged:
        """Lists of the builder's ids as lists of rows, in place."""
        if self.new_rows is not None:
            core.renumber_rows(self.new_rows, *entries)
        ids, values, offsets = entries
        return Ragged(ids[: offsets[-1]], values[: offsets[-1]], offsets)


class VocabularyBuilder:
    """Gives each new key the next id, and a row once it has been seen `min_count` times.

    Most keys are never seen again, so need no spelling. The rest arrive roughly in order of frequency, which suits
    the cache.
    """

    def __init__(self, features: Features, min_count: int, capacity: int) -> None:
        self.size = 0
        self._features, self._min_count = features, min_count
        self._keys, self._tally = np.empty(capacity, np.uint64), np.zeros(capacity, np.uint32)
        self.reindex(int(capacity * KEYS_PER_BUCKET / _FULL_BUCKET))
        self._row_ids, self._row_keys = [np.empty(0, np.uint32)], [np.empty(0, np.uint64)]

    def add(self, keys: NDArray[np.uint64], ids: NDArray[np.uint32]) -> Indices:
        """Write each key's id to `ids`. Returns the positions of those that have just earned a row."""
        most = self.size + len(keys)
        if most > self._most_keys:
            require_memory(100 * most, f"A vocabulary of {most:,} entries", "Use shorter n-grams or fewer texts.")
            self.reindex(most)
        self._keys, self._tally = _with_room(self._keys, most), _with_room(self._tally, most)
        self.size = core.assign_rows(self.index, keys, ids, self._keys)
        earned = core.tally_rows(ids, self._tally, self._min_count)
        self._row_ids.append(ids.take(earned))
        self._row_keys.append(keys.take(earned))
        return earned

    def reindex(self, capacity: int) -> None:
        """An index that is quick to search until it holds so many keys."""
        vars(self).pop("index", None)  # First, or both would be in memory.
        self.index = index_keys(self._keys[: self.size], capacity)
        self._most_keys = (capacity // KEYS_PER_BUCKET + 1) * _FULL_BUCKET

    def count(self, ids: NDArray[np.uint32]) -> None:
        """More sightings of ids that have rows."""
        core.tally_rows(ids, self._tally, 0)

    def finish(
        self, strings: Sequence[NDArray[np.uint8]] = (), min_count: int = 1, max_rows: int | None = None
    ) -> Pruned:
        """The commonest `max_rows` of the rows seen `min_count` times. Nothing more can be added.

        `strings` has the lines of the rows that each `add` gave, if they have spellings.
        """
        del self.index, self._keys
        ids, keys = np.concatenate(self._row_ids, dtype=np.int64), np.concatenate(self._row_keys)
        vocabulary = Vocabulary(self._features, keys, np.concatenate([np.empty(0, np.uint8), *strings]))
        frequencies = self._tally.take(ids)
        rows = np.flatnonzero(frequencies >= min_count)
        if max_rows is not None and len(rows) > max_rows:
            rows = rows[np.sort(np.argsort(~frequencies[rows], kind="stable")[:max_rows])]
        if len(rows) < len(ids):
            ids, vocabulary, frequencies = ids[rows], vocabulary.take(rows), frequencies[rows]
        if len(ids) == self.size and self._min_count == 1:
            return Pruned(vocabulary, frequencies, None)
        new_rows = self._tally[: self.size]  # Memory that is already in use is far quicker to write than new.
        new_rows[:] = core.DROPPED
        new_rows[ids] = np.arange(len(ids), dtype=np.uint32)
        return Pruned(vocabulary, frequencies, new_rows)


def expected_keys(entries: int) -> int:
    """Distinct keys grow more slowly than the text (Heaps' law). A wrong guess costs only a rebuild."""
    return int(3 * entries**0.8)


def _with_room(array: NDArray[Scalar], size: int) -> NDArray[Scalar]:
    if size <= len(array):
        return array
    grown = np.zeros(2 * size, array.dtype)
    grown[: len(array)] = array
    return grown


class KeyedRows(NamedTuple):
    """Id i in `rows` stands for keys[i]."""

    keys: NDArray[np.uint64]
    rows: Ragged

    @property
    def nbytes(self) -> int:
        return self.keys.nbytes + sum(part.nbytes for part in self.rows)


def number_keys(blocks: Iterable[tuple[NDArray[np.uint64], Indices]], total: int, min_count: int) -> KeyedRows:
    """Number the keys seen `min_count` times. Each block is keys and offsets, with `total` keys in all."""
    builder = VocabularyBuilder(Features(), min_count, expected_keys(total))
    ids, ones, bounds, size = np.empty(total, np.uint32), np.ones(total, np.float32), [], 0
    for keys, offsets in blocks:
        start, size = size, size + len(keys)
        builder.add(keys, ids[start:size])
        bounds.append(offsets)
    pruned = builder.finish()
    return KeyedRows(pruned.vocabulary.keys, pruned.renumbered(Ragged(ids, ones, join_offsets(bounds))))
