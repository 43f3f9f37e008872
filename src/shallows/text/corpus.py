"""Learning a vocabulary from training texts, and their ids, in one pass."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from shallows.kernels.index import BUCKET, DROPPED, assign_rows, record_rows, renumber_rows, tally_rows
from shallows.ragged import Indices, Ragged, join_offsets
from shallows.runtime.memory import require_memory
from shallows.runtime.threads import ordered_map
from shallows.text.features import Entries, Features
from shallows.text.inputs import Texts
from shallows.text.vocabulary import KEYS_PER_BUCKET, Vocabulary, index_keys, take_lines

Scalar = TypeVar("Scalar", bound=np.generic)
Weigh = Callable[[Ragged], NDArray[np.float32]]
_FULL_BUCKET = 5.5  # Mean keys in a bucket at which a growing index is rebuilt.


class Batch(NamedTuple):
    """Some texts' entries, and the order to visit them in. `rows` says which texts; None is all, in place."""

    entries: Ragged
    order: Indices
    rows: Indices | None = None

    def own(self, values: np.ndarray) -> np.ndarray:
        """This batch's part of an array with a row for each text."""
        return values if self.rows is None else values[self.rows]

    def own_lists(self, lists: Ragged) -> Ragged:
        return lists if self.rows is None else lists.take(self.rows)


@dataclass(frozen=True, eq=False)
class Corpus:
    """Training texts as rows. `frequencies` counts each row's entries: its texts, if they are distinct."""

    vocabulary: Vocabulary
    entries: Ragged
    frequencies: NDArray[np.uint32]

    @property
    def nbytes(self) -> int:
        return 8 * len(self.entries.ids) + 12 * len(self.vocabulary) + len(self.vocabulary.strings)

    def weighed(self, weigh: Weigh) -> "Corpus":
        """With the values that `weigh` gives in place of the counts."""
        return replace(self, entries=self.entries._replace(values=weigh(self.entries)))

    def batches(self) -> Iterator[Batch]:
        yield Batch(self.entries, np.arange(len(self.entries.offsets) - 1))

    def shuffled(self, random: np.random.Generator) -> Iterator[Batch]:
        """One epoch. What fits in memory is a single batch."""
        yield Batch(self.entries, random.permutation(len(self.entries.offsets) - 1))


class VocabularyBuilder:
    """Gives each new key the next row. First appearance is roughly order of frequency, which suits the cache."""

    def __init__(self, features: Features, expected_rows: int = 0) -> None:
        self.features = features
        self.size = 0
        self._keys = np.empty(expected_rows, np.uint64)
        self._ends = np.zeros(expected_rows + 1, np.int64)
        self._strings = np.empty(16 * expected_rows, np.uint8)
        self._tally = np.zeros(expected_rows, np.uint32)
        self._index = index_keys(self._keys[:0], int(expected_rows * KEYS_PER_BUCKET / _FULL_BUCKET))

    @property
    def frequencies(self) -> NDArray[np.uint32]:
        return self._tally[: self.size]

    def add(self, entries: Entries, spelling: NDArray[np.uint8], ids: NDArray[np.uint32]) -> None:
        """Write the row of each of a block's entries (made with `spelled=True`) to `ids`."""
        most = self.size + len(entries.keys)
        if most > len(self._index) // BUCKET * _FULL_BUCKET:
            require_memory(100 * most, f"A vocabulary of {most:,} entries", "Use shorter n-grams or fewer texts.")
            self._index = index_keys(self._keys[: self.size], int(1.5 * most))
        firsts = np.empty(len(entries.keys) + 1, np.uint32)
        firsts = firsts[: assign_rows(self._index, self.size, entries.keys, ids, firsts)]
        spans = entries.spans[firsts].view(np.uint32).reshape(-1, 2)
        new_bytes = int((spans[:, 0] - spans[:, 1]).sum()) + len(firsts)
        start, self.size = self.size, self.size + len(firsts)
        self._keys, self._tally = _with_room(self._keys, self.size), _with_room(self._tally, self.size)
        self._ends = _with_room(self._ends, self.size + 1)
        self._strings = _with_room(self._strings, int(self._ends[start]) + new_bytes + 16)
        record_rows(
            firsts, entries.keys, entries.spans, spelling, self._keys[start:], self._ends[start:], self._strings
        )
        tally_rows(ids, self._tally)

    def survivors(self, min_count: int, max_rows: int | None) -> Indices:
        rows = np.flatnonzero(self.frequencies >= min_count)
        if max_rows is not None and len(rows) > max_rows:
            commonest = np.argsort(~self.frequencies[rows], kind="stable")[:max_rows]
            rows = rows[np.sort(commonest)]
        return rows

    def renumbering(self, rows: Indices) -> NDArray[np.uint32]:
        """For `renumber_rows`, to keep only `rows`."""
        new_rows = np.full(self.size, DROPPED, np.uint32)
        new_rows[rows] = np.arange(len(rows))
        return new_rows

    def vocabulary(self, rows: Indices) -> Vocabulary:
        return Vocabulary(self.features, self._keys[rows], take_lines(self._strings, self._ends[: self.size + 1], rows))


def _with_room(array: NDArray[Scalar], size: int) -> NDArray[Scalar]:
    if size <= len(array):
        return array
    grown = np.zeros(2 * size, array.dtype)
    grown[: len(array)] = array
    return grown


def learn_corpus(
    texts: Texts,
    features: Features,
    *,
    distinct: bool,
    min_count: int = 1,
    max_rows: int | None = None,
    threads: int = 1,
) -> Corpus:
    """Keep the entries seen `min_count` times or more, and of those the commonest `max_rows`."""

    def read(block: Texts) -> tuple[Entries, NDArray[np.uint8]]:
        return features.entries(block, distinct=distinct, spelled=True), block.tokens(features.tokeniser).spelling

    expected = expected_entries(texts, features)
    require_memory(8 * expected, f"Holding about {expected:,} entries", "Use shorter n-grams or fewer texts.")
    # Distinct entries grow more slowly than the text (Heaps' law); a wrong guess costs only a rebuild.
    builder = VocabularyBuilder(features, int(3 * expected**0.8))
    ids, counts, offsets, size = np.empty(expected, np.uint32), np.empty(expected, np.float32), [], 0
    # This thread numbers the rows, which cannot be shared out; the others tokenise ahead of it.
    for entries, spelling in ordered_map(read, texts.blocks(), threads):
        start, size = size, size + len(entries.keys)
        ids, counts = _with_room(ids, size), _with_room(counts, size)
        builder.add(entries, spelling, ids[start:size])
        counts[start:size] = entries.counts
        offsets.append(entries.offsets)
    bounds, rows = join_offsets(offsets), builder.survivors(min_count, max_rows)
    if len(rows) < builder.size:
        renumber_rows(builder.renumbering(rows), ids, counts, bounds)
    kept = Ragged(ids[: bounds[-1]], counts[: bounds[-1]], bounds)
    return Corpus(builder.vocabulary(rows), kept, builder.frequencies[rows])


def expected_entries(texts: Texts, features: Features) -> int:
    size = int(texts.offsets[-1] - texts.offsets[0])
    per_character = sum(
        longest - shortest + 1 for shortest, longest in filter(None, (features.chars, features.subwords))
    )
    return size * features.ngrams // 4 + size * per_character
