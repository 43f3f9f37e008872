"""From a text to its vector: rows of a table, pooled."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from shallows import core
from shallows.base.parts import Part, require
from shallows.base.ragged import Ragged
from shallows.models.pooling.base import Pooling
from shallows.models.scorer import Float32
from shallows.models.scorers.tables import Ids, StoredRows
from shallows.text.inputs import Texts
from shallows.text.tokeniser import Tokeniser
from shallows.text.vocabulary import Vocabulary


class TextEncoder(Part, ABC):
    """What gives a head one vector for each text."""

    @property
    @abstractmethod
    def width(self) -> int: ...

    @property
    @abstractmethod
    def parameters(self) -> int: ...

    @abstractmethod
    def encode(self, block: Texts) -> tuple[Float32, NDArray[np.bool_]]:
        """Each text's vector, and whether anything in it is known."""


@dataclass(frozen=True, eq=False)
class Encoder(TextEncoder, kind="encoder"):
    """A text's vector = pooling(the table's rows for the known entries among its first `max_tokens` tokens).

    The table is its `sections` end to end, so that snapshots share the rows that never train.
    """

    vocabulary: Vocabulary
    sections: tuple[StoredRows, ...]
    pooling: Pooling
    max_tokens: int | None = None

    def __post_init__(self) -> None:
        shapes = [section.values.shape for section in self.sections]
        require(len({width for _, width in shapes}) == 1 and self.dim, "sections of one width")
        require(sum(rows for rows, _ in shapes) == len(self.vocabulary), "a row for each entry")
        require(self.pooling.fits(len(self.vocabulary), self.dim), "a pooling that fits the table")
        require(self.max_tokens is None or 0 < self.max_tokens < 1 << 31, "max_tokens of one or more")

    @property
    def dim(self) -> int:
        return int(self.sections[0].values.shape[1])

    @property
    def width(self) -> int:
        return self.pooling.width(self.dim)

    @property
    def parameters(self) -> int:
        return len(self.vocabulary) * self.dim + sum(array.size for array in self.pooling.parameters)

    def vectors(self, rows: Ids | None = None) -> Float32:
        """Some rows of the table, or all."""
        rows = np.arange(len(self.vocabulary), dtype=np.uint32) if rows is None else rows.astype(np.uint32, copy=False)
        vectors, first = np.empty((len(rows), self.dim), np.float32), 0
        for section in self.sections:
            section.fill(vectors, rows, first)
            first += len(section.values)
        return vectors

    def encode(self, block: Texts) -> tuple[Float32, NDArray[np.bool_]]:
        ids, _, offsets = self.vocabulary.encode(first_tokens(block, self.max_tokens))
        rows, places = core.distinct_rows(ids, len(self.vocabulary))
        pooled, _ = self.pooling.pool(self.vectors(rows), Ragged(places, self.pooling.weigh(ids), offsets))
        return pooled, offsets[1:] > offsets[:-1]


def first_tokens(texts: Texts, count: int | None) -> Texts:
    """Each text cut to `count` tokens, or whole for None."""
    if count is None:
        return texts
    import pyarrow as pa

    from shallows.base.arrow import between

    parts = []
    for block in texts.blocks():
        token_bytes, starts, _, offsets = block.tokens(Tokeniser())
        cuts = np.minimum(offsets[:-1] + count, offsets[1:])
        parts.append(between(token_bytes, starts[offsets[:-1]], starts[cuts]))
    return Texts(pa.concat_arrays(parts))
