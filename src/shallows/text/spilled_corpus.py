"""A corpus whose ids lie in temporary files, with a vocabulary of bounded size."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shallows.base.progress import track
from shallows.base.ragged import Ragged, offsets_of
from shallows.base.threads import ordered_map
from shallows.text.builder import Pruned, VocabularyBuilder
from shallows.text.corpus import Batch, Weigh, expected_entries
from shallows.text.features import Entries, Features
from shallows.text.spilled import Span, SpilledTexts, Spool, release
from shallows.text.vocabulary import Vocabulary, look_up

MOST_ENTRIES = 1 << 22  # In the vocabulary.
_BLOCK_ENTRIES = 1 << 16
_BLOCKS_IN_BATCH = 48
_FINEST_DIVISION = 32  # Of a block, where labels are many. Smaller ones would take longer to fetch than to learn.
_MOST_READERS = 2  # Each holds a few batches, and one solver cannot use more.
_MOST_REPEATS = np.iinfo(np.uint16).max


class _Block(NamedTuple):
    """Consecutive texts: the first one's row, how many entries each has, and their span in the spools."""

    first_row: int
    lengths: NDArray[np.uint32]
    span: Span


@dataclass(frozen=True, eq=False)
class SpilledCorpus:
    """Trains like a `Corpus`. The spools hold every entry met; `pruned` drops the rare ones as they are read."""

    pruned: Pruned
    blocks: list[_Block]
    ids: Spool
    counts: Spool
    threads: int
    blocks_in_batch: int
    weigh: Weigh | None = None

    @property
    def vocabulary(self) -> Vocabulary:
        return self.pruned.vocabulary

    @property
    def frequencies(self) -> NDArray[np.uint32]:
        return self.pruned.frequencies

    @property
    def nbytes(self) -> int:
        return 12 * len(self.vocabulary) + len(self.vocabulary.strings) + 4 * MOST_ENTRIES

    def weighed(self, weigh: Weigh, threads: int, *, shared: bool) -> "SpilledCorpus":
        """Each batch is weighed as it is read."""
        return replace(self, weigh=weigh, threads=threads)

    def batches(self) -> Iterator[Batch]:
        starts = range(0, len(self.blocks), self.blocks_in_batch)
        return self._read_each([self.blocks[start : start + self.blocks_in_batch] for start in starts])

    def shuffled(self, random: np.random.Generator) -> Iterator[Batch]:
        """Each batch has a block from every stretch of the file, so a file sorted by label is well mixed."""
        count = -(-len(self.blocks) // self.blocks_in_batch)
        stretches = [random.permutation(count) + start for start in range(0, len(self.blocks), count)]
        chosen = [[self.blocks[place] for place in row if place < len(self.blocks)] for row in np.transpose(stretches)]
        return (batch._replace(order=random.permutation(len(batch.order))) for batch in self._read_each(chosen))

    def _read_each(self, batches: list[list[_Block]]) -> Iterator[Batch]:
        return ordered_map(self._read, batches, min(self.threads, _MOST_READERS))

    def _read(self, blocks: list[_Block]) -> Batch:
        spans, offsets = [block.span for block in blocks], offsets_of(np.concatenate([b.lengths for b in blocks]))
        ids, counts = self.ids.read(spans), self.counts.read(spans).astype(np.float32)
        entries = self.pruned.renumbered(Ragged(ids, counts, offsets))
        rows = np.concatenate([block.first_row + np.arange(len(block.lengths)) for block in blocks])
        if self.weigh:
            self.weigh(entries, entries.values)
        return Batch(entries, np.arange(len(rows)), rows)


def spill_corpus(
    texts: SpilledTexts,
    features: Features,
    min_count: int,
    max_rows: int | None,
    threads: int,
    check: Callable[[], None],
    labels: int = 1,
) -> SpilledCorpus:
    """Like `learn_corpus` with distinct entries, until the vocabulary is full; later ones are ignored.

    Blocks are read in a fixed scattered order, so that every part of the file has a say in the vocabulary.
    `check` is called after each, and may raise to stop. With many `labels` they are smaller and a batch has more
    of them, so that it holds most labels even if the file is sorted.
    """
    size = int(texts.offsets[-1] - texts.offsets[0])
    division = min(-(-2 * labels // _BLOCKS_IN_BATCH), _FINEST_DIVISION)
    block_bytes = _BLOCK_ENTRIES * size // max(expected_entries(texts, features), size // 4) // division
    waiting, first_row = [], 0
    for block in texts.blocks(max(block_bytes, 1)):
        waiting.append((first_row, first_row + len(block)))
        first_row += len(block)
    waiting = [waiting[place] for place in np.random.default_rng(0).permutation(len(waiting))]
    ids, counts, blocks, strings = Spool(np.uint32), Spool(np.uint16), list[_Block](), []

    def keep(entries: Ragged) -> None:
        span = ids.append(entries.ids)
        counts.append(np.minimum(entries.values, _MOST_REPEATS))
        blocks.append(_Block(waiting[len(blocks)][0], entries.lengths.astype(np.uint32), span))
        release(texts.data)
        update(len(blocks), "")
        check()

    def read(rows: tuple[int, int]) -> Entries:
        return features.entries(texts.slice(*rows), distinct=True, spelled=True)

    def encode(rows: tuple[int, int]) -> Ragged:
        entries = features.entries(texts.slice(*rows), distinct=True)
        return look_up(builder.index, entries.keys, entries.offsets, entries.counts)

    with track("Indexing", len(waiting)) as update:
        # Every entry is spelled when first met, as it may not recur until the vocabulary is full.
        builder = VocabularyBuilder(features, 1, MOST_ENTRIES + 4 * _BLOCK_ENTRIES)
        for entries in ordered_map(read, waiting, threads):
            numbered = Ragged(np.empty(len(entries.keys), np.uint32), entries.counts, entries.offsets)
            strings.append(entries.lines(builder.add(entries.keys, numbered.ids)))
            keep(numbered)
            if builder.size >= MOST_ENTRIES:
                break
        builder.reindex(builder.size)
        for numbered in ordered_map(encode, waiting[len(blocks) :], threads):
            builder.count(numbered.ids)
            keep(numbered)
    blocks.sort(key=lambda block: block.first_row)
    pruned = builder.finish(strings, min_count, max_rows)
    return SpilledCorpus(pruned, blocks, ids, counts, threads, division * _BLOCKS_IN_BATCH)
