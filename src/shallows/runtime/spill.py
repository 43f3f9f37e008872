"""Arrays too large to keep in memory: written to a nameless temporary file, then mapped."""

import mmap
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from numpy.typing import DTypeLike

from shallows.errors import OutputError


class Spool:
    """Collects a flat array piece by piece. Its disk space is freed with the array, or when the process dies."""

    def __init__(self, dtype: DTypeLike) -> None:
        self._dtype = dtype
        with _explained():
            self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115

    def append(self, values: np.ndarray) -> None:
        left = np.ascontiguousarray(values, self._dtype).view(np.uint8).data
        with _explained():
            while len(left):
                left = left[self._file.write(left) :]

    def finish(self) -> np.ndarray:
        """The whole array, read-only. Pages count as this process's memory from when they are read to `release`."""
        with self._file as file, _explained():
            return np.frombuffer(
                mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) if file.tell() else b"", self._dtype
            )


def release(*arrays: np.ndarray) -> None:
    """Hand back the pages of arrays that `Spool.finish` returned. They can still be read, by any thread."""
    for array in arrays:
        mapping = getattr(array.base, "obj", None)
        if isinstance(mapping, mmap.mmap) and hasattr(mapping, "madvise"):  # Windows trims pages by itself.
            mapping.madvise(mmap.MADV_DONTNEED)


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OutputError(
            f"Large data is kept in temporary files, and writing one failed ({error.strerror}). "
            "Set TMPDIR to a folder on a disk with more room."
        ) from error
