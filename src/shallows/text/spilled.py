"""Texts too many to keep in memory. They have the same interface, over a mapped temporary file."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from shallows.arrow import spans
from shallows.ragged import Indices, offsets_of
from shallows.runtime.spill import Spool, release
from shallows.text.inputs import BLOCK_BYTES, Texts

SPILL_BYTES = 128 << 20
_RESIDENT_BYTES = 16 << 20  # How far reading moves through the file before its pages are handed back.


@dataclass(frozen=True, eq=False)
class SpilledTexts(Texts):
    """`array` lies in `mapped`. Its blocks, and any small selection of it, are plain `Texts`."""

    mapped: NDArray[np.uint8]

    def blocks(self, size: int = BLOCK_BYTES) -> Iterator[Texts]:  # type: ignore[override]
        for number, block in enumerate(super().blocks(size), 1):
            yield block
            if number % (_RESIDENT_BYTES // size + 1) == 0:
                release(self.mapped)
        release(self.mapped)

    def take(self, rows: Indices) -> Texts:  # type: ignore[override]
        """Rows in file order are read in one pass. Others are sorted for it, and must then fit in memory."""
        if (np.diff(rows) < 0).any():
            order = np.argsort(rows, kind="stable")
            return Texts(self.take(rows[order]).array.take(np.argsort(order)))
        cuts = np.flatnonzero(np.diff(self.offsets[rows] // _RESIDENT_BYTES)) + 1
        return collect_texts(map(self._copy, np.split(rows, cuts)))

    def _copy(self, rows: Indices) -> Texts:
        texts = Texts(self.array.take(rows))
        release(self.mapped)
        return texts


class TextCollector:
    """Joins batches of texts: in memory while they are small, and on disk past `SPILL_BYTES`."""

    def __init__(self) -> None:
        self._held: list[Texts] = []
        self._lengths: list[NDArray[np.uint32]] = []
        self._size = 0
        self._spool: Spool | None = None

    def append(self, texts: Texts) -> None:
        self._held.append(texts)
        self._size += int(texts.offsets[-1] - texts.offsets[0])
        if self._size > SPILL_BYTES:
            self._spool = self._spool or Spool(np.uint8)
            for held in self._held:
                self._spool.append(held.data[held.offsets[0] : held.offsets[-1]])
                self._lengths.append(np.diff(held.offsets).astype(np.uint32))
            self._held.clear()

    def finish(self) -> Texts:
        if self._spool is None:
            arrays = [texts.array for texts in self._held] or [pa.array([], pa.large_string())]
            return Texts(arrays[0] if len(arrays) == 1 else pa.concat_arrays(arrays))
        mapped, offsets = self._spool.mapped(), offsets_of(np.concatenate(self._lengths))
        return SpilledTexts(spans(mapped, offsets), mapped)


def collect_texts(batches: Iterable[Texts]) -> Texts:
    collector = TextCollector()
    for texts in batches:
        collector.append(texts)
    return collector.finish()
