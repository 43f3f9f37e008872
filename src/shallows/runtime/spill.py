"""Arrays too large to keep in memory: written to a nameless temporary file, then read in parts or mapped."""

import mmap
import tempfile
import threading
import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import IO

import numpy as np
from numpy.typing import DTypeLike

from shallows.errors import OutputError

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
