"""Rows for keys that are not a text's n-grams and have no spelling: the features of tokens and of pairs."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shallows.kernels.index import renumber_rows
from shallows.ragged import Indices, Ragged, join_offsets
from shallows.text.corpus import VocabularyBuilder
from shallows.text.features import Entries, Features


class KeyedRows(NamedTuple):
    """Id i in `rows` stands for keys[i]."""

    keys: NDArray[np.uint64]
    rows: Ragged

    @property
    def nbytes(self) -> int:
        return self.keys.nbytes + sum(part.nbytes for part in self.rows)


def number_keys(blocks: Iterable[tuple[NDArray[np.uint64], Indices]], total: int, min_count: int) -> KeyedRows:
    """Number the keys seen `min_count` times. Each block is keys and offsets, with `total` keys in all."""
    builder = VocabularyBuilder(Features(), int(3 * total**0.8))
    ids, ones, bounds, size = np.empty(total, np.uint32), np.ones(total, np.float32), [], 0
    for keys, offsets in blocks:
        start, size = size, size + len(keys)
        unspelled = Entries(keys, ones[start:size], np.zeros(len(keys), np.uint64), offsets)
        builder.add(unspelled, np.empty(0, np.uint8), ids[start:size])
        bounds.append(offsets)
    offsets, kept = join_offsets(bounds), builder.survivors(min_count, None)
    renumber_rows(builder.renumbering(kept), ids, ones, offsets)
    return KeyedRows(builder.vocabulary(kept).keys, Ragged(ids[: offsets[-1]], ones[: offsets[-1]], offsets))
