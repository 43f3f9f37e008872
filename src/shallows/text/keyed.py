"""Rows for keys that are not a text's n-grams and have no spelling: the features of tokens and of pairs."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shallows.ragged import Indices, Ragged, join_offsets
from shallows.text.builder import VocabularyBuilder, expected_keys
from shallows.text.features import Features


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
