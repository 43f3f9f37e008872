"""Learning a vocabulary from training texts, and their ids, in one pass."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from shallows.base.memory import require_memory
from shallows.base.ragged import Indices, Ragged, join_offsets
from shallows.base.threads import map_with_turns, parallel_map
from shallows.text.builder import VocabularyBuilder, expected_keys
from shallows.text.features import Features
from shallows.text.inputs import Texts
from shallows.text.vocabulary import Vocabulary

# Writes the weights of some entries to an array as long as their values, which may be those values.
Weigh = Callable[[Ragged, NDArray[np.float32]], object]


_TEXTS_WEIGHED_AT_ONCE = 2048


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

    def weighed(self, weigh: Weigh, threads: int, *, shared: bool) -> "Corpus":
        """With the values that `weigh` gives in place of the counts, which it overwrites unless they are `shared`."""
        entries = self.entries
        values = np.empty_like(entries.values) if shared else entries.values
        starts = range(0, len(entries.offsets) - 1, _TEXTS_WEIGHED_AT_ONCE)
        parts = (
            entries._replace(offsets=entries.offsets[start : start + _TEXTS_WEIGHED_AT_ONCE + 1]) for start in starts
        )
        parallel_map(lambda part: weigh(part, values), parts, threads)
        return replace(self, entries=entries._replace(values=values))

    def batches(self) -> Iterator[Batch]:
        yield Batch(self.entries, np.arange(len(self.entries.offsets) - 1))

    def shuffled(self, random: np.random.Generator) -> Iterator[Batch]:
        """One epoch. What fits in memory is a single batch."""
        yield Batch(self.entries, random.permutation(len(self.entries.offsets) - 1))


class _GrowingArray:
    """A flat array that grows without moving what is in it, so that several threads can fill their parts."""

    def __init__(self, expected: int, dtype: DTypeLike) -> None:
        self._full: list[np.ndarray] = []
        self._last, self._used = np.empty(expected, dtype), 0

    def reserve(self, size: int) -> np.ndarray:
        if self._used + size > len(self._last):
            self._full.append(self._last[: self._used])
            self._last, self._used = np.empty(len(self._last) + size, self._last.dtype), 0
        self._used += size
        return self._last[self._used - size : self._used]

    def joined(self) -> np.ndarray:
        return np.concatenate([*self._full, self._last[: self._used]]) if self._full else self._last[: self._used]


def learn_corpus(
    texts: Texts,
    features: Features,
    *,
    distinct: bool,
    spelled: bool = True,
    min_count: int = 1,
    max_rows: int | None = None,
    threads: int = 1,
) -> Corpus:
    """Keep the entries seen `min_count` times or more, and of those the commonest `max_rows`."""
    expected = expected_entries(texts, features)
    require_memory(8 * expected, f"Holding about {expected:,} entries", "Use shorter n-grams or fewer texts.")
    builder = VocabularyBuilder(features, min_count, expected_keys(expected))
    all_ids, all_counts = _GrowingArray(expected, np.uint32), _GrowingArray(expected, np.float32)

    def read(block: Texts, turn: Callable[[], Any]) -> tuple[Indices, NDArray[np.uint8]]:
        entries = features.entries(block, distinct=distinct, spelled=spelled)
        ids = np.empty(len(entries.keys), np.uint32)
        with turn():
            earned = builder.add(entries.keys, ids)
            own_ids, own_counts = all_ids.reserve(len(ids)), all_counts.reserve(len(ids))
        own_ids[:], own_counts[:] = ids, entries.counts  # New memory is slow to touch, so not during the turn.
        return entries.offsets, entries.lines(earned if spelled else earned[:0])

    offsets, strings = zip(*map_with_turns(read, texts.blocks(), threads), strict=True)
    pruned = builder.finish(strings, max_rows=max_rows)
    entries = pruned.renumbered(Ragged(all_ids.joined(), all_counts.joined(), join_offsets(offsets)))
    return Corpus(pruned.vocabulary, entries, pruned.frequencies)


def expected_entries(texts: Texts, features: Features) -> int:
    size = int(texts.offsets[-1] - texts.offsets[0])
    per_character = sum(
        longest - shortest + 1 for shortest, longest in filter(None, (features.chars, features.subwords))
    )
    return size * features.ngrams // 4 + size * per_character
