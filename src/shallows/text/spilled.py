"""Texts too many to keep in memory. They have the same interface, over a mapped temporary file."""

import mmap
import tempfile
import threading
import weakref
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import IO

import numpy as np
import pyarrow as pa
from numpy.typing import DTypeLike, NDArray

from shallows.base.errors import OutputError
from shallows.base.ragged import Indices, offsets_of
from shallows.text.inputs import BLOCK_BYTES, Packed, Texts

SPILL_BYTES = 128 << 20
_RESIDENT_BYTES = 16 << 20  # How far reading moves through the file before its pages are handed back.
Span = tuple[int, int]


class Spool:
    """A flat array, written piece by piece and only then read. Its disk space goes with it, or with the process."""

    def __init__(self, dtype: DTypeLike) -> None:
        self._dtype, self._size, self._lock = np.dtype(dtype), 0, threading.Lock()
        with _explained():
            self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, _discard, self._file)

    def append(self, values: np.ndarray) -> Span:
        with _explained():
            self._file.write(np.ascontiguousarray(values, self._dtype).data)
            self._file.flush()
        self._size += len(values)
        return self._size - len(values), self._size

    def read(self, spans: Sequence[Span]) -> np.ndarray:
        """A new array of some of the pieces, end to end."""
        values, size = np.empty(sum(stop - start for start, stop in spans), self._dtype), 0
        with self._lock:
            for start, stop in spans:
                self._file.seek(start * self._dtype.itemsize)
                self._file.readinto(values[size : size + stop - start].data)
                size += stop - start
        return values

    def mapped(self) -> np.ndarray:
        """The whole array, read-only. Pages count as this process's memory from when they are read to `release`."""
        return np.frombuffer(mmap.mmap(self._file.fileno(), 0, access=mmap.ACCESS_READ), self._dtype)


class RowsOnDisk:
    """A float32 matrix, zero at first, whose rows are read and written by index. For one thread."""

    def __init__(self, width: int) -> None:
        self._width = width
        with _explained():
            self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        weakref.finalize(self, _discard, self._file)

    def __getitem__(self, rows: Indices) -> NDArray[np.float32]:
        matrix = np.zeros((len(rows), self._width), np.float32)
        for row, values in zip(rows.tolist(), matrix, strict=True):
            self._file.seek(row * values.nbytes)
            self._file.readinto(values.data)
        return matrix

    def __setitem__(self, rows: Indices, matrix: NDArray[np.float32]) -> None:
        with _explained():
            for row, values in zip(rows.tolist(), matrix, strict=True):
                self._file.seek(row * values.nbytes)
                rest = values.data.cast("B")
                while rest:  # As a disk fills, a write falls short before one fails.
                    rest = rest[self._file.write(rest) :]


def release(mapped: np.ndarray) -> None:
    """Hand back the pages of an array from `Spool.mapped`. It can still be read, by any thread."""
    if hasattr(mmap, "MADV_DONTNEED"):  # Windows trims such pages by itself.
        mapped.base.obj.madvise(mmap.MADV_DONTNEED)  # type: ignore[union-attr]


def _discard(file: IO[bytes]) -> None:
    with suppress(OSError):  # After a failed write, closing tries it again.
        file.close()


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OutputError(
            f"Large data is kept in temporary files, and writing one failed ({error.strerror}). "
            "Set TMPDIR to a folder on a disk with more room."
        ) from error


class SpilledTexts(Texts):
    """Its `data` come from `Spool.mapped`. Its blocks, and any small selection of it, are plain `Texts`."""

    def blocks(self, size: int = BLOCK_BYTES) -> Iterator[Texts]:  # type: ignore[override]
        for number, block in enumerate(super().blocks(size), 1):
            yield block
            if number % (_RESIDENT_BYTES // size + 1) == 0:
                release(self.data)
        release(self.data)

    def take(self, rows: Indices) -> Texts:  # type: ignore[override]
        """Rows in file order are read in one pass. Others are sorted for it, and must then fit in memory."""
        if (np.diff(rows) < 0).any():
            order = np.argsort(rows, kind="stable")
            return Texts.take(self.take(rows[order]), np.argsort(order))
        cuts = np.flatnonzero(np.diff(self.offsets[rows] // _RESIDENT_BYTES)) + 1
        return collect_texts(map(self._copy, np.split(rows, cuts)))

    def _copy(self, rows: Indices) -> Texts:
        texts = super().take(rows)
        release(self.data)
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
        return SpilledTexts(Packed(mapped, offsets))


def collect_texts(batches: Iterable[Texts]) -> Texts:
    collector = TextCollector()
    for texts in batches:
        collector.append(texts)
    return collector.finish()
